"""A new key, with lines for a shell that use it. It is only ever in the reply that made it."""

import shlex

from execbay_api.core.fields import ReplyBody

_AUTHORIZED = '-H "Authorization: Bearer $EXECBAY_KEY"'


class Shown(ReplyBody):
    name: str
    key: str | None
    snippet: str


def for_an_account(name: str, url: str, key: str) -> Shown:
    call = f'curl "$EXECBAY_URL/v1/workspaces" {_AUTHORIZED}'
    return Shown(name=name, key=key, snippet=_exports(url, key) + call)


def for_a_workspace(name: str, url: str, key: str | None) -> Shown:
    call = f"""curl "$EXECBAY_URL/v1/exec" {_AUTHORIZED} \\\n  -d '{{"command": "uname"}}'"""
    return Shown(name=name, key=key, snippet=_exports(url, key) + call if key else "")


def _exports(url: str, key: str) -> str:
    return f"export EXECBAY_URL={shlex.quote(url)}\nexport EXECBAY_KEY={shlex.quote(key)}\n"
