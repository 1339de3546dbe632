"""`execbay requests`, `execbay approve` and `execbay deny`."""

import argparse
import re
from datetime import UTC, datetime

from execbay.cli import options, workspaces
from execbay.cli.text import print_table, report
from execbay.cluster import connected, namespace_in
from execbay.errors import ExecbayError
from execbay_crds import duration
from execbay_crds.access import AccessRequest
from execbay_crds.meta import rfc3339
from execbay_kube import kinds, owner


def add_parsers(commands: options.Commands) -> None:
    listing = commands.add_parser("requests", help="list pending access requests, and grants in force")
    listing.add_argument("workspace", nargs="?", type=options.label, help="by default, every one")
    listing.add_argument("--all", action="store_true", help="also those that ended in the last hour")
    listing.set_defaults(run=_list)
    approve = commands.add_parser("approve", help="approve an access request")
    approve.add_argument("--for", dest="duration", type=_duration, help="how long a grant lasts, such as 8h")
    approve.set_defaults(run=_decide, decision="Approved")
    deny = commands.add_parser("deny", help="deny an access request, or revoke its grant")
    deny.set_defaults(run=_decide, decision="Denied", duration=None)
    for parser in (approve, deny):
        parser.add_argument("request", type=options.object_name, help="its name, from `execbay requests`")
    for parser in (listing, approve, deny):
        options.add_common(parser)


def _duration(text: str) -> str:
    if not re.fullmatch(duration.PATTERN, text := text.strip().lower()):
        raise argparse.ArgumentTypeError(f"{text!r} is no duration: write it as 90s, 30m, 8h or 1d")
    return text


async def _list(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        if arguments.workspace:
            await workspaces.find(cluster, arguments)
        namespace = namespace_in(cluster, arguments.namespace)
        found, now = await cluster.find(kinds.ACCESS, namespace), datetime.now(UTC)
    rows = [
        {
            "name": request.metadata.name,
            "from": request.spec.requester.name,
            "asks_for": _wish(request),
            "state": _state(request, now),
            "until": rfc3339(request.ends_at),
            "reason": request.spec.reason,
        }
        for request in sorted(map(AccessRequest.model_validate, found), key=lambda each: each.ends_at)
        if arguments.workspace in (None, request.spec.workspace)
        and (
            arguments.all
            or _state(request, now) == "Pending"
            or (request.grants(now) and _state(request, now) == "Approved")
        )
    ]
    print_table(arguments, rows, f"No requests in {namespace}.")


async def _decide(arguments: argparse.Namespace) -> None:
    async with connected() as cluster:
        namespace = namespace_in(cluster, arguments.namespace)
        if (found := await cluster.get(kinds.ACCESS, namespace, arguments.request)) is None:
            raise ExecbayError(
                f"There is no request {arguments.request} in {namespace}. See `execbay requests`."
            )
        request = AccessRequest.model_validate(found)
        arguments.workspace = request.spec.workspace
        standing = await workspaces.executor_state(cluster, arguments)
        decider = await workspaces.whoami(cluster)
        decided = await owner.decide(
            cluster, standing, request, arguments.decision, arguments.duration, decider
        )
    wish = _wish(AccessRequest.model_validate(decided))
    verb = "Revoked" if request.spec.decision == "Approved" else arguments.decision
    text = f"{verb} {wish} for {request.spec.requester.name} in {request.spec.workspace}."
    report(arguments, text, name=arguments.request, decision=arguments.decision)


def _state(request: AccessRequest, now: datetime) -> str:
    """Only the operator's word tells of a credential that has ended."""
    return "Expired" if request.status.state == "Expired" else request.state(now)


def _wish(request: AccessRequest) -> str:
    spec = request.spec
    lasting = None if request.is_start else f"for {spec.duration}"
    return " ".join(filter(None, [spec.capability, spec.ref, request.host, lasting]))
