"""What a workspace takes from its own image: the home folder, the profile and WORKDIR."""

import pytest

from devenv import clusters, images
from tests.cluster.agent import refused

FURNISHED = images.Image("furnished", "tests/images/furnished")


@pytest.fixture(scope="module")
def workspace(module_workspace):
    cluster = clusters.choose()
    cluster.load(image := FURNISHED.reference(FURNISHED.build(cluster.builder)))
    return module_workspace(image=image, env=[{"name": "CHOSEN", "value": "workspace"}]).running()


def test_the_profile_adds_to_the_images_env_and_yields_to_the_workspaces(agent):
    assert agent.sh("echo $FROM_PROFILE_D $TOOL_HOME $CHOSEN") == "yes /root/.tool workspace"
    assert agent.sh("echo $PATH").startswith("/root/.local/bin:/root/.tool/bin:/opt/venv/bin:")
    assert agent.run(argv=["tool"])["output"] == "from the image\n"


def test_another_user_gets_nothing_that_points_into_roots_home(agent):
    assert agent.sh("echo $FROM_PROFILE_D $TOOL_HOME", user="nobody") == "yes"
    refused(agent.exec(argv=["tool"], user="nobody"), 422, "program_not_found")


def test_a_variable_names_the_images_workdir(agent):
    assert agent.sh('pwd; cd "$EXECBAY_IMAGE_WORKDIR"; pwd') == "/workspace\n/app"


def test_the_images_home_is_copied_in_once(workspace, agent):
    assert agent.sh("cat ~/edited ~/deleted; stat -c %a ~") == "original\noriginal\n700"
    agent.sh("echo mine >~/edited; rm ~/deleted; echo 'exit 1' >~/.bashrc")

    workspace.stop()
    workspace.scale(1)
    workspace.running()

    assert agent.sh("cat ~/edited; ls ~; tool") == "mine\nedited\nfrom the image"
