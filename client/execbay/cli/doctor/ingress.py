"""What stands in front of the API: whether it waits long enough, and whether the API believes it."""

import json
import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from execbay.cli.doctor.findings import Note, named
from execbay.cli.doctor.seen import (
    BACKEND_CONFIG,
    Seen,
    UnknownError,
    annotations,
    containers,
    flags,
    name_of,
    namespace_of,
    variables,
)
from execbay_crds.meta import Manifest

# A call may wait for a start and then for its result, and sends no byte meanwhile.
_SILENCE_SECONDS = 200
# Long enough for a large upload on a slow line.
_UPLOAD_SECONDS = 600
_TRAEFIK_READ_SECONDS = 60
_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}

_TRAEFIK = "traefik.io/ingress-controller"
_GKE = "gce"
_ALB = "ingress.k8s.aws/alb"
_ALB_ATTRIBUTES = "alb.ingress.kubernetes.io/load-balancer-attributes"
# Controllers that take a class's name from the old annotation, with no IngressClass.
_BY_NAME = {
    "gce": _GKE,
    "gce-internal": _GKE,
    "alb": _ALB,
    "traefik": _TRAEFIK,
    "nginx": "k8s.io/ingress-nginx",
}
_WAIT_ANNOTATIONS = {
    "k8s.io/ingress-nginx": "nginx.ingress.kubernetes.io/proxy-read-timeout",
    "webapprouting.kubernetes.azure.com/nginx": "nginx.ingress.kubernetes.io/proxy-read-timeout",
    "nginx.org/ingress-controller": "nginx.org/proxy-read-timeout",
    "haproxy.org/ingress-controller": "haproxy.org/timeout-server",
    "openshift.io/ingress-to-route": "haproxy.router.openshift.io/timeout",
}


def time_outs(seen: Seen) -> Iterator[Note]:
    for ingress in _ingresses(seen):
        controller = _controller(seen, ingress)
        if controller == _TRAEFIK:
            yield from _traefik(seen, ingress)
        elif controller == _GKE:
            yield from _gke(seen, ingress)
        elif controller in (_ALB, "eks.amazonaws.com/alb"):
            yield from _alb(ingress)
        else:
            yield from _by_annotation(ingress, controller)


def trusted_proxies(seen: Seen) -> Iterator[Note]:
    listed = json.loads(seen.release.setting("api", "EXECBAY_TRUSTED_PROXIES"))
    trusted = [ip_network(each, strict=False) for each in listed]
    harm = "so all callers share one limit on wrong passwords"
    fix = "Set trustedProxies to the proxy's range. See docs/ingress.md#the-clients-address."
    if not trusted:
        # The API itself speaks no TLS.
        if seen.release.setting("api", "EXECBAY_PUBLIC_URL").startswith("https://") or _ingresses(seen):
            yield Note("warning", f"The API is behind a proxy and trusts none, {harm}.", fix)
    elif any(_controller(seen, each) == _TRAEFIK for each in _ingresses(seen)):
        pods = (each for each in seen["traefik_pods"] if not each["spec"].get("hostNetwork"))
        addresses = [ip_address(ip) for each in pods if (ip := each.get("status", {}).get("podIP"))]
        if strangers := [ip for ip in addresses if not any(ip in each for each in trusted)]:
            yield Note("warning", f"The API does not trust Traefik at {named(strangers)}, {harm}.", fix)


def _ingresses(seen: Seen) -> list[Manifest]:
    """Those that lead to the API, whoever made them."""

    def services(spec: Manifest) -> list[str]:
        paths = (each for rule in spec.get("rules", []) for each in rule.get("http", {}).get("paths", []))
        backends = [spec.get("defaultBackend", {}), *(each["backend"] for each in paths)]
        return [each["service"]["name"] for each in backends if "service" in each]

    release = seen.release
    nearby = (each for each in seen["ingresses"] if namespace_of(each) == release.namespace)
    return [each for each in nearby if release.name in services(each["spec"])]


def _controller(seen: Seen, ingress: Manifest) -> str:
    annotated = annotations(ingress).get("kubernetes.io/ingress.class")
    wanted = annotated or ingress["spec"].get("ingressClassName")
    if not wanted and seen.serves(BACKEND_CONFIG):
        return _GKE
    for each in seen["ingress_classes"]:
        is_default = annotations(each).get("ingressclass.kubernetes.io/is-default-class") == "true"
        if name_of(each) == wanted or (is_default and not wanted):
            return str(each["spec"]["controller"])
    if annotated in _BY_NAME:
        return _BY_NAME[annotated]
    raise UnknownError(f"the Ingress {name_of(ingress)} has no IngressClass that exists")


