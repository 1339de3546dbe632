"""A plugin that leaves out the cluster tests of what gVisor does otherwise. docs/gvisor.md tells users."""

import os

import pytest

# By the start of a test's name, with the reason.
_ALWAYS = {
    "test_a_terminal_and_its_size": "it opens /dev/tty, which gVisor has only since October 2024",
    "test_the_supervisor_kills_a_memory_hog_before": "it reads the kernel's count of kills",
    "test_when_the_kernel_kills_the_container": "gVisor has no kernel that kills for memory",
    "test_a_folder_swapped_for_a_link": "it needs RENAME_EXCHANGE, which these releases lack on volumes",
    "test_an_idle_supervisor_takes_at_most": "gVisor counts resident memory in larger pieces",
    "test_output_of_a_process_substitution": "a program can take longer to start than its output is awaited",
    "test_the_fixed_address_and_the_allow_list_bind": "it runs a jail, which gVisor can't",
}
_BY_CLASS = {
    "runsc-bookworm": {
        "test_another_user": "this release can't give a pipe to another user",
        "test_a_new_volume_has_the_usual_modes": "this release refuses the statx call of coreutils' stat",
        **dict.fromkeys(
            ("test_a_fork_bomb", "test_a_bomb", "test_a_bystander_is_not", "test_processes_are_stopped"),
            "under this release a bomb can use up the pod's process ids, and the whole pod starts again",
        ),
    },
    "runsc-trixie": {},
}


def pytest_collection_modifyitems(items):
    reasons = _ALWAYS | _BY_CLASS[os.environ["TEST_RUNTIME_CLASS"]]
    for item in items:
        for start, reason in reasons.items():
            if item.name.startswith(start):
                item.add_marker(pytest.mark.skip(reason=reason))
