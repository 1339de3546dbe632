"""Someone who waits for a workspace goes before the operator's backlog."""

import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

from tests.cluster import accounts
from tests.cluster import kubectl as cluster
from tests.cluster.workspaces import epoch
from tests.waiting import eventually

BACKLOG = 60


def suspended(name, label):
    return {
        "apiVersion": "execbay.dev/v1alpha1",
        "kind": "Workspace",
        "metadata": {"name": name, "labels": {"test": label}},
        "spec": {"suspend": True, "keys": [], "storage": {"whenDeleted": "Delete"}},
    }


def test_a_workspace_that_the_api_made_last_is_begun_before_those_that_were_declared():
    with accounts.made() as make, ThreadPoolExecutor() as threads:
        account = make.account(templates=[make.template()])
        # It also comes last in a list.
        awaited = f"{account.name}-z"
        backlog = [suspended(f"{account.name}-{number}", account.name) for number in range(BACKLOG)]
        make.at_the_end(
            lambda: cluster.kubectl("delete", "workspaces", f"-ltest={account.name}", "--wait=false")
        )
        account.key()

        with cluster.operator_down():
            cluster.apply({"apiVersion": "v1", "kind": "List", "items": backlog})
            call = threads.submit(account.post, name=awaited, wait=0)
            eventually(lambda: awaited in account.workspaces())
        assert call.result().is_success, call.result().text

        def begun():
            log = cluster.kubectl("logs", "deployment/execbay-operator", namespace=cluster.RELEASE_NAMESPACE)
            names = re.findall(rf"/({account.name}-\w+): Create Executor", log)
            return awaited in names and names

        # Sixteen may be under way before the operator has heard of it.
        assert eventually(begun).index(awaited) < BACKLOG * 2 // 3


def test_a_seventeenth_workspace_is_begun_only_once_those_without_a_volume_have_had_ten_seconds(
    new_workspace,
):
    prefix, submitted = f"line-{secrets.token_hex(3)}", time.time()
    stuck = {"storage": {"storageClassName": "none-such", "whenDeleted": "Delete"}, "keys": []}

    workspaces = [new_workspace(f"{prefix}-{number}", **stuck) for number in range(17)]

    for each in workspaces:
        eventually(lambda each=each: each.children("executors"), 60)
    begun = [epoch(each.get("executor")["metadata"]["creationTimestamp"]) for each in workspaces]
    # Kubernetes rounds these times down.
    assert max(begun) > submitted + 9
