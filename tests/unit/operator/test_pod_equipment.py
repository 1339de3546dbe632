"""Mounts, extended resources and ephemeral storage, from a spec to a pod."""

import re
from dataclasses import replace

import pytest

from execbay_crds.account import Account
from execbay_crds.bounds import Bounds
from execbay_crds.executor import FILES_ANNOTATION
from execbay_crds.mounts import MOUNTABLE_LABEL, TAKEN_PATHS
from execbay_crds.plans import Catalogue, Refusal
from execbay_crds.pool import WorkspacePool
from execbay_crds.workspace_template import WorkspaceTemplateSpec
from execbay_kube.pods import Container
from execbay_operator.decisions import mounts, permission
from execbay_operator.decisions.decide import decide
from execbay_operator.manifests.pod import Claims, build_pod_spec, template_fingerprint
from tests.unit.operator.scenes import NOW, SETTINGS, claim, executor, pod, scene, workspace

GPU = "nvidia.com/gpu"
EPHEMERAL = workspace(storage={"kind": "Ephemeral"})
CATALOGUE = Catalogue(
    plans={"none": {}, "one": {"ceilings": {GPU: 1}}, "four": {"ceilings": {GPU: "4", "cpu": 8}}},
    default_plan="none",
    namespace_plans={"poor": {"allowed": ["none"]}},
)


def gpus(count, name=GPU):
    return {"resources": {"limits": {name: count}}}


def steps(seen):
    return [f"{type(each).__name__} {each.kind.name}" for each in decide(seen, SETTINGS)]


def ephemeral_pod(**changes):
    return pod().model_copy(
        update={"is_ephemeral": True, "claim_name": None, "work_claim_name": None, **changes}
    )


def test_a_pod_without_these_fields_has_the_fingerprint_that_it_had_before_them():
    assert template_fingerprint(workspace().spec, SETTINGS) == "d44e321c7c27a8a2"


def test_only_commands_get_the_mounts_and_the_devices():
    spec = workspace(image="x", mounts=[{"claim": "sets", "path": "/data", "readOnly": True}], **gpus(2)).spec
    built = build_pod_spec(spec, Claims("files", "work"), SETTINGS)
    shell, *others = built["containers"] + built["initContainers"]

    assert built["volumes"][-1] == {
        "name": "mount-0",
        "persistentVolumeClaim": {"claimName": "sets", "readOnly": True},
    }
    assert shell["volumeMounts"][-1] == {"name": "mount-0", "mountPath": "/data", "readOnly": True}
    assert shell["resources"]["limits"][GPU] == shell["resources"]["requests"][GPU] == "2"
    assert len(others) == 3
    assert not re.search("mount-0|nvidia", str(others))


def test_no_mount_can_be_at_in_or_above_one_of_ours():
    spec = workspace(image="x", runtimeClassName="gvisor", shareWithSandbox=True).spec
    shell = build_pod_spec(spec, Claims("files", "work"), SETTINGS)["containers"][0]
    ours = [each["mountPath"] for each in shell["volumeMounts"]]
    near = [near for path in ours for near in (path, f"{path}/in", path.rpartition("/")[0]) if near]

    assert [path for path in near if not re.match(TAKEN_PATHS, path)] == []
    assert not any(re.match(TAKEN_PATHS, each) for each in ("/data", "/workspaces", "/var/cache", "/tmp/x"))


@pytest.mark.parametrize(
    ("metadata", "spec", "words"),
    [
        ({"labels": {MOUNTABLE_LABEL: "true"}}, {}, None),
        ({}, {}, "lacks the label"),
        ({"labels": {MOUNTABLE_LABEL: "false"}}, {}, "lacks the label"),
        ({"labels": {MOUNTABLE_LABEL: "true", "execbay.dev/volume": "work"}}, {}, "own volume"),
        ({"labels": {MOUNTABLE_LABEL: "true"}, "deletionTimestamp": "now"}, {}, "being deleted"),
        ({"labels": {MOUNTABLE_LABEL: "true"}}, {"volumeMode": "Block"}, "block device"),
    ],
)
def test_which_claims_may_be_mounted(metadata, spec, words):
    refusal = mounts.refusal_of({"sets": {"metadata": metadata, "spec": spec}})

    assert words in refusal.message if words else refusal is None


def test_a_refused_mount_ends_only_a_pod_that_has_not_started():
    def after_refusal(seen):
        return steps(replace(seen, terms=replace(seen.terms, refusal=Refusal("MountRefused", ""))))

    assert after_refusal(scene()) == []
    assert after_refusal(scene(pods=[pod(running=False, phase="Pending")])) == ["Delete Pod"]


@pytest.mark.parametrize(
    ("own", "accounts", "count", "most"),
    [
        (None, None, 0, None),
        (None, None, 1, 0),
        ("four", None, 4, None),
        ("four", None, "5", 4),
        (None, "one", 1, None),
        ("four", "one", 2, 1),
        ("four", "none", 1, 0),
        ("none", "four", 1, 0),
    ],
)
def test_both_plans_bound_a_device(own, accounts, count, most):
    account = accounts and Account(metadata={"name": "acme", "namespace": "team"}, spec={"plan": accounts})
    refusal = CATALOGUE.terms_for(workspace(plan=own, **gpus(count)), account).refusal

    assert refusal is None if most is None else refusal.message.endswith(f"allows at most {most}.")


