"""The database connection, and what all tables share. The same code serves SQLite and PostgreSQL."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar
from uuid import UUID, uuid4

from sqlalchemy import (
    JSON,
    URL,
    BigInteger,
    DateTime,
    Dialect,
    Engine,
    Enum,
    MetaData,
    TypeDecorator,
    create_engine,
    event,
    make_url,
    update,
)
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, sessionmaker

from decodelab_server.config import Config


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite forgets the time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        StrEnum: Enum(StrEnum, native_enum=False, length=16),
        datetime: UtcDateTime,
        dict[str, Any]: JSON,
        list[dict[str, Any]]: JSON,
    }


class Record(Base):
    __abstract__ = True

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    name: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class OnDisk(Base):
    """Has a folder of its own."""

    __abstract__ = True

    size_bytes: Mapped[int] = mapped_column(BigInteger, default=0)


def lock(session: Session, record: Record) -> None:
    """Until the commit; and read it anew. SQLite knows no SELECT FOR UPDATE, but an update serves both."""
    table = type(record)
    session.execute(update(table).filter_by(id=record.id).values(name=table.name))
    session.refresh(record)


def is_outage(error: BaseException) -> bool:
    """The database is away, locked or out of space, and may well be back soon."""
    return isinstance(error, OperationalError) or (isinstance(error, DBAPIError) and error.connection_invalidated)


def connect(config: Config) -> Engine:
    default = URL.create("sqlite", database=str(config.data_dir / "decodelab.db"))
    url = make_url(config.database_url or default)
    if url.get_backend_name() != "sqlite":
        # A frozen process must not keep its locks for ever.
        limits = {"connect_timeout": 10, "options": "-c idle_in_transaction_session_timeout=5min"}
        return create_engine(url, pool_pre_ping=True, max_overflow=-1, connect_args=limits, hide_parameters=True)

    engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def set_pragmas(connection: Any, _record: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def sessions_of(engine: Engine) -> sessionmaker[Session]:
    """Records stay readable after a commit: routes answer with them, and workers hold them while they compute."""
    return sessionmaker(engine, expire_on_commit=False)
