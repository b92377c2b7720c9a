"""What each package's design matrix says of its samples."""

import numpy as np
import pandas as pd
import pytest
import scipy.io

import decodelab
from decodelab.analysis.checks import draft_plan
from decodelab.datasets.regressors import describe_regressors
from tests.support.arrays import plan_of
from tests.support.data import MASK, real, write_image


def test_variances_are_those_of_estimates_from_noise():
    rng = np.random.default_rng(0)
    design = np.column_stack([rng.random(80) < 0.1, rng.random(80) < 0.5, rng.random(80), np.ones(80)])
    design[:, 2] += 2 * design[:, 1]
    first, second = describe_regressors(design, [0, 1])
    estimates = np.linalg.lstsq(design, rng.standard_normal((80, 20_000)))[0]
    assert [first.variance, second.variance] == pytest.approx(estimates.var(axis=1)[:2], rel=0.04)
    inflations = np.diag(np.linalg.inv(np.corrcoef(design[:, :3].T)))
    assert [first.inflation, second.inflation] == pytest.approx(inflations[:2])
    assert first.centre == pytest.approx(np.flatnonzero(design[:, 0]).mean())


def test_spm_gives_its_own_variances_and_all_packages_agree_on_the_order():
    model = scipy.io.loadmat(real("spm12_haxby_12runs") / "SPM.mat", simplify_cells=True)["SPM"]
    datasets = [
        decodelab.read_dataset(real(name)) for name in ("spm12_haxby_12runs", "afni/haxby_12runs", "haxby_slice/runs")
    ]
    spm = datasets[0].info.regressors
    assert [each.variance for each in spm[:8]] == pytest.approx(np.diag(model["xX"]["Bcov"])[:8])
    assert {each.n_trials for each in spm} == {1}

    def order(dataset):
        table = dataset.samples.assign(centre=[each.centre for each in dataset.info.regressors])
        return table.sort_values(["run", "centre"])["condition"].tolist()

    assert order(datasets[0]) == order(datasets[1]) == order(datasets[2])


def test_feat_gives_its_regressors():
    dataset = decodelab.read_dataset(real("fsl_basis"))
    assert len(dataset.info.regressors) == len(dataset.samples)


def findings_for(folder, events, **options):
    """Of four runs of noise, each with the `events` that its random generator gives."""
    rng = np.random.default_rng(0)
    for run in range(1, 5):
        write_image(folder / f"run-{run}_bold.nii", 100 + MASK[..., None] * rng.standard_normal((*MASK.shape, 120)))
        table = pd.DataFrame(events(rng), columns=["onset", "duration", "trial_type"])
        table.to_csv(folder / f"run-{run}_events.tsv", sep="\t", index=False)
    dataset = decodelab.read_dataset(folder, estimation={"tr_seconds": 2}, **options)
    found = plan_of(dataset, make=draft_plan, test={"kind": "permutation"}).findings
    return {finding.code: finding.message for finding in found if finding.code != "too_few_relabellings"}


def shuffled(conditions):
    return lambda rng: [(10 + 8 * at, 1, name) for at, name in enumerate(rng.permutation(list(conditions)))]


def test_a_random_sequence_is_clean_unless_every_run_repeats_it(tmp_path):
    assert findings_for(tmp_path, shuffled("ab" * 12)) == {}
    repeated = shuffled("ab" * 12)(np.random.default_rng(1))
    assert list(findings_for(tmp_path, lambda _rng: repeated)) == ["fixed_order"]


def test_few_trials_of_one_condition_matter_for_betas_and_not_for_t_values(tmp_path):
    events = shuffled("a" * 3 + "b" * 21)
    assert "as a sample has 3 trials against 21" in findings_for(tmp_path, events)["unequal_estimability"]
    assert "unequal_estimability" not in findings_for(tmp_path, events, values="t")


@pytest.mark.parametrize(("followed", "code"), [("a", "unequal_estimability"), ("ab", "collinear")])
def test_a_condition_that_another_event_always_follows(tmp_path, followed, code):
    def events(rng):
        trials = shuffled("ab" * 12)(rng)
        return trials + [(onset + 0.4, 1, f"after {name}") for onset, _, name in trials if name in followed]

    [(found, message)] = findings_for(tmp_path, events).items()
    assert (found, "like others of the GLM" in message) == (code, True)
