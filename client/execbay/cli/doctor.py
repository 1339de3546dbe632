"""`execbay doctor`: tries a workspace on the cluster, and says how to mend what fails."""

import argparse
import json
import os
import secrets
from collections.abc import AsyncIterator
from typing import NamedTuple

from execbay import AsyncClient, ExecbayError, UnreachableError
from execbay import cluster as workspaces_in
from execbay.cli import options
from execbay.cluster import connected, namespace_in
from execbay_crds import keys
from execbay_crds.meta import Metadata
from execbay_crds.reasons import Reason
from execbay_crds.text import printable
from execbay_crds.workspace import Workspace
from execbay_kube import kinds
from execbay_kube.cluster import Cluster, KubeError

_CHECKS = ("operator", "storage", "pod", "exec", "policy", "api", "jail")
_OPERATOR_SECONDS = 60
_STORAGE_FIX = (
    "Mark a StorageClass that provisions volumes as the default (the annotation "
    "storageclass.kubernetes.io/is-default-class), or set storage.storageClassName in each Workspace."
)
_EXEC_FIX = "The API server must reach the kubelets, and no admission rule may refuse pods/exec to execbay."
_POLICY_FIX = "Install a network plugin that enforces NetworkPolicy, or turn that on in yours."


class Finding(NamedTuple):
    check: str
    # None where an earlier failure is in the way.
    ok: bool | None
    message: str
    fix: str = ""


def add_parsers(commands: options.Commands) -> None:
    parser = commands.add_parser("doctor", help="check a cluster with a trial workspace")
    parser.add_argument("--storage-class", help="by default, the cluster's")
    parser.add_argument(
        "--timeout", type=float, default=180, metavar="SECONDS", help="for the pod; by default, 180"
    )
    options.add_common(parser)
    parser.set_defaults(run=_run)


async def _run(arguments: argparse.Namespace) -> int:
    findings: dict[str, Finding] = {}
    async with connected() as cluster:
        async for finding in _examine(cluster, arguments):
            findings[finding.check] = finding
    listed = [findings.get(check, Finding(check, None, "Not checked.")) for check in _CHECKS]
    if arguments.json:
        print(json.dumps([each._asdict() for each in listed]))
    for each in () if arguments.json else listed:
        verdict = {True: "ok", False: "FAILED", None: "-"}[each.ok]
        print(f"{verdict:<7}{each.check:<10}{printable(each.message)}")
        if each.ok is False and each.fix:
            print(f"{'':<17}{each.fix}")
    return int(not all(each.ok for each in listed))


async def _examine(cluster: Cluster, arguments: argparse.Namespace) -> AsyncIterator[Finding]:
    namespace, name = namespace_in(cluster, arguments.namespace), f"doctor-{secrets.token_hex(3)}"
    key = keys.mint(namespace, name)
    storage = {"size": "1Gi", "whenDeleted": "Delete", "storageClassName": arguments.storage_class}
    spec = {"storage": storage, "keys": [{"name": "doctor", "sha256": keys.digest(key)}]}
    try:
        workspace = await workspaces_in.create(cluster, namespace, name, spec)
    except KubeError as error:
        fix = "Install the chart, and name one of its workspaceNamespaces with -n."
        yield Finding(
            "operator", False, f"No Workspace can be made in {namespace}: {error.message.strip()}", fix
        )
        return
    try:
        workspace = await workspaces_in.follow(
            cluster, workspace, _OPERATOR_SECONDS, lambda each: bool(each.status.url)
        )
        if not workspace.status.url:
            fix = (
                f"List {namespace} in the chart's workspaceNamespaces, and see that the operator's pod runs."
            )
            silence = f"The trial Workspace got no status in {_OPERATOR_SECONDS} s."
            yield Finding("operator", False, silence, f"{fix} If both hold, it is busy: try again.")
            return
        yield Finding("operator", True, f"It serves {namespace}.")
        if workspace.status.state == "Stopped" and (
            executor := await cluster.get(kinds.EXECUTOR, namespace, name)
        ):
            await cluster.patch(
                kinds.EXECUTOR, Metadata(**executor["metadata"]), {"spec": {"replicas": 1}}, False
            )
        workspace = await workspaces_in.follow(cluster, workspace, arguments.timeout, _is_settled)
        for finding in _read(workspace):
            yield finding
        if workspace.status.holds("Running"):
            async for finding in _use(workspace, key):
                yield finding
    finally:
        await cluster.delete(kinds.WORKSPACE, workspace.metadata)


def _is_settled(workspace: Workspace) -> bool:
    status = workspace.status
    running, jail = status.condition("Running"), status.condition("SandboxReady")
    has_jails_word = jail is not None and jail.reason not in (Reason.STARTING, Reason.CONNECTING)
    is_hopeless = running is not None and running.reason in (Reason.NO_EXECUTOR, Reason.VOLUME_UNBOUND)
    return status.holds("Stalled") or is_hopeless or (status.holds("Running") and has_jails_word)


def _read(workspace: Workspace) -> list[Finding]:
    running, isolated = (workspace.status.condition(name) for name in ("Running", "NetworkIsolated"))
    reason, message = (running.reason, running.message) if running else ("", "")
    if reason.startswith(("Volume", "PersistentVolumeClaim")):
        return [Finding("storage", False, message, _STORAGE_FIX)]
    if isolated is None and reason != Reason.CONNECTING:
        return [
            Finding("pod", False, message, "docs/resources.md lists the causes of each reason: " + reason)
        ]
    started = [
        Finding("storage", True, "Both volumes were provisioned."),
        Finding("pod", True, "It started."),
    ]
    if isolated is None:
        return [*started, Finding("exec", False, message, _EXEC_FIX)]
    policy = Finding("policy", isolated.status == "True", isolated.message, _POLICY_FIX)
    return [*started, Finding("exec", True, "The operator reached the supervisor."), policy]


async def _use(workspace: Workspace, key: str) -> AsyncIterator[Finding]:
    jail, given = workspace.status.condition("SandboxReady"), os.environ.get(keys.URL_ENTRY, "")
    if jail:
        yield Finding("jail", jail.status == "True", jail.message, "See docs/jail.md#profiles.")
    url = given.partition("/w/")[0] or workspace.status.url
    async with AsyncClient(url, key, retry_seconds=3) as client:
        try:
            await client.run(["true"])
            yield Finding("api", True, f"A command ran through {url}.")
        except UnreachableError as error:
            fix = "Set publicURL or ingress in the chart's values, or point EXECBAY_URL at a port-forward."
            yield Finding("api", False, str(error), fix)
        except ExecbayError as error:
            yield Finding("api", False, str(error), _EXEC_FIX)
