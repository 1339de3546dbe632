import asyncio
import gc
import os
import signal
import sys

if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("The supervisor signals every process that it sees, so it runs only as a container's first.")
    # Imports make no garbage. `supervise` turns this on again.
    gc.disable()
    from execbay_executor.supervisor import supervise

    asyncio.run(supervise(files_only="--files-only" in sys.argv, sandbox="--sandbox" in sys.argv))
    # Where every container of an evicted pod exits with 0, the kubelet drops the eviction from its status.
    sys.exit(128 + signal.SIGTERM)
