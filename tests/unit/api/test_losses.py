import pytest

from execbay_api.executors import boot_id
from execbay_api.executors.boot_id import BootId, Loss
from execbay_crds.executor import RESTART_ANNOTATION, Executor
from execbay_kube.pods import Pod

BOOT, OURS, ANOTHER = BootId("aaaaaaaa", 1), "aaaaaaaa-1", "bbbbbbbb-1"
DISK = {"phase": "Failed", "reason": "Evicted", "message": "Too much. "}
DRAIN = {"conditions": [{"type": "DisruptionTarget", "status": "True", "message": "Drained"}]}


def executor(restart=ANOTHER, *ended):
    pods = [{"uid": uid, "reason": reason, "message": "Why"} for uid, reason in ended]
    metadata = {"name": "a", "annotations": {RESTART_ANNOTATION: restart}}
    return Executor.model_validate({"metadata": metadata, "status": {"endedPods": pods}})


def pod(uid, status):
    spec = {"containers": [{"name": "shell"}]}
    return Pod.read({"metadata": {"name": "a", "uid": uid}, "spec": spec, "status": status})


@pytest.mark.parametrize(
    ("switch", "present", "cause"),
    [
        (executor(), pod(OURS, DISK), Loss("evicted", "Kubernetes evicted the pod: Too much.")),
        (executor(), pod(OURS, DRAIN), Loss("evicted", "Kubernetes evicted the pod: Drained.")),
        (executor(), pod(OURS, {"phase": "Failed", "reason": "DeadlineExceeded"}), None),
        (executor(), pod(ANOTHER, DISK), None),
        (executor(OURS), None, boot_id.RESTART_ASKED),
        (executor(ANOTHER, (OURS, "Restarted")), None, boot_id.RESTART_ASKED),
        (executor(ANOTHER, (OURS, "Evicted")), None, Loss("evicted", "Why.")),
        (executor(ANOTHER, (ANOTHER, "Evicted")), None, None),
    ],
)
def test_an_eviction_or_a_restart_is_named_only_for_its_own_pod(switch, present, cause):
    assert BOOT.named_cause(switch, present) == cause
