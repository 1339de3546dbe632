"""Who may call `/mcp`. No other route takes an OAuth token."""

from dataclasses import dataclass

from fastapi import Request

from execbay_api.auth.caller import AccountCaller, Caller
from execbay_api.auth.client_tokens import ClientTokens, Token
from execbay_api.core.errors import ApiError
from execbay_api.features.oauth.addresses import Addresses
from execbay_api.mcp.oauth.discovery import challenge
from execbay_api.web.base_url import addressed
from execbay_api.web.sign_in import SignIn


@dataclass(frozen=True)
class Admission:
    sign_in: SignIn
    tokens: ClientTokens
    addresses: Addresses

    async def admit(self, request: Request) -> Caller | AccountCaller:
        scheme, _, credential = request.headers.get("authorization", "").strip().partition(" ")
        is_bearer, here = scheme.lower() == "bearer", addressed(request)
        try:
            if is_bearer and (token := Token.parse(credential.strip(), "xo")):
                principal = await self.tokens.authenticate(token, self.addresses.resource(here))
                return self.sign_in.admit(request, principal)
            return await self.sign_in.agent_or_account(request)
        except ApiError as error:
            if error.status == 401 and scheme.lower() != "basic":
                error.headers["WWW-Authenticate"] = challenge(self.addresses, here, is_bearer)
            raise
