"""Starts the local cluster, deploys this checkout, and runs a command in the workspace `demo`."""

import argparse
import json
import shlex
import urllib.error
import urllib.request
from contextlib import suppress

from devenv import demo, release
from devenv.bringup import bring_up
from devenv.diagnosis import explaining_errors
from devenv.paths import STATE
from devenv.steps import StepError, reporting_errors, say, wait_until

COMMAND = "echo Hello from $(hostname); python --version"
WITH_THE_ACCOUNT = """import execbay
with execbay.Account().create() as workspace: print(workspace.run("hostname").output)"""


def main() -> None:
    argparse.ArgumentParser(prog="hack/up", description=__doc__).parse_args()
    with reporting_errors():
        cluster = bring_up()
        credentials = demo.credentials(cluster)
        with explaining_errors(cluster, release.NAMESPACE, demo.NAMESPACE):
            reply = _run_command(credentials)
        say(f"\nPOST /v1/exec {json.dumps({'command': COMMAND})}\n{json.dumps(reply, indent=2)}")
        say(f"\n{demo.jail_report(demo.jail_condition(cluster))}")
        say(f"\nRun one of your own:\n\n  {_curl_line(credentials)}\n")
        say(f"Make further workspaces as the account {demo.NAME}, whose key hack/in sets:\n")
        say(f"  hack/in python -c {shlex.quote(WITH_THE_ACCOUNT)}")
        say("  hack/in execbay account\n")
        console = f"http://127.0.0.1:{cluster.port}/console/sign-in?account={demo.NAME}"
        say(f"To open the console, set the account's password, then sign in at {console}\n")
        say(f"  hack/in execbay password --account {demo.NAME}\n")
        say('Use that password: "Continue with node.test" needs a provider that runs only in tests.\n')
        say(f"The workspace {demo.NAME} has a console of its own, at {credentials.url}/console\n")
        say(f"  hack/in execbay password {demo.NAME} --owner\n")
        say("hack/in kubectl ... reaches the cluster, and hack/down removes it.")


def _run_command(credentials: demo.Credentials) -> object:
    http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    headers = {"Authorization": f"Bearer {credentials.key}", "Content-Type": "application/json"}
    body = json.dumps({"command": COMMAND}).encode()
    request = urllib.request.Request(f"{credentials.url}/v1/exec", body, headers)

    def is_healthy() -> bool:
        with suppress(OSError), http.open(f"{credentials.url}/health", timeout=2):
            return True
        return False

    # The Service's rules follow its pods with a delay. If it stays down, the request below says how.
    wait_until(is_healthy, timeout=10)
    try:
        with http.open(request, timeout=60) as response:
            reply = json.load(response)
    except urllib.error.HTTPError as error:
        raise StepError(f"POST {request.full_url} answered {error.code}: {error.read().decode()}") from None
    except OSError as error:
        raise StepError(f"POST {request.full_url} failed: {error}") from None
    if reply.get("exit_code") != 0:
        raise StepError(f"The command failed in the workspace: {json.dumps(reply)}")
    return reply


def _curl_line(credentials: demo.Credentials) -> str:
    # In a file, the key stays out of the process list, the shell's history and the logs of CI.
    headers = STATE / "demo-headers"
    headers.touch(mode=0o600)
    headers.write_text(f"Authorization: Bearer {credentials.key}\nContent-Type: application/json\n")
    body = json.dumps({"command": "uname -a"})
    return shlex.join(["curl", "-sS", f"{credentials.url}/v1/exec", "-H", f"@{headers}", "-d", body])
