"""Clients with and without GCM, and keys that last."""

import json
import re
import socket
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster.cli import as_owner, execbay
from tests.cluster.ssh_login import Login
from tests.cluster.workspaces import BUSYBOX


@pytest.fixture(scope="module")
def workspace(module_workspace):
    return module_workspace(image=BUSYBOX).running()


@pytest.fixture(scope="module")
def login(agent, tmp_path_factory):
    return Login(agent, tmp_path_factory.mktemp("login"))


def ciphers_agreed(login, *options):
    result = login.ssh("echo in", "-v", *options)
    assert result.stdout == "in\n", result.stderr
    return set(re.findall(r"cipher: (\S+) MAC: (\S+)", result.stderr))


@pytest.mark.parametrize(
    ("cipher", "mac"), [("aes128-ctr", "hmac-sha2-256"), ("aes256-ctr", "hmac-sha2-512-etm@openssh.com")]
)
def test_a_client_without_gcm_gets_ctr(login, cipher, mac):
    assert ciphers_agreed(login, "-c", cipher, "-m", mac) == {(cipher, mac)}


def test_a_client_that_prefers_ctr_still_gets_gcm(login):
    for options in ([], ["-c", "aes128-ctr,aes128-gcm@openssh.com"]):
        assert ciphers_agreed(login, *options) == {("aes128-gcm@openssh.com", "<implicit>")}


def test_nothing_weak_is_offered(login):
    assert "no matching cipher" in login.ssh("true", "-c", "aes128-cbc").stderr
    assert "no matching MAC" in login.ssh("true", "-c", "aes128-ctr", "-m", "hmac-sha1").stderr


def test_a_client_that_waits_for_the_servers_offer_gets_it(login):
    with socket.create_connection((login.reply["host"], login.reply["port"]), timeout=10) as connection:
        connection.sendall(b"SSH-2.0-patient\r\n")
        with connection.makefile("rb") as received:
            received.readline()
            offer = received.read(int.from_bytes(received.read(4)))

    assert b"aes128-gcm@openssh.com,aes256-gcm@openssh.com,aes128-ctr" in offer


def test_the_command_allows_a_key_for_days_lists_it_and_revokes_it(workspace, agent, tmp_path):
    own = Login(agent, tmp_path)
    assert "was not sent" in execbay("ssh-access", "allow", workspace.name, own.key).stderr

    as_owner("ssh-access", "allow", workspace.name, f"{own.key}.pub", "--expires-in", "3d")

    sessions = json.loads(as_owner("ssh-access", "list", workspace.name, "--json"))
    (ends,) = (each["expires_at"] for each in sessions if each["session_id"] == own.reply["session_id"])
    assert datetime.fromisoformat(ends) > datetime.now(UTC) + timedelta(days=2)
    assert as_owner("ssh-access", "revoke", workspace.name, own.reply["session_id"]).startswith("Revoked")
