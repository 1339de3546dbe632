from execbay_operator.manifests.common import fingerprint
from execbay_operator.manifests.pod import Claims, build_pod_spec, template_fingerprint
from tests.unit.operator.scenes import SETTINGS, workspace

RUNTIME = [
    "/execbay/ld.so",
    "--library-path",
    "/execbay/lib",
    "/execbay/bin/execbay",
    "-I",
    "-S",
    "-X",
    "utf8",
]


def test_the_whole_pod():
    spec = workspace(
        image="python:3.13",
        resources={"limits": {"cpu": 1}, "requests": {"cpu": 2}},
        nodeSelector={"disk": "ssd"},
        tolerations=[{"key": "agents", "operator": "Exists"}],
        runtimeClassName="gvisor",
        imagePullSecrets=[{"name": "theirs"}],
        env=[{"name": "NOT", "value": "in the pod"}],
    ).spec
    resources = {
        "limits": {"cpu": "1", "memory": "2560Mi", "ephemeral-storage": "10Gi"},
        "requests": {"cpu": "1", "memory": "128Mi", "ephemeral-storage": "128Mi"},
    }

    assert build_pod_spec(spec, Claims("demo-files", "demo-work"), SETTINGS) == {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 10,
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        "imagePullSecrets": [{"name": "ours"}, {"name": "theirs"}],
        "nodeSelector": {"disk": "ssd"},
        "tolerations": [{"key": "agents", "operator": "Exists"}],
        "runtimeClassName": "gvisor",
        "volumes": [
            {"name": "files", "persistentVolumeClaim": {"claimName": "demo-files"}},
            {"name": "work", "persistentVolumeClaim": {"claimName": "demo-work"}},
            {"name": "supervisor", "emptyDir": {}},
            {"name": "agents", "emptyDir": {}},
            {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "1342177280"}},
            {"name": "image", "emptyDir": {}},
        ],
        "initContainers": [
            {
                "name": "install-supervisor",
                "image": "registry.example/execbay:1",
                "imagePullPolicy": "IfNotPresent",
                "command": ["sh", "/opt/install-runtime.sh", fingerprint("registry.example/execbay:1")],
                "resources": resources,
                "securityContext": {
                    "runAsUser": 0,
                    "runAsGroup": 0,
                    "allowPrivilegeEscalation": False,
                    "readOnlyRootFilesystem": True,
                    "capabilities": {"drop": ["ALL"], "add": ["CHOWN"]},
                },
                "volumeMounts": [
                    {"name": "supervisor", "mountPath": "/execbay"},
                    {"name": "work", "mountPath": "/work", "subPath": "work"},
                    {"name": "files", "mountPath": "/run/execbay/volume"},
                ],
            },
            {
                "name": "read-image",
                "image": "python:3.13",
                "command": [*RUNTIME, "-m", "execbay_executor.image"],
                "resources": resources,
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "runAsUser": 0,
                    "runAsGroup": 0,
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["NET_RAW"]},
                },
                "volumeMounts": [
                    {"name": "files", "mountPath": "/run/execbay/volume/root", "subPath": "root"},
                    {"name": "files", "mountPath": "/run/execbay/volume/state", "subPath": "state"},
                    {"name": "image", "mountPath": "/run/execbay/image"},
                    {"name": "supervisor", "mountPath": "/execbay", "readOnly": True},
                ],
            },
        ],
        "containers": [
            {
                "name": "shell",
                "image": "python:3.13",
                "command": [*RUNTIME, "-m", "execbay_executor"],
                "workingDir": "/workspace",
                "env": [
                    {
                        "name": "EXECBAY_CPU_LIMIT",
                        "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}},
                    },
                    {
                        "name": "EXECBAY_MEMORY_LIMIT",
                        "valueFrom": {"resourceFieldRef": {"resource": "limits.memory"}},
                    },
                ],
                "resources": resources,
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "runAsUser": 0,
                    "runAsGroup": 0,
                    "allowPrivilegeEscalation": False,
                    "capabilities": {"drop": ["NET_RAW"]},
                },
                "volumeMounts": [
                    {"name": "files", "mountPath": "/workspace", "subPath": "workspace"},
                    {"name": "files", "mountPath": "/root", "subPath": "root"},
                    {"name": "files", "mountPath": "/var/lib/execbay", "subPath": "state"},
                    {"name": "supervisor", "mountPath": "/execbay", "readOnly": True},
                    {"name": "shm", "mountPath": "/dev/shm"},
                    {"name": "image", "mountPath": "/run/execbay/image", "readOnly": True},
                    {
                        "name": "supervisor",
                        "mountPath": "/tmp/.execbay",
                        "subPath": "empty",
                        "readOnly": True,
                    },
                ],
            },
            {
                "name": "sandbox",
                "image": "registry.example/execbay-workspace:1",
                "imagePullPolicy": "IfNotPresent",
                "command": [*RUNTIME, "-m", "execbay_executor", "--sandbox"],
                "workingDir": "/",
                "resources": {
                    "limits": {"cpu": "1", "memory": "2Gi", "ephemeral-storage": "128Mi"},
                    "requests": {"cpu": "10m", "memory": "32Mi", "ephemeral-storage": "16Mi"},
                },
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "securityContext": {
                    "runAsUser": 65534,
                    "runAsGroup": 65534,
                    "runAsNonRoot": True,
                    "allowPrivilegeEscalation": False,
                    "readOnlyRootFilesystem": True,
                    "capabilities": {"drop": ["ALL"]},
                    "seccompProfile": {"type": "Unconfined"},
                    "appArmorProfile": {"type": "Unconfined"},
                },
                "volumeMounts": [
                    {"name": "work", "mountPath": "/work", "subPath": "work"},
                    {"name": "agents", "mountPath": "/run/agents"},
                    {"name": "supervisor", "mountPath": "/execbay", "readOnly": True},
                ],
            },
        ],
    }


def test_the_default_image_gets_ping_sockets_and_no_container_that_reads_it():
    pod = build_pod_spec(workspace().spec, Claims("demo-files", "demo-work"), SETTINGS)

    assert pod["securityContext"]["sysctls"] == [
        {"name": "net.ipv4.ping_group_range", "value": "0 2147483647"}
    ]
    assert [each["name"] for each in pod["initContainers"]] == ["install-supervisor"]


def test_upgrading_execbay_does_not_outdate_a_pod_with_its_own_image():
    spec = workspace(image="python:3.13").spec
    upgraded = SETTINGS.model_copy(update={"image": "execbay:2", "workspace_image": "execbay-workspace:2"})

    assert template_fingerprint(spec, upgraded) == template_fingerprint(spec, SETTINGS)
