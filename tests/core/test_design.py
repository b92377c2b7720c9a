import numpy as np
import pytest

from decodelab import pipeline
from decodelab.analysis.checks import draft_plan
from decodelab.analysis.model import Analysis
from decodelab.datasets.dataset import Dataset, DatasetInfo
from tests.support.data import GRID, refusal_of


def dataset_of(*runs, fingerprints=None):
    """Each run lists its samples' conditions."""
    samples = [
        {"condition": name, "run": run, "file": f"{name}{run}.nii"}
        for run, names in enumerate(runs, 1)
        for name in names
    ]
    fingerprints = list(fingerprints or map(str, range(len(samples))))
    info = DatasetInfo(source="", grid=GRID, n_voxels=1, samples=samples, fingerprints=fingerprints, input_hashes={})
    return Dataset(info, np.zeros((len(samples), 1), np.float32), np.arange(1))


def draft(dataset, classes=("a", "b"), make=draft_plan, **settings):
    classes = classes if isinstance(classes, dict) else list(classes)
    return make(Analysis.model_validate({"classes": classes, "regions": {"kind": "wholebrain"}} | settings), dataset)


def findings_of(plan):
    return {finding.code: finding for finding in plan.findings}


def test_each_run_is_tested_once():
    plan = draft(dataset_of("acb", "c", "ba"), "ba")
    assert plan.designs[0].samples.tolist() == [0, 2, 4, 5]
    assert plan.designs[0].labels.tolist() == [1, 0, 0, 1]
    assert plan.designs[0].test.tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]
    assert plan.designs[0].train.tolist() == [[0, 0, 1, 1], [1, 1, 0, 0]]
    assert [fold.name for fold in plan.designs[0].folds] == ["run 1", "run 3"]
    assert (list(findings_of(plan)), plan.analysis.measures) == (["too_few_runs"], ["accuracy"])


def test_only_the_star_is_special_and_a_name_must_match_whole():
    names = ["left", "left cue", "a[1]?", "a1x", "x*", "xy"]
    plan = draft(dataset_of(names, names), {"one": ["left", "a[1]?*"], "two": [" x* ", "*cue"]})
    assert plan.designs[0].labels[:4].tolist() == [0, 1, 0, 1]
    assert plan.designs[0].samples[:4].tolist() == [0, 1, 2, 4]


@pytest.mark.parametrize(
    ("runs", "classes", "message"),
    [
        ([["face", "house"]] * 2, ["face", "Houses"], "No condition is called “Houses”. Did you mean “house”?"),
        (["ab", "ab"], {"x": ["a"], "y": ["*"]}, "“a” is in two classes, “x” and “y”"),
        (["ab", "c"], "ab", "only one run, run 1"),
        (["ab", "a", "a"], "ab", "no training sample of “b” in fold 1 (which tests run 1)"),
        (["ab", "ab", "Ab"], "ab", "“a” is also spelt “A”"),
    ],
)
def test_impossible_designs_are_refused(runs, classes, message):
    assert message in refusal_of(draft, dataset_of(*runs), classes, pipeline.plan)


def test_conditions_may_differ_in_letter_case_alone():
    assert draft(dataset_of(*["aA"] * 6), "aA").findings == []
    assert findings_of(draft(dataset_of("aAb", "aAb")))["other_spelling"].severity == "warning"


def test_a_copied_image_would_be_trained_on_and_tested():
    finding = findings_of(draft(dataset_of("ab", "ab", "ab", fingerprints="123415")))["sample_on_both_sides"]
    assert (finding.severity, finding.samples, finding.folds) == ("error", [0, 4], [0, 2])
    assert "a1.nii and a3.nii" in finding.message


def test_a_sample_or_a_run_on_both_sides_is_an_error():
    dataset = dataset_of("abab", "abab")

    def findings(train, test, **settings):
        return draft(dataset, design={"table": [{"train": train, "test": test}]} | settings).findings

    assert findings([0, 1, 4, 5], [0, 1], allow_shared_runs=True)[0].code == "sample_on_both_sides"
    assert findings([0, 1, 4, 5], [2, 3], allow_shared_runs=True)[0].severity == "warning"
    [finding] = findings([0, 1, 4, 5], [2, 3])
    assert (finding.code, finding.severity, finding.folds) == ("run_on_both_sides", "error", [0])


def test_a_run_that_lacks_a_condition():
    dataset = dataset_of("ab", "a", "ab")
    plan = draft(dataset)
    assert plan.analysis.measures == ["balanced_accuracy"]
    assert findings_of(plan)["class_not_tested"].folds == [1]
    assert findings_of(plan)["unequal_classes"].severity == "note"
    assert plan.designs[0].class_weights(0).tolist() == [3 / 4, 3 / 2]

    unweighted = findings_of(draft(dataset, design={"balance": "none"}, measures=["accuracy"]))
    assert unweighted["unequal_classes"].severity == unweighted["unequal_test_classes"].severity == "warning"
    assert "missing from fold 2 (which tests run 2)" in refusal_of(draft, dataset, make=pipeline.plan, measures=["auc"])


def test_a_measure_for_two_classes_is_refused_for_three():
    assert "d′ is defined for two" in refusal_of(
        draft, dataset_of("abc", "abc"), "abc", pipeline.plan, measures=["dprime"]
    )
