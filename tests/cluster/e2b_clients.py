"""What points E2B's SDKs at the local cluster, and runs those that have an environment of their own."""

import contextlib
import os
import subprocess
import tempfile
from urllib.parse import urlsplit

import pytest

from execbay_crds import keys
from tests.cluster import accounts

# Of examples/e2b.yaml, which hack/up applies.
TEMPLATE = "code-interpreter-v1"


def variables(account):
    """With the domain too, so that nothing is left to an SDK's default, which is E2B's own service."""
    url = accounts.public_url()
    return keys.e2b_variables(url, account.key()) | {"E2B_DOMAIN": f"previews.localhost:{urlsplit(url).port}"}


def options(account):
    return {name.removeprefix("E2B_").lower(): value for name, value in variables(account).items()}


@contextlib.contextmanager
def new_account():
    with accounts.made() as maker:
        yield maker.account(templates=[TEMPLATE])


def folder_of(client):
    if not client.is_installed:
        pytest.skip(f"{client.name} is not installed: hack/test does that")
    return client.folder


def run(account, *command, cwd, **more):
    """Returns its output. It inherits no variable, so no key, proxy or address but ours."""
    env = {"PATH": os.environ["PATH"], "HOME": str(cwd), "NO_COLOR": "1", **variables(account), **more}
    with tempfile.TemporaryFile("w+") as log:
        try:
            status = subprocess.call(command, env=env, cwd=cwd, stdout=log, stderr=log, timeout=540)
        except subprocess.TimeoutExpired:
            status = "too slow"
        log.seek(0)
        output = log.read()
    assert status == 0, output
    return output
