"""E2B's SDK against our own, for a command and for a sandbox from a pool."""

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from e2b import AsyncSandbox

from benchmarks import accounts, starts
from benchmarks.report import medians, milliseconds, print_latency, verdict
from benchmarks.rig import NAMESPACE, Rig
from execbay import AsyncAccount
from execbay_crds import keys
from execbay_kube import kinds

_CREATIONS = 11
_COMMANDS = 500


async def measure(rig: Rig) -> bool:
    url = os.environ["EXECBAY_URL"].partition("/w/")[0]
    async with (
        accounts.declared(rig, kinds.POOL, NAMESPACE, {"size": 2}),
        accounts.declared(rig, kinds.TEMPLATE, NAMESPACE, {"workspace": {"pool": rig.name}}),
        accounts.declared_account(rig, NAMESPACE, templates=[rig.name]) as account,
        AsyncAccount(url, account.key) as ours,
    ):
        variables = keys.e2b_variables(url, account.key) | {"E2B_DOMAIN": urlsplit(url).netloc}
        options: dict[str, Any] = {
            name.removeprefix("E2B_").lower(): each for name, each in variables.items()
        }

        async def theirs() -> AsyncSandbox:
            return await AsyncSandbox.create(timeout=3600, **options)

        return all([await _commands(ours, theirs), await _creations(rig, ours, theirs)])


async def _commands(ours: AsyncAccount, theirs: Callable[[], Awaitable[AsyncSandbox]]) -> bool:
    print("\nRunning `true` in one sandbox")
    async with await theirs() as sandbox, _as_a_workspace(ours) as workspace:
        door, with_login, own = await medians(
            {
                "E2B's commands.run": (lambda: sandbox.commands.run("true"), _COMMANDS),
                "our run, in a login shell": (
                    lambda: workspace.run(["/bin/bash", "-l", "-c", "true"]),
                    _COMMANDS,
                ),
                "our run": (lambda: workspace.run("true"), _COMMANDS),
            }
        )
    # What the login shell costs is taken off, and not added to the baseline.
    ratio = (door - (with_login - own)) / own
    return verdict(f"apart from the login shell, p50 is {ratio:.2f} of ours", "1.5", ratio <= 1.5)


@contextlib.asynccontextmanager
async def _as_a_workspace(ours: AsyncAccount) -> AsyncIterator[Any]:
    [info] = [each async for each in ours.list()]
    async with await ours.get(info.name) as workspace:
        yield workspace


async def _creations(rig: Rig, ours: AsyncAccount, theirs: Callable[[], Awaitable[AsyncSandbox]]) -> bool:
    async def timed(create: Callable[[], Awaitable[object]]) -> float:
        await starts.await_pool(rig, rig.name)
        try:
            time = await milliseconds(create)
            async with _as_a_workspace(ours) as workspace:
                if not (await workspace.run("hostname")).output.startswith(rig.name):
                    raise RuntimeError("no warm pod answered")
        finally:
            for each in [each async for each in ours.list()]:
                await ours.delete(each.name)
                await starts.await_rest(rig, rig.name, each.name)
        return time

    print("\nA sandbox from a pool, with the node at rest before each")
    samples = [(await timed(theirs), await timed(ours.create)) for _ in range(_CREATIONS)]
    names = ("E2B's Sandbox.create", "our Account.create")
    door, own = (
        print_latency(name, list(times))
        for name, times in zip(names, zip(*samples, strict=True), strict=True)
    )
    return verdict(f"p50 is {door / own:.2f} of ours", "1.2", door <= 1.2 * own)
