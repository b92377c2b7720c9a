"""The commands that anybody uses."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decodelab_server.cli import administration
from decodelab_server.cli.common import DataDir, WorkerCount, reporting_errors

if TYPE_CHECKING:
    from decodelab.results.summary import Summary

app = typer.Typer(
    help="Multivariate decoding of fMRI data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.add_typer(administration.app)

ResultFolder = Annotated[Path, typer.Argument(help="The folder of a result.")]
Out = Annotated[Path, typer.Option(help="A new or empty folder for the result.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result in the folder.")]


@app.callback()
def _tolerate_narrow_encodings() -> None:
    # Redirected output on Windows has no minus sign, and may lack the letters of a condition's name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


@app.command()
def serve(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The port of the page.", show_default="8765, or any free one")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            help="The address to listen on. For other computers, the server needs accounts.", show_default="127.0.0.1"
        ),
    ] = None,
    data_dir: DataDir = None,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    workers: WorkerCount = None,
) -> None:
    """Start the page, the API and the workers."""
    from decodelab_server.config import read_config
    from decodelab_server.serving import serve

    with reporting_errors():
        serve(read_config(data_dir=data_dir, workers=workers, host=host, port=port), browser)


@app.command()
def run(
    analysis: Annotated[Path, typer.Argument(help="The analysis file (JSON).")],
    out: Out,
    workers: Annotated[
        int | None, typer.Option(min=1, help="How many cores compute.", show_default="one for each core")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run an analysis without a server."""
    from rich.console import Console
    from rich.progress import Progress

    from decodelab.local.analysis import run

    console = Console(stderr=True)
    with reporting_errors(), Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Computing", total=None)
        summary = run(
            analysis,
            out,
            workers=workers,
            overwrite=overwrite,
            on_progress=lambda done, total: progress.update(bar, completed=done, total=total),
        )
    _print_outcome(summary, out)


@app.command()
def group(
    test: Annotated[Path, typer.Argument(help="The group test's file (JSON).")],
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Test a study's results, or maps from another tool, across subjects."""
    from decodelab.local.group import run_group

    with reporting_errors():
        _print_outcome(run_group(test, out, overwrite=overwrite), out)


@app.command()
def report(result: ResultFolder) -> None:
    """Write report.html into a result folder: results, design, findings and a methods paragraph."""
    from decodelab.local.report import write_report

    with reporting_errors():
        typer.echo(f"The report is {write_report(result)}.")


@app.command()
def montage(
    result: ResultFolder,
    out: Annotated[Path, typer.Option(help="A PNG or SVG file.")],
    measure: Annotated[
        str | None, typer.Option(help="The measure whose map is drawn.", show_default="the first")
    ] = None,
    set_name: Annotated[
        str | None, typer.Option("--set", help="The name of a comparison or direction.", show_default="the first")
    ] = None,
    volume: Annotated[int, typer.Option(help="Which volume of weights or of a pattern, from 0.")] = 0,
    significant: Annotated[
        bool, typer.Option(help="After a test, draw only the significant voxels, if there are any.")
    ] = True,
    threshold: Annotated[float | None, typer.Option(help="Lower values are hidden.")] = None,
    colours: Annotated[str, typer.Option(help="warm, viridis, plasma or cividis.")] = "warm",
    plane: Annotated[str, typer.Option(help="axial, coronal or sagittal.")] = "axial",
    slices: Annotated[int, typer.Option(help="How many at most.")] = 12,
) -> None:
    """Draw slices of a result's map at print resolution."""
    from decodelab.local.report import write_montage

    which = {"measure": measure, "set": set_name, "volume": volume, "significant": significant}
    with reporting_errors():
        write_montage(result, out, **which, threshold=threshold, colours=colours, plane=plane, slices=slices)


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="A folder, a zip file, a model, an image, or an analysis file.")],
    samples: Annotated[Path | None, typer.Option(help="The sample table, events or attributes.")] = None,
    mask: Annotated[Path | None, typer.Option(help="A mask on the grid of the data.")] = None,
    subject: Annotated[str | None, typer.Option(help="The subject to show.", show_default="all")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what the importer sees. An analysis file gives import options, in its "data"."""
    from decodelab_server.cli.inspection import inspect

    with reporting_errors():
        inspect(path, {"samples": samples, "mask": mask, "subject": subject}, as_json)


def _print_outcome(summary: Summary, out: Path) -> None:
    for finding in summary.findings:
        typer.echo(f"{finding.severity.capitalize()}: {finding}", err=True)
    tests = [
        text for measure in summary.measures if measure.test for text in (measure.test.outcome, measure.test.meaning)
    ]
    typer.echo("\n".join([*dict.fromkeys([summary.headline, *tests]), f"The result is in {out}."]))
