"""Transform files map points as the tools that wrote them do, or are refused."""

import gzip
import shutil
from itertools import permutations
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import scipy.io
from nibabel.affines import apply_affine
from scipy.optimize import fsolve

from decodelab import InputError
from decodelab.geometry.grid import Grid
from decodelab.io.images import open_image
from decodelab.io.transforms import read_warp
from decodelab.io.transforms.chain import build_chain
from decodelab.io.transforms.composition import compose_chain
from decodelab.io.transforms.names import Level, is_same_template, is_template_image_name, parse_transform_name
from decodelab.io.transforms.subjects import match_files_to_subjects, require_subject_files
from tests.support.data import real, write_image
from tests.support.transforms import (
    COREGISTRATION,
    HIGHRES,
    LINEAR,
    LPS,
    NATIVE,
    TEMPLATE,
    compute_centres,
    compute_itk_parameters,
    deform,
    to_fsl_mm,
    to_native,
    write_ants,
    write_composite,
    write_flirt_matrix,
    write_fsl,
    write_itk_text,
    write_spm,
)

POINTS = np.random.default_rng(0).uniform(-18, 18, (100, 3))
COREGISTRATION_NAME = "sub-01_from-boldref_to-T1w_mode-image_xfm.txt"
NORMALISATION_NAME = "sub-01_from-T1w_to-MNI152NLin2009cAsym_mode-image_xfm.h5"


def read_files(paths, grid=NATIVE, **options):
    return compose_chain(build_chain(list(paths), **options), grid, np.arange(grid.size))


