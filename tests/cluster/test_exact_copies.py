"""The whole tree is the same in the next container, as the image's own tools see it."""

import os
import shlex

import pytest

from tests.archives import EXACT_TAR
from tests.cluster.agent import ok
from tests.cluster.network import needs_outside
from tests.cluster.snapshots import KEYS, clearing_up, restore, take
from tests.cluster.workspaces import BUSYBOX
from tests.waiting import eventually

# What Kubernetes and execbay mount.
_MOUNTS = ("proc", "sys", "dev", "execbay", "run/execbay", "var/lib/execbay")
_MOUNTS += ("etc/hosts", "etc/hostname", "etc/resolv.conf")
_FIND = "cd /; find . \\( " + " -o ".join(f"-path ./{each}" for each in _MOUNTS) + " \\) -prune -o"
_GNU_TREE = f"""set -eo pipefail -f; {{
{_FIND} -type d -printf '%p %m %U %G %T@\\n' -o -printf '%p %y %m %U %G %T@ %s %n %l\\n' | LC_ALL=C sort
{EXACT_TAR} --anchored {" ".join(f"--exclude=./{each}" for each in _MOUNTS)} . | cksum
}} >/dev/shm/tree"""
_BUSYBOX_TREE = f"""set -e; {{
{_FIND} -type d -exec stat -c '%n %a %u %g %y' {{}} +
{_FIND} ! -type d -exec stat -c '%N %F %a %u %g %y %s %h %t:%T' {{}} +
{_FIND} -type f -links -9 -exec md5sum {{}} +
}} | sort >/dev/shm/tree"""

_ODD_THINGS = r"""
for top in /srv/odd /workspace/odd /root/odd; do
  mkdir -p $top/empty $top/a/b/c; cd $top
  echo one >plain; ln plain a/b/hard; ln -s ../nowhere dangling; ln -s /etc folder-link; mkfifo pipe
  echo odd >"$(printf 'line\nbreak \377')"; echo dash >./-rf; echo whiteout >.wh.plain
  dd if=/dev/urandom of=sparse bs=4096 seek=5000 count=1 2>/dev/null
  echo mine >owned; chown 1234:5678 owned; chmod 4710 owned; chown -h 7:8 dangling; chmod 1777 empty
  echo closed >closed; chmod 0 closed; touch -d '2001-02-03 04:05:06' plain a/b
done
mknod /srv/odd/null c 1 3
"""
_REAL_WORK = r"""
mkdir -p /tmp/p/DEBIAN /tmp/p/usr/bin; cd /tmp
printf 'Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: -\n' >p/DEBIAN/control
printf '#!/bin/sh\nuseradd --create-home greeter\n' >p/DEBIAN/postinst
printf '#!/bin/sh\necho Hello from a package.\n' >p/usr/bin/greeter
chmod 755 p/DEBIAN/postinst p/usr/bin/greeter; dpkg-deb --build p greeter.deb
apt-get install -y ./greeter.deb; apt-get purge -y less
python -m venv --without-pip /opt/venv
pip --python /opt/venv/bin/python install --index-url $OUTSIDE/x/simple/ --trusted-host $HOST greeting
git clone $OUTSIDE/x/repo.git /workspace/repo; git clone /workspace/repo /srv/repo; git -C /srv/repo gc
npm install --no-audit --global $OUTSIDE/x/greeting.tgz
cd /workspace/repo; npm install --no-audit $OUTSIDE/x/greeting.tgz
rm -r /usr/share/perl5 /usr/bin/wget; rm /etc/issue; mkdir /etc/issue; echo inside >/etc/issue/file
rm -r /etc/uv; echo now a file >/etc/uv; mv /usr/include/linux /usr/include/moved; chmod 700 /usr/bin/jq
rm -r /etc/skel; mkdir /etc/skel; echo deep >>/usr/lib/python3/dist-packages/pip/_internal/cli/__init__.py
cp /usr/bin/true /usr/local/bin/capable; ln /usr/bin/unzip /opt/unzip
python -c "import os, struct
os.setxattr('/usr/local/bin/capable', 'security.capability', struct.pack('<5I', 0x2000001, 1 << 10, 0, 0, 0))
rights = [(1, 7, -1), (2, 5, 1234), (4, 5, -1), (16, 5, -1), (32, 0, -1)]
acl = struct.pack('<I', 2) + b''.join(struct.pack('<HHi', *each) for each in rights)
os.setxattr('/srv/odd/a', 'system.posix_acl_default', acl)
os.setxattr('/root/odd/a', 'system.posix_acl_access', acl)
os.setxattr('/workspace/odd/plain', 'user.note', b'kept')"
"""
# Its rows are only in the write-ahead log, and the index of that is in shared memory.
_OPEN_DATABASE = """
import signal, sqlite3
database = sqlite3.connect("/srv/open.db", isolation_level=None)
database.executescript("pragma journal_mode=wal; create table t(n); insert into t values (1), (2)")
print("written", flush=True)
signal.pause()
"""
_USE = """
greeter; id -un greeter; /opt/venv/bin/python -m greeting; node /usr/local/lib/node_modules/greeting
git -C /srv/repo fsck; dpkg --audit; du -k /srv/odd/sparse /workspace/odd/sparse | cut -f1
python -c "import sqlite3; print(*sqlite3.connect('/srv/open.db').execute('select sum(n) from t'))"
"""


