"""The administrator's commands. They take the server's settings from the environment."""

from pathlib import Path
from typing import Annotated

import typer

from decodelab_server.cli.common import DataDir, WorkerCount, reporting_errors

app = typer.Typer(rich_help_panel="Running a lab server")


@app.command()
def add_admin(
    username: str,
    name: Annotated[str | None, typer.Option(help="As colleagues see it.", show_default="the username")] = None,
    data_dir: DataDir = None,
) -> None:
    """Make an administrator, or give one a new password. With the first, the server has accounts."""
    from decodelab_server.accounts import service
    from decodelab_server.config import read_config
    from decodelab_server.installation import prepare

    with reporting_errors():
        sessions = prepare(read_config(data_dir=data_dir))
        password = typer.prompt("Password (12 characters or more)", hide_input=True, confirmation_prompt=True)
        with sessions() as session:
            username = service.add_admin(session, username, name, password)
    typer.echo(f"{username} can now log in, and invite others under Administration.")


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Make the database's tables, or bring them up to this version."""
    from decodelab_server.config import read_config
    from decodelab_server.installation import prepare

    with reporting_errors():
        prepare(read_config(data_dir=data_dir))


@app.command()
def worker(workers: WorkerCount = None, data_dir: DataDir = None) -> None:
    """Run workers apart from the server, on any computer that has its data folder."""
    from decodelab_server.config import read_config
    from decodelab_server.serving import work

    with reporting_errors():
        work(read_config(data_dir=data_dir, workers=workers))


@app.command()
def worker_health(data_dir: DataDir = None) -> None:
    """Exit with status 0 if a worker on this computer is alive."""
    from decodelab_server.config import read_config
    from decodelab_server.installation import open_installation
    from decodelab_server.queue.signs import living_workers, worker_name

    with reporting_errors(), open_installation(read_config(data_dir=data_dir))() as session:
        is_alive = any(name.startswith(worker_name("")) for name in living_workers(session))
    raise typer.Exit(0 if is_alive else 1)


@app.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    previous: Annotated[Path | None, typer.Option(help="An earlier backup on that disk, to share files with.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Copy the database and all files, while the server runs."""
    from decodelab_server.config import read_config
    from decodelab_server.operations.backup import back_up

    with reporting_errors():
        back_up(read_config(data_dir=data_dir), folder.resolve(), previous)
    typer.echo(f"The backup is in {folder}.")


@app.command()
def restore(folder: Annotated[Path, typer.Argument(help="A backup.")], data_dir: DataDir = None) -> None:
    """Fill an empty data folder and database, of either kind, from a backup. Then check them."""
    from decodelab_server.config import read_config
    from decodelab_server.operations.backup import restore

    with reporting_errors():
        restore(read_config(data_dir=data_dir), folder)
    check(data_dir=data_dir)


@app.command()
def check(
    quick: Annotated[bool, typer.Option("--quick", help="Compare only sizes.")] = False, data_dir: DataDir = None
) -> None:
    """Compare the stored files with the database and with their checksums."""
    from decodelab.findings import has_errors
    from decodelab_server.config import read_config
    from decodelab_server.installation import open_installation
    from decodelab_server.operations.checking import check
    from decodelab_server.storage import Storage

    with reporting_errors():
        config = read_config(data_dir=data_dir)
        with open_installation(config)() as session:
            findings = list(check(session, Storage(config), by_size_only=quick))
    for finding in findings:
        typer.echo(f"{finding.severity.capitalize()}: {finding}")
    if has_errors(findings):
        raise typer.Exit(1)
    typer.echo("All stored files are intact.")
