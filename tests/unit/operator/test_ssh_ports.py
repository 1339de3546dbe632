import pytest

from execbay_operator.decisions.ssh_ports import ports_to_open

ALLOWED = range(41001, 49000)


def test_a_small_service_has_just_the_ports_in_use():
    assert ports_to_open({41005, 41009}, [41000, 41005, 41007], ALLOWED) == {41005, 41009}


@pytest.mark.parametrize("allowed", [ALLOWED, range(41001, 42001)])
def test_a_thousand_starts_and_stops_change_a_large_service_seldom(allowed):
    in_use, present, sizes = set(), set(), []
    for starts in [True] * 1000 + [False] * 1000:
        if starts:
            in_use.add(min(present - in_use or set(allowed) - in_use))
        else:
            in_use.pop()
        ports = ports_to_open(in_use, present, allowed)
        assert in_use <= ports <= set(allowed)
        assert len(ports) <= len(in_use) * 1.5
        if ports != present:
            sizes.append(len(present := ports))
    assert sum(size > 100 for size in sizes) < 50
