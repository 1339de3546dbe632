"""What `execbay get`, `status` and `stop` say of a kept system."""

import sys

from execbay.models import KeptSystem
from execbay_crds.meta import rfc3339
from execbay_crds.text import printable


def summary(system: KeptSystem | None) -> str | None:
    if system is None:
        return None
    size = f"{(system.bytes or 0) / 2**20:.1f} MiB"
    saved = f"saved at {rfc3339(system.saved_at)}, {size}." if system.saved_at else "not saved yet."
    newer = system.newer_image and f"A reset brings the image {system.newer_image}."
    return " ".join(filter(None, [saved, newer, system.failure]))


def warn_of_loss(failure: str | None) -> None:
    if failure:
        loss = "The stop loses unsaved changes outside /workspace and /root."
        print(f"execbay: {loss} {printable(failure)}", file=sys.stderr)