def _traefik(seen: Seen, ingress: Manifest) -> Iterator[Note]:
    usual = "websecure" if ingress["spec"].get("tls") else "web"
    chosen = annotations(ingress).get("traefik.ingress.kubernetes.io/router.entrypoints", usual)
    if not seen["traefik_pods"]:
        raise UnknownError("no pod has the label app.kubernetes.io/name=traefik")
    for entry_point in (each.strip() for each in chosen.split(",")):
        limits = [_read_seconds(each, entry_point) for each in seen["traefik_pods"]]
        if short := [each for each in limits if 0 < each < _UPLOAD_SECONDS]:
            message = f"Traefik cuts off an upload after {min(short):g} s."
            fix = f"Raise transport.respondingTimeouts.readTimeout of its entry point {entry_point}."
            yield Note("warning", message, f"{fix} See docs/ingress.md#traefik.")


def _read_seconds(pod: Manifest, entry_point: str) -> float:
    """Traefik takes its settings from a file, or else its arguments, or else its variables."""
    container, prefix = containers(pod)[0], f"entrypoints.{entry_point.lower()}."
    from_variables = {
        name.lower().removeprefix("traefik_").replace("_", "."): value
        for name, value in variables(container).items()
    }
    settings = flags(container) or from_variables
    value = settings.get(f"{prefix}transport.respondingtimeouts.readtimeout", str(_TRAEFIK_READ_SECONDS))
    if value is None or "configfile" in settings or not any(each.startswith(prefix) for each in settings):
        raise UnknownError(f"Traefik's pod does not show how its entry point {entry_point} is set up")
    return _seconds(value)


def _gke(seen: Seen, ingress: Manifest) -> Iterator[Note]:
    here = seen.release.namespace
    services = {name_of(each): each for each in seen["services"] if namespace_of(each) == here}
    chosen = json.loads(annotations(services[seen.release.name]).get("cloud.google.com/backend-config", "{}"))
    name = next(iter(chosen.get("ports", {}).values()), chosen.get("default"))
    configs = (each for each in (seen["backend_configs"] if name else []) if namespace_of(each) == here)
    seconds = next((each["spec"].get("timeoutSec") for each in configs if name_of(each) == name), None) or 30
    yield from _if_impatient(ingress, seconds, "Set ingress.backendConfig. See docs/ingress.md#gke.")


def _alb(ingress: Manifest) -> Iterator[Note]:
    found = re.search(
        r"idle_timeout\.timeout_seconds\s*=\s*(\d+)", annotations(ingress).get(_ALB_ATTRIBUTES, "")
    )
    fix = (
        f"Have idle_timeout.timeout_seconds=600 in the annotation {_ALB_ATTRIBUTES}. "
        "See docs/ingress.md#aws-application-load-balancer."
    )
    yield from _if_impatient(ingress, int(found[1]) if found else 60, fix)


def _by_annotation(ingress: Manifest, controller: str) -> Iterator[Note]:
    annotation = next((name for each, name in _WAIT_ANNOTATIONS.items() if controller.startswith(each)), None)
    if annotation is None:
        raise UnknownError(f"this command does not know the controller {controller}")
    fix = f"Set its annotation {annotation} to at least {_SILENCE_SECONDS} s. See docs/ingress.md."
    if given := annotations(ingress).get(annotation):
        yield from _if_impatient(ingress, _seconds(given), fix)
    else:
        yield Note(
            "warning", f"The Ingress {name_of(ingress)} sets no time-out, and the usual one is short.", fix
        )


def _if_impatient(ingress: Manifest, seconds: float, fix: str) -> Iterator[Note]:
    if seconds < _SILENCE_SECONDS:
        message = f"The Ingress {name_of(ingress)} waits {seconds:g} s, so slow calls get 502 or 504."
        yield Note("warning", message, fix)


def _seconds(duration: str) -> float:
    part = r"(\d+(?:\.\d+)?)(ms|[smhd]|$)"
    if not re.fullmatch(f"(?:{part})+", duration):
        raise UnknownError(f"{duration!r} is no length of time")
    return sum(float(count) * _UNITS[unit] for count, unit in re.findall(part, duration))
