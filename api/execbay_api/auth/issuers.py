"""From the record of who made something, back to that Caller."""

import contextlib

from execbay_api.auth.caller import Caller
from execbay_api.auth.keys import Keys
from execbay_api.auth.passwords import Passwords
from execbay_api.cluster.directory import Directory
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_crds.keys import Issuer
from execbay_crds.workspace import Workspace
from execbay_kube.credentials import PASSWORD_HOLDERS


class Issuers:
    def __init__(self, directory: Directory, keys: Keys, passwords: Passwords) -> None:
        self._directory = directory
        self._keys = keys
        self._passwords = passwords

    def find(self, workspace: Workspace, issuer: Issuer) -> Caller | None:
        """None once the credential has been removed, has expired, or has been replaced."""
        credentials, workspace_ref, caller = (
            self._directory.credentials(workspace),
            WorkspaceRef.of(workspace),
            None,
        )
        with contextlib.suppress(ApiError):
            if issuer.name == PASSWORD_HOLDERS["agent"] and (stored := credentials.password_hash("agent")):
                caller = self._passwords.caller(workspace_ref, "agent", stored)
            for key in workspace.spec.keys:
                if key.holder == issuer.name:
                    caller = self._keys.caller(workspace_ref, credentials.key_digest(key))
        return caller if caller and caller.identity == issuer.identity else None
