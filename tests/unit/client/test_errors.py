import re
from pathlib import Path

import pytest

import execbay
from execbay import errors
from execbay_api.core.codes import Code
from execbay_api.core.errors import StartingError

# What a program that was written for the first release catches.
RELEASED = {
    **dict.fromkeys((400, 413, 415, 416, 422), execbay.InvalidRequestError),
    401: execbay.AuthenticationError,
    403: execbay.ForbiddenError,
    404: execbay.NotFoundError,
    **dict.fromkeys((409, 412, 423), execbay.ConflictError),
    **dict.fromkeys((429, 502, 503, 504), execbay.BusyError),
}


@pytest.mark.parametrize(
    ("code", "status"),
    [*[(code.value, code.status) for code in Code], *(("http_error", each) for each in (302, 418, 504, 521))],
)
def test_each_refusal_has_a_class_of_its_own(code, status):
    error = errors.refusal(status, code, "Why.", 0)

    assert type(error) is not execbay.ApiError
    assert isinstance(error, RELEASED.get(status, execbay.ApiError))


def test_a_slow_start_is_caught_as_it_was_in_the_first_release():
    starting = StartingError("The pod is starting.")

    error = errors.refusal(starting.status, starting.code, starting.message, 1)

    assert type(error) is execbay.ExecutorStartingError
    assert (error.code, isinstance(error, execbay.ExecutorOffError)) == ("executor_not_ready", True)
    assert not isinstance(error, execbay.BusyError)


def test_every_class_is_exported_and_has_the_one_base():
    classes = {name: each for name, each in vars(errors).items() if name.endswith("Error")}

    assert classes.keys() - set(execbay.__all__) == set()
    assert all(issubclass(each, execbay.ExecbayError) for each in classes.values())


def test_the_sdk_never_raises_the_bare_base():
    """The `execbay` command may, since it only prints the message."""
    sources = [path for path in Path(execbay.__file__).parent.rglob("*.py") if path.parent.name != "cli"]

    assert sources
    assert [
        path.name for path in sources if re.search(r"(?<!class )\bExecbayError\(", path.read_text())
    ] == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"key": "key"},
        {"url": "http://host"},
        {"url": "host", "key": "key"},
        {"url": "http://host:port", "key": "key"},
        {"url": "http://host", "key": "é"},
        {"url": "http://host", "password": "of no workspace"},
    ],
)
def test_a_client_that_cannot_work_is_refused_at_once(arguments, monkeypatch):
    for name in ("EXECBAY_URL", "EXECBAY_KEY"):
        monkeypatch.delenv(name, raising=False)

    with pytest.raises(execbay.ConfigurationError):
        execbay.Client(**arguments)
