"""Refusals that several modules of this package raise."""

from decodelab.findings import InputError, make_input_error

MAX_SCALE_FACTOR = 3

_DEFAULT_REMEDY = (
    "Use this subject's files that resample its data into the template: y_*.nii (SPM), "
    "from-T1w_to-MNI…_xfm.h5 (fMRIPrep), 1Warp with 0GenericAffine (ANTs), or example_func2standard_warp (FSL)."
)
RENAME_REMEDY = "Put the two spaces into each file's name, as in from-T1w_to-MNI152 or func2anat."


def make_transform_error(message: str, remedy: str = _DEFAULT_REMEDY) -> InputError:
    return make_input_error("bad_transform", message, remedy)


def make_scaling_error(name: str) -> InputError:
    return make_transform_error(f"{name} would stretch or shrink the brain more than {MAX_SCALE_FACTOR} times.")
