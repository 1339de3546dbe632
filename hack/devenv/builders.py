"""The two programs that can build images: Docker, and buildah where no Docker engine runs."""

import functools
import json
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from devenv import debian
from devenv.paths import CACHE, CLUSTER_FILES
from devenv.registries import is_on_loopback
from devenv.steps import Argument, StepError, exclusively, run, step, succeeds, tail

ARCHITECTURES = ("amd64", "arm64")


@functools.cache
def docker_problem() -> str | None:
    """Why Docker can't be used, in whole sentences."""
    # Podman's `docker` command answers too, but has none of these.
    signs = [Path("/var/run/docker.sock"), Path.home() / ".docker" / "contexts"]
    has_engine = "DOCKER_HOST" in os.environ or any(map(os.path.exists, signs))
    if not has_engine or not shutil.which("docker"):
        return "Docker isn't running."
    try:
        run("docker", "version")
    except StepError as error:
        said = tail(str(error), 1)
        remedy = "\nJoin its group with `sudo usermod -aG docker $USER`, and log in again."
        return f"Docker can't be used: {said}{remedy if 'permission denied' in said.lower() else ''}"
    return None


def docker_runs() -> bool:
    return docker_problem() is None


class Builder(ABC):
    command: tuple[Argument, ...]

    @abstractmethod
    def install(self) -> None: ...

    @abstractmethod
    def has(self, image: str) -> bool: ...

    @abstractmethod
    def base_image(self, name: str) -> str:
        """Makes sure of `localhost/<name>:dev`, and returns that reference."""

    @abstractmethod
    def require_architecture(self, architecture: str) -> None:
        """A build runs programs of its architecture, which may take an emulator."""

    @abstractmethod
    def base_for(self, architecture: str) -> str:
        """Makes sure of Debian for that architecture, and returns its reference."""

    @abstractmethod
    def build(
        self, image: str, base: str, dockerfile: Path, context: Path, architecture: str | None = None
    ) -> None: ...

    @abstractmethod
    def push_list(self, name: str, members: Sequence[str]) -> None:
        """Publishes images that were pushed under one name, from which each node takes its architecture's."""

    @abstractmethod
    def export_command(self, image: str) -> list[Argument]:
        """A command that writes the image, as an archive, to its standard output."""

    def tag(self, image: str, alias: str) -> None:
        run(*self.command, "tag", image, alias)

    def push(self, image: str) -> None:
        run(*self.command, "push", image)

    def _build_options(
        self, image: str, base: str, dockerfile: Path, architecture: str | None
    ) -> list[Argument]:
        options: list[Argument] = ["--tag", image, "--file", dockerfile, "--build-arg", f"BASE={base}"]
        if architecture:
            options += ["--platform", f"linux/{architecture}"]
        if bundle := os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE"):
            options += ["--secret", f"id=ca,src={bundle}"]
        return options


def _needs_emulator(architecture: str) -> str:
    return f"This machine can't run programs for {architecture}: install qemu-user-static."


PUBLIC_IMAGES = {"busybox": "busybox:1.37-musl", "debian": "debian:bookworm-slim"}


class Docker(Builder):
    command = ("docker",)

    def install(self) -> None:
        """Docker is used only where it runs already. From version 23 on, BuildKit is a plugin."""
        major = run("docker", "version", "--format", "{{.Client.Version}}").partition(".")[0]
        if major.isdigit() and int(major) >= 23 and not succeeds("docker", "buildx", "version"):
            raise StepError(
                "Docker can't build without buildx: install the package docker-buildx, "
                "or docker-buildx-plugin if Docker is from its maker's repository."
            )

    def has(self, image: str) -> bool:
        return succeeds("docker", "image", "inspect", image)

    def base_image(self, name: str) -> str:
        image = f"localhost/{name}:dev"
        with exclusively(f"image-{name}"):
            if not self.has(image):
                with step(f"Pull {PUBLIC_IMAGES[name]}"):
                    run("docker", "pull", PUBLIC_IMAGES[name])
                    self.tag(PUBLIC_IMAGES[name], image)
        return image

    def require_architecture(self, architecture: str) -> None:
        """Only a build can tell, since the engine may be on another machine."""

    def base_for(self, architecture: str) -> str:
        return PUBLIC_IMAGES["debian"]

    def build(
        self, image: str, base: str, dockerfile: Path, context: Path, architecture: str | None = None
    ) -> None:
        options = self._build_options(image, base, dockerfile, architecture)
        # With attestations an image is a list itself, and can't be put into one.
        settings = {"DOCKER_BUILDKIT": "1", "BUILDX_NO_DEFAULT_ATTESTATIONS": "1"}
        try:
            run("docker", "build", *options, context, env=settings)
        except StepError as error:
            if architecture and "exec format error" in str(error):
                raise StepError(f"{error}\n{_needs_emulator(architecture)}") from None
            raise

    def push_list(self, name: str, members: Sequence[str]) -> None:
        plain = ["--insecure"] if is_on_loopback(name) else []
        # A push that failed leaves its list behind.
        succeeds("docker", "manifest", "rm", name)
        run("docker", "manifest", "create", *plain, name, *members)
        run("docker", "manifest", "push", "--purge", *plain, name)

    def export_command(self, image: str) -> list[Argument]:
        return ["docker", "save", image]


