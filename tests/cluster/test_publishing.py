"""hack/images against a real registry. The images are tiny and run nothing, so they need no emulator."""

import secrets
import socket
import subprocess

import httpx
import pytest
import yaml

from devenv import published_chart
from devenv.builders import ARCHITECTURES, Buildah
from devenv.commands.publish import publish
from devenv.commands.test import REGISTRY
from devenv.images import Image
from devenv.steps import run, succeeds
from tests.cluster import network
from tests.waiting import eventually

pytestmark = network.needs_outside

ACCEPT = ",".join(
    f"application/vnd.{each}+json"
    for each in ("oci.image.index.v1", "oci.image.manifest.v1", "docker.distribution.manifest.list.v2")
)
TINY = Image("tiny", "tests/images/tiny")


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    if not (program := REGISTRY / "usr/bin/docker-registry").exists():
        pytest.skip("The registry is not installed")
    folder = tmp_path_factory.mktemp("registry")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    storage = {"filesystem": {"rootdirectory": str(folder)}}
    log = {"level": "error", "accesslog": {"disabled": True}}
    settings = {"version": "0.1", "log": log, "storage": storage, "http": {"addr": address}}
    (file := folder / "config.yaml").write_text(yaml.safe_dump(settings))
    with subprocess.Popen([program, "serve", file]) as process:
        try:
            eventually(lambda: succeeds("curl", "--noproxy", "*", f"http://{address}/v2/"))
            yield address
        finally:
            process.kill()


@pytest.fixture
def builder(tmp_path):
    class WithTinyBases(Buildah):
        command = ("buildah", "--storage-driver=vfs", f"--root={tmp_path}/root", f"--runroot={tmp_path}/run")

        def require_architecture(self, architecture):
            pass

        def base_for(self, architecture):
            (file := tmp_path / architecture).write_text(architecture)
            draft = run(*self.command, "from", "scratch").strip()
            run(*self.command, "add", draft, file, "/")
            run(*self.command, "config", f"--arch={architecture}", draft)
            run(*self.command, "commit", "--rm", draft, image := f"localhost/base:{architecture}")
            return image

    return WithTinyBases()


def architectures(registry, repository, reference):
    """What a node of each finds: in a list, the list's word and the image's own must agree."""

    def get(path):
        reply = httpx.get(
            f"http://{registry}/v2/{repository}/{path}", headers={"Accept": ACCEPT}, trust_env=False
        )
        return reply.raise_for_status().json()

    manifest = get(f"manifests/{reference}")
    if "manifests" not in manifest:
        return get(f"blobs/{manifest['config']['digest']}")["architecture"]
    return {
        each["platform"]["architecture"]: architectures(registry, repository, each["digest"])
        for each in manifest["manifests"]
    }


def test_one_architecture_is_an_image_and_two_are_a_list_also_under_the_same_tag(registry, builder):
    team = secrets.token_hex(4)

    for wanted, found in [
        (["arm64"], "arm64"),
        (ARCHITECTURES, {"amd64": "amd64", "arm64": "arm64"}),
        (["amd64"], "amd64"),
    ]:
        assert publish(builder, [TINY], wanted, f"{registry}/{team}", "1.2.3") == [
            f"{registry}/{team}/tiny:1.2.3"
        ]
        assert architectures(registry, f"{team}/tiny", "1.2.3") == found


def test_the_published_chart_needs_no_values_to_find_its_images(registry, tmp_path):
    place = f"{registry}/team"

    chart = published_chart.push(published_chart.package(place, "1.2.3-rc.1", tmp_path), place)

    template = ["helm", "template", "execbay", chart, "--version=1.2.3-rc.1", "--plain-http"]
    rendered = subprocess.check_output(template, text=True)
    assert f'image: "{place}/execbay:1.2.3-rc.1"' in rendered
    assert f"{place}/execbay-workspace:1.2.3-rc.1" in rendered
    assert "localhost/execbay" not in rendered
