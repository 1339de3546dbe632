"""With no arguments it enforces here. With NODE COMMAND… it runs nft on that node, through the command."""

import json
import subprocess
import sys
import threading
import time

from devenv.enforcer.rules import Cluster, Manifest

PATHS = ["/api/v1/pods", "/api/v1/namespaces", "/apis/networking.k8s.io/v1/networkpolicies"]

known: dict[str, dict[str, Manifest]] = {}
changed = threading.Event()


def follow(path: str) -> None:
    """Lists, then watches from there. While the API server is away, the last rules stay."""
    get = ["kubectl", "get", "--raw"]
    while True:
        listing = subprocess.run([*get, path], stdout=subprocess.PIPE)
        if listing.returncode:
            time.sleep(0.5)
            continue
        page = json.loads(listing.stdout)
        objects = known[path] = {each["metadata"]["uid"]: each for each in page["items"]}
        changed.set()
        watch = f"{path}?watch=true&resourceVersion={page['metadata']['resourceVersion']}"
        with subprocess.Popen([*get, watch], stdout=subprocess.PIPE) as stream:
            # A line without its end is one that a dying server cut short.
            for event in (json.loads(line) for line in stream.stdout or () if line.endswith(b"\n")):
                if event["type"] == "DELETED":
                    objects.pop(event["object"]["metadata"]["uid"], None)
                elif event["type"] != "ERROR":
                    objects[event["object"]["metadata"]["uid"]] = event["object"]
                changed.set()


def main(node: str | None = None, *through: str) -> None:
    for path in PATHS:
        threading.Thread(target=follow, args=(path,), daemon=True).start()
    applied = None
    while changed.wait():
        changed.clear()
        if len(known) == len(PATHS):
            pods, namespaces, policies = (list(known[path].values()) for path in PATHS)
            ruleset = Cluster(pods, namespaces, policies, node).ruleset()
            if ruleset != applied:
                subprocess.run([*through, "nft", "-f", "-"], input=ruleset, text=True, check=True)
                applied = ruleset


if __name__ == "__main__":
    main(*sys.argv[1:])
