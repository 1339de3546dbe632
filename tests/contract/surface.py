"""All that a program can be written against, but for the SDK, as JSON.

At a release: python -m tests.contract.surface >tests/contract/released/COMMIT.json
"""

import argparse
import json
import re
from pathlib import Path

import yaml
from fastapi.routing import iter_route_contexts
from starlette.routing import Mount

from execbay.cli.main import build_parser
from execbay_api.app import build_app
from execbay_api.core.codes import Code
from execbay_api.core.settings import Settings
from execbay_api.mcp.tools import TOOLS
from execbay_api.services import Services
from execbay_crds import generate

CHART = Path("charts/execbay")


def surface():
    # Putting the parts together makes no request, so they need no cluster.
    app = build_app(Services(None, Settings(public_url="http://localhost", release_namespace="execbay")))
    document = app.openapi()
    requests, replies = {}, {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name = f"{method.upper()} {path}"
            requests[name] = _inlined(_request(operation), document)
            for status, reply in operation["responses"].items():
                if schema := _json_in(reply):
                    replies[f"{name} {status}"] = _inlined(schema, document)
    return {
        "routes": sorted(
            f"{method} {route.path}"
            for route in iter_route_contexts(app.routes)
            for method in route.methods or _any_method(route)
        ),
        "errors": {code: code.status for code in Code},
        "requests": requests,
        "replies": replies,
        "tools": {name: _arguments(tool) for name, tool in TOOLS.items()},
        "commands": dict(_commands(build_parser(with_owners=True), "execbay")),
        "resources": dict(map(_resource, generate.RESOURCES)),
        "values": {
            "chart": _inlined(schema := json.loads((CHART / "values.schema.json").read_text()), schema)
        },
        "default_values": yaml.safe_load((CHART / "values.yaml").read_text()),
    }


def _any_method(route):
    return () if isinstance(route.original_route, Mount) else ("GET", "POST", "DELETE")


def _json_in(part):
    return part.get("content", {}).get("application/json", {}).get("schema")


def _object(fields, required):
    return {"type": "object", "properties": fields, "required": required}


def _request(operation):
    parameters = {f"{each['in']}:{each['name']}": each for each in operation.get("parameters", [])}
    if schema := _json_in(body := operation.get("requestBody", {})):
        parameters["body"] = {**body, "schema": schema}
    return _object(
        {name: each["schema"] for name, each in parameters.items()},
        [name for name, each in parameters.items() if each.get("required")],
    )


def _arguments(tool):
    """What is accepted, which is more than the simplified schema that clients are shown."""
    schema = _inlined(whole := tool.arguments.model_json_schema(), whole)
    schema["properties"]["project_id"] = {"type": "string"}
    return schema


def _resource(resource):
    spec = generate.definition(resource)["spec"]
    (version,) = spec["versions"]
    names = [spec["names"]["plural"], *spec["names"].get("shortNames", []), *version.get("subresources", {})]
    schema = _inlined(version["schema"]["openAPIV3Schema"], None)
    schema["properties"]["(names)"] = {"enum": names}
    return f"{resource.__name__} {version['name']}", schema


def _commands(parser, name):
    """Each command's flags and arguments, as the fields of an object."""
    fields, required, positions = {}, [], iter(range(1, 100))
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, below in action.choices.items():
                yield from _commands(below, f"{name} {word}")
            continue
        counts = {None: [1], "?": [0, 1], "+": [1, 2], "*": [0, 1, 2], "...": [0, 1, 2]}
        schema = _object({"words": {"enum": counts.get(action.nargs, [action.nargs])}}, [])
        schema["properties"]["value"] = {"enum": list(action.choices)} if action.choices else {}
        spellings = action.option_strings or [f"argument {next(positions)}"]
        fields |= dict.fromkeys(spellings, schema)
        required += spellings[:1] * (action.required and action.nargs != "*")
    yield name, _object(fields, required)


def _inlined(schema, root, is_names=False):
    """With its references followed, and without the prose."""
    if isinstance(schema, list):
        return [_inlined(each, root) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if is_names:
        return {name: _inlined(each, root) for name, each in schema.items()}
    if "$ref" in schema:
        target = root
        for step in re.findall(r"/([^/]+)", schema["$ref"]):
            target = target[step]
        return _inlined(target | {key: value for key, value in schema.items() if key != "$ref"}, root)
    prose = ("title", "description", "examples", "message", "$schema", "$defs", "definitions")
    return {
        key: value if key == "default" else _inlined(value, root, key == "properties")
        for key, value in schema.items()
        if key not in prose
    }


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1, sort_keys=True))
