"""A link downloads one path, on every replica, until it or what made it ends."""

import json
from datetime import UTC, datetime

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.agent import ok, refused
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually


@pytest.fixture(scope="module")
def workspace(module_workspace):
    workspace = module_workspace(image=BUSYBOX, keys=[{"name": "agent"}, {"name": "other"}]).running()
    workspace.agent().sh("echo shared >report.txt; echo private >private.txt")
    return workspace


@pytest.fixture(scope="module")
def stranger(workspace):
    return workspace.client()


@pytest.fixture
def declare(workspace):
    name = f"{workspace.name}-declared"

    def apply(**spec):
        spec = {"workspace": workspace.name, "path": "report.txt", **spec}
        manifest = {
            "apiVersion": "execbay.dev/v1alpha1",
            "kind": "ShareLink",
            "metadata": {"name": name},
            "spec": spec,
        }
        result = cluster.attempt("apply", "--filename=-", stdin=json.dumps(manifest))
        return name if result.returncode == 0 else result.stderr

    yield apply
    cluster.kubectl("delete", "sharelink", name, "--ignore-not-found")


def status_of(name):
    return cluster.get("sharelink", name)["status"]


def share(agent, path="report.txt", **fields):
    return ok(agent.post("v1/links", json={"path": path, **fields}))


def test_a_link_serves_the_current_file_until_it_is_revoked(agent, stranger):
    agent.sh("echo one >changing")
    link = share(agent, "/workspace/changing")
    assert 3590 < (datetime.fromisoformat(link["expires_at"]) - datetime.now(UTC)).total_seconds() <= 3600
    assert stranger.get(link["url"]).text == "one\n"
    assert eventually(lambda: status_of(link["id"]).get("url")) == link["url"]

    agent.sh("echo another >changing")
    assert stranger.get(link["url"], headers={"Range": "bytes=2-"}).text == "other\n"
    assert stranger.head(link["url"]).headers["Content-Disposition"].startswith("attachment")
    assert link in ok(agent.get("v1/links"))["links"]

    ok(agent.delete(f"v1/links/{link['id']}"))
    eventually(lambda: stranger.head(link["url"]).status_code == 404, seconds=1)
    refused(agent.delete(f"v1/links/{link['id']}"), 404, "link_not_found")


def test_a_link_works_on_every_replica_as_soon_as_it_is_returned(workspace, agent):
    with cluster.replica_urls() as urls:
        maker, reader = workspace.client(urls[0], agent.key), workspace.client(urls[1])
        for _ in range(30):
            assert reader.get("w/" + share(maker)["url"].partition("/w/")[2]).text == "shared\n"


def test_a_link_grants_nothing_else(agent, stranger):
    link, other = share(agent), share(agent, "private.txt")
    stem, token, _ = link["url"].rsplit("/", 2)

    for url in (
        f"{stem}/{token}/private.txt",
        f"{stem}/{'0' * 40}/report.txt",
        other["url"].replace(other["url"].split("/")[-2], token),
    ):
        refused(stranger.get(url), 404, "link_not_found")
    refused(stranger.put(link["url"], content=b"x"), 405, "method_not_allowed")
    refused(stranger.get("files/", headers={"Authorization": f"Bearer {token}"}), 401, "unauthorized")


def test_a_link_does_not_follow_what_replaces_its_file(agent, stranger):
    agent.sh("echo x >swapped")
    link = share(agent, "swapped")

    agent.sh("ln -sf /etc/passwd swapped")
    refused(stranger.get(link["url"]), 403, "symlink_refused")
    agent.sh("rm swapped; mkdir swapped")
    refused(stranger.get(link["url"] + "?archive=tar.gz"), 409, "is_a_folder")


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"path": "report.txt", "expires_in": 59}, 422, "invalid_request"),
        ({"path": "report.txt", "expires_in": 604801}, 422, "invalid_request"),
        ({"path": "absent"}, 404, "file_not_found"),
        ({"path": "../etc/passwd"}, 400, "invalid_path"),
        ({"path": "/etc/passwd"}, 400, "invalid_path"),
        ({"path": "."}, 409, "is_a_folder"),
    ],
)
def test_a_link_that_cannot_be_made(agent, body, status, code):
    refused(agent.post("v1/links", json=body), status, code)


def test_a_link_belongs_to_its_key_and_dies_with_it(workspace, agent, stranger):
    link, kept = share(workspace.agent("other"), expires_in=604800), share(agent)
    assert link["id"] not in agent.get("v1/links").text
    refused(agent.delete(f"v1/links/{link['id']}"), 404, "link_not_found")

    workspace.patch(keys=[{"name": "agent"}])

    eventually(lambda: stranger.head(link["url"]).status_code == 404, seconds=2)
    assert stranger.get(kept["url"]).text == "shared\n"
    eventually(lambda: cluster.attempt("get", "sharelink", link["id"]).returncode)


def test_a_declared_link(agent, stranger, declare):
    name = declare()
    url = eventually(lambda: status_of(name).get("url"))
    assert stranger.get(url).text == "shared\n"
    assert "kubectl" in refused(agent.delete(f"v1/links/{name}"), 409, "link_declared")

    cluster.kubectl("delete", "sharelink", name)
    declare()

    assert stranger.get(eventually(lambda: status_of(name).get("url"))).text == "shared\n"
    refused(stranger.get(url), 404, "link_not_found")


def test_a_declared_link_waits_for_its_workspace_and_cannot_point_outside(declare, new_workspace):
    for path in ("../x", "a/../../x", "/etc/passwd", "folder/"):
        assert "spec.path" in declare(path=path)

    name = declare(workspace="comes-later")
    eventually(lambda: status_of(name).get("state") == "Pending")
    new_workspace("comes-later", suspend=True)
    eventually(lambda: status_of(name)["state"] == "Active")


def test_a_workspace_has_at_most_500_links(new_workspace):
    agent = new_workspace(image=BUSYBOX).running().agent()
    agent.sh("touch report.txt")
    links = [share(agent) for _ in range(500)]

    refused(agent.post("v1/links", json={"path": "report.txt"}), 429, "too_many_links")
    ok(agent.delete(f"v1/links/{links[0]['id']}"))
    assert share(agent)["url"]
