"""Which image a workspace with saved changes runs, and what a reset and a restore do to that."""

from datetime import timedelta

import pytest

from execbay_crds.snapshot import RESTORE_ANNOTATION, RESTORED_ANNOTATION, Restore
from execbay_crds.system import FOLLOWED_RESTORE_ANNOTATION as FOLLOWED
from execbay_crds.system import RESET_ANNOTATION as RESET
from execbay_crds.system import RESTORE_IMAGE_ANNOTATION as RESTORING
from execbay_crds.system import SYSTEM_IMAGE_ANNOTATION as HELD
from execbay_kube import kinds
from execbay_kube.pods import Pod
from execbay_operator.decisions import pods, status, system
from execbay_operator.decisions.decide import decide
from execbay_operator.decisions.diagnosis import Outcome
from execbay_operator.manifests.pod import TEMPLATE_ANNOTATION, template_fingerprint
from execbay_operator.model.actions import Delete
from execbay_operator.model.reports import Report, SystemReport
from tests.unit.operator.scenes import NOW, SETTINGS, claim, executor, pod, scene, workspace

DEFAULT = SETTINGS.workspace_image
EXACT, OLDER, OTHER = (
    f"{DEFAULT}@sha256:1",
    "registry.example/execbay-workspace:0@sha256:0",
    "node:24@sha256:2",
)


def running(image=EXACT, **notes):
    return pod(**notes).model_copy(update={"image": image})


def kept(on_claim=(), on_executor=(), image=None, replicas=1, **changes):
    return scene(
        workspace=workspace(image=image, storage={"keepSystem": True}),
        claims=[claim(annotations=dict(on_claim))],
        found_executor=executor(replicas, annotations=dict(on_executor)),
        **{"pods": [running()], **changes},
    )


def noted(seen):
    return [each.changes["metadata"]["annotations"] for each in system.hold(seen, SETTINGS)]


def new_pod(seen):
    (made,) = (each.manifest for each in decide(seen, SETTINGS) if each.kind == kinds.POD)
    return made


def deleted(seen):
    return [each.grace_seconds for each in decide(seen, SETTINGS) if isinstance(each, Delete)]


def restored(**outcome):
    note = Restore(id="r", snapshot="s", snapshot_uid="S", begin_by=NOW, **outcome).note()
    return {RESTORED_ANNOTATION: note, RESTORING: OTHER}


@pytest.mark.parametrize(
    ("image", "image_id", "exact"),
    [
        ("python:3", "docker.io/library/python@sha256:1", "python:3@sha256:1"),
        ("python", "docker-pullable://python@sha256:1", "python@sha256:1"),
        ("host:5000/a/b", "host:5000/a/b@sha256:1", "host:5000/a/b@sha256:1"),
        ("python@sha256:2", "docker.io/library/python@sha256:1", "python@sha256:2"),
        ("loaded:dev", "sha256:1", "loaded:dev"),
        ("loaded:dev", "docker.io/library/import-2026@sha256:1", "loaded:dev"),
    ],
)
def test_an_image_has_its_digest_only_where_it_can_be_pulled_by_it(image, image_id, exact):
    manifest = {
        "metadata": {"name": "a"},
        "spec": {"containers": [{"name": "shell", "image": image}]},
        "status": {"containerStatuses": [{"name": "shell", "imageID": image_id}]},
    }

    assert Pod.read(manifest).image == exact


def test_nothing_is_saved_before_the_claim_names_the_image():
    assert (noted(kept()), system.settings_for(kept(), running()).keep) == ([{HELD: EXACT}], False)
    held = kept({HELD: EXACT})
    assert (decide(held, SETTINGS), system.settings_for(held, running()).keep) == ([], True)


def test_a_workspace_without_it_is_held_to_nothing():
    assert noted(scene(pods=[running()])) == []


