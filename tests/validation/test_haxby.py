"""Real data from Haxby et al. (2001). The counts are those of scikit-learn's `SVC(kernel="linear")`, run by run."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import decodelab
from tests.support.data import real, run
from tests.validation.simulations import CATEGORIES, haxby_confusions

UNSCALED = {"scaling": {"method": "none"}}


@pytest.mark.parametrize(("classes", "hits"), [(["face", "house"], 24), (["cat", "face"], 23)])
def test_whole_slice_from_spm(tmp_path, classes, hits):
    summary = run(real("spm12_haxby_12runs"), tmp_path, classes, regions={"kind": "wholebrain"}, **UNSCALED)
    assert summary.measures[0].scores == [pytest.approx(100 * hits / 24)]


def test_time_series_give_the_reference_betas():
    folder = real("haxby_slice")
    ours = decodelab.read_dataset(
        folder / "runs", mask=folder / "mask.nii.gz", estimation={"shift_seconds": -5, "confounds": []}
    )
    theirs = decodelab.read_dataset(folder)
    assert ours.samples[["condition", "run"]].equals(theirs.samples[["condition", "run"]])
    np.testing.assert_allclose(ours.patterns, theirs.patterns, atol=1e-3)


@pytest.mark.parametrize(("classes", "share"), [(["face", "house"], 213 / 216), (CATEGORIES, 515 / 864)])
def test_single_volumes_with_an_attributes_file(tmp_path, classes, share):
    folder = real("haxby_slice")
    data = {
        "path": folder / "bold.nii.gz",
        "samples": folder / "attributes_literal.txt",
        "mask": folder / "mask.nii.gz",
    }
    data["estimation"] = {"method": "volume", "delay_seconds": 0, "drift": "linear", "unit": "z"}
    summary = run(None, tmp_path, classes, data=data, regions={"kind": "wholebrain"}, **UNSCALED)
    assert summary.measures[0].scores == [pytest.approx(100 * share)]


def test_searchlight_from_a_table(tmp_path):
    folder = real("haxby_slice")
    # The reference includes the voxels at a distance of exactly 2.
    settings = {"classes": ["face", "house"], "regions": {"kind": "searchlight", "radius": 2.01}} | UNSCALED
    decodelab.run({"data": {"path": folder}} | settings, tmp_path)
    ours = nib.load(tmp_path / "accuracy.nii.gz").get_fdata()
    theirs = 100 * nib.load(folder / "reference_searchlight_face_house.nii.gz").get_fdata()
    assert np.isclose(ours, theirs)[np.isfinite(theirs)].mean() > 0.99


@pytest.mark.parametrize(("settings", "scaler"), [({}, StandardScaler()), (UNSCALED, FunctionTransformer())])
def test_confusion_matrix_of_eight_categories(tmp_path, settings, scaler):
    folder = real("haxby_slice")
    samples = pd.read_csv(folder / "samples.tsv", sep="\t")
    betas = nib.load(folder / "betas.nii.gz").get_fdata()[nib.load(folder / "mask.nii.gz").get_fdata() > 0].T
    model = make_pipeline(scaler, SVC(kernel="linear", break_ties=True))
    predicted = cross_val_predict(model, betas, samples["condition"], groups=samples["run"], cv=LeaveOneGroupOut())
    theirs = 100 * confusion_matrix(samples["condition"], predicted, labels=CATEGORIES, normalize="true")
    np.testing.assert_allclose(haxby_confusions(folder, tmp_path, **settings), theirs, atol=1e-3)
