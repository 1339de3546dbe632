"""Commands call HTTPS servers with a token that never enters their pod."""

import base64
import contextlib
import hashlib
import json
import re
import shlex
import subprocess
import tarfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from packaging.requirements import Requirement

from devenv.release import ENTER_SERVER_PROCESS
from execbay import Client
from tests.cluster import accounts, network, token_server
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.cli import as_owner
from tests.cluster.pools import Pool
from tests.cluster.workspaces import BUSYBOX, manifest
from tests.pages import blocks
from tests.waiting import eventually

pytestmark = network.needs_outside

PAGE = "docs/credentials.md"
SECRETS = ("token", "rotated", "counted", "asked")


def local(text, server, refs):
    """The page's text, for our server and secret."""
    for real, ours in {
        "https://github.com": "/git",
        "https://packages.example.com": "",
        "https://api.anthropic.com": "/model",
    }.items():
        text = text.replace(real, server.url + ours)
    return re.sub(r"vault://\w+/\w+", refs.token, text)


def bearer(name, url, ref, **more):
    headers = {"Authorization": f"Bearer ${{{ref}}}"}
    return {"name": name, "url": url, "headers": headers, "env": name.upper(), **more}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with token_server.running(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def tokens(server):
    return {name: server.new_token() for name in SECRETS}


@pytest.fixture(scope="module")
def refs(store, tokens):
    # As `echo` leaves them.
    return store(**{name: f"{token}\n" for name, token in tokens.items()})


@pytest.fixture(scope="module")
def spec(server, refs):
    api = f"{server.url}/api"
    recipes = [yaml.safe_load(local(each.content, server, refs))["spec"] for each in blocks(PAGE, "yaml")[1:]]
    rules = [{"methods": ["GET", "POST"], "path": "/repos/acme/*"}, {"path": "/users/*/name"}]
    return {
        "caBundle": server.authority,
        "secrets": [{"ref": ref, "kind": "Header"} for ref in vars(refs).values()],
        "keys": [
            {"name": "agent", "secrets": [{"ref": refs.token}, {"ref": refs.counted, "maxUses": 2}]},
            {"name": "other", "secrets": [{"ref": refs.rotated}, {"ref": refs.counted, "maxUses": 3}]},
        ],
        "credentials": [
            *(each["credentials"][0] for each in recipes),
            bearer("api", api, refs.token),
            bearer("ruled", api, refs.token, allow=rules),
            *(bearer(name, api, getattr(refs, name)) for name in SECRETS[1:]),
            bearer("untrusted", "https://outside.test", refs.counted),
            bearer("misnamed", api.replace(token_server.HOST, token_server.ADDRESS), refs.token),
            bearer("private", "https://private.test", refs.token),
            bearer("nowhere", "https://nowhere.test", refs.token),
        ],
    }


@pytest.fixture(scope="module")
def pair(module_workspace, spec, server, refs):
    """The first has no other network. The second has the internet, and no proxy."""
    setup = "curl -fsS $API/from-setup >/tmp/first"
    started = [module_workspace(**spec, egress={"allow": []}, setup=setup), module_workspace(**spec)]
    return [each.running() for each in started]


@pytest.fixture(scope="module")
def workspace(pair):
    return pair[0]


@pytest.fixture
def asked(server):
    server.asked.clear()
    server.go_on.clear()
    yield server.asked
    server.go_on.set()


def call(agent, words):
    output = agent.sh(
        f"curl -sSg -m 30 --path-as-is -D /tmp/head -o /tmp/body {words}; cat /tmp/head /tmp/body"
    )
    head, _, body = f"{output}\r\n\r\n".partition("\r\n\r\n")
    first, *lines = head.splitlines()
    headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
    status = int(first.split()[1])
    return SimpleNamespace(
        status=status, headers=headers, body=body.strip(), code=headers.get("execbay-refused")
    )


def proof(token, body=b""):
    return hashlib.sha256(token.encode() + body).hexdigest()


def recipe(word, server, refs):
    (text,) = (each.content for each in blocks(PAGE, "sh", "python") if word in each.content)
    return local(text, server, refs)


def audited(workspace, credential):
    lines = [json.loads(each) for each in network.gateway_log().splitlines() if '"audit"' in each]
    own = [each for each in lines if each["workspace"] == f"{workspace.namespace}/{workspace.name}"]
    return [each for each in own if each["what"]["credential"] == credential]


def test_setup_and_commands_call_with_the_token_and_reach_the_host_no_other_way(pair, agent, server, tokens):
    assert agent.sh("cat /tmp/first") == proof(tokens["token"])
    for each in pair:
        reply = call(each.agent(), "-X PUT -d text -H 'Authorization: Bearer mine' $API/any")
        assert reply.body == proof(tokens["token"], b"text")
    assert network.fetch(agent, server.url)[0] == 0
    assert network.fetch(pair[1].agent(), f"{server.url}/api/any")[0] == 401


def test_git_clones_and_pushes(agent, server, refs):
    bare = server.folder / "acme/shop.git"
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", bare], check=True)
    name = "git config --global user.name A; git config --global user.email a@outside.test"
    # Over git's buffer of 1 MiB, so that it is sent in chunks.
    large = "head -c 3M /dev/urandom >large; git add large; git commit -qm Large; git push -q"
    again = f"git clone -q {server.url}/git/acme/shop.git again; cmp large again/large"

    agent.sh(f"set -e; {name}; cd $(mktemp -d)\n{recipe('git clone', server, refs)}cd shop; {large}; {again}")

    subjects = subprocess.check_output(["git", "-C", bare, "log", "--format=%s", "--all"], text=True)
    assert subjects.splitlines() == ["Large", "Try a push"]


def test_pip_installs(agent, server, refs):
    script = f"set -e; cd $(mktemp -d)\n{recipe('pip install', server, refs)}python vendor/greeting.py"

    assert agent.sh(script).endswith("Hello from outside.")


def test_npm_installs_and_its_lock_file_has_no_stand_in(agent, server, refs):
    check = "node node_modules/@acme/greeting; grep -c http package-lock.json || true"
    script = f"set -e; cd $(mktemp -d)\n{recipe('npm install', server, refs)}{check}"

    assert agent.sh(script, env={"npm_config_update_notifier": "false"}).endswith("Hello from outside.\n0")


def needs(name):
    yield name
    for each in map(Requirement, metadata.requires(name) or ()):
        if not each.marker or each.marker.evaluate({"extra": ""}):
            yield from needs(each.name)


def test_a_models_answer_streams_through_its_official_sdk(agent, server, refs, asked, tmp_path):
    # The cluster reaches no index, so the SDK comes from .venv, where the lock file pins it.
    with tarfile.open(tmp_path / "sdk.tar", "w") as archive:
        for needed in map(metadata.distribution, set(needs("anthropic"))):
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                archive.add(needed.locate_file(top), top)
    ok(agent.put("files/sdk.tar", content=(tmp_path / "sdk.tar").read_bytes()))
    agent.sh("mkdir /tmp/sdk; tar -xf sdk.tar -C /tmp/sdk --no-same-owner; rm sdk.tar")
    env = {"PYTHONPATH": "/tmp/sdk", "MODEL": "any"}

    session = agent.start(argv=["python", "-c", recipe("anthropic", server, refs)], env=env)

    assert eventually(lambda: agent.read(session, wait=5)["output"], 120) == "Good\n"
    server.go_on.set()
    assert agent.finish(session)["output"] == "Good\nmorning\n"
    assert [each.path for each in asked] == ["/model/v1/messages"]


def test_a_rule_has_no_way_around_it(agent, asked):
    refusals = {
        "$RULED/repos/other/shop": "not_allowed",
        "-X DELETE $RULED/repos/acme/shop": "not_allowed",
        "$RULED/repos/acme%2Fshop": "not_allowed",
        "$RULED/users/a%2Fkeys/name": "not_allowed",
        "$RULED/repos/acme/../other": "invalid_path",
        "$RULED/repos/acme/%2e%2e%2Fother": "invalid_path",
        "$API/../git/acme": "invalid_path",
        "-d '' -H 'X-HTTP-Method-Override: DELETE' $RULED/repos/acme/shop": "override_refused",
        "-d '' $RULED/repos/acme/shop?_method=DELETE": "override_refused",
        "-d 'a=b&_method=DELETE' $RULED/repos/acme/shop": "override_refused",
        "-F _method=DELETE $RULED/repos/acme/shop": "override_refused",
        "-X TRACE $API/any": "method_not_allowed",
    }

    assert {words: call(agent, words).code for words in refusals} == refusals
    assert call(agent, "-d a=b $RULED/repos/acme/a%2Fb?c=%2F").status == 200
    assert [(each.method, each.path) for each in asked] == [("POST", "/api/repos/acme/a%2Fb?c=%2F")]


def test_the_token_goes_to_no_other_host(agent, server, asked):
    tag = network.new_tag()
    other = f"outside.test/{tag}/"

    assert call(agent, "-H 'Host: outside.test' -H 'X-Forwarded-Host: outside.test' $API/a").status == 200
    assert call(agent, f"$API/@{other}").status == 200
    assert call(agent, f"$API//{other}").code == "invalid_path"
    assert call(agent, f"$API@{other}").code == "stranger"
    assert call(agent, f"--request-target https://{other} $API").code == "stranger"

    sent = {(each.headers["Host"], each.headers["X-Forwarded-Host"]) for each in asked}
    assert (len(asked), sent) == (2, {(server.url.removeprefix("https://"), None)})
    assert network.callers(tag) == []


def test_a_redirect_is_the_clients_to_follow_and_only_one_below_the_url_keeps_the_token(
    pair, server, tokens, asked
):
    agent = pair[1].agent()

    assert agent.sh("curl -sSL $API/redirect?to=/api/next") == proof(tokens["token"])
    assert agent.sh("curl -sSL $API/redirect?to=/apiary") == "Who are you?"
    assert (asked[-1].path, asked[-1].headers["Authorization"]) == ("/apiary", None)
    link = call(agent, f"$API/redirect?to={server.url}/api/next").headers["link"]
    assert link == f'<{agent.sh("echo $API")}/next>; rel="next"'
    assert call(agent, "$RULED/repos/acme/redirect?to=/api/admin").status == 307
    assert "No rule" in agent.sh("curl -sSL $RULED/repos/acme/redirect?to=/api/admin")


def test_an_echo_is_masked(agent, tokens):
    stars = "*" * len(tokens["token"])
    for route in ("echo", "echo-slowly", "echo-packed?as=gzip"):
        body = call(agent, f"$API/{route}").body
        assert re.fullmatch(rf"plain {re.escape(stars)} quoted \*+ login dXNlcjp\*+.?=* end", body), route

    headers = call(agent, "$API/echo").headers
    assert (headers["x-echo"], "set-cookie" in headers) == (stars, False)
    for route in ("echo-packed?as=compress", "echo-badly"):
        reply = call(agent, f"$API/{route}")
        assert (reply.code, "mark" in reply.body) == ("bad_reply", False)


def test_a_reply_that_breaks_off_does_not_pass_for_whole(agent):
    assert agent.run("curl -s $API/cut")["exit_code"] in (18, 56)
    assert call(agent, "-I $API/any").headers["content-length"] == "64"


def test_tls_is_verified_and_closed_ranges_stay_closed(agent):
    codes = {name: call(agent, f"${name}/any").code for name in ("MISNAMED", "PRIVATE", "NOWHERE")}

    assert codes == {"MISNAMED": "untrusted", "PRIVATE": "closed_range", "NOWHERE": "unreachable"}


def test_a_stand_in_url_needs_both_its_proof_and_its_pod(pair, asked):
    (ours, theirs), (url, their_url) = zip(
        *((agent := each.agent(), agent.sh("echo $API")) for each in pair), strict=True
    )
    # All that a pod has which took over the first one's address.
    guessed = f"{url.rpartition('/')[0]}/{their_url.rpartition('/')[2]}"

    assert call(theirs, f"{url}/any").code == "stranger"
    assert call(ours, f"{guessed}/any").code == "stranger"
    assert call(ours, f"{url.replace('/api/', '/asked/')}/any").code == "stranger"
    assert asked == []
    assert call(ours, f"{url}/any").status == 200


def test_a_rotated_token_takes_effect_with_no_restart(workspace, agent, server, refs, tokens):
    def store(token):
        patch = json.dumps({"stringData": {"rotated": token}})
        cluster.kubectl("patch", "secret", refs.rotated.split("/")[2], "--patch", patch)

    pods = workspace.pod_uids()
    assert call(agent, "$ROTATED/any").body == proof(tokens["rotated"])

    store("two\nlines of it")
    eventually(lambda: call(agent, "$ROTATED/any").code == "secret_unusable", 10)
    store(new := server.new_token())

    eventually(lambda: call(agent, "$ROTATED/any").body == proof(new), 10)
    assert workspace.pod_uids() == pods


def test_uses_of_a_header_are_counted_exactly_and_audited(workspace, agent, refs, asked):
    def shown():
        return next(each for each in ok(agent.get("v1/me"))["credentials"] if each["name"] == "counted")

    assert call(agent, "$UNTRUSTED/any").code == "untrusted"
    assert shown()["secrets"] == [{"ref": refs.counted, "uses_left": 5, "expires_at": None}]

    each = "curl -so /dev/null -w '%{http_code}\\n' $COUNTED/secret-path"
    statuses = agent.sh(f"for _ in $(seq 12); do {each} & done; wait").split()

    assert (sorted(statuses), len(asked)) == (["200"] * 5 + ["403"] * 7, 5)
    assert "no uses left" in shown()["problem"]
    lines = eventually(lambda: len(found := audited(workspace, "counted")) == 12 and found)
    assert sorted((line["result"], line["who"] or "") for line in lines) == [
        *[("ok", "key:agent")] * 2,
        *[("ok", "key:other")] * 3,
        *[("secret_used_up", "")] * 7,
    ]
    assert "secret-path" not in network.gateway_log()


def test_an_approval_opens_a_credential_until_it_is_revoked(agent, refs):
    assert call(agent, "$ASKED/any").code == "secret_forbidden"

    as_owner("approve", request := ok(agent.ask("secrets.use", ref=refs.asked))["id"])
    eventually(lambda: call(agent, "$ASKED/any").status == 200, 10)

    as_owner("deny", request)
    eventually(lambda: call(agent, "$ASKED/any").code == "secret_forbidden", 10)


def test_the_agent_is_told_what_it_has_and_no_jail_gets_a_header(workspace, agent, server, refs):
    with Client(*workspace.credentials()) as client:
        me = client.me()
    ruled = next(each for each in me.credentials if each.name == "ruled")

    assert (ruled.env, ruled.url, ruled.problem, me.secrets) == ("RULED", f"{server.url}/api", None, [])
    assert ruled.allow[0] == {"methods": ["GET", "POST"], "path": "/repos/acme/*"}
    assert f"$RULED stands for {server.url}/api\n" in as_owner("status", workspace.name, "-n", "workspaces")
    assert "`credentials`" in agent.get("agent").text
    assert "Header" in refused(agent.submit("true", env={"T": refs.token}), 400, "secret_unusable")


def test_a_change_needs_no_restart_and_a_mistake_is_reported(pair, spec, server, refs):
    workspace, agent = pair[1], pair[1].agent()
    url, pods = agent.sh("echo $API"), workspace.pod_uids()
    try:
        workspace.patch(credentials=[bearer("late", server.url, "vault://not/bound")])
        message = workspace.await_condition("SecretsFound", "False", "CredentialUnusable")["message"]
        assert call(agent, "$LATE/any").body == f"execbay: {message}"
        assert (call(agent, f"{url}/any").code, agent.sh("echo ${API-gone}")) == ("stranger", "gone")
    finally:
        workspace.patch(credentials=spec["credentials"])
        workspace.await_condition("SecretsFound")
    assert (call(agent, "$API/any").status, workspace.pod_uids()) == (200, pods)


def test_an_accounts_workspace_from_a_pool_has_its_templates_credentials(request, spec, tokens):
    pool = Pool()
    request.addfinalizer(lambda: cluster.kubectl("delete", "workspacepool", pool.name, "--ignore-not-found"))
    pool.apply(1)
    warm = pool.full()
    with accounts.made() as make:
        template = make.template(workspace={**spec, "image": BUSYBOX, "pool": pool.name})
        account = make.account(templates=[template])
        agent = account.at(account.create()["name"])

        assert agent.sh("hostname") in warm
        assert eventually(lambda: agent.sh("timeout 2 wget -qO- $API/any"), 10) == proof(tokens["token"])


@pytest.mark.parametrize("url", ["http://a.test", "https://user@a.test", "https://a.test/?b", "a.test"])
def test_kubectl_refuses_a_url_that_is_not_plain_https(url):
    stdin = json.dumps(manifest("mistaken", credentials=[{"name": "a", "url": url, "env": "A"}]))

    assert "url" in cluster.attempt("apply", "--dry-run=server", "--filename=-", stdin=stdin).stderr


def gateway_memory():
    script = f"{ENTER_SERVER_PROCESS}; grep -q execbay_gateway cmdline && grep VmHWM status"
    names = [pod["metadata"]["name"] for pod in cluster.component_pods("gateway")]
    peaks = [cluster.kubectl("exec", each, "--", "sh", "-c", script, namespace="execbay") for each in names]
    return sum(int(each.split()[1]) for each in peaks) / 1024


def test_large_bodies_pass_and_the_gateways_memory_does_not_grow(agent):
    call(agent, "$API/any")
    before, size = gateway_memory(), 128 * token_server.MIB

    assert agent.sh(f"head -c {size} /dev/zero | curl -sS -T - $API/sink") == str(size)
    assert agent.sh("curl -sS $API/large?mib=128 | (sleep 2; wc -c)") == str(size)

    assert agent.sh("curl -sS $API/bomb | wc -c") == str(size)

    assert gateway_memory() - before < 32


# Both gateway pods must get more than their share.
FLOOD = """
import collections, os, select, socket, urllib.parse
url = urllib.parse.urlsplit(os.environ["API"])
lines = [socket.create_connection((url.hostname, url.port)) for _ in range(140)]
for line in lines:
    line.sendall(f"GET {url.path}/held HTTP/1.1\\r\\nHost: any\\r\\n\\r\\n".encode())
print(select.select(lines, [], [], 30)[0][0].recv(12).decode(), flush=True)
input()
"""


# Says how many connections were closed at once.
IDLERS = """
import os, select, socket, urllib.parse
url = urllib.parse.urlsplit(os.environ["API"])
lines = [socket.create_connection((url.hostname, url.port)) for _ in range(600)]
print(len(select.select(lines, [], [], 30)[0]))
"""


def test_limits_are_refused_at_once_and_hold_up_no_other_workspace(pair, agent, asked):
    assert call(agent, f"-H {shlex.quote('Large: ' + 'a' * 9000)} $API/any").status == 400

    flood = agent.start(argv=["python", "-c", FLOOD])

    assert agent.await_output(flood, "\n") == "HTTP/1.1 429\n"
    assert call(pair[1].agent(), "$API/any").status == 200
    agent.cancel(flood)
    assert int(agent.run(argv=["python", "-c", IDLERS])["output"]) > 0
    eventually(lambda: [call(agent, "$API/any").status for _ in range(4)] == [200] * 4)


def memory_of(pod):
    """Of all its processes, the sandbox's too, as the node sees them."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if pod["metadata"]["uid"] not in (process / "cgroup").read_text().replace("_", "-"):
                continue
            with (process / "mem").open("rb", buffering=0) as memory:
                for span in re.findall(r"(?m)^(\w+)-(\w+) rw", (process / "maps").read_text()):
                    start, end = (int(each, 16) for each in span)
                    with contextlib.suppress(OSError):
                        memory.seek(start)
                        yield memory.read(end - start)


def test_the_token_is_nowhere_in_the_pod_or_in_any_log(workspace, agent, tokens):
    token, url = tokens["token"], agent.sh("echo $API")
    marks = [token[5:-2], base64.b64encode(f"x-access-token:{token}".encode()).decode()[24:-4]]
    calls = "for url in $API/echo $API/echo-badly $GIT_URL/shop.git/HEAD $MISNAMED; do curl -si $url; done"
    holding = agent.start(f'kept=$({calls}); echo "$kept" | tee kept; echo $API >>kept; echo done; read')
    output = agent.await_output(holding, "done\n")
    pod = workspace.pod()

    memory = b"".join(memory_of(pod))
    search = ["exec", pod["metadata"]["name"], "-i", "-c", "shell", "--", "grep", "-rlsFf-", "-D", "skip"]
    places = ["/workspace", "/root", "/tmp", "/etc", "/run", "/dev/shm"]
    files, control = (
        cluster.attempt(*search, *places, stdin=each).stdout for each in ("\n".join(marks), url)
    )
    agent.cancel(holding)
    logs = [
        cluster.kubectl(
            "logs", f"--selector={selector}", "--all-containers", "--tail=-1", namespace=namespace
        )
        for selector, namespace in (
            ("app.kubernetes.io/name=execbay", cluster.RELEASE_NAMESPACE),
            (f"execbay.dev/workspace={workspace.name}", cluster.NAMESPACE),
        )
    ]
    resources = cluster.kubectl("get", "execbay,events,configmaps,pods", "--all-namespaces", "--output=json")

    assert (url.encode() in memory, b"X-Echo: ***" in memory, "/workspace/kept" in control) == (True,) * 3
    assert ("secret.use" in logs[0], workspace.name in resources) == (True, True)
    everything = "".join([output, agent.sh("env"), agent.get("v1/me").text, resources, *logs])
    assert (files, [mark for mark in marks if mark in everything or mark.encode() in memory]) == ("", [])
    assert url.rpartition("/")[2] not in resources + logs[0]
