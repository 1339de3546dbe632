"""E2B's code interpreter SDK, sync and async, on the image and the template that we ship."""

import asyncio
import base64
import hashlib
import json
import os
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from e2b import InvalidArgumentException, NotFoundException, SandboxException, TimeoutException
from e2b_code_interpreter import E2B, AsyncSandbox, Sandbox
from e2b_code_interpreter.charts import ChartType

from tests.cluster import accounts, e2b_clients
from tests.cluster import kubectl as cluster
from tests.pages import blocks
from tests.waiting import eventually

FOREVER = "import time\nwhile True: time.sleep(0.05)"


@pytest.fixture(scope="module")
def account():
    with e2b_clients.new_account() as account:
        yield account


@pytest.fixture(scope="module")
def options(account):
    return e2b_clients.options(account) | {"request_timeout": 200}


@pytest.fixture(scope="module")
def sandbox(options):
    return E2B(**options).Sandbox.create(envs={"GIVEN": "at the start"}, timeout=1800)


@pytest.fixture
def context(sandbox):
    yield (context := sandbox.create_code_context())
    if context in sandbox.list_code_contexts():
        sandbox.remove_code_context(context)


def printed(execution):
    assert execution.error is None
    return "".join(execution.logs.stdout)


def refusal(call, *arguments, **options):
    with pytest.raises(SandboxException) as caught:
        call(*arguments, **options)
    assert type(caught.value) is SandboxException
    return str(caught.value)


def started(pool, sandbox, code, **options):
    """Returns the run's future, once the code has begun."""
    seen = []
    run = pool.submit(sandbox.run_code, f"print(flush=True)\n{code}", on_stdout=seen.append, **options)
    eventually(lambda: seen or run.done(), 90)
    return run


def test_state_lasts_from_one_call_to_the_next(sandbox):
    first = sandbox.run_code("kept = 20")
    second = sandbox.run_code("kept + 22", language="python", request_timeout=30, timeout=0)

    assert (first.text, first.results, first.error) == (None, [], None)
    assert (second.text, second.execution_count) == ("42", first.execution_count + 1)
    assert json.loads(second.to_json())["results"] == [{"text": "42"}]


def test_code_runs_as_the_user_at_home_with_the_sandboxs_variables_and_sudo(sandbox):
    code = """
import os
print(os.getcwd(), os.environ['GIVEN'], os.environ['E2B_SANDBOX'], os.environ['E2B_SANDBOX_ID'])
!whoami; sudo whoami; touch /workspace/a && echo ok
"""

    words = printed(sandbox.run_code(code)).split()

    assert words == ["/home/user", "at", "the", "start", "true", sandbox.sandbox_id, "user", "root", "ok"]


def test_a_command_under_sudo_keeps_its_variables_and_ends_at_its_time_out(account, sandbox):
    (name,) = (name for name, each in account.workspaces().items() if _is(each, sandbox))
    agent = account.at(name)

    page = agent.run(
        "sudo sh -c 'echo $GIVEN $HOME; (setsid sleep 8123 &); sleep 8124'", user="user", timeout=3
    )

    assert (page["output"], page["timed_out"]) == ("at the start /root\n", True)
    eventually(lambda: agent.count("sleep 8123") + agent.count("sleep 8124") == 0)


def _is(workspace, sandbox):
    return workspace["metadata"]["uid"].replace("-", "") == sandbox.sandbox_id


def test_output_comes_while_the_code_runs(sandbox):
    flag, out, err = f"/tmp/{secrets.token_hex(4)}", [], []
    code = f"""
import os, sys, time
print("é\\u2028one", flush=True)
while not os.path.exists({flag!r}): time.sleep(0.02)
print("two", file=sys.stderr)
"""

    def answer(message):
        out.append(message)
        sandbox.files.write(flag, "")

    execution = sandbox.run_code(code, on_stdout=answer, on_stderr=err.append, timeout=90)

    assert (printed(execution), "".join(execution.logs.stderr)) == ("é\u2028one\n", "two\n")
    assert [each.line for each in out + err] == execution.logs.stdout + execution.logs.stderr
    assert (out[0].error, err[0].error) == (False, True)
    assert abs(out[0].timestamp - time.time_ns()) < 300e9


def test_much_output_arrives_whole_also_from_a_child_process(sandbox):
    code = "import os\nfor n in range(2000): print(n, flush=True)\nprint('😀' * 300_000)"
    expected = "".join(f"{n}\n" for n in range(2000)) + "😀" * 300_000 + "\n"

    assert printed(sandbox.run_code(code)) == expected
    assert printed(sandbox.run_code("import os, time; os.system('echo child'); time.sleep(1)")) == "child\n"


