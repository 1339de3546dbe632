"""How a client learns where to sign in: from a 401, to the resource's metadata, to the server's."""

from typing import get_args

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from mcp.server.auth.routes import cors_middleware
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from pydantic import BaseModel
from starlette.routing import Route

from execbay_api.core.workspace_ref import WorkspaceRef
from execbay_api.features.oauth.addresses import CONSENT_PATH, RESOURCE_METADATA_PATH, Addresses
from execbay_api.mcp.oauth import endpoints
from execbay_api.web.base_url import addressed
from execbay_api.web.failures import no_such_route
from execbay_crds.connected_client import Scope
from execbay_crds.meta import is_label

_SCOPES = list(get_args(Scope))
_METHODS = ["GET", "OPTIONS"]
# Some clients take the first, also when they hold a secret.
_CLIENT_PROOFS = ["client_secret_post", "client_secret_basic", "none"]


def challenge(addresses: Addresses, workspace_ref: WorkspaceRef | None, has_token: bool) -> str:
    error = 'error="invalid_token", ' if has_token else ""
    metadata = addresses.resource_metadata(workspace_ref)
    return f'Bearer realm="execbay", {error}resource_metadata="{metadata}", scope="{" ".join(_SCOPES)}"'


def routes(addresses: Addresses, takes_documents: bool) -> list[Route]:
    issuer = addresses.issuer
    server = OAuthMetadata.model_validate(
        {
            "issuer": issuer,
            "authorization_endpoint": issuer + CONSENT_PATH,
            "registration_endpoint": issuer + endpoints.REGISTER_PATH,
            "token_endpoint": issuer + endpoints.TOKEN_PATH,
            "revocation_endpoint": issuer + endpoints.REVOKE_PATH,
            "scopes_supported": _SCOPES,
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_methods_supported": _CLIENT_PROOFS,
            "revocation_endpoint_auth_methods_supported": _CLIENT_PROOFS,
            "code_challenge_methods_supported": ["S256"],
            "client_id_metadata_document_supported": takes_documents,
            "authorization_response_iss_parameter_supported": True,
        }
    )

    async def of_server(_: Request) -> Response:
        return _published(server)

    async def of_resource(request: Request) -> Response:
        """The same whether or not the workspace exists."""
        if not all(map(is_label, (names := request.path_params).values())):
            raise no_such_route()
        workspace_ref = WorkspaceRef(**names) if names else addressed(request)
        facts = {
            "resource": addresses.resource(workspace_ref),
            "resource_name": "execbay",
            "authorization_servers": [issuer],
            "scopes_supported": _SCOPES,
        }
        return _published(ProtectedResourceMetadata.model_validate(facts))

    handlers = {
        "/.well-known/oauth-authorization-server": of_server,
        RESOURCE_METADATA_PATH: of_resource,
        f"{RESOURCE_METADATA_PATH}/mcp": of_resource,
        RESOURCE_METADATA_PATH + "/w/{namespace}/{name}/mcp": of_resource,
    }
    return [
        Route(path, cors_middleware(handler, _METHODS), methods=_METHODS, include_in_schema=False)
        for path, handler in handlers.items()
    ]


def _published(metadata: BaseModel) -> Response:
    fields = metadata.model_dump(mode="json", exclude_none=True)
    return JSONResponse(fields, headers={"Cache-Control": "public, max-age=300"})
