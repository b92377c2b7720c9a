"""The one secret of a server without accounts: whoever can read the data folder may use the server."""

import hmac
import secrets
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from decodelab_server.accounts import credentials
from decodelab_server.accounts.tables import CredentialKind, Person


def sole_person(session: Session) -> Person | None:
    """None once there are accounts."""
    return session.scalar(select(Person).filter_by(username=None))


def read_token(session: Session, data_dir: Path) -> str | None:
    """Made once, so that bookmarks outlast a restart. A new one ends the logins that the old one gave."""
    path, person = data_dir / "token", sole_person(session)
    if not person:
        return None
    if not path.is_file() or not path.read_text().strip():
        credentials.revoke(session, person.id, CredentialKind.LOGIN)
        session.commit()
        write_private(path, secrets.token_urlsafe(32))
    return path.read_text().strip()


def holder_of(session: Session, given: str, token: str | None) -> Person | None:
    is_right = token and hmac.compare_digest(given.encode(errors="replace"), token.encode())
    return sole_person(session) if is_right else None


def write_private(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    path.write_text(text, encoding="utf-8")
