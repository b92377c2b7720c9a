import nibabel as nib
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine
from scipy.ndimage import center_of_mass

import decodelab
from decodelab.datasets.simulation import Effect, write_simulated_betas
from tests.support.data import refusal_of, write_image
from tests.support.transforms import LPS, NATIVE, TEMPLATE, compute_centres, to_native, write_spm

PEAK_MM = np.array([12.0, -9, 6])


def test_native_peak_maps_to_template_and_template_roi_maps_to_peak(tmp_path):
    signal = np.linalg.norm(compute_centres(NATIVE) - to_native(PEAK_MM), axis=-1) < 6
    for number in range(5):
        effects, mask = [Effect(signal, "AB", 4)], np.ones(NATIVE.shape, bool)
        write_simulated_betas(tmp_path / f"data/sub-{number}", NATIVE, mask, ["A", "B"], 6, effects, seed=number)
    data = {"path": tmp_path / "data", "space": {"template": "Own", "transforms": write_spm(tmp_path)}}
    analysis = {"data": data, "classes": ["A", "B"], "similarity": {"noise": "identity"}}
    decodelab.run(analysis | {"regions": {"kind": "searchlight", "radius": 1.5}}, tmp_path / "study", workers=1)
    decodelab.run_group({"scores": {"path": str(tmp_path / "study")}}, tmp_path / "group")
    image = nib.load(tmp_path / "group/mean_distance.nii.gz")
    values = np.nan_to_num(image.get_fdata())
    centre = apply_affine(image.affine, center_of_mass(values * (values > values.max() / 5)))
    assert np.linalg.norm(to_native(PEAK_MM) - PEAK_MM) > 4
    assert np.linalg.norm(centre - PEAK_MM) < 1.5

    near = [np.linalg.norm(compute_centres(TEMPLATE) - PEAK_MM * side, axis=-1) < 6 for side in (1, LPS)]
    regions = {"kind": "roi", "labels": str(write_image(tmp_path / "atlas.nii", near[0] + 2 * near[1], TEMPLATE))}
    analysis["data"] = data | {"subject": "sub-1"}
    assert "either space" in refusal_of(decodelab.run, analysis | {"regions": regions}, tmp_path / "rois")
    decodelab.run(analysis | {"regions": regions | {"space": "template"}}, tmp_path / "rois", workers=1)
    on_peak, mirrored = pd.read_csv(tmp_path / "rois/scores.tsv", sep="\t").query("set.isna()")["value"]
    assert on_peak > 15 > 1 > abs(mirrored)
