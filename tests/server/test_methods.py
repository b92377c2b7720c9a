"""Sets, images and design tables over HTTP."""

import gzip

import nibabel as nib
import numpy as np
import pytest

from tests.support.data import MASK, SIGNAL, run, write_image


@pytest.fixture(scope="module")
def composed(server, dataset, study, tmp_path_factory):
    """One analysis with most options, as a job and from Python."""
    folder = tmp_path_factory.mktemp("composed")
    images = {
        "centres": write_image(folder / "centres.nii", SIGNAL),
        "ranking": write_image(folder / "ranking.nii", np.random.default_rng(0).standard_normal(MASK.shape)),
    }

    def settings(reference):
        return {
            "classes": ["A", "B", "C"],
            "sets": "all_pairs",
            "regions": {"kind": "searchlight", "radius": 2, "centres": reference("centres")},
            "design": {"folds": "stratified", "n_folds": 2, "repeats": 1},
            "smoothing_mm": 3,
            "selection": [{"method": "external", "images": reference("ranking"), "keep": [3, 6]}],
            "measures": ["auc", "roc", "selection_frequency"],
        }

    ids = {
        name: server.send_image(dataset, path, as_labels=name == "centres").json()["id"]
        for name, path in images.items()
    }
    job = server.until_ended(server.submit(dataset, **settings(ids.get)))
    return f"/jobs/{job['id']}", run(study, folder / "out", **settings(lambda name: str(images[name]))), folder / "out"


def test_workers_give_what_python_gives(server, composed):
    job, summary, out = composed
    assert set(server.get(f"{job}/result")["files"]) == {*summary.files, "inputs/1/centres.nii", "inputs/2/ranking.nii"}
    for name in summary.files:
        if name.endswith((".nii.gz", ".tsv")):
            assert server.http.get(f"{job}/files/{name}").content == (out / name).read_bytes(), name


def test_a_sets_figures_and_voxel_map(server, composed):
    job, summary, out = composed
    x, y, z = summary.measures[0].peaks[0].mm
    panels = server.get(f"{job}/figures/panels", set_number=2, measure="auc", x=x, y=y, z=z)
    assert [panel["title"] for panel in panels] == ["Sets side by side", "ROC curve", "Chosen settings"]
    served = server.http.get(f"{job}/voxel-map.nii?measure=selection_frequency&set_number=2").content
    stored = gzip.decompress((out / "sets/A vs C/selection_frequency.nii.gz").read_bytes())
    np.testing.assert_array_equal(*(nib.Nifti1Image.from_bytes(image).get_fdata() for image in (served, stored)))


@pytest.mark.parametrize(
    "address",
    [
        "files/sets/%2E%2E/%2E%2E/result/log.txt",
        "files/sets",
        "figures/panels?set_number=4",
        "figures/panels?measure=roc",
        "figures/scores?measure=auc",
        "voxel-map.nii?measure=../../auc&set_number=1",
        "voxel-map.nii?measure=selection_frequency&set_number=1&volume=1",
    ],
)
def test_what_a_result_does_not_have_is_not_found(server, composed, address):
    assert server.http.get(f"{composed[0]}/{address}").status_code == 404


def test_no_setting_makes_the_server_open_a_path(server, dataset, study):
    path, plain = str(study / "mask.nii"), {"classes": ["A", "B"], "regions": {"kind": "wholebrain"}}
    for changes, status in [
        ({"regions": {"kind": "searchlight", "centres": path}}, 404),
        ({"selection": [{"method": "external", "images": path, "keep": 5}]}, 404),
        ({"regions": {"kind": "roi", "rois": [{"kind": "mask", "name": "a", "image": path}]}}, 404),
        ({"design": {"table": str(study / "samples.tsv")}}, 422),
    ]:
        assert server.http.post(f"{server.subject(dataset)}/preview", json=plain | changes).status_code == status


def test_a_ranking_is_no_roi_image(server, dataset, tmp_path):
    path = write_image(tmp_path / "t.nii", 0.5 * MASK)
    assert "other than whole numbers" in server.send_image(dataset, path).text
    image = server.send_image(dataset, path, as_labels=False).json()
    analysis = {"classes": ["A", "B"], "regions": {"kind": "roi", "labels": image["id"]}}
    assert "t.nii holds values other than" in server.http.post(f"{server.subject(dataset)}/preview", json=analysis).text
