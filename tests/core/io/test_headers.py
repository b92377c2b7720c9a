"""Orientation, spatial units, space codes and masks in image headers."""

import gzip

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat
from scipy.ndimage import gaussian_filter

import decodelab
from decodelab import InputError, read_dataset
from decodelab.io.images import open_image
from decodelab.io.images.masks import read_mask
from tests.support.data import GRID, MASK, SIGNAL, real, write_image, write_study
from tests.support.formats import assert_mutations_are_handled, get_error_code

AFFINE = np.array(GRID.affine)
# Each voxel of GRID is 3 x 3 x 3 voxels of the fine grid.
FINE_AFFINE = AFFINE @ from_matvec(np.eye(3) / 3, [-1 / 3] * 3)
FINE_SIGNAL = np.kron(SIGNAL, np.ones((3, 3, 3)))
MIRROR = np.diag([-1.0, 1, 1, 1])
REGISTRATION = from_matvec(euler2mat(0.2, -0.1, 0.3) @ [[1.1, 0.08, 0], [0, 0.9, 0.05], [0, 0, 1.2]], [5, -30, 12])
SPHERE = {"kind": "roi", "rois": [{"kind": "sphere", "name": "sphere", "centre_mm": [9, 0, 0]}]}


def write_forms(path, values, sform, qform=None, codes=(2, 1), unit="mm"):
    image = nib.Nifti1Image(np.asarray(values, np.float32), None)
    image.set_qform(sform if qform is None else qform, codes[1])
    image.set_sform(sform, codes[0])
    image.header.set_xyzt_units(unit)
    image.to_filename(path)
    return path


def write_study_with_forms(directory, *forms, **options):
    for path in write_study(directory, n_runs=2).rglob("*.nii*"):
        write_forms(path, nib.load(path, mmap=False).get_fdata(), *forms, **options)
    return directory


def run_regions(directory, regions, **data):
    analysis = {"data": {"path": directory, **data}, "classes": ["A", "B"], "regions": regions}
    measures = {} if regions["kind"] == "searchlight" else {"measures": ["accuracy", "n_voxels"]}
    return decodelab.run(analysis | measures, directory.with_name("out"), overwrite=True, workers=1)


def count_roi_voxels(directory, image, roi_space="unsaid", **data):
    regions = {"kind": "roi", "rois": [{"kind": "mask", "name": "roi", "image": str(image)}], "space": roi_space}
    measures = run_regions(directory, regions, **data).measures
    return next(measure.scores[0] for measure in measures if measure.name == "n_voxels")


@pytest.fixture
def data(tmp_path):
    return write_study(tmp_path / "data", n_runs=2)


@pytest.mark.parametrize(
    ("sform", "qform", "codes", "unit", "expected"),
    [
        (AFFINE, AFFINE, (4, 4), "mm", None),
        (REGISTRATION @ AFFINE, AFFINE, (4, 1), "mm", None),
        (REGISTRATION @ AFFINE, None, (2, 2), "unknown", None),
        (AFFINE, AFFINE @ from_matvec(euler2mat(0.05)), (1, 1), "mm", None),
        (AFFINE, MIRROR @ AFFINE, (2, 0), "mm", None),
        (MIRROR @ AFFINE, AFFINE, (0, 1), "mm", None),
        (AFFINE, MIRROR @ AFFINE, (4, 1), "mm", "contradictory"),
        (AFFINE, np.diag([-1, -1, 1, 1]) @ AFFINE, (2, 1), "mm", "contradictory"),
        (AFFINE, AFFINE + 20 * np.eye(4, k=3), (1, 1), "mm", "contradictory"),
        (AFFINE, None, (0, 0), "mm", "missing"),
        (np.diag([-1.0, -1, 1, 1]), None, (1, 1), "mm", "identity"),
        (AFFINE, None, (2, 2), "meter", "unit"),
    ],
)
def test_only_unreliable_headers_have_an_orientation_fault(tmp_path, sform, qform, codes, unit, expected):
    path = write_forms(tmp_path / "image.nii", SIGNAL, sform, qform, codes, unit)
    assert open_image(path).grid.orientation_fault == expected


def test_images_that_real_tools_wrote_have_no_orientation_fault():
    names = ["spm25_haxby_2runs/mask.nii", "spm12_img_modulated/mask.img", "fsl_basis/gamma_basis.feat/mask.nii.gz"]
    paths = [*map(real, names), *real("transforms").rglob("*.nii.gz"), *real("fsl_single_trial").rglob("cope1.*")]
    assert {open_image(path).grid.orientation_fault for path in paths} == {None}


@pytest.mark.parametrize(("unit", "mm_per_unit"), [("meter", 1000), ("micron", 0.001)])
def test_the_spatial_unit_is_converted_to_mm(data, tmp_path, unit, mm_per_unit):
    affine = np.diag([*[1 / mm_per_unit] * 3, 1]) @ FINE_AFFINE
    assert count_roi_voxels(data, write_forms(tmp_path / "roi.nii", FINE_SIGNAL, affine, unit=unit)) == SIGNAL.sum()


@pytest.mark.parametrize(
    "write_roi",
    [
        lambda path: write_forms(path, FINE_SIGNAL, FINE_AFFINE, codes=(0, 0)),
        lambda path: write_forms(path, SIGNAL, AFFINE, MIRROR @ AFFINE),
        lambda path: write_forms(path, SIGNAL, np.diag([3, 2.5, 4, 1])),
        lambda path: nib.save(nib.AnalyzeImage(FINE_SIGNAL, FINE_AFFINE), path.with_suffix(".img")),
    ],
    ids=["no forms", "mirrored qform", "voxel size only", "Analyze"],
)
def test_an_roi_whose_position_is_unreliable_is_refused(data, tmp_path, write_roi):
    path = write_roi(tmp_path / "roi.nii") or tmp_path / "roi.img"
    assert get_error_code(count_roi_voxels, data, path) == "bad_orientation"


