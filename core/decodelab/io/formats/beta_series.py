"""NiBetaSeries output: a 4D image for each condition in each run, with a volume for each trial in order of time."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from decodelab.io.discovery import FileIndex
from decodelab.io.grouping import group_by_subject, number_runs
from decodelab.io.images import get_image_stem
from decodelab.io.listing import Listing, Sample, SubjectListings, require_amplitude
from decodelab.io.options import ImportOptions

# Versions before 0.4 write the key trialtype.
_CONDITION = re.compile(r"(?:^|_)(?:desc|trialtype)-(.+?)(?=_[a-z]+-|_betaseries\.)")
_FIR_CONDITION = re.compile(r"(?P<name>.+)Delay(?P<delay>\d{1,3})Vol")
_SINGLE_RUN_REMEDY = "Import the beta series of all of the subject's runs."


def list_beta_series(file_index: FileIndex, options: ImportOptions) -> SubjectListings:
    paths = [
        path
        for path in file_index.images
        if get_image_stem(path).endswith("_betaseries") and _CONDITION.search(path.name)
    ]
    return {
        subject: partial(_list_subject, subject_paths, file_index, options)
        for subject, subject_paths in group_by_subject(paths, file_index).items()
    }


def _list_subject(paths: list[Path], file_index: FileIndex, options: ImportOptions) -> Listing:
    paths_by_run = defaultdict(list)
    for path in paths:
        entities = tuple((name, value) for name, value in file_index.parse(path).entities.items() if name != "desc")
        paths_by_run[path.parent, _CONDITION.sub("", path.name), entities].append(path)
    runs, findings = number_runs([run_paths[0] for run_paths in paths_by_run.values()], file_index, "beta series")

    samples = []
    for run_paths, run in zip(paths_by_run.values(), runs, strict=True):
        for path in run_paths:
            image, condition = file_index.open(path), _CONDITION.findall(path.name)[0]
            columns = {"condition": condition, **run}
            if match := _FIR_CONDITION.fullmatch(condition):
                require_amplitude(options, "FIR")
                columns |= {"condition": match["name"], "bin": int(match["delay"]) + 1}
            samples += [Sample(image, volume, dict(columns)) for volume in range(image.n_volumes)]
    return Listing("NiBetaSeries", samples, [], _SINGLE_RUN_REMEDY, findings=findings, options=("basis", "containing"))
