"""What the commands in hack/ are made of. It needs only the standard library, so it runs in a new clone."""

import sys

if sys.version_info < (3, 11):  # noqa: UP036 - this runs on whichever python3 the machine has
    sys.exit("Python 3.11 or newer is needed, as python3.")