def test_output_past_the_limit_interrupts_the_code(sandbox):
    flood = "from IPython.display import HTML\nwhile True: display(HTML('x' * 15_000_000))"

    execution = sandbox.run_code(flood)

    assert (execution.error.name, len(execution.results)) == ("OutputTooLarge", 4)
    assert sandbox.run_code("HTML('x' * 17_000_000)").error.name == "ResultTooLarge"


@pytest.mark.parametrize(
    ("code", "name", "value"),
    [
        ("print('before'); 1 / 0", "ZeroDivisionError", "division by zero"),
        ("def (", "SyntaxError", "invalid syntax"),
        ("input()", "StdinNotImplementedError", "raw_input"),
        ("raise ValueError('long' * 100_000)", "ValueError", "long"),
    ],
)
def test_an_error_is_a_result_and_the_next_call_works(sandbox, code, name, value):
    errors = []

    error = sandbox.run_code(code, on_error=errors.append).error

    assert (errors, error.name) == ([error], name)
    assert value in error.value
    assert name in error.traceback
    assert "\x1b" not in error.traceback
    assert sandbox.run_code("1 + 1").text == "2"


def test_a_plot_is_a_png_with_its_data(sandbox):
    code = "import matplotlib.pyplot as plt\nplt.plot([1, 2], [3, 5], label='a'); plt.title('T'); plt.show()"
    results = []

    execution = sandbox.run_code(code, on_result=results.append)

    (plot,) = execution.results
    assert (results, plot.is_main_result) == ([plot], False)
    assert base64.b64decode(plot.png).startswith(b"\x89PNG")
    assert (plot.chart.type, plot.chart.title) == (ChartType.LINE, "T")
    assert plot.chart.elements[0].points == [(1, 3), (2, 5)]
    (bars,) = sandbox.run_code("plt.bar(['x', 'y'], [1, 2]); plt.show()").results
    assert [(each.label, each.value) for each in bars.chart.elements] == [("x", 1), ("y", 2)]


def test_a_data_frame_is_text_html_and_columns(sandbox):
    code = "import pandas as pd\npd.DataFrame({'a': [1.5, None], 7: pd.to_datetime(['2020-01-02'] * 2)})"

    (frame,) = sandbox.run_code(code).results

    assert (frame.formats(), frame.is_main_result) == (["text", "html", "data"], True)
    assert "<table" in frame.html
    assert frame.data == {"a": [1.5, None], "7": ["2020-01-02 00:00:00"] * 2}


@pytest.mark.parametrize(
    ("code", "field", "value"),
    [
        ("'it is'", "text", "it is"),
        ("['quoted']", "text", "['quoted']"),
        ("{'a': [1]}", "json", {"a": [1]}),
        ("{'a': object}", "json", None),
        ("d.Markdown('# a')", "markdown", "# a"),
        ("d.Latex('$a$')", "latex", "$a$"),
        ("d.Javascript('a()')", "javascript", "a()"),
        ("d.SVG('<svg/>')", "svg", "<svg/>"),
        ("d.display({'image/jpeg': 'YQ=='}, raw=True)", "jpeg", "YQ=="),
        ("d.display({'application/pdf': 'YQ=='}, raw=True)", "pdf", "YQ=="),
        ("d.display({'text/csv': 'a,b'}, raw=True)", "extra", {"text/csv": "a,b"}),
    ],
)
def test_each_form_of_a_result(sandbox, code, field, value):
    execution = sandbox.run_code(f"import IPython.display as d\n{code}")

    assert (execution.error, execution.logs.stderr) == (None, [])
    assert [each[field] for each in execution.results] == [value]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import os; print(os.getenv('GIVEN'), os.getenv('NEW', '-'))"),
        ("bash", 'echo "$GIVEN" "${NEW:--}"'),
    ],
)
def test_variables_hold_for_one_run(sandbox, language, code):
    odd = "a'b\"\t$(c) \\ " + "x" * 5000

    during = sandbox.run_code(code, language=language, envs={"GIVEN": "other", "NEW": odd})
    after = sandbox.run_code(code, language=language)

    assert (printed(during), printed(after)) == (f"other {odd}\n", "at the start -\n")
    assert after.execution_count == during.execution_count + 1


def test_bash_keeps_its_state_and_reports_a_failure(sandbox):
    sandbox.run_code("kept=yes", language="bash")

    assert printed(sandbox.run_code("echo $kept", language="Bash")) == "yes\n"
    assert sandbox.run_code("(exit 3)", language="bash").error.value == "3"


