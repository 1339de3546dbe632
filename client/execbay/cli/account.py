"""`execbay get`, `extend`, `update`, `account` and `usage`, which only an account's key can do."""

import argparse
import shlex
import sys
from datetime import date, datetime
from typing import Any

from execbay import ExecbayError, WorkspaceInfo, credentials
from execbay.account_models import Hours, Resources, Template, UsageRow
from execbay.cli import kept_system, options
from execbay.cli.by_account import written
from execbay.cli.text import lines, print_table, report
from execbay_crds import duration, keys
from execbay_crds.meta import rfc3339


def add_parsers(commands: options.Commands) -> None:
    get = commands.add_parser("get", help="show one of the account's workspaces")
    get.set_defaults(run=_get)
    extend = commands.add_parser("extend", help="set when a workspace is deleted")
    extend.add_argument("--ttl", type=options.seconds, help="from now, such as 2h; by default, the most")
    extend.set_defaults(run=_extend)
    update = commands.add_parser("update", help="change a workspace's labels, allow-list or end")
    update.add_argument("--ttl", type=options.seconds, help="from now, such as 2h")
    update.add_argument("-l", "--label", type=options.pair, action="append", default=[], metavar="KEY=VALUE")
    update.add_argument("--remove-label", type=str.strip, action="append", default=[], metavar="KEY")
    allow = update.add_mutually_exclusive_group()
    allow.add_argument("--allow", type=options.words, action="extend", metavar="HOST,…", help="a new list")
    allow.add_argument("--reset-allow", action="store_true", help="go back to the template's list")
    update.set_defaults(run=_update)
    for parser in (get, extend, update):
        parser.add_argument("workspace", type=options.label)
    account = commands.add_parser("account", help="show the account's limits, budget and templates")
    account.add_argument("--e2b", action="store_true", help="print the variables for E2B's SDKs, for eval")
    account.set_defaults(run=_describe)
    usage = commands.add_parser("usage", help="show the hours that the account has used")
    usage.add_argument("--from", dest="first_day", type=_day, metavar="DAY", help="by default, 30 days back")
    usage.add_argument("--to", dest="last_day", type=_day, metavar="DAY", help="by default, today in UTC")
    usage.add_argument(
        "--by", type=options.words, action="extend", help="any of day, workspace and label:KEY, with commas"
    )
    usage.add_argument("-l", "--label", type=options.selector, action="append", metavar="KEY[=VALUE]")
    usage.add_argument("--csv", action="store_true", help="print the result as CSV")
    usage.set_defaults(run=_usage)
    for parser in (get, extend, update, account, usage):
        options.add_common(parser)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no day: write it as YYYY-MM-DD") from None


