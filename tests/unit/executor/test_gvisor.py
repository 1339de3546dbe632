"""What the supervisor does about gVisor's ways, as far as Linux can play them."""

import asyncio
import errno
import os
import resource
import signal
import sys

import pytest

from execbay_executor.commands import launch
from execbay_executor.commands.command import Command
from execbay_executor.commands.watchdog import Watchdog
from execbay_executor.files import paths
from execbay_executor.protocol.calls.launch import Launch
from execbay_executor.system import kernel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.mark.parametrize(
    ("release", "build", "expected"),
    [
        ("4.4.0", "#1 SMP Sun Jan 10 15:06:54 PST 2016", True),
        ("4.19.0-gvisor", "#1 SMP", True),
        ("4.4.0-210-generic", "#242-Ubuntu SMP Fri Apr 16 09:57:56 UTC 2021", False),
    ],
)
def test_gvisor_is_known_by_its_kernels_name(monkeypatch, release, build, expected):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "pod", release, build, "x86_64")))

    assert kernel.is_gvisor() is expected


@pytest.mark.parametrize("is_gvisor", [True, False])
def test_only_gvisor_is_asked_to_bound_the_processes(monkeypatch, is_gvisor):
    monkeypatch.setattr(kernel, "is_gvisor", lambda: is_gvisor)
    before = resource.getrlimit(resource.RLIMIT_NPROC)
    try:
        Watchdog(None, None).limit_processes(1000)
        after = resource.getrlimit(resource.RLIMIT_NPROC)
    finally:
        resource.setrlimit(resource.RLIMIT_NPROC, before)

    assert after == ((1064, before[1]) if is_gvisor else before)


async def test_an_interrupt_reaches_the_foreground_of_a_terminal_that_does_not_name_it(monkeypatch, tmp_path):
    def refuse(_):
        raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))

    job = "import signal, time; signal.signal(2, lambda *_: exit(7)); print(flush=True); time.sleep(20)"
    argv = ["bash", "-mc", '"$0" -c "$1"; exit $?', sys.executable, job]
    child = launch.start(Launch(argv=argv, cwd=str(tmp_path), tty=True), {}, no_input=False)
    command = Command(child, True, None, lambda _: None)
    await command.wait(20, past_offset=0)
    assert os.tcgetpgrp(child.stdin) != child.family.leader
    monkeypatch.setattr(os, "tcgetpgrp", refuse)

    command.signal(signal.SIGINT)

    _, status = await asyncio.to_thread(os.waitpid, child.family.leader, 0)
    command.reaped(status)
    await command.wait(20)
    assert command.exit_code == 7


def test_a_link_is_no_folder_even_where_asking_for_a_folder_follows_links(monkeypatch, tmp_path):
    def gvisors_open(name, flags, real_open=os.open, **options):
        return real_open(name, flags & ~os.O_NOFOLLOW if flags & os.O_DIRECTORY else flags, **options)

    (tmp_path / "folder" / "inside").mkdir(parents=True)
    (tmp_path / "link").symlink_to("folder")
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", gvisors_open)

        with paths.closing(paths.open_folder(str(tmp_path / "folder"))) as folder:
            assert os.listdir(folder) == ["inside"]
        with pytest.raises(NotADirectoryError):
            paths.open_folder(str(tmp_path / "link"))
