import signal

import pytest
from hypothesis import settings

# A shell starts a background job with this ignored, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.disruptive.backup", "tests.drills.traffic")
pytest.register_assert_rewrite("tests.cluster.agent", "tests.cluster.kubectl", "tests.cluster.workspaces")
