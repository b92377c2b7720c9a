"""The maps of Cichy, Chen and Haynes (2011), as Allefeld, Görgen and Haynes (2016) tested them."""

import nibabel as nib
import numpy as np
import pytest

import decodelab
from tests.support.data import real


def test_prevalence(tmp_path):
    scores = {"path": str(real("prevalence_crop")), "chance": 0.5}
    test = {"scores": scores, "space": {"template": "MNI152"}, "prevalence_count": 100_000, "count": 1000}
    assert len(decodelab.run_group(test, tmp_path).subjects) == 12
    p, corrected, bound, subjects = (
        nib.load(tmp_path / f"{name}.nii.gz").get_fdata()
        for name in ("prevalence_p", "prevalence_p_corrected", "prevalence_uncorrected", "subjects")
    )
    minima = subjects.min(axis=-1)
    peak = np.unravel_index(np.nanargmax(minima), minima.shape)
    assert minima[peak] == pytest.approx(0.791799, abs=1e-6)
    assert nib.affines.apply_affine(nib.load(tmp_path / "subjects.nii.gz").affine, peak).tolist() == [-38, -86, -2]
    assert np.isfinite(p).sum() == (p <= 0.05).sum() == 1645
    assert np.isclose(p, 16.0**-12, rtol=1e-6, atol=0).sum() == 721
    assert (bound >= 50).sum() == 1636
    assert np.nanmax(bound) == pytest.approx(76.4350, abs=1e-4)
    assert (corrected <= 0.05).sum() == pytest.approx(1551, abs=8)
