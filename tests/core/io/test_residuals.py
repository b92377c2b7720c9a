"""One simulated GLM, saved as each package saves it, must give one MANOVA."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy.linalg import block_diag

import decodelab
from decodelab.datasets.dataset import Dataset
from decodelab.local import computing
from tests.support.arrays import plan_of
from tests.support.data import GRID, MASK, real, scores_of, write_image, write_spm
from tests.support.formats import write_bucket, write_feat, write_series
from tests.support.glms import glms_of, write_glms

N_VOLUMES, RUNS = 20, (1, 2, 3)
SPHERE = {"kind": "roi", "rois": [{"name": "sphere", "kind": "sphere", "centre_mm": [0, 0, 0], "radius_mm": 4.1}]}


@pytest.fixture(scope="module")
def glms():
    return glms_of("ab", (N_VOLUMES,) * 3, GRID.shape)


def as_volumes(rows):
    return np.reshape(np.transpose(rows), (*GRID.shape, -1), order="F")


def residuals_of(glms, run):
    return as_volumes(glms.dataset.residuals.values.T[(run - 1) * N_VOLUMES : run * N_VOLUMES])


def write_as_spm(glms, folder):
    """The drift is SPM's filter, and no column."""
    write_spm(folder, [["a*bf(1)", "b*bf(1)"]] * 3)
    spm = scipy.io.loadmat(folder / "SPM.mat")["SPM"]
    design = np.hstack([block_diag(*(own[:, part] for own in glms.designs)) for part in (slice(2), slice(3, 4))])
    filters = np.empty((1, 3), [("row", object), ("X0", object)])
    filters[0] = [(N_VOLUMES * at + np.arange(1.0, N_VOLUMES + 1), own[:, 2:3]) for at, own in enumerate(glms.designs)]
    model = {"name": spm["xX"][0, 0]["name"][0, 0], "X": design, "xKXs": {"X": design}, "K": filters}
    scipy.io.savemat(folder / "SPM.mat", {"SPM": {name: spm[name][0, 0] for name in spm.dtype.names} | {"xX": model}})
    for prefix, rows in [("beta", glms.dataset.patterns), ("Res", glms.dataset.residuals.values.T)]:
        for number, row in enumerate(rows, 1):
            write_image(folder / f"{prefix}_{number:04}.nii", np.where(MASK, as_volumes([row])[..., 0], np.nan))


def write_as_feat(glms, folder):
    for run, design in zip(RUNS, glms.designs, strict=True):
        model = write_feat(folder / f"run{run}.feat", {"a": {}, "b": {}}, first=run, n_confounds=2)
        np.savetxt(model / "design.mat", design, header="/NumWaves\t4\n/NumPoints\t20\n\n/Matrix", comments="")
        write_image(model / "stats/res4d.nii.gz", residuals_of(glms, run))
        for ev in (1, 2):
            write_image(model / f"stats/pe{ev}.nii.gz", as_volumes(glms.dataset.patterns)[..., 2 * run + ev - 3])


def write_as_afni(glms, folder):
    """By event, with a censored volume at the start of each run."""
    betas = as_volumes(glms.dataset.patterns)
    labels = [f"{name}#{run - 1}_Coef" for name in "ab" for run in RUNS]
    write_bucket(folder / "stats", labels, [betas[..., row] for row in (0, 2, 4, 1, 3, 5)])
    padded = np.concatenate([np.pad(residuals_of(glms, run), [(0, 0)] * 3 + [(1, 0)]) for run in RUNS], axis=-1)
    write_bucket(folder / "errts", [f"#{at}" for at in range(63)], list(np.moveaxis(padded, -1, 0)))
    design = np.hstack([block_diag(*(own[:, [column]] for own in glms.designs)) for column in (2, 3, 0, 1)])
    header = {"GoodList": "1..20,22..41,43..62", "NRowFull": 63, "RunStart": "0,21,42", "StimLabels": "a ; b"}
    header |= {"StimBots": "6,9", "StimTops": "8,11"}
    for number, name in enumerate("ab"):
        header |= {
            f"BasisName_{number}": name,
            f"BasisOption_{number}": "-stim_times_IM",
            f"BasisFormula_{number}": "GAM",
        }
    np.savetxt(folder / "X.xmat.1D", design, header="\n".join(f' {key} = "{text}"' for key, text in header.items()))


def write_as_images(glms, folder):
    write_image(folder / "betas.nii", as_volumes(glms.dataset.patterns))
    glms.dataset.samples[["condition", "run"]].to_csv(folder / "samples.csv", index=False)
    for run, design in zip(RUNS, glms.designs, strict=True):
        write_image(folder / f"Residuals_run0{run}.nii.gz", residuals_of(glms, run))
        table = pd.DataFrame(design, columns=["A", "B", "drift", "constant"])
        table.to_csv(folder / f"run0{run}_design.csv", sep=";", decimal=",", index=False)


