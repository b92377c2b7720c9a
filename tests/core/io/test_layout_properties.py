"""A subject's dataset depends neither on the other subjects, nor on the order of files and rows."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decodelab import InputError, read_dataset
from decodelab.io.entities import parse_path
from tests.support.data import write_spm, write_study
from tests.support.formats import write_feat
from tests.support.layouts import write_files, write_run, write_table

ID_STYLES = [("sub-01", "sub-02", "sub-10"), ("P01", "P02", "P10"), ("VP1", "VP11", "VP2"), ("Anna", "Bert", "Tim")]
# The series, and the side files of which each is present or not at random.
SERIES_LAYOUTS = [
    ("{s}/run{r}.nii", "{s}/run{r}_events.tsv", "{s}/run{r}.json", "{s}/rp_run{r}.txt", "{s}/mask.nii"),
    (
        "{s}/func/run{r}.nii",
        "{s}/onsets/run{r}.tsv",
        "{s}/func/run{r}.json",
        "{s}/mc/rp_run{r}.txt",
        "{s}/anat/mask.nii",
    ),
    (
        "{s}/ses-{r}/bold.nii",
        "{s}/ses-{r}/events.tsv",
        "{s}/ses-{r}/bold.json",
        "{s}/ses-{r}/confounds.tsv",
        "{s}/ses-{r}/mask.nii",
    ),
    (
        "{s}/task-x_run-{r}_space-T1w_bold.nii",
        "{s}/task-x_run-0{r}_events.tsv",
        "{s}/task-x_bold.json",
        "{s}/task-x_run-{r}_desc-confounds_timeseries.tsv",
        "{s}/task-x_run-{r}_space-T1w_desc-brain_mask.nii",
    ),
]


def write_series_subject(root, subject, layout, random):
    series, events, *optional = layout
    for run in (1, 2, 3):
        names = [series, *([events] if run < 3 or random.random() < 0.5 else [])]
        names += [name for name in optional if random.random() < 0.5]
        write_files(root, *(name.format(s=subject, r=run) for name in names))


def write_model_subject(root, subject, kind, random):
    n_runs = int(random.integers(2, 5))
    if kind == "table":
        write_study(root / subject, n_runs=n_runs, seed=int(random.integers(1000)))
    elif kind == "spm":
        write_spm(root / subject / "glm", [["a*bf(1)", "b*bf(1)"]] * n_runs)
    else:
        for run in range(1, n_runs + 1):
            write_feat(root / subject / f"run{run}.feat", {"a": {}, "b": {}}, int(random.integers(1, 1000)), {})
    masks = sorted((root / subject).rglob("mask.nii*"))
    if masks and random.random() < 0.5:
        masks[0].unlink()


def assert_same_dataset(actual, expected):
    np.testing.assert_array_equal(actual.patterns, expected.patterns)
    np.testing.assert_array_equal(actual.voxels, expected.voxels)
    fields = {"samples", "findings", "manifest", "excluded", "regressors"}
    assert actual.info.model_dump(include=fields) == expected.info.model_dump(include=fields)


@pytest.mark.parametrize("layout", [*SERIES_LAYOUTS, "table", "spm", "feat"], ids=lambda layout: str(layout)[:24])
@pytest.mark.parametrize("seed", range(len(ID_STYLES)))
def test_a_subject_imports_identically_alone_and_among_others(tmp_path, layout, seed):
    random, subjects = np.random.default_rng(seed), ID_STYLES[seed]
    write_subject = write_model_subject if isinstance(layout, str) else write_series_subject
    for subject in subjects:
        write_subject(tmp_path / "all", subject, layout, random)
    for subject in subjects:
        alone = tmp_path / f"alone-{subjects.index(subject)}"
        shutil.copytree(tmp_path / "all" / subject, alone / subject)
        assert_same_dataset(read_dataset(tmp_path / "all", subject=subject), read_dataset(alone, subject=subject))


@pytest.mark.parametrize("seed", range(len(SERIES_LAYOUTS)))
def test_the_order_in_which_files_are_listed_does_not_matter(tmp_path, monkeypatch, seed):
    random, walk = np.random.default_rng(seed), os.walk
    for subject in ID_STYLES[seed]:
        write_series_subject(tmp_path / "data", subject, SERIES_LAYOUTS[seed], random)
    expected = read_dataset(tmp_path / "data", subject=ID_STYLES[seed][1])

    def walk_in_random_order(*arguments, **options):
        for parent, directories, files in walk(*arguments, **options):
            random.shuffle(directories)
            random.shuffle(files)
            yield parent, directories, files

    monkeypatch.setattr(os, "walk", walk_in_random_order)
    assert_same_dataset(read_dataset(tmp_path / "data", subject=ID_STYLES[seed][1]), expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_rows_of_events_does_not_matter(tmp_path, seed):
    events = pd.concat(
        write_run(tmp_path / f"sub-{subject}/run{run}.nii").assign(subject=subject, run=run, rt=range(8))
        for subject in (1, 2)
        for run in (1, 2)
    )
    datasets = []
    for table in (events, events.sample(frac=1, random_state=seed)):
        write_table(tmp_path / "events.tsv", table)
        datasets.append(read_dataset(tmp_path, subject="sub-2", estimation={"method": "glm_trial"}))
    assert_same_dataset(*datasets)


PATH_PIECES = [
    "sub-",
    "ses-",
    "run",
    "task-",
    "space-",
    "desc-",
    "r",
    "P",
    "0",
    "17",
    "a",
    "_",
    "-",
    ".",
    "/",
    ".nii",
    "²",
    "٣",
    "\u017f",
]


@given(st.lists(st.lists(st.sampled_from(PATH_PIECES), min_size=1, max_size=8).map("".join), min_size=1, max_size=3))
def test_any_path_is_parsed(components):
    entities = parse_path("/".join(components)).entities
    assert all(entities.values())
    assert entities.get("run", "0").isdecimal()


def test_corrections_are_limited_in_number(tmp_path):
    with pytest.raises(InputError, match="files"):
        read_dataset(tmp_path, files={f"{index}*": {"run": 1} for index in range(5001)})
