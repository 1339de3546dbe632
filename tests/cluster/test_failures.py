"""What keeps a workspace from running shows in a condition and an Event, and mending it is enough."""

from tests.cluster.agent import refused
from tests.cluster.workspaces import BUSYBOX, assert_reported


def test_a_bad_image(new_workspace):
    workspace = new_workspace(image="localhost/no-such-image:1")

    assert_reported(workspace, "ImagePullFailed", "no-such-image")
    assert workspace.conditions()["Stalled"]["status"] == "True"
    assert "no-such-image" in refused(workspace.agent().exec("true"), 409, "executor_not_ready")

    workspace.patch(image=BUSYBOX)
    assert "Stalled" not in workspace.running().conditions()


def test_an_unbound_volume(new_workspace):
    workspace = new_workspace(image=BUSYBOX, storage={"storageClassName": "no-such-class"})

    assert_reported(workspace, "VolumeUnbound", "no-such-class")

    workspace.patch(storage={"storageClassName": None})
    workspace.running()


def test_a_failed_setup(new_workspace):
    env = [{"name": "TOKEN", "value": "hunter2-hunter2"}]
    workspace = new_workspace(
        image=BUSYBOX, env=env, setup="echo no luck with $TOKEN\n(exit 9)\necho went on"
    )

    message = assert_reported(workspace, "SetupFailed", "code 9", "no luck with ***")
    assert "went on" not in message
    assert "code 9" in refused(workspace.agent().exec("true"), 409, "executor_not_ready")

    workspace.patch(setup="true")
    workspace.running()


def test_no_node_fits(new_workspace):
    workspace = new_workspace(image=BUSYBOX, nodeSelector={"disk": "imaginary"})

    assert_reported(workspace, "Unschedulable", "selector")

    workspace.patch(nodeSelector=None)
    workspace.running()


def test_a_volume_that_cannot_grow_stops_no_command(new_workspace):
    workspace = new_workspace(image=BUSYBOX).running()

    workspace.patch(storage={"size": "20Gi"})

    assert_reported(workspace, "VolumeResizeRefused", "resize")
    assert workspace.agent().sh("echo on") == "on"
