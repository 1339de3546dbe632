from unittest import mock

import pytest

from execbay import ExecbayError
from execbay.cli import main, options


def run(line):
    arguments = main.build_parser(with_owners=False).parse_args(["snapshot", *line.split()])
    arguments.run(arguments)


@pytest.fixture(autouse=True)
def account_key(monkeypatch):
    monkeypatch.setenv("EXECBAY_KEY", "xa_workspaces_team_secret")
    monkeypatch.setenv("EXECBAY_URL", "http://127.0.0.1:1")


@pytest.mark.parametrize(
    "line",
    ["demo --restore s", "--restore demo:s", "demo --list", "--list demo", "demo --delete s"],
)
def test_the_workspace_is_named_first_or_in_the_option(line, monkeypatch):
    monkeypatch.setattr(options, "client_for", client_for := mock.Mock(side_effect=InterruptedError))
    with pytest.raises(InterruptedError):
        run(line)
    client_for.assert_called_once_with("demo", None, "snapshots")


@pytest.mark.parametrize(
    ("line", "cause"),
    [("--restore s", "Name the workspace"), ("one --restore two:s", "not both one and two")],
)
def test_a_restore_needs_exactly_one_workspace(line, cause):
    with pytest.raises(ExecbayError, match=cause):
        run(line)