@pytest.mark.parametrize(
    ("held", "asked", "is_read", "newer"),
    [
        (EXACT, None, False, None),
        (OLDER, None, False, DEFAULT),
        (OTHER, None, True, DEFAULT),
        (OTHER, "node:26", True, "node:26"),
    ],
)
def test_a_new_pod_runs_the_held_image_and_the_status_names_a_newer_one(held, asked, is_read, newer):
    seen = kept({HELD: held}, image=asked, pods=[])
    spec = new_pod(seen)["spec"]

    assert [each["image"] for each in spec["containers"]] == [held, DEFAULT]
    assert [each["image"] for each in spec["initContainers"][1:]] == [held] * is_read
    assert spec["terminationGracePeriodSeconds"] == 60
    assert system.status(seen, None, SETTINGS).newer_image == newer


@pytest.mark.parametrize(("began_with", "held"), [(None, EXACT), ("node:24", OTHER)])
def test_asking_for_another_image_calls_for_no_restart(began_with, held):
    made = running(
        held, notes={TEMPLATE_ANNOTATION: template_fingerprint(workspace(image=began_with).spec, SETTINGS)}
    )

    assert not pods.is_outdated(made, kept({HELD: held}, image="python:3", pods=[made]), SETTINGS)


def test_a_pod_whose_tag_has_moved_is_replaced_but_not_one_that_admission_renamed():
    assert deleted(kept({HELD: EXACT}, pods=[running(f"{DEFAULT}@sha256:9")])) == [60]
    assert deleted(kept({HELD: "node:24"}, pods=[running("mirror/node:24", notes={HELD: "node:24"})])) == []


def test_a_reset_takes_a_new_pod_on_the_asked_image_and_is_recorded_before_commands_run():
    asked = {"on_claim": {HELD: OLDER}, "on_executor": {RESET: "1"}}
    assert deleted(kept(**asked, pods=[running(OLDER)])) == [10]
    made = new_pod(kept(**asked, pods=[]))
    assert made["spec"]["containers"][0]["image"] == DEFAULT

    fresh = [running(notes={RESET: made["metadata"]["annotations"][RESET]})]
    waiting = kept(**asked, pods=fresh)
    assert (decide(waiting, SETTINGS), system.settings_for(waiting, fresh[0]).reset) == ([], "1")
    assert status.settle(waiting, Outcome(report=Report(ready=True)), SETTINGS)[0].state == "Starting"
    assert noted(kept(**asked, pods=fresh, system=SystemReport(reset="1"))) == [{HELD: None, RESET: "1"}]
    assert system.settings_for(kept({RESET: "1"}, {RESET: "1"}), fresh[0]).reset is None


def test_only_a_restore_that_took_effect_changes_the_image():
    assert noted(kept({HELD: EXACT}, restored())) == [{HELD: OTHER, FOLLOWED: "r"}]
    assert new_pod(kept({HELD: EXACT}, restored(), pods=[]))["spec"]["containers"][0]["image"] == OTHER
    assert noted(kept({HELD: EXACT}, restored(reason="DiskFull"))) == []
    assert noted(kept({HELD: EXACT, FOLLOWED: "r"}, restored())) == []


def test_a_supervisor_is_believed_only_about_an_image_that_someone_else_named():
    def after(said, notes):
        return noted(kept({HELD: EXACT}, notes, system=SystemReport(image=said)))

    assert after(OTHER, restored(reason="Interrupted")) == [{HELD: OTHER}]
    assert after("chosen-by-the-agent", restored(reason="Interrupted")) == []
    assert after(OTHER, {RESTORING: OTHER, RESTORE_ANNOTATION: "{}"}) == []


def test_a_system_that_rests_is_asked_about_less_and_less():
    def seconds(age):
        report = SystemReport(saved_at=(NOW - timedelta(seconds=age)).timestamp())
        old = running().shell.model_validate({"state": {"running": {"startedAt": NOW - timedelta(days=1)}}})
        return system.seconds_to_next_look(
            kept({HELD: EXACT}, pods=[running().model_copy(update={"shell": old})]), report
        )

    assert [seconds(age) for age in (0, 40, 400)] == [10, 10, 100]


def test_a_held_image_that_is_gone_points_to_a_reset():
    shell = running().shell.model_validate({"state": {"waiting": {"reason": "ErrImagePull"}}})
    seen = kept({HELD: EXACT}, pods=[running().model_copy(update={"shell": shell})])

    assert "POST /v1/reset" in status.settle(seen, Outcome(), SETTINGS)[0].condition("Ready").message
