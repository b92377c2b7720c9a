"""Secrets that stand for a person: login cookies, API tokens and links."""

import hashlib
import secrets
from datetime import timedelta
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from decodelab_server.accounts.tables import Credential, CredentialKind
from decodelab_server.database import now

LOGIN_LIFE, LINK_LIFE = timedelta(days=30), timedelta(days=3)


def issue(session: Session, person_id: UUID, kind: CredentialKind, life: timedelta, name: str = "") -> str:
    secret = secrets.token_urlsafe(32)
    session.add(Credential(person_id=person_id, kind=kind, digest=_digest(secret), expires_at=now() + life, name=name))
    return secret


def valid(session: Session, kind: CredentialKind, secret: str) -> Credential | None:
    found = session.scalar(select(Credential).filter_by(digest=_digest(secret), kind=kind))
    return found if found and found.expires_at > now() and found.person.is_active else None


def revoke(session: Session, person_id: UUID, *kinds: CredentialKind) -> None:
    session.execute(delete(Credential).where(Credential.person_id == person_id, Credential.kind.in_(kinds)))


def cookie_path(secret: str) -> str:
    """Browsers send a cookie to every port of a host, so also to another user's server on the same computer.

    Ours is sent only below this path, which nobody else can guess. The page calls the API there.
    """
    return f"/private/{_digest('path ' + secret)[:32]}"


def _digest(secret: str) -> str:
    """The secrets are random and long, so a quick hash will do."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
