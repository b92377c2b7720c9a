"""Each directory in `input_cases` holds data in a lab's layout, and in `expected.json` the result or the refusal."""

import json
import re
from collections import Counter
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import decodelab
from decodelab_server.cli.main import app
from tests.support.data import real

CASES = sorted(Path(__file__).with_name("input_cases").iterdir())


def list_checks(case):
    content = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    return content if isinstance(content, list) else [content]


def run_analysis(case, file_name, command, output_directory):
    run = decodelab.run_group if command == "group" else decodelab.run
    run(case / file_name, output_directory, **({} if command == "group" else {"workers": 1}))


def read_scores(output_directory):
    scores = pd.read_csv(output_directory / "scores.tsv", sep="\t", dtype={"region": str}).query("set.isna()")
    if "subject" in scores and scores["subject"].isna().any():
        scores = scores.query("subject.isna()")
    return scores.set_index(["region", "measure"])["value"]


def assert_inspection(case, expected):
    result = CliRunner().invoke(app, ["inspect", str(case / expected["inspect"]), "--json"])
    if "refused" in expected:
        assert result.exit_code == 2
        assert re.search(expected["refused"], result.stderr)
        return
    assert result.exit_code == 0, result.stderr
    samples = json.loads(result.stdout)["samples"]
    actual = {
        "conditions": Counter(sample["condition"] for sample in samples),
        "n_runs": len({sample["run"] for sample in samples}),
        "n_samples": len(samples),
        "columns": {name: [str(sample.get(name)) for sample in samples] for name in expected.get("columns", {})},
    }
    compared = actual.keys() & expected.keys()
    assert compared
    assert {key: actual[key] for key in compared} == {key: expected[key] for key in compared}


def assert_analysis(case, expected, output_directory):
    outcomes = [expected | outcome for outcome in expected.get("any_of", [{}])]
    refusal_pattern = next((outcome["refused"] for outcome in outcomes if "refused" in outcome), None)
    message = None
    try:
        run_analysis(case, expected.get("file", "analysis.json"), expected.get("command"), output_directory)
    except decodelab.InputError as error:
        message = str(error)
    if message:
        assert refusal_pattern, message
        assert re.search(refusal_pattern, message, re.IGNORECASE)
        return
    [expected] = [outcome for outcome in outcomes if "refused" not in outcome]
    for rule in expected.get("scores", []):
        score = read_scores(output_directory)[rule["region"], rule["measure"]]
        assert score == pytest.approx(rule["value"], abs=rule["tolerance"])
    for rule in expected.get("maps", []):
        assert np.isfinite(nib.load(output_directory / rule["file"]).get_fdata()).sum() == rule["n_voxels"]
    if rule := expected.get("same_as"):
        run_analysis(case, rule["file"], None, reference := output_directory.with_name("reference"))
        np.testing.assert_allclose(read_scores(output_directory), read_scores(reference), rule["relative_tolerance"])
    findings = json.loads((output_directory / "result.json").read_bytes())["findings"]
    if pattern := expected.get("warning"):
        warnings = [finding["message"] for finding in findings if finding["severity"] == "warning"]
        assert any(re.search(pattern, warning, re.IGNORECASE) for warning in warnings)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        pytest.param(case, check, id=f"{case.name}-{index}")
        for case in CASES
        for index, check in enumerate(list_checks(case))
    ],
)
def test_case_gives_its_expected_result_or_refusal(case, expected, tmp_path):
    if "inspect" in expected:
        assert_inspection(case, expected)
    else:
        assert_analysis(case, expected, tmp_path / "result")


def test_feat_directories_with_one_design_of_several_inputs_are_runs():
    case = real("../cases/inputs/feat_several_inputs")
    assert_inspection(case, *list_checks(case))
