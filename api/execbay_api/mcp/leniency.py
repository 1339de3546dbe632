"""The plain meaning of arguments as models and clients send them. What has none is left to be refused."""

import json
from typing import Any

import pydantic_core

from execbay_api.mcp.schemas import Schema

# What clients add to every call of their own accord.
_ADDED = {"toolCallId", "tool", "sessionId", "chatInput", "action", "random_string", "wait_for_previous"}
# Agents' own shell tools ask for a label for the user, and models send it out of habit.
_LABELS = {"description", "explanation"}
_NULL_WORDS = ("null", "None", "undefined")
# Here such a word may be meant, unless the client also wrote one where it can't be.
_FREE_TEXT = {"stdin", "text", "cwd", "path"}
_CLAMPED = {"wait", "max_bytes", "limit"}
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


def tidy(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    properties, required = schema["properties"], schema.get("required", [])
    given = _with_argv(given) if "argv" in properties else given
    optional = properties.keys() - required
    writes_null = any(given.get(name) in _NULL_WORDS for name in optional - _FREE_TEXT)
    tidied: dict[str, Any] = {}
    for name, value in given.items():
        if name not in properties:
            # Any other may be a wish, such as dry_run, that must not be dropped in silence.
            if not (name in _ADDED | _LABELS or name.startswith("_") or _is_empty(value) or value is None):
                tidied[name] = value
        elif name in required:
            tidied[name] = _converted(name, value, properties[name])
        elif value is None or (value in _NULL_WORDS and (writes_null or name not in _FREE_TEXT)):
            tidied[name] = None
        elif not _is_unused(name, value := _converted(name, value, properties[name]), properties[name]):
            tidied[name] = value
    # Empty input ends a command's, but nobody starts a shell to end it.
    if tidied.get("interactive") is True and tidied.get("stdin") == "":
        del tidied["stdin"]
    return tidied


def _with_argv(given: dict[str, Any]) -> dict[str, Any]:
    """Some agents' own shell tool takes its command as a list."""
    if isinstance(given.get("command"), list) and not given.get("argv"):
        return {**given, "command": None, "argv": given["command"]}
    return given


def _is_empty(value: Any) -> bool:
    return value in ("", [], {}, [""])


def _is_unused(name: str, value: Any, schema: Schema) -> bool:
    # An empty allow-list closes the network, and none opens all that the template does.
    if (name, value) in (("stdin", ""), ("allow", [])):
        return False
    if name == "end_line" and value == -1:
        return True
    is_zero = type(value) in (int, float) and value == 0
    return _is_empty(value) or (is_zero and (name == "timeout" or schema.get("minimum", 0) > 0))


def _converted(name: str, value: Any, schema: Schema) -> Any:
    match schema["type"]:
        case "string" if "enum" in schema and isinstance(value, str):
            return next((each for each in schema["enum"] if _spelling(each) == _spelling(value)), value)
        case "string" if name == "content" and isinstance(value, dict):
            # The client took a JSON file's text for an object.
            return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
        case "string" if name in ("glob", "exclude") and _is_words(value):
            return ",".join(value)
        case "string":
            return str(value) if type(value) is int else value
        case "boolean":
            return _BOOLEANS.get(str(value).strip().lower(), value)
        case "integer" | "number":
            return _number(name, _parsed(value), schema)
        case "array" if isinstance(value := _parsed(value), list):
            return [_word(each) for each in value]
        case "object" if isinstance(value := _parsed(value), dict):
            return {key: _word(each) for key, each in value.items() if each is not None}
        case "object" if name == "env" and _is_words(value) and all("=" in each for each in value):
            return dict(each.split("=", 1) for each in value)
        case _:
            return value


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _spelling(choice: str) -> str:
    return "".join(filter(str.isalnum, choice.lower())).removeprefix("sig")


def _parsed(value: Any) -> Any:
    try:
        return pydantic_core.from_json(value, allow_inf_nan=False) if isinstance(value, str) else value
    except ValueError:
        return value


def _number(name: str, value: Any, schema: Schema) -> Any:
    if type(value) not in (int, float):
        return value
    if name in _CLAMPED and value:
        value = min(max(value, schema["minimum"]), schema["maximum"])
    # Gemini has only one kind of number.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _word(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int | float) else value
