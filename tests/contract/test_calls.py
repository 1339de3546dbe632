"""The calls of commit 0d40a42, whose supervisors and callers run beside this release's. Never edit a row."""

import json

import pytest

from execbay_executor.protocol.calls import activity, files, sandbox, sessions, shell
from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.requests import Fields, decode, encode
from execbay_operator.adapters.supervisor import settings_in
from execbay_operator.manifests.common import fingerprint

SESSION = {"id": "s", "owner": "o"}
LAUNCH = {
    "command": "ls",
    "argv": None,
    "cwd": "/workspace",
    "env": {"A": "b"},
    "user": None,
    "tty": False,
    "cols": 80,
    "rows": 24,
    "split": False,
}
START = {
    **SESSION,
    "fingerprint": "",
    "launch": LAUNCH,
    "timeout": None,
    "lossless": False,
    "close_stdin": False,
    "until_output": False,
    "wait": 9.5,
}
READ = {**SESSION, "offset": 0, "wait": 0}
LAYOUT = {"argv": ["ls"], "network": True, "work": True, "env": {"A": "62"}, "files": {}}
RUN = {
    "id": "j",
    "layout": LAYOUT,
    "timeout": None,
    "terminal": None,
    "split": False,
    "agent": False,
    "most_output": None,
}
SHOWN = {"owner": "o", "text": "ls", "has_output": True}
PROXY = {"proxy": "http://a:b@gateway", "proxy_command": ["tunnel"]}
SHELL = {"env": {"A": "b"}, "setup": "", "max_processes": 512, "wait": 0.5}
SANDBOX = {"jails": True, "max_processes": 16, "closed": ["::/0"], "refusal": ""}
ANY = {"if_match": None, "if_none_match": None, "if_unmodified_since": None}
UNCHANGED = {"if_match": ['"1"'], "if_none_match": ["*"], "if_unmodified_since": 0}
TWO_PATHS = {"path": "61", "to": "62", "overwrite": False, "recursive_overwrite": False}

RELEASED = [
    ("hold", activity.Hold, {}),
    ("hold", activity.Hold, {"is_activity": True}),
    ("retire", activity.Retire, {"after_seconds": 60.0}),
    ("configure", shell.ConfigureShell, SHELL),
    ("configure", shell.ConfigureShell, SHELL | PROXY),
    ("network.probe", shell.ProbeNetwork, {"addresses": ["192.0.2.1"], "port": 8082}),
    ("note.swap", shell.SwapNote, {"name": "n"}),
    ("note.swap", shell.SwapNote, {"name": "n", "version": 0, "value": []}),
    ("note.swap", shell.SwapNote, {"name": "n", "version": 1, "value": [{"token": "t"}]}),
    ("session.start", sessions.StartSession, START),
    ("session.read", sessions.ReadSession, READ),
    (
        "session.input",
        sessions.SendInput,
        {**SESSION, "input_id": "i", "eof": False, "signal": None, "cols": None, "rows": None, "wait": 0},
    ),
    ("session.cancel", sessions.CancelSession, SESSION),
    ("session.list", sessions.ListSessions, {"owner": "o"}),
    ("session.list", sessions.ListSessions, {"owner": None}),
    ("file.describe", files.Describe, {"path": "61", "content": False, "properties": False}),
    ("file.list", files.ListFolder, {"path": "", "after": "", "limit": 1000, "properties": False}),
    (
        "file.download",
        files.Download,
        {"path": "61", "start": 0, "end": 1, "inode": 2, "size": 1, "etag": '"1"'},
    ),
    ("file.archive", files.DownloadArchive, {"path": "61"}),
    ("file.upload", files.Upload, {"path": "61", "size": None, "modified": None, "mode": None, **ANY}),
    ("file.upload", files.Upload, {"path": "61", "size": 0, "modified": 0, "mode": 0, **UNCHANGED}),
    ("file.join", files.Join, {"path": "61", "parts": ["62"], "modified": None, "mode": None, **ANY}),
    ("file.make_folder", files.MakeFolder, {"path": "61", **ANY}),
    ("file.delete", files.Delete, {"path": "61", "recursive": False, **ANY}),
    ("file.move", files.Move, {**TWO_PATHS, **ANY}),
    ("file.copy", files.Copy, {**TWO_PATHS, "recursive": False}),
    ("file.set_properties", files.SetProperties, {"path": "61", "properties": ""}),
    ("fs.read", files.ReadAnywhere, {"path": "/a", "user": None}),
    ("fs.write", files.WriteAnywhere, {"path": "/a", "user": None}),
    ("configure", sandbox.ConfigureSandbox, SANDBOX),
    ("configure", sandbox.ConfigureSandbox, SANDBOX | PROXY),
    ("job.turn", sandbox.TakeTurn, {}),
    ("tcp.open", sandbox.OpenConnection, {"host": "example.org", "port": 22}),
    ("jail.run", sandbox.RunJail, RUN),
    ("jail.run", sandbox.RunJail, RUN | {"terminal": {"cols": 80, "rows": 24}}),
    ("jail.steer", sandbox.SteerJail, {"id": "j", "signal": "INT"}),
    ("jail.steer", sandbox.SteerJail, {"id": "j", "cols": 0, "rows": 0}),
    ("jail.agent", sandbox.ServeAgent, {"id": "j"}),
    ("jail.describe", sandbox.DescribeSandbox, {}),
]

