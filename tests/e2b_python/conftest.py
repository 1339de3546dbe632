"""For release 2.20 of E2B's Python SDK, in its own environment. test_e2b_other_clients.py runs it."""

import asyncio
import inspect
import os
import secrets
import threading
import types

import e2b
import pytest

assert os.environ["E2B_API_URL"].startswith("http://127.0.0.1:")
assert os.environ["E2B_SANDBOX_URL"].startswith("http://127.0.0.1:")
assert ".localhost:" in os.environ["E2B_DOMAIN"]

LOOP = asyncio.new_event_loop()
threading.Thread(target=LOOP.run_forever, daemon=True).start()


class Blocking:
    """Awaits what the async SDK returns, so that one test serves both."""

    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        return _blocking(getattr(self._target, name))

    def __call__(self, *arguments, **options):
        async def call():
            result = self._target(*arguments, **options)
            result = await result if inspect.isawaitable(result) else result
            return [each async for each in result] if hasattr(result, "__anext__") else result

        return _blocking(asyncio.run_coroutine_threadsafe(call(), LOOP).result())


def _blocking(value):
    return Blocking(value) if callable(value) or "async" in type(value).__module__ else value


@pytest.fixture(scope="session", params=["sync", "async"])
def sdk(request):
    names = ("Sandbox", "Template", "Volume")
    if request.param == "sync":
        return types.SimpleNamespace(is_async=False, **{name: getattr(e2b, name) for name in names})
    return types.SimpleNamespace(
        is_async=True, **{name: Blocking(getattr(e2b, f"Async{name}")) for name in names}
    )


@pytest.fixture(scope="session")
def shared():
    with e2b.Sandbox.create(
        timeout=900, metadata={"shared": "yes"}, envs={"GIVEN": "1"}, secure=True, request_timeout=200
    ) as made:
        yield made


@pytest.fixture(scope="session")
def sandbox(sdk, shared):
    return sdk.Sandbox.connect(shared.sandbox_id)


@pytest.fixture
def folder(shared):
    shared.files.make_dir(path := f"/home/user/{secrets.token_hex(4)}")
    return path
