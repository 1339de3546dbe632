import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.disruptive.backup", "tests.disruptive.traffic")
pytest.register_assert_rewrite("tests.cluster.agent", "tests.cluster.kubectl", "tests.cluster.workspaces")
