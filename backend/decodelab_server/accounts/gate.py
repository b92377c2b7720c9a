"""Middleware that turns away strangers and other web pages, before any of a request's body is read."""

import logging
import re
import time
from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from decodelab_server.accounts import credentials
from decodelab_server.accounts.tables import Credential, CredentialKind, Person
from decodelab_server.accounts.token import holder_of, sole_person
from decodelab_server.errors import HttpError, database_away, respond

COOKIE = "decodelab"
OPEN_PATHS = ("/api/health", "/api/login", "/api/login/link", "/api/login/password", "/api/login/token")

_MOST_OPEN_BYTES = 4096
_COOKIE_PATH = re.compile(r"^/private/[0-9a-f]{32}(?=/api/)")
_HEADERS = {
    "Cache-Control": "private, no-cache",  # or a browser may keep the old page after an upgrade
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    person: Person
    credential: Credential | None
    """None for the token of a server without accounts."""


def caller_of(session: Session, request: Request) -> Caller | None:
    kind, secret = CredentialKind.LOGIN, request.cookies.get(COOKIE, "")
    if bearer := request.headers.get("authorization", "").removeprefix("Bearer "):
        kind, secret = CredentialKind.API_TOKEN, bearer
    if person := holder_of(session, bearer, request.app.state.token):
        return Caller(person, None)
    credential = credentials.valid(session, kind, secret) if secret else None
    return Caller(credential.person, credential) if credential else None


def not_logged_in(session: Session) -> HttpError:
    if sole_person(session):
        return HttpError(401, "no_token", "The token is missing or wrong.", "Open the address that DecodeLab printed.")
    return HttpError(401, "not_logged_in", "You are not logged in, or your login has run out.", "Log in.")


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["path"] = _COOKIE_PATH.sub("", scope["path"])
        request, started = Request(scope), time.perf_counter()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                _log_request(request, message["status"], time.perf_counter() - started)
            await send(message)

        error = await _objection(request)
        return await (respond(error) if error else self._app)(scope, receive, send_with_headers)


async def _objection(request: Request) -> HttpError | None:
    # SameSite does not tell ports apart, so the origin is compared too.
    own_origin = f"{request.url.scheme}://{request.headers.get('host')}"
    if request.headers.get("origin", own_origin) not in (own_origin, request.app.state.config.public_origin):
        return HttpError(403, "other_origin", "Requests from other web pages are refused.")
    path = request.scope["path"]
    if path in OPEN_PATHS:
        is_short = int(request.headers.get("content-length", 0)) <= _MOST_OPEN_BYTES
        if not is_short or "transfer-encoding" in request.headers:
            return HttpError(
                413, "too_large", f"This request needs a stated length of {_MOST_OPEN_BYTES} bytes at most."
            )
    elif path.startswith(("/api/", "/private/")):
        return await run_in_threadpool(_identify, request)
    return None


def _identify(request: Request) -> HttpError | None:
    try:
        with request.app.state.sessions() as session:
            request.state.caller = caller_of(session, request)
            return None if request.state.caller else not_logged_in(session)
    except DBAPIError:
        return database_away()


def _log_request(request: Request, status: int, seconds: float) -> None:
    """Without the query, which may hold users' words."""
    path, caller = request.scope["path"], getattr(request.state, "caller", None)
    if path.startswith("/api/") and path != "/api/health":
        facts = {"method": request.method, "path": path, "status": status, "ms": round(1000 * seconds)}
        who = {"person": caller and caller.person.username, "address": request.client and request.client.host}
        log.info("Request", extra=facts | who)
