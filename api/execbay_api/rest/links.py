from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Request, Response

from execbay_api.features.files.service import Files
from execbay_api.features.files.transfers import Transfers
from execbay_api.features.links.models import Link, LinkList, LinkRequest
from execbay_api.features.links.service import Links, dead_link
from execbay_api.web.base_url import addressed
from execbay_api.web.failures import address_a_stranger
from execbay_api.web.file_replies import send_file
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.sign_in import SignIn


def routers(sign_in: SignIn, links: Links, files: Files, transfers: Transfers) -> list[APIRouter]:
    routes = guarded_router(sign_in.agent, "Links")
    open_routes = APIRouter(include_in_schema=False)

    @routes.post("/v1/links", summary="Share a file")
    async def create_link(request: Request, body: LinkRequest) -> Link:
        return await links.create(caller_of(request), body)

    @routes.get("/v1/links", summary="List your links, and the declared ones")
    async def list_links(request: Request) -> LinkList:
        return LinkList(links=await links.list_own(caller_of(request)))

    @routes.delete("/v1/links/{id}", summary="Revoke a link")
    async def revoke_link(request: Request, id: str) -> Link:
        return await links.revoke(caller_of(request), id)

    @open_routes.api_route("/v1/links/{id}/{token}/{file_name}", methods=["GET", "HEAD"])
    async def follow_link(request: Request, id: str, token: str, file_name: str) -> Response:
        address_a_stranger(request)
        if (workspace_ref := addressed(request)) is None:
            raise dead_link()
        name = unquote_to_bytes(file_name.encode("latin-1"))
        holder, path = await links.redeem(workspace_ref, id, token, name)
        return await send_file(files, transfers, request, sign_in.admit(request, holder), path)

    return [routes, open_routes]
