"""The API's parts, put together once for each process. Nothing here waits for the cluster."""

from collections.abc import Callable, Coroutine

from execbay_api.auth.admitted import Admitted
from execbay_api.auth.authorizer import Authorizer
from execbay_api.auth.client_tokens import ClientTokens
from execbay_api.auth.cookies import Cookies
from execbay_api.auth.issuers import Issuers
from execbay_api.auth.keys import Keys
from execbay_api.auth.members import Members
from execbay_api.auth.oidc import IdentityProvider
from execbay_api.auth.passwords import Passwords
from execbay_api.auth.rate_limits import RateLimits
from execbay_api.auth.sessions import Sessions
from execbay_api.cluster.caches import Caches
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.settings import Settings
from execbay_api.executors import warm_streams
from execbay_api.executors.calls import Executors
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.about import About
from execbay_api.features.access.service import Access
from execbay_api.features.activity.service import Activities
from execbay_api.features.commands.service import Commands
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.features.files.tree import Tree
from execbay_api.features.fleet.bulk import Bulk
from execbay_api.features.fleet.inbox import Inbox
from execbay_api.features.jobs.runner import Runner
from execbay_api.features.jobs.service import Jobs
from execbay_api.features.jobs.store import Store
from execbay_api.features.links.service import Links
from execbay_api.features.oauth.addresses import Addresses
from execbay_api.features.oauth.consent import Consents
from execbay_api.features.oauth.documents import Documents
from execbay_api.features.oauth.exchange import Exchange
from execbay_api.features.oauth.service import ConnectedClients
from execbay_api.features.owner import OwnerActions
from execbay_api.features.people.keys import KeyRing
from execbay_api.features.people.passwords import PasswordChanges
from execbay_api.features.people.sessions import AccountSessions
from execbay_api.features.people.workspace_keys import WorkspaceKeys
from execbay_api.features.ports.hosts import PreviewHosts
from execbay_api.features.ports.service import Ports
from execbay_api.features.ports.tunnels import Tunnels
from execbay_api.features.ports.visitors import Visitors
from execbay_api.features.processes.service import Processes
from execbay_api.features.restart.service import Restarts
from execbay_api.features.snapshots.records import SnapshotRecords
from execbay_api.features.snapshots.restores import Restores
from execbay_api.features.snapshots.service import Snapshots
from execbay_api.features.ssh.access import SSHAccesses
from execbay_api.features.suspension import Suspensions
from execbay_api.features.targets.service import Targets
from execbay_api.features.terminals import Terminals
from execbay_api.features.usage.service import UsageReports
from execbay_api.features.vault.command_notes import CommandNotes
from execbay_api.features.vault.service import Vault
from execbay_api.features.workspaces.account import Accounts
from execbay_api.features.workspaces.creation import Creation
from execbay_api.features.workspaces.forks import Forks
from execbay_api.features.workspaces.leftovers import Leftovers
from execbay_api.features.workspaces.reservations import Reservations
from execbay_api.features.workspaces.service import Workspaces
from execbay_api.features.workspaces.stored import StoredWorkspaces
from execbay_api.features.workspaces.templates import Templates
from execbay_api.web.sign_in import SignIn
from execbay_crds.duration import length
from execbay_crds.network import NetworkValues
from execbay_kube.background import Launch
from execbay_kube.cluster import Cluster
from execbay_kube.streams import Streams

_IDLE_STREAM_SECONDS = 900


class BaseServices:
    """All that the SSH server needs, and so all that its process watches."""

    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.caches = caches = Caches(cluster, settings.namespaces)
        self.view = view = WorkspaceView(caches)
        self.reads = reads = LiveReads(cluster, caches)
        self.writes = writes = Writes(cluster, caches)
        self.keys, self.passwords = Keys(view, reads), Passwords(view, reads)
        self.authorizer = Authorizer(view, reads)
        self.streams = Streams(cluster, _IDLE_STREAM_SECONDS)
        self.executors = Executors(cluster, view, reads, self.streams, settings.start_wait_seconds)
        self.sandboxes = Sandboxes(view, self.executors, self.streams)
        self.vault = Vault(cluster, view, reads, caches.vault)
        self.notes = CommandNotes(self.vault, settings.audit_command_text)
        self.issuers = issuers = Issuers(view, self.keys, self.passwords, self.authorizer)
        self.ssh = SSHAccesses(
            cluster, view, reads, writes, caches.sessions, self.sandboxes, issuers, settings
        )

    def start(self, launch: Launch) -> None:
        launch(self.caches.run())
        launch(self.streams.run())


