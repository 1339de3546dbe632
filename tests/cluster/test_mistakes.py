"""Mistakes in a URL or a method are named."""

import pytest

from tests.cluster.agent import ok, refused
from tests.cluster.workspaces import BUSYBOX


@pytest.fixture(scope="module")
def workspace(module_workspace):
    workspace = module_workspace(image=BUSYBOX).running()
    ok(workspace.agent().put("files/report", content="text"))
    return workspace


@pytest.mark.parametrize(
    ("url", "named"),
    [
        ("files/?limt=1&limit=2", "limt"),
        ("v1/me?verbose&a%0D%0Ab%22=1", "verbose, a%0D%0Ab%22"),
        ("report?archive=tar.gz", "archive"),
        ("files/?limit=2", None),
        ("v1/fs?path=report&user=root", None),
        ("?path=folder", None),
    ],
)
def test_an_unknown_query_parameter_is_named_in_a_warning(agent, url, named):
    reply = agent.get(url)

    assert reply.is_success
    assert reply.headers.get("Warning") == (
        named and f'299 execbay "Unknown query parameters are ignored: {named}"'
    )


@pytest.mark.parametrize(
    ("method", "url", "allowed"),
    [
        ("GET", "v1/exec", "POST, DELETE"),
        ("PUT", "v1/links", "GET, POST"),
        ("POST", "v1/sessions/x", "GET, DELETE"),
        ("DELETE", "v1/fs", "GET, PUT"),
        ("POST", "health", "GET, HEAD"),
    ],
)
def test_a_wrong_method_is_told_the_right_ones(agent, method, url, allowed):
    reply = agent.request(method, url)

    assert refused(reply, 405, "method_not_allowed") == f"This route takes no {method}. It takes {allowed}."
    assert reply.headers["Allow"] == allowed


def test_only_a_files_path_is_pointed_to_the_file_routes(agent):
    assert "/files/" in refused(agent.put("report", content="x"), 405, "method_not_allowed")