def get_error(paths, grid=NATIVE, **options):
    with pytest.raises(InputError) as raised:
        read_files(paths, grid, **options)
    return raised.value.findings[0]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A FEAT reg directory and fMRIPrep's transforms, of one subject. The anatomy's space is that of `to_native`."""
    directory = tmp_path_factory.mktemp("transforms")
    write_fsl(directory, "highres2standard_warp.nii.gz", HIGHRES)
    write_fsl(directory, "highres2standard_abs.nii.gz", HIGHRES, is_absolute=True)
    for name, source, reference, affine in [
        ("highres2standard", HIGHRES, TEMPLATE, LINEAR),
        ("standard2highres", TEMPLATE, HIGHRES, np.linalg.inv(LINEAR)),
        ("example_func2highres", NATIVE, HIGHRES, COREGISTRATION),
        ("highres2example_func", HIGHRES, NATIVE, np.linalg.inv(COREGISTRATION)),
        ("example_func2standard", NATIVE, TEMPLATE, COREGISTRATION @ LINEAR),
    ]:
        write_flirt_matrix(directory / f"{name}.mat", source, reference, affine)
    for name, grid in [("standard", TEMPLATE), ("highres", HIGHRES)]:
        write_image(directory / f"{name}.nii.gz", np.ones(grid.shape), grid)
    write_composite(directory / NORMALISATION_NAME)
    write_itk_text(directory / COREGISTRATION_NAME, compute_itk_parameters(COREGISTRATION))
    write_itk_text(directory / "from-T1w_to-scanner_xfm.txt", compute_itk_parameters(np.linalg.inv(COREGISTRATION)))
    write_itk_text(directory / "rigid.txt", compute_itk_parameters(COREGISTRATION))
    write_ants(directory)
    write_spm(directory)
    return lambda names: [directory / name for name in names.split()]


@pytest.mark.parametrize("write", [write_spm, write_ants, write_fsl])
def test_each_format_maps_to_the_same_points_and_back(write, tmp_path):
    warp = read_warp(write(tmp_path), NATIVE, np.arange(NATIVE.size))
    points = np.random.default_rng(0).uniform(-25, 25, (200, 3))
    np.testing.assert_allclose(warp(points), to_native(points), atol=0.05)
    np.testing.assert_allclose(warp.map_inverse(to_native(points)), points, atol=0.08)


@pytest.mark.parametrize(
    ("names", "is_linear"),
    [
        ("highres2standard_warp.nii.gz example_func2highres.mat", False),
        ("highres2standard_abs.nii.gz highres2example_func.mat", False),
        (f"highres2standard_warp.nii.gz {COREGISTRATION_NAME} highres.nii.gz", False),
        (f"{NORMALISATION_NAME} example_func2highres.mat highres.nii.gz", False),
        (f"{NORMALISATION_NAME} from-T1w_to-scanner_xfm.txt", False),
        (f"{NORMALISATION_NAME} from-T1w_to-scanner_xfm.txt {COREGISTRATION_NAME}", False),
        (f"y_anatomy.nii {COREGISTRATION_NAME}", False),
        ("1Warp.nii.gz 0GenericAffine.txt rigid.txt", False),
        ("highres2standard.mat example_func2highres.mat standard.nii.gz", True),
        ("standard2highres.mat highres2example_func.mat standard.nii.gz", True),
    ],
)
def test_chain_is_ordered_by_its_spaces_in_any_file_order(files, names, is_linear):
    expected = apply_affine(COREGISTRATION @ LINEAR, POINTS if is_linear else deform(POINTS))
    for paths in permutations(files(names)):
        np.testing.assert_allclose(read_files(paths, is_ordered=False)(POINTS), expected, atol=0.05)


@pytest.mark.parametrize(
    ("names", "options", "code", "expected"),
    [
        ("highres2standard_warp.nii.gz", {}, "bad_transform", "example_func2highres.mat"),
        ("highres2standard.mat standard.nii.gz highres.nii.gz", {}, "bad_transform", "another grid"),
        ("example_func2standard.mat highres.nii.gz", {}, "bad_transform", "standard.nii.gz"),
        (f"highres2standard_warp.nii.gz {COREGISTRATION_NAME}", {}, "bad_transform", "highres.nii.gz"),
        ("example_func2highres.mat highres.nii.gz", {}, "bad_transform", "no transform leads on"),
        ("highres2standard_warp.nii.gz highres2standard.mat", {}, "bad_transform", "one chain"),
        ("example_func2standard.mat example_func2highres.mat standard.nii.gz", {}, "bad_transform", "one chain"),
        ("1Warp.nii.gz", {}, "bad_transform", "0GenericAffine"),
        ("1Warp.nii.gz rigid.txt", {}, "bad_transform", "0GenericAffine"),
        ("rigid.txt 1Warp.nii.gz 0GenericAffine.txt", {}, "unclear_transform_order", "from-T1w_to-MNI152"),
        ("standard.nii.gz", {}, "bad_transform", "no transform"),
        (NORMALISATION_NAME, {"template": "MNI152NLin6Asym"}, "other_template", "MNI152NLin2009cAsym"),
        (NORMALISATION_NAME, {"data_space": "boldref"}, "bad_transform", "missing transform"),
        (NORMALISATION_NAME, {"data_space": "MNI152NLin2009cAsym"}, "bad_transform", "Remove it"),
        (f"{NORMALISATION_NAME} {COREGISTRATION_NAME}", {"data_space": "T1w"}, "bad_transform", "Remove it"),
    ],
)
def test_incomplete_or_contradictory_chain_is_refused(files, names, options, code, expected):
    finding = get_error(files(names), **options)
    assert finding.code == code
    assert expected in str(finding)


def test_fsl_transform_of_anatomy_serves_data_in_its_space(files):
    paths = files("highres2standard_warp.nii.gz highres.nii.gz")
    for warp in (read_files(paths, HIGHRES), read_files(paths, data_space="T1w")):
        np.testing.assert_allclose(warp(POINTS), to_native(POINTS), atol=0.05)


def test_unnamed_registrations_follow_the_given_order_or_are_refused(tmp_path):
    paths = [write_composite(tmp_path / "a.h5"), write_itk_text(tmp_path / "b.txt", compute_itk_parameters(LINEAR))]
    np.testing.assert_allclose(read_files(paths)(POINTS), apply_affine(LINEAR, to_native(POINTS)), atol=0.05)
    assert get_error(paths, is_ordered=False).code == "unclear_transform_order"


def write_field(path, values, description="", intent="none", grid=HIGHRES):
    image = nib.Nifti1Image(values.astype(np.float32), np.array(grid.affine))
    image.header["descrip"] = description
    image.header.set_intent(intent)
    image.to_filename(path)
    return path


@pytest.mark.parametrize(
    "name", ["iy_T1.nii", "renamed.nii", "MNI_to_T1_field.nii", "standard2highres_warp.nii", "highres2standard_inv.nii"]
)
def test_inverse_field_is_inverted(tmp_path, name):
    """Here `to_native` maps the subject to the template, and SciPy's root finder gives the expected points."""
    grid = Grid(shape=(24, 26, 22), affine=(HIGHRES.affine @ np.diag([1.6, 1.6, 1.6, 1])).tolist())
    centres, paths = compute_centres(grid), [tmp_path / name]
    if "highres" in name:
        write_field(paths[0], to_fsl_mm(TEMPLATE, to_native(centres)) - to_fsl_mm(grid, centres), grid=grid)
        paths.append(write_image(tmp_path / "standard.nii", np.ones(TEMPLATE.shape), TEMPLATE))
    elif name.startswith("MNI"):
        write_field(paths[0], ((to_native(centres) - centres) * LPS)[..., None, :], intent="vector", grid=grid)
    else:
        description = "Inverse Deformation" if name == "renamed.nii" else ""
        write_field(paths[0], to_native(centres)[..., None, :], description, grid=grid)
    expected = [fsolve(lambda point, target=target: to_native(point) - target, target) for target in POINTS[:10]]
    np.testing.assert_allclose(read_files(paths, grid)(POINTS[:10]), expected, atol=0.1)


