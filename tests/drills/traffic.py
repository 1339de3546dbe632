"""Steady calls to one workspace: files, commands and its budget. Each flow checks what it was promised."""

import collections
import contextlib
import itertools
import random
import threading
import time
import traceback
from types import SimpleNamespace

import httpx

import execbay
from tests.drills import checks
from tests.waiting import eventually

RETRY_SECONDS = 120
# Why a command may be lost when its container ends.
LOSSES = {"container_restarted", "pod_replaced", "evicted", "executor_stopped"}


class BrokenError(Exception):
    """A failure outside the SDK."""

    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class Flow:
    """Rounds of one kind of calls, in a thread. Each round connects anew, and so meets every API replica."""

    kinds = ()
    pause = 1
    documented = frozenset()

    def __init__(self, scene, label, credentials, may_fail_as=()):
        self.scene, self.credentials = scene, credentials
        self.name = f"{self.kinds[0]} ({label})"
        self.documented = {*self.documented, *may_fail_as}
        self.successes = dict.fromkeys(self.kinds, 0)
        self.failures, self.rounds = [], 0

    def connect(self):
        return execbay.Client(*self.credentials, retry_seconds=RETRY_SECONDS)

    def round(self, client, number):
        raise NotImplementedError

    def audit(self, client):
        """Compares all that was acknowledged with what is there: now and then, and at the end."""

    def judge(self, check, problems):
        self.scene.findings.judge(check, self.name, problems)

    def heard(self, reply):
        self.scene.search("replies", reply if isinstance(reply, bytes) else str(reply).encode(), self.name)
        return reply

    def run(self, stop):
        for number in itertools.count():
            began = time.monotonic()
            with self._noting_failures(), self.connect() as client:
                self.round(client, number)
                self.rounds += 1
                if number % 50 == 49:
                    self.audit(client)
            # On a busy machine rounds take longer. Resting longer too leaves time for the faults.
            if stop.wait(self.pause * (1 + min(time.monotonic() - began, 4))):
                return

    def await_rounds(self, count=2):
        """With two, one has begun after this call."""
        goal = self.rounds + count
        eventually(lambda: self.rounds >= goal, 180, 0.02)

    @contextlib.contextmanager
    def _noting_failures(self):
        try:
            yield
            self.judge(checks.CALLS, [])
        except Exception as error:
            is_foreseen = isinstance(error, execbay.ExecbayError | BrokenError | httpx.TransportError)
            cause = getattr(error, "code", type(error).__name__)
            self.failures.append(cause)
            message = self.heard(str(error) if is_foreseen else traceback.format_exc())
            self.judge(checks.CALLS, checks.undocumented(cause, message, self.documented))


class Writing(Flow):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.files = collections.defaultdict(checks.Versions)

    def write(self, client, path, content):
        self.files[path].attempted(content)
        client.files.write(path, content)
        self.files[path].acknowledged(content)

    def verify(self, client, path):
        try:
            content = client.files.read(path)
        except execbay.NotFoundError:
            content = None
        self.judge(checks.BYTES, [f"{path}: {each}" for each in self.files[path].lost(content)])

    def audit(self, client):
        for path in list(self.files):
            self.verify(client, path)


class Files(Writing):
    """Writes a ring of files. Each is read back at once, and again before it is replaced."""

    kinds, pause = ("files",), 0.15
    sizes = [300_000, 100, 100, 100, 100] * 4

    def round(self, client, number):
        path = f"drill/file-{(place := number % len(self.sizes))}"
        self.verify(client, path)
        self.write(client, path, random.randbytes(self.sizes[place]))
        self.verify(client, path)
        self.successes[self.kinds[0]] += 1


class LargeFiles(Writing):
    """Over 8 MiB, a transfer takes an exec stream of its own."""

    kinds, pause = ("large files",), 3

    def round(self, client, number):
        self.write(client, "drill/large", random.randbytes(9 * checks.MIB))
        self.verify(client, "drill/large")
        self.successes["large files"] += 1


