"""Tools' schemas, in the part of JSON Schema that every model's client takes. Gemini's is the smallest.

They only describe: the arguments' models validate.
"""

from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_KEYWORDS = {
    *("type", "description", "enum", "default", "required", "pattern"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
}
# Clients in JavaScript round a larger number.
_LARGEST = 2**53


def of(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    return _plain(schema, schema.get("$defs", {}))


def _plain(schema: Schema, definitions: Schema) -> Schema:
    if "$ref" in schema:
        schema = {**definitions[schema["$ref"].rpartition("/")[2]], **schema}
    choices = schema.get("anyOf", [])
    # Of a union the first type is named, and the others are still taken.
    plain = next((_plain(each, definitions) for each in choices if each.get("type") != "null"), {})
    plain |= {word: value for word, value in schema.items() if word in _KEYWORDS and value is not None}
    if {"type": "null"} in choices:
        plain["nullable"] = True
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if schema.get(exclusive, _LARGEST) < _LARGEST:
            plain[inclusive] = schema[exclusive]
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {name: _plain(each, definitions) for name, each in schema["properties"].items()}
    return plain
