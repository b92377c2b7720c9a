"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, sessionmaker
from starlette.requests import ClientDisconnect

from decodelab.findings import InputError
from decodelab_server import errors
from decodelab_server.accounts import routes as accounts
from decodelab_server.accounts.gate import Gate
from decodelab_server.accounts.passwords import Throttle
from decodelab_server.admin import routes as admin
from decodelab_server.config import Config
from decodelab_server.datasets import edit_routes as edits
from decodelab_server.datasets import routes as datasets
from decodelab_server.datasets import space_routes as spaces
from decodelab_server.dependencies import Database
from decodelab_server.installation import Installation
from decodelab_server.jobs import builder_routes as builder
from decodelab_server.jobs import group_routes as groups
from decodelab_server.jobs import report_routes as reports
from decodelab_server.jobs import result_routes as results
from decodelab_server.jobs import routes as jobs
from decodelab_server.operations.tidying import tidying_regularly
from decodelab_server.projects import routes as projects
from decodelab_server.queue import routes as queue
from decodelab_server.queue.supervisor import supervised_workers
from decodelab_server.queue.waker import Waker
from decodelab_server.storage import Storage
from decodelab_server.uploads import preview_routes as previews
from decodelab_server.uploads import routes as uploads

MAX_BODY_BYTES = 64 * 2**20


def create_api() -> FastAPI:
    """The routes alone, which is enough to describe them."""
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(
        title="DecodeLab",
        version=version("decodelab"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        lifespan=_lifespan,
        exception_handlers={
            InputError: errors.on_input_error,
            RequestValidationError: errors.on_invalid_request,
            DBAPIError: errors.on_outage,
            OSError: errors.on_outage,
            MemoryError: errors.on_outage,
            ClientDisconnect: _on_disconnect,
        },
    )
    api = APIRouter(prefix="/api", responses={"4XX": {"model": errors.Refusal}})
    api.add_api_route("/health", health)
    for domain in (
        accounts,
        projects,
        uploads,
        previews,
        datasets,
        edits,
        spaces,
        builder,
        jobs,
        groups,
        results,
        reports,
        queue,
        admin,
    ):
        api.include_router(domain.router)
    api.add_api_route("/{_rest:path}", _unknown_address, include_in_schema=False)
    app.include_router(api)
    return app


def create_app(config: Config, sessions: sessionmaker[Session], waker: Waker, token: str | None) -> FastAPI:
    app = create_api()
    app.state.config = config
    app.state.sessions = sessions
    app.state.storage = Storage(config)
    app.state.throttle = Throttle()
    app.state.waker = waker
    app.state.token = token
    app.frontend("/", directory=Path(__file__).with_name("static"))
    app.add_middleware(Gate)
    # A web page could otherwise reach this server through a name of its own that resolves to 127.0.0.1.
    hosts = ["127.0.0.1", "localhost", *([str(config.public_url.host)] if config.public_url else [])]
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    return app


def health(session: Database) -> dict[str, str]:
    """503 while the database is away."""
    session.execute(select(Installation))
    return {"status": "ok"}


async def _unknown_address() -> None:
    """It would otherwise get the page."""
    raise errors.HttpError(404, "not_found", "The API has no such address.", "See /api/openapi.json.")


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    config, sessions = app.state.config, app.state.sessions
    with supervised_workers(config, sessions), app.state.waker.running(), tidying_regularly(config, sessions):
        yield


async def _on_disconnect(_request: Request, _error: Exception) -> Response:
    """An upload that is cut off is no fault. What has arrived is kept."""
    return Response(status_code=400)
