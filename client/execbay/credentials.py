"""Where a client's URL and key come from, and what they name."""

import os
import re
from typing import NamedTuple

from execbay.errors import ConfigurationError, UsageError

_ACCOUNT_KEY = re.compile(r"xa_([-a-z0-9]+)_([-a-z0-9]+)_.+", re.DOTALL)
_WORKSPACE_PATH = re.compile(r"/w/[^/]+/([^/]+)/*$")
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class AccountAccess(NamedTuple):
    """An account's key, and the API's address without any workspace's path."""

    url: str
    key: str
    namespace: str
    name: str

    @classmethod
    def find(cls, url: str | None = None, key: str | None = None) -> "AccountAccess":
        key = (key or variable("EXECBAY_KEY" if has_account_key() else "EXECBAY_ACCOUNT_KEY")).strip()
        if not (named := _ACCOUNT_KEY.fullmatch(key)):
            raise ConfigurationError(
                "This needs an account's key, which begins with xa_. "
                "Set EXECBAY_KEY or EXECBAY_ACCOUNT_KEY to the one in the account's Secret."
            )
        if not (url := (url or variable("EXECBAY_URL")).strip()):
            raise ConfigurationError("Set EXECBAY_URL. It is in the Secret of the account's key.")
        return cls(_WORKSPACE_PATH.sub("", url).rstrip("/"), key, named[1], named[2])

    def __repr__(self) -> str:
        return f"AccountAccess({self.namespace}/{self.name} at {self.url})"

    def url_of(self, workspace: str) -> str:
        """Under our own address, which may be a port-forward's and not the cluster's `publicURL`."""
        return f"{self.url}/w/{self.namespace}/{checked_name(workspace)}"

    def in_namespace(self, namespace: str | None) -> "AccountAccess":
        if namespace not in (None, self.namespace):
            raise UsageError(f"The account {self.name} is in {self.namespace}, and not in {namespace}.")
        return self


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def is_account_key(key: str) -> bool:
    return _ACCOUNT_KEY.fullmatch(key) is not None


def has_account_key() -> bool:
    """EXECBAY_ACCOUNT_KEY does not count: it must not turn a program away from its kubeconfig."""
    return is_account_key(variable("EXECBAY_KEY"))


def workspace_in(url: str) -> str:
    """Empty where the URL names none."""
    return named[1] if (named := _WORKSPACE_PATH.search(url)) else ""


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} is no name: use up to 63 lower-case letters, digits and dashes.")
    return name
