"""A stand-in for kind's node image, from Debian's and conda-forge's packages."""

import hashlib
from pathlib import Path

from devenv import debian
from devenv.builders import Buildah
from devenv.clusters.namespaced import NamespacedCluster
from devenv.paths import CACHE, CLUSTER_FILES, ROOT
from devenv.steps import Argument, exclusively, run, scratch_folder, step

FILES = CLUSTER_FILES / "kind-node"
STAND_INS = [ROOT / "hack/devenv/provisioner.py", *(ROOT / "hack/devenv/enforcer").glob("*.py")]
# Debian 12's etcd lacks the health checks that kubeadm asks for.
SUITE = "trixie"
PACKAGES = (
    "conntrack,containerd,containernetworking-plugins,etcd-server,iproute2,iptables,"
    "jq,nftables,python3,systemd"
)
APART = ("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")


def build(builder: Buildah) -> str:
    """Builds it unless it exists, and returns its reference."""
    tools = NamespacedCluster.tools
    inputs = [*sorted(FILES.iterdir()), *sorted(STAND_INS)]
    digest = hashlib.sha256(repr([PACKAGES, tools.specs, *map(Path.read_bytes, inputs)]).encode())
    image = f"localhost/kind-node:{digest.hexdigest()[:12]}"
    with exclusively("image-kind-node"), scratch_folder() as scratch:
        if not builder.has(image):
            tools.install()
            builder.base_image("pause")
            run("cp", "--archive", _debian_root(), root := scratch / "root")
            with step(f"Build {image}"):
                script: list[Argument] = [FILES / "build", image, tools.bin, *builder.command]
                run(*APART, *script, cwd=root, env={"PATH": debian.SYSTEM_PATH})
    return image


def _debian_root() -> Path:
    root = CACHE / f"kind-node-{hashlib.sha256(f'{SUITE} {PACKAGES}'.encode()).hexdigest()[:8]}"
    if not root.exists():
        with step("Install Debian for kind's node"):
            run("rm", "-rf", "--one-file-system", partial := root.with_suffix(".partial"))
            options = ["--variant=minbase", "--dpkgopt=force-unsafe-io", f"--include={PACKAGES}"]
            run("unshare", "--mount", "mmdebstrap", *options, SUITE, partial)
            partial.rename(root)
    return root
