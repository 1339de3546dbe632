from enum import StrEnum


class StreamError(Exception):
    """The stream, or one channel of it, ended early. A request on it may or may not have been carried out."""


class ProtocolError(StreamError):
    """The peer sent something that the protocol does not allow."""


class Refusal(StrEnum):
    """All that a supervisor may say. The agent is root beside it, and must not pose as a failed sign-in."""

    ALREADY_EXISTS = "already_exists"
    ARCHIVE_TOO_LARGE = "archive_too_large"
    DESTINATION_CLOSED = "destination_closed"
    DESTINATION_UNREACHABLE = "destination_unreachable"
    DISK_FULL = "disk_full"
    EXECUTOR_NOT_READY = "executor_not_ready"
    FILE_CHANGED = "file_changed"
    FILE_ERROR = "file_error"
    FILE_NOT_FOUND = "file_not_found"
    FOLDER_NOT_EMPTY = "folder_not_empty"
    IDEMPOTENCY_CONFLICT = "idempotency_conflict"
    INPUT_CLOSED = "input_closed"
    INPUT_FULL = "input_full"
    INVALID_ARCHIVE = "invalid_archive"
    INVALID_PATH = "invalid_path"
    INVALID_REQUEST = "invalid_request"
    IS_A_FOLDER = "is_a_folder"
    JAIL_FAILED = "jail_failed"
    NOTHING_LISTENS = "nothing_listens"
    NOT_A_FOLDER = "not_a_folder"
    NOT_EXECUTABLE = "not_executable"
    NOT_RUNNING = "not_running"
    PERMISSION_DENIED = "permission_denied"
    PRECONDITION_FAILED = "precondition_failed"
    PROGRAM_NOT_FOUND = "program_not_found"
    RESTART_REQUIRED = "restart_required"
    SANDBOX_UNAVAILABLE = "sandbox_unavailable"
    SESSION_NOT_FOUND = "session_not_found"
    SPECIAL_FILE = "special_file"
    SYMLINK_REFUSED = "symlink_refused"
    TOO_MANY_COMMANDS = "too_many_commands"
    TOO_MANY_CONNECTIONS = "too_many_connections"
    TOO_MANY_JAILS = "too_many_jails"
    TOO_MANY_JOBS = "too_many_jobs"
    TOO_MANY_REQUESTS = "too_many_requests"
    USER_NOT_FOUND = "user_not_found"


class RefusalError(Exception):
    """The supervisor understood a request and declined it."""

    def __init__(self, code: Refusal, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def too_old(what: str = "this") -> RefusalError:
    return RefusalError(Refusal.RESTART_REQUIRED, f"The executor is too old for {what}.")