@pytest.mark.parametrize("forms", [(np.eye(4),), (AFFINE, MIRROR @ AFFINE), (AFFINE, None, (0, 0))])
def test_faulty_data_are_refused_only_where_position_matters(tmp_path, forms):
    data = write_study_with_forms(tmp_path / "data", *forms)
    assert count_roi_voxels(data, write_forms(tmp_path / "same.nii", SIGNAL, *forms)) == SIGNAL.sum()
    fine_roi = write_forms(tmp_path / "fine.nii", FINE_SIGNAL, FINE_AFFINE)
    assert get_error_code(count_roi_voxels, data, fine_roi) == "bad_orientation"
    assert get_error_code(run_regions, data, SPHERE) == "bad_orientation"


def test_a_radius_in_mm_needs_the_voxel_size(tmp_path):
    data = write_study_with_forms(tmp_path / "data", np.eye(4))
    assert get_error_code(run_regions, data, {"kind": "searchlight", "unit": "mm"}) == "bad_orientation"
    findings = run_regions(data, {"kind": "searchlight", "radius": 1.5}).findings
    assert "bad_orientation" in [finding.code for finding in findings]


def test_a_declared_space_outranks_the_space_code(tmp_path):
    data = write_study_with_forms(tmp_path / "data", AFFINE, codes=(1, 1))
    roi = write_forms(tmp_path / "roi.nii", FINE_SIGNAL, FINE_AFFINE, codes=(4, 4))
    assert get_error_code(count_roi_voxels, data, roi) == "other_space"
    assert count_roi_voxels(data, roi, space={"template": "MNI152"}) == SIGNAL.sum()
    assert count_roi_voxels(data, roi, "data") == SIGNAL.sum()


def test_an_roi_with_the_scanner_code_is_used_once_declared_to_be_in_the_template(tmp_path):
    data, space = write_study_with_forms(tmp_path / "data", AFFINE, codes=(4, 4)), {"template": "MNI152"}
    roi = write_forms(tmp_path / "roi.nii", FINE_SIGNAL, FINE_AFFINE, codes=(1, 1))
    assert get_error_code(count_roi_voxels, data, roi, space=space) == "other_space"
    assert count_roi_voxels(data, roi, "template", space=space) == SIGNAL.sum()


@pytest.mark.parametrize("scale", [1, 100, 255])
def test_a_probability_map_is_no_mask(data, tmp_path, scale):
    probabilities = gaussian_filter(MASK.astype(float), 1.5)
    path = write_image(tmp_path / "gm.nii", probabilities if scale == 1 else np.rint(scale * probabilities))
    assert get_error_code(read_dataset, data, mask=path) == "not_labels"
    assert get_error_code(count_roi_voxels, data, path) == "not_labels"


@pytest.mark.parametrize("values", [255 * MASK, 1.00000006 * MASK, np.where(MASK, 1, np.nan), MASK + 4 * SIGNAL])
def test_binary_and_label_images_are_masks(tmp_path, values):
    assert (read_mask(open_image(write_image(tmp_path / "mask.nii", values))) == MASK.ravel(order="F")).all()


def test_a_real_atlas_is_a_mask():
    path = real("atlas/atlas-desikankilliany.nii.gz")
    assert read_mask(open_image(path)).sum() == np.count_nonzero(nib.load(path).dataobj)


@pytest.mark.parametrize("suffix", [".mgz", ".mgh"])
def test_an_mgh_image_in_freesurfers_axis_order_selects_the_same_voxels(data, tmp_path, suffix):
    image = nib.Nifti1Image(FINE_SIGNAL.astype(np.int32), FINE_AFFINE)
    to_lia = nib.orientations.ornt_transform(nib.io_orientation(FINE_AFFINE), nib.orientations.axcodes2ornt("LIA"))
    image = image.as_reoriented(to_lia)
    nib.MGHImage(np.asarray(image.dataobj), image.affine).to_filename(path := tmp_path / f"aseg{suffix}")
    assert count_roi_voxels(data, path) == SIGNAL.sum()


def test_an_mgh_image_without_the_ras_flag_has_no_orientation(tmp_path):
    content = nib.MGHImage(SIGNAL.astype(np.uint8), AFFINE).to_bytes()
    (path := tmp_path / "aseg.mgz").write_bytes(gzip.compress(content[:28] + bytes(2) + content[30:]))
    assert open_image(path).grid.orientation_fault == "missing"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["aseg.mgh", "aseg.mgz", "roi.nii"])
def test_a_mutated_header_gives_a_mask_or_a_refusal(tmp_path, name):
    if name.endswith(".nii"):
        write_forms(tmp_path / name, SIGNAL[:3, :3, :3], AFFINE, codes=(1, 1))
    else:
        nib.MGHImage(SIGNAL[:3, :3, :3].astype(np.uint8), AFFINE).to_filename(tmp_path / name)
    assert_mutations_are_handled([tmp_path / name], lambda: read_mask(open_image(tmp_path / name)), 300)


def test_a_mask_with_a_faulty_header_is_not_told_to_be_resliced(data, tmp_path):
    with pytest.raises(InputError, match="identity affine"):
        read_dataset(data, mask=write_forms(tmp_path / "brain.nii", MASK, np.eye(4)))
