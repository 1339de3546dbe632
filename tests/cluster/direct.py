"""The commonest calls, without kubectl. Starting it for each took most of the tests' processor time."""

import atexit
import contextlib
import functools
import json
import ssl
import subprocess

import httpx
import kubernetes

from tests.waiting import eventually

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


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
    client = httpx.Client(base_url=login.host, verify=tls, timeout=60, trust_env=False)
    atexit.register(client.close)
    return client


def _version(resource):
    return "/".join(filter(None, (resource.get("group"), resource["version"])))


def _call(method, kind, name, namespace, **options):
    resource = resources()[kind]
    root = "/apis" if "group" in resource else "/api"
    scope = f"/namespaces/{namespace}" * resource["namespaced"]
    path = f"{root}/{_version(resource)}{scope}/{resource['name']}/{name}".rstrip("/")
    # A drill may have killed the API server under the kept connection.
    try:
        with contextlib.suppress(httpx.NetworkError, httpx.RemoteProtocolError):
            return _client().request(method, path, **options)
        return _client().request(method, path, **options)
    except httpx.TransportError as error:
        raise AssertionError(error) from None


def read(kind, name, namespace, **query):
    """One object, or without a name the list. It fails by an assertion, as a call of kubectl does."""
    resource = resources()[kind]
    reply = _call("GET", kind, name, namespace, params=query)
    assert reply.is_success, reply.text
    found = reply.json()
    for each in found.get("items", [found]):
        each |= {"apiVersion": _version(resource), "kind": resource["kind"]}
        each["metadata"].pop("managedFields", None)
    return found


def create(manifest, namespace):
    """Makes one of our resources as `kubectl apply` does, and tells whether that worked."""
    kind, metadata = manifest["kind"].lower(), {"namespace": namespace, **manifest.get("metadata", {})}
    if not manifest["apiVersion"].startswith("execbay.dev/") or kind not in resources():
        return False
    applied = json.dumps(manifest | {"metadata": {"annotations": {}, **metadata}})
    metadata["annotations"] = {**metadata.get("annotations", {}), _LAST_APPLIED: applied}
    query = {"fieldManager": "kubectl-client-side-apply", "fieldValidation": "Strict"}
    return _call("POST", kind, "", namespace, params=query, json=manifest | {"metadata": metadata}).is_success


def delete(kind, name, namespace):
    """Waits until it has gone, if it was there."""

    def has_gone():
        now = _call("GET", kind, name, namespace)
        return now.status_code == 404 or (now.is_success and now.json()["metadata"]["uid"] != uid)

    reply = _call("DELETE", kind, name, namespace, params={"propagationPolicy": "Background"})
    if reply.status_code != 404:
        assert reply.is_success, reply.text
        # The answer is the object while finalizers keep it, and otherwise a Status.
        if uid := reply.json()["metadata"].get("uid"):
            eventually(has_gone, 200)


def delete_all(kinds, selector, namespace):
    """Does not wait."""
    for kind in kinds:
        reply = _call("DELETE", kind, "", namespace, params={"labelSelector": selector})
        assert reply.is_success, reply.text
