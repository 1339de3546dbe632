"""The API's parts, put together once for each process."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from execbay_api.auth.cookies import Cookies
from execbay_api.auth.issuers import Issuers
from execbay_api.auth.keys import Keys
from execbay_api.auth.passwords import Passwords
from execbay_api.auth.rate_limits import RateLimits
from execbay_api.cluster.directory import Directory
from execbay_api.core.settings import Settings
from execbay_api.dav.locks import Locks
from execbay_api.executors.calls import Executors
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.access.service import Access
from execbay_api.features.commands.service import Commands
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.features.jobs.runner import Runner
from execbay_api.features.jobs.service import Jobs
from execbay_api.features.jobs.store import Store
from execbay_api.features.links.service import Links
from execbay_api.features.restart.service import Restarts
from execbay_api.features.ssh.access import SSHAccesses
from execbay_api.features.targets.service import Targets
from execbay_api.features.vault.service import Vault
from execbay_crds.duration import length
from execbay_kube import cluster as kube
from execbay_kube.streams import Streams

_IDLE_STREAM_SECONDS = 900
# With the time for open calls, this fits the pod's grace period.
_DRAIN_SECONDS = 305


class Services:
    def __init__(self, cluster: kube.Cluster, settings: Settings) -> None:
        self.settings = settings
        self.directory = Directory(cluster, settings.namespaces)
        self.streams = Streams(cluster, _IDLE_STREAM_SECONDS)
        self.executors = Executors(self.directory, self.streams)
        self.access = Access(self.directory, length(settings.request_lifetime))
        self.rate_limits = RateLimits(settings.calls_per_second, settings.open_calls)
        self.keys = Keys(self.directory)
        self.passwords = Passwords(self.directory)
        self.cookies = Cookies(self.directory, self.passwords)
        self.commands = Commands(self.executors)
        self.restarts = Restarts(self.directory, self.executors)
        self.files = Files(self.executors)
        self.transfers = Transfers(cluster, self.executors)
        self.locks = Locks(self.files)
        self.links = Links(self.directory, self.files, settings.public_url)
        self.vault = Vault(self.directory)
        self.sandboxes = Sandboxes(self.directory, self.executors, self.streams)
        self.targets = Targets(self.directory, self.executors)
        self.job_store = Store(self.directory)
        self.runner = Runner(self.directory, self.sandboxes, self.vault, self.job_store)
        self.jobs = Jobs(
            self.directory, self.runner, self.job_store, self.vault, self.targets, self.files, self.transfers
        )
        issuers = Issuers(self.directory, self.keys, self.passwords)
        self.ssh = SSHAccesses(self.directory, self.sandboxes, issuers, settings)


@contextlib.asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Services]:
    async with kube.connect() as cluster, asyncio.TaskGroup() as group:
        services = Services(cluster, settings)
        parts = [group.create_task(services.directory.run()), group.create_task(services.streams.run())]
        try:
            yield services
            await services.runner.drain(_DRAIN_SECONDS)
        finally:
            for part in parts:
                part.cancel()
