"""Which kernel the container runs on."""

import os

# gVisor has always claimed this build, whatever release it names.
_GVISOR_BUILD = "#1 SMP Sun Jan 10 15:06:54 PST 2016"


def is_gvisor() -> bool:
    kernel = os.uname()
    return kernel.version == _GVISOR_BUILD or "gvisor" in kernel.release
