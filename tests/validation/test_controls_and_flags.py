"""What the controls give, and what is flagged after a run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import decodelab
from decodelab.results.checks.flags import below_chance_in_group
from decodelab.results.summary import Described
from tests.support.arrays import analysis_of, experiment
from tests.support.data import refusal_of


@pytest.fixture
def run(tmp_path):
    def run(dataset, images=None, **settings):
        return decodelab.run(
            analysis_of(**settings), tmp_path, dataset=dataset, images=images, overwrite=True, workers=1
        )

    return run


def codes(summary):
    return [finding.code for finding in summary.findings]


def controls(summary):
    return {control.label: control.mean for control in summary.sets[0].controls}


def is_a(table):
    return (table["condition"] == "a").to_numpy()


def slow(table, _rng):
    return table.assign(rt=table["rt"] + 200 * is_a(table))


def test_a_confound_alone_gives_what_scikit_learn_gets_from_it(run, tmp_path):
    dataset = experiment(slow, signal=lambda table: table["rt"] / 100)
    summary = run(dataset, controls={"confounds": ["rt", "hand"]})
    table, model = dataset.samples, make_pipeline(StandardScaler(), SVC(kernel="linear", C=8))
    folds = list(LeaveOneGroupOut().split(table, groups=table["run"]))
    reference = 100 * cross_val_score(model, table[["rt"]].astype(float), table["condition"], cv=folds).mean()
    found = controls(summary)
    assert found["“rt”"] == pytest.approx(reference, abs=1.1)  # one trial of 96
    assert found["“rt”"] > 80
    assert found["Noise with the data's variances"] == pytest.approx(50, abs=1.5)
    assert max(found["“hand”"], found["Order in the run"]) < 65
    assert "on “rt”" in summary.findings[-1].message
    assert "hand" not in summary.findings[-1].message

    draws = pd.read_csv(tmp_path / "controls.tsv", sep="\t")
    assert draws.groupby("control")["value"].mean().to_dict() == pytest.approx(found)
    assert summary.measures[0].scores == run(dataset).measures[0].scores


def test_the_control_runs_the_steps_too(run):
    summary = run(experiment(slow), confounds=["rt"], controls={"confounds": ["rt"]})
    assert controls(summary)["“rt”"] == pytest.approx(50, abs=6)


def test_counterbalanced_order_is_decoded_below_chance(run):
    """Görgen et al. (2018): leaving out a run tips the balance against it."""
    table = pd.DataFrame({"condition": list("ab") * 12, "run": np.arange(12).repeat(2), "onset": [0, 60, 60, 0] * 6})
    rng = np.random.default_rng(0)
    patterns = np.outer(table["onset"], rng.standard_normal(3)) + 0.01 * rng.standard_normal((24, 3))
    summary = run(decodelab.from_arrays(patterns, table), controls={}, model={"kind": "nearest_centroid"})
    assert (summary.measures[0].scores, controls(summary)["Order in the run"]) == ([0], 0)
    assert codes(summary) == ["below_chance", "control_not_at_chance"]


def test_unequal_variance_is_foreseen_by_the_design_and_seen_in_the_data(run):
    def with_counts(table, _rng):
        return table.assign(n_trials=np.where(is_a(table), 2, 18))

    dataset = experiment(with_counts, noise=lambda table: table["n_trials"] ** -0.5)
    summary = run(dataset, controls={})
    assert codes(summary) == ["unequal_estimability", "unequal_variance", "control_not_at_chance"]
    assert min(score for label, score in controls(summary).items() if "Noise" in label) > 55
    assert codes(run(dataset, similarity={})) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "rt"},
        {"model": {"kind": "correlation"}, "remove": "sample_mean", "pca": {"components": 12}},
        {"whitening": "patterns", "tuning": {"C": [0.01, 1]}, "design": {"folds": "odd_even"}},
        {"selection": [{"method": "external", "images": "map", "keep": 5}], "images": {"map": np.arange(20)}},
        {"design": {"train": {"hand": "left"}, "both_directions": True}, "smoothing_mm": 2},
        {
            "similarity": {
                "distance": "euclidean",
                "between": "samples",
                "models": [{"kind": "category", "column": "condition"}],
            }
        },
    ],
    ids=["regression", "steps", "nested", "ranking", "contexts", "similarity"],
)
def test_noise_is_at_chance_under_any_pipeline(run, settings):
    summary = run(experiment(), controls={}, **settings)
    noise, chance = summary.sets[0].controls[-1], summary.measures[0].chance
    assert abs(noise.mean - chance) < (noise.high - noise.low) / 4
    assert all(len(result.controls) == 2 for result in summary.sets)


def test_controls_that_cannot_be_made_are_refused(run):
    assert "No column is called “speed”" in refusal_of(run, experiment(), controls={"confounds": ["speed"]})
    assert "a model RDM" in refusal_of(run, experiment(), controls={}, similarity={})


def test_a_classifier_that_gives_one_answer(run, tmp_path):
    dataset = experiment(signal=lambda table: is_a(table) + 20 * (table["hand"] == "left"))
    summary = run(dataset, design={"train": {"hand": "right"}, "within_context": False})
    assert "answers “a” for every test sample" in summary.findings[-1].message
    samples = pd.read_csv(tmp_path / "diagnosis.tsv", sep="\t")
    assert samples.groupby("class")["correct"].mean().to_dict() == {"a": 100, "b": 0}


def test_a_difference_in_the_whole_brain(run, tmp_path):
    rng, table = np.random.default_rng(0), pd.DataFrame({"condition": list("ab") * 8, "run": np.arange(8).repeat(2)})
    patterns = rng.standard_normal((16, 13, 13, 12)) + 1.5 * is_a(table)[:, None, None, None]
    settings = {"regions": {"kind": "searchlight", "radius": 1.5}, "test": {"kind": "permutation", "count": 39}}
    assert codes(run(decodelab.from_arrays(patterns, table), **settings)) == ["significant_everywhere"]
    means = pd.read_csv(tmp_path / "diagnosis.tsv", sep="\t").groupby("class")["mean"].mean()
    assert means.tolist() == pytest.approx([1.5, 0], abs=0.05)


@pytest.mark.parametrize("shape", [(8, 1), (8, 6), (4, 2)], ids=["betas", "trials", "few"])
def test_noise_is_hardly_ever_flagged(run, shape):
    n_runs, n_trials = shape
    table = pd.DataFrame({"condition": np.tile(np.repeat(list("ab"), n_trials), n_runs)})
    table["run"] = table.index // (2 * n_trials)
    flagged = []
    for seed in range(15):
        dataset = decodelab.from_arrays(np.random.default_rng(seed).standard_normal((len(table), 300)), table)
        flagged += codes(run(dataset, {"rois": np.arange(300) // 30 + 1}, regions={"kind": "roi", "labels": "rois"}))
    assert len(flagged) <= 1


def test_a_group_below_chance():
    accuracy = Described(name="accuracy", label="Accuracy", help="", unit="%", chance=50)
    scores = np.random.default_rng(0).normal([50, 38], 8, (20, 2))
    [finding] = below_chance_in_group(accuracy, scores, ["here", "there"])
    assert finding.message.endswith("% there.")
    assert " here" not in finding.message
