import sys

import pytest

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="the supervisor runs only on Linux")