def _get(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        _show(arguments, account.info(arguments.workspace))


def _extend(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        info = account.extend(arguments.workspace, arguments.ttl)
    end = f"expires at {rfc3339(info.expires_at)}" if info.expires_at else "never expires"
    report(arguments, f"{info.name} {end}.", **info.model_dump(mode="json"))


def _update(arguments: argparse.Namespace) -> None:
    changes: dict[str, Any] = {}
    if labels := dict.fromkeys(arguments.remove_label) | dict(arguments.label):
        changes["labels"] = labels
    if arguments.ttl is not None:
        changes["ttl"] = arguments.ttl
    if arguments.allow is not None or arguments.reset_allow:
        changes["allow"] = arguments.allow
    if not changes:
        raise ExecbayError("Say what to change: --ttl, --label, --remove-label, --allow or --reset-allow.")
    with options.account_for(arguments.namespace) as account:
        _show(arguments, account.update(arguments.workspace, **changes))


def _show(arguments: argparse.Namespace, info: WorkspaceInfo) -> None:
    facts = {
        "Workspace": info.name + (", declared by kubectl or Git" if info.declared else ""),
        "State": f"{info.state}. {info.message or ''}".strip(),
        "URL": info.url,
        "Template": info.template,
        "Image": info.image,
        "System": kept_system.summary(info.system),
        "Labels": written(info.labels),
        "Limits": _resources(info.limits),
        "Allowed": None if info.allow is None else ", ".join(info.allow) or "no host",
        "Idle stop": _span(info.idle_timeout),
        "Created": _moment(info.created_at),
        "Expires": _moment(info.expires_at) or "never",
    }
    report(arguments, lines(facts), **info.model_dump(mode="json"))


def _for_e2b(arguments: argparse.Namespace) -> None:
    access = credentials.AccountAccess.find().in_namespace(arguments.namespace)
    variables = keys.e2b_variables(access.url, access.key)
    line = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    report(arguments, f"export {line}", **variables)


def _describe(arguments: argparse.Namespace) -> None:
    with options.account_for(arguments.namespace) as account:
        info = account.describe()
    if arguments.e2b:
        _for_e2b(arguments)
        return
    used, limits, budget = info.used, info.limits, info.budget
    facts = {
        "Account": f"{info.namespace}/{info.name}",
        "You": info.identity,
        "Plan": info.plan,
        "Workspaces": _share(used.workspaces, limits.workspaces),
        "Running": _share(used.running, limits.running),
        "Storage": _share(_gib(used.storage_bytes), limits.storage_bytes and _gib(limits.storage_bytes)),
        "Snapshots": _share(used.snapshots, limits.snapshots),
        "Budget": budget and f"{_span(budget.runtime_seconds)} in {_span(budget.window_seconds)}",
        "Time left": _span(info.remaining_seconds),
        "Renews": budget and _moment(budget.renews_at),
        "Address": info.outgoing_ip,
        **{f"Template {each.name}": _offer(each) for each in info.templates},
    }
    report(arguments, lines(facts), **info.model_dump(mode="json"))


def _offer(template: Template) -> str:
    parts = [
        " or ".join([template.image or "the default image", *template.images]),
        _resources(template.limits),
        template.max_ttl and f"for up to {_span(template.max_ttl)}",
        template.allow is not None and f"reaches {', '.join(template.allow) or 'no host'}",
    ]
    return "; ".join(str(each) for each in parts if each)


def _usage(arguments: argparse.Namespace) -> None:
    if arguments.csv and arguments.json:
        raise ExecbayError("Choose --csv or --json.")
    days, labels = (arguments.first_day, arguments.last_day), dict(arguments.label or ())
    with options.account_for(arguments.namespace) as account:
        if arguments.csv:
            sys.stdout.buffer.write(account.usage_csv(*days, by=arguments.by, labels=labels).encode())
            return
        usage = account.usage(*days, by=arguments.by, labels=labels)
    if arguments.json:
        print(usage.model_dump_json(by_alias=True))
        return
    heads = list({name: None for row in usage.rows for name in _groups(row)})
    rows = [{name: _groups(row).get(name) for name in heads} | _hours(row) for row in usage.rows]
    if heads:
        rows.append(dict.fromkeys(heads) | {heads[0]: "total"} | _hours(usage.total))
    print_table(arguments, rows, f"Nothing was used from {usage.first_day} to {usage.last_day}.")


def _groups(row: UsageRow) -> dict[str, object]:
    named = {name: value for name, value in (("day", row.day), ("workspace", row.workspace)) if value}
    return {**named, **{f"label:{name}": value for name, value in row.labels.items()}}


def _hours(hours: Hours) -> dict[str, object]:
    return {name: f"{getattr(hours, name):.2f}" for name in Hours.model_fields}


def _resources(limits: Resources) -> str:
    return f"{limits.cpu:g} CPU, {_gib(limits.memory_bytes)} of memory, {_gib(limits.storage_bytes)} of files"


def _share(used: object, limit: object) -> str:
    return f"{used}" if limit is None else f"{used} of {limit}"


def _gib(count: int) -> str:
    return f"{round(count / 2**30, 2):g} GiB"


def _span(seconds: int | None) -> str | None:
    return None if seconds is None else duration.written(seconds)


def _moment(moment: datetime | None) -> str | None:
    return rfc3339(moment) if moment else None
