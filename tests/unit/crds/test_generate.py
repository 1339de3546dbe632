from pathlib import Path

import pytest

from execbay_crds import generate
from execbay_crds.quantity import amount
from execbay_executor.jail import seccomp

ROOT = Path(__file__).parents[3]


def test_the_charts_crds_are_current():
    assert (ROOT / "charts/execbay/templates/crds.yaml").read_text() == generate.render(), "run hack/generate"


def test_the_charts_seccomp_profile_is_current():
    shipped = (ROOT / "charts/execbay/profiles/execbay-sandbox.json").read_text()

    assert shipped == seccomp.container_profile(), "run hack/generate"


def undescribed(schema, path):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        if "description" not in field:
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")


@pytest.mark.parametrize("resource", generate.RESOURCES)
def test_kubectl_explain_describes_every_field(resource):
    schema = generate.definition(resource)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]

    assert sorted(undescribed(schema, "")) == [".apiVersion", ".kind", ".metadata"]


@pytest.mark.parametrize(
    ("quantity", "expected"),
    [("1750m", 1.75), ("2", 2), ("1.5Gi", 1610612736), ("10G", 10**10), ("1e3", 1000)],
)
def test_quantities(quantity, expected):
    assert amount(quantity) == expected
