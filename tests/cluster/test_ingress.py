"""HTTPS through Traefik, which reads the chart's own Ingress. The release is a second one, made for that."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import pytest
import yaml

import execbay
from execbay_crds import keys
from tests.cluster import accounts, cli, network, people, traefik
from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.tools import Tools, rpc
from tests.cluster.uploads import MIB, drafts
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

pytestmark = network.needs_outside

RELEASE = "execbay-tls"
NAMESPACE = "behind-traefik"
URL = f"https://{traefik.HOST}"
PASSWORD = "behind a proxy"
PAST_THE_TIMEOUT = traefik.READ_SECONDS + 1
VALUES = {
    "ingress": {"enabled": True, "host": traefik.HOST},
    "previews": {"domain": traefik.PREVIEWS, "tlsSecretName": f"{RELEASE}-tls"},
    "trustedProxies": [traefik.ADDRESS],
    # One replica, since each counts wrong passwords for itself.
    "api": {"replicas": 1, "startWaitSeconds": 1, "mcpOrigins": ["app://desktop"]},
    "gateway": {"replicas": 1},
    "ssh": {"enabled": False},
    "installCRDs": False,
    "aggregateRoles": False,
    "workspaceNamespaces": [NAMESPACE],
}
# Lasts until a test lets it end, in each new container.
SLOW_SETUP = "until [ -e /go ]; do sleep 0.1; done"


def helm(*arguments, stdin=None):
    return subprocess.check_output(["helm", *arguments], input=stdin, text=True)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traefik")
    certificate, key = traefik.make_certificate(folder)
    image = yaml.safe_load(helm("get", "values", "execbay", "--namespace=execbay"))["image"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(traefik.running(RELEASE, folder))
        environment = stack.enter_context(pytest.MonkeyPatch.context())
        environment.setenv("SSL_CERT_FILE", str(certificate))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            environment.delenv(name)
        # An earlier run's may still be going.
        cluster.kubectl("delete", "namespaces", RELEASE, NAMESPACE, "--ignore-not-found")
        stack.callback(cluster.kubectl, "delete", "namespaces", RELEASE, NAMESPACE, "--wait=false")
        install = ["install", RELEASE, "charts/execbay", f"--namespace={RELEASE}", "--create-namespace"]
        helm(*install, "--values=-", stdin=json.dumps(VALUES | {"image": image}))
        stack.callback(helm, "uninstall", RELEASE, f"--namespace={RELEASE}")
        pair = [f"--cert={certificate}", f"--key={key}"]
        cluster.kubectl("create", "secret", "tls", f"{RELEASE}-tls", *pair, namespace=RELEASE)
        eventually(lambda: curl(f"{URL}/health", check=False).returncode == 0, 150, every=0.5)
        yield ssl.create_default_context(cafile=certificate)


@pytest.fixture(scope="module")
def workspace(release, module_workspace):
    workspace = module_workspace(
        namespace=NAMESPACE,
        keys=[{"name": "agent", "permissions": ["exec", "files", "links", "executor.run", "ports"]}],
        image=BUSYBOX,
        setup=f"test -e slow || exit 0; {SLOW_SETUP}",
    )
    cli.set_password(workspace, PASSWORD)
    return workspace.running()


@pytest.fixture(scope="module")
def agent(release, workspace):
    return workspace.client(*workspace.credentials(), verify=release)


def curl(*arguments, check=True, **options):
    command = [traefik.CURL, "-sS", "--fail-with-body", "--cacert", os.environ["SSL_CERT_FILE"], *arguments]
    result = subprocess.run(command, capture_output=True, timeout=90, **options)
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def curl_as(agent, path, *arguments, **options):
    return curl("-H", f"Authorization: Bearer {agent.key}", f"{agent.base_url}{path}", *arguments, **options)


def test_a_preview_and_a_forward_pass(agent):
    agent.sh("mkdir -p site; echo shown >site/index.html; setsid httpd -p 127.0.0.1:8000 -h site")
    url = ok(agent.post("v1/ports", json={"port": 8000}))["url"]
    visit = [url, "--connect-to", "::127.0.0.1:", "-H", f"Authorization: Bearer {agent.key}"]

    assert re.fullmatch(rf"https://[^.]+\.{traefik.PREVIEWS}/", url)
    assert curl(*visit).stdout == b"shown\n"
    with execbay.Client(str(agent.base_url), agent.key) as client, client.ports.forward(8000) as (host, port):
        assert httpx.get(f"http://{host}:{port}").text == "shown\n"


def test_e2bs_sdk_needs_only_the_domain(release):
    with accounts.made(NAMESPACE) as maker, traefik.wildcard_proxy() as (proxy, asked):
        variables = {"E2B_DOMAIN": traefik.PREVIEWS, "E2B_API_KEY": keys.for_e2b(maker.account().key())}
        env = variables | {"SSL_CERT_FILE": os.environ["SSL_CERT_FILE"]}
        program = [sys.executable, "tests/cluster/e2b_by_domain.py", proxy]
        seen = json.loads(subprocess.check_output(program, env=env, timeout=200))

    hosts = ("api", *(f"{port}-{seen['id']}" for port in (49983, 8000)))
    assert asked == {f"{each}.{traefik.PREVIEWS}:443" for each in hosts}
    assert [seen[each] for each in ("async", "signed", "with the token")] == ["shown"] * 3
    assert (seen["without"], seen["runs"]) == (403, False)


def test_keys_and_links_get_the_ingresss_address_and_plain_http_is_not_served(workspace, agent):
    agent.sh("echo shared >linked")

    link = ok(agent.post("v1/links", json={"path": "linked"}))["url"]

    assert workspace.credentials()[0] == f"{URL}/w/{NAMESPACE}/{workspace.name}"
    assert link.startswith(f"{URL}/")
    assert curl(link).stdout == b"shared\n"
    assert httpx.get(f"http://{traefik.HOST}/health").status_code == 404


def test_a_wait_outlasts_the_read_timeout_in_both_versions_of_http(agent):
    body = json.dumps({"command": f"sleep {PAST_THE_TIMEOUT}; echo late"})

    def wait(version):
        reply = curl_as(agent, "v1/exec", f"--http{version}", "--json", body, "-w", "\n%{http_version}")
        page, used = reply.stdout.decode().split("\n")
        return used, json.loads(page)["output"]

    with ThreadPoolExecutor() as pool:
        assert dict(pool.map(wait, ["1.1", "2"])) == {"1.1": "late\n", "2": "late\n"}


def test_events_arrive_one_by_one_and_outlast_the_read_timeout(agent):
    session = agent.start(f"echo first; read line; sleep {PAST_THE_TIMEOUT}; echo $line")

    with agent.stream("GET", f"v1/sessions/{session['id']}/stream") as reply:
        events = (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:"))
        # The command goes on only once its first output has come through.
        assert next(events)["output"] == "first\n"
        ok(agent.input(session, text="second\n"))
        *pages, end = events

    assert ("".join(page["output"] for page in pages), end["exit_code"]) == ("second\n", 0)


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_a_large_file_goes_up_and_comes_down(agent, version, tmp_path):
    (source := tmp_path / "large").write_bytes(data := os.urandom(32 * MIB))
    patient = [f"--http{version}", "--connect-to", f"::{traefik.HOST}:{traefik.PATIENT_PORT}"]

    curl_as(agent, "files/large", *patient, "-T", source)

    back = curl_as(agent, "files/large", *patient).stdout
    assert hashlib.sha256(back).digest() == hashlib.sha256(data).digest()
    assert curl_as(agent, "files/large", *patient, "--range", "-10").stdout == data[-10:]


def test_an_upload_past_the_read_timeout_is_whole_or_has_no_effect(agent):
    agent.sh("echo old | tee sized chunked >patient")

    def upload(name, origin, headers):
        def slowly():
            yield b"new"
            time.sleep(PAST_THE_TIMEOUT)
            yield b"\n"

        try:
            url = f"{origin}{agent.base_url.path}files/{name}"
            return agent.put(url, content=slowly(), headers=headers).is_success
        except httpx.TransportError:
            return False

    uploads = [
        ("sized", URL, {"Content-Length": "4"}),
        ("chunked", URL, {}),
        ("patient", f"{URL}:{traefik.PATIENT_PORT}", {}),
    ]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda each: upload(*each), uploads)) == [False, False, True]
    eventually(lambda: drafts(agent) == 0)
    assert agent.sh("cat sized chunked patient") == "old\nold\nnew"


@pytest.mark.parametrize("version", ["1.1", "2"])
def test_a_refusal_before_the_body_is_read_reaches_the_client(workspace, version):
    upload = [f"--http{version}", "-H", "Expect:", "-T", "-", f"{workspace.url}/files/unwanted"]

    reply = curl(*upload, input=bytes(8 * MIB), check=False)

    assert json.loads(reply.stdout)["error"] == "unauthorized"


def test_awkward_names_keep_their_bytes(agent):
    names = [
        b"100%",
        b"%2F",
        b"a#b",
        b"a?b",
        b"a;b",
        b"a\\b",
        b"a+b c",
        "é".encode(),
        b"\xff",
        b"a\nb",
        b"...",
    ]

    for name in names:
        ok(agent.put(f"files/names/{quote(name, safe='')}", content=name))

    assert sorted(agent.run(r"printf '%s\0' * ...", cwd="names")["bytes"].split(b"\0")[:-1]) == sorted(names)
    assert [agent.get(f"files/names/{quote(name, safe='')}").content for name in names] == names


def test_webdav_takes_an_https_destination(agent):
    root = f"{agent.base_url}dav"
    agent.sh("mkdir shared; echo text >shared/a")

    for method, source, target in [("COPY", "a", "b%20c"), ("MOVE", "a", "d")]:
        reply = agent.request(
            method, f"dav/shared/{source}", headers={"Destination": f"{root}/shared/{target}"}
        )
        assert reply.status_code == 201, reply.text

    listing = agent.request("PROPFIND", "dav/shared/", headers={"Depth": "1"}).text
    folder = f"{agent.base_url.path}dav/shared/"
    assert sorted(re.findall(r"href>([^<]+)</", listing)) == [folder, f"{folder}b%20c", f"{folder}d"]


def test_rclone_copies_and_moves_by_webdav(agent, tmp_path):
    if not shutil.which("rclone"):
        pytest.skip("rclone is not installed")
    (tmp_path / "a;50% #1").write_text("text")
    secret = subprocess.check_output(["rclone", "obscure", "-"], input=PASSWORD, text=True).strip()
    remote = {"URL": f"{agent.base_url}dav/", "USER": "agent", "PASS": secret}
    environment = os.environ | {f"RCLONE_WEBDAV_{name}": value for name, value in remote.items()}

    for words in (["copy", tmp_path, ":webdav:first"], ["moveto", ":webdav:first", ":webdav:second"]):
        subprocess.run(["rclone", "--config=", "--retries=1", *words], env=environment, check=True)

    assert agent.sh("test ! -e first && cat 'second/a;50% #1'") == "text"


def test_mcp_serves_its_own_origin_and_those_that_are_listed(agent):
    def status(origin):
        return agent.post("mcp", json=rpc("tools/list"), headers={"Origin": origin}).status_code

    assert Tools(agent).call("exec", command="echo through")["output"] == "through\n"
    assert [status(each) for each in (URL, "app://desktop")] == [200, 200]
    assert [status(each) for each in (f"http://{traefik.HOST}", "https://page.example")] == [403, 403]


def test_a_sign_in_gives_a_secure_cookie_and_stays_on_https(release, workspace, agent):
    agent.sh("echo mine >seen")
    browser, form = workspace.client(verify=release), {"password": PASSWORD}

    foreign = browser.post("api/browser/sign-in", data=form, headers={"Origin": "https://page.example"})
    own = browser.post("api/browser/sign-in", data=form, headers={"Origin": URL})

    assert (foreign.status_code, own.status_code) == (403, 303)
    assert {"Secure", "HttpOnly"} <= set(own.headers["Set-Cookie"].split("; "))
    assert str(own.next_request.url) == f"{workspace.url}/"
    assert browser.get("files/seen").text == "mine\n"


def test_a_members_cookie_is_bound_to_the_host_and_to_https(release):
    with accounts.made(NAMESPACE) as make, httpx.Client(base_url=URL, verify=release, timeout=60) as browser:
        people.set_account_password(account := make.account())
        form = {"account": account.name, "password": people.PASSWORD}

        plain = browser.post("/console/sign-in", data=form, headers={"Origin": f"http://{traefik.HOST}"})
        own = browser.post("/console/sign-in", data=form, headers={"Origin": URL})

        assert f"Open {URL}" in people.problem_in(plain)
        pair, *attributes = own.headers["Set-Cookie"].split("; ")
        assert pair.startswith(f"__Host-{people.COOKIE}=")
        assert {"Secure", "HttpOnly", "Path=/"} <= set(attributes)
        assert browser.get("/console", follow_redirects=True).url == URL + people.home_of(account)
        # A neighbouring host could plant one only without the prefix.
        planted = {"Cookie": pair.removeprefix("__Host-")}
        assert browser.get("/console", headers=planted).headers["location"].startswith("/console/sign-in")


def test_guesses_count_for_the_clients_own_address_whatever_it_claims(release, workspace):
    def attempt(address, password, claimed):
        transport = httpx.HTTPTransport(verify=release, local_address=address)
        headers = {"X-Forwarded-For": claimed, "X-Real-IP": claimed, "Forwarded": f"for={claimed}"}
        client = workspace.client(auth=("agent", password), transport=transport)
        return client.get("v1/me", headers=headers).status_code

    guesser, bystander = "127.0.0.2", "127.0.0.3"
    with ThreadPoolExecutor(14) as pool:
        claims = [bystander, traefik.ADDRESS, *(f"203.0.113.{n}" for n in range(12))]
        statuses = list(pool.map(lambda claimed: attempt(guesser, f"guess {claimed}", claimed), claims))

    assert set(statuses) == {401, 429}
    assert attempt(bystander, PASSWORD, guesser) == 200
    log = cluster.kubectl("logs", f"deployment/{RELEASE}-api", namespace=RELEASE)
    logins = [json.loads(line) for line in log.splitlines() if "password.login" in line]
    assert {each["what"]["client"] for each in logins if each["result"] != "ok"} == {guesser}


def let_it_start(workspace):
    workspace.await_condition("Running", "False", "SettingUp")
    workspace.kubectl("exec", workspace.pod()["metadata"]["name"], "--", "touch", "/go")


def test_a_slow_start_is_a_503_at_every_door_and_the_sdk_waits_it_out(workspace, agent, caplog, request):
    url, key = workspace.credentials()
    environment = os.environ | {"EXECBAY_URL": url, "EXECBAY_KEY": key}
    ok(agent.put("files/slow"))
    link = ok(agent.post("v1/links", json={"path": "slow"}))["url"]
    request.addfinalizer(lambda: eventually(lambda: agent.delete("files/slow").is_success, 90))
    with execbay.Client(url, key) as client, execbay.Client(url, key) as other, ThreadPoolExecutor(9) as pool:
        # The client now knows a boot, which a retry must not name.
        client.run("true")
        before = ok(agent.get("v1/sessions"))["boot_id"]
        restarting = pool.submit(other.restart)
        workspace.await_condition("Running", "False", "SettingUp")
        try:
            running = pool.submit(client.run, "echo once >>count; cat count")
            typed = pool.submit(cli.execbay, "exec", "--", "echo", "typed", env=environment)
            writing = pool.submit(client.files.write, "waited", "text")
            doors = [
                lambda: agent.exec("echo never >>count"),
                lambda: agent.submit("true"),
                lambda: agent.get("files/"),
                lambda: agent.get(link),
                lambda: agent.request("PROPFIND", "dav/", headers={"Depth": "0"}),
            ]
            for reply in pool.map(lambda call: call(), doors):
                # A link's holder is a stranger, and is told nothing of the workspace.
                is_told_why = "SettingUp" in refused(reply, 503, "executor_not_ready")
                assert is_told_why == (reply.url != link)
                assert reply.headers["Retry-After"] == "1"
            assert "repeat this call" in Tools(agent).refused("exec", "executor_not_ready", command="true")
            with (
                execbay.Client(url, key, start_seconds=0) as hasty,
                pytest.raises(execbay.ExecutorStartingError),
            ):
                hasty.run("echo never >>count")
            eventually(lambda: "still starting" in caplog.text)
            pod = workspace.pod_uids()
        finally:
            let_it_start(workspace)

        assert running.result().output == "once\n"
        assert typed.result().stdout == "typed\n"
        assert writing.result().size == 4
        assert restarting.result().boot_id not in (None, before)
        assert workspace.pod_uids() == pod
