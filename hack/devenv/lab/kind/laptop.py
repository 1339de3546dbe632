"""A developer's machine with Docker, as it is once everything that hack/up downloads has arrived."""

import os
import shlex
import shutil
import ssl
from pathlib import Path

from devenv import debian, images
from devenv.bringup import TEST_IMAGES
from devenv.builders import Buildah
from devenv.clusters.kind import NODE_IMAGE
from devenv.lab import guest
from devenv.lab.kind import node_image
from devenv.paths import CLUSTER_FILES
from devenv.steps import Argument, pipe, run, step

PACKAGES = ["ca-certificates", "curl", "docker.io", "git", "python3-venv"]
# Only the first is in the group `docker`.
DEVELOPER, VISITOR = "developer", "visitor"
CHECKOUT = "/srv/execbay"
OFFLINE_BASE = images.Image("offline-base", "hack/cluster/offline-base", ("requirements/server.txt",))
DOWNLOAD = "from devenv import clusters, virtualenv; virtualenv.sync(); clusters.KindCluster.tools.install()"


def prepare(root: Path) -> None:
    checkout = root / CHECKOUT.lstrip("/")
    _chroot(root, "useradd", "--create-home", "--groups", "docker", DEVELOPER)
    _chroot(root, "useradd", "--create-home", VISITOR)
    # As with systemd's own default. kind hands it to every container as its limit on open files.
    guest.write(root, "/etc/sysctl.d/open-files.conf", "fs.nr_open = 1073741816\n")
    _copy_checkout(checkout)
    _chroot(root, "chown", "--recursive", f"{DEVELOPER}:", CHECKOUT)
    _download_tools(root)
    _stock_docker(root, checkout)


def shell_line(user: str, line: str) -> str:
    """What root in the guest runs, for `user` to run a line in the checkout."""
    return shlex.join(["runuser", "--login", user, "--command", f"cd {CHECKOUT} && {line}"])


def _chroot(root: Path, *command: Argument) -> None:
    run("chroot", root, *command, env={"PATH": debian.SYSTEM_PATH})


def _copy_checkout(target: Path) -> None:
    target.mkdir()
    files = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    pack = ["tar", "--create", "--null", "--ignore-failed-read", "--files-from", "-"]
    pipe(files, pack, ["tar", "--extract", "--directory", target])


def _download_tools(root: Path) -> None:
    """Runs these steps of hack/up as the developer, but with the host's speed and network."""
    shutil.copy(
        ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt", root / "mnt/ca"
    )
    mounts = 'mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"'
    resolver = 'mount --bind /etc/resolv.conf "$0/etc/resolv.conf"'
    apart = ["unshare", "--mount", "sh", "-ec", f'{mounts}; {resolver}; exec chroot "$0" "$@"']
    variables = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    variables |= {"PATH": "/usr/sbin:/usr/bin", "PYTHONPATH": f"{CHECKOUT}/hack", "UV_NO_CACHE": "1"}
    variables |= {"PIP_CERT": "/mnt/ca", "SSL_CERT_FILE": "/mnt/ca", "UV_COMPILE_BYTECODE": "1"}
    others = [f"--unset={name}" for name in os.environ if name not in variables]
    with step("Make .venv and download kind, kubectl and Helm for the guest"):
        as_developer = ["runuser", "-u", DEVELOPER, "--", "python3", "-c", DOWNLOAD]
        run(*as_developer, through=[*apart, root, "env", *others], env=variables)
    (root / "mnt/ca").unlink()


def _stock_docker(root: Path, checkout: Path) -> None:
    builder = Buildah()
    builder.install()
    wanted = (images.SERVERS, images.WORKSPACE, images.INTERPRETER)
    ours = [image.reference(image.build(builder, checkout)) for image in wanted]
    names = {image: image for image in [*map(builder.base_image, TEST_IMAGES), *ours]}
    names[OFFLINE_BASE.reference(OFFLINE_BASE.build(builder, checkout))] = OFFLINE_BASE.reference("dev")
    names[node_image.build(builder)] = NODE_IMAGE
    with step("Put the images into the guest's Docker"):
        for number, (image, name) in enumerate(names.items()):
            run(*builder.command, "push", "--quiet", image, f"docker-archive:{root}/mnt/{number}.tar:{name}")
        run(*node_image.APART, CLUSTER_FILES / "stock-docker", root, env={"PATH": "/usr/sbin:/usr/bin"})
