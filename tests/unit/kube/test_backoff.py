from itertools import islice

from execbay_kube.backoff import Pauses
from execbay_kube.cache import STALE_SECONDS


def test_pauses_grow_differ_and_stay_well_below_staleness():
    pauses = Pauses()
    one, other = list(islice(pauses, 2000)), list(islice(pauses, 2000))

    assert max(one[0], other[0]) <= 0.5
    assert min(one[5:]) >= 5
    assert max(one) <= STALE_SECONDS / 4
    assert one != other
