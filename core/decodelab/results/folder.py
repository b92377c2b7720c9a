"""Writing the result folder of one analysis."""

import json
from pathlib import Path
from typing import Any

from blake3 import blake3

from decodelab.analysis.file import AnalysisFile
from decodelab.analysis.plan import Plan
from decodelab.design.table import design_table
from decodelab.io.source import DataPaths
from decodelab.io.transforms import SpaceSettings
from decodelab.phrases import format_count
from decodelab.results.checks.controls import Controlled, control_table
from decodelab.results.checks.diagnosis import diagnosis_table
from decodelab.results.files import (
    ANALYSIS_FILE,
    CONTROLS_FILE,
    DESIGN_FILE,
    DIAGNOSIS_FILE,
    LOG_FILE,
    MODELS_FILE,
    PROVENANCE_FILE,
    SUMMARY_FILE,
    files_in,
    write_json,
    write_log,
)
from decodelab.results.maps import write_maps
from decodelab.results.outputs import Outputs
from decodelab.results.p_values import write_tests
from decodelab.results.paragraph.sentences import methods_of
from decodelab.results.provenance import provenance_of, software, versions
from decodelab.results.score_tables import model_table, region_tables, write_peaks
from decodelab.results.summarising import summarise
from decodelab.results.summary import Summary
from decodelab.results.tables import write_table


def write_result(
    plan: Plan, outputs: Outputs, controls: Controlled, folder: Path, data: DataPaths | None, seconds: float
) -> Summary:
    """Into an empty folder."""
    write_maps(plan, outputs, folder)
    tests = write_tests(plan, outputs, folder)
    for name, table in region_tables(plan, outputs, tests).items():
        write_table(table, folder / f"{name}.tsv")
    if (models := model_table(plan)) is not None:
        write_table(models, folder / MODELS_FILE)
    if (diagnosis := diagnosis_table(plan, outputs)) is not None:
        write_table(diagnosis, folder / DIAGNOSIS_FILE)
    if controls:
        write_table(control_table(plan, controls), folder / CONTROLS_FILE)
    write_table(design_table(plan.designs, plan.dataset), folder / DESIGN_FILE)
    if plan.dataset.anatomy:
        plan.dataset.save_background(folder)

    write_json(_analysis_file(plan, data), folder / ANALYSIS_FILE)
    write_json(_provenance(plan), folder / PROVENANCE_FILE)
    methods = [*methods_of(plan, data, [control for control, _ in controls]), software()]
    summary = summarise(plan, outputs, tests, controls, methods)
    write_peaks(summary.sets, folder)
    summary.files = files_in(folder, LOG_FILE, SUMMARY_FILE)
    write_log(_log(plan, summary, seconds), folder)
    summary.write(folder)
    return summary


def is_result_of(plan: Plan, data: DataPaths | None, folder: Path) -> bool:
    """Whether the folder holds, whole, what this version would compute from these settings and inputs."""
    try:
        analysis, provenance = (json.loads((folder / name).read_bytes()) for name in (ANALYSIS_FILE, PROVENANCE_FILE))
        summary = Summary.read(folder)
    except OSError, ValueError:
        return False
    is_same = all(provenance.get(name) == _provenance(plan)[name] for name in ("versions", "input_blake3"))
    # BIDS's table of participants has no hash, or each new subject's row would undo all the others' results.
    is_same = is_same and summary.participant == plan.dataset.participant
    is_whole = all((folder / name).is_file() for name in summary.files)
    return is_whole and is_same and analysis == _analysis_file(plan, data)


def _analysis_file(plan: Plan, data: DataPaths | None) -> dict[str, Any]:
    if data and (space := plan.dataset.space) and not space.has_warp:
        # Stated explicitly, so that a group test need not open the data to look for transforms.
        data = data.model_copy(update={"space": SpaceSettings(template=space.template, transforms=[])})
    return AnalysisFile(**dict(plan.analysis) | {"data": data, "preset": None}).as_json()


def _provenance(plan: Plan) -> dict[str, Any]:
    hashes = dict(plan.dataset.info.input_hashes)
    for reference, image in plan.source.images.items():
        hashes[image.name if hashes.get(image.name, image.digest) == image.digest else reference] = image.digest
    if plan.dataset.space and (warp := plan.dataset.space.loaded_warp):
        hashes["transforms, put together"] = blake3(warp.positions.tobytes()).hexdigest()
    facts = {
        "simulated_data": plan.dataset.info.simulated,
        "solver": plan.methods[0].solver_name,
        "noise_estimate": plan.noise,
        "seed": plan.analysis.design.seed,
    }
    # Unused files are listed only where the user excluded them, since their names may be private.
    entries = [entry for entry in plan.dataset.info.manifest if entry.role != "unused" or entry.is_corrected]
    return provenance_of(facts, hashes) | {"manifest": [entry.model_dump(exclude_defaults=True) for entry in entries]}


def _log(plan: Plan, summary: Summary, seconds: float) -> list[str]:
    info = plan.dataset.info
    n_samples = len(plan.used_samples)
    return [
        f"DecodeLab {versions()['decodelab']}",
        f"Data: {info.source}; {format_count(len(info.samples), 'sample')}; {info.n_voxels:,} of {info.grid}.",
        (
            f"Design: {format_count(n_samples, 'sample')} in "
            f"{format_count(sum(design.n_folds for design in plan.designs), 'fold')}."
        ),
        summary.description,
        *(finding.log_line for finding in summary.findings),
        f"Computed {format_count(len(plan.regions), 'region')} in {seconds:.2f} s ({plan.methods[0].solver_name}).",
        summary.headline,
        *(f"{measure.label}: {measure.test.outcome}" for measure in summary.measures if measure.test),
    ]
