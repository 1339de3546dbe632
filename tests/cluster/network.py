"""The test network, which hack/cluster/outside makes."""

import contextlib
import json
import os
import secrets
import socket
from pathlib import Path

import httpx
import pytest

from devenv.enforcer.rules import IGNORE_LABEL
from tests.cluster import kubectl as cluster

needs_outside = pytest.mark.skipif(
    "OUTSIDE_URL" not in os.environ,
    reason="kind lacks the test network, which most tests of isolation, allow-lists and SSH need",
)

FAR, NEAR = "203.0.113.80", "198.51.100.80"
# What the far host sees of a pod without a fixed address.
SHARED = "203.0.113.1"
# Each fixed address, and what it is on the node's side of the NAT.
FIXED = {"198.51.100.10": "198.51.100.10", "203.0.113.11": "198.51.100.11"}
PRIVATE, OPENED, LINK_LOCAL = "10.201.0.80", "10.202.0.80", "169.254.77.80"
OPEN_NAMESPACE = "workspaces-open"

SSH = "ssh -o StrictHostKeyChecking=accept-new -o LogLevel=ERROR -o ConnectTimeout=10"

_DIAL = """
import json, socket, sys
from concurrent.futures import ThreadPoolExecutor

def connects(target):
    try:
        socket.create_connection(tuple(target), 1).close()
    except OSError:
        return False
    return True

print(json.dumps(list(ThreadPoolExecutor(32).map(connects, json.loads(sys.argv[1])))))
"""
_RESOLVE = "timeout 2 getent ahostsv4 outside.test."


def dial_command(*targets):
    return ["python", "-c", _DIAL, json.dumps(targets)]


def reached(agent, *targets):
    """Those of the targets that the workspace connects to without a proxy. The node reaches them all."""
    for target in targets:
        socket.create_connection(target, 5).close()
    return connected(agent, *targets)


def connected(agent, *targets):
    results = json.loads(agent.run(argv=dial_command(*targets))["output"])
    return [target for target, result in zip(targets, results, strict=True) if result]


def resolves(agent):
    return agent.run(_RESOLVE)["exit_code"] == 0


def fetch(agent, url, options=""):
    """The status and the body."""
    output = agent.run(f"curl -skg -m 10 -w '\\n%{{http_code}}' {options} '{url}'")["output"]
    body, _, status = output.rpartition("\n")
    return int(status), body.strip()


def new_tag():
    return secrets.token_hex(6)


def callers(tag, host=FAR):
    return httpx.get(f"http://{host}/{tag}/callers", trust_env=False).json()


def give_ssh_key(agent):
    key = Path(os.environ["OUTSIDE_SSH_KEY"]).read_text()
    agent.sh('mkdir -p ~/.ssh && umask 077 && printf %s "$KEY" >~/.ssh/id_ed25519', env={"KEY": key})


def queries():
    """What the cluster's resolver has been asked about the outside names."""
    return (Path(os.environ["OUTSIDE_SSH_KEY"]).parents[1] / "log" / "coredns.log").read_text()


@contextlib.contextmanager
def unenforced(namespace):
    cluster.kubectl("label", "namespace", namespace, f"{IGNORE_LABEL}=true")
    try:
        yield
    finally:
        cluster.kubectl("label", "namespace", namespace, f"{IGNORE_LABEL}-")


def gateway_log(component="gateway"):
    selector = f"--selector=app.kubernetes.io/component={component}"
    return cluster.kubectl("logs", selector, "--tail=-1", namespace=cluster.RELEASE_NAMESPACE)