@pytest.mark.parametrize(
    ("name", "description", "intent", "expected"),
    [
        ("u_rc1T1_Template.nii", "", "none", "Save Deformation"),
        ("renamed.nii", "Flow Field", "none", "Save Deformation"),
        ("renamed.nii", "", "none", "DARTEL flow field"),
        ("v_rc1T1_Template.nii", "", "none", "Shoot"),
        ("warp.nii", "", "fnirt cubic spline coef", "convertwarp"),
        ("standard2highres_inv.nii", "", "vector", "direction"),
    ],
)
def test_field_that_cannot_be_applied_is_refused_with_a_remedy(tmp_path, name, description, intent, expected):
    values = (deform(compute_centres(TEMPLATE)) - compute_centres(TEMPLATE))[..., None, :]
    finding = get_error([write_field(tmp_path / name, values, description, intent, TEMPLATE)])
    assert finding.code == "bad_transform"
    assert expected in str(finding)


VERSOR, SHIFT, CENTRE = [0.05, -0.08, 0.1], [4, -3, 2], [3, -8, 5]


@pytest.mark.parametrize("suffix", [".txt", ".mat"])
@pytest.mark.parametrize(
    ("type_name", "parameters", "fixed", "expected"),
    [
        ("Euler3D", [0.1, -0.2, 0.3, *SHIFT], CENTRE, [27.452, -17.3739, 15.9988]),
        ("Euler3D", [0.1, -0.2, 0.3, *SHIFT], [*CENTRE, 1], [28.0219, -16.6993, 15.9004]),
        ("Versor", VERSOR, CENTRE, [28.5622, -23.5272, 14.1029]),
        ("VersorRigid3D", VERSOR + SHIFT, CENTRE, [24.5622, -20.5272, 16.1029]),
        ("Similarity3D", [*VERSOR, *SHIFT, 1.1], CENTRE, [27.7185, -23.6799, 17.0131]),
        ("ScaleVersor3D", [*VERSOR, *SHIFT, 1.1, 0.9, 1.05], CENTRE, [26.8622, -16.7272, 16.6029]),
        ("QuaternionRigid", [0.1, -0.1, 0.14, 0.98, *SHIFT], CENTRE, [27.5056, -16.6592, 17.832]),
        ("Scale", [1.1, 0.9, 1.05], CENTRE, [22.3, -26.2, 15.5]),
        ("Translation", SHIFT, [], [16, -27, 17]),
    ],
)
def test_itk_types_match_simpleitk(tmp_path, suffix, type_name, parameters, fixed, expected):
    """The expected points are from TransformPoint of SimpleITK 2.6.0, converted to RAS."""
    path = write_itk_text(tmp_path / f"transform{suffix}", parameters, f"{type_name}Transform", fixed)
    if suffix == ".mat":
        variables = {f"{type_name}Transform_double_3_3": np.array(parameters, float), "fixed": np.array(fixed, float)}
        scipy.io.savemat(path, variables, format="4", oned_as="column")
    np.testing.assert_allclose(read_files([path])(np.array([[20.0, -30, 15]])), [expected], atol=1e-3)


def test_other_content_is_refused_by_kind(tmp_path):
    spline = write_itk_text(tmp_path / "spline.txt", range(12), "BSplineTransform")
    assert "BSplineTransform" in get_error([spline]).message
    series = write_itk_text(tmp_path / "motion.txt", compute_itk_parameters(LINEAR))
    series.write_text(2 * series.read_text())
    assert "series of transforms" in get_error([series]).message
    scipy.io.savemat(tmp_path / "T1_sn.mat", {"Affine": np.eye(4)})
    assert "Deformations" in get_error([tmp_path / "T1_sn.mat"]).remedy


