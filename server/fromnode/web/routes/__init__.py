"""The HTTP routes. Each is a few lines over the Service."""

from typing import Annotated

from fastapi import Depends, Request, Response

from fromnode.service import Service
from fromnode_graphs.schema.document import Document


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


CurrentService = Annotated[Service, Depends(_service)]


def respond(document: Document, status: int = 200) -> Response:
    return Response(document.to_json(), status, media_type="application/json")
