"""Where things are kept. State belongs to one checkout; the cache is shared by all."""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv"
CLUSTER_FILES = ROOT / "hack" / "cluster"

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "execbay"

CHECKOUT_NAME = "execbay-" + hashlib.sha256(bytes(ROOT)).hexdigest()[:8]
STATE = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / CHECKOUT_NAME
