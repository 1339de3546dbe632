"""People at the console: an account's password, and members who have signed in."""

import hashlib
import json
import re
import secrets
import time
from datetime import UTC, datetime

import httpx

from execbay_api.auth.cookies import csrf_token
from execbay_crds.meta import rfc3339
from tests.cluster import kubectl as cluster
from tests.cluster.accounts import declare, public_url
from tests.cluster.agent import DIRECT
from tests.cluster.cli import execbay
from tests.cluster.kubectl import RELEASE_NAMESPACE

COOKIE = "execbay_session"
PASSWORD = "the account's own"
# As in hack/cluster/outside-values.yaml.
ISSUER = "http://node.test:9080"


def set_account_password(account, password=PASSWORD):
    result = execbay("password", "--account", account.name, "-n", account.namespace, stdin=password)
    assert result.returncode == 0, result.stderr


def try_password(account, password=PASSWORD, url=None, headers=None, **form):
    form = {"account": account.name, "namespace": account.namespace, "password": password, **form}
    return httpx.post(
        f"{url or public_url()}/console/sign-in", data=form, headers=headers, timeout=150, **DIRECT
    )


def signed_in(account, password=PASSWORD, url=None):
    """The cookies of whoever has given the account's password."""
    reply = try_password(account, password, url)
    assert reply.status_code == 303, reply.text
    return {COOKIE: reply.cookies[COOKIE]}


def session_for(email, groups=(), seconds=1800, issuer=ISSUER):
    """The cookies of a person, as if the provider had just vouched for them. test_sign_in.py asks it."""
    cookie = f"{int(time.time()) + 12 * 3600}.{secrets.token_hex(32)}"
    spec = {
        "who": f"user:{email}",
        "claims": {"issuer": issuer, "email": email, "groups": list(groups)},
        "expiresAt": rfc3339(datetime.fromtimestamp(time.time() + seconds, UTC)),
    }
    declare("ConsoleSession", id_of(cookie), spec, RELEASE_NAMESPACE)
    return {COOKIE: cookie}


def id_of(cookie):
    return hashlib.sha256(cookie.encode()).hexdigest()[:40]


def expire(cookie):
    change = f'{{"spec": {{"expiresAt": "{rfc3339(datetime.now(UTC))}"}}}}'
    patch = ["patch", "consolesession", id_of(cookie), "--type=merge", "--patch", change]
    cluster.kubectl(*patch, namespace=RELEASE_NAMESPACE)


def headers_of(cookies):
    """What a page's script sends."""
    ((name, value),) = cookies.items()
    return {"Cookie": f"{name}={value}", "X-CSRF-Token": csrf_token(value)}


def ask(cookies, method, url, **options):
    url = url if "://" in url else public_url() + url
    return httpx.request(method, url, headers=headers_of(cookies), timeout=90, **DIRECT, **options)


def home_of(account):
    return f"/console/accounts/{account.namespace}/{account.name}"


def problem_in(page):
    return re.search(r'id="problem"[^>]*>([^<]*)', page.text)[1].replace("&#39;", "'")


def audit_trail(who):
    selector = "--selector=app.kubernetes.io/component=api"
    log = cluster.kubectl("logs", selector, "--tail=-1", "--since=10m", namespace=RELEASE_NAMESPACE)
    lines = [json.loads(line) for line in log.splitlines() if f'"{who}"' in line]
    return [each for each in lines if each["logger"] == "audit"]
