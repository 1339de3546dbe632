import asyncio
import socket

from execbay_executor.network.clients import environment
from execbay_executor.network.probe import reaches


def test_a_listener_is_reached_even_if_it_never_accepts():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

        assert asyncio.run(reaches(["127.0.0.2", "127.0.0.1"], port))
        assert not asyncio.run(reaches(["127.0.0.2"], port))


def test_a_workspace_chooses_what_bypasses_the_proxy_but_not_the_proxy():
    env = environment("http://ours", {"https_proxy": "http://theirs", "NO_PROXY": "db", "TZ": "UTC"})

    assert (env["https_proxy"], env["no_proxy"], env["TZ"]) == ("http://ours", "db", "UTC")
    assert environment(None, {"TZ": "UTC"}) == {"TZ": "UTC"}
