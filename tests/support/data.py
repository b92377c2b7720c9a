"""Data for tests: small simulated studies, SPM folders in miniature, and real files where they are at hand."""

import os
from pathlib import Path

import hdf5storage
import nibabel as nib
import numpy as np
import pytest
import scipy.io

import decodelab
from decodelab import pipeline
from decodelab.analysis.model import Analysis
from decodelab.datasets.simulation import Effect, write_simulated_betas
from decodelab.geometry.grid import Grid
from decodelab.results.outputs import key

# x runs from right to left and the voxels are not cubes, so that a mix-up of axes shows.
GRID = Grid(shape=(12, 10, 8), affine=[[-3, 0, 0, 18], [0, 2.5, 0, -10], [0, 0, 4, -12], [0, 0, 0, 1]])
_INDICES = np.moveaxis(np.indices(GRID.shape), 0, -1)
MASK = np.linalg.norm((_INDICES - (5.5, 4.5, 3.5)) / (6, 5, 4), axis=-1) < 1
SIGNAL = MASK & (_INDICES[..., 0] < 3)
"""On the right of the head."""

REAL_DATA = Path(os.environ.get("DECODELAB_TEST_DATA", Path(__file__).parents[3] / "shared/data"))


def real(name):
    if not (REAL_DATA / name).exists():
        pytest.skip(f"{name} is other people's data and not part of the project; see docs/contributing.md")
    return (REAL_DATA / name).resolve()


def write_study(folder, conditions="AB", n_runs=6, effect=2.0, **options):
    effects = [Effect(SIGNAL, sorted(set(conditions)), effect)]
    write_simulated_betas(folder, GRID, MASK, list(conditions), n_runs, effects, **options)
    return folder


def write_subjects(folder, numbers, **options):
    """Odd ones are controls and even ones patients, and each two are a pair."""
    for number in numbers:
        write_study(folder / f"sub-{number:02}", seed=number, **options)
    return folder


def write_participants(path, numbers):
    rows = [f"sub-{n:02},{'control' if n % 2 else 'patient'},{(n + 1) // 2},{20 + 7 * n % 11}" for n in numbers]
    path.write_text("\n".join(["participant_id,group,pair,age", *rows]))
    return path


def write_image(path, values, grid=GRID):
    nib.save(nib.Nifti1Image(np.asarray(values, np.float32), np.array(grid.affine)), path)
    return path


def write_rois(path):
    """ROI 3 holds the signal, and ROI 7 only noise."""
    return write_image(path, 3 * SIGNAL + 7 * (_INDICES[..., 0] > 7))


def plan_for(folder, classes="AB", **settings):
    analysis = {"classes": classes and list(classes), "regions": {"kind": "searchlight", "radius": 2}} | settings
    return pipeline.plan(Analysis.model_validate(analysis), decodelab.read_dataset(folder))


def decisions_of(plan, regions, solver="path"):
    """Of the plan's first comparison, straight from one path."""
    return getattr(plan.decoders[0].solver, solver).decide(plan.regions.block(regions))


def scores_of(plan, measure, regions=None, result_set=0):
    return pipeline.compute(plan, regions or range(len(plan.regions)))[key(result_set, measure)]


def run(folder, out, classes="AB", **settings):
    analysis = {"classes": classes and list(classes), "regions": {"kind": "searchlight", "radius": 2}} | settings
    return decodelab.run({"data": {"path": folder}} | analysis, out)


def write_spm(folder, runs, version="5", basis=("hrf", 1), suffix=".nii", empty=()):
    """An estimated first level. Each run lists its columns, named as SPM names them after `Sn(k) `.

    The k-th beta image holds k, plus a ramp. `empty` numbers the columns that have no events.
    """
    names = [f"Sn({run}) {column}" for run, columns in enumerate(runs, 1) for column in columns]
    names += [f"Sn({run}) constant" for run in range(1, len(runs) + 1)]
    betas = [f"beta_{number:04}{suffix}" for number in range(1, len(names) + 1)]
    design = np.ones((20, len(names)))
    design[:, [number - 1 for number in empty]] = 0

    def conditions(columns):
        return [name.removesuffix("*bf(1)") for name in columns if name.endswith("*bf(1)") and "^" not in name]

    spm = {
        "xX": {"name": np.array([names], object), "X": design},
        "xBF": {"name": basis[0], "order": float(basis[1])},
        "Sess": _struct_array("Fc", [_struct_array("name", conditions(columns)) for columns in runs]),
        "Vbeta": _struct_array("fname", betas),
        "VM": {"fname": f"mask{suffix}"},
    }
    folder.mkdir(parents=True, exist_ok=True)
    if version == "7.3":
        hdf5storage.savemat(str(folder / "SPM.mat"), {"SPM": spm}, store_python_metadata=False)
    else:
        scipy.io.savemat(folder / "SPM.mat", {"SPM": spm})
    ramp = np.linspace(0, 0.5, GRID.size).reshape(GRID.shape)
    for number, name in enumerate(betas, 1):
        write_image(folder / name, np.where(MASK, number + ramp, np.nan))
    write_image(folder / f"mask{suffix}", MASK)
    return folder


def _struct_array(field, values):
    array = np.empty((1, len(values)), [(field, object)])
    for position, value in enumerate(values):
        array[field][0, position] = value
    return array


def refusal_of(action, *arguments, **options):
    with pytest.raises(decodelab.InputError) as raised:
        action(*arguments, **options)
    assert all(finding.remedy for finding in raised.value.findings)
    return str(raised.value)
