from dataclasses import dataclass

from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.executors.sandbox import Sandboxes
from execbay_api.features.ssh.access import SSHAccesses
from execbay_api.features.vault.command_notes import CommandNotes
from execbay_api.features.vault.service import Vault
from execbay_crds.ssh_session import SSHSession
from execbay_kube.cache import Cache


@dataclass(frozen=True)
class Parts:
    """What an SSH connection uses."""

    view: WorkspaceView
    reads: LiveReads
    sessions: Cache[SSHSession]
    accesses: SSHAccesses
    sandboxes: Sandboxes
    vault: Vault
    notes: CommandNotes
