"""The one shape of every error: a code for programs, and a message that says what to do."""

from collections.abc import Mapping

from pydantic import BaseModel

from execbay_api.core.codes import Code
from execbay_executor.protocol.errors import Refusal, RefusalError


class ErrorReply(BaseModel):
    error: str
    message: str


class ApiError(Exception):
    def __init__(self, code: Code, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = code.status
        self.headers = {**({"Retry-After": "1"} if self.status in (429, 503) else {}), **(headers or {})}

    @classmethod
    def from_refusal(cls, refusal: RefusalError) -> "ApiError":
        if refusal.code is Refusal.RESTART_REQUIRED:
            # Said here, since a supervisor that is too old may not know the route.
            cause = refusal.message[:900].removesuffix(" Restart it.")
            return cls(Code.RESTART_REQUIRED, f"{cause} POST /v1/restart renews it.")
        code = Code.__members__.get(refusal.code.name)
        return cls(code, refusal.message[:1000]) if code else bad_reply("its refusal is out of place")


class StartingError(ApiError):
    """Nothing was done, and the same call will do once the pod is up.

    It keeps the code of an executor that is off, since programs look for that. The status tells them apart.
    """

    def __init__(self, cause: str) -> None:
        message = f"The workspace is still starting, so repeat this call. {cause}"
        super().__init__(Code.EXECUTOR_NOT_READY, message, {"Retry-After": "1"})
        self.cause = cause
        self.status = 503


def bad_reply(cause: str) -> ApiError:
    return ApiError(
        Code.BAD_EXECUTOR_REPLY, f"The executor broke the protocol ({cause}). POST /v1/restart replaces it."
    )
