"""A process that is remembered between commands, and never mistaken for a later one with its id."""

from pathlib import Path


def _identity(pid: int) -> str | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, start_time = fields[0], fields[19]
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if state == "Z" else f"{pid} {start_time} {boot}"


def remember(pid: int, record: Path) -> None:
    record.write_text(_identity(pid) or "")


def living_pid(record: Path) -> int | None:
    identity = record.read_text() if record.exists() else ""
    if not identity:
        return None
    pid = int(identity.split()[0])
    return pid if _identity(pid) == identity else None
