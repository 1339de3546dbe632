from urllib.parse import unquote

import pytest

from execbay_crds import upstream
from execbay_crds.egress import Egress
from execbay_crds.upstream import LoginError, UpstreamProxy
from execbay_gateway import configuration
from execbay_gateway.settings import Settings
from execbay_gateway.upstreams import Peer, Upstream

PROXY = UpstreamProxy(url="http://proxy.test:3128", no_proxy=["a.test", ".b.test", "*.c.test", "10.1.0.0/16"])


@pytest.mark.parametrize(
    "host", ["a.test", "X.A.test.", "b.test", "x.b.test", "x.c.test", "10.1.2.3", "hook.team.svc"]
)
def test_no_proxy_reads_as_it_does_elsewhere(host):
    assert not PROXY.carries(host)


@pytest.mark.parametrize("host", ["nota.test", "a.test.example", "10.2.0.1", "[2001:db8::1]"])
def test_all_else_is_carried(host):
    assert PROXY.carries(host)


@pytest.mark.parametrize(
    ("egress", "proxies", "name", "is_refused"),
    [
        ({}, [], None, False),
        ({}, ["lab"], None, False),
        ({}, ["default", "lab"], "default", False),
        ({"upstreamProxy": "lab"}, ["default", "lab"], "lab", False),
        ({"upstreamProxy": "gone"}, ["default"], "gone", True),
        ({"fixedIP": True}, ["default"], None, False),
        ({"fixedIP": True, "upstreamProxy": "lab"}, ["lab"], None, True),
    ],
)
def test_which_proxy_a_workspace_has(egress, proxies, name, is_refused):
    given = (Egress.model_validate(egress), dict.fromkeys(proxies, PROXY))

    assert (upstream.name_for(*given), upstream.refusal(*given) is not None) == (name, is_refused)


def rendered_with(folder, username, password):
    (folder / "username").write_bytes(username)
    (folder / "password").write_bytes(password)
    proxies = {"default": PROXY.model_copy(update={"login_folder": folder})}
    settings = Settings(exit_host="{}", pod_ip="10.0.0.1", node_ip="10.0.0.2", upstream_proxies=proxies)
    return configuration.render(
        folder, settings, {}, {"default": Peer(["192.0.2.1"], proxies["default"].read_login())}
    )


def test_a_login_is_one_word_to_squid(tmp_path):
    password = 'a b#"c%41:$(é)'
    words = rendered_with(tmp_path, b"CORP\\me\n", password.encode() + b"\n").split()

    assert [unquote(each) for each in words if each.startswith("login=")] == [f"login=CORP\\me:{password}"]


@pytest.mark.parametrize(
    ("username", "password"),
    [(b"", b"hidden"), (b"*", b"hidden"), (b"a:b", b"hidden"), (b"a", b"hidden\nx"), (b"a", b"hidden" * 30)],
)
def test_a_login_that_squid_would_mistake_is_refused_and_not_quoted(tmp_path, username, password):
    with pytest.raises(LoginError, match="The Secret for the upstream proxy") as ending:
        rendered_with(tmp_path, username, password)

    assert "hidden" not in str(ending.value)


async def test_a_login_follows_its_secret_while_that_is_sound(tmp_path):
    (tmp_path / "username").write_text("me")
    (password := tmp_path / "password").write_text("first")
    watched, seen = Upstream(UpstreamProxy(url="http://192.0.2.1", login_folder=tmp_path)), []

    for text in ("two\nlines", "second"):
        password.write_text(text)
        seen.append(await watched.look())

    assert seen == [(["192.0.2.1"], ("me", "first")), (["192.0.2.1"], ("me", "second"))]
