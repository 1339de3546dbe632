import os
import time

# hack/lab stretches every wait by this, on an emulated node.
PATIENCE = float(os.environ.get("TEST_PATIENCE", 1))


def eventually(check, seconds=30, every=0.05):
    """Returns what `check` gives once that is true and no assertion in it fails."""
    began = time.monotonic()
    deadline = began + seconds * PATIENCE
    while True:
        late = time.monotonic() > deadline
        try:
            if result := check():
                return result
            assert not late, f"still {result!r} after {seconds * PATIENCE:g} s"
        except AssertionError:
            if late:
                raise
        # Looking takes the processor from what is waited for, so a long wait looks less often.
        time.sleep(max(every, min((time.monotonic() - began) / 20, 0.2)))
