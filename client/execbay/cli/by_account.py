"""`execbay create`, `list`, `delete`, `start` and `stop`, with an account's key."""

import argparse
import sys
from collections.abc import Mapping

from execbay import ExecbayError, WorkspaceInfo, specs
from execbay.cli import kept_system, options
from execbay.cli.text import print_table, report
from execbay.sync.creation import WAIT_SECONDS
from execbay_crds.meta import Manifest, rfc3339
from execbay_crds.text import printable

_SWITCH_SECONDS = 300


def create(arguments: argparse.Namespace, spec: Manifest) -> None:
    with options.account_for(arguments.namespace) as account:
        workspace = account.create(
            arguments.template,
            **{**specs.as_fields(spec), "allow": arguments.allow},
            name=arguments.workspace,
            labels=arguments.label and dict(arguments.label),
            ttl=arguments.ttl,
            from_snapshot=arguments.from_snapshot,
            wait=0 if arguments.no_wait else WAIT_SECONDS,
            idempotency_key=arguments.idempotency_key,
        )
    workspace.close()
    info = workspace.info
    report(arguments, f"{_standing(info)} {info.url}", **info.model_dump(mode="json"), key=workspace.key)


def list_all(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        found = account.list(dict(arguments.label or ()), state=arguments.state)
        rows = [each.model_dump(mode="json") if arguments.json else _row(each) for each in found]
    such = "such " if arguments.label or arguments.state else ""
    print_table(arguments, rows, f"The account {account.name} has no {such}workspaces.")


def _row(info: WorkspaceInfo) -> dict[str, str | None]:
    return {
        "name": info.name,
        "state": info.state,
        "template": info.template,
        "expires": rfc3339(info.expires_at) if info.expires_at else None,
        "labels": written(info.labels),
    }


def written(labels: Mapping[str, str]) -> str:
    return ",".join(f"{name}={value}" for name, value in sorted(labels.items()))


def delete(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        account.delete(name := arguments.workspace)
    report(arguments, f"Deleted {name}, with its files.", name=name, purged=True)


def start(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        info = account.start(arguments.workspace, wait=0 if arguments.no_wait else _SWITCH_SECONDS)
    _conclude(arguments, info, "running")


def stop(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        info = account.stop(arguments.workspace, wait=0 if arguments.no_wait else _SWITCH_SECONDS)
    kept_system.warn_of_loss(info.system.failure if info.system else None)
    _conclude(arguments, info, "stopped")
    if info.system and not arguments.json:
        # The warning has told of the failure.
        saved = kept_system.summary(info.system.model_copy(update={"failure": None}))
        print(printable(f"System: {saved}"), file=sys.stderr)


def _conclude(arguments: argparse.Namespace, info: WorkspaceInfo, wanted: str) -> None:
    if info.state != wanted and not arguments.no_wait:
        raise ExecbayError(f"{_standing(info)} {printable(info.message or '')}".strip())
    report(arguments, _standing(info), **info.model_dump(mode="json"))


def _standing(info: WorkspaceInfo) -> str:
    return f"{info.name} is {info.state}."
