"""What a model's stages say of how it will run."""

from fastapi import APIRouter, Response, UploadFile

from fromnode.web.routes import CurrentService, respond
from fromnode_graphs import limits
from fromnode_graphs.schema.answers import Explanation, Report
from fromnode_graphs.schema.diff import Diff
from fromnode_graphs.schema.model import Model

router = APIRouter(prefix="/api/models/{id}")


@router.get("/report", response_model=Report)
def get_report(service: CurrentService, id: str, runtime: str = "") -> Response:
    """What `fromnode report` prints. `runtime` is a name as for `--runtime`, or kernels with commas between them.

    For a .pt2, `missing` names the stages that it still lacks: ask for them, and then for this again.
    """
    return Response(service.findings.report(id, runtime), media_type="application/json")


@router.get("/diff", response_model=Diff)
def get_diff(service: CurrentService, id: str) -> Response:
    """What `fromnode diff` prints, for a pair of two builds. The first of the two is the old one."""
    return Response(service.pairs.diff(id), media_type="application/json")


@router.post("/estimates", response_model=Model)
def add_estimates(service: CurrentService, id: str) -> Response:
    """Lowers each bare .pt2 of a pair, and adds those programs to it. The answer comes once that is done."""
    return respond(service.answers.describe(service.pairs.add_estimates(id)))


@router.post("/explain", response_model=Explanation)
def explain(service: CurrentService, id: str, file: UploadFile) -> Response:
    """What `fromnode explain` prints. `file` is an error or a log. Nothing is stored, so readers may ask too."""
    answer = service.findings.explanation(id, file.file.read(limits.LOG_BYTES + 1))
    return Response(answer, media_type="application/json")
