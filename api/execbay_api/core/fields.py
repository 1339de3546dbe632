"""Building blocks of request and reply bodies."""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer, model_validator

from execbay_crds.meta import rfc3339


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


NoNul = AfterValidator(_without_nul)
# Resources capitalise a state, and replies do not.
Lowered = BeforeValidator(str.lower)
StateWord = Annotated[Literal["starting", "running", "stopping", "stopped", "failed"], Lowered]
Time = Annotated[datetime, PlainSerializer(rfc3339, when_used="json")]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)
    meaningful_nulls: ClassVar[Collection[str]] = ()

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, body: Any) -> Any:
        """Generated clients and language models send null for what they don't set."""
        if not isinstance(body, dict) or None not in body.values():
            return body
        optional = cls.model_fields.keys() - cls.meaningful_nulls
        return {name: value for name, value in body.items() if value is not None or name not in optional}


class ReplyBody(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)
