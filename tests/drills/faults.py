"""The faults. Each takes the stage and a source of chance, and does not wait for the part to recover."""

import collections
import contextlib
import json
import math
import os
import socket
import struct
import time
from functools import partial

import execbay
from execbay_executor.protocol.frames import HEADER, FrameType
from execbay_executor.protocol.limits import FRAME_BYTES
from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.drills import checks, node
from tests.drills.stage import KEPT_CONTENT, KEPT_PATH
from tests.waiting import eventually

REPLICAS = {"api": 2, "operator": 1, "gateway": 1, "exit": 2, "snapshots": 1}
# The start of a DATA frame that promises more than will come, on a channel that no call has.
_HALF_A_FRAME = HEADER.pack(FrameType.DATA, 0x7FFFFFFF, FRAME_BYTES) + b"ab"


def _once_possible(attempt):
    """Faults overlap, so an earlier one may have taken away what this one is aimed at."""
    return eventually(attempt, 400, 0.2)


def _shell_of(workspace):
    def find():
        pods = [each for each in workspace.children("pods") if "deletionTimestamp" not in each["metadata"]]
        return pods and (supervisor := node.main_process(pods[0], "shell")) and (pods[0], supervisor)

    return _once_possible(find)


def _streams_of(workspace):
    """For each container that has any: its supervisor, and the processes behind its exec streams."""
    return [
        (node.oldest(inside), streams)
        for pod in workspace.children("pods")
        for inside in node.by_container(pod).values()
        if (streams := [each for each in inside if b"executor.attach" in each.read("cmdline")])
    ]


def cut_a_stream(stage, chance):
    workspace = chance.choice([stage.steady, stage.steady, stage.fragile, stage.saved])
    found = _once_possible(lambda: _streams_of(workspace))
    chance.choice([stream for _, streams in found for stream in streams]).kill()


def _end_with_half_a_frame(supervisor, streams):
    """Only while the supervisor is idle: bytes inside a real frame would forge data, as no cut does."""
    if (asleep_in := supervisor.read("syscall")).startswith(b"running"):
        return False
    halves = 0
    with contextlib.suppress(FileNotFoundError), supervisor.stopped():
        if supervisor.read("syscall") != asleep_in or supervisor.waits_to_write():
            return False
        for stream in streams:
            with contextlib.suppress(OSError):
                pipe = os.open(stream.folder / "fd/1", os.O_WRONLY | os.O_NONBLOCK)
                with open(pipe, "wb", buffering=0) as output:
                    halves += bool(output.write(_HALF_A_FRAME))
            stream.kill()
    return halves


def cut_inside_a_frame(most, stage, chance):
    workspace = chance.choice([stage.steady, stage.steady, stage.fragile])

    def cut():
        found = _once_possible(lambda: _streams_of(workspace))
        # The container that runs the commands has the most.
        supervisor, streams = max(found, key=lambda each: len(each[1]))
        chosen = chance.sample(streams, min(most, len(streams)))
        return eventually(lambda: _end_with_half_a_frame(supervisor, chosen), 2, 0.005)

    _once_possible(cut)


@contextlib.contextmanager
def _abandoned(stage, chance, method, headers):
    url = stage.agent.base_url
    head = f"{method} {url.path}files/{KEPT_PATH} HTTP/1.1\r\nHost: localhost\r\n{headers}"
    with socket.create_connection((url.host, url.port), 90) as connection:
        if chance.random() < 0.5:
            # Closing then resets the connection.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.sendall(f"{head}Authorization: Bearer {stage.agent.key}\r\n\r\n".encode())
        yield connection


def hang_up_in_an_upload(stage, chance):
    size = chance.choice([100_000, 2 * checks.MIB, 9 * checks.MIB])
    part, headers = chance.randrange(1, size), f"Content-Length: {size}\r\nExpect: 100-continue\r\n"

    def halfway():
        with contextlib.suppress(OSError), _abandoned(stage, chance, "PUT", headers) as connection:
            if connection.recv(100).startswith(b"HTTP/1.1 100"):
                connection.sendall(bytes(part))
                return True
        return False

    _once_possible(halfway)
    with stage.on_steady.files.connect() as client:
        left = client.files.stat(KEPT_PATH).size
    stage.findings.judge(checks.BYTES, KEPT_PATH, [f"it has {left} bytes"] * (left != len(KEPT_CONTENT)))


def hang_up_in_a_download(stage, chance):
    def halfway():
        with contextlib.suppress(OSError), _abandoned(stage, chance, "GET", "") as connection:
            return connection.recv(100_000, socket.MSG_WAITALL).startswith(b"HTTP/1.1 200")
        return False

    _once_possible(halfway)


def _pod_of(stage, component):
    pods = cluster.component_pods(component)
    return next((each for each in pods if each["metadata"]["name"] != stage.spared_replica), None)


def kill_server(component, container, stage, chance):
    def serving():
        pod = _pod_of(stage, component)
        statuses = pod["status"].get("containerStatuses", ()) if pod else ()
        ready = [each["name"] for each in statuses if each["ready"] and container in (None, each["name"])]
        return ready and node.main_process(pod, ready[0])

    _once_possible(serving).kill()


