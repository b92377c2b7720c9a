"""Whatever is done to a file, the outcome is a dataset or a clear refusal."""

import gzip
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest

from decodelab import InputError, read_dataset
from tests.support import formats, layouts
from tests.support.data import write_spm, write_study

N_MUTATIONS = 60


def feat(folder):
    for run in (1, 2):
        formats.write_feat(folder / f"run{run}", {"a": {"deriv_yn": 1}, "b": {}}, 100 * run, {"a": [1, 0, 0]})


def afni_nifti(folder):
    for run in (1, 2):
        formats.write_bucket(folder / f"run{run}.nii", ["a#0_Coef", "b#0_Coef"], first=10 * run)


def vtc(folder):
    formats.write_vtc(folder / "run1.vtc", 100 + np.random.default_rng(0).random((*formats.BOX_SHAPE, 30)))
    formats.write_prt(folder / "run1.prt", {"a": [(2, 5)], "b": [(12, 15)]})


def write_shared_events(directory):
    tables = [
        layouts.write_run(directory / f"sub-01/run{run}.nii").assign(participant_id="sub-01", run=run) for run in (1, 2)
    ]
    pd.concat(tables).to_csv(directory / "log.csv", index=False)
    (directory / "sub-01/run1.json").write_text('{"RepetitionTime": 2, "StartTime": 1}')
    np.savetxt(directory / "sub-01/rp_run1.txt", np.random.default_rng(0).random((layouts.N_VOLUMES, 6)))


def write_attributes(directory):
    layouts.write_run(directory / "bold.nii")
    labels = [f"{label} {run}" for run in (0, 1) for label in ("rest", "a", "rest", "b", "rest") for _ in range(7)]
    (directory / "attributes.txt").write_text("\n".join(labels))


def workbook(folder):
    book = openpyxl.Workbook()
    for row in [["condition", "run", "v1", "v2", "v3"], *(["ab"[k % 2], k // 2, k, 1, 2] for k in range(4))]:
        book.active.append(row)
    book.save(folder / "patterns.xlsx")


def zipped(folder):
    shutil.make_archive(folder / "study", "zip", write_study(folder.parent / "loose", n_runs=2))


WRITERS = {
    "spm": lambda folder: write_spm(folder, [["a*bf(1)", "b*bf(1)"]] * 2),
    "spm-7.3": lambda folder: write_spm(folder, [["a*bf(1)", "b*bf(1)"]] * 2, version="7.3", suffix=".img"),
    "table": lambda folder: write_study(folder, n_runs=2),
    "feat": feat,
    "afni": formats.write_afni_by_event,
    "afni-nifti": afni_nifti,
    "glm": lambda folder: formats.write_glm(folder / "study.glm", ["a", "b"], 2),
    "vtc": vtc,
    "glmsingle-mat": lambda folder: formats.write_glmsingle(folder, ".mat"),
    "glmsingle-hdf5": lambda folder: formats.write_glmsingle(folder, ".hdf5"),
    "series": lambda folder: formats.write_series(folder, n_runs=1),
    "shared-events": write_shared_events,
    "attributes": write_attributes,
    "workbook": workbook,
    "zip": zipped,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", WRITERS)
def test_a_mutated_file_gives_a_dataset_or_a_refusal(name, tmp_path):
    (folder := tmp_path / "data").mkdir()
    WRITERS[name](folder)
    files, random = sorted(filter(lambda path: path.is_file(), folder.rglob("*"))), np.random.default_rng(0)
    source = files[0] if name == "zip" else folder
    assert "account" not in read_dataset(source).info.model_dump_json()

    n_refused = 0
    for _ in range(N_MUTATIONS):
        path = files[random.integers(len(files))]
        content = path.read_bytes()
        if random.random() < 0.05:
            path.unlink()
        elif path.suffix == ".gz" and random.random() < 0.7:
            path.write_bytes(gzip.compress(formats.mutate_bytes(gzip.decompress(content), random), 1))
        else:
            path.write_bytes(formats.mutate_bytes(content, random))
        try:
            outcome = np.isfinite(read_dataset(source).patterns).all()
        except InputError as error:
            outcome, n_refused = error.findings[0].remedy, n_refused + 1
        assert outcome, path
        path.write_bytes(content)
    assert n_refused