class Services(BaseServices):
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        super().__init__(cluster, settings)
        caches, view, reads, writes = self.caches, self.view, self.reads, self.writes
        self._cluster, self.settings = cluster, settings
        self.sessions = sessions = Sessions(cluster, settings.release_namespace)
        members = Members(view, reads, sessions, self.passwords.checks, settings.sign_in.issuer)
        self.identity_provider = IdentityProvider(cluster, settings) if settings.sign_in.issuer else None
        self.account_sessions = AccountSessions(view, sessions, members)
        self.password_changes = PasswordChanges(cluster, view, writes, self.passwords.checks)
        self.account_keys = KeyRing(cluster, view, writes, settings.public_url)
        self.workspace_keys = WorkspaceKeys(cluster, view, writes, settings.public_url)
        self.sign_in = SignIn(
            self.keys,
            self.passwords,
            Cookies(view, self.passwords, sessions),
            members,
            self.authorizer,
            Admitted(self.caches),
            RateLimits(settings.calls_per_second, settings.open_calls),
            settings.public_url,
        )
        self.about = About(view, self.vault, settings.public_url)
        self.access = Access(view, reads, writes, length(settings.request_lifetime))
        self.owner = OwnerActions(cluster, view, reads, writes, caches.vault)
        self.suspensions = Suspensions(cluster, view, writes)
        self.connected_clients = ConnectedClients(view, reads, writes)
        self.client_tokens = ClientTokens(view, reads)
        self.oauth_addresses = addresses = Addresses(settings.public_url)
        documents = Documents(settings.oauth_client_hosts, NetworkValues().closed)
        self.consents = Consents(view, writes, addresses, documents)
        self.token_exchange = Exchange(cluster, view, writes, self.client_tokens, addresses)
        self.commands = Commands(self.executors, self.notes)
        self.processes = Processes(self.executors, self.notes)
        self.terminals = Terminals(self.processes)
        self.restarts = Restarts(cluster, view, reads, writes, self.executors)
        records = SnapshotRecords(cluster, view, reads, writes, caches.snapshots, settings.has_snapshots)
        self.snapshots = Snapshots(records)
        self.restores = Restores(cluster, view, reads, writes, self.executors, self.snapshots)
        self.files = Files(self.executors)
        self.transfers = Transfers(cluster, self.executors)
        self.tree = Tree(self.executors, self.transfers)
        self.links = Links(cluster, view, reads, writes, caches.links, self.files, settings.public_url)
        # However much a preview carries, no command waits behind it.
        self._port_streams = Streams(cluster, _IDLE_STREAM_SECONDS)
        self.tunnels = Tunnels(
            view, Executors(cluster, view, reads, self._port_streams, settings.start_wait_seconds)
        )
        self.preview_hosts = hosts = PreviewHosts(settings.previews_domain, settings.public_url)
        self.ports = Ports(view, reads, writes, caches.ports, self.issuers, self.tunnels, hosts)
        self.visitors = Visitors(self.issuers, sessions)
        self.targets = Targets(cluster, view, reads, writes, caches.targets, caches.hosts, self.executors)
        self.job_store = Store(cluster, caches.jobs)
        self.activities = Activities(view, self.executors, self.sandboxes, self.job_store, self.processes)
        self.runner = Runner(view, self.sandboxes, self.vault, self.job_store, self.notes)
        self.jobs = Jobs(
            cluster,
            view,
            reads,
            caches.jobs,
            self.runner,
            self.job_store,
            self.vault,
            self.targets,
            self.files,
            self.transfers,
        )
        templates, stored = Templates(view, reads, caches.templates), StoredWorkspaces(cluster, view)
        self.accounts = Accounts(view, templates, records, settings.catalogue)
        self.usage = UsageReports(cluster, view)
        self.workspaces = Workspaces(
            cluster, view, reads, writes, self.authorizer, stored, templates, settings.public_url
        )
        self.creation = Creation(
            view,
            writes,
            stored,
            templates,
            Reservations(cluster, view),
            Leftovers(cluster, caches.targets, caches.links),
            caches.targets,
            self.snapshots,
            settings.catalogue,
            settings.public_url,
        )
        self.forks = Forks(self.authorizer, self.creation, self.snapshots)
        self.bulk = Bulk(self.authorizer, self.workspaces, templates, self.owner, self.suspensions)
        self.inbox = Inbox(view, self.authorizer, self.owner, self.targets)
        # What a door needs done in the background.
        self.chores: list[Callable[[], Coroutine[None, None, None]]] = []

    def start(self, launch: Launch) -> None:
        super().start(launch)
        launch(self.sessions.run())
        launch(self._port_streams.run())
        launch(warm_streams.keep_streams(self._cluster, self.streams, self.settings.namespaces))
        for chore in self.chores:
            launch(chore())
