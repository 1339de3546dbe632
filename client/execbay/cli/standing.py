"""`execbay status`, `ask`, `restart` and `reset`: what a key's holder can learn, ask for and mend."""

import argparse

from execbay import ExecbayError
from execbay.cli import kept_system, options
from execbay.cli.text import print_table, report
from execbay_crds.text import printable

_CAPABILITIES = ("executor.start", "executor.run", "secrets.use", "egress.allow")


def add_parsers(commands: options.Commands) -> None:
    status = commands.add_parser("status", help="show who you are, your limits and the executor's state")
    status.set_defaults(run=_status)
    ask = commands.add_parser("ask", help="ask the owner for access, or list what you have asked for")
    what = ask.add_mutually_exclusive_group(required=True)
    what.add_argument("--for", dest="capability", choices=_CAPABILITIES)
    what.add_argument("--list", action="store_true", help="list your requests")
    ask.add_argument("--reason", default="", help="shown to the owner")
    ask.add_argument("--ref", help="for secrets.use, such as vault://service/key")
    ask.add_argument("--host", help="for egress.allow, such as pypi.org")
    ask.add_argument("--duration", type=int, metavar="SECONDS", help="of the grant; by default, 3600")
    ask.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="for the owner's answer")
    ask.set_defaults(run=_ask)
    restart = commands.add_parser(
        "restart", help="replace the container; /workspace and /root stay, unless ephemeral"
    )
    restart.set_defaults(run=_restart)
    reset = commands.add_parser("reset", help="restart, and discard the saved changes to the system")
    reset.set_defaults(run=_reset)
    for parser in (status, ask, restart, reset):
        parser.add_argument("workspace", nargs="?", type=options.label)
        options.add_common(parser)


def _status(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.workspace, arguments.namespace, None) as client:
        me, sandbox = client.me(), client.sandbox()
    executor = sandbox.executor
    lines = {
        "Workspace": f"{me.namespace}/{me.project_id}",
        "You": f"{me.identity}, with {', '.join(me.permissions) or 'no permission'}",
        "Executor": " ".join(filter(None, [f"{executor.state}.", executor.message])),
        "Time left": None if executor.remaining_seconds is None else f"{executor.remaining_seconds} s",
        "Address": executor.outgoing_ip,
        "Allow-list": None if me.allow is None else ", ".join(me.allow) or "empty: no host can be reached",
        "Jail": sandbox.message,
        "Files": "ephemeral: they go at a stop or a restart" if me.storage_kind == "ephemeral" else None,
        "System": kept_system.summary(sandbox.system),
        "Mounts": ", ".join(each.path + " (read-only)" * each.read_only for each in me.mounts),
        "Devices": ", ".join(f"{name} {count}" for name, count in me.extended_resources.items()),
        "Limits": ", ".join(f"{name} {value:.15g}" for name, value in me.limits.items()),
    }
    credentials = [
        ("Credential", f"${each.env} stands for {each.url}{f'. {each.problem}' if each.problem else ''}")
        for each in me.credentials
    ]
    text = "\n".join(
        f"{name:<11}{printable(value)}" for name, value in (*lines.items(), *credentials) if value
    )
    report(arguments, text, **me.model_dump(mode="json"), sandbox=sandbox.model_dump(mode="json"))


def _ask(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.workspace, arguments.namespace, None) as client:
        if arguments.list:
            names = {"id", "capability", "ref", "host", "status", "expires_at"}
            rows = [
                each.model_dump(mode="json", include=names) for each in client.requests.list(arguments.wait)
            ]
            print_table(arguments, rows, "No requests.")
            return
        asked = client.requests.ask(
            arguments.capability,
            arguments.reason,
            ref=arguments.ref,
            host=arguments.host,
            duration=arguments.duration,
            wait=arguments.wait,
        )
    text = f"The request {asked.id} is {asked.status}." if asked.id else "The executor is on already."
    if asked.status == "already_open":
        text = printable(asked.message or "")
    if asked.status in ("denied", "expired"):
        raise ExecbayError(text)
    report(arguments, text, **asked.model_dump(mode="json"))


def _restart(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.workspace, arguments.namespace, "exec") as client:
        restarted = client.restart()
    report(arguments, f"Restarted {client.name}.", **restarted.model_dump(mode="json"))


def _reset(arguments: argparse.Namespace) -> None:
    with options.client_for(arguments.workspace, arguments.namespace, "exec") as client:
        restarted = client.reset()
    report(arguments, f"Reset {client.name}.", **restarted.model_dump(mode="json"))
