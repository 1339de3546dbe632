"""A Debian machine with a kernel of its own, under QEMU's software emulation.

It has systemd, cgroup v2 and AppArmor, and one network link, to a namespace. Emulation is about 16 times
slower than the host, so whatever can be done to its disk beforehand is done here."""

import hashlib
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from devenv import debian
from devenv.paths import CACHE
from devenv.steps import Argument, StepError, exclusively, run, step, succeeds, tail, wait_until

HOST_PACKAGES = {
    "e2fsprogs": "mke2fs",
    "iproute2": "ip",
    "mmdebstrap": "mmdebstrap",
    "openssh-client": "ssh",
    "qemu-system-x86": "qemu-system-x86_64",
}
BASE_PACKAGES = [
    *("apparmor", "dbus", "iproute2", "kmod", "linux-image-cloud-amd64"),
    *("openssh-server", "procps", "systemd-sysv", "udev"),
]
NEEDLESS_UNITS = ["e2scrub_reap.service", "getty.target", "timers.target"]
VIRTIOFSD = "/usr/lib/qemu/virtiofsd"
EMULATION = ["-accel", "tcg,thread=multi", "-cpu", "Westmere", "-smp", "2"]

# The two ends of the link. The guest's default route leads to the first.
LINK, HOST_ADDRESS, ADDRESS = "guest", "10.200.2.1", "10.200.2.2"
OWN_NETWORK = ("unshare", "--net")
# Nothing outlives a lab that was killed.
DYING_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL")


def root_folder(packages: Sequence[str]) -> Path:
    """Debian with these packages, from the cache. Nothing may change it."""
    names = ",".join(sorted({*BASE_PACKAGES, *packages}))
    root = CACHE / f"guest-{hashlib.sha256(names.encode()).hexdigest()[:8]}"
    debian.install(HOST_PACKAGES)
    with exclusively(root.name):
        if not root.exists():
            with step("Install Debian for the guest"):
                partial = root.with_suffix(".partial")
                run("rm", "-rf", "--one-file-system", partial)
                options = ["--variant=minbase", "--dpkgopt=force-unsafe-io", f"--include={names}"]
                run("unshare", "--mount", "mmdebstrap", *options, "bookworm", partial)
                partial.rename(root)
    return root


def write(root: Path, path: str, text: str) -> None:
    file = root / path.lstrip("/")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # An absolute link would lead to the host's own file.
    file.write_text(text)


def systemctl(root: Path, *arguments: str) -> None:
    run("chroot", root, "systemctl", *arguments, env={"PATH": debian.SYSTEM_PATH})


