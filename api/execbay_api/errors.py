"""The one shape of every error: a code for programs, and a message that says what to do."""

from collections.abc import Mapping

from pydantic import BaseModel

from execbay_executor.protocol.errors import RefusalError

STATUSES = {
    "invalid_json": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "session_not_found": 404,
    "method_not_allowed": 405,
    "executor_not_ready": 409,
    "idempotency_conflict": 409,
    "input_closed": 409,
    "not_running": 409,
    "restart_required": 409,
    "body_too_large": 413,
    "unsupported_media_type": 415,
    "invalid_request": 422,
    "input_full": 429,
    "too_many_commands": 429,
    "too_many_requests": 429,
    "internal_error": 500,
    "bad_executor_reply": 502,
    "cluster_unreachable": 503,
    "executor_unreachable": 503,
}

# The agent is root beside the supervisor, so it must not be able to pose as, say, a failed sign-in.
_SUPERVISOR_CODES = {code for code, status in STATUSES.items() if status not in (401, 403, 500, 502, 503)}


class ErrorReply(BaseModel):
    error: str
    message: str


class ApiError(Exception):
    def __init__(self, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.status = STATUSES[code]
        self.headers = {**({"Retry-After": "1"} if self.status in (429, 503) else {}), **(headers or {})}

    @classmethod
    def from_refusal(cls, refusal: RefusalError) -> "ApiError":
        if refusal.code not in _SUPERVISOR_CODES:
            return bad_reply("its refusal has an unknown code")
        return cls(refusal.code, refusal.message[:1000])


def bad_reply(cause: str) -> ApiError:
    return ApiError("bad_executor_reply", f"The executor broke the protocol ({cause}). Restart it.")
