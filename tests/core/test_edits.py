import pandas as pd
import pytest

import decodelab
from decodelab.datasets.edits import Edits, apply_edits, transfer_edits
from tests.support.data import write_subjects


@pytest.fixture(scope="module")
def data(study):
    return decodelab.read_dataset(study)


def test_renames_are_simultaneous_and_precede_edited_cells(data):
    edited = apply_edits(data, Edits(conditions={"A": "B", "B": "A"}, cells={"condition": {2: "A"}}))
    assert edited.samples["condition"].tolist()[:6] == list("BAABAC")
    assert [finding.code for finding in edited.info.findings][-2:] == ["renamed", "edited"]


def test_an_unknown_condition_is_named_unless_the_subject_already_has_the_new_name(data):
    findings = apply_edits(data, Edits(conditions={"a": "A", "typo": "D"})).info.findings
    [message] = [finding.message for finding in findings if finding.code == "not_renamed"]
    assert message.endswith(": “typo”.")


def test_an_analysis_file_renames_conditions_in_every_subject(tmp_path):
    settings = {
        "path": write_subjects(tmp_path / "study", [1, 2], n_runs=3),
        "edits": {"conditions": {"A": "face"}},
        "edits_of": {"sub-02": {"excluded": {"0": "Moved", "1": "Moved"}}},
    }
    analysis = {"data": settings, "classes": ["face", "B"], "regions": {"kind": "wholebrain"}}
    decodelab.run(analysis, tmp_path / "result", workers=1)
    paths = sorted((tmp_path / "result/subjects").glob("*/predictions.tsv"))
    assert [pd.read_csv(path, sep="\t")["true"].tolist() for path in paths] == [["face", "B"] * 3, ["face", "B"] * 2]


def test_row_edits_do_not_transfer_when_the_same_files_change_rows():
    old = [{"condition": "A", "run": 1, "file": name} for name in ("a.nii", "b.nii")]
    edits = Edits(cells={"rt": {0: "1"}, "group": {0: "x", 1: "x"}})
    assert transfer_edits(edits, old, old) == (edits, [])
    assert transfer_edits(edits, old, old[::-1]) == (Edits(cells={"group": edits.cells["group"]}), ["1 cell of “rt”"])
