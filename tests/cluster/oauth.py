"""An OAuth client over plain HTTP, so that a test can send what an SDK would not."""

import base64
import hashlib
import re
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx

from tests.cluster.accounts import public_url
from tests.cluster.agent import DIRECT, ok
from tests.cluster.cli import set_password
from tests.waiting import eventually

OWNER_PASSWORD = "the owner's own"
REDIRECT_URI = "https://client.test/back"


def post(path, url=None, **options):
    return httpx.post(f"{url or public_url()}/api/oauth/{path}", timeout=60, **DIRECT, **options)


def register(**metadata):
    usual = {"client_name": "A test", "redirect_uris": [REDIRECT_URI], "token_endpoint_auth_method": "none"}
    return post("register", json=usual | metadata)


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class Owner:
    """A browser without scripts. It follows no redirect to the client."""

    def __init__(self, workspace, password=OWNER_PASSWORD, cookies=None):
        self.url = f"{workspace.url}/console/connect"
        self.cookies = cookies or eventually(lambda: self._sign_in(password), every=1)

    def _sign_in(self, password):
        reply = httpx.post(f"{self.url}/sign-in", data={"password": password}, timeout=60, **DIRECT)
        return dict(reply.cookies)

    def send(self, method, query, headers=None, **form):
        cookie = "; ".join(map("=".join, self.cookies.items()))
        options = {"headers": {"Cookie": cookie, **(headers or {})}, "data": form or None}
        return httpx.request(method, f"{self.url}?{urlencode(query)}", timeout=60, **DIRECT, **options)

    def form(self, query):
        """The fields of the consent page, as it comes."""
        page = self.send("GET", query)
        assert page.status_code == 200, page.text
        ticked = dict.fromkeys(re.findall(r'type="checkbox" name="([^"]+)"', page.text), "on")
        return {"token": re.search(r'name="token" value="(\w+)"', page.text)[1], **ticked}

    def answer(self, query, answer="allow", **changes):
        """Returns the address that the browser is sent to."""
        reply = self.send("POST", query, **{**self.form(query), "answer": answer, **changes})
        assert reply.status_code == 303, reply.text
        return reply.headers["location"]


class Connector:
    def __init__(self, resource, **metadata):
        self.registration = ok(register(**metadata))
        self.id, self.resource = self.registration["client_id"], resource
        self.verifier = secrets.token_urlsafe(40)

    def query(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        usual = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": REDIRECT_URI,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
            "resource": self.resource,
        }
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def code(self, owner, **changes):
        return query_of(owner.answer(self.query(**changes)))["code"]

    def send(self, path, url=None, auth=None, **form):
        return post(path, url, data={"client_id": self.id, **form}, auth=auth)

    def redeem(self, code, **changes):
        usual = {"code_verifier": self.verifier, "redirect_uri": REDIRECT_URI, "resource": self.resource}
        return self.send("token", grant_type="authorization_code", code=code, **usual | changes)

    def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.send("token", **form | changes)

    def connect(self, owner, **changes):
        return ok(self.redeem(self.code(owner, **changes)))


def token_for(workspace, owner_password=None):
    """For the workspace's own /mcp. Without the owner password, it sets one."""
    if owner_password is None:
        set_password(workspace, owner_password := OWNER_PASSWORD, "--owner")
    return Connector(f"{workspace.url}/mcp").connect(Owner(workspace, owner_password))["access_token"]
