"""The audit lines for starts and stops, and for the creations and deletions that were not the API's."""

from execbay_kube import kinds, logs, managers
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_operator.core.settings import Settings
from execbay_operator.model.listed import Listed, Switch


class Trail:
    def __init__(self, cluster: Cluster, workspaces: Cache[Listed], settings: Settings) -> None:
        self._workspaces = workspaces
        self.switches = Cache(cluster, kinds.EXECUTOR, settings.namespaces, Switch.read)
        # By UID, why the operator is deleting a workspace.
        self.reasons: dict[str, str] = {}

    def take_over(self) -> None:
        """What no pass has seen yet happened while there was no leader."""
        for workspace in self._workspaces.values():
            if workspace.is_new:
                self._workspace_changed(None, workspace)
        for switch in self.switches.values():
            if not switch.is_settled:
                self._tell_of(switch)
        self._workspaces.on_transition(self._workspace_changed)
        self.switches.on_transition(self._switch_changed)

    def _workspace_changed(self, before: Listed | None, after: Listed | None) -> None:
        if before and after and before.holding.uid == after.holding.uid:
            return
        if before and (reason := self.reasons.pop(before.holding.uid, None)):
            _audit("workspace.delete", managers.OPERATOR, before, reason=reason)
        elif before and before.deleter is None:
            _audit("workspace.delete", "kubernetes", before)
        if after and after.writer != after.creator:
            # The operator makes no Workspace, so that name is the SDK's, with a kubeconfig.
            who = f"kubernetes:{managers.OURSELVES}" if after.writer == managers.OPERATOR else after.writer
            _audit("workspace.create", who, after)

    def _switch_changed(self, before: Switch | None, after: Switch | None) -> None:
        if after and after.is_on != bool(before and before.uid == after.uid and before.is_on):
            self._tell_of(after, is_first=before is None)

    def _tell_of(self, switch: Switch, is_first: bool = False) -> None:
        who, place = switch.writer, f"{switch.namespace}/{switch.name}"
        workspace = self._workspaces.get(switch.namespace, switch.name)
        reason = switch.stopped_for if who == managers.OPERATOR and not switch.is_on else None
        if is_first and workspace:
            who, reason = workspace.creator or workspace.writer, "Created"
        account = workspace.holding.account if workspace else None
        action = "workspace.start" if switch.is_on else "workspace.stop"
        logs.audit(action, who, place, "ok", account=account, reason=reason)


def _audit(action: str, who: str, workspace: Listed, **what: str) -> None:
    logs.audit(action, who, "/".join(workspace.key), "ok", account=workspace.holding.account, **what)
