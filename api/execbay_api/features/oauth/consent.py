"""An owner's answer to a client that asks for a workspace."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import get_args
from urllib.parse import urlencode, urlsplit

from pydantic import AnyUrl

from execbay_api.auth import audit
from execbay_api.auth.caller import Caller
from execbay_api.auth.client_tokens import Token
from execbay_api.cluster.workspace_view import WorkspaceView
from execbay_api.cluster.writes import Writes
from execbay_api.core.codes import Code
from execbay_api.core.errors import ApiError
from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.features.oauth.addresses import Addresses
from execbay_api.features.oauth.clients import Client, has_document, is_local
from execbay_api.features.oauth.documents import Documents
from execbay_api.features.oauth.errors import OAuthError
from execbay_crds import keys
from execbay_crds.connected_client import ConnectedClientSpec, OAuthClient, OAuthCode, Scope, grantable
from execbay_crds.keys import Issuer

CLIENTS = 50
CODE_LIFETIME = timedelta(minutes=5)


@dataclass(frozen=True)
class Question:
    """An authorization request that has been found in order, for one workspace."""

    client: Client
    redirect_uri: AnyUrl
    challenge: str
    state: str | None
    resource: str | None
    offered: list[Scope]

    @property
    def is_local(self) -> bool:
        return is_local(self.redirect_uri)

    @property
    def publisher(self) -> str | None:
        """The host that vouches for the client's name, if one does."""
        return urlsplit(self.client.id).hostname if has_document(self.client.id) else None


class Consents:
    def __init__(
        self, view: WorkspaceView, writes: Writes, addresses: Addresses, documents: Documents
    ) -> None:
        self._view = view
        self._writes = writes
        self._addresses = addresses
        self._documents = documents

    def workspace_asked_for(self, asked: Mapping[str, str]) -> WorkspaceRef | None:
        """Refuses all that it can before anyone signs in, and fetches nothing for a stranger."""
        if not has_document(client_id := asked.get("client_id", "")):
            Client.registered(client_id).redirect_uri(asked.get("redirect_uri"))
        if asked.get("response_type") != "code":
            raise OAuthError("unsupported_response_type", "The response_type must be code.")
        is_a_hash = re.fullmatch(r"[-_0-9A-Za-z]{43}", asked.get("code_challenge", ""))
        if not is_a_hash or asked.get("code_challenge_method") != "S256":
            raise OAuthError("invalid_request", "The client must send a PKCE challenge, made by S256.")
        return self._addresses.workspace_of(asked["resource"]) if asked.get("resource") else None

    async def question(self, owner: Caller, asked: Mapping[str, str]) -> Question:
        owner.require_owner()
        if self.workspace_asked_for(asked) not in (None, owner.workspace_ref):
            raise OAuthError("invalid_target", "The client asks for another workspace than this one.")
        client_id, resource = asked["client_id"], asked.get("resource")
        client = (
            await self._documents.client(client_id)
            if has_document(client_id)
            else Client.registered(client_id)
        )
        return Question(
            client,
            client.redirect_uri(asked.get("redirect_uri")),
            asked["code_challenge"],
            asked.get("state"),
            self._addresses.canonical(resource) if resource else None,
            scopes_to_offer(grantable(owner.workspace), asked.get("scope", "")),
        )

    async def allow(self, owner: Caller, question: Question, chosen: Collection[str]) -> str:
        """Returns the URL that takes the code to the client."""
        owner.require_owner()
        home, clients, now = owner.workspace_ref, self._view.clients, datetime.now(UTC)
        if len(self._view.credentials(owner.workspace).connected(now)) >= CLIENTS:
            message = f"{CLIENTS} clients are connected to this workspace. Revoke one first."
            raise ApiError(Code.QUOTA_EXCEEDED, message)
        code, client = Token.new_code(home), question.client
        spec = ConnectedClientSpec(
            workspace=home.name,
            client=OAuthClient(
                name=client.name, id_sha256=keys.digest(client.id), redirect_uri=str(question.redirect_uri)
            ),
            consented_by=Issuer(name=owner.name, identity=owner.identity),
            permissions=[each for each in question.offered if each in chosen],
            resource=question.resource,
            code=OAuthCode(sha256=code.digest, challenge=question.challenge),
            expires_at=now.replace(microsecond=0) + CODE_LIFETIME,
        )
        what = {"id": code.record_name, "permissions": spec.permissions, **_facts(question)}
        with audit.recording(owner, "client.consent", **what):
            await self._writes.create(home, clients, owner.workspace.child_metadata(code.record_name), spec)
        return self._answer(question, code=code.text)

    def deny(self, owner: Caller, question: Question) -> str:
        audit.record(owner, "client.consent", "denied", **_facts(question))
        return self._answer(question, error="access_denied")

    def _answer(self, question: Question, **fields: str) -> str:
        state = {} if question.state is None else {"state": question.state}
        query, url = urlencode({**fields, **state, "iss": self._addresses.issuer}), str(question.redirect_uri)
        return f"{url}{'&' if '?' in url else '?'}{query}"


def scopes_to_offer(possible: list[Scope], scope: str) -> list[Scope]:
    """Scopes that are not ours, such as offline_access, are passed over."""
    wanted = [each for each in get_args(Scope) if each in scope.split()]
    if not wanted:
        return possible
    if offered := [each for each in possible if each in wanted]:
        return offered
    message = f"The client asks only for {', '.join(wanted)}, which no key of this workspace has."
    raise OAuthError("invalid_scope", message)


def _facts(question: Question) -> dict[str, str | None]:
    return {
        "client": question.client.name,
        "publisher": question.publisher,
        "redirect_host": question.redirect_uri.host,
    }
