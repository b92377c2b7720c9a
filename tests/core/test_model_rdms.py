import json
from itertools import combinations

import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from rsatoolbox.inference import boot_noise_ceiling
from rsatoolbox.rdm import RDMs
from rsatoolbox.rdm import compare as rsatoolbox_compare
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import decodelab
from decodelab.io.rdm_files import read_rdms
from decodelab.results.figures.rdms import Rdm, scaling_coordinates
from decodelab.similarity.comparison import compare, noise_ceiling
from tests.support.arrays import analysis_of, plan_of, study_of
from tests.support.data import refusal_of, scores_of
from tests.support.glms import write_rdm, write_rdms

THEIR_NAMES = {"pearson": "corr", "spearman": "spearman", "kendall": "tau-a", "cosine": "cosine"}
DISTANCES = np.array([0.5, 2, 3.25, 4, 5, 6])
COLUMNS = {"kind": "xxyy", "size": [0.1, 0.2, 0.3, 0.7], "weight": [3, 1, 4, 1], "speed": [0, 2, 2, 9]}


def fitted(*models, classes="abcd", dataset=None, **similarity):
    dataset = dataset or study_of("abcd", **COLUMNS)
    return plan_of(dataset, classes=list(classes), similarity={"models": list(models)} | similarity)


def matrix(conditions, distances, name="own"):
    rows = [[None if np.isnan(cell) else cell for cell in row] for row in squareform(distances, checks=False).tolist()]
    return {"kind": "matrix", "name": name, "matrix": {"conditions": list(conditions), "distances": rows}}


@pytest.mark.parametrize("comparison", THEIR_NAMES)
def test_comparisons_and_noise_ceilings_are_rsatoolboxs(comparison):
    rng = np.random.default_rng(0)
    models = np.array([rng.integers(0, 2, 28), rng.integers(0, 5, 28), rng.random(28)], float)
    rdms = (models.sum(axis=0) + rng.standard_normal((5, 28))).round(1)
    theirs = rsatoolbox_compare(RDMs(rdms), RDMs(models), THEIR_NAMES[comparison])
    np.testing.assert_allclose(compare(rdms, models, comparison), theirs)
    theirs = boot_noise_ceiling(RDMs(rdms), THEIR_NAMES[comparison])
    np.testing.assert_allclose(noise_ceiling(rdms, comparison), theirs)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=3, max_size=30))
def test_tau_a_counts_all_pairs(cells):
    rows = np.array(cells, float).T[:, None]
    signs = [np.sign(a[0] - b[0]) * np.sign(a[1] - b[1]) for a, b in combinations(cells, 2)]
    np.testing.assert_allclose(compare(*rows, "kendall"), np.mean(signs) if np.ptp(rows[0]) else np.nan, atol=1e-12)


def test_regression_gives_standardised_slopes():
    plan = fitted({"kind": "category", "column": "kind"}, matrix("abcd", DISTANCES), comparison="regression")
    regressors = np.c_[stats.zscore([0, 1, 1, 1, 1, 0]), stats.zscore(DISTANCES), np.ones(6)]
    slopes = np.linalg.lstsq(regressors, stats.zscore(scores_of(plan, "rdm")[0]))[0]
    assert [scores_of(plan, f"model_fit_{name}")[0] for name in ("kind", "own")] == pytest.approx(slopes[:2])


def test_models_from_the_sample_table():
    features = {"kind": "features", "columns": ["size", "weight", "speed"]}
    models = {"kind": "category", "column": "kind"}, {"kind": "number", "column": "size"}, features
    ours = fitted(*models, features | {"metric": "correlation"}, classes="dcba").methods[0].models
    vectors = np.column_stack([COLUMNS[name] for name in features["columns"]])[::-1]
    expected = [[0, 1, 1, 1, 1, 0], [0.4, 0.5, 0.6, 0.1, 0.2, 0.1], pdist(vectors), pdist(vectors, "correlation")]
    np.testing.assert_allclose(ours, expected)
    assert ours[1, 3] == ours[1, 5]  # which 0.3 − 0.2 and 0.2 − 0.1 are not


@given(st.permutations(range(4)))
def test_a_model_is_aligned_by_name(order):
    square = squareform(DISTANCES)[np.ix_(order, order)]
    model = matrix(["ABCD"[at] for at in order], squareform(square))
    np.testing.assert_array_equal(fitted(model).methods[0].models, [DISTANCES])
    np.testing.assert_array_equal(fitted(model, classes="dab").methods[0].models, [[3.25, 5, 0.5]])


