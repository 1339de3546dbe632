"""A company's proxy and certificate authorities, for the hosts of the test network."""

import contextlib
import os
import secrets
from pathlib import Path

from tests.cluster import kubectl as cluster

NAMESPACE = "default"
USERNAME, PASSWORD = "build", 'p@ss w#rd:%41/"'
# A name that only the proxy can resolve.
INSIDER = "insider.test"

_SQUID = """
printf '%s:%s\\n' "$USERNAME" "$(openssl passwd -apr1 "$PASSWORD")" >/tmp/logins
cat >/tmp/squid.conf <<END
http_port 3128
auth_param basic program /usr/lib/squid/basic_ncsa_auth /tmp/logins
acl known proxy_auth REQUIRED
acl banned dstdomain -n www.outside.test
http_access deny !known
http_access deny banned
http_access allow all
cache deny all
cache_mem 0
max_filedescriptors 1024
pinger_enable off
pid_filename none
cache_log /dev/null
strip_query_terms off
access_log stdio:/dev/stdout
END
exec squid -N -d1 -f /tmp/squid.conf
"""

# Each prints the greeting once it has fetched something from https://$HOST.
CLIENTS = {
    "curl": "curl -fsS https://$HOST/any/greeting.tgz | tar xzO package/index.js",
    "wget": "wget -qO- https://$HOST/any/greeting.tgz | tar xzO package/index.js",
    "git": "git clone -q https://$HOST/any/repo.git && cat repo/README",
    "pip": "pip -q install --retries 0 -t . -i https://$HOST/any/simple greeting && python greeting.py",
    "npm": "npm install --no-audit --fetch-retries 0 --prefix . https://$HOST/any/greeting.tgz"
    " && cat node_modules/greeting/index.js",
    "python": "python -c \"import urllib.request as r; r.urlopen('https://$HOST')\""
    " && echo Hello from outside.",
    "node": "node -e \"fetch('https://$HOST').then(() => console.log('Hello from outside.'))\"",
}


def authority(host):
    return (Path(os.environ["OUTSIDE_SSH_KEY"]).parent / f"{host}-ca.pem").read_text()


def script_for(host, clients=CLIENTS):
    """Prints the name of each client that succeeds, and the output of any other."""
    lines = [f"export HOST={host} npm_config_update_notifier=false; cd $(mktemp -d)"]
    for name in clients:
        lines.append(
            f"({CLIENTS[name]}) >out 2>&1; grep -q 'Hello from outside' out && echo {name} || tail -5 out"
        )
    return "\n".join(lines)


class Proxy:
    """Debian's Squid, with a login and otherwise as it comes."""

    def __init__(self, name, address):
        self._name = name
        self.url = f"http://{address}:3128"

    @contextlib.contextmanager
    def as_service(self, name):
        cluster.kubectl("expose", "pod", self._name, f"--name={name}", "--port=3128", namespace=NAMESPACE)
        try:
            yield
        finally:
            cluster.kubectl("delete", "service", name, namespace=NAMESPACE)

    def log(self):
        return cluster.kubectl("logs", self._name, namespace=NAMESPACE)


@contextlib.contextmanager
def proxy(far):
    name = f"proxy-{secrets.token_hex(3)}"
    container = {
        "name": "squid",
        "image": cluster.component_pods("gateway")[0]["spec"]["containers"][0]["image"],
        "command": ["sh", "-ec", _SQUID],
        "env": [{"name": "USERNAME", "value": USERNAME}, {"name": "PASSWORD", "value": PASSWORD}],
        "readinessProbe": {"tcpSocket": {"port": 3128}, "periodSeconds": 1, "timeoutSeconds": 5},
    }
    spec = {
        "containers": [container],
        "hostAliases": [{"ip": far, "hostnames": [INSIDER]}],
        "terminationGracePeriodSeconds": 0,
    }
    metadata = {"name": name, "labels": {"proxy": name}}
    cluster.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, namespace=NAMESPACE
    )
    try:
        cluster.kubectl("wait", f"pod/{name}", "--for=condition=Ready", "--timeout=90s", namespace=NAMESPACE)
        yield Proxy(name, cluster.get("pod", name, namespace=NAMESPACE)["status"]["podIP"])
    finally:
        cluster.kubectl("delete", "pod", name, "--wait=false", namespace=NAMESPACE)