def test_a_time_out_interrupts_the_code_and_keeps_the_state(sandbox):
    sandbox.run_code("spared = 'yes'")

    with pytest.raises(TimeoutException, match="Execution timed out"):
        sandbox.run_code(FOREVER, timeout=1, envs={"NEW": "1"})

    assert sandbox.run_code("import os; spared + os.getenv('NEW', '')", timeout=60).text == "yes"


def test_runs_take_turns_and_one_that_gave_up_waiting_never_runs(sandbox, context):
    flag = f"/tmp/{secrets.token_hex(4)}"
    waiting = f"import os, time\nwhile not os.path.exists({flag!r}): time.sleep(0.02)\norder = ['first']"
    with ThreadPoolExecutor() as pool:
        first = started(pool, sandbox, waiting, context=context)
        with pytest.raises(TimeoutException):
            sandbox.run_code("order.append('given up')", context=context, timeout=1)
        last = pool.submit(sandbox.run_code, "order", context=context)
        # Another context does not wait, and this is time enough to notice who has left.
        assert sandbox.run_code("import time; time.sleep(3); 1").text == "1"
        sandbox.files.write(flag, "")

    assert (first.result().error, last.result().text) == (None, "['first']")


def test_contexts_are_apart_and_are_listed_restarted_and_removed(sandbox):
    made = sandbox.create_code_context(cwd="/tmp", language="python", request_timeout=90)
    sandbox.run_code("own = 1", context=made)

    assert (made.language, made.cwd) == ("python", "/tmp")
    assert made in sandbox.list_code_contexts()
    assert sandbox.run_code("own").error.name == "NameError"
    with ThreadPoolExecutor() as pool:
        deaf = f"import signal; signal.signal(2, signal.SIG_IGN)\n{FOREVER}"
        stuck = started(pool, sandbox, deaf, context=made)
        sandbox.restart_code_context(made)
    assert stuck.result().error.name == "KernelEnded"
    assert sandbox.run_code("import os; os.getcwd(), 'own' in dir()", context=made).text == "('/tmp', False)"
    pid = sandbox.run_code("os.getpid()", context=made).text

    sandbox.remove_code_context(made.id)

    assert made not in sandbox.list_code_contexts()
    assert not sandbox.files.exists(f"/proc/{pid}")
    for call in (sandbox.remove_code_context, sandbox.restart_code_context):
        with pytest.raises(NotFoundException, match="no context"):
            call(made)
    with pytest.raises(NotFoundException, match="no context"):
        sandbox.run_code("1", context=made)


def test_a_kernel_that_dies_is_reported_and_replaced(sandbox, context):
    assert sandbox.run_code("import os; os._exit(1)", context=context).error.name == "KernelEnded"
    assert sandbox.run_code("1", context=context).execution_count == 1


def test_what_cannot_be_done_is_refused_with_its_cause(sandbox):
    assert "It has: bash, python" in refusal(sandbox.run_code, "1", language="java")
    assert "no kernel for 'javascript'" in refusal(sandbox.create_code_context, language="js")
    assert "/home/user/missing" in refusal(sandbox.create_code_context, cwd="missing")
    assert "contains =" in refusal(sandbox.run_code, "1", envs={"A=B": ""})
    assert "Bash has no variable" in refusal(sandbox.run_code, "1", language="bash", envs={"a;b": ""})
    assert "413" in refusal(sandbox.run_code, "#" * 5_000_000)
    with pytest.raises(InvalidArgumentException):
        sandbox.run_code("1", language="python", context=sandbox.list_code_contexts()[0])


def test_only_the_access_token_runs_code(sandbox, options):
    address = {"E2b-Sandbox-Id": sandbox.sandbox_id, "E2b-Sandbox-Port": "49999"}
    traffic = {"E2B-Traffic-Access-Token": sandbox.traffic_access_token}
    with httpx.Client(base_url=options["sandbox_url"], headers=address, trust_env=False, timeout=90) as http:
        assert http.get("contexts").status_code == 401
        assert http.get("contexts", headers=traffic).status_code == 200
        assert http.post("execute", json={"code": "1"}, headers=traffic).status_code == 401


def test_the_server_refuses_a_connection_without_its_token(sandbox):
    """A key with `ports` and without `exec` could make one."""
    code = """
import json, socket
with socket.create_connection(("127.0.0.1", 49999)) as connection:
    connection.sendall(b"wrong\\n")
    reply = json.load(connection.makefile())
reply["kind"]
"""
    assert sandbox.run_code(code).text == "token"


