"""The sandbox provider `execbay` for Inspect: a new Workspace for each sample."""

import contextlib
import errno
import functools
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Literal, NamedTuple, overload

import anyio
import yaml
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    sandboxenv,
)
from pydantic import BaseModel, ConfigDict

from execbay import ApiError, AsyncClient, credentials, specs
from execbay.aio import creation

_ERRORS = {
    "file_not_found": errno.ENOENT,
    "not_a_folder": errno.ENOTDIR,
    "is_a_folder": errno.EISDIR,
    "permission_denied": errno.EACCES,
    "not_executable": errno.EACCES,
}
_EXIT_CODES = {"program_not_found": 127, "user_not_found": 1, "invalid_request": 1}
_START_SECONDS = 600
_COMMANDS = 16


class ExecbayConfig(BaseModel):
    """Also the form of an execbay.yaml."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    spec: dict[str, Any] = {}
    namespace: str | None = None
    url: str | None = None
    # Who runs commands and owns files, unless a call names another; by default, root.
    user: str | None = None
    # Only an account has these.
    template: str | None = None
    labels: dict[str, str] | None = None
    ttl: int | str | None = None

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class _Made(NamedTuple):
    url: str
    key: str
    namespace: str
    delete: Callable[[], Awaitable[object]]


async def _make(settings: ExecbayConfig) -> _Made:
    ttl = None if settings.ttl is None else specs.seconds(str(settings.ttl))
    fields = {"template": settings.template, "labels": settings.labels, "ttl": ttl}
    if credentials.has_account_key() or any(each is not None for each in fields.values()):
        access = credentials.AccountAccess.find(settings.url).in_namespace(settings.namespace)
        making = creation.AsyncCreation(access)
        name = await making.make_ready(specs.as_fields(settings.spec) | fields, _START_SECONDS)
        return _Made(access.url_of(name), access.key, access.namespace, making.undo)
    from execbay import cluster

    made = await cluster.create_for_client(settings.spec, None, settings.namespace, _START_SECONDS)
    delete = functools.partial(cluster.delete, made.name, made.namespace, uid=made.uid)
    return _Made(settings.url or made.url, made.key, made.namespace, delete)


@sandboxenv(name="execbay")
class ExecbaySandbox(SandboxEnvironment):
    # By task, the workspaces of samples that have not been cleaned up.
    _left: dict[str, dict[str, _Made]] = {}

    def __init__(self, client: AsyncClient, user: str | None = None, namespace: str | None = None) -> None:
        super().__init__()
        self.client = client
        self._user = user
        self.namespace = namespace
        self._places = anyio.Semaphore(_COMMANDS)

    @classmethod
    def config_files(cls) -> list[str]:
        return ["execbay.yaml"]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return ExecbayConfig.model_validate(config)

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        if isinstance(config, str) and not await anyio.Path(config).is_file():
            raise ValueError(f"The sandbox's file {config} does not exist.")
        given = yaml.safe_load(await anyio.Path(config).read_bytes()) if isinstance(config, str) else config
        settings = ExecbayConfig.model_validate(given or {})
        made = await _make(settings)
        client = AsyncClient(made.url, made.key)
        cls._left.setdefault(task_name, {})[client.name] = made
        return {"default": cls(client, settings.user, made.namespace)}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for sandbox in (each.as_type(cls) for each in environments.values()):
            await sandbox.client.close()
            left = cls._left.get(task_name, {})
            if made := left.get(sandbox.client.name):
                await made.delete()
                left.pop(sandbox.client.name, None)

    @classmethod
    async def task_cleanup(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool
    ) -> None:
        # Inspect calls this once, at its own end, and not with a task's name.
        for name, made in [each for task in list(cls._left) for each in cls._left.pop(task).items()]:
            if cleanup:
                await made.delete()
            else:
                print(f"Kept: execbay delete {name} -n {made.namespace}")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        try:
            async with self._places:
                with _as_os_error(cmd[0]):
                    result = await self.client.run(
                        cmd,
                        cwd=cwd,
                        env=env,
                        user=user or self._user,
                        stdin=input or "",
                        timeout=timeout or None,
                        split=True,
                        max_output=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE,
                    )
        except ApiError as error:
            if error.code not in _EXIT_CODES:
                raise
            return ExecResult(False, _EXIT_CODES[error.code], "", error.message)
        if result.timed_out:
            raise TimeoutError(f"The command was killed after {timeout} seconds.")
        remarks = "".join(f"\nexecbay: {each}\n" for each in (result.message, result.notice) if each)
        return ExecResult(result.exit_code == 0, result.exit_code, result.stdout, result.stderr + remarks)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        with _as_os_error(file):
            await self.client.files.write_any(file, contents, user=user or self._user)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        most = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        with _as_os_error(file):
            content = await self.client.files.read_any(file, user=user or self._user, most=most)
        if len(content) > most:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else content


@contextlib.contextmanager
def _as_os_error(path: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.code not in _ERRORS:
            raise
        raise OSError(_ERRORS[error.code], error.message, path) from None