class Logging(Flow):
    """Each round leaves its number in a log."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.acknowledged = []

    @staticmethod
    def line(number):
        # With the line's end it divides a disk's block, so a full disk leaves no half of one.
        return f"{number:07}"

    def read_log(self, client):
        raise NotImplementedError

    def audit(self, client):
        effects = self.read_log(client).split()
        self.judge(checks.ONCE, checks.repeated(effects))
        self.judge(checks.BYTES, checks.missing(self.acknowledged, effects))


class Commands(Logging):
    """Each lasts a moment, so that faults meet it running, and gives its input back."""

    kinds, pause = ("commands",), 0.05

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        # By the start time of its supervisor, the first and the last moment at which each pod surely served.
        self.served = {}

    def round(self, client, number):
        given = random.randbytes(200_000) if number % 8 == 7 else f"input {number}"
        script = (
            f"echo {self.line(number)} >>drill.log; noted=$?; cut -d' ' -f22 /proc/1/stat; sleep 0.1; cat"
        )
        sent_at = time.monotonic()
        result = client.run(f"exec 2>/dev/null; {script}; exit $noted", stdin=given)
        if result.exit_code:
            raise BrokenError(
                "disk_full" if result.exit_code == 1 else f"exit {result.exit_code}", repr(result)[:400]
            )
        pod, _, returned = self.heard(result.output_bytes).partition(b"\n")
        self.judge(
            checks.BYTES, checks.changed(given.encode() if isinstance(given, str) else given, returned)
        )
        self.served[pod] = (self.served.get(pod, [time.monotonic()])[0], sent_at)
        self.acknowledged.append(self.line(number))
        self.successes["commands"] += 1

    def read_log(self, client):
        return client.files.read_text("drill.log")

    def spans(self, since):
        return [
            max(last - max(first, since), 0) for first, last in list(self.served.values()) if last > since
        ]


class Clock(Flow):
    """Time that `commands` were served in must be charged, and no more than has passed."""

    kinds = ("budget",)

    def __init__(self, scene, label, credentials, commands):
        super().__init__(scene, label, credentials)
        self.commands, self.first, self.summary = commands, None, ""

    def seconds_charged(self, client):
        """From any origin. None while it is not known."""
        executor = client.sandbox().executor
        return -executor.remaining_seconds if executor.state == "running" else None

    def served(self):
        return self.commands.spans(self.first.answered_at) if self.first else []

    def round(self, client, number):
        spans, asked_at = self.served(), time.monotonic()
        if (reading := self.seconds_charged(client)) is None:
            return
        now = time.monotonic()
        self.first = self.first or SimpleNamespace(reading=reading, asked_at=asked_at, answered_at=now)
        charged = reading - self.first.reading
        self.judge(checks.TIME, checks.mischarged(charged, spans, now - self.first.asked_at))
        self.summary = f"{charged:.0f} s charged for {sum(spans):.0f} s served by {len(spans)} pods"
        # Until then, a clock that stood still could pass for rounding.
        self.successes[self.kinds[0]] += sum(spans) > 2 * checks.ROUNDING_SECONDS


def basics(scene, label, credentials, may_fail_as=()):
    commands = Commands(scene, label, credentials, may_fail_as)
    return SimpleNamespace(
        commands=commands,
        files=Files(scene, label, credentials, may_fail_as),
        budget=Clock(scene, label, credentials, commands),
    )


class Scene:
    """What the flows share."""

    def __init__(self, findings, secrets=(), controls=()):
        self.findings, self.seeker = findings, checks.Search(dict(secrets), controls)

    def search(self, place, content, where):
        self.findings.judge(checks.SECRETS, f"{place}, {where}", self.seeker.leaks(place, content))


class Traffic:
    def __init__(self, findings, flows):
        self.findings, self.flows = findings, flows

    @property
    def failures(self):
        return [cause for flow in self.flows for cause in flow.failures]

    def successes(self):
        return {
            f"{kind} {flow.name[flow.name.index('(') :]}": count
            for flow in self.flows
            for kind, count in flow.successes.items()
        }

    def await_every_kind(self, seconds=400):
        before = self.successes()
        with contextlib.suppress(AssertionError):
            eventually(lambda: not checks.stuck(before, self.successes()), seconds)
        self.findings.judge(checks.PROGRESS, "after the faults", checks.stuck(before, self.successes()))

    @contextlib.contextmanager
    def flowing(self):
        """At the end every kind must work again, and all that was acknowledged is compared."""
        stop = threading.Event()
        threads = [threading.Thread(target=flow.run, args=[stop], daemon=True) for flow in self.flows]
        for thread in threads:
            thread.start()
        try:
            yield self
            self.await_every_kind()
        finally:
            stop.set()
            for thread in threads:
                thread.join()
        for flow in self.flows:
            with flow.connect() as client:
                flow.audit(client)


@contextlib.contextmanager
def traffic(workspace):
    """For a test that brings its own workspace and its own fault."""
    scene = Scene(checks.Findings())
    flows = basics(scene, workspace.name, workspace.credentials())
    with Traffic(scene.findings, list(vars(flows).values())).flowing() as steady:
        for flow in steady.flows:
            flow.await_rounds()
        yield steady
    assert scene.findings.violations == []
