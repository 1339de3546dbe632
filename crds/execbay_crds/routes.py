"""Which SSH destinations a workspace has, and the way to each. Pure."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import NamedTuple

from execbay_crds.hosts import Hosts, Problem, read_rows
from execbay_crds.target import Destination, Hop, SSHTarget
from execbay_crds.workspace import Workspace

BASTIONS = 4


class Candidate(NamedTuple):
    # The name of its SSHTarget.
    id: str
    source: str
    destination: Destination
    document: str | None = None
    row: int | None = None


class Route(NamedTuple):
    target: Candidate
    # The bastions, and last the target itself.
    hops: list[Hop]
    key: str


class Flaw(NamedTuple):
    target: Candidate
    problem: Problem


@dataclass(frozen=True)
class Table:
    """An accepted Hosts table, read."""

    hosts: Hosts
    rows: list[Candidate]
    problems: list[Problem]

    @classmethod
    def read(cls, workspace: str, hosts: Hosts) -> "Table":
        rows, problems = read_rows(hosts)
        candidates = [
            Candidate(name_for(workspace, "hosts", each.ref), "hosts", each, hosts.document, number)
            for number, each in rows
        ]
        return cls(hosts, candidates, [*hosts.problems, *problems])


class _UnusableError(Exception):
    """Its arguments are a problem's code and its message."""


def name_for(workspace: str, source: str, ref: str) -> str:
    return f"{workspace}-{source}-{hashlib.sha256(ref.lower().encode()).hexdigest()[:10]}"


def candidates(targets: Iterable[SSHTarget], table: Table | None) -> list[Candidate]:
    """In order of precedence. Rows count as accepted, and not as the operator has copied them so far."""
    declared = [each for each in targets if each.source != "hosts" and not each.metadata.deletion_timestamp]
    declared.sort(key=lambda each: (each.source, str(each.metadata.creation_timestamp), each.metadata.name))
    rows = table.rows if table else []
    return [*(Candidate(each.metadata.name, each.source, each.spec) for each in declared), *rows]


def resolve(workspace: Workspace, found: list[Candidate]) -> tuple[list[Route], list[Flaw]]:
    by_ref = {each.destination.ref.lower(): each for each in reversed(found)}
    keys = [binding.ref for binding in workspace.spec.secrets if binding.kind == "SSHKey"]
    routes, flaws = [], []
    for each in found:
        destination = each.destination
        try:
            if (first := by_ref[destination.ref.lower()]) is not each:
                place = f"row {first.row}" if first.row else f"the SSHTarget {first.id}"
                raise _UnusableError("duplicate_ref", f"The ref {destination.ref} is taken by {place}.")
            routes.append(Route(each, _hops(destination, by_ref), _key(destination, keys)))
        except _UnusableError as error:
            code, message = error.args
            problem = Problem(
                error=code, message=message, document=each.document, row=each.row, ref=destination.ref
            )
            flaws.append(Flaw(each, problem))
    return routes, flaws


def _hops(destination: Destination, by_ref: dict[str, Candidate]) -> list[Hop]:
    chain = [destination]
    while via := chain[0].via:
        if (bastion := by_ref.get(via.lower())) is None:
            raise _UnusableError("unknown_via", f"via names {via}, which is not the ref of a usable row.")
        if any(each is bastion.destination for each in chain):
            circle = " → ".join([*(each.ref for each in reversed(chain)), via])
            raise _UnusableError("via_loop", f"via leads in a loop: {circle}.")
        chain.insert(0, bastion.destination)
        if len(chain) > BASTIONS + 1:
            break
    hops: list[Hop] = [*filter(None, [chain[0].jump]), *chain]
    if len(hops) > BASTIONS + 1:
        raise _UnusableError("too_many_bastions", f"via leads through more than {BASTIONS} bastions.")
    for hop in hops:
        if _is_mistyped(hop.host):
            raise _UnusableError(
                "invalid_host", f"{hop.host} is neither a valid IP address nor a host's name."
            )
    return hops


def _is_mistyped(host: str) -> bool:
    """A resolver would take 010.0.0.5 for 8.0.0.5, and look 10.0.0.256 up as a name."""
    labels = host.removesuffix(".").split(".")
    if ":" not in host and not (labels[0].isdecimal() and labels[-1].isdecimal()):
        return "" in labels
    try:
        ip_address(host)
    except ValueError:
        return True
    return False


def _key(destination: Destination, keys: list[str]) -> str:
    if destination.key and destination.key not in keys:
        message = f"The key {destination.key} is not among the Workspace's secrets with the kind SSHKey."
        raise _UnusableError("unknown_key", message)
    if destination.key is None and len(keys) != 1:
        message = f"key is empty, which needs exactly one SSHKey in the Workspace. It has {len(keys)}."
        raise _UnusableError("missing_key", message)
    return destination.key or keys[0]
