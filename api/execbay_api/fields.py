"""Building blocks of request and reply bodies."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainSerializer

from execbay_crds.meta import rfc3339


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


NoNul = AfterValidator(_without_nul)
Time = Annotated[datetime, PlainSerializer(rfc3339, when_used="json")]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class ReplyBody(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)
