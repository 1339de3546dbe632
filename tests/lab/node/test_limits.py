"""On cgroup v2 the kernel kills the whole container, so the watchdog must come first."""

from tests.cluster.test_limits import (  # noqa: F401
    test_a_fork_bomb_is_stopped_and_the_workspace_recovers,
    test_the_supervisor_kills_a_memory_hog_before_the_kernel_does,
    test_when_the_kernel_kills_the_container_handles_say_out_of_memory,
    workspace,
)


def test_the_file_cache_is_not_taken_for_a_hog(agent):
    # On the guest's own disk, since its volumes take a megabyte a second.
    assert agent.sh("dd if=/dev/zero of=/tmp/big bs=4M count=150 status=none && rm /tmp/big") == ""
