"""Reads without kubectl. Tests poll, and starting kubectl for each look took most of their processor time."""

import atexit
import functools
import json
import ssl
import subprocess

import httpx
import kubernetes


@functools.cache
def resources():
    """By every name that kubectl knows. Of two kinds with one name, the core group's wins."""
    listed = json.loads(subprocess.check_output(["kubectl", "api-resources", "--output=json"]))["resources"]
    return {
        name: each
        for each in sorted(listed, key=lambda each: "group" not in each)
        for name in (each["name"], each["kind"].lower(), *each.get("shortNames", ()))
    }


@functools.cache
def _client():
    kubernetes.config.load_kube_config(client_configuration=(login := kubernetes.client.Configuration()))
    tls = ssl.create_default_context(cafile=login.ssl_ca_cert)
    tls.load_cert_chain(login.cert_file, login.key_file)
    # Drills kill the API server, and a kept connection would not notice.
    limits = httpx.Limits(max_keepalive_connections=0)
    atexit.register(
        (client := httpx.Client(base_url=login.host, verify=tls, limits=limits, trust_env=False)).close
    )
    return client


def read(kind, name, namespace, **query):
    """One object, or without a name the list. It fails by an assertion, as a call of kubectl does."""
    resource = resources()[kind]
    version = "/".join(filter(None, (resource.get("group"), resource["version"])))
    root = f"/apis/{version}" if "group" in resource else f"/api/{version}"
    scope = f"/namespaces/{namespace}" * resource["namespaced"]
    try:
        reply = _client().get(
            f"{root}{scope}/{resource['name']}/{name}".rstrip("/"), params=query, timeout=60
        )
    except httpx.TransportError as error:
        raise AssertionError(error) from None
    assert reply.is_success, reply.text
    found = reply.json()
    for each in found.get("items", [found]):
        each |= {"apiVersion": version, "kind": resource["kind"]}
        each["metadata"].pop("managedFields", None)
    return found
