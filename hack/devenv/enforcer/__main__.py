"""With no arguments it enforces here. With NODE COMMAND… it runs nft on that node, through the command."""

import json
import subprocess
import sys
import threading
import time

from devenv.enforcer.early import EarlyPods
from devenv.enforcer.rules import Cluster, Manifest

PATHS = ["/api/v1/pods", "/api/v1/namespaces", "/apis/networking.k8s.io/v1/networkpolicies"]

known: dict[str, dict[str, Manifest]] = {}
changed = threading.Event()
early = EarlyPods(changed)


def is_kept(manifest: Manifest) -> bool:
    """No rule can name a pod that has no address."""
    return "containers" not in manifest.get("spec", {}) or "podIPs" in manifest["status"]


def bears_on_rules(manifest: Manifest) -> bool:
    """A policy does only beside a pod. Each change that does costs a walk over everything."""
    namespaces = {pod["metadata"]["namespace"] for pod in list(known.get(PATHS[0], {}).values())}
    return manifest["kind"] != "NetworkPolicy" or manifest["metadata"]["namespace"] in namespaces


def follow(path: str) -> None:
    """Lists, then watches from there. While the API server is away, the last rules stay."""
    get = ["kubectl", "get", "--raw"]
    while True:
        listing = subprocess.run([*get, path], stdout=subprocess.PIPE)
        if listing.returncode:
            time.sleep(0.5)
            continue
        page = json.loads(listing.stdout)
        objects = known[path] = {each["metadata"]["uid"]: each for each in page["items"] if is_kept(each)}
        changed.set()
        watch = f"{path}?watch=true&resourceVersion={page['metadata']['resourceVersion']}"
        with subprocess.Popen([*get, watch], stdout=subprocess.PIPE) as stream:
            # A line without its end is one that a dying server cut short.
            for event in (json.loads(line) for line in stream.stdout or () if line.endswith(b"\n")):
                if event["type"] == "ERROR":
                    continue
                manifest, uid = event["object"], event["object"]["metadata"]["uid"]
                is_there, was_kept = event["type"] != "DELETED", uid in objects
                if is_there and is_kept(manifest):
                    objects[uid] = manifest
                else:
                    objects.pop(uid, None)
                early.note(manifest, is_there and uid not in objects)
                if (was_kept or uid in objects) and bears_on_rules(manifest):
                    changed.set()


def main(node: str | None = None, *through: str) -> None:
    for path in PATHS:
        threading.Thread(target=follow, args=(path,), daemon=True).start()
    threading.Thread(target=early.run, daemon=True).start()
    applied = None
    while changed.wait():
        changed.clear()
        if len(known) == len(PATHS):
            pods = list((early.with_addresses() | known[PATHS[0]]).values())
            namespaces, policies = (list(known[path].values()) for path in PATHS[1:])
            ruleset = Cluster(pods, namespaces, policies, node).ruleset()
            if ruleset != applied:
                subprocess.run([*through, "nft", "-f", "-"], input=ruleset, text=True, check=True)
                applied = ruleset


if __name__ == "__main__":
    main(*sys.argv[1:])
