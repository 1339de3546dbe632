"""Kubernetes quantities, such as `1750m` and `10Gi`."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

PATTERN = r"^([0-9]+(?:\.[0-9]+)?)(m|k|[MGTP]|[KMGTP]i)?$"
_FACTORS = {
    "": Decimal(1),
    "m": Decimal("0.001"),
    **{suffix: Decimal(1000**power) for power, suffix in enumerate("kMGTP", start=1)},
    **{suffix + "i": Decimal(1024**power) for power, suffix in enumerate("KMGTP", start=1)},
}

Quantity = Annotated[
    str,
    BeforeValidator(str),
    WithJsonSchema({"x-kubernetes-int-or-string": True, "pattern": PATTERN, "maxLength": 24}),
]


def amount(quantity: str) -> Decimal:
    """Also reads the exponent form, such as `1e9`, in which Kubernetes may hand a quantity back."""
    match = re.match(PATTERN, quantity)
    return Decimal(match[1]) * _FACTORS[match[2] or ""] if match else Decimal(quantity)


def in_binary_units(count: int) -> str:
    """Exactly, in the largest unit that divides it."""
    units = (unit for unit in ("Pi", "Ti", "Gi", "Mi", "Ki") if count and not count % _FACTORS[unit])
    unit = next(units, "")
    return f"{count // int(_FACTORS[unit])}{unit}"


def at_least(least: str) -> tuple[str, str]:
    """A CEL rule for a quantity."""
    rule = f"!isQuantity(string(self)) || !quantity(string(self)).isLessThan(quantity('{least}'))"
    return rule, f"must be at least {least}"
