import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nilearn.image import resample_to_img
from scipy.spatial.transform import Rotation

from decodelab import read_dataset
from decodelab.geometry.grid import Grid
from decodelab.io.input_images import read_input_image
from decodelab.io.tables.label_names import parse_label_names
from decodelab.regions.rois import Roi, all_rois
from tests.support.data import GRID, MASK, SIGNAL, real, refusal_of, run, write_image, write_rois, write_study


def rois_of(dataset, folder, **settings):
    images = {path.name: read_input_image(path) for path in folder.glob("*.nii*")}
    return all_rois(dataset, Roi(kind="roi", **settings), images)


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 1000))
def test_another_grid_is_resampled_as_nilearn_does(study, tmp_path_factory, seed):
    random, folder, dataset = np.random.default_rng(seed), tmp_path_factory.mktemp("atlas"), read_dataset(study)
    matrix = Rotation.random(rng=random).as_matrix() * random.uniform(2, 4, 3) * random.choice([-1, 1], 3)
    grid = Grid(shape=(30, 30, 30), affine=nib.affines.from_matvec(matrix, -matrix @ [15, 15, 15]).tolist())
    atlas = write_image(folder / "atlas.nii", random.integers(0, 4, grid.shape), grid)
    expected = resample_to_img(atlas, study / "mask.nii", interpolation="nearest").get_fdata().T[MASK.T]
    ours = np.zeros(len(expected))
    for name, voxels in rois_of(dataset, folder, labels="atlas.nii").items():
        ours[voxels] = int(name)
    places = nib.affines.apply_affine(np.linalg.inv(grid.affine) @ GRID.affine, GRID.unravel_voxels(dataset.voxels))
    is_midway = (np.abs(places % 1 - 0.5) < 1e-3).any(axis=1)
    np.testing.assert_array_equal(ours[~is_midway], expected[~is_midway])


def test_spheres_unions_and_top_voxels(study, tmp_path):
    dataset, localiser = read_dataset(study), np.random.default_rng(0).standard_normal(GRID.shape)
    write_rois(tmp_path / "atlas.nii")
    write_image(tmp_path / "t.nii", localiser)
    definitions = [
        {"kind": "sphere", "name": "ball", "centre_mm": [0, 0, 0], "radius_mm": 4},
        {"kind": "union", "name": "both", "of": ["* side"]},
        {"kind": "top", "name": "best", "image": "t.nii", "count": 5, "within": ["right side"]},
        {"kind": "mask", "name": "all", "image": "atlas.nii"},
    ]
    rois = rois_of(dataset, tmp_path, labels="atlas.nii", names={3: "right side", 7: "left side"}, rois=definitions)
    ball = GRID.to_mm(GRID.unravel_voxels(dataset.voxels[rois["ball"]]))
    assert len(ball) == 9
    assert np.abs(ball).max(axis=0).tolist() == [3, 2.5, 0]
    assert set(rois["both"]) == set(rois["all"]) == {*rois["right side"], *rois["left side"]}
    assert set(localiser.ravel(order="F")[dataset.voxels[rois["best"]]]) == set(np.sort(localiser[SIGNAL])[-5:])


def test_overlapping_rois_score_as_they_do_alone(study, tmp_path):
    spheres = [{"kind": "sphere", "name": f"at {x}", "centre_mm": [x, 0, 0], "radius_mm": 7} for x in (3, 6)]

    def decisions(out, **settings):
        run(study, tmp_path / out, regions={"kind": "roi", "rois": spheres} | settings)
        return pd.read_csv(tmp_path / out / "predictions.tsv", sep="\t").query("region == 'at 3'")["decision_value"]

    np.testing.assert_allclose(decisions("both"), decisions("one", only=["at 3"]))


@pytest.mark.parametrize("by_template", [True, False])
def test_one_name_is_another_file_in_each_subject(tmp_path, by_template):
    masks = {"sub-1": SIGNAL, "sub-2": MASK & ~SIGNAL}
    for subject, mask in masks.items():
        write_study(tmp_path / "data" / subject)
        write_image(tmp_path / f"{subject}.nii", mask)
    image = str(tmp_path / "{subject}.nii") if by_template else {name: str(tmp_path / f"{name}.nii") for name in masks}
    regions = {"kind": "roi", "rois": [{"kind": "mask", "name": "V1", "image": image}]}
    for subject, mask in masks.items():
        data = {"path": tmp_path / "data", "subject": subject}
        summary = run(None, tmp_path / f"out-{subject}", data=data, regions=regions, measures=["accuracy", "n_voxels"])
        assert (summary.regions, summary.measures[1].scores) == (["V1"], [mask.sum()])


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"kind": "sphere", "centre_mm": [500, 0, 0]}, "No ROI lies within the data's mask: mine"),
        ({"kind": "union", "of": ["V1"]}, "No ROI before this one is called “V1”"),
        ({"kind": "mask", "image": "far.nii"}, "No ROI of far.nii lies within"),
    ],
)
def test_rois_that_miss_the_data_are_refused(study, tmp_path, monkeypatch, definition, message):
    monkeypatch.chdir(tmp_path)
    write_image("far.nii", MASK, Grid(shape=GRID.shape, affine=(GRID.affine + 90 * np.eye(4, k=3)).tolist()))
    assert message in refusal_of(run, study, "out", regions={"kind": "roi", "rois": [definition | {"name": "mine"}]})


@pytest.mark.parametrize(
    "table",
    [
        "index\tname\n3\tV1\n7\tleft V2\n",
        "My atlas;\n\nRegion;ID\nleft V2;7,0\nV1;3\n",
        "#No. Label Name:  R G B A\n3  V1  70 130 180 0\n7  left V2  245 245 245 0\n",
        "3,V1\n7,left V2\n",
    ],
)
def test_tables_of_names(table):
    assert parse_label_names(table.encode(), "names.txt") == {3: "V1", 7: "left V2"}


def test_a_real_atlas_on_real_data():
    dataset, folder = read_dataset(real("spm25_haxby_2runs")), real("atlas")
    names = parse_label_names((folder / "atlas-desikankilliany.csv").read_bytes(), "atlas.csv")
    ventral = [{"kind": "union", "name": "ventral", "of": [names[label] for label in (6, 8, 12, 15, 47, 49, 53, 56)]}]
    rois = rois_of(dataset, folder, labels="atlas-desikankilliany.nii.gz", names=names, rois=ventral)
    assert {"L fusiform", "R fusiform"} <= set(rois)
    assert len(rois["ventral"]) == pytest.approx(1370, rel=0.01)
