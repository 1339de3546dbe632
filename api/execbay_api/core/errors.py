"""The one shape of every error: a code for programs, and a message that says what to do."""

from collections.abc import Mapping

from pydantic import BaseModel

from execbay_executor.protocol.errors import RefusalError

_CODES = {
    400: "invalid_json invalid_path invalid_xml invalid_header invalid_reference secret_unusable "
    "invalid_archive",
    401: "unauthorized",
    403: "forbidden symlink_refused special_file permission_denied secret_forbidden secret_used_up",
    404: "not_found project_not_found session_not_found file_not_found link_not_found "
    "job_not_found target_not_found",
    405: "method_not_allowed",
    408: "transfer_stalled",
    409: "executor_not_ready idempotency_conflict input_closed not_running restart_required already_exists "
    "is_a_folder not_a_folder folder_not_empty parent_missing file_changed file_error "
    "link_declared no_such_lock executor_unavailable already_decided sandbox_unavailable jail_failed "
    "target_unusable target_declared hosts_changed ssh_not_ready records_unreadable "
    "text_not_found text_ambiguous not_text",
    412: "precondition_failed",
    413: "body_too_large archive_too_large file_too_large",
    415: "unsupported_media_type",
    416: "range_not_satisfiable",
    422: "invalid_request program_not_found not_executable user_not_found",
    423: "locked",
    429: "rate_limited input_full too_many_commands too_many_requests too_many_links too_many_attempts "
    "too_many_access_requests too_many_jobs too_many_jails too_many_targets too_many_ssh_sessions",
    500: "internal_error",
    502: "bad_executor_reply",
    503: "cluster_unreachable executor_unreachable",
    507: "disk_full",
}
STATUSES = {code: status for status, codes in _CODES.items() for code in codes.split()}

# The agent is root beside the supervisor, so it must not be able to pose as, say, a failed sign-in.
_SUPERVISOR_CODES = {code for code, status in STATUSES.items() if status not in (401, 500, 502, 503)}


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
    return ApiError(
        "bad_executor_reply", f"The executor broke the protocol ({cause}). POST /v1/restart replaces it."
    )