def test_a_pair_that_one_model_leaves_out_counts_for_none():
    plan = fitted(matrix("abcd", [np.nan, *DISTANCES[1:]]), {"kind": "number", "column": "weight"})
    expected = stats.spearmanr(scores_of(plan, "rdm")[0, 1:], pdist(np.c_[COLUMNS["weight"]])[1:]).statistic
    assert scores_of(plan, "model_fit_weight") == pytest.approx(expected)
    assert [finding.code for finding in plan.findings] == ["pairs_without_model"]


@pytest.mark.parametrize(
    ("models", "options", "cause"),
    [
        ([matrix("1234", DISTANCES)], {}, "lacks “a”, “b”, “c” and “d”: it has “1”"),
        ([matrix("abcd", np.ones(6))], {}, "the same distance"),
        ([matrix("abcd", DISTANCES)], {"classes": "ab"}, "only 1 distance"),
        ([matrix("abcd", DISTANCES), matrix("abcd", 2 * DISTANCES, "b")], {"comparison": "regression"}, "is a sum"),
        ([{"kind": "category", "column": "run"}], {}, "The samples of “a” differ in “run”"),
        ([{"kind": "number", "column": "kind"}], {}, "not a number"),
        ([{"kind": "features", "columns": "size", "metric": "correlation"}], {}, "undefined"),
        ([{"kind": "matrix", "matrix": "/some/file.csv"}], {}, "cannot be named by a path"),
    ],
)
def test_unusable_models_are_refused(models, options, cause):
    assert cause in refusal_of(fitted, *models, **options)


def test_a_fixed_order_of_conditions_makes_no_model_fit_by_default():
    """Eight conditions in one order in eight runs, AR(1) noise of 0.5, and a model of first against second half."""
    n_sets, size = 300, 100
    noise = np.random.default_rng(0).standard_normal((8, 8, n_sets * size))
    for place in range(1, 8):
        noise[:, place] = 0.5 * noise[:, place - 1] + 0.75**0.5 * noise[:, place]
    dataset = decodelab.from_arrays(noise.reshape(64, -1), study_of("abcdefgh", 8, half="11112222").samples)

    def fits(design=None, **similarity):
        similarity |= {"models": [{"kind": "category", "column": "half"}]}
        plan = plan_of(dataset, size, classes=list("abcdefgh"), similarity=similarity, design=design or {})
        return scores_of(plan, "model_fit_half")

    for values in (fits(), fits(distance="correlation"), fits(distance="correlation", between="samples")):
        assert abs(values.mean()) < 3 * stats.sem(values)
    assert fits({"folds": "none"}, distance="correlation", comparison="pearson").mean() == pytest.approx(0.6, abs=0.03)


