"""From what an SSH client asks for to the jail that runs it, with the secrets that its command names."""

import contextlib
from dataclasses import dataclass, field

import asyncssh

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.features.jail.runs import Run
from execbay_api.features.targets.keys import private_key
from execbay_api.features.vault import references
from execbay_api.features.vault.service import Secret, Vault
from execbay_executor.protocol.jail import AGENT_SOCKET

SHELL = "/bin/bash"
SFTP = ["/usr/lib/openssh/sftp-server"]

_COMMAND_BYTES = 100_000


@dataclass
class Prepared:
    run: Run
    secrets: list[Secret] = field(default_factory=list)
    agent_keys: dict[str, asyncssh.SSHKey] = field(default_factory=dict)


async def prepare(vault: Vault, caller: Caller, command: str) -> Prepared:
    if len(command.encode()) > _COMMAND_BYTES or "\0" in command:
        raise ApiError(
            Code.INVALID_REQUEST, f"A command has at most {_COMMAND_BYTES} bytes, and no NUL character."
        )
    script, variables = references.replace(command)
    prepared = Prepared(run := Run([SHELL, "-c", "--", script]))
    for (ref, is_agent), name in variables.items():
        prepared.secrets.append(secret := await vault.fetch(caller, ref))
        if not is_agent:
            run.give(name, secret)
        elif _serves_agents(secret):
            prepared.agent_keys[ref], run.has_agent = private_key(secret), True
            run.set(name, AGENT_SOCKET.encode())
            run.set("SSH_AUTH_SOCK", AGENT_SOCKET.encode())
        else:
            message = f"vault-agent needs {ref} among the Workspace's secrets as an SSHKey with allowAgent."
            raise ApiError(Code.SECRET_UNUSABLE, message)
    return prepared


def may_sign(vault: Vault, caller: Caller, ref: str) -> bool:
    with contextlib.suppress(ApiError):
        return _serves_agents(vault.require(caller.current(), ref))
    return False


def _serves_agents(secret: Secret) -> bool:
    return secret.binding.kind == "SSHKey" and secret.binding.allow_agent
