import time


def eventually(check, seconds=30, every=0.05):
    """Returns what `check` gives once that is true and no assertion in it fails."""
    deadline = time.monotonic() + seconds
    while True:
        late = time.monotonic() > deadline
        try:
            if result := check():
                return result
            assert not late, f"still {result!r} after {seconds} s"
        except AssertionError:
            if late:
                raise
        time.sleep(every)
