"""Reference figures for the data of Haxby et al. (2001), Ejaz et al. (2015) and Kriegeskorte et al. (2008)."""

import numpy as np
import pandas as pd
import pytest

import decodelab
from tests.support.data import real

WHOLE = {"regions": {"kind": "wholebrain"}}
FITS = {
    "animacy": (0.3862, 0.2230),
    "facebodymanmadenatobj": (0.2766, 0.1369),
    "monkeyit": (0.2963, 0.2009),
    "eva": (0.2454, 0.1661),
    "hmax": (0.1599, 0.1073),
    "v1": (0.0265, 0.0179),
    "silhouette": (0.0966, 0.0647),
    "radon": (0.0381, 0.0259),
}


def test_haxby_correlation_distances(tmp_path):
    folder = real("haxby_slice")
    expected = pd.read_csv(folder / "reference_rdm_correlation.tsv", sep="\t", index_col=0)
    analysis = {"classes": list(expected), "similarity": {"distance": "correlation"}, "design": {"folds": "none"}}
    decodelab.run(analysis | WHOLE | {"data": {"path": folder}}, tmp_path)
    ours = pd.read_csv(tmp_path / "rdm.tsv", sep="\t").set_index(["first", "second"])["value"]
    np.testing.assert_allclose(ours, expected.stack()[ours.index], atol=1e-6)
    assert ours["face", "house"] == pytest.approx(0.433128, abs=1e-6)


def test_finger_movements(tmp_path):
    path = real("finger7T/data_recipe_finger7T.mat")
    similarity = {"noise": "identity", "comparison": "pearson", "models": [{"kind": "matrix", "matrix": str(path)}]}
    distances, fits = [], []
    for subject in "1234567":
        analysis = {"data": {"path": path, "subject": subject}, "classes": list("12345"), "similarity": similarity}
        summary = decodelab.run(analysis | WHOLE, tmp_path / subject)
        distances.append(pd.read_csv(tmp_path / subject / "rdm.tsv", sep="\t")["value"][0])
        fits += next(measure.scores for measure in summary.measures if measure.member == "Naturalstats")
    assert distances == pytest.approx([0.22705, 0.11357, 0.16054, 0.24086, 0.19573, 0.25714, 0.29740], abs=6e-6)
    assert fits == pytest.approx([0.9586, 0.8724, 0.8533, 0.6581, 0.7964, 0.8743, 0.9217], abs=6e-5)


@pytest.mark.parametrize(("column", "comparison"), [(0, "spearman"), (1, "kendall")])
def test_92_images(tmp_path, column, comparison):
    folder = real("rsa_92images")
    models = [{"kind": "matrix", "matrix": str(folder / "92_modelRDMs.mat")}]
    analysis = {
        "classes": [str(number) for number in range(1, 93)],
        "similarity": {"distance": "given", "comparison": comparison, "models": models},
    }
    assert decodelab.run(analysis | {"data": {"path": folder}}, tmp_path).subjects == ["BE", "KO", "SN", "TI"]
    overall = pd.read_csv(tmp_path / "scores.tsv", sep="\t").query("subject.isna()").set_index("measure")["value"]
    for model, fits in FITS.items():
        assert overall[f"model_fit_{model}"] == pytest.approx(fits[column], abs=6e-5)
    if comparison == "spearman":
        assert overall.iloc[-2:].tolist() == pytest.approx([0.3723, 0.6657], abs=6e-5)
