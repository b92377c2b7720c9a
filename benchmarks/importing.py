"""Imports, beside nibabel reading the same images and nilearn fitting the same GLMs."""

import json
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.glm.first_level import FirstLevelModel

import decodelab
from benchmarks.timing import command, timed
from benchmarks.workloads import brain
from tests.support.server import Server

_N_BETAS, _N_RUNS = 1_000, 10
_PEAK = "import decodelab, sys; {}; print(open('/proc/self/status').read())"


def measure(scratch: Path) -> Iterator[str]:
    with Server(scratch, import_root=scratch) as server:
        yield "| Import, median of 3 | Peer | Python | Ratio | Command line | Server | Memory beyond the array |"
        yield "| --- | --: | --: | --: | --: | --: | --: |"
        for n_betas, n_voxels, suffix in [
            (_N_BETAS, 200_000, ".nii"),
            (_N_BETAS, 200_000, ".nii.gz"),
            (100, 30_000, ".nii"),
        ]:
            folder = _write_betas(scratch / f"betas-{n_betas}{suffix}.d", n_betas, n_voxels, suffix)
            name = f"{n_betas:,} betas × {n_voxels:,} voxels, `{suffix}`"
            yield _row(name, timed(partial(_nibabel_reads, folder)), server, folder, {})

        folder = _write_series(scratch / "series")
        for method, name in [
            ("glm_run", "by run"),
            ("glm_trial", "LSA"),
            ("glm_separate", "LSS"),
        ]:
            theirs = timed(partial(_nilearn_fits, folder, method), repeats=1)
            yield _row(f"Time series, {name}", theirs, server, folder, {"estimation": {"method": method}})


def _row(name: str, theirs: float, server: Any, folder: Path, options: dict[str, Any]) -> str:
    analysis = folder.with_name("analysis.json")
    data = {"path": str(folder)} | options
    analysis.write_text(json.dumps({"data": data, "classes": ["a", "b"], "regions": {"kind": "wholebrain"}}))
    ours = timed(partial(decodelab.read_dataset, folder, **options))
    others = timed(partial(command, "inspect", analysis)), timed(partial(_import, server, folder, options))
    code = f"print(decodelab.read_dataset({str(folder)!r}, **{options!r}).patterns.nbytes)"
    printed = subprocess.run(
        [sys.executable, "-c", _PEAK.format(code)], check=True, capture_output=True, text=True
    ).stdout
    megabytes = int(re.findall(r"VmHWM:\s+(\d+)", printed)[0]) // 1024 - int(printed.split()[0]) // 2**20
    cells = [f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.2f}", *(f"{each:.1f} s" for each in others)]
    return f"| {name} | {' | '.join(cells)} | {megabytes:,} MB |"


def _import(server: Any, folder: Path, options: dict[str, Any]) -> None:
    upload = server.until_imported(server.post(f"{server.project}/server-folder", {"path": folder.name}))
    if upload["state"] == "choosing":
        upload = server.until_imported(server.post(f"/uploads/{upload['id']}/import", options))
    assert server.http.delete(f"/datasets/{upload['id']}").is_success


def _write_betas(folder: Path, n_betas: int, n_voxels: int, suffix: str) -> Path:
    """An image for each, with NaN outside the brain, as SPM writes them."""
    grid, mask = brain(n_voxels)
    folder.mkdir()
    random, volume = np.random.default_rng(0), np.full(grid.shape, np.nan, np.float32)
    names = [f"beta_{number:04}{suffix}" for number in range(n_betas)]
    for name in names:
        volume[mask] = random.standard_normal(n_voxels, np.float32)
        grid.make_image(volume).to_filename(folder / name)
    table = {"file": names, "condition": ["a", "b"] * (n_betas // 2), "run": np.arange(n_betas) * _N_RUNS // n_betas}
    pd.DataFrame(table).to_csv(folder / "samples.csv", index=False)
    return folder


def _nibabel_reads(folder: Path) -> None:
    """In its usual way, with nothing kept, checked or hashed."""
    for path in folder.glob("beta*"):
        nib.Nifti1Image.from_filename(path).get_fdata()


def _write_series(folder: Path) -> Path:
    """Two runs of 300 volumes and 40 trials, in 50,000 voxels."""
    grid, mask = brain(50_000)
    folder.mkdir()
    grid.make_image(mask.astype(np.uint8)).to_filename(folder / "mask.nii")
    (folder / "bold.json").write_text('{"RepetitionTime": 2}')
    for run in (1, 2):
        series = np.zeros((*grid.shape, 300), np.float32)
        series[mask] = 100 + np.random.default_rng(run).standard_normal((mask.sum(), 300), np.float32)
        grid.make_image(series).to_filename(folder / f"run-{run}_bold.nii")
        events = {"onset": 10 + 14 * np.arange(40), "duration": 2, "trial_type": ["a", "b"] * 20}
        pd.DataFrame(events).to_csv(folder / f"run-{run}_events.tsv", sep="\t", index=False)
    return folder


def _nilearn_fits(folder: Path, method: str) -> None:
    for run in (1, 2):
        events = pd.read_csv(folder / f"run-{run}_events.tsv", sep="\t")
        image = nib.load(folder / f"run-{run}_bold.nii", mmap=False)
        trials, conditions = [f"t{row}" for row in events.index], list(events["trial_type"])
        models = {
            "glm_run": [(conditions, ["a", "b"])],
            "glm_trial": [(trials, trials)],
            "glm_separate": [([*conditions[:at], "t", *conditions[at + 1 :]], ["t"]) for at in range(len(trials))],
        }
        for names, wanted in models[method]:
            with warnings.catch_warnings(action="ignore"):
                model = FirstLevelModel(
                    2, hrf_model="spm", high_pass=1 / 128, noise_model="ols", mask_img=folder / "mask.nii"
                )
                model.fit(image, events.assign(trial_type=names))
                for name in wanted:
                    model.compute_contrast(name, output_type="effect_size")