ANTS_PAIR = "sub-01_1Warp.nii.gz sub-01_0GenericAffine.mat"


@pytest.mark.parametrize(
    ("directory", "names", "image", "table", "columns"),
    [
        ("ants", ANTS_PAIR, "T1w", "points_pair", "data"),
        ("ants", "sub-01_0GenericAffine.mat", "T1w", "points_aff", "data"),
        ("ants", "sub-01_Composite.h5", "T1w", "points_h5", "data"),
        ("ants", "whole_field.nii.gz", "T1w", "points_h5", "data"),
        ("ants", f"sub-01_Composite.h5 {COREGISTRATION_NAME}", "boldref", "points_bold", "data"),
        ("ants", f"{ANTS_PAIR} epi_0GenericAffine.mat", "boldref", "points_boldpair", "data"),
        (
            "ants_two_registrations",
            f"{ANTS_PAIR} sub-01_func2anat_1Warp.nii.gz sub-01_func2anat_0GenericAffine.mat",
            "boldref",
            "points",
            "four",
        ),
        ("ants_two_registrations", "sub-01_Composite.h5 sub-01_func2anat_Composite.h5", "boldref", "points", "two"),
        ("fsl", "example_func2standard_warp.nii.gz", "example_func", "points_warp", "data"),
        ("fsl", "ras_warp.nii.gz", "example_func", "points_warp", "data"),
        ("fsl", "example_func2standard.mat standard.nii.gz", "example_func", "points_mat", "data"),
    ],
)
def test_real_files_match_the_tools_own_points_in_any_order(directory, names, image, table, columns):
    root = real(f"transforms/{directory}")
    points, grid = pd.read_csv(root / f"{table}.tsv", sep="\t"), open_image(root / f"{image}.nii.gz").grid
    paths = [root / name for name in names.split()]
    for ordered_paths in (paths, paths[::-1], paths[::2] + paths[1::2]):
        actual = read_files(ordered_paths, grid, is_ordered=False)(points.filter(like="template_").to_numpy())
        np.testing.assert_allclose(actual, points.filter(like=f"{columns}_"), atol=0.01)


def test_real_registration_with_the_subject_as_fixed_image_is_inverted(tmp_path):
    """With the roles exchanged, the template of ANTs' files is the subject, and its T1w the template."""
    root = real("transforms/ants")
    points, grid = pd.read_csv(root / "points_pair.tsv", sep="\t"), open_image(root / "template.nii.gz").grid
    paths = [shutil.copyfile(root / name, tmp_path / name.replace("sub-01", "MNI_to_T1")) for name in ANTS_PAIR.split()]
    errors = read_files(paths, grid)(points.filter(like="data_").to_numpy()) - points.filter(like="template_")
    # The inverse is sampled on a grid of its own, which rounds the corners of this 7 mm trilinear field.
    assert np.linalg.norm(errors, axis=1).max() < 0.1 * grid.voxel_mm.min()


def test_inverse_warp_without_spaces_is_inverted_only_on_a_templates_grid(tmp_path):
    """With the subject as fixed image, InverseWarp would be the file that leads to the template."""
    displacements = ((deform(compute_centres(TEMPLATE)) - compute_centres(TEMPLATE)) * LPS)[..., None, :]
    paths = [write_field(tmp_path / "1InverseWarp.nii", displacements, "", "vector", TEMPLATE), write_ants(tmp_path)[1]]
    assert "direction is unknown" in get_error(paths).message
    paths.append(write_image(tmp_path / "template.nii", np.ones(TEMPLATE.shape), TEMPLATE))
    np.testing.assert_allclose(read_files(paths)(deform(POINTS)), apply_affine(LINEAR, POINTS), atol=0.1)