def tree(agent, script):
    agent.sh(script)
    lines = agent.get("v1/fs", params={"path": "/dev/shm/tree"}).raise_for_status().content
    assert b"./srv/odd/sparse" in lines
    return set(lines.splitlines())


def assert_same(after, before):
    assert sorted(after ^ before)[:20] == []


@needs_outside
@pytest.mark.timeout(600)
def test_real_work_is_the_same_after_a_stop_in_a_fork_and_after_a_restore(new_workspace):
    with clearing_up(new_workspace(storage={"keepSystem": True}, keys=KEYS).running()) as workspace:
        agent, outside = workspace.agent(), os.environ["OUTSIDE_URL"].rstrip("/")
        env = {"OUTSIDE": outside, "HOST": outside.partition("//")[2]}
        agent.sh(f"set -e; {_ODD_THINGS}{_REAL_WORK}", env=env)
        agent.await_output(agent.start(f"python -c {shlex.quote(_OPEN_DATABASE)}"), "written")
        before, snapshot = tree(agent, _GNU_TREE), take(agent)

        workspace.stop()
        assert_same(tree(agent, _GNU_TREE), before)

        fork = new_workspace(**{"from": {"snapshot": snapshot["name"]}}).running().agent()
        assert_same(tree(fork, _GNU_TREE), before)

        agent.sh(
            "rm -r /srv/* /workspace/* /root/odd /usr/share/doc /usr/bin/git; userdel greeter; touch /new"
        )
        ok(restore(agent, snapshot))
        assert_same(tree(agent, _GNU_TREE), before)
        greetings = ["Hello from a package.", "greeter", "Hello from outside.", "Hello from outside."]
        assert agent.sh(f"set -e; {_USE}").splitlines() == [*greetings, "4", "4", "(3,)"]


def test_an_image_without_python_or_gnu_tar_is_copied_as_exactly(new_workspace):
    with clearing_up(new_workspace(image=BUSYBOX, storage={"keepSystem": True}, keys=KEYS)) as workspace:
        agent = workspace.running().agent()
        agent.sh(
            f"set -e; {_ODD_THINGS} rm /bin/vi /bin/ed; mkdir /bin/ed; echo u:x:7:7::/:/bin/sh >>/etc/passwd"
        )
        before, snapshot = tree(agent, _BUSYBOX_TREE), take(agent)

        # The second saves what the first applied.
        for _ in range(2):
            boot = ok(agent.post("v1/restart"))["boot_id"]
            assert_same(tree(agent, _BUSYBOX_TREE), before)

        running = agent.start(
            "rm -r /srv/odd/a /workspace/odd; echo 1 >/srv/odd/plain; touch /new; echo done; cat"
        )
        agent.await_output(running, "done")
        assert tree(agent, _BUSYBOX_TREE) != before
        assert ok(restore(agent, snapshot))["boot_id"] == boot
        assert_same(tree(agent, _BUSYBOX_TREE), before)
        assert agent.finish(running)["error"] == "executor_stopped"

        agent.sh("rm /bin/yes")
        assert ok(restore(agent, snapshot))["boot_id"] != boot
        assert_same(tree(agent, _BUSYBOX_TREE), before)

        agent.sh("rm -r /srv/odd /root/odd /workspace/odd")
        workspace.stop()
        ok(restore(agent, snapshot))
        assert_same(tree(agent, _BUSYBOX_TREE), before)


def test_commands_stand_still_for_a_snapshot_and_then_go_on(new_workspace):
    with clearing_up(new_workspace(image=BUSYBOX, keys=KEYS)) as workspace:
        agent = workspace.running().agent()
        # The archive has the first file long before the last.
        agent.sh("head -c 30000000 /dev/urandom >between")
        counting = agent.start("echo begun; while true; do echo >>/etc/count; echo >>/root/count; done")
        agent.await_output(counting, "begun")

        snapshot = take(agent)

        count = agent.sh("wc -l </root/count")
        eventually(lambda: agent.sh("wc -l </root/count") != count)
        assert agent.read(counting)["state"] == "running"
        ok(restore(agent, snapshot))
        first, last = map(int, agent.sh("wc -l </etc/count; wc -l </root/count").split())
        assert (last > 0, first - last in (0, 1)) == (True, True)
