"""When a pod does without the init container, and what a start does before the kubelet's report."""

import pytest

from execbay_kube.pods import INSTALLER, Container, Pod
from execbay_operator.decisions import early, runtime
from execbay_operator.decisions.decide import decide
from execbay_operator.manifests.pod import Claims, build_pod_spec
from execbay_operator.manifests.runtime import copy_name
from execbay_operator.model.actions import Delete, Record
from tests.unit.operator.scenes import NOW, SETTINGS, claim, executor, pod, scene, work_claim, workspace

RECEIPT = runtime.receipt(scene(pods=[pod().model_copy(update={"left_runtime": copy_name(SETTINGS)})]))


def with_status(**status):
    plain = executor()
    return plain.model_copy(update={"status": plain.status.model_validate(status)})


def renewed(old):
    return old.model_copy(update={"metadata": old.metadata.model_copy(update={"uid": "another"})})


def ended(reason, code):
    shell = Container.model_validate({"state": {"terminated": {"reason": reason, "exitCode": code}}})
    return pod().model_copy(update={"installs_runtime": False, "shell": shell})


def test_a_wake_has_no_init_container():
    (create,) = decide(scene(found_executor=with_status(keptRuntime=RECEIPT), pods=[]), SETTINGS)

    assert create.manifest["spec"]["initContainers"] == []


@pytest.mark.parametrize(
    ("found", "settings"),
    [
        ({}, {"image": "registry.example/execbay:2"}),
        ({}, {"image_pull_policy": "Always"}),
        ({"claims": [renewed(claim())]}, {}),
        ({"work_claims": [renewed(work_claim())]}, {}),
    ],
    ids=["an upgrade", "an image that is always pulled", "another volume", "another /work"],
)
def test_the_receipt_is_withdrawn_before_a_pod_installs_again(found, settings):
    seen = scene(found_executor=with_status(keptRuntime=RECEIPT), pods=[], **found)

    record, create = decide(seen, SETTINGS.model_copy(update=settings))

    assert isinstance(record, Record)
    assert "keptRuntime" not in record.status
    assert [each["name"] for each in create.manifest["spec"]["initContainers"]] == [INSTALLER]


def test_a_pod_that_left_no_copy_gives_no_receipt():
    assert runtime.receipt(scene(found_executor=with_status(keptRuntime=RECEIPT))) is None


@pytest.mark.parametrize(
    ("reason", "code", "is_doubted"),
    [
        ("StartError", 128, True),
        ("Error", 1, True),
        ("Error", 143, False),
        ("OOMKilled", 137, False),
        ("Unknown", 255, False),
    ],
)
def test_a_crash_on_the_copy_ends_first_the_receipt_and_then_the_pod(reason, code, is_doubted):
    before = scene(found_executor=with_status(keptRuntime=RECEIPT), pods=[ended(reason, code)])

    assert decide(before, SETTINGS) == []
    assert runtime.receipt(before) == (None if is_doubted else RECEIPT)
    assert [type(each) for each in decide(scene(pods=before.pods), SETTINGS)] == [Delete] * is_doubted


@pytest.mark.parametrize("is_kept", [False, True])
def test_only_the_installer_can_write_the_runtime(is_kept):
    template = workspace(image="theirs", shareWithSandbox=True, runtimeClassName="gvisor").spec
    spec = build_pod_spec(template, Claims("files", "work", have_runtime=is_kept), SETTINGS)

    writable = {
        (mount["name"], mount.get("subPath"))
        for each in spec["initContainers"] + spec["containers"]
        for mount in each["volumeMounts"]
        if each["name"] != INSTALLER
        and mount["name"] in ("files", "supervisor")
        and not mount.get("readOnly")
    }

    assert writable == {("files", "workspace"), ("files", "root"), ("files", "state")}


def reported(shell="ContainerCreating", installer=None, phase="Pending"):
    status = {
        "phase": phase,
        "containerStatuses": [{"name": "shell", "state": {"waiting": {"reason": shell}}}],
        "initContainerStatuses": [{"name": INSTALLER, "state": installer}] if installer else [],
    }
    spec = {"containers": [{"name": "shell"}, {"name": "sandbox"}]}
    return Pod.read({"metadata": pod().metadata.manifest(), "spec": spec, "status": status})


@pytest.mark.parametrize(
    ("starting", "spec", "serves"),
    [
        (reported(), {}, True),
        (reported("PodInitializing", {"terminated": {"exitCode": 0}}), {}, True),
        (reported("PodInitializing", {"running": {}}), {}, False),
        (reported("ErrImagePull"), {}, False),
        (reported(phase="Failed"), {}, False),
        (reported(), {"egress": {"allow": ["example.com"]}}, False),
        (reported(), {"egress": {"fixedIP": True}}, False),
        (reported(), {"storage": {"keepSystem": True}}, False),
    ],
)
def test_a_pod_that_has_answered_serves_unless_the_report_is_needed(starting, spec, serves):
    seen = scene(workspace=workspace(**spec), pods=[starting])

    assert early.with_answer(seen, True, SETTINGS).pod.serving is serves
    assert not early.with_answer(seen, False, SETTINGS).pod.serving


@pytest.mark.parametrize(("named", "serves"), [("demo-a", True), ("its-predecessor", False)])
def test_the_next_operator_knows_from_the_status_that_it_has_answered(named, serves):
    running = {"type": "Running", "status": "True", "reason": "", "message": "", "lastTransitionTime": NOW}
    seen = scene(found_executor=with_status(podName=named, conditions=[running]), pods=[reported()])

    assert early.with_answer(seen, False, SETTINGS).pod.serving is serves
