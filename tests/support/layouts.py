"""Tiny time series, to be arranged in the directory layouts that labs use."""

import json
from zlib import crc32

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from decodelab import InputError
from decodelab.io.options import ImportOptions
from decodelab.io.readers import DatasetReader

SHAPE, N_VOLUMES, TR_SECONDS = (4, 3, 2), 70, 2.0
AFFINE = np.diag([3.0, 3, 3, 1])


def write_image(path, values, tr_seconds=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nib.Nifti1Image(np.asarray(values, np.float32), AFFINE)
    if tr_seconds:
        image.header.set_zooms((3, 3, 3, tr_seconds))
        image.header.set_xyzt_units("mm", "sec")
    image.to_filename(path)
    return path


def write_run(path, tr_seconds=TR_SECONDS, seed=None):
    """Write a series of noise, and return its events. Both are unique to `seed`, by default the end of the path."""
    random = np.random.default_rng(crc32((seed or "/".join(path.parts[-3:])).encode()))
    write_image(path, 100 + random.standard_normal((*SHAPE, N_VOLUMES)), tr_seconds)
    onsets = 8 + 15 * np.arange(8) + random.random(8).round(2)
    return pd.DataFrame({"onset": onsets, "duration": 2.0, "trial_type": random.permutation(list("abababab"))})


def write_table(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, sep="\t", index=False, na_rep="n/a")
    return path


def write_files(root, *names):
    """Write each file with the content that its name calls for."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(crc32(name.encode()))
        if "mask" in path.name:
            write_image(path, random.random(SHAPE) < 0.9)
        elif ".nii" in path.name:
            write_run(path, seed=name)
        elif path.suffix == ".json":
            path.write_text(json.dumps({"RepetitionTime": TR_SECONDS, "Origin": name}))
        elif "confounds" in path.name or path.name.startswith("rp_"):
            columns = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
            write_table(path, pd.DataFrame(random.standard_normal((N_VOLUMES, 6)), columns=columns))
        else:
            write_table(path, write_run(root.parent / "discarded.nii", seed=name))
    return root


def list_subject(root, subject=None, **options):
    """Return a subject's listing and manifest, without reading voxels."""
    reader = DatasetReader(root, ImportOptions(**options))
    name = reader.select_subject(subject)
    listing = reader.list_subject(name)
    return listing, reader.build_manifest(name, listing)


def get_files(root, role, subject=None, **options):
    """Return the files with `role` and their runs, as in {"run1_events.tsv": [1]}."""
    return {entry.file: entry.runs for entry in list_subject(root, subject, **options)[1] if entry.role == role}


def get_finding_codes(root, subject=None, **options):
    return [finding.code for finding in list_subject(root, subject, **options)[0].findings]


def catch_error(root, subject=None, **options):
    """Return the error of listing a subject."""
    with pytest.raises(InputError) as raised:
        list_subject(root, subject, **options)
    assert raised.value.findings[0].remedy
    return raised.value.findings[0]
