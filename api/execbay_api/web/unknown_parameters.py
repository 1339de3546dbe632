"""Names query parameters that a route ignores. Programs may send them, so they can't be refused."""

from urllib.parse import parse_qsl, quote

from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Scope

_NAMED = 5
_NAME_CHARACTERS = 40


def warning_headers(scope: Scope) -> list[tuple[bytes, bytes]]:
    if not scope["query_string"] or (known := _known(scope.get("route"))) is None:
        return []
    given = dict(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True))
    unknown = [quote(name[:_NAME_CHARACTERS], safe="") for name in given if name not in known][:_NAMED]
    text = f'299 execbay "Unknown query parameters are ignored: {", ".join(unknown)}"'
    return [(b"warning", text.encode())] if unknown else []


def _known(route: object) -> set[str] | None:
    """None for the pages, which read their query themselves."""
    if not isinstance(route, APIRoute):
        return set()
    if not route.include_in_schema:
        return None
    names: set[str] = set()
    for parameter in route.dependant.query_params:
        model = parameter.field_info.annotation
        is_model = isinstance(model, type) and issubclass(model, BaseModel)
        fields = model.model_fields if model and is_model else {parameter.alias: parameter.field_info}
        names.update(field.alias or name for name, field in fields.items())
    return names
