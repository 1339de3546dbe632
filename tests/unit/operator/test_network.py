import json
import re
from dataclasses import replace
from ipaddress import ip_address, ip_network

import pytest

from execbay_crds.ledger import ENTRY, Ledger
from execbay_crds.meta import Metadata
from execbay_crds.network import EgressValues, NetworkValues
from execbay_operator.decisions import addresses
from execbay_operator.decisions.decide import decide
from execbay_operator.decisions.network import Network
from execbay_operator.manifests.policy import build_policy
from execbay_operator.model.ledgers import Holder, StoredLedger
from tests.unit.operator.scenes import SETTINGS, executor, metadata, policy, scene, workspace

ONE, TWO = "203.0.113.1", "203.0.113.2"
POOL = EgressValues.model_validate({"addresses": [{"public": ONE}, {"public": TWO}]})
FIXED = {"fixedIP": True}


def is_open(address, port=443, **values):
    settings = SETTINGS.model_copy(update={"network": NetworkValues.model_validate(values)})
    return any(
        ip_address(address) in ip_network(block["cidr"])
        and not any(ip_address(address) in ip_network(each) for each in block.get("except", []))
        for rule in build_policy(workspace(), "direct", settings)["spec"]["egress"]
        if port in [each["port"] for each in rule.get("ports", [{"port": port}])]
        for block in (peer["ipBlock"] for peer in rule["to"] if "ipBlock" in peer)
    )


METADATA = [
    "169.254.169.254",
    "169.254.170.2",
    "fd00:ec2::254",
    "fd20:ce::254",
    "100.100.100.200",
    "168.63.129.16",
]
PRIVATE = ["10.0.0.1", "172.31.0.1", "192.168.0.1", "240.0.0.1", "fc00::1", "fe80::1", "64:ff9b::a00:1"]


@pytest.mark.parametrize("address", [*METADATA, *PRIVATE])
def test_metadata_services_and_private_ranges_are_closed(address):
    assert not is_open(address, 80)


def test_the_internet_and_the_resolvers_are_open():
    assert is_open("203.0.113.9")
    assert is_open("2001:db8::9")
    for resolver in ("10.96.0.10", "169.254.20.10"):
        assert [is_open(resolver, port, resolvers=["169.254.20.10"]) for port in (53, 80)] == [True, False]


def test_values_open_and_close_ranges_but_never_open_the_probes_listener():
    opened = {"team": ["10.0.0.0/8", "fd00::5"], "other": ["172.16.0.0/12"]}
    values = {"openRanges": opened, "closedRanges": ["203.0.113.0/24"]}
    candidates = ["10.244.0.4", "10.244.0.5", "fd00::5", "172.16.0.1", "203.0.113.9", "198.51.100.9"]

    assert [each for each in candidates if is_open(each, **values)] == ["10.244.0.4", "198.51.100.9"]


def test_gkes_services_are_closed_but_for_its_resolver():
    assert not is_open("34.118.239.255")
    assert is_open("34.118.240.0")
    assert is_open("34.118.224.10", 53, resolvers=["34.118.224.10"])
    assert NetworkValues().refusal("team", "kubernetes.default", ip_address("34.118.224.1"))


def test_a_range_that_is_closed_already_changes_no_policy():
    once = NetworkValues(closed_ranges=["192.0.2.0/24"])
    again = NetworkValues(closed_ranges=["192.0.2.0/24", "10.96.0.0/12", "34.118.224.0/20", "192.0.2.0/24"])

    assert again.closed == once.closed


@pytest.mark.parametrize(
    ("pod_ips", "has_ipv6"), [(["10.244.0.5"], False), (["10.244.0.5", "fd00::5"], True), (["fd00::5"], True)]
)
def test_a_policy_names_ipv6_only_where_pods_have_it(pod_ips, has_ipv6):
    values = {
        "openRanges": {"team": ["fd01::/64"]},
        "closedRanges": ["2001:db8::/32"],
        "resolvers": ["fd02::a"],
    }
    settings = SETTINGS.model_copy(
        update={"pod_ips": pod_ips, "network": NetworkValues.model_validate(values)}
    )

    named = set(re.findall(r"[\w.:]+/\d+", json.dumps(build_policy(workspace(), "direct", settings))))

    assert "0.0.0.0/0" in named
    assert any(":" in each for each in named) == has_ipv6
    assert ({"::/0", "fd01::/64", "fd02::a/128", "2001:db8::/32"} <= named) == has_ipv6


def test_closing_everything_leaves_no_rule_that_matches_everything():
    network = NetworkValues.model_validate({"closedRanges": ["0.0.0.0/0", "::/0"]})
    rules = build_policy(workspace(), "direct", SETTINGS.model_copy(update={"network": network}))["spec"][
        "egress"
    ]

    assert all(rule["to"] and rule["ports"] for rule in rules)