def test_unnamed_field_on_the_subjects_oblique_grid_is_refused(tmp_path):
    field = shutil.copyfile(
        real("transforms/ants_two_registrations/sub-01_func2anat_1Warp.nii.gz"), tmp_path / "a.nii.gz"
    )
    assert "inverse direction" in get_error([field], open_image(field).grid).message


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("MNI152", "MNI152NLin2009cAsym", True),
        ("MNI (SPM)", "IXI549Space", True),
        ("mni 2009c", "MNI152NLin2009cAsym", True),
        ("standard", "OASIS30ANTs", True),
        ("MNI152NLin2009cSym", "MNI152NLin2009cAsym", False),
        ("MNI152NLin6Asym", "MNI152NLin2009cAsym", False),
        ("MNI152", "MNIPediatricAsym+1", False),
        ("MNI152", "OASIS30ANTs", False),
    ],
)
def test_template_names_match_unless_they_contradict(first, second, expected):
    assert is_same_template(first, second) == is_same_template(second, first) == expected


def test_files_are_matched_only_to_the_subject_that_they_name():
    subjects = {"sub-01": ["sub-01"], "sub-10": ["sub-10"], "Anna": ["Anna", "P07"]}
    names = ["y_msub-1_T1w.nii", "sub-101Warp.nii.gz", "P07_func2standard.mat", "standard.nii.gz", "y_sub-03.nii"]
    matches = match_files_to_subjects(names, subjects)
    assert matches.indices_by_subject == {"sub-01": [0, 3], "sub-10": [1, 3], "Anna": [2, 3]}
    assert [finding.code for finding in matches.findings] == ["unmatched_transforms"]
    for unmatched in (["y_T1.nii"], ["y_sub-03.nii"], ["sub-01_1Warp.nii.gz", "0GenericAffine.mat"]):
        with pytest.raises(InputError, match="match no subject"):
            match_files_to_subjects(unmatched, subjects)


def test_file_of_another_subject_is_refused():
    require_subject_files([Path("sub-01/anat/y_T1.nii"), Path("subject2standard.mat"), Path("y_sub-1.nii")], ["sub-01"])
    for path in ("sub-02/anat/y_T1.nii", "sub-01/y_sub-02.nii"):
        with pytest.raises(InputError) as raised:
            require_subject_files([Path(path)], ["sub-01"])
        assert raised.value.findings[0].code == "other_subject"
    with pytest.raises(InputError, match="another subject"):
        require_subject_files([Path("y_P08.nii")], ["P07"], ["P08"])


@pytest.mark.parametrize(
    "names",
    [
        "y_anatomy.nii",
        "1Warp.nii.gz 0GenericAffine.txt",
        "0GenericAffine.txt",
        "affine.mat",
        NORMALISATION_NAME,
        "highres2standard_warp.nii.gz example_func2highres.mat",
        "example_func2standard.mat standard.nii.gz",
    ],
)
def test_mutated_file_gives_a_warp_or_a_refusal(files, tmp_path, names):
    variables = {"AffineTransform_double_3_3": compute_itk_parameters(LINEAR), "fixed": np.zeros(3)}
    scipy.io.savemat(files("affine.mat")[0], variables, format="4")
    original, *other_paths = files(names)
    content = gzip.decompress(original.read_bytes()) if original.suffix == ".gz" else original.read_bytes()
    path, rng, n_refused = tmp_path / original.name.removesuffix(".gz"), np.random.default_rng(1), 0
    for iteration in range(30):
        mutated = np.frombuffer(content, np.uint8).copy()
        positions = rng.integers(min(len(content), 4000 if iteration % 2 else 400), size=3)
        mutated[positions] = rng.integers(48, 58, 3) if iteration % 3 else rng.integers(256, size=3)
        path.write_bytes(mutated[: rng.integers(len(content)) if iteration % 5 == 0 else None].tobytes())
        try:
            assert np.isfinite(read_warp([path, *other_paths], NATIVE, np.arange(0, NATIVE.size, 50)).affine).all()
        except InputError:
            n_refused += 1
    assert n_refused


@pytest.mark.parametrize("prefix", ["sub01_to_MNI152_T1_2mm_", "sub-2_T1w_to_MNI_", "sub2_T1_2_MNI152_", "sub2mni"])
def test_digit_2_in_a_template_or_subject_name_does_not_reverse_a_transform(prefix):
    name = parse_transform_name(Path(f"{prefix}1Warp.nii.gz"))
    assert name.target.level == Level.TEMPLATE
    assert name.source is None or name.source.level == Level.ANATOMICAL


@pytest.mark.parametrize("name", ["MNI152_T1_2mm_brain.nii.gz", "MNI152_T1_1mm.nii.gz", "mni152_template.nii"])
def test_fsl_template_files_are_recognised_as_the_template(name):
    assert is_template_image_name(Path(name))
