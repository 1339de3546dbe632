"""MCP over plain HTTP, so that a test can send what the SDK's client would not."""

import json

from tests.cluster.agent import ok

TEXT_BYTES = 32 * 1024


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


class Tools:
    def __init__(self, agent):
        self._agent = agent

    def result(self, name, /, **arguments):
        result = ok(self._agent.post("mcp", json=rpc("tools/call", name=name, arguments=arguments)))["result"]
        assert len(result["content"][0]["text"].encode()) <= arguments.get("max_bytes", TEXT_BYTES)
        return result

    def both(self, name, /, **arguments):
        """What a model reads, and what a program gets."""
        result = self.result(name, **arguments)
        assert not result["isError"], result
        return json.loads(result["content"][0]["text"]), result["structuredContent"]

    def call(self, name, /, **arguments):
        return self.both(name, **arguments)[0]

    def refused(self, name, code, /, **arguments):
        """Returns the error's message."""
        result = self.result(name, **arguments)
        assert (result["isError"], result["structuredContent"].get("error")) == (True, code), result
        return result["structuredContent"]["message"]

    def pages(self, name, argument, **arguments):
        pages = [self.call(name, **arguments)]
        while (following := pages[-1].get(f"next_{argument}")) is not None:
            assert f"{argument}={following}" in pages[-1]["read_on"]
            pages.append(self.call(name, **{**arguments, argument: following}))
        return pages
