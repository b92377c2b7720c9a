"""Each package's output in miniature, written from its format's description and not with our own code.

Every estimate is `pattern(k)`, from which `numbers_of` tells which image a sample was read from.
"""

import gzip
import struct
from contextlib import suppress

import h5py
import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import scipy.io

from decodelab import InputError
from tests.support.data import GRID, MASK, SIGNAL, write_image

_RAMP = np.linspace(0, 0.4, GRID.size).reshape(GRID.shape)


def pattern(number):
    return MASK * (number + _RAMP)


def numbers_of(dataset, *columns):
    """Each sample's condition, run and further columns, and the number of its pattern."""
    return [
        (sample["condition"], sample["run"], *(sample[column] for column in columns), int(values.max()))
        for sample, values in zip(dataset.info.samples, dataset.patterns, strict=True)
    ]


def get_error_code(action, *arguments, **options):
    """Return the code of the refusal that `action` raises."""
    with pytest.raises(InputError) as raised:
        action(*arguments, **options)
    assert raised.value.findings[0].remedy
    return raised.value.findings[0].code


def mutate_bytes(content, random):
    """Return `content` with one change. Headers come first, so most changes are near the start."""
    offset = int(len(content) * random.random() ** 4)
    lines = content.splitlines(keepends=True)
    line = random.integers(len(lines))
    words = [b"-1", b"0", b"999999999", b"nan", b"1e400", b'"', b"\0", b"\xff\xff\xff\x7f"]
    noise = words[random.integers(len(words))] if random.random() < 0.5 else random.bytes(random.integers(1, 5))
    return [
        content[:offset],
        content[:offset] + noise + content[offset:],
        content[:offset] + noise + content[offset + len(noise) :],
        content[:offset] + noise + content[offset + len(noise) :],
        b"".join(lines[:line] + lines[line + 1 :]),
        b"".join(lines[: line + 1] + lines[line:]),
    ][random.integers(6)]


def assert_mutations_are_handled(paths, read, count=60):
    """Assert that `read` returns or raises InputError after each seeded mutation of one of `paths`."""
    random, success_count = np.random.default_rng(0), 0
    read()
    for _ in range(count):
        path = paths[random.integers(len(paths))]
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b") and random.random() < 0.7:
            path.write_bytes(gzip.compress(mutate_bytes(gzip.decompress(content), random), 1))
        else:
            path.write_bytes(mutate_bytes(content, random))
        with suppress(InputError):
            read()
            success_count += 1
        path.write_bytes(content)
    assert success_count < count, "No mutation was refused."


def write_feat(folder, evs, first=0, contrasts=None, n_confounds=0):
    """`evs` gives each one's settings. peN holds `first` + N; copeN holds 50 more, and tstatN 70 more."""
    settings, n_columns = {"level": 1, "evs_orig": len(evs)}, 0
    for number, (title, own) in enumerate(evs.items(), 1):
        own = {"evtitle": f'"{title}"', "shape": 3, "convolve": 3, "deriv_yn": 0} | own
        settings |= {f"{key}{number}": value for key, value in own.items()}
        n_columns += own.get("basisfnum", 1 + own["deriv_yn"])
    (folder / "stats").mkdir(parents=True)
    lines = [f"# A comment\nset fmri({key}) {value}\n" for key, value in (settings | {"evs_real": n_columns}).items()]
    (folder / "design.fsf").write_text("\n".join([*lines, f'set feat_files(1) "/home/account/series{first}"']))
    (folder / "design.mat").write_text(f"/NumWaves\t{n_columns + n_confounds}\n/NumPoints\t0\n/Matrix\n")
    names = [f"/ContrastName{number}\t{name} " for number, name in enumerate(contrasts or {}, 1)]
    rows = [" ".join(f"{weight:e}" for weight in weights) for weights in (contrasts or {}).values()]
    (folder / "design.con").write_text("\n".join([*names, "", "/Matrix", *rows]))
    for prefix, offset, count in [
        ("pe", 0, n_columns + n_confounds),
        ("cope", 50, len(rows)),
        ("tstat", 70, len(rows)),
    ]:
        for number in range(1, count + 1):
            write_image(folder / f"stats/{prefix}{number}.nii.gz", pattern(first + offset + number))
    write_image(folder / "mask.nii.gz", MASK)
    return folder