class Buildah(Builder):
    command = ("buildah", "--root", CACHE / "buildah", "--runroot", CACHE / "buildah-run")
    static_programs = CACHE / "static-programs"

    def install(self) -> None:
        debian.install({"buildah": "buildah", "mmdebstrap": "mmdebstrap"})

    def has(self, image: str) -> bool:
        return succeeds(*self.command, "inspect", "--type", "image", image)

    def base_image(self, name: str) -> str:
        image = f"localhost/{name}:dev"
        with exclusively(f"image-{name}"):
            if not self.has(image):
                if name != "debian":
                    debian.unpack(["busybox-static", "catatonit"], self.static_programs)
                with step(f"Build {image}"):
                    run(CLUSTER_FILES / "build-base-image", name, self.static_programs, *self.command)
        return image

    def require_architecture(self, architecture: str) -> None:
        debian.install({"arch-test": "arch-test"})
        if not succeeds("arch-test", architecture):
            raise StepError(_needs_emulator(architecture))

    def base_for(self, architecture: str) -> str:
        if architecture == run("dpkg", "--print-architecture").strip():
            return self.base_image("debian")
        image = f"localhost/debian:dev-{architecture}"
        with exclusively("image-debian"):
            if not self.has(image):
                with step(f"Build {image}"):
                    script: list[Argument] = [
                        CLUSTER_FILES / "build-base-image",
                        "debian",
                        self.static_programs,
                    ]
                    run(*script, *self.command, env={"ARCHITECTURE": architecture})
        return image

    def build(
        self, image: str, base: str, dockerfile: Path, context: Path, architecture: str | None = None
    ) -> None:
        options = self._build_options(image, base, dockerfile, architecture)
        run(*self.command, "build", "--layers", "--isolation", "chroot", *options, context)

    def push(self, image: str) -> None:
        run(*self.command, "push", *self._tls_options(image), image)

    def push_list(self, name: str, members: Sequence[str]) -> None:
        # The name itself may be an image's here, from a build for one architecture.
        draft, options = f"localhost/list:{secrets.token_hex(6)}", self._tls_options(name)
        run(*self.command, "manifest", "create", draft)
        try:
            for member in members:
                run(*self.command, "manifest", "add", *options, draft, f"docker://{member}")
            run(*self.command, "manifest", "push", *options, draft, f"docker://{name}")
        finally:
            succeeds(*self.command, "manifest", "rm", draft)

    def _tls_options(self, image: str) -> list[str]:
        return ["--tls-verify=false"] if is_on_loopback(image) else []

    def export_command(self, image: str) -> list[Argument]:
        return [*self.command, "push", "--quiet", image, f"docker-archive:/dev/stdout:{image}"]

    def layer_digests(self, image: str) -> list[str]:
        config = json.loads(run(*self.command, "inspect", "--type", "image", image))["OCIv1"]
        return [digest.removeprefix("sha256:") for digest in config["rootfs"]["diff_ids"]]

    def partial_export_command(self, image: str, left_out: list[Path], scratch: Path) -> list[Argument]:
        """Leaves out the layers that the receiver has, given as its files, which are named by digest."""
        blobs = scratch / "blobs" / "sha256"
        blobs.mkdir(parents=True)
        # buildah writes no layer that it finds at the destination.
        links = {blobs / layer.name: layer for layer in left_out}
        for link, layer in links.items():
            link.symlink_to(layer)
        run(*self.command, "push", "--quiet", "--compression-level=1", image, f"oci:{scratch}:{image}")
        for link in links:
            link.unlink()
        return ["tar", "--create", "--directory", scratch, "oci-layout", "index.json", "blobs"]