class Guest:
    """`folder` is its own, and is emptied. `network` is what to put before a command to run it in the
    namespace that the link leads to. `shares` maps folders of the guest to folders of the host."""

    def __init__(
        self,
        folder: Path,
        *,
        network: Sequence[Argument] = OWN_NETWORK,
        shares: Mapping[str, Path] | None = None,
        memory_gib: int = 4,
        kernel_options: Sequence[str] = (),
    ) -> None:
        self.folder, self.network, self.memory_gib = folder, network, memory_gib
        self.shares, self.kernel_options = dict(shares or {}), kernel_options
        # QEMU's control socket.
        self.monitor = folder / "monitor"
        self._processes = ExitStack()
        self._qemu: subprocess.Popen[bytes] | None = None

    @contextmanager
    def running(
        self, packages: Sequence[str], prepare: Callable[[Path], None] = lambda root: None
    ) -> Iterator[None]:
        """`prepare` gets the root folder of a new disk, to change on the host. The disk goes at the end."""
        try:
            self._make_disk(root_folder(packages), prepare)
            self.power_on()
            yield
        finally:
            self.power_off()
            shutil.rmtree(self.folder, ignore_errors=True)

    def power_on(self) -> None:
        with step("Boot the guest"):
            for tag, shared in enumerate(self.shares.values()):
                self._serve_share(self.folder / f"share{tag}", shared)
            (console := self.folder / "console.log").write_bytes(b"")
            qemu = self._qemu = self.spawn("qemu", *self.network, *self._qemu_command())

            def died() -> bool:
                return qemu.poll() is not None or b"Kernel panic" in console.read_bytes()

            def comes_to(condition: Callable[[], bool], timeout: float) -> bool:
                return wait_until(lambda: died() or condition(), timeout) and not died()

            link = f"ip address add {HOST_ADDRESS}/30 dev {LINK}; ip link set {LINK} up; ip link set lo up"
            devices = Path(f"/proc/{qemu.pid}/net/dev")
            if comes_to(lambda: f"{LINK}:" in devices.read_text(), 30):
                run("sh", "-ec", link, through=self.entry_command(), env={"PATH": debian.SYSTEM_PATH})
                if comes_to(lambda: succeeds(*self.ssh_command(), "true"), 1200):
                    return
            logs = (tail(log.read_text(errors="replace")) for log in sorted(self.folder.glob("*.log")))
            raise StepError("\n".join(["The guest didn't boot.", *logs]))

    def power_off(self) -> None:
        """Pulls the plug. The disk stays, for `power_on`."""
        self._processes.close()
        self._qemu = None

    def run(self, *command: Argument) -> str:
        """Runs a command as root in the guest, and returns its standard output."""
        return run(shlex.join(map(str, command)), through=self.ssh_command())

    def ssh_command(self) -> list[Argument]:
        """What to put before a line for the guest's shell, to stream its input or output."""
        return [*self.entry_command(), *self.ssh_from_the_link()]

    def ssh_from_the_link(self) -> list[Argument]:
        """The same, for a caller that is in the namespace already."""
        options = [
            *("BatchMode=yes", "ConnectTimeout=20", "LogLevel=error", "IdentitiesOnly=yes"),
            *("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "ServerAliveInterval=20"),
            "KexAlgorithms=curve25519-sha256",  # The default one takes the guest seconds.
        ]
        ssh: list[Argument] = ["ssh", "-F", "none", "-i", self.folder / "key"]
        return [*ssh, *(f"-o{option}" for option in options), f"root@{ADDRESS}"]

    def entry_command(self) -> list[Argument]:
        """What to put before a command to run it on the host, at the other end of the guest's link."""
        if not self._qemu:
            raise StepError("The guest is off.")
        return ["nsenter", "--target", str(self._qemu.pid), "--net"]

    def spawn(self, name: str, *command: Argument) -> subprocess.Popen[bytes]:
        """Starts a program on the host that ends when the guest's power goes."""
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                [*DYING_WITH_PARENT, *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._processes.enter_context(process)
        self._processes.callback(process.kill)
        return process

    def describe(self) -> str:
        qemu = run("qemu-system-x86_64", "--version").split()[3]
        facts = ". /etc/os-release; echo $PRETTY_NAME, Linux $(uname -r), $(stat -fc %T /sys/fs/cgroup)"
        return f"{self.run('sh', '-c', facts).strip()}, under QEMU {qemu} with {shlex.join(EMULATION)}"

    def _make_disk(self, debian_root: Path, prepare: Callable[[Path], None]) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(mode=0o700, parents=True)
        root = self.folder / "root"
        with step("Make the guest's disk"):
            run("cp", "--archive", "--reflink=auto", debian_root, root)
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / "key")
            self._configure(root)
            prepare(root)
            for name in ("vmlinuz", "initrd.img"):
                shutil.copy(next(root.glob(f"boot/{name}-*")), self.folder / name)
            mke2fs: list[Argument] = ["mke2fs", "-q", "-t", "ext4", "-d", root, self.folder / "disk", "32G"]
            run(*mke2fs, env={"PATH": debian.SYSTEM_PATH})
            shutil.rmtree(root)

    def _configure(self, root: Path) -> None:
        mounts = [f"share{tag} {path} virtiofs defaults 0 0\n" for tag, path in enumerate(self.shares)]
        network = f"[Match]\nName=eth0\n[Network]\nAddress={ADDRESS}/30\nGateway={HOST_ADDRESS}\n"
        # Or Docker starts only after the wait for a router of IPv6.
        network += "IPv6AcceptRA=no\nLinkLocalAddressing=no\n"
        write(root, "/etc/fstab", "".join(mounts))
        write(root, "/etc/hostname", "guest\n")
        write(root, "/etc/hosts", "127.0.0.1 localhost guest\n")
        write(root, "/etc/resolv.conf", "")
        write(root, "/etc/systemd/network/eth0.network", network)
        write(root, "/root/.ssh/authorized_keys", (self.folder / "key.pub").read_text())
        write(root, "/etc/systemd/system.conf.d/patience.conf", "[Manager]\nDefaultTimeoutStartSec=20min\n")
        systemctl(root, "enable", "systemd-networkd")
        systemctl(root, "mask", *NEEDLESS_UNITS)

    def _serve_share(self, socket: Path, shared: Path) -> None:
        socket.unlink(missing_ok=True)
        self.spawn(socket.name, VIRTIOFSD, f"--socket-path={socket}", "-o", f"source={shared}")
        wait_until(socket.exists, timeout=10)

    def _qemu_command(self) -> list[Argument]:
        # Without random addresses, QEMU translates a program once and not at each start.
        kernel_line = "root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off norandmaps quiet"
        # The kernel panics if too few ticks come in a number of cycles, as on a busy host or a slowed clock.
        kernel_line += " no_timer_check"
        command: list[Argument] = [
            *("qemu-system-x86_64", *EMULATION, "-nodefaults", "-display", "none"),
            *("-qmp", f"unix:{self.monitor},server=on,wait=off"),
            # A share's server reads the guest's memory.
            *("-object", f"memory-backend-memfd,id=memory,size={self.memory_gib}G,share=on"),
            *("-machine", "q35,memory-backend=memory", "-m", f"{self.memory_gib}G"),
            *("-kernel", self.folder / "vmlinuz", "-initrd", self.folder / "initrd.img"),
            *("-append", " ".join([kernel_line, *self.kernel_options])),
            *("-serial", f"file:{self.folder / 'console.log'}"),
            *("-drive", f"file={self.folder / 'disk'},format=raw,if=virtio,cache=unsafe"),
            *("-netdev", f"tap,id=link,ifname={LINK},script=no,downscript=no"),
            *("-device", "virtio-net-pci,netdev=link,romfile=", "-device", "virtio-rng-pci"),
        ]
        for tag in range(len(self.shares)):
            command += ["-chardev", f"socket,id=share{tag},path={self.folder / f'share{tag}'}"]
            command += ["-device", f"vhost-user-fs-pci,chardev=share{tag},tag=share{tag}"]
        return command
