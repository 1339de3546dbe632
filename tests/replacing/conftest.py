"""The cluster is replaced for these tests, so only hack/test-upgrade and hack/test-restore run them."""

from tests.cluster.conftest import *  # noqa: F403
from tests.cluster.conftest import _inside_the_local_cluster  # noqa: F401
