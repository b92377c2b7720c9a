"""CoSMoMVPA datasets, GLMsingle's output, plain matrices, and RDM tables with names on one side."""

from contextlib import suppress

import h5py
import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io

from decodelab import InputError, read_dataset
from decodelab.io.options import ChoiceNeededError
from decodelab.io.rdm_files import find_rdms, read_rdms
from tests.support.data import GRID, MASK, write_image
from tests.support.formats import mutate_bytes, numbers_of, pattern, write_glmsingle

pytestmark = pytest.mark.filterwarnings("ignore:The chararray class")

EXPECTED = [("face", 1, 1), ("house", 1, 2), ("house", 2, 3), ("face", 2, 4)]
TABLE = pd.DataFrame([sample[:2] for sample in EXPECTED], columns=["condition", "run"])


def make_cell_array(values, shape):
    array = np.empty(len(values), object)
    for index, value in enumerate(values):
        array[index] = value
    return array.reshape(shape)


def make_cosmo_dataset():
    """Features are in random order. Each sample holds its voxels' x, y or z in mm, as cosmo_vol_coordinates gives."""
    indices = np.random.default_rng(0).permutation(np.argwhere(MASK)).T + 1.0
    one_based_affine = np.array([[-3, 0, 0, 21], [0, 2.5, 0, -12.5], [0, 0, 4, -16], [0, 0, 0, 1.0]])
    coordinates = one_based_affine[:3] @ np.vstack([indices, np.ones(indices.shape[1])])
    return {
        "samples": np.vstack([coordinates, coordinates.sum(axis=0)]),
        "sa": {
            "targets": np.array([[1.0], [2], [2], [1]]),
            "chunks": np.array([[1.0], [1], [2], [2]]),
            "labels": make_cell_array(TABLE["condition"].tolist(), (4, 1)),
            "rt": np.array([[0.5], [0.25], [1], [2]]),
        },
        "fa": {axis: values[None] for axis, values in zip("ijk", indices, strict=True)},
        "a": {
            "vol": {"mat": one_based_affine, "dim": np.array([GRID.shape], float), "xform": "aligned_anat"},
            "fdim": {
                "labels": make_cell_array(list("ijk"), (3, 1)),
                "values": make_cell_array([np.arange(1.0, size + 1)[None] for size in GRID.shape], (3, 1)),
            },
        },
    }


def get_choice(directory, **options):
    with pytest.raises(ChoiceNeededError) as raised:
        read_dataset(directory, **options)
    return raised.value.findings[0].code


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize("is_split", [False, True])
def test_cosmo_dataset_keeps_its_geometry_and_attributes(tmp_path, version, is_split):
    content = make_cosmo_dataset() if is_split else {"ds_vt": make_cosmo_dataset()}
    if version == "5":
        scipy.io.savemat(tmp_path / "ds.mat", content)
    else:
        hdf5storage.savemat(str(tmp_path / "ds.mat"), content, store_python_metadata=False)
    write_image(tmp_path / "anatomy.nii", MASK)
    dataset = read_dataset(tmp_path)
    assert (dataset.grid, dataset.info.n_voxels) == (GRID, MASK.sum())
    np.testing.assert_array_equal(dataset.patterns[:3].T, GRID.compute_positions(dataset.voxels))
    assert dataset.samples[["condition", "run"]].equals(TABLE)
    assert dataset.samples["rt"].tolist() == ["0.5", "0.25", "1", "2"]


def test_cosmo_labels_of_single_regressors_are_no_conditions(tmp_path):
    content = make_cosmo_dataset()
    content["sa"]["labels"] = make_cell_array([f"Sn({run}) {name}" for name, run, _ in EXPECTED], (4, 1))
    scipy.io.savemat(tmp_path / "ds.mat", {"ds": content})
    assert read_dataset(tmp_path).conditions == ["1", "2"]


def test_cosmo_dataset_without_chunks_offers_its_attributes(tmp_path):
    content = make_cosmo_dataset()
    content["sa"]["block"] = content["sa"].pop("chunks")
    scipy.io.savemat(tmp_path / "ds.mat", {"ds": content})
    assert get_choice(tmp_path) == "unknown_headers"
    assert read_dataset(tmp_path, run_column="block").runs == [1, 2]


@pytest.mark.parametrize(("axis", "value"), [("i", 0), ("j", 99), ("k", 1.5)])
def test_cosmo_voxel_index_off_the_grid_is_refused(tmp_path, axis, value):
    content = make_cosmo_dataset()
    content["fa"][axis][0, 0] = value
    scipy.io.savemat(tmp_path / "ds.mat", {"ds": content})
    with pytest.raises(InputError, match=r"ds\.mat"):
        read_dataset(tmp_path)


def test_square_matrix_needs_sample_axis(tmp_path):
    patterns = np.arange(1, 5)[:, None] + np.linspace(0, 0.3, 4)
    TABLE.to_csv(tmp_path / "samples.csv", index=False)
    for axis, matrix in (("rows", patterns), ("columns", patterns.T)):
        scipy.io.savemat(tmp_path / "roi.mat", {"data": matrix})
        assert get_choice(tmp_path) == "unclear_sample_axis"
        assert numbers_of(read_dataset(tmp_path, sample_axis=axis)) == EXPECTED


