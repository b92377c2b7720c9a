"""What the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

REFUSED = 2

DataDir = Annotated[
    Path | None, typer.Option(help="Where datasets and jobs are kept.", show_default="~/decodelab-data")
]
WorkerCount = Annotated[
    int | None, typer.Option(min=0, help="How many workers to start.", show_default="one for each core")
]


@contextmanager
def reporting_errors() -> Iterator[None]:
    from decodelab.findings import InputError

    try:
        yield
    except InputError as error:
        typer.echo(error, err=True)
        raise typer.Exit(REFUSED) from error
    except MemoryError as error:
        typer.echo(
            "This computer ran out of memory. Close other programs, or use fewer workers or less data.", err=True
        )
        raise typer.Exit(1) from error
    except OSError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from error
