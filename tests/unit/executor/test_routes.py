import pytest

from execbay_executor.network import routes

HEADER = "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT\n"
NOWHERE = "0" * 32
IPV4, IPV6 = "10.244.0.5", "2001:db8::5"


def ipv4(interface, destination="00000000", mask="00000000", metric=0):
    return f"{interface}\t{destination}\t0101FEA9\t0003\t0\t0\t{metric}\t{mask}\t0\t0\t0\n"


def ipv6(interface, start="", length=0, flags=0x3):
    unread = f"{NOWHERE} 00 {NOWHERE} 00000400 00000001 00000000"
    return f"{start:0<32} {length:02x} {unread} {flags:08x} {interface}\n"


def automatic(interface):
    """What the kernel adds for an interface with an IPv6 address, and for none."""
    own = ipv6(interface, "fd", 128, 0x80200001)
    return own + ipv6(interface, "fe80", 64, 1) + ipv6(interface, "ff", 8, 1) + ipv6("lo", flags=0x200200)


CASES = {
    "IPv4": (ipv4("eth0"), automatic("eth0"), [IPV4], False),
    "a kernel without IPv6": (ipv4("eth0"), None, [IPV4], False),
    "both families": (ipv4("eth0"), ipv6("eth0") + automatic("eth0"), [IPV4, IPV6], False),
    "IPv6": ("", ipv6("eth0") + automatic("eth0"), [IPV6], False),
    "one interface of another name": (ipv4("tap0"), automatic("tap0"), [IPV4], False),
    "a second interface that leads nowhere": (ipv4("eth0"), automatic("net1"), [IPV4], False),
    "gVisor with both families": (ipv4("eth0"), "", [IPV4, IPV6], False),
    "EKS with IPv4 egress": (ipv4("v4if0"), ipv6("eth0") + automatic("v4if0"), [IPV6], True),
    "EKS with IPv4 egress, under gVisor": (ipv4("v4if0"), "", [IPV6], True),
    "EKS with IPv6 egress": (ipv4("eth0"), ipv6("v6if0"), [IPV4], True),
    "a second default route": (ipv4("net1", metric=9) + ipv4("eth0"), "", [IPV4], True),
    "an attached network": (ipv4("eth0") + ipv4("net1", "0000A8C0", "0000FFFF"), "", [IPV4], True),
    "only pods behind the first": (ipv4("net1") + ipv4("eth0", "0000F40A", "0000FFFF"), "", [IPV4], True),
}


@pytest.mark.parametrize(("table", "ipv6_table", "probed", "expected"), CASES.values(), ids=CASES)
def test_a_second_way_out(tmp_path, table, ipv6_table, probed, expected):
    (tmp_path / "route").write_text(HEADER + table)
    if ipv6_table is not None:
        (tmp_path / "ipv6_route").write_text(ipv6_table)

    assert routes.has_second_way_out(routes.read(tmp_path), probed) == expected