def test_matrix_never_takes_another_subjects_table(tmp_path):
    for subject in ("sub-01", "sub-02"):
        scipy.io.savemat(tmp_path / f"{subject}.mat", {"Y": np.arange(1, 5)[:, None] + np.linspace(0, 0.3, 12)})
    TABLE.to_csv(tmp_path / "sub-01.csv", index=False)
    assert numbers_of(read_dataset(tmp_path, subject="sub-01")) == EXPECTED
    with pytest.raises(InputError, match="No table"):
        read_dataset(tmp_path, subject="sub-02")
    pd.concat([TABLE[::-1].assign(subject=1), TABLE.assign(subject=2)]).to_csv(tmp_path / "all.csv", index=False)
    assert numbers_of(read_dataset(tmp_path, subject="sub-02")) == EXPECTED


@pytest.mark.parametrize("column", [{"onset": [0, 8.5] * 2}, {"Trial": [1, 2] * 2}, {"trial": range(4)}])
def test_glmsingle_table_is_sorted_by_time(tmp_path, column):
    write_glmsingle(tmp_path, ".hdf5")
    for seed in range(3):
        TABLE.assign(**column).sample(frac=1, random_state=seed).to_csv(tmp_path / "trials.csv", index=False)
        assert numbers_of(read_dataset(tmp_path)) == EXPECTED


def test_glmsingle_table_in_another_order_is_refused(tmp_path):
    write_glmsingle(tmp_path, ".mat")
    TABLE.sort_values("condition").to_csv(tmp_path / "trials.csv", index=False)
    assert get_choice(tmp_path) == "unclear_row_order"
    scipy.io.savemat(tmp_path / "DESIGNINFO.mat", {"stimorder": [1, 2, 2, 1]})
    TABLE.sort_values(["run", "condition"]).to_csv(tmp_path / "trials.csv", index=False)
    assert get_choice(tmp_path) == "unclear_row_order"
    TABLE.to_csv(tmp_path / "trials.csv", index=False)
    assert numbers_of(read_dataset(tmp_path)) == EXPECTED


@pytest.mark.parametrize("order", "CF")
def test_flat_glmsingle_output_gets_geometry_only_from_a_matching_mean(tmp_path, order):
    mean = MASK * np.random.default_rng(0).uniform(100, 900, MASK.shape)
    selected = MASK.ravel(order)
    with h5py.File(tmp_path / "TYPED_FITHRF_GLMDENOISE_RR.hdf5", "w") as file:
        betas = np.column_stack([pattern(value).ravel(order)[selected] for value in range(1, 5)])
        file["betasmd"], file["meanvol"] = betas[:, None, None], mean.ravel(order)[selected][:, None, None]
    TABLE.to_csv(tmp_path / "trials.csv", index=False)
    write_image(tmp_path / "mean.nii", MASK)
    assert [finding.code for finding in read_dataset(tmp_path).info.findings] == ["no_geometry"]
    write_image(tmp_path / "mean.nii", mean)
    dataset = read_dataset(tmp_path)
    assert dataset.grid == GRID
    np.testing.assert_allclose(dataset.patterns[0], pattern(1).T[MASK.T], rtol=1e-6)


RDM_TABLES = [
    "a,b,c\n0,1,2\n1,0,3\n2,3,0\n",
    "Model of shapes\n\na;b;c\n0;1,0;2\n1;0;3\n2;3;0\nRated by two people\n",
    "a,b,c\nNaN,1,2\n1,NaN,3\n2,3,NaN\n",
    "a,b,c\n0\n1,0\n2,3,0\n",
    ",a,b,c\n0,0,1,2\n1,1,0,3\n2,2,3,0\n",
    '"a" "b" "c"\n"1" 0 1 2\n"2" 1 0 3\n"3" 2 3 0\n',
    "a,0,1,2\nb,1,0,3\nc,2,3,0\n",
]


@pytest.mark.parametrize("text", RDM_TABLES)
def test_rdm_with_names_on_one_side_is_read(tmp_path, text):
    (tmp_path / "model.csv").write_text(text)
    (rdm,) = read_rdms(tmp_path / "model.csv")
    assert (rdm.conditions, rdm.distances.tolist()) == (list("abc"), [[0, 1, 2], [1, 0, 3], [2, 3, 0]])


@pytest.mark.parametrize("text", ["x,y,z\n1,2,3\n4,5,6\n7,8,9\n", "a,b,c\n0,1,2\n1,0,3\n", "0,1,2\n1,0,3\n2,3,0\n"])
def test_other_numeric_table_is_no_rdm(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    assert find_rdms(tmp_path / "table.csv") == []


@pytest.mark.filterwarnings("ignore")
def test_mutated_files_give_a_result_or_an_input_error(tmp_path):
    generator, result_count = np.random.default_rng(0), 0
    for text in RDM_TABLES * 30:
        (tmp_path / "model.csv").write_bytes(mutate_bytes(text.encode(), generator))
        with suppress(InputError):
            result_count += len(find_rdms(tmp_path / "model.csv"))
    (tmp_path / "model.csv").unlink()
    scipy.io.savemat(tmp_path / "ds.mat", {"ds": make_cosmo_dataset()}, do_compression=True)
    content = (tmp_path / "ds.mat").read_bytes()
    for _ in range(40):
        (tmp_path / "ds.mat").write_bytes(mutate_bytes(content, generator))
        with suppress(InputError):
            result_count += bool(read_dataset(tmp_path).conditions)
    assert 0 < result_count < 30 * len(RDM_TABLES) + 40
