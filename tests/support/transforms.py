"""One known nonlinear deformation in each package's format. It is asymmetric, so that a swap of axes or sides shows."""

import h5py
import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.transform import Rotation

from decodelab.geometry.grid import Grid
from tests.support.data import write_image

TEMPLATE = Grid(shape=(25, 27, 23), affine=from_matvec(np.diag([3, 3, 3]), [-36, -42, -30]).tolist())
NATIVE = Grid(shape=(20, 22, 18), affine=from_matvec(np.diag([-3, 2.5, 3.5]), [36, -30, -25]).tolist())
HIGHRES = Grid(shape=(40, 42, 34), affine=from_matvec(np.diag([2, 2, 2]), [-40, -47, -36]).tolist())
LINEAR = from_matvec(np.array([[0.95, 0.1, 0], [-0.08, 1.05, 0.05], [0.02, 0, 0.9]]), [7, -4, 3])
COREGISTRATION = from_matvec(Rotation.from_rotvec([0.08, -0.05, 0.1]).as_matrix(), [-5, 4, 2])
"""From anatomical points to functional ones."""
LPS = np.array([-1, -1, 1])


def compute_centres(grid):
    return grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))


def deform(points):
    x, y, z = np.moveaxis(points, -1, 0)
    return points + np.stack([4 * np.sin(y / 15), 3 + 0.004 * x**2, -3 * np.cos((x + z) / 20)], axis=-1)


def to_native(points):
    return apply_affine(LINEAR, deform(points))


def to_fsl_mm(grid, points):
    """FSL's coordinates start at a corner, with x reversed in an image that is stored from left to right."""
    indices = apply_affine(np.linalg.inv(grid.affine), points)
    if np.linalg.det(grid.affine) > 0:
        indices[..., 0] = grid.shape[0] - 1 - indices[..., 0]
    return indices * grid.voxel_mm


def write_flirt_matrix(path, source, reference, reference_to_source):
    points = np.vstack([np.zeros(3), 10 * np.eye(3)])
    source_mm = to_fsl_mm(source, apply_affine(reference_to_source, points))
    matrix = np.linalg.solve(np.c_[source_mm, np.ones(4)], np.c_[to_fsl_mm(reference, points), np.ones(4)]).T
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, matrix, fmt="%.8f")
    return path


def compute_itk_parameters(affine):
    return [*(affine[:3, :3] * np.outer(LPS, LPS)).ravel(), *affine[:3, 3] * LPS]


def write_itk_text(path, parameters, type_name="AffineTransform", fixed=(0, 0, 0)):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"#Insight Transform File V1.0\n#Transform 0\nTransform: {type_name}_double_3_3\n"
        f"Parameters: {' '.join(map(str, parameters))}\nFixedParameters: {' '.join(map(str, fixed))}\n"
    )
    return path


def write_composite(path, affine=LINEAR):
    displacements = (deform(compute_centres(TEMPLATE)) - compute_centres(TEMPLATE)) * LPS
    fixed = [*TEMPLATE.shape, *np.array(TEMPLATE.affine)[:3, 3] * LPS, *TEMPLATE.voxel_mm, *np.diag(LPS).ravel()]
    components = [
        ("Composite", None, None),
        ("Affine", compute_itk_parameters(affine), [0.0, 0, 0]),
        ("DisplacementField", np.moveaxis(displacements, -1, 0).ravel(order="F").astype(np.float32), fixed),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for index, (type_name, parameters, fixed_parameters) in enumerate(components):
            group = file.create_group(f"TransformGroup/{index}")
            group["TransformType"] = [f"{type_name}Transform_float_3_3".encode()]
            if index:
                group["TransformParameters"], group["TransformFixedParameters"] = parameters, fixed_parameters
    return path


def write_spm(directory):
    return [write_image(directory / "y_anatomy.nii", to_native(compute_centres(TEMPLATE))[:, :, :, None], TEMPLATE)]


def write_ants(directory):
    displacements = ((deform(compute_centres(TEMPLATE)) - compute_centres(TEMPLATE)) * LPS)[:, :, :, None]
    image = nib.Nifti1Image(displacements.astype(np.float32), np.array(TEMPLATE.affine))
    image.header.set_intent("vector")
    image.to_filename(directory / "1Warp.nii.gz")
    affine_path = write_itk_text(directory / "0GenericAffine.txt", compute_itk_parameters(LINEAR))
    return [directory / "1Warp.nii.gz", affine_path]


def write_fsl(directory, name="example_func2standard_warp.nii.gz", source=NATIVE, *, is_absolute=False):
    values = to_fsl_mm(source, to_native(compute_centres(TEMPLATE)))
    if not is_absolute:
        values -= to_fsl_mm(TEMPLATE, compute_centres(TEMPLATE))
    return [write_image(directory / name, values, TEMPLATE)]


def write_fmriprep(directory, subject="sub-01", space="T1w", session=None, templates=("MNI152NLin2009cAsym",)):
    """Write nilearn's betas of two runs into an fMRIPrep-like tree, with a transform to each of `templates`."""
    prefix = f"{subject}_{session}" if session else subject
    root, rng = directory / subject / (session or ""), np.random.default_rng(0)
    (root / "func").mkdir(parents=True)
    for run in (1, 2):
        for condition in "AB":
            name = f"{prefix}_task-see_run-{run}_space-{space}_contrast-{condition}_stat-effect_statmap.nii"
            write_image(root / "func" / name, rng.normal(size=NATIVE.shape), NATIVE)
    return [write_composite(root / f"anat/{prefix}_from-T1w_to-{template}_mode-image_xfm.h5") for template in templates]
