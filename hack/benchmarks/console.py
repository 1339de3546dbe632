"""How the fleet console's list grows with the account."""

import asyncio
import contextlib
import dataclasses
import os
import secrets
import time
from collections.abc import AsyncIterator

import aiohttp

from benchmarks.accounts import LIST_NAMESPACE, declared_account, suspended_workspaces
from benchmarks.report import medians, verdict
from benchmarks.rig import Rig
from execbay_crds.workspace import CREATOR_ANNOTATION

_FEW, _MANY = 10, 1000
_OPENINGS = 200
_OPERATOR_SECONDS = 60
_MOST = 3


@dataclasses.dataclass(frozen=True)
class _Fleet:
    browser: aiohttp.ClientSession
    account: str
    size: int

    async def open(self) -> None:
        if not await self.counts_all():
            raise RuntimeError(f"the list does not have {self.size} workspaces")

    async def counts_all(self, **search: str) -> bool:
        path = f"/console/accounts/{LIST_NAMESPACE}/{self.account}"
        async with self.browser.get(path, params=search, raise_for_status=True) as response:
            return f" {self.size} workspaces" in await response.text()


async def measure(rig: Rig) -> bool:
    print(f"\nThe console's list, with {_FEW} workspaces and with {_MANY}")
    async with _fleet(rig, _FEW) as few, _fleet(rig, _MANY) as many:
        deadline = time.monotonic() + _OPERATOR_SECONDS
        while not await many.counts_all(state="suspended"):
            if time.monotonic() > deadline:
                print("  The operator is still at work on them, which slows both lists")
                break
            await asyncio.sleep(2)
        baseline, ours = await medians(
            {f"with {each.size} workspaces": (each.open, _OPENINGS) for each in (few, many)}
        )
    return verdict(
        f"p50 is {ours / baseline:.2f} times that with {_FEW}", f"{_MOST}", ours <= _MOST * baseline
    )


@contextlib.asynccontextmanager
async def _fleet(rig: Rig, size: int) -> AsyncIterator[_Fleet]:
    rig = dataclasses.replace(rig, name=f"{rig.name}-{size}")
    service, password = os.environ["EXECBAY_URL"].partition("/w/")[0], secrets.token_hex(16)
    async with (
        declared_account(rig, LIST_NAMESPACE, limits={"workspaces": size}),
        # As if the API had made them, so they are listed before the operator has let them in.
        suspended_workspaces(rig, size, annotations={CREATOR_ANNOTATION: "bench"}),
        aiohttp.ClientSession(service, cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser,
    ):
        setting = await asyncio.create_subprocess_exec(
            *("execbay", "password", "--account", rig.name, "-n", LIST_NAMESPACE),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
        )
        await setting.communicate(f"{password}\n".encode())
        form = {"namespace": LIST_NAMESPACE, "account": rig.name, "password": password}
        (await browser.post("/console/sign-in", data=form, raise_for_status=True)).close()
        yield _Fleet(browser, rig.name, size)
