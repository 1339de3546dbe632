"""Extended resources, such as `nvidia.com/gpu`: whole devices that a node offers under a vendor's name."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict

from execbay_crds.meta import Model, is_object_name

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_COUNT = re.compile(r"[0-9]{1,9}")


class WithExtended(Model):
    """Has them beside its fields. A CRD can't describe both, so they arrive unchecked."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[str, BeforeValidator(str)]]

    @property
    def extended(self) -> dict[str, int]:
        """Those that are well formed, and more than 0."""
        given = (self.model_extra or {}).items()
        return {name: int(count) for name, count in given if not flaw_of(name, count) and int(count)}

    @property
    def flaws(self) -> list[str]:
        return [flaw for name, count in (self.model_extra or {}).items() if (flaw := flaw_of(name, count))]


def flaw_of(name: str, count: object) -> str | None:
    domain, _, rest = name.partition("/")
    is_native = domain.endswith("kubernetes.io") or domain.startswith("requests.")
    if is_native or not (is_object_name(domain) and _NAME.fullmatch(rest)):
        return (
            f"{name[:80]} is not cpu, memory, ephemeral-storage, or an extended resource "
            "such as nvidia.com/gpu"
        )
    return None if _COUNT.fullmatch(str(count)) else f"{name} must be a whole number, such as 1"
