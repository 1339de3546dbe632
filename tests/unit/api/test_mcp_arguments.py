import pytest
from pydantic import ValidationError

from execbay_api.mcp.leniency import tidy
from execbay_api.mcp.tools import TOOLS

# What `Schema` in Google's SDK for Gemini has, and the Developer API takes.
GEMINI_KEYWORDS = {
    *("type", "format", "title", "description", "nullable", "default", "enum", "items", "properties"),
    *("required", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern"),
}
COMMAND = {"command": "true"}


def understood(name, given):
    tool = TOOLS[name]
    return tool.arguments.model_validate(tidy(given, tool.schema)).model_dump(exclude_defaults=True)


def parts(schema):
    yield schema
    for child in [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]:
        yield from parts(child)


@pytest.mark.parametrize("name", TOOLS)
def test_a_schema_is_within_geminis_subset_and_has_every_argument(name):
    tool = TOOLS[name]

    for part in parts(tool.schema):
        assert part.keys() <= GEMINI_KEYWORDS
        assert part["type"] in ("string", "integer", "number", "boolean", "array", "object")
        assert ("items" in part) == (part["type"] == "array")
        assert all(isinstance(choice, str) for choice in part.get("enum", []))
    assert tool.schema["properties"].keys() >= {*tool.arguments.model_fields, "project_id"}


@pytest.mark.parametrize("unused", ["", [], {}, "null", "None"])
def test_every_unused_field_may_be_filled_in(unused):
    needed = {"exec": COMMAND, "executor_run": COMMAND, "executor_ssh_run": {**COMMAND, "host_ref": "a"}}
    needed["port_open"] = {"port": 80}
    needed["request_access"] = {"capability": "executor.run"}
    for name, tool in TOOLS.items():
        given = dict.fromkeys(tool.schema.get("required", []), "a") | needed.get(name, {})
        filled = dict.fromkeys(tool.arguments.model_fields.keys() - {"stdin", "timeout"}, unused)

        assert understood(name, filled | given) == understood(name, given), name


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        (
            "exec",
            {**COMMAND, "wait": "3", "cols": 100.0, "tty": "True"},
            {"wait": 3, "cols": 100, "tty": True},
        ),
        ("exec", {**COMMAND, "wait": 60, "timeout": 0, "rows": "0", "argv": "[]"}, {}),
        ("exec", {**COMMAND, "wait": -1, "timeout": "null"}, {"wait": 0, "timeout": None}),
        (
            "exec",
            {**COMMAND, "env": {"A": 1, "B": True, "C": None, "D": ""}},
            {"env": {"A": "1", "B": "true", "D": ""}},
        ),
        ("exec", {**COMMAND, "toolCallId": "call_1", "_sessionID": "s", "other": ""}, {}),
        ("exec", {**COMMAND, "stdin": "", "cwd": "null"}, {"stdin": "", "cwd": "null"}),
        ("exec", {**COMMAND, "stdin": "null", "cwd": "null", "user": "null"}, {}),
    ],
)
def test_a_commands_options_have_their_plain_meaning(name, given, meant):
    assert understood(name, given) == COMMAND | meant


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("exec", {"command": "", "argv": '["sleep", 1, ""]'}, {"argv": ["sleep", "1", ""]}),
        ("exec", {"command": ["ls", "-l"]}, {"argv": ["ls", "-l"]}),
        ("exec", {"command": "[ 1 ]"}, {"command": "[ 1 ]"}),
        ("exec", {**COMMAND, "description": "Say hi", "env": ["A=b=c"]}, {**COMMAND, "env": {"A": "b=c"}}),
        ("file_read", {"path": "a", "start_line": 0, "end_line": -1}, {"path": "a"}),
        ("file_search", {"pattern": "a", "glob": ["*.py", "*.js"]}, {"pattern": "a", "glob": "*.py,*.js"}),
        ("exec", {"interactive": 1, "stdin": ""}, {"interactive": True}),
        ("exec_input", {"id": "a", "signal": "sigint", "text": 5}, {"id": "a", "signal": "INT", "text": "5"}),
        ("file_write", {"path": "a", "content": "", "encoding": "UTF8"}, {"path": "a", "content": ""}),
        ("file_write", {"path": 1, "content": "null"}, {"path": "1", "content": "null"}),
        ("file_write", {"path": "a", "content": {"b": 1}}, {"path": "a", "content": '{\n  "b": 1\n}\n'}),
        ("file_delete", {"path": "a", "recursive": "false"}, {"path": "a"}),
        ("executor_job", {"job_id": "a", "offset": "0"}, {"job_id": "a", "offset": 0}),
    ],
)
def test_other_arguments_have_their_plain_meaning(name, given, meant):
    assert understood(name, given) == meant


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("exec", {**COMMAND, "dry_run": True}),
        ("exec", {**COMMAND, "wait": "NaN"}),
        ("exec", {**COMMAND, "cols": 1.5}),
        ("exec", {"argv": "ls -l"}),
        ("exec", {**COMMAND, "env": ["A"]}),
        ("executor_run", {**COMMAND, "timeout": "301"}),
        ("file_delete", {"path": "a", "recursive": "maybe"}),
        ("file_write", {"path": "a", "content": None}),
        ("file_write", {"path": "a", "content": []}),
        ("file_edit", {"path": "a", "old_text": "b", "new_text": None}),
    ],
)
def test_what_has_no_plain_meaning_is_refused(name, given):
    with pytest.raises(ValidationError):
        understood(name, given)
