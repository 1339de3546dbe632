import asyncio
import re

from execbay_api.auth.caller import Caller
from execbay_api.cluster.live_reads import LiveReads
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.executors.calls import Executors
from execbay_api.features.targets.models import NewTarget, Problem, Target, TargetList
from execbay_api.features.targets.pending import WrittenTables
from execbay_crds import hosts, routes
from execbay_crds.hosts import Hosts
from execbay_crds.routes import Candidate, Flaw, Route, Table
from execbay_crds.target import SOURCE_LABEL, SSHTarget, SSHTargetSpec
from execbay_crds.workspace import Workspace
from execbay_kube import owner as actions
from execbay_kube.cache import Cache
from execbay_kube.cluster import Cluster
from execbay_kube.hosts import Accepted, proposed

_ADDED = 200
_PENDING = {
    True: "A change to the Hosts table waits for the owner, who accepts it in the console or with "
    "`execbay hosts accept`. Until then it has no effect.",
    False: None,
    None: "The documents can't be looked at now. A changed Hosts table counts once the owner accepts it.",
}


class UnusableError(ApiError):
    def __init__(self, flaw: Flaw) -> None:
        super().__init__(Code.INVALID_REQUEST, flaw.problem.message)
        self.flaw = flaw.problem.error


class Targets:
    def __init__(
        self,
        cluster: Cluster,
        view: WorkspaceView,
        reads: LiveReads,
        writes: Writes,
        declared: Cache[SSHTarget],
        tables: Cache[Accepted],
        executors: Executors,
    ) -> None:
        self._cluster = cluster
        self._view = view
        self._reads = reads
        self._writes = writes
        self._declared = declared
        self._tables = tables
        self._executors = executors
        self._written = WrittenTables(executors)

    async def list_all(self, caller: Caller) -> TargetList:
        written, _ = await asyncio.gather(self._written.of(caller), self._catch_up(caller))
        workspace = (caller := caller.current()).workspace
        table = self.table(workspace)
        accepted = table.hosts if table else Hosts()
        (usable, flaws), pending_problems = self.resolve(workspace), []
        # Problems quote the documents.
        if written and written.hosts != accepted and {"files", "exec"} & set(caller.permissions):
            pending_problems = _problems(written, self.resolve(workspace, written)[1])
        pending = None if written is None else not written.hosts.has_the_table_of(accepted)
        return TargetList(
            targets=[Target.of(route.target, route.key) for route in usable],
            document=accepted.document,
            problems=_problems(table, flaws),
            pending=pending,
            message=_PENDING[pending],
            pending_problems=pending_problems,
        )

    async def is_pending(self, caller: Caller) -> bool | None:
        """Whether a Hosts table waits for the owner. None if no pod has the files: this starts none."""
        if (written := await self._written.of(caller)) is None:
            return None
        table = self.table(caller.workspace)
        return not written.hosts.has_the_table_of(table.hosts if table else Hosts())

    async def find(self, caller: Caller, ref: str | None, target_id: str | None) -> Route:
        def is_meant(target: Candidate) -> bool:
            return target.id == target_id or target.destination.ref.lower() == (ref or "").strip().lower()

        if not any(is_meant(route.target) for route in self.resolve(caller.workspace)[0]):
            await self._catch_up(caller)
        usable, flaws = self.resolve(caller.current().workspace)
        if route := next((each for each in usable if is_meant(each.target)), None):
            return route
        if flaw := next((each for each in flaws if is_meant(each.target)), None):
            raise ApiError(Code.TARGET_UNUSABLE, flaw.problem.message)
        table = self.table(caller.workspace)
        for problem in table.problems if table and ref else []:
            if (problem.ref or "").lower() == (ref or "").strip().lower():
                raise ApiError(Code.TARGET_UNUSABLE, problem.message)
        raise ApiError(
            Code.TARGET_NOT_FOUND,
            "No such target. GET …/executor/targets lists them, and the rows that can't be used. "
            "A change to the Hosts table counts once the owner has accepted it.",
        )

    def resolve(self, workspace: Workspace, instead: Table | None = None) -> tuple[list[Route], list[Flaw]]:
        return routes.resolve(workspace, self._candidates(workspace, instead))

    def table(self, workspace: Workspace) -> Table | None:
        namespace, name = WorkspaceRef.of(workspace)
        accepted = self._tables.get(namespace, hosts.config_map_name(name))
        is_ours = accepted and accepted.metadata.controller_uid in (None, workspace.metadata.uid)
        return accepted.table if accepted and is_ours else None

    async def add(self, owner: Caller, new: NewTarget) -> Target:
        await self._catch_up(owner)
        workspace, name = owner.current().workspace, owner.workspace_ref.name
        ref = new.ref or re.sub(r"[^-\w.]", "-", new.host).strip("-_")[:63] or "host"
        spec = SSHTargetSpec.model_validate({**new.model_dump(), "ref": ref, "workspace": name})
        target, others = (
            Candidate(routes.name_for(name, "owner", ref), "owner", spec),
            self._candidates(workspace),
        )
        if any(each.destination.ref.lower() == ref.lower() for each in others):
            raise ApiError(Code.ALREADY_EXISTS, f"Another target has the ref {ref}.")
        if sum(each.source == "owner" for each in others) >= _ADDED:
            raise ApiError(Code.TOO_MANY_TARGETS, f"The owner may add {_ADDED} targets. Remove one.")
        usable, flaws = routes.resolve(workspace, [target, *others])
        if flaws and flaws[0].target is target:
            raise UnusableError(flaws[0])
        metadata = workspace.child_metadata(target.id, **{SOURCE_LABEL: "owner"})
        await self._writes.create(owner.workspace_ref, self._declared, metadata, spec)
        return Target.of(target, usable[0].key)

    async def remove(self, owner: Caller, target_id: str) -> Target:
        await self._catch_up(owner)
        namespace = owner.workspace_ref.namespace
        target = next((each for each in self._candidates(owner.workspace) if each.id == target_id), None)
        if target is None:
            raise ApiError(Code.TARGET_NOT_FOUND, "This workspace has no such target.")
        if target.source != "owner" or (stored := self._declared.get(namespace, target_id)) is None:
            message = "Remove it where it was declared: in the Hosts table, with kubectl, or in Git."
            raise ApiError(Code.TARGET_DECLARED, message)
        await self._writes.delete(owner.workspace_ref, self._declared, stored.metadata)
        return Target.of(target, target.destination.key)

    async def proposal(self, owner: Caller) -> Hosts:
        """What the documents say now. The owner sees this much of the files, and no more."""
        return await self._executors.call_for_files(owner, lambda connection: proposed(connection.stream))

    async def accept(self, owner: Caller, digest: str) -> None:
        if (shown := await self.proposal(owner)).digest != digest:
            raise ApiError(
                Code.HOSTS_CHANGED, "The table has changed since it was shown. Nothing was accepted."
            )
        stored = await actions.accept_hosts(self._cluster, owner.workspace, shown)
        await self._writes.await_write(owner.workspace_ref, self._tables, stored)

    def _candidates(self, workspace: Workspace, instead: Table | None = None) -> list[Candidate]:
        return routes.candidates(
            self._declared.grouped(*WorkspaceRef.of(workspace)), instead or self.table(workspace)
        )

    async def _catch_up(self, caller: Caller) -> None:
        name = hosts.config_map_name(caller.workspace_ref.name)
        await self._reads.catch_up(
            caller.workspace_ref, self._view.workspaces, self._declared, self._tables, name=name
        )


def _problems(table: Table | None, flaws: list[Flaw]) -> list[Problem]:
    problems = [*(table.problems if table else []), *(flaw.problem for flaw in flaws)]
    return [Problem(**each.model_dump()) for each in sorted(problems, key=lambda each: each.row or 0)]
