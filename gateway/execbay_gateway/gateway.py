"""Runs Squid, and answers its questions from a watch of the Workspaces, Executors and AccessRequests."""

import asyncio
import contextlib
import logging
import signal
import sys
from pathlib import Path

from execbay_crds.access import AccessRequest
from execbay_crds.executor import Executor
from execbay_crds.meta import WORKSPACE_LABEL
from execbay_crds.upstream import LoginError
from execbay_crds.workspace import Workspace
from execbay_gateway import configuration, questions
from execbay_gateway.credentials.server import StandIns
from execbay_gateway.judge import Judge, Verdict
from execbay_gateway.served import Served
from execbay_gateway.settings import Settings
from execbay_gateway.upstreams import Upstream
from execbay_kube import cluster as kube
from execbay_kube import kinds, services
from execbay_kube.cache import Cache

# An exit that is down must not keep the other workspaces from the network.
_EXIT_SECONDS = 15
_UPSTREAM_SECONDS = 5

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, cluster: kube.Cluster, settings: Settings, folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._changed = asyncio.Event()
        namespaces = settings.namespaces
        self._workspaces = Cache(cluster, kinds.WORKSPACE, namespaces, Workspace.model_validate, self._wake)
        self._executors = Cache(cluster, kinds.EXECUTOR, namespaces, Executor.model_validate, self._wake)
        self._requests = Cache(
            cluster,
            kinds.ACCESS,
            namespaces,
            AccessRequest.model_validate,
            self._wake,
            WORKSPACE_LABEL,
            group_by=lambda each: each.spec.workspace,
        )
        self._judge = Judge(self._workspaces, self._executors, self._requests, settings)
        # In an exit, the workspaces whose connections may be open.
        self._served = Served(self._workspaces, self._judge, settings.exit_for)
        # Only the entrance watches Secrets.
        self._stand_ins = None if settings.exit_for else StandIns(cluster, settings, self._judge)
        self._squid: asyncio.subprocess.Process | None = None
        try:
            self._upstreams = {name: Upstream(proxy) for name, proxy in settings.upstream_proxies.items()}
        except LoginError as error:
            sys.exit(str(error))

    async def run(self) -> None:
        exits = await self._find_exits()
        await asyncio.gather(*map(self._await_exit, exits.values()))
        configuration.write_pages(self._folder)
        (path := self._folder / "squid.conf").write_text(await self._render(exits))
        async with asyncio.TaskGroup() as group:
            group.create_task(self._workspaces.run())
            group.create_task(self._executors.run())
            group.create_task(self._requests.run())
            group.create_task(questions.serve(self._folder / "judge", self._answer))
            if self._stand_ins:
                group.create_task(self._stand_ins.run())
                await self._stand_ins.loaded()
            # Squid's port is the sign of readiness, so it opens only when workspaces can be told apart.
            await asyncio.gather(self._workspaces.loaded(), self._executors.loaded(), self._requests.loaded())
            group.create_task(self._follow_upstreams(path, exits))
            while True:
                await self._run_squid(path)

    async def _render(self, exits: dict[str, str]) -> str:
        peers = await asyncio.gather(*(each.look() for each in self._upstreams.values()))
        by_name = dict(zip(self._upstreams, peers, strict=True))
        return configuration.render(self._folder, self._settings, exits, by_name)

    async def _follow_upstreams(self, path: Path, exits: dict[str, str]) -> None:
        """A reload leaves open connections as they are."""
        while self._upstreams:
            await asyncio.sleep(_UPSTREAM_SECONDS)
            text = await self._render(exits)
            if self._squid and text != await asyncio.to_thread(path.read_text):
                log.info("The address or the login of an upstream proxy has changed")
                await asyncio.to_thread(path.write_text, text)
                self._squid.send_signal(signal.SIGHUP)

    async def _run_squid(self, path: Path) -> None:
        """Returns when the address has left its workspace: only Squid's end closes the open tunnels."""
        squid = self._squid = await asyncio.create_subprocess_exec("squid", "-N", "-d1", "-f", path)
        ended, released = asyncio.create_task(squid.wait()), asyncio.create_task(self._await_release())
        await asyncio.wait([ended, released], return_when=asyncio.FIRST_COMPLETED)
        if ended.done():
            sys.exit(f"Squid ended with code {squid.returncode}.")
        log.info("%s has left its workspace, whose connections are closed now", self._settings.exit_for)
        squid.kill()
        await ended
        self._served.clear()

    async def _await_release(self) -> None:
        while not self._served.has_lost_address():
            await self._changed.wait()
            self._changed.clear()

    def _answer(self, authorization: str, host: str) -> Verdict:
        verdict = self._judge.judge(authorization, host)
        if self._settings.exit_for and verdict.outcome == "allowed":
            self._served.add(verdict.namespace, verdict.workspace)
        return verdict

    async def _find_exits(self) -> dict[str, str]:
        addresses = [] if self._settings.exit else self._settings.egress.addresses
        return {
            str(each.public): await services.address_of(self._settings.exit_host.format(each.slug))
            for each in addresses
        }

    async def _await_exit(self, host: str) -> None:
        """Squid tries each exit as it starts, and fails the first request for one that was not there."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_EXIT_SECONDS):
                while not await _accepts(host, self._settings.port):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)

    def _wake(self, _: object) -> None:
        self._changed.set()


async def _accepts(host: str, port: int) -> bool:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), 1)
    except OSError:
        return False
    writer.close()
    return True
