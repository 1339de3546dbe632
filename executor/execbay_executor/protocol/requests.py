"""From the fields of a request to the dataclass that they describe."""

from collections.abc import Callable
from typing import TypeVar

from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import too_old

T = TypeVar("T")


def build(dataclass: Callable[..., T], fields: Message) -> T:
    """A field that this supervisor does not know comes from a newer caller."""
    if unknown := fields.keys() - vars(dataclass)["__dataclass_fields__"].keys():
        raise too_old(f"the field {min(unknown)}")
    return dataclass(**fields)
