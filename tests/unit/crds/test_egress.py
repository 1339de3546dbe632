from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_crds.egress import Egress
from execbay_crds.network import NetworkValues, without


@pytest.mark.parametrize(
    ("entry", "host", "admitted"),
    [
        ("github.com", "github.com", True),
        ("GitHub.com.", "github.COM", True),
        ("github.com", "github.com.", True),
        ("github.com", "api.github.com", False),
        ("github.com", "notgithub.com", False),
        ("*.python.org", "www.python.org", True),
        ("*.python.org", "a.b.python.org", True),
        ("*.python.org", "python.org", False),
        ("*.python.org", "montypython.org", False),
        ("*.python.org", "other.test\\.python.org", False),
        ("192.0.2.7", "192.0.2.7", True),
        ("192.0.2.7/24", "192.0.2.200", True),
        ("192.0.2.0/24", "192.0.3.1", False),
        ("0.0.0.0/0", "github.com", False),
        ("0.0.0.0/0", "[2001:db8::1]", False),
        ("2001:DB8::/32", "[2001:db8::1]", True),
    ],
)
def test_what_an_entry_admits(entry, host, admitted):
    refusal = Egress(allow=[entry]).refusal(host)

    assert refusal is None if admitted else refusal.startswith(f"{host} is not on the allow-list")


def test_no_list_admits_everything_and_an_empty_one_nothing():
    assert Egress().refusal("github.com") is None
    assert Egress(allow=[]).refusal("github.com")


VALUES = NetworkValues.model_validate(
    {
        "openRanges": {"team": ["10.20.3.4/16"], "all": ["0.0.0.0/0", "::/0"]},
        "closedRanges": ["34.118.224.0/20"],
    }
)


@pytest.mark.parametrize(
    ("namespace", "address", "is_open"),
    [
        ("other", "203.0.113.5", True),
        ("other", "2001:db8::1", True),
        ("other", "10.20.0.1", False),
        ("other", "::ffff:10.20.0.1", False),
        ("other", "34.118.224.1", False),
        ("team", "10.20.0.1", True),
        ("team", "10.21.0.1", False),
        ("all", "10.21.0.1", True),
        ("all", "127.0.0.1", False),
        ("all", "::1", False),
    ],
)
def test_which_ranges_are_closed(namespace, address, is_open):
    refusal = VALUES.refusal(namespace, "db", ip_address(address))

    assert refusal is None if is_open else f"network.openRanges.{namespace} " in refusal


RANGES = st.lists(
    st.builds(
        lambda last, bits: ip_network(f"10.0.0.{last}/{bits}", False),
        st.integers(0, 255),
        st.integers(24, 32),
    ),
    max_size=4,
)


@given(RANGES, RANGES)
def test_cutting_holes_agrees_with_sets(ranges, holes):
    def members(networks):
        return {address for network in networks for address in network}

    assert members(without(ranges, holes)) == members(ranges) - members(holes)
