"""Claims of the namespace that a workspace's commands see, and where they may be put."""

import re
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field

from execbay_crds.meta import GROUP, Model, ObjectName, keyed_by, rules

MOUNTABLE_LABEL = f"{GROUP}/mountable"

# Below the first two, a command could turn the mount point into a link, and so move the mount anywhere.
_RESERVED = (
    *("/workspace", "/root", "/work", "/execbay", "/var/lib/execbay", "/tmp/.execbay"),
    *("/dev", "/proc", "/sys", "/run", "/var/run", "/etc", "/usr/local/share/ca-certificates"),
    *("/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64"),
)
_ABOVE = sorted({str(above) for path in _RESERVED for above in PurePosixPath(path).parents} - {"/"})
TAKEN_PATHS = re.sub(r"\.(?!\*)", "[.]", f"^(({'|'.join(_RESERVED)})(/.*)?|{'|'.join(_ABOVE)})$")

_NOT_TAKEN = rules(
    (
        f"!self.matches('{TAKEN_PATHS}')",
        f"must be a place of its own, such as /data, and not in or above {', '.join(_RESERVED)}",
    )
)
_APART = rules(
    (
        "self.all(a, self.exists_one(b, (b.path + '/').startsWith(a.path + '/')))",
        "no mount may be at or inside the path of another",
    )
)


class Mount(Model):
    claim: ObjectName
    """A PersistentVolumeClaim in the same namespace, with the label `execbay.dev/mountable: "true"`."""
    path: Annotated[
        str,
        Field(max_length=256, pattern=r"^(/\.?[A-Za-z0-9_-][A-Za-z0-9_.-]*)+$", json_schema_extra=_NOT_TAKEN),
    ]
    """Where commands find it, such as /data. It can't be in /workspace, /root or the system's own folders."""
    read_only: bool = False
    """Keeps commands from changing it. By default they can."""


Mounts = Annotated[list[Mount], Field(max_length=16, json_schema_extra=keyed_by("claim") | _APART)]