# A call with every newer field set, what a released supervisor gets, and what a present one gets besides.
NEWER = [
    (
        sessions.StartSession(**START | {"launch": Launch(**LAUNCH)}, token="t", hold=0, size=1),
        START,
        {"token": "t", "hold": 0, "size": 1},
    ),
    (sessions.ReadSession(**READ, hold=5, size=1), READ, {"hold": 5, "size": 1}),
    (sessions.ListSessions(owner="o", earlier=True), {"owner": "o"}, {"earlier": True}),
    (
        sandbox.RunJail(**RUN | {"layout": sandbox.Layout(**LAYOUT, has_input=False)}),
        RUN,
        {"layout": LAYOUT | {"has_input": False}},
    ),
    (
        sandbox.RunJail(**RUN | {"layout": sandbox.Layout(**LAYOUT)}, shown=sandbox.Shown(**SHOWN)),
        RUN,
        {"shown": SHOWN},
    ),
]


def held(value):
    return {name: held(each) for name, each in vars(value).items()} if isinstance(value, Fields) else value


def text(message):
    """Unlike ==, it tells 0 from false."""
    return json.dumps(message, sort_keys=True)


@pytest.mark.parametrize(("kind", "shape", "message"), RELEASED, ids=[row[0] for row in RELEASED])
def test_a_released_call_is_understood_and_is_sent_as_it_was(kind, shape, message):
    call = decode(shape, message)

    assert (call.kind, text(encode(call, ()))) == (kind, text(message))


@pytest.mark.parametrize(("call", "released", "more"), NEWER, ids=[row[0].kind for row in NEWER])
def test_a_newer_field_goes_only_to_a_supervisor_that_knows_it(call, released, more):
    assert text(encode(call, ())) == text(released)
    assert text(encode(call, set(Capability))) == text(released | more)
    assert held(decode(type(call), released | more)) == held(call)


@pytest.mark.parametrize(
    ("shape", "message", "digest"),
    [
        (shell.ConfigureShell, SHELL, "4451ccc9723ffaf3"),
        (shell.ConfigureShell, SHELL | PROXY, "9bd137d00cfeec0e"),
        (sandbox.ConfigureSandbox, SANDBOX, "03a24284a68dd16e"),
        (sandbox.ConfigureSandbox, SANDBOX | PROXY, "f7d6a65ae41027e7"),
    ],
)
def test_the_receipts_of_the_released_operator_still_hold(shape, message, digest):
    assert fingerprint("container", settings_in(decode(shape, message))) == digest
