"""Reading stages, links and lineage."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from fromnode.page.standalone import standalone_page, stored_documents
from fromnode.web.routes import CurrentService, respond
from fromnode_graphs.expand import Stage, expand
from fromnode_graphs.handles import lost_its_handles
from fromnode_graphs.schema import Graph, Lineage, Links

router = APIRouter(prefix="/api/models/{id}")


@router.get("/stages/{stage}", response_model=Stage)
def get_stage(service: CurrentService, id: str, stage: str) -> Response:
    """Every node of a stage, each with its stack trace and its whole chain."""
    graph = service.store.stages.graph(id, stage)
    states = service.store.model(id).stages
    child = next((state for state in states if state.parent == stage and state.status == "ready"), None)
    earlier = [graph]
    while earlier[-1].parent:
        earlier.append(service.store.stages.graph(id, earlier[-1].parent))
    later = service.store.stages.graph(id, child.id) if child else None
    carried = later.parent_handles if later and not lost_its_handles(later) else {}
    return respond(expand(graph, carried, earlier[1:]))


@router.get("/stages/{stage}/graph", response_model=Graph)
def get_graph(service: CurrentService, request: Request, id: str, stage: str) -> Response:
    """The same stage as stored: several times smaller, with shared tables and its links."""
    packed, content = service.store.stages.content(id, stage)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, media_type="application/json", headers={"Content-Encoding": "gzip"})
    return Response(content, media_type="application/json")


@router.get("/links", response_model=Links)
def get_links(
    service: CurrentService, id: str, origins: Annotated[str, Query(alias="from")] = "exported", to: str = "edge"
) -> Response:
    """Each node of `to` with its origin in `from`. A node with no known origin has no link."""
    return respond(Links(links=service.ancestries.of(id, origins, to).links(origins, to)))


@router.get("/lineage", response_model=Lineage)
def get_lineage(service: CurrentService, id: str, stage: str, node: str) -> Response:
    """A node's provenance across stages, and its dataflow inside its own."""
    return respond(service.ancestries.of(id, stage).lineage(stage, node))


@router.get("/standalone", response_class=HTMLResponse)
def get_standalone(service: CurrentService, id: str, view: str = "") -> Response:
    """One HTML file that holds the viewer and every ready stage. `view` is the fragment of a view link."""
    page = standalone_page(*stored_documents(service.store, id), view)
    return HTMLResponse(page, headers={"Content-Disposition": 'attachment; filename="fromnode.html"'})
