"""Where one JSON schema breaks a program that was written against another.

jsonsubschema decides for each value. It knows nothing of fields that go, of defaults, or of CEL rules.
"""

from jsonsubschema import isSubschema

_NESTED = ("properties", "required", "items", "additionalProperties")


def breaks(old, new, path, is_reply=False):
    """What is sent may only be allowed more, and what comes back may only be promised more."""
    if old == new:
        return
    if not is_reply and old.get("default") != new.get("default") and "default" in old:
        yield f"{path}: the default has changed"
    rules = [each.get("x-kubernetes-validations", []) for each in (old, new)]
    if any(rule not in rules[0] for rule in rules[1]):
        yield f"{path}: has a new rule"
    narrow, wide = (_value(new), _value(old)) if is_reply else (_value(old), _value(new))
    if narrow != wide and not isSubschema(narrow, wide):
        yield f"{path}: {'may now be something else' if is_reply else 'takes less'}"
        return
    for before in _branches(old):
        # A branch that is gone has been judged above.
        alike = [each for each in _branches(new) if each.get("type") == before.get("type")]
        yield from min((list(_inside(before, each, path, is_reply)) for each in alike), key=len, default=[])


def widened(schema, added, name=None):
    """The schema as if each enum had always had the values that `added` lists under its field's name."""
    if isinstance(schema, list):
        return [widened(each, added, name) for each in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: widened(value, added, name if key == "items" else key) for key, value in schema.items()}
    if "enum" in schema and name in added:
        result["enum"] = [*schema["enum"], *sorted(added[name] - set(schema["enum"]))]
    return result


def _inside(old, new, path, is_reply):
    for name, field in old.get("properties", {}).items():
        if name in new.get("properties", {}):
            yield from breaks(field, new["properties"][name], f"{path}.{name}", is_reply)
        else:
            yield f"{path}.{name}: is gone"
    before, after = set(old.get("required", ())), set(new.get("required", ()))
    for name in sorted(before - after if is_reply else after - before):
        yield f"{path}.{name}: {'may now be absent' if is_reply else 'is now required'}"
    if not is_reply and new.get("additionalProperties") is False is not old.get("additionalProperties"):
        yield f"{path}: refuses unknown fields"
    for part in ("items", "additionalProperties"):
        if isinstance(old.get(part), dict) and isinstance(new.get(part), dict):
            yield from breaks(old[part], new[part], f"{path}[]", is_reply)


def _branches(schema):
    return schema.get("anyOf", [schema])


def _value(schema):
    """Its own bounds, without what it holds, in the draft that jsonsubschema reads."""
    own = {key: value for key, value in schema.items() if key not in (*_NESTED, "default")}
    if "anyOf" in own:
        own["anyOf"] = list(map(_value, own["anyOf"]))
    if "const" in own:
        own["enum"] = [own.pop("const")]
    for open_end, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if not isinstance(own.get(open_end, False), bool):
            own[bound], own[open_end] = own[open_end], True
    return own
