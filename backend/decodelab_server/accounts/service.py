import logging

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from decodelab.findings import InputError
from decodelab.settings import settings_findings
from decodelab_server.accounts import credentials
from decodelab_server.accounts.passwords import hashed
from decodelab_server.accounts.schemas import NewAdmin
from decodelab_server.accounts.tables import CredentialKind, Person
from decodelab_server.accounts.token import sole_person

log = logging.getLogger(__name__)


def person_called(session: Session, username: str) -> Person | None:
    return session.scalar(select(Person).filter_by(username=username))


def reset_password(session: Session, person: Person, password: str) -> None:
    """Whoever knew the old one may have made tokens, so these end too. The caller commits."""
    person.password_hash = hashed(password)
    credentials.revoke(session, person.id, *CredentialKind)
    log.info("Password set", extra={"person": person.username})


def add_admin(session: Session, username: str, name: str | None, password: str) -> str:
    """The first takes over the projects and jobs of the server without accounts."""
    try:
        given = NewAdmin(username=username, name=name, password=password)
    except ValidationError as error:
        raise InputError(settings_findings(error.errors(include_input=False))) from None
    username, name = given.username, given.name
    person = person_called(session, username) or sole_person(session) or Person()
    person.name = name or (person.name if person.username else username)
    person.username, person.is_admin, person.is_active = username, True, True
    session.add(person)
    session.flush()
    reset_password(session, person, password)
    session.commit()
    return username
