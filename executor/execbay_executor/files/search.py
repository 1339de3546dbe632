"""The search call. A pattern can hold the interpreter for ever, so each search has a process of its own."""

import asyncio
import gc
import json
import os
import resource
import signal
from typing import NoReturn

from execbay_executor.files import paths
from execbay_executor.files.matching import Search, TimeUpError
from execbay_executor.protocol.calls.files import SearchFiles
from execbay_executor.protocol.channels import Channel, Message
from execbay_executor.protocol.errors import Refusal, RefusalError
from execbay_executor.protocol.limits import MIB
from execbay_executor.system import processes
from execbay_executor.system.descriptors import readable

SECONDS = 10

_GRACE_SECONDS = 3
_MEMORY_BYTES = 96 * MIB
_turns = asyncio.Semaphore(4)


async def search(request: SearchFiles, channel: Channel) -> None:
    try:
        await asyncio.wait_for(_turns.acquire(), SECONDS)
    except TimeoutError:
        raise RefusalError(
            Refusal.TOO_MANY_REQUESTS, "Other searches are still running. Try again."
        ) from None
    try:
        with paths.explained():
            reply = await in_a_process(request, SECONDS)
    finally:
        _turns.release()
    await channel.send_message(reply)


async def in_a_process(request: SearchFiles, seconds: float) -> Message:
    ours, theirs = os.pipe()
    with paths.closing(ours):
        with paths.closing(theirs):
            if (pid := os.fork()) == 0:
                _serve(request, seconds, theirs)
        try:
            reply: Message = json.loads(await asyncio.wait_for(_read_all(ours), seconds + _GRACE_SECONDS))
        except (TimeoutError, ValueError) as error:
            if isinstance(error, TimeoutError):
                processes.send(pid, signal.SIGKILL)
            raise RefusalError(
                Refusal.FILE_ERROR, "The search was killed, or the volume did not answer."
            ) from None
    if "refused" in reply:
        raise RefusalError(Refusal(reply["refused"]), reply["message"])
    return reply


async def _read_all(descriptor: int) -> bytes:
    received = bytearray()
    while True:
        await readable(descriptor)
        if not (data := os.read(descriptor, MIB)):
            return bytes(received)
        received += data


def _serve(request: SearchFiles, seconds: float, sink: int) -> NoReturn:
    try:
        _leave_the_supervisor(sink)
        with open(sink, "w") as file:
            json.dump(_answer(request, seconds), file)
    finally:
        os._exit(0)


def _leave_the_supervisor(sink: int) -> None:
    # A collected object of the supervisor would close a descriptor whose number is in use again.
    gc.freeze()
    # Otherwise a signal for this process would reach the supervisor's loop, and a command's pipe not close.
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and descriptor != sink:
            os.closerange(descriptor, descriptor + 1)
    os.nice(19)
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[0]) * resource.getpagesize() + _MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _answer(request: SearchFiles, seconds: float) -> Message:
    def time_up(*_: object) -> None:
        raise TimeUpError

    signal.signal(signal.SIGALRM, time_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        with paths.explained():
            return Search(request).run()
    except RefusalError as refusal:
        return {"refused": refusal.code, "message": refusal.message}
    except TimeUpError:
        return {"refused": Refusal.INVALID_REQUEST, "message": "The pattern or a glob is too complex."}
    except MemoryError:
        message = f"The search needs over {_MEMORY_BYTES // MIB} MiB. Simplify the pattern, or narrow path."
        return {"refused": Refusal.FILE_ERROR, "message": message}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
