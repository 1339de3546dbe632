"""A sandbox backend for LangChain's deepagents. Its file tools need Python in the workspace's image."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from execbay import Account, ApiError, Client, InvalidRequestError

_ERRORS = {
    "file_not_found": "file_not_found",
    "permission_denied": "permission_denied",
    "is_a_folder": "is_directory",
    **dict.fromkeys(("not_a_folder", "special_file", "invalid_path", "invalid_request"), "invalid_path"),
}
_OUTPUT_BYTES = 16 * 1024 * 1024


class ExecbayBackend(BaseSandbox):
    def __init__(self, client: Client, *, user: str | None = None, timeout: int = 1800) -> None:
        """`user` runs commands and owns files; by default, root."""
        self._client = client
        self._user = user
        self._timeout = timeout

    @classmethod
    @contextlib.contextmanager
    def create(
        cls,
        template: str | None = None,
        *,
        account: Account | None = None,
        user: str | None = None,
        timeout: int = 1800,
        **fields: Any,
    ) -> Iterator[Self]:
        """On a new workspace, which is deleted at the end. `fields` are those of `Account.create`."""
        with (account or Account()).create(template, **fields) as workspace:
            yield cls(workspace, user=user, timeout=timeout)

    @property
    def id(self) -> str:
        return self._client.name

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        seconds = self._timeout if timeout is None else timeout
        try:
            result = self._client.run(
                command, user=self._user, timeout=seconds or None, max_output=_OUTPUT_BYTES
            )
        except InvalidRequestError as error:
            # The model wrote the command, so it is the one to tell.
            return ExecuteResponse(error.message, 1)
        remark = f"The command was killed after {seconds} seconds." if result.timed_out else result.message
        output = "\n".join([result.output, *filter(None, (remark, result.notice))])
        return ExecuteResponse(output, result.exit_code, result.truncated)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        # The protocol knows absolute paths only.
        if not path.startswith("/"):
            return FileUploadResponse(path, "invalid_path")
        try:
            self._client.files.write_any(path, content, user=self._user)
        except ApiError as error:
            return FileUploadResponse(path, _ERRORS.get(error.code, error.message))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not path.startswith("/"):
            return FileDownloadResponse(path, None, "invalid_path")
        try:
            return FileDownloadResponse(path, self._client.files.read_any(path, user=self._user))
        except ApiError as error:
            return FileDownloadResponse(path, None, _ERRORS.get(error.code, error.message))