@pytest.mark.parametrize("write", [write_as_spm, write_as_feat, write_as_afni, write_as_images])
def test_each_packages_residuals_give_the_same_distinctness(glms, write, tmp_path):
    write(glms, tmp_path)
    dataset = decodelab.read_dataset(tmp_path)
    assert not [finding for finding in dataset.info.findings if finding.code == "bad_residuals"]
    dataset.save(tmp_path / "stored")
    plan = plan_of(Dataset.load(tmp_path / "stored"), manova={}, regions=SPHERE)
    labels = np.zeros(GRID.size)
    labels[dataset.voxels[plan.regions.block(range(1))[0]]] = 1
    regions, images = {"kind": "roi", "labels": "own"}, {"own": as_volumes([labels])[..., 0]}
    expected = scores_of(plan_of(glms.dataset, images=images, manova={}, regions=regions), "distinctness")
    assert scores_of(plan, "distinctness") == pytest.approx(expected, rel=1e-6)
    assert any("res" in name.lower() or "errts" in name for name in dataset.info.input_hashes)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path, glms: path.unlink(), "no image of residuals with run 2"),
        (lambda path, glms: path.write_bytes(path.read_bytes()[:9000]), "cut short"),
        (lambda path, glms: write_image(path, residuals_of(glms, 2)[..., 1:]), "19 volumes"),
        (lambda path, glms: write_image(path, residuals_of(glms, 2)[1:]), "another grid"),
        (lambda path, glms: write_image(path, glms.series[1].T.reshape(*GRID.shape, -1)), "still holds"),
    ],
    ids=["missing", "cut short", "too short", "other grid", "the series itself"],
)
def test_residuals_that_do_not_fit_are_left_out_with_a_warning(glms, tmp_path, spoil, cause):
    write_as_images(glms, tmp_path)
    spoil(tmp_path / "Residuals_run02.nii.gz", glms)
    dataset = decodelab.read_dataset(tmp_path)
    assert dataset.residuals is None
    assert cause in str(dataset.info.findings[-1])


def test_a_real_spm_model_has_its_degrees_of_freedom(tmp_path):
    folder = real("spm12_haxby_12runs")
    for path in folder.iterdir():
        (tmp_path / path.name).symlink_to(path)
    spm = scipy.io.loadmat(folder / "SPM.mat", simplify_cells=True)["SPM"]["xX"]
    grid, design = decodelab.read_dataset(folder).grid, spm["xKXs"]["X"]
    noise = np.random.default_rng(0).standard_normal((len(design), grid.size))
    for number, volume in enumerate(noise - design @ np.linalg.lstsq(design, noise)[0], 1):
        write_image(tmp_path / f"Res_{number:04}.nii", volume.reshape(grid.shape), grid)
    residuals = decodelab.read_dataset(tmp_path).residuals
    assert sum(run.dof for run in residuals.runs) == pytest.approx(spm["erdf"])
    np.testing.assert_allclose(residuals.regressors[8], design[121:242, 14], atol=1e-6)


def test_each_way_of_estimating_gives_a_like_distinctness(tmp_path, monkeypatch):
    """In several processes, which must get at residuals that lie in a nameless file."""
    monkeypatch.setattr(computing, "_SECONDS_WORTH_PROCESSES", 0)
    folder, found = write_series(tmp_path / "series"), []
    for number, estimation in enumerate([{}, {"method": "glm_trial"}, {"method": "glm_separate"}, {"noise": "ar1"}]):
        analysis = {"data": {"path": folder, "estimation": estimation}, "classes": ["face", "house"], "manova": {}}
        analysis["regions"] = {"kind": "searchlight", "radius": 1.5}
        found.append(decodelab.run(analysis, tmp_path / str(number), workers=1 if number else 2).measures[0].maximum)
    assert found[0] > 1
    assert found == pytest.approx([found[0]] * 4, rel=0.15)
    assert decodelab.read_dataset(folder, values="t").residuals is None


def test_residuals_are_read_only_for_analyses_that_use_them(tmp_path):
    analysis = {"data": {"path": write_glms(tmp_path / "glms")}, "classes": ["cat", "cup"], "regions": SPHERE}
    for number, settings in enumerate([{}, {"whitening": "auto"}]):
        decodelab.run(analysis | settings, tmp_path / str(number))
        assert ("residuals_run-1.nii" in (tmp_path / f"{number}/provenance.json").read_text()) == bool(settings)


def test_design_matrices_beside_residuals_count_as_inputs(tmp_path):
    assert "design_run-2.tsv" in decodelab.read_dataset(write_glms(tmp_path / "glms")).info.input_hashes
