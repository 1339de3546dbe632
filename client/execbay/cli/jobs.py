"""`execbay jobs`: commands in the jail or on a server."""

import argparse
import contextlib
import shlex
import sys

from execbay import Client, ExecbayError, JobFailedError
from execbay.cli import options
from execbay.cli.text import print_table, report
from execbay.models import Job
from execbay_crds.text import printable

# As `timeout` and `env` have them.
_TIMED_OUT, _OUR_FAILURE = 124, 125


def add_parsers(commands: options.Commands) -> None:
    jobs = commands.add_parser("jobs", help="run, list, follow or cancel jobs in the jail or on a server")
    actions = jobs.add_subparsers(required=True, metavar="ACTION")
    run = actions.add_parser(
        "run",
        help="run a job and follow it; Ctrl-C cancels it",
        usage="%(prog)s [options] [workspace] -- COMMAND [ARGUMENT...]",
        description="One word after -- is a shell script, and several are a program with its arguments.",
    )
    run.add_argument("--on", metavar="REF", help="run it on this target, and not in the jail")
    run.add_argument("--stdin-path", metavar="PATH", help="with --on, a file under /workspace as its input")
    run.add_argument(
        "-e", "--env", type=options.variable, action="append", default=[], metavar="NAME[=VALUE]"
    )
    run.add_argument("--no-network", action="store_true", help="give the jail no network")
    run.add_argument("--no-work", action="store_true", help="give the jail an empty /work, which is not kept")
    run.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="by default, 300")
    run.add_argument("-d", "--detach", action="store_true", help="print its id, and leave it running")
    run.set_defaults(run=_run, failure_code=_OUR_FAILURE)
    listing = actions.add_parser("list", help="list your jobs, the newest first")
    listing.set_defaults(run=_list)
    follow = actions.add_parser("follow", help="print a job's output as it comes; Ctrl-C leaves it running")
    follow.set_defaults(run=_follow, failure_code=_OUR_FAILURE)
    cancel = actions.add_parser("cancel", help="cancel a queued or running job")
    cancel.set_defaults(run=_cancel)
    for parser in (run, listing, follow, cancel):
        parser.add_argument("workspace", nargs="?", type=options.label)
        options.add_common(parser)
    for parser in (follow, cancel):
        parser.add_argument("job", help="its id, from `execbay jobs list`")


def _run(arguments: argparse.Namespace) -> int:
    if not arguments.after_dashes:
        raise ExecbayError("Put the command after two dashes: execbay jobs run -- ls -l")
    if arguments.on and (arguments.env or arguments.no_network or arguments.no_work):
        raise ExecbayError("--env, --no-network and --no-work are for the jail, and don't go with --on.")
    if arguments.stdin_path and not arguments.on:
        raise ExecbayError("--stdin-path needs --on.")
    with _client(arguments) as client:
        job_id = _submit(client, arguments).job_id
        if arguments.detach:
            report(arguments, job_id, job_id=job_id)
            return 0
        try:
            return _show(client, job_id, arguments)
        except (KeyboardInterrupt, SystemExit, BrokenPipeError):
            with contextlib.suppress(ExecbayError):
                client.jobs.cancel(job_id)
            raise


def _submit(client: Client, arguments: argparse.Namespace) -> Job:
    words, timeout = arguments.after_dashes, arguments.timeout
    if arguments.on:
        script = words[0] if len(words) == 1 else shlex.join(words)
        return client.jobs.ssh_run(
            arguments.on, script, stdin_path=arguments.stdin_path, timeout=timeout, wait=False
        )
    return client.jobs.run(
        words[0] if len(words) == 1 else words,
        env=dict(arguments.env),
        network=not arguments.no_network,
        workspace=not arguments.no_work,
        timeout=timeout,
        wait=False,
    )


def _follow(arguments: argparse.Namespace) -> int:
    with _client(arguments) as client:
        return _show(client, arguments.job, arguments)


def _show(client: Client, job_id: str, arguments: argparse.Namespace) -> int:
    try:
        for text in () if arguments.json else client.jobs.follow(job_id):
            sys.stdout.buffer.write(text.encode())
            sys.stdout.flush()
        job = client.jobs.get(job_id, wait=True)
    except JobFailedError as failure:
        job = failure.job
    if arguments.json:
        print(job.model_dump_json())
    else:
        if job.truncated:
            print("execbay: The output was cut at 64 KiB.", file=sys.stderr)
        if job.error:
            print(f"execbay: {printable(f'{job.message} ({job.error})')}", file=sys.stderr)
    if job.error or job.exit_code is None:
        return _TIMED_OUT if job.error == "timed_out" else _OUR_FAILURE
    return job.exit_code


def _list(arguments: argparse.Namespace) -> None:
    with _client(arguments) as client:
        jobs = [each.model_dump(mode="json") for each in client.jobs.list()]
    rows = [
        {
            "id": each["job_id"],
            "status": each["error"] or each["status"],
            "exit_code": None if each["exit_code"] is None else str(each["exit_code"]),
            "where": each["host_ref"] or "jail",
            "created": each["created_at"],
            "command": each["command"],
        }
        for each in jobs
    ]
    print_table(arguments, jobs if arguments.json else rows, "No jobs.")


def _cancel(arguments: argparse.Namespace) -> None:
    with _client(arguments) as client:
        job = client.jobs.cancel(arguments.job)
    text = job.message if job.error == "cancelled" else f"It had ended: {job.error or job.status}."
    report(arguments, printable(text or ""), **job.model_dump(mode="json"))


def _client(arguments: argparse.Namespace) -> Client:
    return options.client_for(arguments.workspace, arguments.namespace, "executor.run")
