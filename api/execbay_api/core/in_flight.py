import contextlib
from collections import Counter
from collections.abc import Iterator

from execbay_api.cluster.directory import WorkspaceRef


@contextlib.contextmanager
def counted(counts: Counter[WorkspaceRef], address: WorkspaceRef) -> Iterator[None]:
    """Counts something of a workspace for as long as the block runs."""
    counts[address] += 1
    try:
        yield
    finally:
        counts[address] -= 1
        if not counts[address]:
            del counts[address]
