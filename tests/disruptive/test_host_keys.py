"""The test servers get other host keys, which would fail every other login to them."""

import pytest

from tests.cluster import network, vault
from tests.cluster.agent import failed, printed
from tests.cluster.cli import as_owner
from tests.cluster.vault import BASTION, INNER
from tests.cluster.workspaces import BUSYBOX

pytestmark = network.needs_outside


@pytest.fixture(scope="module")
def refs(store):
    return store(main=vault.outside_key())


@pytest.fixture(scope="module")
def workspace(module_workspace, refs):
    workspace = module_workspace(image=BUSYBOX, **vault.granted(keys=[refs.main]))
    workspace.add_target("far", **BASTION)
    workspace.add_target("inner", **INNER, via="far")
    return workspace.running()


@pytest.mark.parametrize(
    ("host", "address", "kind"), [("far", BASTION, "ed25519"), ("inner", INNER, "ecdsa")]
)
def test_a_changed_host_key_stops_the_job_until_the_owner_forgets_the_pin(
    workspace, agent, refs, tmp_path, host, address, kind
):
    printed(agent.ssh_run("inner", "rm -f touched"))
    workspace.add_target(f"renamed-{host}", **INNER, key=refs.main, jump=BASTION)

    with vault.another_host_key(host, tmp_path, kind):
        for ref in ("inner", f"renamed-{host}"):
            assert f"{address['host']}:22" in failed(agent.ssh_run(ref, "touch touched"), "host_key_changed")
        assert address["host"] in as_owner("pins", "list", workspace.name)
        as_owner("pins", "forget", workspace.name, address["host"])
        assert agent.ssh_run("inner", "test -e touched")["exit_code"] == 1

    failed(agent.ssh_run("inner", "true"), "host_key_changed")
    as_owner("pins", "forget", workspace.name, f"{address['host']}:22")
