"""Each folder in `cases` holds an analysis of synthetic data, and the numbers that TDT 3.999I gave for it."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import decodelab

CASES = sorted(Path(__file__).with_name("cases").iterdir())


def overall(path):
    return pd.read_csv(path, sep="\t").query("set.isna()")


def share_within(tolerance, ours, theirs):
    return np.isclose(ours, theirs, rtol=0, atol=tolerance).mean()


@pytest.mark.parametrize("solver", ["auto", "general"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, solver, tmp_path, monkeypatch):
    monkeypatch.chdir(case)
    decodelab.run(json.loads(Path("analysis.json").read_text()) | {"solver": solver}, tmp_path, workers=1)
    expected = json.loads(Path("expected.json").read_text())
    assert expected.get("maps") or expected.get("scores")

    for rule in expected.get("maps", []):
        ours, theirs = (nib.load(folder / rule["file"]).get_fdata() for folder in (tmp_path, case))
        known = np.isfinite(theirs)
        assert np.isfinite(ours).sum() == rule["n_voxels"]
        assert share_within(rule["tolerance"], ours[known], theirs[known]) >= rule["share"], rule["file"]
    for rule in expected.get("scores", []):
        scores = overall(tmp_path / "scores.tsv").set_index(["region", "measure"])[rule.get("column", "value")]
        assert scores[int(rule["region"]), rule["measure"]] == pytest.approx(rule["value"], abs=rule["tolerance"])
    if rule := expected.get("predictions"):
        ours = overall(tmp_path / "predictions.tsv").set_index(["region", "sample"])[rule["column"]]
        for region, values in rule["values"].items():
            of_samples = [ours[int(region), int(sample)] for sample in values]
            assert share_within(rule["tolerance"], of_samples, list(values.values())) >= rule.get("share", 1)
