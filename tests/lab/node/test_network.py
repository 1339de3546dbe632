"""Isolation and a fixed address, with the workspace on one node and the gateway on the other."""

import os
import socket

import pytest

from devenv.lab import guest
from tests.cluster import network
from tests.cluster.network import FAR, FIXED, NEAR, SSH, fetch
from tests.cluster.test_isolation import test_only_the_resolver_and_the_internet_are_open  # noqa: F401


def test_neither_a_neighbour_nor_its_own_node_is_reached(workspace, agent, new_workspace):
    agent.await_output(agent.start("python -u -m http.server 8000"), "Serving")
    server, kubelet = (workspace.pod()["status"]["podIP"], 8000), (guest.ADDRESS, 10250)
    neighbour = new_workspace().running().agent()

    assert network.reached(neighbour, kubelet, (FAR, 80)) == [(FAR, 80)]
    assert (network.connected(agent, server), network.connected(neighbour, server)) == ([server], [])
    with pytest.raises(TimeoutError):
        socket.create_connection(server, 5)  # From the other node.


def test_the_fixed_address_is_the_only_way_out(new_workspace):
    workspace = new_workspace(egress={"fixedIP": True}).running()
    agent, public = workspace.agent(), workspace.status()["outgoingIP"]
    network.give_ssh_key(agent)

    assert fetch(agent, "https://outside.test") == (200, public)
    assert fetch(agent, "http://near.test") == (200, FIXED[public])
    assert agent.sh(f"{SSH} {os.environ['OUTSIDE_SSH']} 'echo ${{SSH_CLIENT%% *}}'") == public
    assert network.reached(agent, (FAR, 80), (NEAR, 80)) == []
