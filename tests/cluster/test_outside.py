"""The test network itself."""

import os

from tests.cluster import network, vault


@network.needs_outside
def test_the_ssh_servers_accounts_do_not_hang_on_the_hosts_etc():
    """Linux drops a mount on a file that is replaced, as /etc/passwd is when apt adds a user."""
    ours = os.stat("/etc")

    assert vault.on_the_bastion("stat -c %d:%i /etc") != f"{ours.st_dev}:{ours.st_ino}"
