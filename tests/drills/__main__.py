"""Deals faults to the local cluster under steady traffic, and exits with 1 if a promise is broken."""

import argparse
import collections
import contextlib
import logging
import random
import signal
import sys
import time

from execbay import ExecbayError
from tests.cluster import kubectl as cluster
from tests.drills import checks, faults, node
from tests.drills.stage import staged
from tests.drills.traffic import Clock

# A shorter run ends before the processes have warmed up, and may miss the slow kinds of traffic.
LONG_RUN = 100


def say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)


def survivors(stage):
    replica, steady = cluster.get("pod", stage.spared_replica, namespace="execbay"), stage.steady.pod()
    return {
        "the API process": node.main_process(replica, "api"),
        "the SSH process": node.main_process(replica, "ssh"),
        "the shell's supervisor": node.main_process(steady, "shell"),
        "the jail's supervisor": node.main_process(steady, "sandbox"),
    }


def deal(stage, names, seed, dealt, sizes):
    findings, spared, before = stage.findings, survivors(stage), stage.traffic.successes()
    for number, name in enumerate(names, 1):
        say(f"{number:4} {name}")
        try:
            faults.FAULTS[name].deal(stage, random.Random(f"{seed} {number}"))
            dealt.append(name)
            stage.await_any_call()
        except (AssertionError, ExecbayError) as error:
            findings.judge(checks.PROGRESS, f"fault {number}", [f"no recovery: {error}"])
        stage.hiding_places.search_what_passes()
        for role, process in spared.items():
            if size := process.size():
                sizes[role].append(size)
            else:
                findings.judge(checks.GROWTH, role, ["it ended, though no fault was aimed at it"])
        if number % 50 == 0:
            report(stage, dealt, sizes)
    if len(names) >= LONG_RUN:
        findings.judge(checks.PROGRESS, "during the faults", checks.stuck(before, stage.traffic.successes()))
        for role, measured in sizes.items():
            findings.judge(checks.GROWTH, role, checks.grown(measured) if len(measured) >= 4 else [])
    faults.await_release()


def table(title, rows):
    print(f"\n{title}")
    for name, text in rows:
        print(f"  {name:40} {text}")


def growth_of(measured):
    early, late = checks.early_and_late(measured)
    memory = f"{early.memory / checks.MIB:.1f} to {late.memory / checks.MIB:.1f} MiB"
    return f"{memory}, {early.descriptors} to {late.descriptors} descriptors"


def report(stage, names, sizes):
    flows, findings = stage.traffic.flows, stage.findings
    violated = collections.Counter(check for check, _ in findings.violations)
    table("Faults", ((name, names.count(name)) for name in faults.FAULTS if name in names))
    table("Successes", stage.traffic.successes().items())
    table(
        "Failed rounds",
        ((each.name, dict(collections.Counter(each.failures))) for each in flows if each.failures),
    )
    table("Time", ((each.name, each.summary) for each in flows if isinstance(each, Clock)))
    table("Bytes searched for secrets", stage.scene.seeker.searched.items())
    table("Spared processes", ((role, growth_of(each)) for role, each in sizes.items() if len(each) >= 4))
    table(
        "Checks",
        ((each, f"{findings.looks[each]} looks, {violated[each]} violations") for each in checks.CHECKS),
    )
    table("Violations", findings.violations)


def main():
    parser = argparse.ArgumentParser(prog="hack/drill", description=__doc__)
    parser.add_argument("--faults", type=int, default=500, help="how many to deal (default: 500)")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of their order and aims")
    options = parser.parse_args()
    # A stalled program must be let go on, and the workspaces removed.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    logging.getLogger("execbay").setLevel(logging.ERROR)
    say(f"{options.faults} faults from the seed {options.seed}")
    names, sizes = faults.draw(options.faults, random.Random(options.seed)), collections.defaultdict(list)
    with contextlib.ExitStack() as stack:
        # Also after an interruption, and after the last checks, which come as the stage is left.
        reporting = stack.enter_context(contextlib.ExitStack())
        stage = stack.enter_context(staged(checks.Findings(say)))
        reporting.callback(report, stage, dealt := [], sizes)
        deal(stage, names, options.seed, dealt, sizes)
        say("Waiting for every kind of traffic, and comparing")
    sys.exit(1 if stage.findings.violations else 0)


if __name__ == "__main__":
    main()
