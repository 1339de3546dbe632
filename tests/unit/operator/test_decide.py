import pytest

from execbay_operator.decide import decide
from execbay_operator.manifests.claim import REQUEST_ANNOTATION
from tests.unit.operator.scenes import DELETING, SETTINGS, claim, executor, key_secret, pod, scene, workspace

OTHER_REQUEST = {REQUEST_ANNOTATION: "1Gi of typo"}

CASES = {
    "at rest": (scene(), []),
    "new": (
        scene(found_executor=None, pods=[], claims=[], key_secrets=[]),
        ["Create Executor", "Mint Secret", "Create PersistentVolumeClaim"],
    ),
    "no signing key": (scene(stored={}), ["Mint Secret"]),
    "no pod": (scene(pods=[]), ["Create Pod"]),
    "off": (scene(found_executor=executor(0)), ["Delete Pod"]),
    "suspended": (scene(workspace=workspace(suspend=True), pods=[]), []),
    "evicted": (scene(pods=[pod(running=False, phase="Failed")]), ["Delete Pod"]),
    "a pod still shutting down": (scene(pods=[pod(**DELETING)]), []),
    "two pods": (scene(pods=[pod(), pod("demo-b")]), ["Delete Pod"]),
    "a predecessor's pod": (scene(pods=[pod(owner="old")]), []),
    "a predecessor's executor": (scene(found_executor=executor(owner="old"), pods=[]), []),
    "a predecessor's key": (scene(key_secrets=[key_secret(owner="old")]), []),
    "a predecessor's doomed claim": (scene(claims=[claim("old")], pods=[]), ["Create PersistentVolumeClaim"]),
    "orphans": (
        scene(pods=[pod(owner=None)], key_secrets=[key_secret(owner=None)]),
        ["Patch Secret", "Patch Pod"],
    ),
    "a new image while running": (scene(workspace=workspace(image="new")), []),
    "a new image before running": (
        scene(workspace=workspace(image="new"), pods=[pod(running=False)]),
        ["Delete Pod"],
    ),
    "new env before running": (
        scene(workspace=workspace(env=[{"name": "A"}]), pods=[pod(running=False)]),
        [],
    ),
    "a deleted claim in use": (scene(claims=[claim(**DELETING)]), []),
    "a claim to grow": (scene(claims=[claim(size="1Gi")]), ["Patch PersistentVolumeClaim"]),
    "a larger claim": (scene(claims=[claim(size="1Ti")]), []),
    "a mistaken empty claim": (
        scene(claims=[claim(phase="Pending", annotations=OTHER_REQUEST)]),
        ["Delete PersistentVolumeClaim"],
    ),
    "a mistaken claim with files": (scene(claims=[claim(annotations=OTHER_REQUEST)]), []),
    "a removed key": (scene(key_secrets=[key_secret(), key_secret("old")]), ["Delete Secret"]),
    "a key restored into another namespace": (
        scene(key_secrets=[key_secret(opens=("old", "demo"))]),
        ["Delete Secret"],
    ),
    "a new public URL": (scene(key_secrets=[key_secret(url="http://old")]), ["Patch Secret"]),
}


@pytest.mark.parametrize(("seen", "expected"), CASES.values(), ids=CASES)
def test_decisions(seen, expected):
    assert [f"{type(action).__name__} {action.kind.name}" for action in decide(seen, SETTINGS)] == expected
