"""OpenSSH's own tools against the jail."""

import contextlib
import subprocess

import asyncssh

from tests.cluster import vault
from tests.cluster.agent import ok


class Login:
    """A registered key, with an ssh_config in which the jail is called `jail`."""

    def __init__(self, agent, folder, key=None, **fields):
        self.agent, self.key = agent, key or vault.new_key(folder)
        self.route = f"{agent.project}/executor/ssh-access"
        self.reply = ok(
            agent.post(self.route, json={"public_key": self.key.with_suffix(".pub").read_text(), **fields})
        )
        self.config = folder / f"config-{self.reply['session_id']}"
        self.aim()

    def aim(self, **changes):
        reply, known_hosts = {**self.reply, **changes}, self.config.with_suffix(".hosts")
        known_hosts.write_text(
            f"[{reply['host']}]:{reply['port']} {reply['host_key_line'].partition(' ')[2]}\n"
        )
        self.config.write_text(
            f"Host jail\nHostName {reply['host']}\nPort {reply['port']}\nUser {reply['user']}\n"
            f"IdentityFile {self.key}\nIdentitiesOnly yes\nUserKnownHostsFile {known_hosts}\n"
            "StrictHostKeyChecking yes\nBatchMode yes\nConnectTimeout 10\n"
        )

    def tool(self, program, *arguments, stdin=""):
        return subprocess.run(
            [program, "-F", self.config, *arguments], input=stdin, capture_output=True, text=True
        )

    def ssh(self, command, *options, stdin=""):
        return self.tool("ssh", *options, "jail", command, stdin=stdin)

    def sh(self, command, *options):
        result = self.ssh(command, *options)
        assert result.returncode == 0, result
        return result.stdout.strip()

    def by_asyncssh(self):
        """For requests that OpenSSH's client has no option for."""
        known = asyncssh.import_known_hosts(self.reply["host_key_line"])
        options = {"username": "root", "client_keys": [self.key], "known_hosts": known, "config": None}
        return asyncssh.connect(self.reply["host"], self.reply["port"], **options)

    @contextlib.contextmanager
    def connected(self, first=""):
        command = ["ssh", "-F", self.config, "jail", f"{first}echo in; sleep 297"]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ) as process:
            try:
                assert process.stdout.readline() == "in\n"
                yield process
            finally:
                process.kill()
