"""What the `shell` container needs so that its limits hold under gVisor too."""

from execbay_crds.meta import Manifest
from execbay_executor.protocol.limits import CORES_VARIABLE, MEMORY_VARIABLE

# Every pod has them, since gVisor may be a node's default runtime.
LIMIT_VARIABLES: list[Manifest] = [
    {"name": name, "valueFrom": {"resourceFieldRef": {"resource": resource}}}
    for name, resource in ((CORES_VARIABLE, "limits.cpu"), (MEMORY_VARIABLE, "limits.memory"))
]
# gVisor keeps an empty /tmp in memory, where one large download would use up the limit until a restart.
TMP_ON_DISK_MOUNT = {"name": "supervisor", "mountPath": "/tmp/.execbay", "subPath": "empty", "readOnly": True}