def test_each_run_leaves_an_audit_line_without_its_code(account, sandbox):
    code = f"password_{secrets.token_hex(3)} + 1"
    digest = hashlib.sha256(code.encode()).hexdigest()

    sandbox.run_code(code)

    def lines():
        return [each for each in accounts.audit_trail(account) if each["what"].get("sha256") == digest]

    (line,) = eventually(lines, every=0.5)
    assert (line["message"], line["result"], line["what"]["state"]) == ("code.run", "ok", "failed")
    assert code[:15] not in json.dumps(line)


async def test_the_async_sdk_does_the_same(sandbox, options):
    twin = await AsyncSandbox.connect(sandbox.sandbox_id, **options)
    made = await twin.create_code_context(cwd="/tmp", language="python", request_timeout=90)
    seen = []

    async def note(event):
        seen.append(type(event).__name__)

    handlers = dict.fromkeys(("on_stdout", "on_stderr", "on_result", "on_error"), note)
    code = "import os, sys\na = os.environ['A']; sys.stdout.write(a); sys.stderr.write(a); display(1); 1 / 0"
    execution = await twin.run_code(code, context=made, envs={"A": "b"}, request_timeout=60, **handlers)

    assert sorted(seen) == ["ExecutionError", "OutputMessage", "OutputMessage", "Result"]
    assert (execution.logs.stdout, execution.logs.stderr) == (["b"], ["b"])
    assert printed(await twin.run_code("echo hi", language="bash")) == "hi\n"
    with pytest.raises(TimeoutException):
        await twin.run_code(FOREVER, context=made, timeout=1)
    begun = asyncio.Event()
    run = twin.run_code(f"print(flush=True)\n{FOREVER}", context=made, on_stdout=lambda _: begun.set())
    cancelled = asyncio.create_task(run)
    await begun.wait()
    cancelled.cancel()
    assert (await twin.run_code("a", context=made, timeout=60)).text == "b"
    await twin.restart_code_context(made.id)
    assert (await twin.run_code("a", context=made)).error.name == "NameError"
    assert made in await twin.list_code_contexts()
    await twin.remove_code_context(made)
    with pytest.raises(NotFoundException):
        await twin.restart_code_context(made)
    with pytest.raises(InvalidArgumentException):
        await twin.run_code("1", language="python", context=made)
    with pytest.raises(SandboxException, match="no kernel for 'r'"):
        await twin.run_code("1", language="r")


def test_a_pause_keeps_files_and_no_context_and_a_kill_ends_a_run(options):
    sandbox = Sandbox.create(**options)
    sandbox.run_code("lost = open('note', 'w').write('kept')")
    (before,) = sandbox.list_code_contexts()

    sandbox.pause()
    with pytest.raises(TimeoutException, match="paused"):
        sandbox.run_code("1")
    sandbox.connect()

    assert sandbox.run_code("open('note').read(), 'lost' in dir()").text == "('kept', False)"
    with pytest.raises(NotFoundException, match="pauses"):
        sandbox.run_code("1", context=before)
    assert sandbox.run_code("import os; os.kill(os.getppid(), 9); input").error.name == "KernelEnded"
    with ThreadPoolExecutor() as pool:
        run = started(pool, sandbox, FOREVER)
        sandbox.kill()
    with pytest.raises(TimeoutException, match="killed"):
        run.result()


def test_an_image_without_kernels_and_a_key_without_exec_are_refused():
    with accounts.made() as maker:
        no_exec = maker.template(workspace={"keys": [{"name": "agent", "permissions": ["files"]}]})
        plain = maker.template()
        options = e2b_clients.options(maker.account(templates=[plain, no_exec]))

        assert "image has no Jupyter kernels" in refusal(Sandbox.create(plain, **options).run_code, "1")
        forbidden = Sandbox.create(no_exec, **options)
        assert "permission exec" in refusal(forbidden.run_code, "1")
        assert "permission exec" in refusal(forbidden.list_code_contexts)


def test_the_pages_example_runs_with_what_hack_in_sets(tmp_path):
    assert os.environ["E2B_API_URL"].startswith(accounts.public_url())
    assert cluster.get("account", "demo")["spec"].get("templates", []) == []
    (example,) = blocks("docs/e2b-run-code.md", "python")

    output = subprocess.check_output([sys.executable, "-c", example.content], cwd=tmp_path, text=True)

    assert output == "42\n"
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
