"""The page of methods and our suites keep up with what the SDKs offer. No sandbox is needed."""

import json
import re
import subprocess

import pytest

from devenv import clients
from tests.cluster.e2b_clients import folder_of
from tests.e2b_python import surface
from tests.pages import ROOT

# These only build a description in the client, for a build that we refuse.
_DESCRIBES_A_BUILD = re.compile(r"Template\.(?!build|get_|.*exists|.*_tags)")
_REFUSED_WHOLE = ("Template.", "Volume.", "Secret.")
_TYPESCRIPT_CLASSES = {
    **dict.fromkeys(("Sandbox", "SandboxApi"), "Sandbox"),
    **dict.fromkeys(("CommandHandle", "CommandInputHandle", "WatchHandle"), "handle"),
    "Commands": "commands",
    "Pty": "pty",
    "Filesystem": "files",
    "Git": "git",
    "TemplateBase": "Template",
    "Volume": "Volume",
    "Secret": "Secret",
}


def current_python():
    interpreters = ["e2b_code_interpreter:Sandbox", "e2b_code_interpreter:AsyncSandbox"]
    more = {"Sandbox": interpreters, "Secret": ["e2b:Secret", "e2b:AsyncSecret"]}
    return surface.methods(surface.CLASSES | more)


def older_python():
    return json.loads(
        subprocess.check_output([folder_of(clients.OLDER_E2B) / "bin/python", surface.__file__])
    )


def typescript():
    """From the declarations, since only they say what is private."""
    packages, found = folder_of(clients.TYPESCRIPT_E2B) / "node_modules", {}
    text = "".join(
        (packages / each / "dist/index.d.mts").read_text() for each in ("e2b", "@e2b/code-interpreter")
    )
    for name, body in re.findall(r"^declare class (\w+).*?\n(.*?)^}", text, re.MULTILINE | re.DOTALL):
        for method in re.findall(r"^  (?:static )?(?!constructor)(\w+)[<(]", body, re.MULTILINE):
            if name in _TYPESCRIPT_CLASSES:
                found[f"{_TYPESCRIPT_CLASSES[name]}.{snake_case(method)}"] = []
    return found


def snake_case(text):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower()


def documented():
    """In a row's first cell, a name without a group belongs to the one before it, or else to Sandbox."""
    page = (ROOT / "docs/e2b-methods.md").read_text()
    for cell in re.findall(r"^\|([^|]*)\| *(?:Same|Different|Absent) *\|", page, re.MULTILINE):
        group = "Sandbox"
        for named, method in re.findall(r"`(?:(\w+)\.)?(\w+)(?:\(\))?`", cell):
            group = named or group
            yield f"{group}.{snake_case(method)}".lower()


@pytest.mark.parametrize("sdk", [current_python, older_python, typescript])
def test_the_page_lists_every_public_method(sdk):
    methods, listed = sdk(), set(documented())

    assert {"Sandbox.create", "commands.run", "files.watch_dir", "handle.wait"} <= methods.keys()
    missing = [each for each in methods if each.lower() not in listed and not _DESCRIBES_A_BUILD.match(each)]
    assert missing == []


@pytest.mark.parametrize(
    ("sdk", "files"),
    [
        (current_python, ["tests/cluster/*e2b_*.py", "tests/e2b_python/test_git.py"]),
        (older_python, ["tests/e2b_python/*.py"]),
        (typescript, ["tests/e2b_typescript/*.ts"]),
    ],
)
def test_a_suite_names_every_method_and_option(sdk, files):
    """A coarse net, for what a newer release adds."""
    text = snake_case("".join(each.read_text() for pattern in files for each in ROOT.glob(pattern)))
    served = {name: options for name, options in sdk().items() if not name.startswith(_REFUSED_WHOLE)}

    unused = [name for name in served if not re.search(rf"\.{name.partition('.')[2]}\b", text)]
    unset = [
        f"{name}({each})" for name in served for each in served[name] if not re.search(rf'\b{each}[="]', text)
    ]

    assert (unused, sorted(set(unset))) == ([], [])
