"""hack/lab gvisor runs these, and gives every workspace of theirs its RuntimeClass."""

from tests.cluster.conftest import *  # noqa: F403
from tests.cluster.conftest import _inside_the_local_cluster  # noqa: F401
