"""One jail, as its channel shows it."""

import contextlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.vault.service import Secret
from execbay_crds import vault
from execbay_executor.protocol.calls.sandbox import Layout, RunJail, Shown, Terminal
from execbay_executor.protocol.channels import Channel
from execbay_executor.protocol.errors import RefusalError
from execbay_executor.protocol.jail import ENDING, SECRETS_FOLDER, STDERR
from execbay_executor.protocol.limits import FRAME_BYTES, MIB
from execbay_kube.stream import Stream

_SURROUNDINGS_BYTES = MIB


class NoJailError(RefusalError):
    """The supervisor has refused a jail, so nothing ran."""


class Ending(BaseModel):
    exit_code: Annotated[int, Field(ge=0, le=255)]
    error: Literal["timed_out", "out_of_memory", "process_limit", "executor_stopped"] | None
    message: Annotated[str, Field(max_length=1000)] | None


@dataclass
class Run:
    argv: list[str]
    network: bool = True
    work: bool = True
    timeout: float | None = None
    terminal: Terminal | None = None
    split: bool = False
    has_agent: bool = False
    has_input: bool = True
    # Output past this is thrown away in the container.
    most_output: int | None = None
    shown: Shown | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    _env: dict[str, bytes] = field(default_factory=dict, repr=False)
    _files: dict[str, bytes] = field(default_factory=dict, repr=False)

    def set(self, name: str, value: bytes) -> None:
        self._env[name] = value
        if (
            sum(len(name) + len(value) for name, value in (self._env | self._files).items())
            > _SURROUNDINGS_BYTES
        ):
            raise ApiError(Code.INVALID_REQUEST, "env: the variables and secrets are together over 1 MiB.")

    def give(self, name: str, secret: Secret) -> None:
        """A File's variable holds its path."""
        ref = secret.binding.ref
        if secret.binding.kind == "SSHKey":
            message = (
                f"{ref} is an SSHKey, which never leaves the API. Use it with ssh-run, or as vault-agent."
            )
            raise ApiError(Code.SECRET_UNUSABLE, message)
        if secret.binding.kind == "Header":
            message = f"{ref} is a Header, which enters no pod. GET /v1/me lists the credentials that use it."
            raise ApiError(Code.SECRET_UNUSABLE, message)
        if secret.binding.kind == "File":
            self._files[path := "/".join(vault.parts(ref))] = secret.value
            self.set(name, f"{SECRETS_FOLDER}/{path}".encode())
        elif b"\0" in secret.value:
            raise ApiError(
                Code.SECRET_UNUSABLE, f"{ref} holds a NUL byte, which no variable can. Bind it as a File."
            )
        else:
            self.set(name, secret.value)

    @contextlib.asynccontextmanager
    async def started(self, stream: Stream) -> AsyncIterator[Channel]:
        """What is sent on the channel is the jail's input. Leaving early kills the jail."""
        layout = Layout(
            argv=self.argv,
            network=self.network,
            work=self.work,
            env={name: value.hex() for name, value in self._env.items()},
            files={name: content.hex() for name, content in self._files.items()},
            has_input=self.has_input,
        )
        call = RunJail(
            id=self.id,
            layout=layout,
            timeout=self.timeout,
            terminal=self.terminal,
            split=self.split,
            agent=self.has_agent,
            most_output=self.most_output,
            shown=self.shown,
        )
        with await stream.open(call) as channel:
            try:
                await channel.receive_reply()
            except RefusalError as refusal:
                raise NoJailError(refusal.code, refusal.message) from None
            yield channel


async def follow(channel: Channel, on_output: Callable[[bytes, bool], Awaitable[None]]) -> Ending:
    """`on_output` also learns whether the bytes are from stderr."""
    while (block := await channel.receive_block(FRAME_BYTES + 1))[:1] != ENDING:
        await on_output(block[1:], block[:1] == STDERR)
    return Ending.model_validate_json(block[1:])
