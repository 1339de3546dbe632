"""Between the dataclass of a call and the message that carries it."""

import dataclasses
from collections.abc import Collection
from typing import Any, ClassVar, NamedTuple, TypeVar, dataclass_transform, get_args

from execbay_executor.protocol.capabilities import Capability
from execbay_executor.protocol.channels import Message
from execbay_executor.protocol.errors import Refusal, RefusalError, too_old

T = TypeVar("T")


class _Rule(NamedTuple):
    """When a field is sent."""

    default: object = dataclasses.MISSING
    capability: Capability | None = None
    is_essential: bool = False


_ALWAYS = _Rule()


def omissible(*, default: T) -> T:
    """A field that is left out while it has its default."""
    return dataclasses.field(default=default, metadata={"rule": _Rule(default)})


def newer(capability: Capability, *, default: T, is_essential: bool = False) -> T:
    """An omissible field that only a supervisor with `capability` knows.

    Any other does without it or, if it `is_essential`, is not called.
    """
    return dataclasses.field(default=default, metadata={"rule": _Rule(default, capability, is_essential)})


@dataclass_transform(
    kw_only_default=True, eq_default=False, field_specifiers=(dataclasses.field, omissible, newer)
)
class Fields:
    """Each subclass is a dataclass. None has a repr, since many hold secrets."""

    _rules: ClassVar[dict[str, _Rule]]
    _nested: ClassVar[dict[str, type["Fields"]]]

    def __init_subclass__(cls) -> None:
        # Each generated method adds to the supervisor's start.
        made: Any = dataclasses.dataclass(cls, kw_only=True, repr=False, eq=False)
        fields = dataclasses.fields(made)
        cls._rules = {field.name: field.metadata.get("rule", _ALWAYS) for field in fields}
        cls._nested = {
            field.name: each
            for field in fields
            for each in (field.type, *get_args(field.type))
            if isinstance(each, type) and issubclass(each, Fields)
        }


class Call(Fields):
    # Its name on the wire.
    kind: ClassVar[str]


F = TypeVar("F", bound=Fields)


def encode(fields: Fields, capabilities: Collection[Capability]) -> Message:
    """The message for a supervisor with these capabilities. It shares its lists and dicts with `fields`."""
    message: Message = {}
    for name, rule in fields._rules.items():
        value = getattr(fields, name)
        if value == rule.default:
            continue
        if rule.capability is None or rule.capability in capabilities:
            message[name] = encode(value, capabilities) if isinstance(value, Fields) else value
        elif rule.is_essential:
            raise too_old(f"the field {name}")
    return message


def decode(shape: type[F], message: Message) -> F:
    """A field that this supervisor does not know comes from a newer caller."""
    if unknown := message.keys() - shape._rules.keys():
        raise too_old(f"the field {min(unknown)}")
    for name, inner in shape._nested.items():
        if message.get(name) is not None:
            message = {**message, name: decode(inner, message[name])}
    try:
        return shape(**message)
    except TypeError as error:
        raise RefusalError(Refusal.INVALID_REQUEST, f"The call is incomplete: {error}") from None
