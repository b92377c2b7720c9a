"""Transforms are taken from fMRIPrep and FEAT directories, and never from another subject, session or run."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nibabel.affines import apply_affine, from_matvec

import decodelab
from decodelab import InputError, read_dataset
from decodelab.io.source import DataPaths, open_reader, read_subject
from tests.support.data import GRID, write_image
from tests.support.formats import write_feat, write_series
from tests.support.transforms import (
    COREGISTRATION,
    LINEAR,
    TEMPLATE,
    compute_itk_parameters,
    to_native,
    write_composite,
    write_flirt_matrix,
    write_fmriprep,
    write_fsl,
    write_itk_text,
)

POINTS = np.random.default_rng(0).uniform(-15, 15, (20, 3))
MNI_2009, MNI_6 = "MNI152NLin2009cAsym", "MNI152NLin6Asym"
SHIFT = from_matvec(np.eye(3), [6, 0, 0])
SPHERE = {"kind": "roi", "rois": [{"kind": "sphere", "name": "a", "centre_mm": [0, 0, 0], "radius_mm": 8}]}


def read_with_space(path, **space):
    data = DataPaths(path=path, space=space)
    with open_reader(data) as reader:
        return read_subject(reader, reader.names[0], data)


def get_codes(dataset):
    return [finding.code for finding in dataset.info.findings]


def get_error_code(function, *arguments, **options):
    with pytest.raises(InputError) as raised:
        function(*arguments, **options)
    return raised.value.findings[0].code


def test_each_subject_gets_its_own_transform_on_first_use(tmp_path):
    write_fmriprep(tmp_path, "sub-1")
    write_composite(*write_fmriprep(tmp_path, "sub-10"), SHIFT @ LINEAR)
    write_fmriprep(tmp_path, "sub-2", templates=[])
    first, second, third = (read_dataset(tmp_path, subject=name) for name in ("sub-1", "sub-10", "sub-2"))
    assert (first.space.template, first.space.has_warp, first.space.loaded_warp) == (MNI_2009, True, None)
    np.testing.assert_allclose(first.space.to_data(POINTS), to_native(POINTS), atol=0.05)
    np.testing.assert_allclose(second.space.to_data(POINTS), apply_affine(SHIFT, to_native(POINTS)), atol=0.05)
    assert third.space is None
    assert [entry.file for entry in first.info.manifest if entry.role == "transform"] == [
        f"sub-1/anat/sub-1_from-T1w_to-{MNI_2009}_mode-image_xfm.h5"
    ]


def test_equal_subject_labels_in_two_groups_share_no_transform(tmp_path):
    write_fmriprep(tmp_path / "controls")
    write_fmriprep(tmp_path / "patients", templates=[])
    with open_reader(DataPaths(path=tmp_path)) as reader:
        assert [bool(reader.read(name).space) for name in reader.names] == [True, False]


def test_betas_of_a_later_tool_use_the_fmriprep_tree_beside_them(tmp_path):
    write_fmriprep(tmp_path / "nilearn", templates=[])
    write_composite(tmp_path / f"fmriprep/sub-01/anat/sub-01_from-T1w_to-{MNI_6}_mode-image_xfm.h5")
    assert read_dataset(tmp_path).space.template == MNI_6


def test_transform_of_another_session_is_not_taken(tmp_path):
    write_fmriprep(tmp_path, session="ses-1")
    [path] = write_fmriprep(tmp_path, session="ses-2")
    write_composite(path, SHIFT @ LINEAR)
    second = read_dataset(tmp_path, entities={"session": "2"})
    np.testing.assert_allclose(second.space.to_data(POINTS), apply_affine(SHIFT, to_native(POINTS)), atol=0.05)
    path.unlink()
    second = read_dataset(tmp_path, entities={"session": "2"})
    assert second.space is None
    assert "transforms_not_used" in get_codes(second)


def test_declared_template_selects_among_several(tmp_path):
    _, path = write_fmriprep(tmp_path, templates=[MNI_2009, MNI_6])
    write_composite(path, SHIFT @ LINEAR)
    assert read_dataset(tmp_path).space is None
    assert "several_templates" in get_codes(read_dataset(tmp_path))
    space = read_with_space(tmp_path, template=MNI_6).space
    np.testing.assert_allclose(space.to_data(POINTS), apply_affine(SHIFT, to_native(POINTS)), atol=0.05)
    for template in ("MNI152", "OASIS30ANTs"):
        assert get_error_code(read_with_space, tmp_path, template=template) == "other_template"
    assert not read_with_space(tmp_path, template="MNI152", transforms=[]).space.has_warp


def test_normalised_data_are_in_their_template_without_a_warp(tmp_path):
    write_fmriprep(tmp_path, space=MNI_2009)
    space = read_dataset(tmp_path).space
    assert (space.template, space.has_warp) == (MNI_2009, False)
    assert read_with_space(tmp_path, template="Our name").space.template == "Our name"
    assert get_error_code(read_with_space, tmp_path, template=MNI_6) == "other_template"


def test_damaged_transform_does_not_stop_the_import(tmp_path):
    [path] = write_fmriprep(tmp_path)
    path.write_bytes(path.read_bytes()[:5000])
    dataset = read_dataset(tmp_path)
    assert dataset.space is None
    assert "transforms_not_used" in get_codes(dataset)


def test_native_series_use_their_coregistration_unless_runs_are_misaligned(tmp_path):
    def write_coregistration(run, affine):
        name = f"sub-01/func/sub-01_task-see_run-{run}_from-boldref_to-T1w_mode-image_desc-coreg_xfm.txt"
        write_itk_text(tmp_path / name, compute_itk_parameters(affine))

    write_series(tmp_path, n_runs=2)
    write_composite(tmp_path / f"sub-01/anat/sub-01_from-T1w_to-{MNI_2009}_mode-image_xfm.h5")
    write_coregistration(1, COREGISTRATION)
    assert read_dataset(tmp_path).space is None
    write_coregistration(2, COREGISTRATION)
    expected = apply_affine(COREGISTRATION, to_native(POINTS))
    np.testing.assert_allclose(read_dataset(tmp_path).space.to_data(POINTS), expected, atol=0.05)
    write_coregistration(2, SHIFT @ COREGISTRATION)
    assert get_error_code(read_dataset, tmp_path) == "misaligned_runs"


def test_feat_registration_is_taken_and_the_nonlinear_one_preferred(tmp_path):
    write_feat(tmp_path, {"a": {}, "b": {}})
    with (tmp_path / "design.fsf").open("a") as file:
        file.write('\nset fmri(regstandard) "/usr/local/fsl/data/standard/MNI152_T1_2mm_brain"\n')
    matrix = write_flirt_matrix(tmp_path / "reg/example_func2standard.mat", GRID, TEMPLATE, LINEAR)
    assert "transforms_not_used" in get_codes(read_dataset(tmp_path))
    write_image(tmp_path / "reg/standard.nii.gz", np.ones(TEMPLATE.shape), TEMPLATE)
    np.testing.assert_allclose(read_dataset(tmp_path).space.to_data(POINTS), apply_affine(LINEAR, POINTS), atol=0.01)
    write_fsl(tmp_path / "reg", source=GRID)
    space = read_with_space(tmp_path, template="MNI152").space
    assert space.template == MNI_6
    np.testing.assert_allclose(space.to_data(POINTS), to_native(POINTS), atol=0.05)
    np.savetxt(matrix, np.eye(4))
    assert read_dataset(tmp_path).space is None


def test_zipped_tree_serves_template_rois_and_a_group_test(tmp_path):
    for number in range(5):
        write_fmriprep(tmp_path / "data", f"sub-{number}")
        for path in (tmp_path / f"data/sub-{number}/func").iterdir():
            image = nib.load(path, mmap=False)
            noise = np.random.default_rng([number, *path.name.encode()]).normal(size=image.shape)
            nib.Nifti1Image(noise[:, :, 6:10].astype(np.float32), image.slicer[:, :, 6:10].affine).to_filename(path)
    archive = shutil.make_archive(tmp_path / "data", "zip", tmp_path / "data")
    np.testing.assert_allclose(
        read_dataset(archive, subject="sub-0").space.to_data(POINTS), to_native(POINTS), atol=0.05
    )

    def run_roi(name, regions):
        decodelab.run(analysis | {"data": {"path": archive, "subject": "sub-0"}, "regions": regions}, tmp_path / name)
        return pd.read_csv(tmp_path / name / "scores.tsv", sep="\t")

    analysis = {"data": {"path": archive}, "classes": ["A", "B"], "similarity": {"noise": "identity"}}
    assert get_error_code(run_roi, "unsaid", SPHERE) == "unclear_space"
    native_sphere = SPHERE["rois"][0] | {"centre_mm": to_native(np.zeros(3)).tolist()}
    expected = run_roi("native", SPHERE | {"space": "data", "rois": [native_sphere]})
    pd.testing.assert_frame_equal(run_roi("template", SPHERE | {"space": "template"}), expected)

    decodelab.run(analysis | {"regions": {"kind": "searchlight", "radius": 1.1}}, tmp_path / "study", workers=1)
    test = {"scores": {"path": str(tmp_path / "study")}}
    decodelab.run_group(test, tmp_path / "discovered")
    paths = [tmp_path / f"data/{{subject}}/anat/{{subject}}_from-T1w_to-{MNI_2009}_mode-image_xfm.h5"]
    decodelab.run_group(test | {"space": {"template": MNI_2009, "transforms": paths}}, tmp_path / "declared")
    discovered, declared = (nib.load(tmp_path / name / "mean_distance.nii.gz") for name in ("discovered", "declared"))
    np.testing.assert_array_equal(discovered.get_fdata(), declared.get_fdata())
