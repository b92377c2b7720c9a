import logging
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from decodelab_server.accounts import credentials
from decodelab_server.accounts.routes import InPerson
from decodelab_server.accounts.tables import CredentialKind, Person
from decodelab_server.admin.schemas import AccountChange, AccountDetail, Invitation, PasswordLink, Quota, Status
from decodelab_server.admin.status import status
from decodelab_server.database import lock, now
from decodelab_server.dependencies import Database, Files, Me, Settings
from decodelab_server.errors import HttpError, not_found
from decodelab_server.jobs import service as jobs
from decodelab_server.jobs.tables import UNFINISHED, Job
from decodelab_server.projects.service import set_role
from decodelab_server.projects.tables import Project, Role

log = logging.getLogger(__name__)


async def _require_admin(caller: InPerson) -> None:
    if not caller.person.is_admin:
        raise HttpError(403, "not_allowed", "Only administrators can do this.", "Ask one of them.")


def _person(person_id: UUID, session: Database) -> Person:
    if person := session.get(Person, person_id):
        return person
    raise not_found("person")


def _project(project_id: UUID, session: Database) -> Project:
    if project := session.get(Project, project_id):
        return project
    raise not_found("project")


router = APIRouter(prefix="/admin", tags=["administration"], dependencies=[Depends(_require_admin)])

ThePerson = Annotated[Person, Depends(_person, scope="function")]
AnyProject = Annotated[Project, Depends(_project, scope="function")]


@router.get("/status")
def get_status(session: Database, storage: Files, config: Settings) -> Status:
    return status(session, storage, config)


@router.get("/people")
def list_accounts(session: Database) -> list[AccountDetail]:
    people = session.scalars(select(Person).order_by(Person.is_active.desc(), Person.name))
    return [AccountDetail.model_validate(person) for person in people]


@router.post("/people", status_code=201)
def invite(invitation: Invitation, me: Me, session: Database) -> PasswordLink:
    _require_accounts(me)
    session.add(person := Person(**invitation.model_dump()))
    try:
        session.flush()
    except IntegrityError as error:
        raise HttpError(
            409, "name_taken", f"The username “{invitation.username}” is taken.", "Choose another."
        ) from error
    return _new_link(session, me, person)


@router.post("/people/{person_id}/link", status_code=201)
def make_password_link(person: ThePerson, me: Me, session: Database) -> PasswordLink:
    """It replaces earlier links. The old password works until the link is used."""
    _require_accounts(me)
    if not person.is_active:
        raise HttpError(409, "deactivated", f"{person.name} is deactivated.", "Activate the account first.")
    return _new_link(session, me, person)


@router.patch("/people/{person_id}")
def change_account(person: ThePerson, change: AccountChange, me: Me, session: Database) -> AccountDetail:
    """Deactivating ends the person's logins, tokens and links. Their projects and jobs stay."""
    if person.id == me.id and False in (change.is_admin, change.is_active):
        raise HttpError(409, "own_account", "You cannot lock yourself out.", "Ask another administrator.")
    lock(session, person)
    changes = change.model_dump(exclude_none=True)
    for name, value in changes.items():
        setattr(person, name, value)
    if not person.is_active:
        credentials.revoke(session, person.id, *CredentialKind)
    session.commit()
    log.info("Account changed", extra={"person": me.username, "account": person.username, "changes": changes})
    return AccountDetail.model_validate(person)


@router.post("/people/{person_id}/cancel-jobs", status_code=204)
def cancel_jobs_of(person: ThePerson, session: Database, storage: Files) -> None:
    for job in session.scalars(select(Job).where(Job.person_id == person.id, Job.state.in_(UNFINISHED))).all():
        jobs.cancel(session, storage, job)


@router.put("/projects/{project_id}/quota", status_code=204)
def set_quota(project: AnyProject, quota: Quota, session: Database) -> None:
    project.quota_gb = quota.quota_gb
    session.commit()


@router.put("/projects/{project_id}/owners/{person_id}", status_code=204)
def add_owner(project: AnyProject, person: ThePerson, session: Database) -> None:
    """For a project whose owners have left. Its members see the new owner."""
    set_role(session, project, person.id, Role.OWNER)


def _require_accounts(me: Person) -> None:
    if not me.username:
        raise HttpError(409, "no_accounts", "This server has no accounts.", "Run “decodelab add-admin” first.")


def _new_link(session: Session, me: Person, person: Person) -> PasswordLink:
    """The secret follows the #, so it reaches no log."""
    credentials.revoke(session, person.id, CredentialKind.LINK)
    secret = credentials.issue(session, person.id, CredentialKind.LINK, credentials.LINK_LIFE)
    session.commit()
    log.info("Password link made", extra={"person": me.username, "account": person.username})
    return PasswordLink(path=f"/welcome#{secret}", expires_at=now() + credentials.LINK_LIFE)
