"""The FastAPI application."""

import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI

from fromnode import __version__
from fromnode.service import Service
from fromnode.settings import Settings
from fromnode.web.access import Access
from fromnode.web.guard import Guard
from fromnode.web.metrics import Counting, Metrics
from fromnode.web.routes import findings, graphs, models, numbers, pages, profiles, team
from fromnode.web.statuses import Problem, add_error_handlers


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)

    @contextlib.asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.close()

    app = FastAPI(
        title="fromnode",
        version=__version__,
        lifespan=lifespan,
        # The interactive pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": {"model": Problem, "description": "One sentence: the cause, and what to do."}},
    )
    app.state.service = service
    add_error_handlers(app)
    app.state.metrics = Metrics(service)
    if service.token:
        app.add_middleware(Access, token=service.token, shares=service.shares)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Counting, metrics=app.state.metrics)
    for routes in (pages, models, graphs, findings, numbers, profiles, team):
        app.include_router(routes.router)
    return app
