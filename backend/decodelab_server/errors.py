"""Every refusal reaches the client in one shape: a list of findings."""

import logging
from errno import ENOMEM

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from decodelab.findings import Finding, InputError
from decodelab.settings import settings_findings
from decodelab_server.database import is_outage
from decodelab_server.storage import is_disk_full

log = logging.getLogger(__name__)


class Refusal(BaseModel):
    findings: list[Finding]


class HttpError(InputError):
    def __init__(self, status: int, code: str, message: str, remedy: str = "") -> None:
        super().__init__([Finding(severity="error", code=code, message=message, remedy=remedy)])
        self.status = status


class ServerFaultError(InputError):
    """Work failed for a reason other than its input, so the input is kept for a retry."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__([Finding(severity="error", code=code, message=message, remedy=remedy)])


def make_out_of_memory_error() -> ServerFaultError:
    message = "The server ran out of memory. This is no fault of the data."
    return ServerFaultError("out_of_memory", message, "Try again when it is less busy, or ask the administrator.")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == ENOMEM)


def not_found(what: str) -> HttpError:
    return HttpError(404, "not_found", f"There is no such {what}.", "It may have been deleted.")


def database_away() -> HttpError:
    return HttpError(503, "no_database", "The server's database is away or out of space.", "Try again in a moment.")


def disk_full() -> HttpError:
    return HttpError(507, "disk_full", "The server's disk is full.", "Empty the trash, or tell the administrator.")


def respond(error: InputError) -> JSONResponse:
    status = error.status if isinstance(error, HttpError) else 422
    return JSONResponse(Refusal(findings=error.findings).model_dump(), status)


async def on_input_error(_request: Request, error: InputError) -> JSONResponse:
    return respond(error)


async def on_outage(_request: Request, error: Exception) -> JSONResponse:
    if is_out_of_memory(error):
        log.warning("A request ran out of memory")
        return JSONResponse(Refusal(findings=make_out_of_memory_error().findings).model_dump(), 503)
    if not (is_outage(error) or is_disk_full(error)):
        raise error
    log.warning("A request failed: %s", getattr(error, "orig", error))
    return respond(database_away() if is_outage(error) else disk_full())


async def on_invalid_request(_request: Request, error: RequestValidationError) -> JSONResponse:
    # The first part of a place is "body" or "query".
    entries = [entry | {"loc": entry["loc"][1:]} for entry in error.errors()]
    unechoed = (entry | {"input": None} if "password" in str(entry["loc"]) else entry for entry in entries)
    return respond(InputError(settings_findings(unechoed)))
