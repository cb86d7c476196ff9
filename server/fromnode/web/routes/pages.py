"""The page and its files."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.staticfiles import StaticFiles

from fromnode.page.assets import STATIC, joined_assets, page

router = APIRouter()

_files = StaticFiles(directory=STATIC)


@router.get("/", include_in_schema=False)
async def start_page() -> HTMLResponse:
    return HTMLResponse(page(""))


@router.get("/m/{id}", include_in_schema=False)
async def model_page() -> HTMLResponse:
    return HTMLResponse(page("../"))


@router.get("/m/{id}/", include_in_schema=False)
async def model_page_with_a_slash(id: str) -> Response:
    """Relative, since only the browser knows the address behind a proxy. It keeps the fragment."""
    return RedirectResponse(f"../{quote(id, safe='')}")


@router.get("/favicon.ico", include_in_schema=False)
async def icon(request: Request) -> Response:
    """Browsers ask for this beside any answer that is not the page, such as the API's."""
    return await _files.get_response("icon.svg", request.scope)


@router.get("/static/{name:path}", include_in_schema=False)
async def static_file(request: Request, name: str) -> Response:
    if name not in joined_assets():
        return await _files.get_response(name, request.scope)
    content, media_type, tag = joined_assets()[name]
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304)
    return Response(content, media_type=media_type, headers={"ETag": tag})
