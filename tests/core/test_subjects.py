"""Several subjects, joined tables, edits, and what an import reports."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import decodelab
from decodelab import read_dataset
from decodelab.io.source import DataPaths, open_reader, read_subject
from decodelab_server.cli.main import app
from tests.support.data import GRID, MASK, SIGNAL, refusal_of, run, write_image, write_spm, write_study
from tests.support.formats import numbers_of, pattern

RUNS = [["a*bf(1)", "b*bf(1)"]] * 3


def inspected(path):
    return json.loads(CliRunner().invoke(app, ["inspect", str(path), "--json"]).stdout)


@pytest.mark.parametrize(
    ("folders", "names"),
    [
        (["sub-10/glm", "sub-2/glm"], ["sub-2", "sub-10"]),
        (["first_level/AB/model", "first_level/CD/model"], ["AB", "CD"]),
        (["controls/VP01", "patients/VP02"], ["VP01", "VP02"]),
    ],
)
def test_subjects_are_named_after_their_folders(tmp_path, folders, names):
    for folder in folders:
        write_spm(tmp_path / folder, RUNS)
    assert [subject["subject"] for subject in inspected(tmp_path)["subjects"]] == names


def test_subjects_are_compared_and_one_fault_stops_no_other(tmp_path):
    for number, conditions in enumerate(["AB", "AB", "AB", "Ab", "AB"], 1):
        write_study(tmp_path / f"sub-{number}", conditions, seed=max(number, 2))
    write_image(tmp_path / "sub-3/mask.nii", SIGNAL)
    (tmp_path / "sub-5/betas.nii").write_bytes(b"")
    messages = " ".join(finding["message"] for finding in inspected(tmp_path)["findings"])
    for part in ("sub-5: betas.nii cannot", "sub-3: the mask covers", "sub-4: some conditions", "sub-1 and sub-2"):
        assert part in messages


def test_empty_constant_and_copied_images_are_reported(tmp_path):
    write_spm(tmp_path, RUNS)
    for number, values in [
        (1, np.full(GRID.shape, np.nan)),
        (2, 0 * MASK),
        (3, 7 * MASK),
        (4, pattern(4)),
        (5, pattern(4)),
    ]:
        write_image(tmp_path / f"beta_000{number}.nii", values)
    info = read_dataset(tmp_path).info
    assert info.excluded == {0: "it holds only NaN", 1: "it holds only zeros", 2: "all of its voxels are equal"}
    assert [(finding.code, finding.samples) for finding in info.findings] == [
        ("empty_image", [0, 1, 2]),
        ("identical_samples", [3, 4]),
    ]
    assert info.n_voxels == MASK.sum()


def joined(folder, *tables):
    paths = [folder.parent / f"table{number}.csv" for number in range(len(tables))]
    for path, table in zip(paths, tables, strict=True):
        path.write_text(table)
    with open_reader(data := DataPaths(path=folder, join=paths)) as subjects:
        return read_subject(subjects, subjects.select_subject(None), data).samples


def test_tables_join_by_key_and_never_by_position(tmp_path):
    folder = write_study(tmp_path / "study/sub-01", "ABA", n_runs=2).parent
    trials = "Subject;Run;Condition;Trial;RT\n2;1;A;1;9\n1;2;A;2;0,4\n1;02;A;1;0,3\n1;1;B;1;0,2\n"
    samples = joined(folder, trials, "Participant Id,group\nsub-02,patient\nsub-01,control\n")
    assert samples["RT"].tolist() == ["", "0,2", "", "0,3", "", "0,4"]
    assert set(samples["group"]) == {"control"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("rt,correct\n1,1\n", "no column to join by"),
        ("run,condition,rt\n1,A,1\n1,A,2\n", "line 3: it has the same run and condition as line 2"),
        ("run,trial,rt\n1,1,1\n", "need not be in the order of time"),
        ("run,rt\n9,1\n", "No row of table0.csv"),
    ],
)
def test_unclear_joins_are_refused(tmp_path, table, message):
    assert message in refusal_of(joined, write_study(tmp_path / "study"), table)


def test_excluded_samples_are_in_no_fold_and_their_reason_is_in_the_result(study, tmp_path):
    edits = {"excluded": dict.fromkeys([3, 4, 5], "Fell asleep"), "cells": {"condition": {0: "B", 1: "A"}}}
    summary = run(study, tmp_path / "out", data={"path": study, "edits": edits}, regions={"kind": "wholebrain"})
    predictions = pd.read_csv(tmp_path / "out/predictions.tsv", sep="\t").set_index("sample")["true"]
    assert (predictions.index.tolist(), predictions[0]) == ([0, 1, 6, 7, 9, 10, 12, 13, 15, 16], "B")
    assert "Excluded 3 samples: Fell asleep" in [finding.message for finding in summary.findings]
    assert decodelab.run(tmp_path / "out/analysis.json", tmp_path / "again").headline == summary.headline


@pytest.mark.parametrize(
    "edits",
    [{"excluded": {99: "x"}}, {"excluded": {0: " "}}, {"cells": {"run": {0: ""}}}, {"cells": {"File": {0: "x"}}}],
)
def test_edits_that_cannot_be(study, tmp_path, edits):
    assert refusal_of(run, study, tmp_path, data={"path": study, "edits": edits})


def test_spms_basis_functions_as_a_column(tmp_path):
    write_spm(tmp_path, [["a*bf(1)", "a*bf(2)"]], basis=("Finite Impulse Response", 2))
    assert numbers_of(read_dataset(tmp_path, basis="column"), "bin") == [("a", 1, 1, 1), ("a", 1, 2, 2)]
