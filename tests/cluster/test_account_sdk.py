"""`execbay.Account`, with only a URL and an account's key."""

import asyncio
import csv
import os
import secrets
import signal
from datetime import UTC, datetime, timedelta

import pytest

import execbay
from tests.cluster import accounts
from tests.cluster.accounts import POD_FREE
from tests.cluster.plain_python import PlainPython
from tests.cluster.workspaces import BUSYBOX
from tests.pages import blocks
from tests.waiting import eventually

HOUR = timedelta(hours=1)


@pytest.fixture(scope="module")
def make():
    with accounts.made() as make:
        yield make


@pytest.fixture(scope="module")
def templates(make):
    return {
        "plain": make.template(),
        "pod_free": make.template(workspace={**POD_FREE, "egress": {"allow": ["*.test"]}}, maxTTL="2h"),
        "stuck": make.template(workspace={"setup": "sleep 600"}),
        "broken": make.template(workspace={"setup": "echo no; false"}),
    }


@pytest.fixture
def declared(templates):
    with accounts.made() as make:
        yield make.account(templates=list(templates.values()), limits={"workspaces": 3})


@pytest.fixture
def account(declared):
    with execbay.Account(*declared.credentials()) as account:
        yield account


@pytest.fixture
def create(account, templates):
    """Makes a workspace that starts no pod, and returns its name."""

    def create(**fields):
        workspace = account.create(templates["pod_free"], wait=0, **fields)
        workspace.close()
        return workspace.name

    return create


def test_the_readmes_example_needs_no_kubernetes_library(make, tmp_path):
    (example,) = (each.content for each in blocks("README.md", "python"))
    declared = make.account()

    result = PlainPython(tmp_path, *declared.credentials()).run("-c", example)

    assert (result.stdout[:9], result.stderr, len(example.splitlines())) == ("Python 3.", "", 5)
    assert declared.workspaces() == {}


def test_hack_in_has_the_key_of_the_account_demo():
    with execbay.Account() as account:
        assert (account.describe().name, os.environ["EXECBAY_KEY"][:3]) == ("demo", "xb_")


def test_a_workspace_from_its_creation_to_its_end(account, declared):
    with account.create(env={"WHO": "it's me"}, labels={"task": "life"}) as workspace:
        name = workspace.name
        assert (workspace.info.state, workspace.run("echo $WHO | tee kept").output) == (
            "running",
            "it's me\n",
        )
        with execbay.Client(workspace.info.url, workspace.key) as own:
            assert (own.me().identity, own.name) == ("key:agent", name)
        assert account.describe().used.running == 1

        assert account.stop(name).state == "stopped"
        assert [each.name for each in account.list(state="stopped")] == [name]
        assert account.start(name).state == "running"
        with account.get(name) as again:
            assert (again.files.read_text("kept"), again.key) == ("it's me\n", None)
        assert account.info(name).labels == {"task": "life"}

    assert declared.workspaces() == {}
    with pytest.raises(execbay.WorkspaceNotFoundError):
        account.get(name)
    usage = eventually(lambda: (seen := account.usage(by="label:task")).total.running_hours and seen, 90, 1)
    assert [row.labels for row in usage.rows] == [{"task": "life"}]
    (row,) = csv.DictReader(account.usage_csv(datetime.now(UTC) - HOUR, by=["workspace"]).splitlines())
    assert (row["workspace"], float(row["running_hours"]) > 0) == (name, True)
    assert account.usage(labels={"task": "other"}).rows == []


def test_a_list_follows_its_pages_and_a_limit_is_told_at_once(account, create):
    first, second, _ = (create(labels=each) for each in ({"a": "1", "b": "x=y z"}, {"a": "2"}, {}))

    def names(labels):
        return sorted(each.name for each in account.list(labels, page_size=1))

    assert (len(names(None)), names({"a": None})) == (3, sorted([first, second]))
    assert (names({"a": "1", "b": "x=y z"}), names({"a": "2", "b": None})) == ([first], [])
    with pytest.raises(execbay.QuotaExceededError):
        create()
    account.delete(first)
    create()


def test_extending_and_updating(account, create):
    name = create(ttl=60, labels={"a": "1", "b": "2"}, allow="one.test")
    created = account.info(name).created_at

    def life(info):
        return round((info.expires_at - created) / HOUR, 1)

    assert (life(account.extend(name, 3600)), life(account.extend(name))) == (1, 2)
    with pytest.raises(execbay.OverTemplateError):
        account.extend(name, 3 * 3600)
    changed = account.update(name, labels={"a": None, "c": "3"})
    assert (changed.labels, changed.allow, life(changed)) == ({"b": "2", "c": "3"}, ["one.test"], 2)
    assert [account.update(name, allow=each).allow for each in ([], None)] == [[], ["*.test"]]


def test_a_refused_or_failed_creation_leaves_nothing(account, declared, templates, create):
    name = create()

    with pytest.raises(execbay.NameTakenError):
        create(name=name)
    with pytest.raises(execbay.OverTemplateError, match="image"):
        create(image="ghcr.io/other/image")
    with pytest.raises(execbay.ExecutorOffError, match="setup"):
        account.create(templates["broken"])

    assert list(declared.workspaces()) == [name]


def test_a_repeated_creation_gives_the_same_workspace(create):
    key = secrets.token_hex(8)

    assert create(idempotency_key=key) == create(idempotency_key=key) != create()


def test_a_block_ends_its_own_workspace_and_no_namesake(account, declared, templates, create):
    with pytest.raises(KeyError), account.create(templates["pod_free"], wait=0):
        raise KeyError
    with account.create(templates["pod_free"], wait=0) as closed:
        closed.close()
    assert declared.workspaces() == {}

    with account.create(templates["pod_free"], wait=0) as workspace:
        account.delete(workspace.name)
        create(name=workspace.name)

    assert list(declared.workspaces()) == [workspace.name]


def test_an_interrupted_creation_leaves_nothing(declared, templates, tmp_path):
    script = f"import execbay; execbay.Account().create('{templates['stuck']}')"

    with PlainPython(tmp_path, *declared.credentials()).start("-c", script) as process:
        try:
            eventually(declared.workspaces)
        finally:
            process.send_signal(signal.SIGINT)

    eventually(lambda: not declared.workspaces(), 5)


async def test_the_async_twin_also_clears_up_after_a_cancel(declared, templates):
    async with execbay.AsyncAccount(*declared.credentials()) as account:
        async with account.create(templates["pod_free"], wait=0) as workspace:
            assert (await workspace.me()).project_id == workspace.name
            assert [each.name async for each in account.list()] == [workspace.name]
        creation = asyncio.create_task(account.create(templates["stuck"]))
        await asyncio.to_thread(eventually, lambda: declared.workspaces().keys() - {workspace.name})

        creation.cancel()

        with pytest.raises(asyncio.CancelledError):
            await creation
    eventually(lambda: not declared.workspaces(), 5)


def test_a_program_for_a_kubeconfig_runs_with_an_accounts_key(declared, tmp_path):
    script = f"""import execbay
with execbay.Client.create({{"image": "{BUSYBOX}", "env": [{{"name": "A", "value": "b"}}]}}) as workspace:
    print(workspace.run("echo $A").output, end="")
with execbay.Client.create({{"plan": "premium"}}): pass"""

    result = PlainPython(tmp_path, *declared.credentials()).run("-c", script)

    assert (result.stdout, "only a WorkspaceTemplate can set plan" in result.stderr) == ("b\n", True)
    assert declared.workspaces() == {}
