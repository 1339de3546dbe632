"""Commands and files, under cgroup v2 and the runtime's AppArmor profile."""

from tests.cluster.test_commands import (  # noqa: F401
    test_a_command_returns_its_output_state_and_exit_code,
    test_a_terminal_and_its_size,
    test_another_user,
    test_signals,
    test_stdin_is_followed_by_the_end_of_input,
)
from tests.cluster.test_files import (  # noqa: F401
    test_a_folder_as_one_archive,
    test_folders_moves_and_deletes,
    test_symbolic_links_are_refused_wherever_they_are_in_a_path,
    test_upload_and_download,
)
from tests.cluster.test_processes import test_cancel_ends_everything_that_the_command_started  # noqa: F401


def test_the_container_is_confined_and_dies_as_one(agent):
    assert agent.sh("cat /proc/self/attr/current") == "cri-containerd.apparmor.d (enforce)"
    assert agent.sh("cat /sys/fs/cgroup/memory.oom.group") == "1"
