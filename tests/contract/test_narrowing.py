import pytest

from tests.contract.narrowing import breaks, widened

TEXT, NULL = {"type": "string"}, {"type": "null"}


def having(field, **more):
    return {"type": "object", "properties": {"a": field}, **more}


NARROWER = {
    "a length": (TEXT, {**TEXT, "maxLength": 5}),
    "a bound": ({"type": "number", "minimum": 0}, {"type": "number", "exclusiveMinimum": 0}),
    "a pattern": ({**TEXT, "pattern": "^[a-z]+$"}, {**TEXT, "pattern": "^[a-c]+$"}),
    "a choice": ({"enum": ["x", "y"]}, {"const": "x"}),
    "null": ({"anyOf": [TEXT, NULL]}, TEXT),
    "a type": ({"type": "number"}, {"type": "integer"}),
    "an item": ({"type": "array", "items": TEXT}, {"type": "array", "items": {**TEXT, "minLength": 1}}),
    "a duty": (having(TEXT), having(TEXT, required=["a"])),
    "inside a union": ({"anyOf": [having(TEXT), NULL]}, {"anyOf": [having({"const": "x"}), NULL]}),
}


@pytest.mark.parametrize(("wide", "narrow"), NARROWER.values(), ids=NARROWER)
def test_a_request_may_only_widen_and_a_reply_only_narrow(wide, narrow):
    def count(old, new, is_reply):
        return len(list(breaks(having(old), having(new), "body", is_reply)))

    assert (count(wide, narrow, False), count(narrow, wide, False)) == (1, 0)
    assert (count(wide, narrow, True), count(narrow, wide, True)) == (0, 1)


@pytest.mark.parametrize(
    ("added", "count"), [({"a": {"y", "z"}}, 0), ({"a": {"y"}}, 1), ({"b": {"y", "z"}}, 1)]
)
def test_a_reply_may_gain_only_the_values_that_are_listed_for_that_field(added, count):
    old, new = having({"enum": ["x"]}), having({"enum": ["x", "y", "z"]})

    assert len(list(breaks(widened(old, added), new, "body", is_reply=True))) == count


@pytest.mark.parametrize("is_reply", [False, True])
def test_a_field_may_come_but_not_go(is_reply):
    empty = {"type": "object", "properties": {}}

    assert list(breaks(having(TEXT), empty, "body", is_reply)) == ["body.a: is gone"]
    assert list(breaks(empty, having(TEXT), "body", is_reply)) == []


@pytest.mark.parametrize(
    ("new", "named"),
    [
        ({**TEXT, "default": "y"}, "default"),
        ({**TEXT, "default": "x", "x-kubernetes-validations": [{"rule": "self != 'z'"}]}, "rule"),
    ],
)
def test_what_no_schema_tool_sees(new, named):
    (found,) = breaks({**TEXT, "default": "x"}, new, "spec")

    assert named in found
