"""Each subject's transforms on the server: discovery, matching, removal and the alignment check."""

import nibabel as nib
import numpy as np
import pytest

from tests.support.data import write_image, write_subjects
from tests.support.in_process import run_in_process
from tests.support.transforms import TEMPLATE, compute_centres, write_ants, write_fmriprep

MNI_2009, MNI_6 = "MNI152NLin2009cAsym", "MNI152NLin6Asym"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with run_in_process(tmp_path_factory.mktemp("server")) as server:
        yield server


def list_file_names(server, address):
    return [[file["name"] for file in row["files"]] for row in server.get(f"{address}/transforms")["subjects"]]


def get_error_code(response):
    assert response.is_client_error
    return response.json()["findings"][0]["code"]


def test_transforms_are_taken_from_the_tree_and_follow_the_declared_template(server, tmp_path):
    [first_path] = write_fmriprep(tmp_path / "first", "sub-01")
    dataset = server.upload(tmp_path / "first")
    address = f"/datasets/{dataset['id']}"
    assert (server.get(address)["template"], server.get(address)["is_in_template"]) == (MNI_2009, False)
    second_paths = write_fmriprep(tmp_path / "second", "sub-02", templates=[MNI_2009, MNI_6])
    server.upload(tmp_path / "second", adds_to=dataset["id"])
    assert list_file_names(server, address) == [[first_path.name], [second_paths[0].name]]

    for space in ({"template": MNI_6}, {"template": MNI_2009, "is_in_template": True}):
        assert get_error_code(server.http.put(f"{address}/space", json=space)) == "other_template"
    server.delete(f"{server.subject(dataset, 0)}/transforms")
    server.put(f"{address}/space", {"template": MNI_6})
    assert list_file_names(server, address) == [[], [second_paths[1].name]]


def test_general_template_name_never_mixes_two_variants(server, tmp_path):
    [path] = write_fmriprep(tmp_path / "data", "sub-01")
    write_fmriprep(tmp_path / "data", "sub-02", templates=[MNI_6])
    address = f"/datasets/{server.upload(tmp_path / 'data')['id']}"
    assert server.get(address)["template"] is None
    server.put(f"{address}/space", {"template": "MNI152"})
    assert list_file_names(server, address) == [[path.name], []]


def test_files_go_only_to_their_subject_and_the_check_has_an_independent_reference(server, tmp_path):
    dataset = server.upload(write_subjects(tmp_path / "data", [1, 2], n_runs=2))
    address, first, second = f"/datasets/{dataset['id']}", server.subject(dataset, 0), server.subject(dataset, 1)
    server.put(f"{address}/space", {"template": "Own"})
    field, affine = write_ants(tmp_path)

    def attach(subject, paths, prefix=""):
        files = [("files", (prefix + path.name, path.read_bytes())) for path in paths]
        return server.http.put(f"{subject}/transforms", params={"ordered": False}, files=files)

    def download(subject, **query):
        return nib.Nifti1Image.from_bytes(
            server.http.get(f"{subject}/in-template.nii", params=query).content
        ).get_fdata()

    [match] = server.post(f"{address}/transforms/matches", {"names": ["y_sub-07.nii", "y_sub-02.nii"]})["matches"]
    assert (match["subject_name"], match["file_indices"]) == ("sub-02", [1])
    unnamed = server.http.post(f"{address}/transforms/matches", json={"names": [field.name]})
    assert get_error_code(unnamed) == "unmatched_transforms"
    assert get_error_code(attach(first, [field, affine], "sub-02_")) == "other_subject"

    assert attach(first, [affine, field]).is_success
    assert list_file_names(server, address) == [[field.name, affine.name], []]
    assert get_error_code(server.http.get(f"{first}/in-template.nii?background=true")) == "no_reference"
    template = write_image(tmp_path / "template.nii", compute_centres(TEMPLATE)[..., 0], TEMPLATE)
    assert attach(second, [field, affine, template]).is_success
    np.testing.assert_array_equal(download(second, background=True), nib.load(template).get_fdata())
    np.testing.assert_array_equal(download(first, background=True), np.nan_to_num(download(second)))
    assert not np.array_equal(download(first), download(second), equal_nan=True)
