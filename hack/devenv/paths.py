"""Where things are kept. State belongs to one cluster of one checkout; the cache is shared by all."""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv"
CLUSTER_FILES = ROOT / "hack" / "cluster"

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "execbay"

# With this variable set, every command works on the checkout's second cluster.
SECOND_CLUSTER = "SECOND_CLUSTER"
IS_SECOND_CLUSTER = bool(os.environ.get(SECOND_CLUSTER))

FIRST_CLUSTER_NAME, _SECOND_CLUSTER_NAME = (
    "execbay-" + hashlib.sha256(bytes(ROOT) + ending).hexdigest()[:8] for ending in (b"", b" second")
)
# The name of the cluster in use, and of its state, its cgroups and its locks.
CHECKOUT_NAME = _SECOND_CLUSTER_NAME if IS_SECOND_CLUSTER else FIRST_CLUSTER_NAME
STATE = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / CHECKOUT_NAME
