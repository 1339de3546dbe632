import contextlib
from collections import Counter
from collections.abc import Iterator

from execbay_api.core.workspace_ref import WorkspaceRef


@contextlib.contextmanager
def counted(counts: Counter[WorkspaceRef], workspace_ref: WorkspaceRef) -> Iterator[None]:
    """Counts something of a workspace for as long as the block runs."""
    counts[workspace_ref] += 1
    try:
        yield
    finally:
        counts[workspace_ref] -= 1
        if not counts[workspace_ref]:
            del counts[workspace_ref]
