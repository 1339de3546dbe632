import os
import time

# hack/lab stretches every wait by this, on an emulated node.
PATIENCE = float(os.environ.get("TEST_PATIENCE", 1))


def eventually(check, seconds=30, every=0.05):
    """Returns what `check` gives once that is true and no assertion in it fails."""
    deadline = time.monotonic() + seconds * PATIENCE
    while True:
        late = time.monotonic() > deadline
        try:
            if result := check():
                return result
            assert not late, f"still {result!r} after {seconds * PATIENCE:g} s"
        except AssertionError:
            if late:
                raise
        time.sleep(every)
