"""Reads what a page's form has sent, and refuses it in words that can stand beside the field."""

from collections.abc import Mapping
from typing import TypeVar

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError

_Model = TypeVar("_Model", bound=BaseModel)


class FormError(ApiError):
    def __init__(self, fields: Mapping[str, str], code: Code = Code.INVALID_REQUEST) -> None:
        super().__init__(code, " ".join(fields.values()))
        self.fields = fields


def parsed(model: type[_Model], values: object, wrong: Mapping[str, str]) -> _Model:
    """`wrong` says by field what a good value is like."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = {str(next(iter(each["loc"]), ""))[:80]: each for each in error.errors()}
        raise FormError({name: _plain(each, wrong.get(name)) for name, each in problems.items()}) from None


async def respond(_: Request, error: Exception) -> Response:
    assert isinstance(error, FormError)
    return JSONResponse({"error": error.code, "message": error.message, "fields": error.fields}, error.status)


def _plain(problem: ErrorDetails, given: str | None) -> str:
    if problem["type"] == "missing":
        return "Fill this in."
    if given:
        return given
    if problem["type"] == "string_pattern_mismatch":
        return "This has a character that it can't have."
    text = problem["msg"].removeprefix("Value error, ").removesuffix(".")
    return f"{text[:1].upper()}{text[1:]}."
