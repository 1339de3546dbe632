"""Writes docs/reference/ from the CRDs and from the comments in the chart's values."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from devenv.paths import ROOT
from execbay_crds import generate
from execbay_crds.meta import GROUP, VERSION, Manifest

_BOUNDS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "maxItems": "at most {} items",
    "maxProperties": "at most {} entries",
    "maxLength": "at most {} characters",
}


def pages() -> dict[Path, str]:
    folder = ROOT / "docs" / "reference"
    return {folder / "resources.md": _resources(), folder / "values.md": _values()}


def _resources() -> str:
    lines = [
        "# Every field",
        "",
        f"`hack/generate` writes this page from the CRDs. Every kind is namespaced, in `{GROUP}/{VERSION}`.",
    ]
    for resource in generate.RESOURCES:
        schema = generate.definition(resource)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        lines += ["", f"## {resource.__name__}", "", _prose(schema["description"]), ""]
        lines += ["| Field | Type | Default | Meaning |", "|---|---|---|---|"]
        for part in ("spec", "status"):
            lines += _field_rows(schema["properties"].get(part, {}), part)
    return "\n".join(lines) + "\n"


def _field_rows(schema: Manifest, path: str) -> Iterator[str]:
    if "externalDocs" in schema:
        return
    if "items" in schema:
        yield from _field_rows(schema["items"], f"{path}[]")
    for name, field in schema.get("properties", {}).items():
        default = "required" if name in schema.get("required", ()) else ""
        if field.get("default", {}) != {}:
            default = _code(field["default"])
        yield f"| `{path}.{name}` | {_type(field)} | {default} | {_prose(field['description'])} |"
        yield from _field_rows(field, f"{path}.{name}")


def _type(field: Manifest) -> str:
    if "enum" in field:
        return " or ".join(f"`{each}`" for each in field["enum"])
    if "items" in field:
        name = f"list of {_type(field['items']).partition(',')[0]}"
    else:
        name = "time" if field.get("format") == "date-time" else field.get("type", "quantity")
    return ", ".join([name, *(text.format(field[key]) for key, text in _BOUNDS.items() if key in field)])


def _values() -> str:
    text = (ROOT / "charts" / "execbay" / "values.yaml").read_text()
    tree = yaml.compose(text)
    assert tree is not None
    lines = [
        "# The chart's values",
        "",
        "`hack/generate` writes this page from `values.yaml`. A misspelled value fails the install.",
        "",
        "| Value | Default | Meaning |",
        "|---|---|---|",
        *_value_rows(tree, yaml.safe_load(text), text.splitlines(), ""),
    ]
    return "\n".join(lines) + "\n"


def _value_rows(node: yaml.Node, values: Manifest, lines: list[str], prefix: str) -> Iterator[str]:
    for key, child in node.value:
        above = (line.strip() for line in reversed(lines[: key.start_mark.line]))
        comment = [line[1:] for line in itertools.takewhile(lambda line: line.startswith("#"), above)]
        path, value = prefix + key.value, values[key.value]
        if comment:
            yield f"| `{path}` | {_code(value)} | {_prose(' '.join(reversed(comment)))} |"
        elif value and isinstance(value, dict):
            yield from _value_rows(child, value, lines, f"{path}.")
        else:
            raise ValueError(f"{path} needs a comment in values.yaml.")


def _code(value: Any) -> str:
    return f"`{json.dumps(value)}`"


def _prose(text: str) -> str:
    """Outside code, Markdown would take these characters for its own."""
    escaped = re.sub(r"`[^`]*`|([<*])", lambda found: f"\\{found[1]}" if found[1] else found[0], text)
    return " ".join(escaped.split()).replace("|", r"\|")


if __name__ == "__main__":
    for file, content in pages().items():
        file.write_text(content)
