"""Run an analysis on this computer, without a server."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from joblib import cpu_count
from numpy.typing import ArrayLike

from decodelab.analysis.file import AnalysisFile, read_analysis_file
from decodelab.datasets.dataset import Dataset
from decodelab.datasets.pooling import PooledDataset
from decodelab.findings import make_input_error
from decodelab.io.source import open_reader, read_subject
from decodelab.local.computing import OnProgress, carry_out
from decodelab.local.overwriting import earlier_result
from decodelab.local.planning import plan_of_file
from decodelab.local.study import Study
from decodelab.results.summary import Summary
from decodelab.settings import parse_settings


def run(
    analysis: str | os.PathLike[str] | Mapping[str, Any] | AnalysisFile,
    out: str | os.PathLike[str],
    *,
    dataset: Dataset | None = None,
    images: Mapping[str, ArrayLike] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Run an analysis file, or the same settings as a dictionary, and write the result folder `out`.

    Paths in a dictionary start in the working directory. `dataset` stands in for the setting `data`, and `images`
    gives arrays that settings can name in place of a path. `workers` defaults to all cores. `overwrite` replaces an
    earlier result in `out`, of which a study keeps the subjects that would come out the same. `on_progress` receives
    how much is done, and how much there is. Raises `InputError` if the data or the settings cannot be used.
    """
    if workers is not None and workers < 1:
        raise make_input_error(
            "bad_setting", f"“workers” is {workers}.", "Give 1 or more, or leave it out for all cores."
        )
    arrays, folder, workers = images or {}, Path(out), workers or cpu_count()
    if isinstance(analysis, str | os.PathLike):
        file = read_analysis_file(Path(analysis)).with_absolute_paths(Path(analysis).parent, arrays)
    else:
        file = parse_settings(AnalysisFile, analysis).with_absolute_paths(Path.cwd(), arrays)
    earlier_result(folder, overwrite)
    if file.data and dataset:
        raise make_input_error("bad_setting", "There are both the setting “data” and a dataset.", "Give one of them.")
    if data := file.data:
        with open_reader(data) as subjects:
            read = partial(read_subject, subjects, data=data, with_residuals=file.noise_choice in ("auto", "residuals"))
            names = [subjects.select_subject(data.subject)] if data.subject else subjects.names
            if len(names) > 1 and (data.edits.is_row_specific or (file.design.table and file.subjects == "each")):
                message = "Edits and edited designs go by row, and the data hold several subjects."
                raise make_input_error("several_subjects", message, "Choose one as “subject”, or give “edits_of” each.")
            if file.subjects == "together":
                dataset = PooledDataset({name: read(name) for name in names})
            elif len(names) > 1:
                return Study(file, data, read, arrays, folder, workers, on_progress, subjects.findings).run(names)
            else:
                dataset = read(names[0])
            # Planning may read a warp, which for a zip file exists only within this context.
            plan = plan_of_file(file, dataset, arrays)
    elif dataset:
        plan = plan_of_file(file, dataset, arrays)
    else:
        raise make_input_error("bad_setting", "“data” is missing.", "Add it.")
    return carry_out(plan, file.data, folder, workers, on_progress)
