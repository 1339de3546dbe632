from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Request, Response

from execbay_api.features.links.models import Link, LinkList, LinkRequest
from execbay_api.features.links.service import dead_link
from execbay_api.web import observing
from execbay_api.web.base_url import addressed
from execbay_api.web.file_replies import send_file
from execbay_api.web.guard import caller_of, guarded_router
from execbay_api.web.state import services_of

router = guarded_router("Links")
open_router = APIRouter(include_in_schema=False)


@router.post("/v1/links", summary="Share a file")
async def create_link(request: Request, body: LinkRequest) -> Link:
    return await services_of(request).links.create(caller_of(request), body)


@router.get("/v1/links", summary="List your links, and the declared ones")
async def list_links(request: Request) -> LinkList:
    return LinkList(links=await services_of(request).links.list_own(caller_of(request)))


@router.delete("/v1/links/{id}", summary="Revoke a link")
async def revoke_link(request: Request, id: str) -> Link:
    return await services_of(request).links.revoke(caller_of(request), id)


@open_router.api_route("/v1/links/{id}/{token}/{file_name}", methods=["GET", "HEAD"])
async def follow_link(request: Request, id: str, token: str, file_name: str) -> Response:
    if (workspace_ref := addressed(request)) is None:
        raise dead_link()
    name = unquote_to_bytes(file_name.encode("latin-1"))
    holder, path = await services_of(request).links.redeem(workspace_ref, id, token, name)
    observing.admit(request, f"{workspace_ref.namespace}/{holder.name}")
    return await send_file(request, holder, path)
