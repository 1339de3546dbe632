from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from execbay_api.core.fields import NoNul, RequestBody
from execbay_api.features.commands.models import Variables

RESULT_BYTES = 16 * 2**20

ShortName = Annotated[str, Field(max_length=128)]
Folder = Annotated[str, Field(max_length=4096), NoNul]


class RunRequest(RequestBody):
    code: str
    context_id: ShortName | None = None
    language: ShortName | None = None
    env_vars: Variables = {}

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if self.context_id and self.language:
            raise ValueError("send context_id or language, not both")
        return self


class ContextRequest(RequestBody):
    language: ShortName | None = None
    cwd: Folder | None = None


class Context(BaseModel):
    id: Annotated[str, Field(pattern=r"^[-0-9a-f]{36}$")]
    language: ShortName
    cwd: Folder


class Printed(BaseModel):
    type: Literal["stdout", "stderr"]
    text: str


class Failure(BaseModel):
    """The code has raised, or its kernel has given up."""

    type: Literal["error"] = "error"
    name: str
    value: str
    traceback: str = ""


class Count(BaseModel):
    type: Literal["count"]
    count: int


class ResultPiece(NamedTuple):
    """Of a result's JSON, on one line. It may be large, so it is passed on unread."""

    data: bytes
    is_last: bool


# None says that the code still runs.
Event = Printed | Failure | Count | ResultPiece | None
