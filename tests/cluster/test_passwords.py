"""Basic authentication, its limits, and what a rotation ends."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.cli import execbay, set_password
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

PASSWORD = "pass: wörd one"


@pytest.fixture
def workspace(new_workspace):
    workspace = new_workspace(image=BUSYBOX)
    set_password(workspace, PASSWORD)
    return workspace


def test_both_forms_of_basic_authorise_commands_and_files(workspace):
    key = workspace.credentials()[1]
    by_password, by_key = workspace.client(auth=("agent", PASSWORD)), workspace.client(auth=("anyone", key))

    session = by_password.run("echo hi >f")
    assert by_key.get("f").text == by_password.get("files/f").text == by_key.sh("cat f") + "\n"
    assert workspace.client(auth=("agent", PASSWORD)).read(session)["exit_code"] == 0
    refused(by_key.get(f"v1/sessions/{session['id']}"), 404, "session_not_found")
    assert ok(by_password.get("v1/me"))["permissions"] == ["exec", "files", "links"]
    assert workspace.client().get("files/f").headers["WWW-Authenticate"].startswith("Basic ")


def test_what_a_password_does_not_open(workspace, new_workspace):
    set_password(workspace, "the owner's own", "--owner")
    root, other = workspace.url.partition("/w/")[0], new_workspace(suspend=True)

    for url, auth in [
        (workspace.url, ("agent", "wrong")),
        (workspace.url, ("agent", "")),
        (workspace.url, ("root", PASSWORD)),
        (workspace.url, ("agent", "the owner's own")),
        (workspace.url, ("owner", "the owner's own")),
        (other.url, ("agent", PASSWORD)),
        (root, ("agent", PASSWORD)),
    ]:
        refused(workspace.client(url, auth=auth).get("v1/me"), 401, "unauthorized")
    refused(workspace.client().get("v1/me", headers={"Authorization": "Basic !"}), 401, "unauthorized")


def test_only_a_salted_hash_is_stored(workspace):
    first = cluster.secret_entries(f"{workspace.name}.passwords")
    set_password(workspace, PASSWORD)

    assert first["agent"].startswith("$scrypt$")
    assert first != cluster.secret_entries(f"{workspace.name}.passwords")


def test_the_command_refuses_with_a_reason(workspace):
    for arguments, stdin, named in [
        ([workspace.name], "short\n", "8"),
        ([workspace.name, "--owner"], f"\ufeff{PASSWORD}\r\n", "different"),
        (["no-such-workspace"], PASSWORD, "no Workspace no-such-workspace"),
    ]:
        result = execbay("password", *arguments, stdin=stdin)
        assert (result.returncode, named in result.stderr, "Traceback" in result.stderr) == (1, True, False)


def test_a_rotation_ends_sessions_ownership_and_links_but_no_command_and_no_key(workspace):
    old, agent, browser = workspace.client(auth=("agent", PASSWORD)), workspace.agent(), workspace.client()
    old.sh("echo x >f")
    session = old.start("until [ -e go ]; do sleep 0.05; done; touch finished")
    link, key_link = (ok(each.post("v1/links", json={"path": "f"}))["url"] for each in (old, agent))
    browser.post("api/browser/sign-in", data={"password": PASSWORD})
    assert browser.get("files/f").text == "x\n"

    set_password(workspace, "a second password")

    eventually(lambda: browser.head("files/f").status_code == 401, seconds=2)
    eventually(lambda: browser.head(link).status_code == 404, seconds=2)
    refused(old.get("v1/me"), 401, "unauthorized")
    new = workspace.client(auth=("agent", "a second password"))
    refused(new.get(f"v1/sessions/{session['id']}"), 404, "session_not_found")
    assert browser.get(key_link).text == "x\n"
    agent.sh("touch go; until [ -e finished ]; do sleep 0.05; done", timeout=10)


def test_guesses_are_limited_for_each_client_behind_a_trusted_proxy_and_keys_never(workspace):
    key = workspace.credentials()[1]
    with cluster.replica_urls() as urls:
        proxy = workspace.client(f"{urls[0]}/w/workspaces/{workspace.name}")

        def attempt(client, password):
            return proxy.get("v1/me", auth=("agent", password), headers={"X-Forwarded-For": client})

        ok(attempt("198.51.100.1", PASSWORD))
        with ThreadPoolExecutor(30) as pool:
            statuses = list(
                pool.map(
                    lambda n: attempt(f"203.0.113.{n}, 198.51.100.1", f"guess {n}").status_code, range(30)
                )
            )
        assert sorted(statuses) == [401] * 10 + [429] * 20

        while (blocked := attempt("198.51.100.1", PASSWORD)).is_success:
            attempt("198.51.100.1", "one more guess")
        refused(blocked, 429, "too_many_attempts")
        assert 1 <= int(blocked.headers["Retry-After"]) <= 6
        ok(attempt("198.51.100.2", PASSWORD))
        ok(attempt("198.51.100.1", key))
        eventually(lambda: attempt("198.51.100.1", PASSWORD).is_success, seconds=7, every=0.5)


def test_a_cookie_is_secure_when_a_trusted_proxy_ended_tls(workspace):
    def is_secure(url, scheme):
        form, headers = {"password": PASSWORD}, {"X-Forwarded-Proto": scheme}
        reply = workspace.client(url).post("api/browser/sign-in", data=form, headers=headers)
        return "Secure" in reply.headers["Set-Cookie"].split("; ")

    with cluster.replica_urls() as urls:
        proxy = f"{urls[0]}/w/workspaces/{workspace.name}"
        assert [is_secure(proxy, scheme) for scheme in ("https", "http")] == [True, False]
    assert not is_secure(workspace.url, "https")


def test_an_untrusted_client_cannot_pose_as_many(workspace):
    client = workspace.client()
    statuses = [
        client.get(
            "v1/me", auth=("agent", f"guess {n}"), headers={"X-Forwarded-For": f"203.0.113.{n}"}
        ).status_code
        for n in range(20)
    ]

    assert 429 in statuses


def test_many_calls_with_the_right_password_are_not_limited(workspace):
    with ThreadPoolExecutor(30) as pool:
        clients = [workspace.client(str(workspace.url), auth=("agent", PASSWORD)) for _ in range(30)]
        assert set(pool.map(lambda client: client.get("v1/me").status_code, clients)) == {200}


def test_hashes_from_git_must_opt_in(new_workspace):
    secret = yaml.safe_load(execbay("password", "from-git", "--manifest", stdin=PASSWORD).stdout)
    workspace = new_workspace("from-git", image=BUSYBOX, passwordsSecret=secret["metadata"]["name"])
    client = workspace.client(auth=("agent", PASSWORD))
    workspace.await_condition("Ready", "False", "PasswordsMissing")
    try:
        cluster.apply({**secret, "metadata": {"name": secret["metadata"]["name"]}})
        assert "label" in workspace.await_condition("Ready", "False", "PasswordsUnusable")["message"]
        refused(client.get("v1/me"), 401, "unauthorized")

        cluster.apply(secret)
        assert client.sh("echo in") == "in"
        workspace.await_condition("Ready")
        assert PASSWORD not in json.dumps(secret, ensure_ascii=False)
    finally:
        cluster.kubectl("delete", "secret", secret["metadata"]["name"])