def write_bucket(prefix, labels, volumes=None, first=0):
    """`prefix`+orig.HEAD and BRIK, or with AFNI's extension if it ends in .nii. Sub-brick k holds `first` + k."""
    volumes = np.stack(volumes or [pattern(first + k) for k in range(len(labels))], axis=-1).astype("<f4")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    if prefix.suffix == ".nii":
        image = nib.Nifti1Image(volumes[..., None, :], np.array(GRID.affine))
        xml = f'<AFNI_atr\n ni_type="String"\n atr_name="BRICK_LABS" >\n "{"~".join(labels)}"\n</AFNI_atr>'
        image.header.extensions.append(nib.nifti1.Nifti1Extension("afni", xml.encode()))
        return image.to_filename(prefix)

    def attribute(name, values):
        if isinstance(values, str):
            return f"\ntype = string-attribute\nname = {name}\ncount = {len(values) + 1}\n'{values}~\n"
        kind = "float" if isinstance(values[0], float) else "integer"
        return f"\ntype = {kind}-attribute\nname = {name}\ncount = {len(values)}\n {' '.join(map(str, values))}\n"

    attributes = {
        "DATASET_RANK": [3, len(labels)],
        "DATASET_DIMENSIONS": GRID.shape,
        "SCENE_DATA": [0, 11, 1],
        "IJK_TO_DICOM_REAL": (np.diag([-1.0, -1, 1, 1]) @ GRID.affine)[:3].ravel().tolist(),
        "DELTA": [3.0, -2.5, 4.0],
        "BRICK_TYPES": [3] * len(labels),
        "BYTEORDER_STRING": "LSB_FIRST",
        "BRICK_LABS": "~".join(labels),
        "HISTORY_NOTE": "[account@computer: Mon Jan  1 2024] 3dDeconvolve",
    }
    prefix.with_name(f"{prefix.name}+orig.HEAD").write_text("".join(attribute(*each) for each in attributes.items()))
    return prefix.with_name(f"{prefix.name}+orig.BRIK").write_bytes(volumes.tobytes(order="F"))


def write_xmat(path, stimuli, n_runs, option="-stim_times_IM", formula="BLOCK(2,1)"):
    """`stimuli` gives the run of each one's columns, from 1. Runs have ten volumes, and the second is censored."""
    runs = [run for own in stimuli.values() for run in own]
    design = np.zeros((10 * n_runs, n_runs + len(runs)))
    design[:, :n_runs] = np.repeat(np.eye(n_runs), 10, axis=0)
    for column, run in enumerate(runs, n_runs):
        design[10 * (run - 1) + 2 + column % 7, column] = 1
    tops = n_runs + np.cumsum([len(own) for own in stimuli.values()])
    header = {
        "RowTR": 2,
        "GoodList": f"0,2..{len(design) - 1}",
        "RunStart": ",".join(str(10 * run) for run in range(n_runs)),
        "StimBots": ",".join(map(str, [n_runs, *tops[:-1]])),
        "StimTops": ",".join(map(str, tops - 1)),
        "StimLabels": " ; ".join(stimuli),
    }
    for number, name in enumerate(stimuli, 1):
        header |= {
            f"Basis{key}_{number:06}": value
            for key, value in [("Option", option), ("Name", name), ("Formula", formula)]
        }
    lines = ["<matrix", *(f' {key} = "{value}"' for key, value in header.items()), ">"]
    np.savetxt(path, np.delete(design, 1, axis=0), "%g", header="\n".join(lines), footer="</matrix>")


def write_afni_by_event(folder, n_runs=4, seed=0):
    """“face” and “house” differ on the right of the head."""
    random = np.random.default_rng(seed)
    events = [(name, event) for name in ("face", "house") for event in range(n_runs)]
    labels = ["Full_Fstat", *(f"{name}#{event}_Coef" for name, event in events), "face-house_GLT#0_Coef"]
    volumes = [MASK * (random.standard_normal(GRID.shape) + 3 * SIGNAL * label.startswith("face")) for label in labels]
    write_bucket(folder / "stats", labels, volumes)
    write_xmat(folder / "X.xmat.1D", dict.fromkeys(["face", "house"], range(1, n_runs + 1)), n_runs)
    return folder


# BrainVoyager's X runs front to back, Y top to bottom and Z right to left. On disk X is fastest.
BOX = (100, 115, 60, 72, 90, 108)
BOX_SHAPE = (6, 4, 5)
"""Z, Y, X, at a resolution of 3."""


def box_pattern(number):
    """Its highest voxel is the one that is furthest to the right, the front and the top."""
    return number + np.linspace(0.4, 0, np.prod(BOX_SHAPE)).reshape(BOX_SHAPE)


def write_glm(path, conditions, n_runs, first=0):
    """Version 4, with separate study predictors. Predictor k, from 1, holds `first` + k."""
    names = [f"Study {run + 1}: {name}" for run in range(n_runs) for name in conditions]
    names += [f"Study {run + 1}: Constant" for run in range(n_runs)]
    in_run = np.repeat(np.eye(n_runs), 8, axis=0)
    design = np.hstack([np.repeat(in_run, len(conditions), axis=1), in_run])
    content = struct.pack("<hBB4i", 4, 1, 0, len(design), len(names), n_runs, n_runs)
    content += struct.pack(f"<{n_runs + 1}i", n_runs, *[1] * n_runs) if n_runs > 1 else b""
    content += struct.pack("<BBhBff6hBi", 1, 3, 3, 0, 0, 0, *BOX, 0, 0) + b"\0"
    for run in range(n_runs):
        content += struct.pack("<i", 8) + f"C:/Users/account/{path.stem}_{run}.vtc\0run{run}.sdm\0".encode()
    for number, name in enumerate(names, 1):
        content += f"Predictor: {number}\0{name}\0".encode() + bytes(12)
    maps = [0, 1, *range(first + 1, first + len(names) + 1), *[0] * len(names), 0]
    arrays = [design, np.eye(len(names)), *map(box_pattern, maps)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content + b"".join(array.astype("<f4").tobytes() for array in arrays))
    return path


