"""Whoever writes `~/x` means a home folder, which these routes can't reach, and no new folder `~`."""

from execbay_api.auth.caller import Caller
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.executors.calls import Connection, Executors
from execbay_api.features.files.paths import TILDE, FilePath
from execbay_executor.protocol.calls.files import Describe


async def refuse_new_tilde(executors: Executors, caller: Caller, path: FilePath) -> None:
    """For a path that is about to be made."""

    async def look(connection: Connection) -> None:
        await connection.stream.call(Describe(path=TILDE.hex(), content=False, properties=False))

    if not path.may_mean_home:
        return
    caller.require("files")
    try:
        await executors.call_for_files(caller, look)
    except ApiError as error:
        if error.code != Code.FILE_NOT_FOUND:
            raise
        raise ApiError(
            Code.INVALID_PATH,
            "A path is relative to /workspace, where `~` is no home folder. Use /v1/fs or a command. "
            "For something that is named `~`, write `./~`, or `%7E` in a URL.",
        ) from None
