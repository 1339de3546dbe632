import pytest

import execbay


@pytest.fixture(scope="module")
def client(workspace):
    with execbay.Client(*workspace.credentials()) as client:
        yield client


def test_it_finds_the_workspace_in_the_environment():
    with execbay.Client() as client:
        assert client.run("hostname").output.startswith("demo-")


def test_it_follows_a_command_to_its_end(client):
    result = client.run("seq 200000; cat >&2; exit 4", stdin="é", split=True)

    assert result.stdout.split() == [str(n) for n in range(1, 200_001)]
    assert (result.stderr, result.exit_code, result.truncated) == ("é", 4, False)


def test_it_reads_while_the_command_writes(client):
    result = client.run("for i in $(seq 12); do head -c 500000 /dev/zero; sleep 0.2; done")

    assert (len(result.output_bytes), result.truncated) == (6_000_000, False)


def test_its_options_reach_the_command(client):
    result = client.run(
        ["sh", "-c", "echo $PWD $A $USER; sleep 9"], cwd="/tmp", env={"A": "b"}, user="nobody", timeout=0.5
    )

    assert (result.output, result.timed_out) == ("/tmp b nobody\n", True)


def test_it_keeps_only_the_end_of_a_long_output(client):
    result = client.run("seq 200000", max_output=7)

    assert (result.output, result.truncated) == ("200000\n", True)


def test_its_errors_are_typed(client, new_workspace):
    with pytest.raises(execbay.ApiError) as refusal:
        client.run("true", cwd="/no/such")
    assert (refusal.value.status, refusal.value.code) == (422, "invalid_request")

    with execbay.Client(*new_workspace().credentials()) as doomed, pytest.raises(execbay.CommandLostError):
        doomed.run("kill 1; sleep 300")

    with (
        execbay.Client("http://127.0.0.1:9", "key", retry_seconds=0.2) as nowhere,
        pytest.raises(execbay.UnreachableError),
    ):
        nowhere.run("true")
