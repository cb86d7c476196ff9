"""The FastAPI application."""

import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI

from fromnode import __version__
from fromnode.guard import Guard
from fromnode.http_errors import Problem, add_error_handlers
from fromnode.routes import graphs, models, numbers, pages
from fromnode.service import Service
from fromnode.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)

    @contextlib.asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.queue.close()

    app = FastAPI(
        title="fromnode",
        version=__version__,
        lifespan=lifespan,
        # The interactive pages load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "One sentence: the cause, and what to do."}},
    )
    app.state.service = service
    add_error_handlers(app)
    app.add_middleware(Guard, settings=settings)
    for routes in (pages, models, graphs, numbers):
        app.include_router(routes.router)
    return app
