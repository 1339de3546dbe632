"""Steady calls with an account's key: creations, hours, snapshots, restores and forks."""

import contextlib
import random
import secrets

import execbay
from tests.cluster import kubectl as cluster
from tests.drills import checks
from tests.drills.traffic import LOSSES, RETRY_SECONDS, Clock, Flow, Writing

WORKSPACE_LIMIT, SNAPSHOT_LIMIT = 2, 1


class ByAccount(Flow):
    def connect(self):
        return execbay.Account(*self.credentials, retry_seconds=RETRY_SECONDS)


class Creations(ByAccount):
    """Keeps an account at its limit: it makes workspaces until one is refused, and deletes the oldest."""

    kinds = ("creations", "refused creations", "deletions")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.held, self.unwanted, self.key = [], None, secrets.token_hex(8)

    def create(self, account):
        made = account.create(idempotency_key=self.key, labels={"key": self.key}, wait=0)
        made.close()
        return self.heard(made.info).name

    def round(self, account, number):
        # After a failure, the next round repeats the deletion or the key, as an application would.
        if self.unwanted:
            with contextlib.suppress(execbay.WorkspaceNotFoundError):
                account.delete(self.unwanted)
            self.unwanted = None
            self.successes["deletions"] += 1
        try:
            name = self.create(account)
        except execbay.QuotaExceededError:
            # Below the limit, a deletion or a dead replica's reservation still holds the place.
            if len(self.held) >= WORKSPACE_LIMIT:
                self.judge(checks.QUOTA, [])
                self.successes["refused creations"] += 1
                self.unwanted = self.held.pop(0)
            return
        with self.connect() as other:
            self.judge(checks.ONCE, checks.repeated([self.key] * len({name, self.create(other)})))
        self.held.append(name)
        self.key = secrets.token_hex(8)
        self.judge(checks.QUOTA, checks.over_limit(self.held, WORKSPACE_LIMIT))
        self.successes["creations"] += 1

    def audit(self, account):
        """By Kubernetes' own list, which also has what no caller was told of."""
        try:
            listed = cluster.items("workspaces")
        except AssertionError:
            return
        found = {
            each["metadata"]["name"]: each["spec"]["labels"]["key"]
            for each in listed
            if each["spec"].get("account") == account.name and "deletionTimestamp" not in each["metadata"]
        }
        self.judge(checks.ONCE, checks.repeated(found.values()))
        self.judge(checks.QUOTA, checks.over_limit(found, WORKSPACE_LIMIT))
        self.judge(checks.BYTES, checks.missing(self.held, found))


class Hours(ByAccount, Clock):
    kinds, pause = ("hours",), 2

    def __init__(self, scene, label, credentials, commands, workspace):
        super().__init__(scene, label, credentials, commands)
        self.workspace = workspace

    def seconds_charged(self, account):
        rows = account.usage(by=["workspace"]).rows
        return next((row.running_hours * 3600 for row in rows if row.workspace == self.workspace), None)


class Snapshots(ByAccount, Writing):
    """Takes a snapshot and goes back to it, and then forks. The account has room for one snapshot."""

    kinds = ("snapshots", "refused snapshots", "restores", "forks")
    documented = LOSSES | {"snapshot_failed"}

    def __init__(self, scene, label, credentials, workspace, search_store):
        super().__init__(scene, label, credentials)
        self.workspace, self.search_store = workspace, search_store

    def round(self, account, number):
        self.clear_up(account)
        with account.get(self.workspace) as client:
            self.verify(client, "state")
            # A snapshot that was just deleted may still hold the place.
            with contextlib.suppress(execbay.QuotaExceededError):
                (self.fork if number % 2 else self.go_back)(account, client)

    def clear_up(self, account):
        for fork in account.list({"fork": None}):
            with contextlib.suppress(execbay.WorkspaceNotFoundError):
                account.delete(fork.name)
        for snapshot in account.snapshots.list():
            with contextlib.suppress(execbay.NotFoundError, execbay.ConflictError):
                account.snapshots.delete(snapshot)

    def go_back(self, account, client):
        # The server repeats the token, so a failure of masking would bring it into the snapshot.
        self.heard(client.run("timeout 10 wget -q -O reply.new $UNCOUNTED/echo && mv reply.new reply").output)
        self.write(client, "state", saved := random.randbytes(200_000))
        snapshot = self.heard(client.snapshots.create())
        self.successes["snapshots"] += 1
        self.search_store()
        try:
            surplus = client.snapshots.create()
            self.judge(checks.QUOTA, checks.over_limit({snapshot.name, surplus.name}, SNAPSHOT_LIMIT))
        except execbay.QuotaExceededError:
            self.judge(checks.QUOTA, [])
            self.successes["refused snapshots"] += 1
        self.write(client, "state", b"after the snapshot")
        self.files["state"].attempted(saved)
        self.heard(client.snapshots.restore(snapshot))
        self.files["state"].acknowledged(saved)
        self.verify(client, "state")
        # A restore that ran once more would undo this.
        self.write(client, "state", random.randbytes(100))
        self.successes["restores"] += 1

    def fork(self, account, client):
        self.write(client, "state", random.randbytes(200_000))
        (fork,) = account.fork(self.workspace, labels={"fork": (key := secrets.token_hex(8))})
        with fork:
            self.verify(fork, "state")
        self.judge(checks.ONCE, checks.repeated(key for _ in account.list({"fork": key})))
        self.successes["forks"] += 1

    def audit(self, account):
        with account.get(self.workspace) as client:
            super().audit(client)
