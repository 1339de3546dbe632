"""These tests kill or change the release, or measure it, so one file runs at a time and nothing beside it."""

from tests.cluster.conftest import *  # noqa: F403
from tests.cluster.conftest import _inside_the_local_cluster  # noqa: F401
