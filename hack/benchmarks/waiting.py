"""Someone who waits for a real workspace: for one that was stopped, or for a new one."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks import accounts, starts
from benchmarks.report import milliseconds
from benchmarks.rig import NAMESPACE, Rig
from execbay_crds.meta import WORKSPACE_LABEL, Manifest
from execbay_kube import kinds


class Waits(NamedTuple):
    """In seconds, from the call to the first result."""

    wake: float
    creation: float

    def __str__(self) -> str:
        return f"a wake took {self.wake:.2f} s, and a creation {self.creation:.2f} s"


@dataclass
class Callers:
    sleepers: list[Rig]
    call: Callable[..., Awaitable[Manifest]]
    stopped: list[Rig] = field(default_factory=list)
    made: list[str] = field(default_factory=list)

    async def prepare(self) -> None:
        """Stops the sleepers and deletes what was made, so that neither falls into a measurement."""
        await asyncio.gather(*map(starts.stop, self.sleepers), self.clear())
        self.stopped = list(self.sleepers)

    async def wait(self) -> Waits:
        return Waits(await milliseconds(self._wake) / 1000, await milliseconds(self._create) / 1000)

    async def clear(self) -> None:
        while self.made:
            await self.call("DELETE", f"/v1/workspaces/{(name := self.made.pop())}")
            cluster, selector = self.sleepers[0].cluster, f"{WORKSPACE_LABEL}={name}"
            while await cluster.find(kinds.POD, NAMESPACE, labelSelector=selector):  # noqa: ASYNC110
                await asyncio.sleep(0.2)

    async def _wake(self) -> None:
        await self.stopped.pop().run("true")

    async def _create(self) -> None:
        made = await self.call("POST", "/v1/workspaces", {})
        self.made.append(made["name"])
        headers = {"Authorization": f"Bearer {made['key']}"}
        async with self.sleepers[0].http.post("/v1/exec", json={"command": "true"}, headers=headers) as reply:
            if (result := await reply.json()).get("exit_code") != 0:
                raise RuntimeError(f"a new workspace did not answer: {result}")


@contextlib.asynccontextmanager
async def callers(sleepers: list[Rig]) -> AsyncIterator[Callers]:
    first = sleepers[0]
    async with (
        accounts.declared(first, kinds.TEMPLATE, NAMESPACE, {"workspace": {}}),
        accounts.declared_account(first, NAMESPACE, templates=[first.name]) as account,
    ):
        try:
            yield (ready := Callers(sleepers, account.call))
        finally:
            await ready.clear()
