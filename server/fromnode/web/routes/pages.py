"""The page and its files."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from fromnode.page.assets import assets, page
from fromnode_graphs.errors import NotFoundError

router = APIRouter()


@router.get("/", include_in_schema=False)
async def start_page() -> HTMLResponse:
    return HTMLResponse(page(""))


@router.get("/m/{id}", include_in_schema=False)
async def model_page() -> HTMLResponse:
    return HTMLResponse(page("../"))


@router.get("/static/{name:path}", include_in_schema=False)
async def static_file(request: Request, name: str) -> Response:
    if name not in assets():
        raise NotFoundError("The page has no such file; reload it.")
    content, media_type, tag = assets()[name]
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304)
    return Response(content, media_type=media_type, headers={"ETag": tag})
