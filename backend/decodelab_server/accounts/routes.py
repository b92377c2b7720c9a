import logging
from datetime import timedelta
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from decodelab_server.accounts import credentials, service
from decodelab_server.accounts.gate import COOKIE, Caller, not_logged_in
from decodelab_server.accounts.passwords import hashed
from decodelab_server.accounts.schemas import (
    Account,
    ApiTokenPublic,
    ApiTokenRequest,
    GivenToken,
    Login,
    PasswordByLink,
    PasswordChange,
    PasswordLogin,
    PersonPublic,
)
from decodelab_server.accounts.tables import Credential, CredentialKind, Person
from decodelab_server.accounts.token import holder_of
from decodelab_server.database import lock, now
from decodelab_server.dependencies import Database, Me, in_person
from decodelab_server.errors import HttpError, not_found
from decodelab_server.schemas import Rename

router = APIRouter(tags=["accounts"])
log = logging.getLogger(__name__)

InPerson = Annotated[Caller, Depends(in_person)]


@router.post("/login")
def log_in(given: PasswordLogin, request: Request, response: Response, session: Database) -> Login:
    person = service.person_called(session, given.username)
    session.commit()  # checking is slow, and must not hold a connection
    if _is_right(request, given.username, given.password, person) and person:
        checked = person.password_hash
        lock(session, person)
        if person.is_active and person.password_hash == checked:  # not reset meanwhile
            return _start_login(session, person, request, response)
    raise HttpError(401, "wrong_password", "The username or the password is wrong.", "Try again.")


@router.post("/login/token")
def log_in_by_token(given: GivenToken, request: Request, response: Response, session: Database) -> Login:
    """On a server without accounts."""
    if not (person := holder_of(session, given.token, request.app.state.token)):
        raise not_logged_in(session)
    return _start_login(session, person, request, response)


@router.post("/login/link")
def look_at_link(given: GivenToken, session: Database) -> PersonPublic:
    """Whom an invitation or a reset is for."""
    return PersonPublic.model_validate(_link(session, given.token).person)


@router.post("/login/password")
def set_password(given: PasswordByLink, request: Request, response: Response, session: Database) -> Login:
    link = _link(session, given.token)
    if not session.scalar(delete(Credential).filter_by(id=link.id).returning(Credential.id)):
        raise _dead_link()
    service.reset_password(session, link.person, given.password)
    return _start_login(session, link.person, request, response)


@router.post("/logout", status_code=204)
def log_out(caller: InPerson, request: Request, response: Response, session: Database) -> None:
    session.execute(delete(Credential).filter_by(id=caller.credential and caller.credential.id))
    session.commit()
    response.delete_cookie(COOKIE, path=credentials.cookie_path(request.cookies.get(COOKIE, "")))


@router.get("/account")
def get_account(me: Me) -> Account:
    return Account.model_validate(me)


@router.patch("/account")
def rename_account(caller: InPerson, change: Rename, session: Database) -> Account:
    person = session.get_one(Person, caller.person.id)
    person.name = change.name
    session.commit()
    return Account.model_validate(person)


@router.put("/account/password")
def change_password(
    caller: InPerson, change: PasswordChange, request: Request, response: Response, session: Database
) -> Login:
    """This ends all other logins."""
    if not _is_right(request, caller.person.username or "", change.password, caller.person):
        raise HttpError(403, "wrong_password", "The present password is wrong.", "Try again.")
    password_hash = hashed(change.new_password)
    person = session.get_one(Person, caller.person.id)
    person.password_hash = password_hash
    credentials.revoke(session, person.id, CredentialKind.LOGIN, CredentialKind.LINK)
    return _start_login(session, person, request, response)


@router.get("/account/tokens")
def list_api_tokens(caller: InPerson, session: Database) -> list[ApiTokenPublic]:
    own = select(Credential).filter_by(person_id=caller.person.id, kind=CredentialKind.API_TOKEN)
    tokens = session.scalars(own.where(Credential.expires_at > now()).order_by(Credential.created_at))
    return [ApiTokenPublic.model_validate(token) for token in tokens]


@router.post("/account/tokens", status_code=201)
def create_api_token(caller: InPerson, wanted: ApiTokenRequest, session: Database) -> GivenToken:
    """It is shown this once."""
    secret = credentials.issue(session, caller.person.id, CredentialKind.API_TOKEN, timedelta(wanted.days), wanted.name)
    session.commit()
    return GivenToken(token=secret)


@router.delete("/account/tokens/{token_id}", status_code=204)
def revoke_api_token(caller: InPerson, token_id: UUID, session: Database) -> None:
    own = delete(Credential).filter_by(id=token_id, person_id=caller.person.id, kind=CredentialKind.API_TOKEN)
    if not session.scalar(own.returning(Credential.id)):
        raise not_found("token")
    session.commit()


@router.get("/people")
def list_people(session: Database) -> list[PersonPublic]:
    """Those who can be made members."""
    people = session.scalars(select(Person).filter_by(is_active=True).order_by(Person.name))
    return [PersonPublic.model_validate(person) for person in people]


def _is_right(request: Request, username: str, password: str, person: Person | None) -> bool:
    address = request.client.host if request.client else ""
    is_right = request.app.state.throttle.is_right(password, person and person.password_hash, username, address)
    if not is_right:  # what was typed as a name may be a password
        log.warning("Wrong password", extra={"person": person and person.username, "address": address})
    return is_right


def _start_login(session: Session, person: Person, request: Request, response: Response) -> Login:
    secret = credentials.issue(session, person.id, CredentialKind.LOGIN, credentials.LOGIN_LIFE)
    session.commit()
    path, seconds = credentials.cookie_path(secret), int(credentials.LOGIN_LIFE.total_seconds())
    is_encrypted = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, secret, seconds, path=path, httponly=True, samesite="strict", secure=is_encrypted)
    log.info("Login", extra={"person": person.username})
    return Login(api_prefix=path)


def _link(session: Session, secret: str) -> Credential:
    if link := credentials.valid(session, CredentialKind.LINK, secret):
        return link
    raise _dead_link()


def _dead_link() -> HttpError:
    return HttpError(
        404, "dead_link", "This link was used already, or has run out.", "Ask the administrator for a new one."
    )
