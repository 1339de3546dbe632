"""A program that was written against a release keeps working. tests/replacing has the cluster's part."""

import json
import shutil
import subprocess
from pathlib import Path

import griffe
import pytest

from tests.contract.narrowing import breaks, widened
from tests.contract.surface import surface
from tests.pages import ROOT

RELEASES = {path.stem: json.loads(path.read_text()) for path in Path(__file__).parent.glob("released/*.json")}
# A corrected wrong result is no break. The old default froze a command that nobody read.
CORRECTED = {
    (f"execbay.{client}.start", "PARAMETER_CHANGED_DEFAULT", "lossless")
    for client in ("aio.client.AsyncClient", "sync.client.Client")
}
# Values that an enum in a reply has gained, by the field's name. Any other growth is a break.
ADDED = {
    # A caller is shown only its own access requests, so only one that asks for this ever sees it.
    "capability": {"egress.allow"},
    # Only a key that lists it has it.
    "permissions": {"snapshots", "ports"},
}

pytestmark = pytest.mark.parametrize("commit", RELEASES)


@pytest.fixture(scope="module")
def today():
    return json.loads(json.dumps(surface()))


def test_no_route_is_gone(today, commit):
    assert set(RELEASES[commit]["routes"]) - set(today["routes"]) == set()


def test_every_error_keeps_its_code_and_status(today, commit):
    assert RELEASES[commit]["errors"].items() - today["errors"].items() == set()


@pytest.mark.parametrize("part", ["requests", "replies", "tools", "commands", "resources", "values"])
def test_nothing_is_gone_or_narrower(today, commit, part):
    old, new = ({"properties": each[part]} for each in (RELEASES[commit], today))
    is_reply = part == "replies"

    assert list(breaks(widened(old, ADDED) if is_reply else old, new, part, is_reply)) == []


def leaves(values, path=()):
    if not (values and isinstance(values, dict)):
        return {path: json.dumps(values)}
    return {key: leaf for name, each in values.items() for key, leaf in leaves(each, (*path, name)).items()}


def test_the_charts_defaults_stay(today, commit):
    assert (
        leaves(RELEASES[commit]["default_values"]).items() - leaves(today["default_values"]).items() == set()
    )


def sdk_breaks(old_folder, new_folder):
    """Of what `import execbay` and the adapters lead to. The modules behind them are free to move."""
    old, new = (
        griffe.load("execbay", search_paths=[each], allow_inspection=False)
        for each in (old_folder, new_folder)
    )
    for package in (old, new):
        for name in ("cli", "cluster", "disk", "pauses", "aio.transport", "sync.transport"):
            if name.partition(".")[0] in package.members:
                package[name].public = False
    return {
        (each.obj.path, each.kind.name, getattr(each.old_value, "name", None))
        for each in griffe.find_breaking_changes(old, new)
    }


@pytest.fixture
def released_sdk(commit, tmp_path):
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, "client"])
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    return tmp_path / "client"


def test_no_signature_of_the_sdk_is_gone_or_narrower(released_sdk):
    assert sdk_breaks(released_sdk, ROOT / "client") - CORRECTED == set()


def test_a_keyword_that_left_the_sdk_would_be_noticed(released_sdk, tmp_path):
    source = shutil.copytree(released_sdk, tmp_path / "changed") / "execbay/sync/files.py"
    source.write_text(source.read_text().replace(" recursive: bool", " deep: bool"))

    found = sdk_breaks(released_sdk, tmp_path / "changed")

    assert found == {("execbay.sync.files.Files.delete", "PARAMETER_REMOVED", "recursive")}