def write_vtc(path, series, tr_ms=2000):
    """Version 3, as floats. `series` is (Z, Y, X, time)."""
    header = struct.pack("<h", 3) + b"\0" + struct.pack("<5h6hBBf", 0, 0, 2, series.shape[-1], 3, *BOX, 1, 3, tr_ms)
    path.write_bytes(header + series.astype("<f4").tobytes())


def write_prt(path, intervals, unit="Volumes"):
    lines = ["FileVersion:        2", f"ResolutionOfTime:   {unit}", "Experiment:         test"]
    lines += [f"NrOfConditions:     {len(intervals)}"]
    for name, own in intervals.items():
        lines += ["", name, str(len(own)), *(f"  {start}  {stop}" for start, stop in own), "Color: 255 0 0"]
    path.write_text("\n".join(lines) + "\n")


def write_msk(path, mask):
    path.write_bytes(struct.pack("<7h", 3, *BOX) + mask.astype("u1").tobytes())
    return path


def write_voi(path, vois, space="BV"):
    lines = ["FileVersion: 4", f"ReferenceSpace: {space}", "OriginalVMRFramingCubeDim: 256", f"NrOfVOIs: {len(vois)}"]
    for name, voxels in vois.items():
        lines += ["", f"NameOfVOI:  {name}", "ColorOfVOI: 255 0 0", "", f"NrOfVoxels: {len(voxels)}"]
        lines += [" ".join(map(str, voxel)) for voxel in voxels]
    path.write_text("\n".join([*lines, "", "NrOfVOIVTCs: 0", ""]))
    return path


def write_glmsingle(folder, suffix):
    """Four trials, whose patterns are 1 to 4 in the last model."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, first in [("TYPEB_FITHRF", 11), ("TYPED_FITHRF_GLMDENOISE_RR", 1)]:
        betas = np.stack([pattern(first + trial) for trial in range(4)], axis=-1).astype(np.float32)
        if suffix == ".mat":
            scipy.io.savemat(folder / f"{name}.mat", {"modelmd": betas, "R2": betas[..., 0]})
        else:
            with h5py.File(folder / f"{name}{suffix}", "w") as file:
                file["betasmd"] = betas
    write_image(folder / "meanvol.nii", MASK)
    (folder / "trials.csv").write_text("condition,run\nface,1\nhouse,1\nhouse,2\nface,2\n")
    return folder


def write_series(folder, n_runs=3, n_volumes=80, effect=3.0, seed=0, subject="sub-01"):
    """As fMRIPrep leaves it, with a TR of 2 s. The response to “face” is larger on the right of the head."""
    from nilearn.glm.first_level import compute_regressor

    random = np.random.default_rng(seed)
    (func := folder / subject / "func").mkdir(parents=True)
    (folder / "task-see_bold.json").write_text('{"RepetitionTime": 2}')
    for run in range(1, n_runs + 1):
        start = f"{subject}_task-see_run-{run}"
        events = pd.DataFrame({"onset": 6 + 17.0 * np.arange(8), "duration": 4.0})
        events["trial_type"], events["rt"] = random.permutation(["face", "house"] * 4), random.random(8).round(2)
        events.to_csv(func / f"{start}_events.tsv", sep="\t", index=False)
        names = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"] + ["csf", "trans_x_derivative1"]
        confounds = pd.DataFrame(random.standard_normal((n_volumes, len(names))), columns=names)
        confounds.iloc[0, -1] = np.nan
        confounds.to_csv(func / f"{start}_desc-confounds_timeseries.tsv", sep="\t", index=False, na_rep="n/a")
        faces = events.query("trial_type == 'face'").assign(amplitude=1)[["onset", "duration", "amplitude"]]
        response = compute_regressor(faces.to_numpy().T, "spm", 2 * np.arange(n_volumes))[0][:, 0]
        noise = random.standard_normal((*GRID.shape, n_volumes)) + confounds["trans_x"].to_numpy()
        write_image(func / f"{start}_desc-preproc_bold.nii.gz", 200 + noise + effect * SIGNAL[..., None] * response)
        write_image(func / f"{start}_desc-brain_mask.nii.gz", MASK)
    return folder