def delete_pod(component, stage, chance):
    def delete():
        return (pod := _pod_of(stage, component)) and cluster.kubectl(
            "delete", "pod", pod["metadata"]["name"], "--grace-period=1", namespace=RELEASE_NAMESPACE
        )

    _once_possible(delete)


def kill_supervisor(role, stage, chance):
    _shell_of(getattr(stage, role))[1].kill()


def evict(role, stage, chance):
    workspace = getattr(stage, role)

    def ask():
        pod, supervisor = _shell_of(workspace)
        name = pod["metadata"]["name"]
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
        route = f"/api/v1/namespaces/{workspace.namespace}/pods/{name}/eviction"
        return cluster.kubectl("create", "--raw", route, "-f-", stdin=eviction) and supervisor

    evicted = _once_possible(ask)
    _once_possible(evicted.has_ended)


def fill_the_disk(stage, chance):
    files = stage.on_fragile.files
    before = files.failures.count("disk_full")

    def refused():
        # Replacing a file, or a command's record, makes a little room again.
        with contextlib.suppress(execbay.CommandLostError):
            client.run("cat /dev/zero >>filler")
        return files.failures.count("disk_full") > before

    with files.connect() as client:
        try:
            _once_possible(refused)
        finally:
            client.files.delete("filler")


def stall(name, seconds, stage, chance):
    with node.program(name).stopped():
        time.sleep(seconds)


def restart(name, stage, chance):
    node.program(name).kill()
    _once_possible(
        lambda: cluster.kubectl("exec", "deployment/execbay-api", "--", "echo", namespace="execbay")
    )


def roll_out(stage, chance):
    names = ["deployment/execbay-api", "deployment/execbay-operator"]
    cluster.kubectl("rollout", "restart", *names, namespace=RELEASE_NAMESPACE)
    for name in names:
        cluster.kubectl("rollout", "status", name, namespace=RELEASE_NAMESPACE)
    selector = "app.kubernetes.io/component=api"
    eventually(lambda: len(cluster.items("pods", selector, namespace=RELEASE_NAMESPACE)) == 2, 90, 0.5)


def await_release():
    """Kubernetes calls a killed container ready for a moment longer, so its process must be there too."""

    def runs(pod):
        return all(node.main_process(pod, each["name"]) for each in pod["spec"]["containers"])

    for component, replicas in REPLICAS.items():
        _once_possible(lambda name=component: all(map(runs, cluster.component_pods(name))))
        cluster.await_component(component, replicas)
    cluster.await_service()


Fault = collections.namedtuple("Fault", "deal share")
# The component, and its container if it has several.
SERVERS = {
    "API process": ("api", "api"),
    "SSH process": ("api", "ssh"),
    "operator": ("operator", None),
    "gateway": ("gateway", None),
    "snapshot worker": ("snapshots", None),
}
# The shares add up to 500. Faults that take long are rare.
FAULTS = {
    "a cut exec stream": Fault(cut_a_stream, 120),
    "an exec stream cut inside a frame": Fault(partial(cut_inside_a_frame, 1), 100),
    "all exec streams cut inside a frame": Fault(partial(cut_inside_a_frame, math.inf), 20),
    "a caller hangs up in an upload": Fault(hang_up_in_an_upload, 100),
    "a caller hangs up in a download": Fault(hang_up_in_a_download, 40),
    "a full disk": Fault(fill_the_disk, 12),
    **{f"a killed {name}": Fault(partial(kill_server, *place), 10) for name, place in SERVERS.items()},
    "a deleted API pod": Fault(partial(delete_pod, "api"), 4),
    "a deleted operator pod": Fault(partial(delete_pod, "operator"), 4),
    "a killed supervisor": Fault(partial(kill_supervisor, "fragile"), 9),
    "an evicted pod": Fault(partial(evict, "fragile"), 9),
    "a killed supervisor under snapshots": Fault(partial(kill_supervisor, "saved"), 4),
    "an evicted pod under snapshots": Fault(partial(evict, "saved"), 4),
    "the API server stalls for 2 s": Fault(partial(stall, "kube-apiserver", 2), 5),
    "the API server stalls for 12 s": Fault(partial(stall, "kube-apiserver", 12), 3),
    "the kubelet stalls for 2 s": Fault(partial(stall, "kubelet", 2), 5),
    "the kubelet stalls for 12 s": Fault(partial(stall, "kubelet", 12), 3),
    "a restarted API server": Fault(partial(restart, "kube-apiserver"), 4),
    "a restarted kubelet": Fault(partial(restart, "kubelet"), 4),
    # It ends the spared replica too, so it is never drawn.
    "an upgrade": Fault(roll_out, 0),
}


def draw(count, chance):
    """Names in a shuffled order: each kind once, as far as there is room, and the rest in their shares."""
    places = [(n / fault.share, name) for name, fault in FAULTS.items() if fault.share for n in range(count)]
    names = [name for _, name in sorted(places)[:count]]
    chance.shuffle(names)
    return names
