"""What routes ask for."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Body, Depends, Query, Request
from sqlalchemy.orm import Session

from decodelab_server.accounts.gate import Caller
from decodelab_server.accounts.tables import CredentialKind, Person
from decodelab_server.config import Config
from decodelab_server.errors import HttpError
from decodelab_server.queue.waker import Waker
from decodelab_server.schemas import FilePath
from decodelab_server.storage import Storage


def _session(request: Request) -> Iterator[Session]:
    with request.app.state.sessions() as session:
        yield session


async def _storage(request: Request) -> Storage:
    return request.app.state.storage


async def _waker(request: Request) -> Waker:
    return request.app.state.waker


async def _config(request: Request) -> Config:
    return request.app.state.config


async def _me(request: Request) -> Person:
    return request.state.caller.person


async def in_person(request: Request) -> Caller:
    """A script's token, if it leaks, must not be able to make further credentials."""
    caller: Caller = request.state.caller
    if caller.credential and caller.credential.kind == CredentialKind.API_TOKEN:
        raise HttpError(403, "needs_login", "An API token cannot manage accounts.", "Log in to the page.")
    return caller


# Closed when the route returns, so that a download or an event stream holds no connection.
Database = Annotated[Session, Depends(_session, scope="function")]
Settings = Annotated[Config, Depends(_config)]
Me = Annotated[Person, Depends(_me)]
Files = Annotated[Storage, Depends(_storage)]
Workers = Annotated[Waker, Depends(_waker)]
FileName = Annotated[FilePath, Query()]
FileContent = Annotated[bytes, Body(media_type="application/octet-stream")]
