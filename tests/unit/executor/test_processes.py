import os
from pathlib import Path

import pytest

from execbay_executor.commands.family import Family
from execbay_executor.commands.watchdog import memory_threshold
from execbay_executor.system import processes
from execbay_executor.system.memory import Memory
from execbay_executor.system.processes import Process

MIB = 2**20


def table(*rows):
    """Rows of pid, parent, session, mark and whether it ignores SIGHUP. The pids are above any real one."""
    base = 2**23
    return {
        base + pid: Process(base + pid, base + parent, 0, base + session, 0, mark, immune, False)
        for pid, parent, session, mark, immune in rows
    }


def short(found):
    return sorted(process.pid - 2**23 for process in found)


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs Linux")
def test_a_name_with_parentheses_and_spaces_confuses_nothing():
    head, _, tail = Path("/proc/self/stat").read_bytes().partition(b"(")
    process = processes.parse(head + b"(a) Z 1 (b" + tail)

    assert process[:4] == (os.getpid(), os.getppid(), os.getpgrp(), os.getsid(0))
    assert not process.zombie


def test_a_family_is_found_by_mark_session_or_descent():
    seen = table((11, 1, 11, 7, False), (12, 1, 10, 0, False), (13, 12, 13, 0, False), (20, 1, 20, 8, False))

    assert short(Family(2**23 + 10, 7).members(seen)) == [11, 12, 13]


def test_leftovers_are_those_that_did_not_detach():
    seen = table((11, 1, 10, 7, False), (12, 1, 10, 7, True), (13, 12, 10, 7, False), (14, 1, 14, 7, False))

    assert short(Family(2**23 + 10, 7).leftovers(seen)) == [11]


def test_cgroup_v2_counts_only_what_the_kernel_cannot_reclaim(tmp_path):
    (tmp_path / "memory.max").write_text("1000\n")
    (tmp_path / "memory.stat").write_text("anon 100\nfile 800\nshmem 20\nslab_reclaimable 50\npagetables 3\n")
    (tmp_path / "memory.events").write_text("max 9\noom 3\noom_kill 2\n")
    memory = Memory(tmp_path)

    assert (memory.limit, memory.held(), memory.kernel_kills()) == (1000, 123, 2)


def test_no_limit_is_known_without_one_or_without_cgroups(tmp_path):
    assert Memory(tmp_path).limit is None
    (tmp_path / "memory.max").write_text("max\n")
    assert Memory(tmp_path).limit is None


@pytest.fixture
def under_gvisor(tmp_path, monkeypatch):
    """Its cgroup has no memory.stat, and the limit of the whole pod."""
    monkeypatch.setenv("EXECBAY_MEMORY_LIMIT", str(512 * MIB))
    (tmp_path / "memory").mkdir()
    (tmp_path / "memory" / "memory.limit_in_bytes").write_text(f"{1024 * MIB}\n")

    def memory(anonymous_kib, shared_kib):
        rows = {"MemTotal": 2**20, "Cached": 900_000, "AnonPages": anonymous_kib, "Shmem": shared_kib}
        (tmp_path / "meminfo").write_text("".join(f"{name}: {kib:8} kB\n" for name, kib in rows.items()))
        return Memory(tmp_path, tmp_path / "meminfo")

    return memory


def test_under_gvisor_the_limit_is_the_declared_one_and_caches_do_not_count(under_gvisor):
    memory = under_gvisor(anonymous_kib=1000, shared_kib=0)

    assert (memory.limit, memory.held(), memory.kernel_kills()) == (512 * MIB, 1000 * 1024, 0)


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs Linux")
def test_under_gvisor_files_in_memory_count_and_another_containers_processes_do_not(under_gvisor):
    assert under_gvisor(anonymous_kib=500_000, shared_kib=500_000).held() == 500_000 * 1024
    assert 0 < under_gvisor(anonymous_kib=2**50, shared_kib=0).held() < 2**60


def test_a_cgroup_that_counts_is_believed_over_the_declared_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("EXECBAY_MEMORY_LIMIT", "5")
    (tmp_path / "memory.max").write_text("1000\n")
    (tmp_path / "memory.stat").write_text("anon 100\n")

    assert Memory(tmp_path).limit == 1000


@pytest.mark.parametrize(("limit", "threshold"), [(128, 112), (640, 576), (2560, 2432)])
def test_the_supervisor_acts_a_little_below_the_memory_limit(limit, threshold):
    assert memory_threshold(limit * MIB) == threshold * MIB
