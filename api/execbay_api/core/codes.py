"""Every error code of the API, with its HTTP status. Programs depend on both."""

from enum import StrEnum


class Code(StrEnum):
    status: int

    def __new__(cls, value: str, status: int) -> "Code":
        code = str.__new__(cls, value)
        code._value_, code.status = value, status
        return code

    INVALID_JSON = "invalid_json", 400
    INVALID_PATH = "invalid_path", 400
    INVALID_XML = "invalid_xml", 400
    INVALID_HEADER = "invalid_header", 400
    INVALID_REFERENCE = "invalid_reference", 400
    SECRET_UNUSABLE = "secret_unusable", 400
    INVALID_ARCHIVE = "invalid_archive", 400
    UNAUTHORIZED = "unauthorized", 401
    FORBIDDEN = "forbidden", 403
    SYMLINK_REFUSED = "symlink_refused", 403
    SPECIAL_FILE = "special_file", 403
    PERMISSION_DENIED = "permission_denied", 403
    SECRET_FORBIDDEN = "secret_forbidden", 403
    SECRET_USED_UP = "secret_used_up", 403
    OVER_TEMPLATE = "over_template", 403
    NOT_FOUND = "not_found", 404
    WORKSPACE_NOT_FOUND = "workspace_not_found", 404
    TEMPLATE_NOT_FOUND = "template_not_found", 404
    PROJECT_NOT_FOUND = "project_not_found", 404
    SESSION_NOT_FOUND = "session_not_found", 404
    FILE_NOT_FOUND = "file_not_found", 404
    LINK_NOT_FOUND = "link_not_found", 404
    JOB_NOT_FOUND = "job_not_found", 404
    TARGET_NOT_FOUND = "target_not_found", 404
    SNAPSHOT_NOT_FOUND = "snapshot_not_found", 404
    PORT_NOT_FOUND = "port_not_found", 404
    METHOD_NOT_ALLOWED = "method_not_allowed", 405
    TRANSFER_STALLED = "transfer_stalled", 408
    EXECUTOR_NOT_READY = "executor_not_ready", 409
    IDEMPOTENCY_CONFLICT = "idempotency_conflict", 409
    INPUT_CLOSED = "input_closed", 409
    NOT_RUNNING = "not_running", 409
    RESTART_REQUIRED = "restart_required", 409
    ALREADY_EXISTS = "already_exists", 409
    IS_A_FOLDER = "is_a_folder", 409
    NOT_A_FOLDER = "not_a_folder", 409
    FOLDER_NOT_EMPTY = "folder_not_empty", 409
    PARENT_MISSING = "parent_missing", 409
    FILE_CHANGED = "file_changed", 409
    FILE_ERROR = "file_error", 409
    LINK_DECLARED = "link_declared", 409
    NO_SUCH_LOCK = "no_such_lock", 409
    EXECUTOR_UNAVAILABLE = "executor_unavailable", 409
    ALREADY_DECIDED = "already_decided", 409
    SANDBOX_UNAVAILABLE = "sandbox_unavailable", 409
    JAIL_FAILED = "jail_failed", 409
    TARGET_UNUSABLE = "target_unusable", 409
    TARGET_DECLARED = "target_declared", 409
    HOSTS_CHANGED = "hosts_changed", 409
    SSH_NOT_READY = "ssh_not_ready", 409
    RECORDS_UNREADABLE = "records_unreadable", 409
    SNAPSHOTS_OFF = "snapshots_off", 409
    SNAPSHOT_FAILED = "snapshot_failed", 409
    SNAPSHOT_NOT_READY = "snapshot_not_ready", 409
    SNAPSHOT_IN_USE = "snapshot_in_use", 409
    SNAPSHOT_DECLARED = "snapshot_declared", 409
    RESTORE_FAILED = "restore_failed", 409
    RESTORE_IN_PROGRESS = "restore_in_progress", 409
    NOTHING_LISTENS = "nothing_listens", 409
    KERNELS_UNAVAILABLE = "kernels_unavailable", 409
    PREVIEWS_OFF = "previews_off", 409
    TEXT_NOT_FOUND = "text_not_found", 409
    TEXT_AMBIGUOUS = "text_ambiguous", 409
    NOT_TEXT = "not_text", 409
    NAME_TAKEN = "name_taken", 409
    WORKSPACE_DECLARED = "workspace_declared", 409
    TEMPLATE_UNUSABLE = "template_unusable", 409
    PRECONDITION_FAILED = "precondition_failed", 412
    BODY_TOO_LARGE = "body_too_large", 413
    ARCHIVE_TOO_LARGE = "archive_too_large", 413
    FILE_TOO_LARGE = "file_too_large", 413
    UNSUPPORTED_MEDIA_TYPE = "unsupported_media_type", 415
    RANGE_NOT_SATISFIABLE = "range_not_satisfiable", 416
    INVALID_REQUEST = "invalid_request", 422
    PROGRAM_NOT_FOUND = "program_not_found", 422
    NOT_EXECUTABLE = "not_executable", 422
    USER_NOT_FOUND = "user_not_found", 422
    LOCKED = "locked", 423
    RATE_LIMITED = "rate_limited", 429
    TOO_MANY_PORTS = "too_many_ports", 429
    TOO_MANY_CONNECTIONS = "too_many_connections", 429
    QUOTA_EXCEEDED = "quota_exceeded", 429
    INPUT_FULL = "input_full", 429
    TOO_MANY_COMMANDS = "too_many_commands", 429
    TOO_MANY_REQUESTS = "too_many_requests", 429
    TOO_MANY_LINKS = "too_many_links", 429
    TOO_MANY_ATTEMPTS = "too_many_attempts", 429
    TOO_MANY_ACCESS_REQUESTS = "too_many_access_requests", 429
    TOO_MANY_JOBS = "too_many_jobs", 429
    TOO_MANY_JAILS = "too_many_jails", 429
    TOO_MANY_TARGETS = "too_many_targets", 429
    TOO_MANY_SSH_SESSIONS = "too_many_ssh_sessions", 429
    HEADERS_TOO_LARGE = "headers_too_large", 431
    INTERNAL_ERROR = "internal_error", 500
    BAD_EXECUTOR_REPLY = "bad_executor_reply", 502
    BAD_APPLICATION_REPLY = "bad_application_reply", 502
    PROVIDER_FAILED = "provider_failed", 502
    CLUSTER_UNREACHABLE = "cluster_unreachable", 503
    EXECUTOR_UNREACHABLE = "executor_unreachable", 503
    DISK_FULL = "disk_full", 507
