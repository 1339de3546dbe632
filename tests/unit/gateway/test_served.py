import pytest

from execbay_crds.executor import Executor
from execbay_crds.workspace import Workspace
from execbay_gateway.judge import Judge
from execbay_gateway.served import Served
from execbay_gateway.settings import Settings

ONE = "203.0.113.1"
SETTINGS = Settings(
    exit_host="{}", pod_ip="10.0.0.1", node_ip="10.0.0.2", egress={"addresses": [{"public": ONE}]}
)


class Named(dict):
    def get(self, namespace, name):
        return super().get(name)


def workspace(name, account, uid="1", fixed=True):
    spec = {"account": account, "egress": {"fixedIP": fixed}}
    return Workspace.model_validate({"metadata": {"name": name, "uid": uid}, "spec": spec})


@pytest.mark.parametrize(
    ("account", "after", "must_close"),
    [
        (None, workspace("a", None), False),
        (None, None, True),
        (None, workspace("a", None, fixed=False), True),
        ("acme", None, False),
        ("acme", workspace("a", "acme", uid="2", fixed=False), False),
        ("acme", workspace("a", "acme", fixed=False), True),
    ],
)
def test_tunnels_close_when_one_could_outlive_its_right_to_the_address(account, after, must_close):
    workspaces = Named(a=workspace("a", account))
    executors = Named(a=Executor.model_validate({"metadata": {"name": "a"}, "status": {"outgoingIP": ONE}}))
    served = Served(workspaces, Judge(workspaces, executors, None, SETTINGS), ONE)
    served.add("team", "a")

    workspaces["a"] = after

    assert served.has_lost_address() == must_close
