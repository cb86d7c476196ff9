"""Reading stages, links and lineage."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from fromnode.saving import saved_page
from fromnode.tasks.stages import expanded_json, lineage_json, links_json
from fromnode.web.routes import CurrentService
from fromnode_graphs.expand import Stage
from fromnode_graphs.schema.answers import Lineage, Links
from fromnode_graphs.schema.graph import Graph
from fromnode_graphs.schema.model import Sources

router = APIRouter(prefix="/api/models/{id}")


def _json(content: bytes) -> Response:
    return Response(content, media_type="application/json")


@router.get("/stages/{stage}", response_model=Stage)
def get_stage(service: CurrentService, id: str, stage: str) -> Response:
    """Every node of a stage, each with its stack trace and its whole chain."""
    stages = service.store.stages
    line = [stages.packed(id, stage)]
    states = {state.id: state for state in service.store.model(id).stages}
    while parent := states[line[-1].stage].parent:
        line.append(stages.packed(id, parent))
    child = next(
        (stages.packed(id, it.id) for it in states.values() if it.parent == stage and it.status == "ready"), None
    )
    return _json(service.capped.run(expanded_json, line, child))


@router.get("/stages/{stage}/graph", response_model=Graph)
def get_graph(service: CurrentService, request: Request, id: str, stage: str) -> Response:
    """The same stage as stored: several times smaller, with shared tables and its links."""
    graph = service.store.stages.packed(id, stage)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(graph.packed, media_type="application/json", headers={"Content-Encoding": "gzip"})
    return _json(graph.content())


@router.get("/sources", response_model=Sources)
def get_sources(service: CurrentService, request: Request, id: str) -> Response:
    """The files that a recording's stack traces name. A link's reader gets only the statements."""
    return _json(service.sources.get(id, for_reader=hasattr(request.state, "share_key")).to_json())


@router.post("/sources", response_model=Sources)
def lend_sources(service: CurrentService, id: str, found: Sources) -> Response:
    """How `fromnode FILE` gives a server without a token the files that it found as recorded. They are not stored."""
    service.sources.lend(id, found)
    return _json(service.sources.get(id, for_reader=False).to_json())


@router.get("/links", response_model=Links)
def get_links(
    service: CurrentService, id: str, origins: Annotated[str, Query(alias="from")] = "exported", to: str = "edge"
) -> Response:
    """Each node of `to` with its origin in `from`. A node with no known origin has no link."""
    return _json(service.capped.run(links_json, service.ancestries.of(id, origins, to), origins, to))


@router.get("/lineage", response_model=Lineage)
def get_lineage(service: CurrentService, id: str, stage: str, node: str) -> Response:
    """A node's provenance across stages, and its dataflow inside its own."""
    return _json(service.capped.run(lineage_json, service.ancestries.of(id, stage), stage, node))


@router.get("/standalone", response_class=HTMLResponse)
def get_standalone(service: CurrentService, id: str, view: str = "") -> Response:
    """One HTML file that holds the viewer and every ready stage. `view` is the fragment of a view link."""
    page = saved_page(service, id, view)
    return HTMLResponse(page, headers={"Content-Disposition": 'attachment; filename="fromnode.html"'})
