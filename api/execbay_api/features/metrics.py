"""What a workspace's container uses, as its supervisor reads it from the cgroup."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from execbay_api.auth.caller import Caller
from execbay_api.executors.calls import Connection, Executors
from execbay_executor.protocol.calls.metrics import ReadMetrics

_Bytes = Annotated[int, Field(ge=0, lt=2**63)]


class Sample(NamedTuple):
    unix_time: Annotated[int, Field(ge=0, lt=2**33)]
    # Since the sample before.
    cores: Annotated[float, Field(ge=0, le=10**4)]
    memory_bytes: _Bytes
    cache_bytes: _Bytes
    # These two are of the file system that holds /workspace.
    disk_bytes: _Bytes
    disk_size: _Bytes


class _Samples(BaseModel):
    """The supervisor's reply, which the agent could have forged."""

    samples: Annotated[list[Sample], Field(max_length=1000)]


@dataclass(frozen=True)
class Metrics:
    executors: Executors

    async def samples(self, caller: Caller) -> list[Sample]:
        """It starts nothing, and is no activity. None are kept while the executor is off."""

        async def ask(connection: Connection) -> list[Sample]:
            return _Samples.model_validate(await connection.stream.call(ReadMetrics())).samples

        return await self.executors.look(caller, ask) or []