def test_the_policy_behind_the_gateway():
    assert policy("gateway").spec == {
        "podSelector": {
            "matchLabels": {"app.kubernetes.io/managed-by": "execbay", "execbay.dev/workspace": "demo"}
        },
        "policyTypes": ["Ingress", "Egress"],
        "egress": [
            {
                "to": [
                    {
                        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "execbay"}},
                        "podSelector": {
                            "matchLabels": {
                                "app.kubernetes.io/instance": "ours",
                                "app.kubernetes.io/component": "gateway",
                            }
                        },
                    }
                ],
                "ports": [{"protocol": "TCP", "port": 3128}],
            }
        ],
    }


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (scene(pods=[], policy=None), ["Create NetworkPolicy"]),
        (scene(pods=[], policy=policy("gateway")), ["Patch NetworkPolicy"]),
        (scene(pods=[], workspace=workspace(egress=FIXED), policy=policy("gateway")), []),
    ],
)
def test_no_pod_is_made_before_its_network(seen, expected):
    assert [f"{type(action).__name__} {action.kind.name}" for action in decide(seen, SETTINGS)] == expected


def test_a_running_pod_is_cut_off_until_the_provider_has_its_address():
    settings = SETTINGS.model_copy(update={"egress": POOL.model_copy(update={"provider": "antrea"})})
    network = Network(asking(ONE), settings)

    (patch,) = network.fence()

    assert patch.changes["spec"]["egress"] is None
    assert (network.missing_address.reason, network.outgoing_ip) == ("ProviderMissing", None)


def asking(address=None, shown=None, others=(), **spec):
    status = executor().status.model_copy(update={"outgoing_ip": shown})
    ledger = StoredLedger(metadata=metadata("demo.ledger", "B", None), content=Ledger(address=address))
    seen = scene(
        workspace=workspace(**{"egress": FIXED, **spec}), stored_ledger=ledger, other_holders=list(others)
    )
    return replace(seen, found_executor=executor().model_copy(update={"status": status}))


def other(address, exists=True, is_shown=True, uid="C"):
    return Holder(
        Metadata(name="other.ledger", uid=uid), Ledger(address=address), exists, is_shown and exists
    )


ALLOTMENTS = {
    "the first": (asking(), [("demo", ONE)]),
    "the next": (asking(others=[other(ONE)]), [("demo", TWO)]),
    "none left": (asking(others=[other(ONE), other(TWO)]), []),
    "kept": (asking(TWO, TWO), []),
    "kept without a status": (asking(TWO, others=[other(ONE)]), []),
    "kept without a ledger": (asking(None, TWO), [("demo", TWO)]),
    "kept over a mistyped plan": (asking(TWO, plan="typo"), []),
    "a deleted workspace's goes last": (asking(others=[other(ONE, exists=False)]), [("demo", TWO)]),
    "but it does go": (
        asking(others=[other(ONE, exists=False), other(TWO)]),
        [("other", None), ("demo", ONE)],
    ),
    "a copied ledger": (asking(ONE, others=[other(ONE)]), [("demo", TWO)]),
    "a copied ledger, and none left": (asking(ONE, others=[other(ONE), other(TWO)]), [("demo", None)]),
    "a tie that is won": (asking(ONE, others=[other(ONE, is_shown=False, uid="C")]), []),
    "a tie that is lost": (asking(ONE, others=[other(ONE, is_shown=False, uid="A")]), [("demo", TWO)]),
    "gone from the chart": (asking("192.0.2.1", "192.0.2.1"), [("demo", ONE)]),
    "turned off, and still shown": (asking(ONE, ONE, egress={}), []),
    "turned off": (asking(ONE, egress={}), [("demo", None)]),
    "a plan without one": (asking(ONE, plan="solo"), [("demo", None)]),
}


@pytest.mark.parametrize(("seen", "expected"), ALLOTMENTS.values(), ids=ALLOTMENTS)
def test_allotments(seen, expected):
    written = [
        (
            patch.seen.name.removesuffix(".ledger"),
            Ledger.model_validate_json(patch.changes["data"][ENTRY]).address,
        )
        for patch in addresses.allot(seen, POOL)
    ]

    assert written == expected


@pytest.mark.parametrize("way", ["direct", "upstream", "gateway", "none"])
def test_only_a_workspace_with_credentials_and_a_network_reaches_the_stand_ins(way):
    def reaches(**spec):
        rules = build_policy(workspace(**spec), way, SETTINGS)["spec"].get("egress", [])
        return any(port["port"] == 3129 for rule in rules for port in rule.get("ports", []))

    credentials = [{"name": "a", "url": "https://a.test", "env": "A"}]

    assert (reaches(), reaches(credentials=credentials)) == (False, way != "none")
