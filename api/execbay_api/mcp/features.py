from dataclasses import dataclass

from execbay_api.auth.authorizer import Authorizer
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.executors.calls import Executors
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.about import About
from execbay_api.features.access.service import Access
from execbay_api.features.commands.service import Commands
from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.features.jobs.service import Jobs
from execbay_api.features.links.service import Links
from execbay_api.features.ports.service import Ports
from execbay_api.features.restart.service import Restarts
from execbay_api.features.snapshots.restores import Restores
from execbay_api.features.snapshots.service import Snapshots
from execbay_api.features.ssh.access import SSHAccesses
from execbay_api.features.targets.service import Targets
from execbay_api.features.workspaces.account import Accounts
from execbay_api.features.workspaces.creation import Creation
from execbay_api.features.workspaces.forks import Forks
from execbay_api.features.workspaces.service import Workspaces


@dataclass(frozen=True)
class Features:
    """What the tools call."""

    about: About
    access: Access
    accounts: Accounts
    authorizer: Authorizer
    commands: Commands
    creation: Creation
    executors: Executors
    files: Files
    forks: Forks
    jobs: Jobs
    links: Links
    ports: Ports
    restarts: Restarts
    restores: Restores
    sandboxes: Sandboxes
    snapshots: Snapshots
    ssh: SSHAccesses
    targets: Targets
    transfers: Transfers
    view: WorkspaceView
    workspaces: Workspaces
