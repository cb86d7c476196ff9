"""What a model's stages say of how it will run."""

from fastapi import APIRouter, Response

from fromnode.web.routes import CurrentService
from fromnode_graphs.schema import Report

router = APIRouter(prefix="/api/models/{id}")


@router.get("/report", response_model=Report)
def get_report(service: CurrentService, id: str, runtime: str = "portable") -> Response:
    """What `fromnode report` prints. `runtime` is portable, quantized, or kernels with commas between them.

    For a .pt2, `missing` names the stages that it still lacks: ask for them, and then for this again.
    """
    return Response(service.findings.report(id, runtime), media_type="application/json")
