"""Nothing of a workspace or a pool stays in memory once it has gone."""

from execbay_crds.workspace import Workspace
from execbay_kube.streams import Streams
from execbay_operator.adapters.bindings import Bindings
from execbay_operator.adapters.ssh_service import SSHService
from execbay_operator.workspaces.cleanup import Cleanup
from tests.unit.operator.scenes import SETTINGS, pod


def entries(holder):
    return sum(len(each) for each in vars(holder).values() if isinstance(each, dict | set))


def binding(secret):
    spec = {"secrets": [{"ref": f"vault://{secret}/token", "kind": "Value"}]}
    return Workspace.model_validate({"metadata": {"namespace": "team", "name": "demo"}, "spec": spec})


async def test_bindings_keep_only_what_a_workspace_binds_now():
    bindings = Bindings(None, [], print)
    departures = Cleanup(None, SSHService(None, SETTINGS, print), bindings, SETTINGS)
    bindings.missing(binding("first"))
    held = entries(bindings)

    bindings.missing(binding("second"))
    assert entries(bindings) == held > 0

    await departures.out_of_reach("team", "demo")
    assert entries(bindings) == 0


def test_streams_forget_a_pool_that_keeps_none():
    streams = Streams(None, 1)

    streams.keep(("team", "pool"), [pod()])
    streams.keep(("team", "pool"), [])

    assert entries(streams) == 0
