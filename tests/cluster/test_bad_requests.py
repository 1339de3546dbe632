"""Bad input gets an error that names its cause."""

import pytest

from tests.cluster.agent import ok, refused

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"command": "true", "cwd": "/no/such"}, "cwd: '/no/such' does not exist"),
        ({"command": "true", "cwd": "/etc/passwd"}, "is not a folder"),
        ({"command": "true", "env": {"A": "a\0b"}}, "env.A: must not contain a NUL"),
        ({"command": "true", "env": {"A\0": "b"}}, "env"),
        ({"command": "true", "env": {"A=B": "c"}}, "env"),
        ({"command": "true", "env": {"A": 1}}, "env.A"),
        ({"command": "true", "env": {"A": "x" * 200_000}}, "env.A"),
        ({"command": "true", "env": {f"A{n}": "x" * 100_000 for n in range(35)}}, "env"),
        ({"command": "true", "comand": "x"}, "comand: unknown field"),
        ({"command": "a\0b"}, "command"),
        ({"command": ""}, "command"),
        ({}, "exactly one of command"),
        ([], "body"),
        ({"command": "true", "interactive": True}, "exactly one of command"),
        ({"argv": []}, "argv"),
        ({"command": "true", "wait": 11}, "wait"),
        ({"command": "true", "wait": -1}, "wait"),
        ({"command": "true", "timeout": 0}, "timeout"),
        ({"command": "true", "tty": True, "split": True}, "split"),
        ({"command": "true", "boot_id": "x"}, "boot_id"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_command(agent, body, named):
    assert named in refused(agent.post("v1/exec", json=body), 422, "invalid_request")


@pytest.mark.parametrize(
    ("body", "code", "named"),
    [
        ({"argv": ["no-such-program"]}, "program_not_found", "no-such-program"),
        ({"argv": ["/etc/passwd"]}, "not_executable", "/etc/passwd"),
        ({"argv": [""]}, "not_executable", "argv"),
        ({"command": "true", "user": "nobody-here"}, "user_not_found", "user: 'nobody-here'"),
    ],
)
def test_a_command_that_can_not_start(agent, body, code, named):
    assert named in refused(agent.post("v1/exec", json=body), 422, code)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"text": "a", "data_base64": "YQ=="}, "not both"),
        ({"data_base64": "!é"}, "data_base64"),
        ({"signal": "STOP"}, "signal"),
        ({"cols": 100}, "tty"),
    ],
)
def test_bad_input(agent, body, named):
    session = agent.start("cat")

    assert named in refused(agent.input(session, **body), 422, "invalid_request")
    assert agent.cancel(session)["output"] == ""


@pytest.mark.parametrize("query", ["wait=21", "wait=nan", "offset=-1", "offset=x", "ofset=1"])
def test_a_bad_read(agent, query):
    response = agent.get(f"v1/sessions/{agent.run('true')['id']}?{query}")

    assert query.partition("=")[0] in refused(response, 422, "invalid_request")


@pytest.mark.parametrize("content", [b"", b"{", b"\xff", b'{"command": "\\ud800"}', b"[" * 100_000], ids=len)
def test_a_body_that_is_not_json(agent, content):
    refused(agent.post("v1/exec", content=content, headers=JSON), 400, "invalid_json")


def test_a_body_saved_by_a_windows_editor(agent):
    content = b'\xef\xbb\xbf{\r\n"command": "echo hi"\r\n}\r\n'

    assert ok(agent.post("v1/exec", content=content, headers=JSON))["output"] == "hi\n"


def test_an_oversized_body_with_or_without_a_length(agent):
    body = b'{"command": "#' + b"x" * 4 * 1024 * 1024 + b'"}'

    for content in (body, iter([body])):
        assert "4 MiB" in refused(agent.post("v1/exec", content=content, headers=JSON), 413, "body_too_large")


@pytest.mark.parametrize("kind", [{}, {"Content-Type": "application/x-www-form-urlencoded"}])
def test_json_needs_its_type_only_from_a_browser(workspace, agent, kind):
    body = b'{"command": "echo a+b%20"}'

    for caller in (agent, workspace.client(auth=("anyone", agent.key))):
        assert ok(caller.post("v1/exec", content=body, headers=kind))["output"] == "a+b%20\n"
        for browser in ({"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}, {"Referer": "http://a.test/"}):
            refused(
                caller.post("v1/exec", content=body, headers=kind | browser), 415, "unsupported_media_type"
            )


def test_other_mistakes_have_the_same_shape(agent):
    assert "Content-Type" in refused(
        agent.post("v1/exec", data={"command": "x"}), 415, "unsupported_media_type"
    )
    assert "Idempotency-Key" in refused(
        agent.exec("true", {"Idempotency-Key": "k" * 129}), 422, "invalid_request"
    )
    refused(agent.get("v1/sessions/made-up"), 404, "session_not_found")
    refused(agent.get("v1/nothing"), 404, "not_found")
    refused(agent.put("v1/exec"), 405, "method_not_allowed")
