"""An agent of the OpenAI Agents SDK on its E2B back end. It prints what its scripted model was told."""

import asyncio
import json
import os
import re

from agents import RunConfig, Runner, set_tracing_disabled
from agents.extensions.sandbox.e2b import E2BSandboxClient, E2BSandboxClientOptions
from agents.sandbox import Manifest, SandboxAgent, SandboxRunConfig
from agents.sandbox.entries import File
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseCustomToolCall

PATCH = """*** Begin Patch
*** Update File: sum.py
@@
-print(20 - 22)
+print(20 + 22)
*** End Patch"""


def told(call):
    return [each["output"] for each in call.input if each.get("type", "").endswith("_output")]


def answer_the_prompt(call):
    session = int(re.search(r"session ID (\d+)", told(call)[-1])[1])
    arguments = {"session_id": session, "chars": "world\nexit\n", "yield_time_ms": 30_000}
    return [function_call("write_stdin", arguments, call_id="4")]


async def main():
    assert os.environ["E2B_API_URL"].startswith("http://127.0.0.1:")
    set_tracing_disabled(True)
    prompt = {"cmd": "read name; echo hello $name", "tty": True, "yield_time_ms": 250}
    model = ScriptedModel(
        [
            [ResponseCustomToolCall(type="custom_tool_call", name="apply_patch", input=PATCH, call_id="1")],
            [function_call("exec_command", {"cmd": "python sum.py", "yield_time_ms": 30_000}, call_id="2")],
            [function_call("exec_command", prompt, call_id="3")],
            ModelStep.respond(answer_the_prompt),
            [assistant_message("done")],
        ]
    )
    manifest = Manifest(entries={"sum.py": File(content=b"print(20 - 22)\n")})
    agent = SandboxAgent(name="fixer", model=model, default_manifest=manifest)
    sandbox = SandboxRunConfig(client=E2BSandboxClient(), options=E2BSandboxClientOptions(sandbox_type="e2b"))

    result = await Runner.run(
        agent, "Fix the sum.", run_config=RunConfig(sandbox=sandbox, tracing_disabled=True)
    )

    print(json.dumps({"answer": result.final_output, "told": told(model.calls[-1])}))


asyncio.run(main())
