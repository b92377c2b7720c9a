"""Opening a data folder together with its database, and bringing them up to date."""

import os
from pathlib import Path
from uuid import UUID, uuid4

from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Engine, select
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import Mapped, Session, mapped_column, sessionmaker

from decodelab.findings import make_input_error
from decodelab_server.accounts.tables import Person
from decodelab_server.config import Config
from decodelab_server.database import Base, connect, sessions_of
from decodelab_server.projects.service import create_project

ID_FILE = "id"


class Installation(Base):
    """One row, whose id is also in the data folder, so that neither is used with another's other half."""

    __tablename__ = "installation"

    id: Mapped[UUID] = mapped_column(primary_key=True)


def prepare(config: Config) -> sessionmaker[Session]:
    """Make the folder and the tables, or migrate them."""
    engine = open_engine(config, may_be_new=True)
    migrate(engine)
    id_file = config.data_dir / ID_FILE
    with sessions_of(engine).begin() as session:
        if not (session.scalar(select(Installation)) or id_file.exists()):
            installation, person = Installation(id=uuid4()), Person(name="You", is_admin=True)
            session.add_all([installation, person])
            session.flush()
            create_project(session, config, person.id, "My project")
            id_file.write_text(str(installation.id))
    return _paired(config, engine)


def open_installation(config: Config) -> sessionmaker[Session]:
    """One that is prepared for this very version."""
    engine = open_engine(config)
    if _revision(engine) != ScriptDirectory.from_config(_alembic()).get_current_head():
        remedy = "Install the same version everywhere, and run “decodelab migrate”."
        raise make_input_error("other_version", "The database is not prepared for this version of DecodeLab.", remedy)
    return _paired(config, engine)


def open_engine(config: Config, *, may_be_new: bool = False) -> Engine:
    os.umask(0o077)  # nobody else on this computer may read what is stored
    if may_be_new:
        config.data_dir.mkdir(parents=True, exist_ok=True)
    elif not (config.data_dir / ID_FILE).is_file():
        raise make_input_error("no_data_folder", f"{config.data_dir} is no data folder.", "Check DECODELAB_DATA_DIR.")
    try:
        engine = connect(config)
        engine.connect().close()
    except (ArgumentError, OperationalError) as error:
        raise make_input_error(
            "no_database",
            f"The database cannot be opened: {error.args[0].splitlines()[0]}.",
            "Check DECODELAB_DATABASE_URL, and that the database is running.",
        ) from error
    return engine


def migrate(engine: Engine) -> None:
    alembic = _alembic()
    known = {script.revision for script in ScriptDirectory.from_config(alembic).walk_revisions()}
    if _revision(engine) not in {None, *known}:
        raise make_input_error(
            "other_version", "The database is of a later version of DecodeLab.", "Install that version."
        )
    with engine.begin() as connection:
        alembic.attributes["connection"] = connection
        command.upgrade(alembic, "head")


def _paired(config: Config, engine: Engine) -> sessionmaker[Session]:
    sessions, id_file = sessions_of(engine), config.data_dir / ID_FILE
    with sessions() as session:
        if not id_file.is_file() or id_file.read_text().strip() != str(session.scalar(select(Installation.id))):
            raise make_input_error(
                "other_installation",
                f"The database and the data folder {config.data_dir} do not belong together.",
                "Check both settings. To move to another database, use “decodelab backup” and “decodelab restore”.",
            )
    return sessions


def _revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


def _alembic() -> AlembicConfig:
    # A wheel holds the migrations inside this package; a clone has them at its root.
    package = Path(__file__).parent
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    alembic = AlembicConfig()
    alembic.set_main_option("script_location", str(folder).replace("%", "%%"))
    return alembic
