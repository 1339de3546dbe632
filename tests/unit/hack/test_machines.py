"""What hack/up says and needs on machines other than the one that CI has."""

import json
import socket
import subprocess
import sys

import pytest

from devenv import builders, demo
from devenv.clusters.kind import KindCluster
from devenv.clusters.namespaced import NamespacedCluster
from devenv.steps import StepError
from execbay_executor.jail import seccomp
from tests.linux import needs_linux
from tests.pages import ROOT

REFUSAL = "permission denied while trying to connect to the Docker daemon socket"


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """Makes a shell script the only program on the PATH, as `docker`."""

    def install(script):
        (tmp_path / "docker").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "docker").chmod(0o755)
        builders.docker_problem.cache_clear()

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    yield install
    builders.docker_problem.cache_clear()


def python(code, **options):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=ROOT / "hack", capture_output=True, text=True, **options)


@pytest.mark.parametrize("cluster", [KindCluster(), NamespacedCluster()], ids=["kind", "namespaces"])
@pytest.mark.parametrize(
    ("said", "advises_group"), [(REFUSAL, True), ("Is the docker daemon running?", False)]
)
def test_dockers_own_words_are_shown(docker, cluster, said, advises_group):
    docker(f"echo Client:; echo '{said}' >&2; exit 1")

    with pytest.raises(StepError) as raised:
        cluster.check_prerequisites()

    assert str(raised.value).startswith(f"Docker can't be used: {said}\n")
    assert ("usermod -aG docker" in str(raised.value)) == advises_group


@pytest.mark.parametrize(
    ("version", "has_buildx", "builds"),
    [("20.10.24+dfsg1", False, True), ("23.0.0", False, False), ("28.2.2", True, True)],
)
def test_from_docker_23_on_buildx_is_asked_for_first(docker, version, has_buildx, builds):
    docker(f'if [ "$1" = buildx ]; then exit {int(not has_buildx)}; fi; echo {version}')

    if builds:
        assert builders.Docker().install() is None
    else:
        with pytest.raises(StepError, match="install the package docker-buildx"):
            KindCluster().check_prerequisites()


@pytest.mark.parametrize(
    ("system", "machine", "downloaded"),
    [
        ("Linux", "x86_64", True),
        ("Darwin", "arm64", True),
        ("Linux", "aarch64", False),
        ("Darwin", "x86_64", False),
    ],
)
def test_kubectl_is_downloaded_or_else_must_be_on_the_path(tmp_path, system, machine, downloaded):
    code = f"""
import json, platform
platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}
from devenv import clusters, conda
print(json.dumps(clusters.KindCluster.tools.specs))
conda.check_prerequisites()
"""
    without = python(code, env={"PATH": str(tmp_path)})
    (tmp_path / "kubectl").touch(mode=0o755)

    assert any("kubernetes-client" in spec for spec in json.loads(without.stdout)) == downloaded
    assert ("put kubectl 1.34 on the PATH" in without.stderr) == (not downloaded)
    assert python(code, env={"PATH": str(tmp_path)}).returncode == 0


@pytest.mark.parametrize(("setting", "advises_sysctl"), [("1\n", True), ("0\n", False), (None, False)])
def test_a_workspace_without_a_jail_is_reported(tmp_path, setting, advises_sysctl):
    restriction = tmp_path / demo.USER_NAMESPACE_RESTRICTION.name
    if setting:
        restriction.write_text(setting)
    failed = {"type": "SandboxReady", "status": "False", "reason": "JailFailed", "message": "bwrap: no"}

    report = demo.jail_report(failed, restriction)

    assert "SandboxReady=False: JailFailed: bwrap: no" in report
    assert ("sysctl kernel.apparmor_restrict_unprivileged_userns=0" in report) == advises_sysctl
    assert demo.jail_report(failed | {"status": "True"}, restriction) == "SandboxReady=True: jails work."


def test_the_seccomp_profile_is_generated_without_linuxs_names():
    result = python("""
import runpy, socket, termios
vars(socket).pop("AF_NETLINK", None), vars(termios).pop("TIOCLINUX", None)
runpy.run_module("execbay_executor.jail.seccomp", run_name="__main__")
""")

    assert result.stdout == seccomp.container_profile(), result.stderr


@needs_linux
def test_the_jails_socket_families_have_linuxs_numbers():
    assert (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK) == seccomp._FAMILIES
