"""The page, and the server's health."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from fromnode import __version__
from fromnode.static_files import STATIC
from fromnode_graphs.schema import Document

router = APIRouter()


class Health(Document):
    status: str = "ok"
    service: str = "fromnode"
    version: str = __version__


@router.get("/api/health")
async def health() -> Health:
    return Health()


def _page(way_up: str) -> HTMLResponse:
    # Every address in the page is relative, so that it works under any path prefix.
    return HTMLResponse((STATIC / "index.html").read_text(encoding="utf-8").replace('="static/', f'="{way_up}static/'))


@router.get("/", include_in_schema=False)
async def start_page() -> HTMLResponse:
    return _page("")


@router.get("/m/{id}", include_in_schema=False)
async def model_page() -> HTMLResponse:
    return _page("../")
