"""Listing an fMRIPrep directory, which is all that the import preview needs, beside nilearn's own BIDS query."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.glm.first_level import first_level_from_bids

from benchmarks.timing import timed
from decodelab.io.options import ImportOptions
from decodelab_server.uploads.preview import preview_subject, preview_subjects

_N_RUNS, _N_VOLUMES, _N_CONFOUNDS, _N_OTHER_FILES = 8, 300, 200, 200
_SPACES = ("T1w", "MNI152NLin2009cAsym")


def measure(scratch: Path) -> Iterator[str]:
    yield "| Subjects | Files | nilearn | Preview of one subject | Check of all subjects |"
    yield "| --: | --: | --: | --: | --: |"
    options = ImportOptions(entities={"space": [_SPACES[0]]})
    for n_subjects in (1, 10, 100):
        root = _write_study(scratch / str(n_subjects), n_subjects)
        assert all(subject.n_runs == _N_RUNS for subject in preview_subjects(root, options))
        actions = [
            partial(_query_with_nilearn, root),
            *(partial(f, root, options) for f in (preview_subject, preview_subjects)),
        ]
        n_files = sum(path.is_file() for path in root.rglob("*"))
        yield f"| {n_subjects} | {n_files:,} | {' | '.join(f'{timed(action):.2f} s' for action in actions)} |"


def _query_with_nilearn(root: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        first_level_from_bids(root, "see", _SPACES[0], derivatives_folder="derivatives/fmriprep", slice_time_ref=0)


def _write_study(root: Path, n_subjects: int) -> Path:
    """Write raw events and derivatives. Listing reads no voxels, so the images are tiny."""
    random = np.random.default_rng(0)
    names = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
    names += [f"a_comp_cor_{index}" for index in range(_N_CONFOUNDS - len(names))]
    confounds = pd.DataFrame(random.standard_normal((_N_VOLUMES, _N_CONFOUNDS)), columns=names)
    events = pd.DataFrame({"onset": 10 + 14 * np.arange(40), "duration": 2, "trial_type": ["a", "b"] * 20})
    series = nib.Nifti1Image(random.random((2, 2, 2, _N_VOLUMES), np.float32), np.diag([3, 3, 3, 1]))
    mask = nib.Nifti1Image(np.ones((2, 2, 2), np.uint8), series.affine)
    contents = {"desc-confounds_timeseries.tsv": confounds.to_csv(sep="\t", index=False).encode()}
    for space in _SPACES:
        contents[f"space-{space}_desc-preproc_bold.nii"] = series.to_bytes()
        contents[f"space-{space}_desc-preproc_bold.json"] = b'{"RepetitionTime": 2}'
        contents[f"space-{space}_desc-brain_mask.nii"] = mask.to_bytes()
    for subject in (f"sub-{number:03}" for number in range(1, n_subjects + 1)):
        raw, derived = root / subject / "func", root / "derivatives/fmriprep" / subject / "func"
        for directory in (raw, derived, derived.with_name("figures")):
            directory.mkdir(parents=True)
        for prefix in (f"{subject}_task-see_run-{run}" for run in range(1, _N_RUNS + 1)):
            events.to_csv(raw / f"{prefix}_events.tsv", sep="\t", index=False)
            for suffix, content in contents.items():
                (derived / f"{prefix}_{suffix}").write_bytes(content)
        for index in range(_N_OTHER_FILES):
            (derived.with_name("figures") / f"{subject}_desc-figure{index}_bold.svg").touch()
    return root