def test_mds_recovers_points_in_a_plane():
    points = np.random.default_rng(0).standard_normal((6, 2))
    found, shares = scaling_coordinates(Rdm(list("abcdef"), pdist(points, "sqeuclidean")))
    np.testing.assert_allclose(pdist(found), pdist(points))
    assert shares.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c,d\na,0,.5,2,3.25\nb,.5,0,4,5\nc,2,4,0,6\nd,3.25,5,6,0",
        "My model\n\ncondition;a;b;c;d;\nD;3,25;5;6;0;\nb;0,5;0;4;5;\n\nc;2;4;0;6;\na;0;0,5;2;3,25;",
        '"a" "b" "c" "d"\n"a" NA .5 2 3.25\n"b" NA NA 4 5\n"c" NA NA NA 6\n"d" NA NA NA NA',
        "\ta\tb\tc\td\na\nb\t.5\nc\t2\t4\nd\t3.25\t5\t6\nMade in May",
        ",a,b,c,d\na,0,0,0,0\nb,.5,0,0,0\nc,2,4,0,0\nd,3.25,5,6,0",
    ],
    ids=["plain", "title and other order", "R, upper triangle", "lower triangle and a note", "zeros above"],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "model.csv").write_text(text)
    [rdm] = read_rdms(tmp_path / "model.csv")
    assert (rdm.name, rdm.conditions) == ("model", list("abcd"))
    np.testing.assert_array_equal(squareform(rdm.distances), DISTANCES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,4,0", "two different distances between “b” and “c”"),
        (",a,b,c\na,1,.1,.2\nb,.1,1,.3\nc,.2,.3,1", "holds similarities"),
        (",a,b,c\na,0,1,far\nb,1,0,3\nc,2,3,0", "line 2: “far” is not a number"),
        (",a,b,c\na,0,1,2\nb,1,0,3", "no row for “c”"),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\nTotal,3,4,5", "line 5: the row “Total”"),
        ("0,1,2\n1,0,3\n2,3,0", "holds no RDM"),
        ("0,1,2\n1,0,1\n2,1,0", "holds no RDM"),
        ("0,1,1,2\n1,0,1,1\n1,1,0,1\n2,1,1,0", "holds no RDM"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "model.csv").write_text(text)
    assert cause in refusal_of(read_rdms, tmp_path / "model.csv")


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_mat_files(tmp_path, version):
    models, names = np.empty((1, 3, 2), [("RDM", object), ("name", object)]), ["first", *"23456"]
    for place, name in zip(np.ndindex(models.shape), names, strict=True):
        models[place] = squareform(DISTANCES if name == "first" else np.full(6, int(name), np.uint8)), name
    content = {
        "Models": models,
        "plain": squareform(DISTANCES),
        "conditions": np.array([list("dcba")], object),
        "n": 4.0,
    }
    if version == "5":
        scipy.io.savemat(tmp_path / "models.mat", content)
    else:
        hdf5storage.savemat(str(tmp_path / "models.mat"), content, store_python_metadata=False)
    found = {rdm.name: (rdm.conditions, rdm.distances[0, 1]) for rdm in read_rdms(tmp_path / "models.mat")}
    assert found == {name: (list("dcba"), int(name) if name.isdigit() else 0.5) for name in [*names, "plain"]}
    model = {"kind": "matrix", "matrix": str(tmp_path / "models.mat"), "name": "first"}
    analysis = analysis_of(classes=list("abcd"), similarity={"models": [model]})
    decodelab.run(analysis, tmp_path / "out", dataset=study_of("abcd"))
    assert pd.read_csv(tmp_path / "out/model_rdms.tsv", sep="\t")["value"].tolist() == [6, 5, 3.25, 4, 2, 0.5]


def test_a_result_runs_again_without_its_model_file(tmp_path):
    path, dataset = write_rdm(tmp_path / "=theory.csv", DISTANCES, "abcd"), study_of("abcd")
    analysis = analysis_of(classes=list("abcd"), similarity={"models": [{"kind": "matrix", "matrix": path.name}]})
    (tmp_path / "analysis.json").write_text(json.dumps(analysis))
    first = decodelab.run(tmp_path / "analysis.json", tmp_path / "first", dataset=dataset)
    path.unlink()
    assert decodelab.run(tmp_path / "first/analysis.json", tmp_path / "again", dataset=dataset) == first
    assert {"model_fit_theory.nii.gz", "mean_distance.nii.gz", "rdm.tsv"} <= set(first.files)
    assert "patterns' scatter" in first.noise
    assert "\t'=theory\t" in (tmp_path / "first/model_rdms.tsv").read_text()


def test_subjects_are_aligned_by_name_for_the_noise_ceiling(tmp_path):
    folder, model = write_rdms(tmp_path)
    similarity = {"distance": "given", "models": [{"kind": "matrix", "matrix": str(model)}]}
    tables = [pd.read_csv(path, index_col=0) for path in sorted(folder.iterdir())]
    rdms = [squareform(table.sort_index().sort_index(axis=1)) for table in tables]
    analysis = {"data": {"path": folder}, "classes": list(tables[0])}
    decodelab.run(analysis | {"similarity": similarity}, tmp_path / "out")
    scores = pd.read_csv(tmp_path / "out/scores.tsv", sep="\t", keep_default_na=False).set_index(["subject", "measure"])
    expected = stats.spearmanr(rdms[1], squareform(pd.read_csv(model, index_col=0))).statistic
    assert scores["value"]["sub-02", "model_fit_theory"] == pytest.approx(expected)
    assert scores["value"][""].tolist()[-2:] == pytest.approx(boot_noise_ceiling(RDMs(np.array(rdms)), "spearman"))
    assert "holds RDMs" in refusal_of(decodelab.run, analysis_of(**analysis), tmp_path / "svm")
