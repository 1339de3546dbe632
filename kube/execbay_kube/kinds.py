"""The kinds of object that execbay touches, and where the API server keeps them."""

from typing import NamedTuple

from execbay_crds.access import AccessRequest
from execbay_crds.account import Account
from execbay_crds.connected_client import ConnectedClient
from execbay_crds.console_session import ConsoleSession
from execbay_crds.executor import Executor
from execbay_crds.job import ExecutorJob
from execbay_crds.link import ShareLink
from execbay_crds.meta import API_VERSION, Resource
from execbay_crds.pool import WorkspacePool
from execbay_crds.port import WorkspacePort
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.ssh_session import SSHSession
from execbay_crds.target import SSHTarget
from execbay_crds.workspace import Workspace
from execbay_crds.workspace_template import WorkspaceTemplate


class Kind(NamedTuple):
    api_version: str
    name: str
    plural: str

    @classmethod
    def of(cls, resource: type[Resource]) -> "Kind":
        return cls(API_VERSION, resource.__name__, resource.plural)

    def path(self, namespace: str | None, *rest: str) -> str:
        """With no namespace, the path for all of them."""
        root = "api" if self.api_version == "v1" else "apis"
        scope = ["namespaces", namespace] if namespace else []
        return "/".join(["", root, self.api_version, *scope, self.plural, *rest])


WORKSPACE = Kind.of(Workspace)
EXECUTOR = Kind.of(Executor)
LINK = Kind.of(ShareLink)
ACCESS = Kind.of(AccessRequest)
TARGET = Kind.of(SSHTarget)
JOB = Kind.of(ExecutorJob)
SESSION = Kind.of(SSHSession)
PORT = Kind.of(WorkspacePort)
CLIENT = Kind.of(ConnectedClient)
SNAPSHOT = Kind.of(WorkspaceSnapshot)
POOL = Kind.of(WorkspacePool)
ACCOUNT = Kind.of(Account)
TEMPLATE = Kind.of(WorkspaceTemplate)
CONSOLE_SESSION = Kind.of(ConsoleSession)
POD = Kind("v1", "Pod", "pods")
CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
SECRET = Kind("v1", "Secret", "secrets")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SERVICE = Kind("v1", "Service", "services")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
EVENT = Kind("v1", "Event", "events")
POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
NAMESPACE = Kind("v1", "Namespace", "namespaces")