@pytest.mark.parametrize(
    "spec",
    [
        *(gpus(count) for count in (-1, 0.5, "500m", True, {"a": 1}, None)),
        *(gpus(1, name) for name in ("gpu", "hugepages-2Mi", "kubernetes.io/x", "a/b/c", "requests.a/b")),
        {"storage": {"kind": "Ephemeral", "keepSystem": True}},
    ],
)
def test_what_a_crd_cannot_refuse_the_operator_does(spec):
    assert permission.terms_for(workspace(**spec), SETTINGS).refusal.reason == "SettingRefused"


def test_a_pool_holds_no_device_that_no_plan_of_its_namespace_allows():
    def refusal(namespace, count):
        pool = WorkspacePool(metadata={"name": "p", "namespace": namespace}, spec={"template": gpus(count)})
        return permission.refusal_of(pool, SETTINGS.model_copy(update={"catalogue": CATALOGUE}))

    assert refusal("team", 4) is None
    assert refusal("team", 5).reason == refusal("poor", 1).reason == "OverPlan"


def test_a_pool_must_agree_in_all_three():
    template = WorkspacePool(metadata={"name": "p"}, spec={"template": gpus("1")}).spec.template
    other = workspace(mounts=[{"claim": "a", "path": "/a"}], storage={"kind": "Ephemeral"}, **gpus(2))

    assert template.differences(workspace(**gpus(1)).spec) == []
    assert set(template.differences(other.spec)) == {"resources", "mounts", "storage"}


def test_a_template_bounds_devices_and_alone_gives_mounts_and_the_kind():
    excesses = Bounds(WorkspaceTemplateSpec(workspace=gpus(2)), NOW).excesses
    other = workspace(
        mounts=[{"claim": "a", "path": "/a"}], storage={"kind": "Ephemeral"}, **gpus(1, "a.io/b")
    )

    assert excesses(workspace(**gpus(2)).spec) == excesses(workspace().spec) == {}
    assert excesses(workspace(**gpus(3)).spec) == {"resources": f"resources.limits.{GPU} may be at most 2."}
    assert excesses(other.spec).keys() == {"resources", "mounts", "storage"}


def test_ephemeral_files_have_room_beside_the_containers_own():
    built = build_pod_spec(workspace().spec, Claims(None, None, "1Gi"), SETTINGS)
    disks = [
        each["resources"]["limits"]["ephemeral-storage"]
        for each in built["initContainers"] + built["containers"]
    ]

    assert built["volumes"][:2] == [
        {"name": name, "emptyDir": {"sizeLimit": "1Gi"}} for name in ("files", "work")
    ]
    assert disks == [f"{12 * 1024 + 128}Mi", "10Gi", "128Mi"]


BARE = {"claims": [], "work_claims": []}
RESTARTING = Container.model_validate({"last_state": {"terminated": {"exit_code": 137}}})
ASKS_FOR_FILES = executor(0, annotations={FILES_ANNOTATION: "true"})
CASES = {
    "new": (scene(workspace=EPHEMERAL, pods=[], **BARE), ["Create Pod"]),
    "off, so no files pod": (
        scene(workspace=EPHEMERAL, found_executor=ASKS_FOR_FILES, pods=[], **BARE),
        ["Patch Executor"],
    ),
    "outdated, while its container restarts": (
        scene(workspace=EPHEMERAL, pods=[ephemeral_pod(shell=RESTARTING)], **BARE),
        [],
    ),
    "made persistent while it runs": (scene(pods=[ephemeral_pod()], **BARE), []),
    "with a volume, running": (scene(workspace=EPHEMERAL), []),
    "with a volume, off": (scene(workspace=EPHEMERAL, found_executor=executor(0), pods=[]), []),
    "with a claim that never had a volume": (
        scene(workspace=EPHEMERAL, found_executor=executor(0), pods=[], claims=[claim(phase="Pending")]),
        ["Delete PersistentVolumeClaim"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_steps_for_ephemeral_storage(case):
    seen, expected = CASES[case]

    assert steps(seen) == expected


@pytest.mark.parametrize(("spec", "escalating"), [({}, []), ({"allowSudo": True}, ["shell"])])
def test_sudo_is_only_for_the_shell_of_a_workspace_that_asks(spec, escalating):
    made = build_pod_spec(workspace(image="x", **spec).spec, Claims("files", "work"), SETTINGS)
    contexts = {each["name"]: each["securityContext"] for each in made["initContainers"] + made["containers"]}

    assert [name for name, each in contexts.items() if each["allowPrivilegeEscalation"]] == escalating
    assert contexts["shell"]["capabilities"] == {"drop": ["NET_RAW"]}


def test_a_pod_with_sudo_is_never_taken_for_one_without():
    plain, with_sudo = workspace().spec, workspace(allowSudo=True).spec

    assert template_fingerprint(plain, SETTINGS) != template_fingerprint(with_sudo, SETTINGS)
    # Or an upgrade would find every running pod outdated.
    assert plain.allow_sudo is None
