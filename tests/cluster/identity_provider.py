"""An OpenID provider that is not ours, on the node's address in the test network."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from devenv.applications import NODE, OIDC_PROVIDER

ADDRESS = "198.51.100.1"
CLIENT_ID, CLIENT_SECRET = "execbay", "a secret: with+signs/and%more"


@contextlib.contextmanager
def running(folder, issuer, public_url, people, tls=None, in_id_token=False):
    """`people` has each login's claims. They come from the userinfo endpoint, or else `in_id_token`."""
    if not OIDC_PROVIDER.archive.exists():
        pytest.skip("oidc-provider is not downloaded")
    subprocess.run(["tar", "-xf", OIDC_PROVIDER.archive, "-C", folder], check=True)
    script = shutil.copy(Path("tests/oidc/provider.mjs"), folder)
    client = {
        "client_id": CLIENT_ID,
        "client_secret": CLIENT_SECRET,
        "redirect_uris": [f"{public_url}/console/sign-in/callback"],
    }
    settings = {"issuer": issuer, "address": ADDRESS, "client": client, "people": people}
    settings |= {"tls": tls and str(tls), "inIdToken": in_id_token}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([NODE.bin / "node", script], **pipes) as process:
        try:
            process.stdin.write(json.dumps(settings))
            process.stdin.close()
            assert "listening\n" in process.stdout
            yield
        finally:
            process.kill()


def answer_for(login, url, verify=True):
    """Fills in the provider's forms without a browser. Returns the address to which it sends one back."""
    with httpx.Client(trust_env=False, verify=verify, timeout=30) as browser:
        reply = browser.get(url)
        while "/console/sign-in/callback?" not in reply.headers.get("location", ""):
            if reply.next_request:
                reply = browser.send(reply.next_request)
            else:
                assert reply.is_success, reply.text
                prompt = re.search(r'name="prompt" value="(\w+)"', reply.text)[1]
                reply = browser.post(reply.url, data={"prompt": prompt, "login": login, "password": "any"})
    return reply.headers["location"]
