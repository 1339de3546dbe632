"""What a developer does after hack/up, on a machine with Docker."""

import json
import os
import shlex
import subprocess

import pytest

from devenv.lab.kind.laptop import DEVELOPER, OFFLINE_BASE, VISITOR, shell_line

pytestmark = pytest.mark.timeout(3 * 3600)

DIAL = 'for to in {}; do timeout 3 bash -c "echo >/dev/tcp/$to" 2>/dev/null && echo open || echo closed; done'


def attempt(line, user=DEVELOPER):
    command = [*shlex.split(os.environ["LAB_GUEST_SSH"]), shell_line(user, line)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def sh(line):
    result = attempt(line)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def post(route, **body):
    """As in the README."""
    curl = f'curl -sS "$EXECBAY_URL/{route}" -H "Authorization: Bearer $EXECBAY_KEY" --json "$0"'
    return json.loads(sh(shlex.join(["hack/in", "bash", "-c", curl, json.dumps(body)])))


def test_a_command_runs_on_cgroup_v2_for_a_user_who_is_not_root():
    reply = post("v1/exec", command="stat -fc %T /sys/fs/cgroup; echo kept >file; cat /workspace/file")

    assert (reply["exit_code"], reply["output"]) == (0, "cgroup2fs\nkept\n")
    assert sh("id -u") != "0"


def test_a_jail_runs():
    job = post("api/v1/projects/${EXECBAY_URL##*/}/executor/run", command="id -u", wait=120)

    assert (job["exit_code"], job["output"]) == (0, "65534\n")


def test_the_cluster_is_closed_to_the_workspace_and_open_to_the_api():
    dial = DIAL.format("kubernetes.default.svc/443 execbay.execbay.svc/80")
    in_api = [
        "hack/in",
        "kubectl",
        "-n",
        "execbay",
        "exec",
        "deployment/execbay-api",
        "--",
        "bash",
        "-c",
        dial,
    ]

    assert sh(shlex.join(in_api)).split() == ["open", "open"]
    reply = post("v1/exec", command=f"getent hosts kubernetes.default.svc >/dev/null && {dial}")
    assert reply["output"].split() == ["closed", "closed"]


def test_volumes_have_our_class_and_not_kinds_default():
    classes = sh("hack/in kubectl -n workspaces get pvc -o 'jsonpath={.items[*].spec.storageClassName}'")

    assert set(classes.split()) == {"local"}


def test_outside_the_docker_group_the_message_says_so():
    result = attempt("hack/up", VISITOR)

    assert result.returncode == 1
    assert "permission denied" in result.stderr
    assert "usermod -aG docker" in result.stderr


def test_a_second_run_builds_the_missing_image_and_keeps_the_cluster():
    def pods():
        return sh("hack/in kubectl get pods --all-namespaces -o 'jsonpath={.items[*].metadata.uid}'")

    before, image = pods(), sh("docker images localhost/execbay --format '{{.Repository}}:{{.Tag}}'")
    sh(f"docker tag {OFFLINE_BASE.reference('dev')} localhost/debian:dev && docker rmi {image}")

    output = sh("PIP_CERT=/etc/ssl/certs/ca-certificates.crt hack/up")

    assert f"done  Build {image}" in output
    assert pods() == before
    assert sh(f"docker run --rm {image} python -c 'import execbay_kube, os; print(os.getuid())'") == "65532"
    (printed,) = (line for line in output.splitlines() if line.startswith("  curl "))
    assert json.loads(sh(printed))["output"].startswith("Linux ")
