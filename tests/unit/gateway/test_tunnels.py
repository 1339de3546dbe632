import socket
from types import SimpleNamespace

import pytest
from multidict import CIMultiDict
from yarl import URL

from execbay_crds.workspace import Workspace
from execbay_gateway.credentials.admission import Caller, Permit
from execbay_gateway.credentials.refusal import NotSentError
from execbay_gateway.credentials.tunnels import Tunnels
from execbay_gateway.judge import Verdict


async def test_a_request_before_squid_listens_blames_the_gateway_and_not_the_server():
    workspace = Workspace.model_validate({"metadata": {"namespace": "team", "name": "a"}, "spec": {}})
    caller = Caller(workspace, SimpleNamespace(host="api.test"), "key")
    permit = Permit({}, {}, "Basic YTpi", Verdict("allowed", "", "team", "a"))
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        tunnels = Tunnels(SimpleNamespace(port=not_listening.getsockname()[1], ca_bundle_file=None))

        with pytest.raises(NotSentError) as refused:
            async with tunnels.request(caller, permit, "GET", URL("https://api.test/"), CIMultiDict(), None):
                pass

    for pool in tunnels._pools.values():
        await pool.session.close()
    assert (refused.value.status, refused.value.code) == (503, "unavailable")
