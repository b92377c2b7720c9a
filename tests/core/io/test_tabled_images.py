import shutil
import zipfile

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decodelab import InputError, read_dataset
from decodelab.datasets.dataset import Dataset
from decodelab.geometry.grid import Grid
from decodelab.io.archive import unpack_source
from tests.support.data import GRID, MASK, refusal_of, run, write_image

CLEAN = "volume,condition,run\n0,fenêtre,1\n1,église,1\n2,fenêtre,2\n3,église,2\n"
EXPECTED = {("fenêtre", 1, 1), ("église", 1, 2), ("fenêtre", 2, 3), ("église", 2, 4)}
# An image whose voxels are all equal would be excluded.
PATTERN = MASK * (1 + np.indices(MASK.shape)[2])
VOLUMES = PATTERN[..., None] * np.arange(1, 5)


def samples_of(dataset):
    return {(s["condition"], s["run"], p.min()) for s, p in zip(dataset.info.samples, dataset.patterns, strict=True)}


@pytest.fixture
def read(tmp_path):
    def read(table, volumes=VOLUMES, mask=None):
        (tmp_path / "samples.csv").write_bytes(table.encode() if isinstance(table, str) else table)
        return read_dataset(write_image(tmp_path / "betas.nii.gz", volumes), tmp_path / "samples.csv", mask)

    return read


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", " ", "   ", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n")),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("volume,condition,run", '"Volume","CONDITION", Run '),
        CLEAN.replace("\n3,", "\n3.0000000e+00,").replace(",2\n", ",2E+00\n"),
        "Trial list; participant 3,,\n,,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";").replace(";1\n", ";1,0\n").replace(";2\n", ";02\n"),
        "run,condition,volume\n2,église,3\n1,fenêtre,0\nrun,condition,volume\n2,fenêtre,2.0\n1,église,1\n",
        'condition,run,note\nfenêtre,1\néglise,1,"a, b"\nfenêtre,2,\néglise,2,c',
    ],
)
def test_tables_as_people_save_them(read, table):
    assert samples_of(read(table)) == EXPECTED


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "no header row"),
        ("label,chunk\na,1\n", "no header row with the columns “condition” and “run”"),
        ("condition,run\n", "no rows"),
        ("condition,run,Run\na,1,1\n", "“run” twice"),
        (CLEAN.replace("3,église", "4,église"), "line 5: there is no volume 4. Volumes count from 0"),
        (CLEAN.replace("3,église", "3.000,église"), "line 5: there is no volume 3.000"),
        (CLEAN.replace("3,église", "-1,église"), "line 5: there is no volume -1"),
        (CLEAN.replace("3,église", "1,église"), "line 5: it names the same image as line 3"),
        (CLEAN.replace("église,2", "église,"), "line 5: “run” has no value"),
        (CLEAN.replace("église,2", "église,n/a"), "line 5: “run” has no value"),
        (CLEAN.replace("1,église", "1,église, la"), "line 3: there are more cells than columns"),
        (CLEAN.replace("1,église", '1,"église'), "line"),
        ("condition,run\na,1\nb,1\na,2\n", "3 rows, but there are 4 volumes"),
        ("subject,condition,run\n1,a,1\n1,b,1\n2,a,1\n2,b,1\n", "2 subjects"),
    ],
)
def test_unclear_tables_are_refused(read, table, message):
    assert message in refusal_of(read, table)


def test_names_that_look_like_numbers_or_gaps_stay_names(read):
    dataset = read("condition,run\n01,Run A\n1,run a\nNA,run B\nnull,run B\n")
    assert dataset.conditions == ["01", "1", "NA", "null"]
    assert len(dataset.runs) == 2


def test_files_are_found_from_paths_of_another_computer(tmp_path):
    for number, path in enumerate(["run1/a.nii", "run1/b.nii.gz", "run2/a.nii", "run2/b.img"], 1):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        write_image(tmp_path / path, number * PATTERN)
    rows = ["C:\\study\\run2\\A.NII,fenêtre,2", "./run1/a.nii,fenêtre,1", "b.nii.gz,église,1", "/x/run2/b.img,église,2"]
    table = tmp_path / "list.csv"
    table.write_text("\n".join(["file,condition,run", *rows]))
    assert samples_of(read_dataset(tmp_path)) == EXPECTED

    table.write_text("file,condition,run\na.nii,a,1")
    assert "2 files are called a.nii" in refusal_of(read_dataset, tmp_path)
    table.write_text("file,condition,run\nrun3/a.nii,a,1")
    assert "run3/a.nii is missing" in refusal_of(read_dataset, tmp_path)


def test_a_table_cannot_name_a_file_outside_its_folder(tmp_path):
    private = write_image(tmp_path / "private.nii", MASK)
    (tmp_path / "upload").mkdir()
    for name in ("../private.nii", private):
        (tmp_path / "upload/samples.csv").write_text(f"file,condition,run\n{name},a,1")
        assert "is missing" in refusal_of(read_dataset, tmp_path / "upload")


def test_a_zip_entry_cannot_lead_outside(tmp_path):
    with zipfile.ZipFile(tmp_path / "upload.zip", "w") as archive:
        archive.writestr("../escaped.txt", "text")
    unpack_source(tmp_path / "upload.zip", tmp_path / "inside")
    assert [path.parent.name for path in tmp_path.rglob("escaped.txt")] == ["inside"]


def test_loose_images_follow_their_numbers_not_the_alphabet(tmp_path):
    for value, number in enumerate([1, 2, 10, 11], 1):
        write_image(tmp_path / f"trial{number}.nii", value * PATTERN)
    write_image(tmp_path / "mask.nii", MASK)
    (tmp_path / "samples.tsv").write_text("condition\trun\nfenêtre\t1\néglise\t1\nfenêtre\t2\néglise\t2\n")
    dataset = read_dataset(tmp_path)
    assert samples_of(dataset) == EXPECTED
    assert [finding.code for finding in dataset.info.findings] == ["matched_by_order"]

    write_image(tmp_path / "anatomy.nii", MASK)
    assert "unclear which images" in refusal_of(read_dataset, tmp_path)


def test_stored_whole_numbers_are_scaled(tmp_path):
    image = nib.Nifti1Image(VOLUMES * 0.25 + 100, np.array(GRID.affine))
    image.set_data_dtype(np.int16)
    image.to_filename(tmp_path / "betas.nii")
    (tmp_path / "samples.csv").write_text(CLEAN)
    assert nib.load(tmp_path / "betas.nii").dataobj.slope != 1
    np.testing.assert_allclose(read_dataset(tmp_path).patterns.max(axis=1), [102, 104, 106, 108], atol=1e-3)


def test_the_mask_rule(read, tmp_path):
    volumes = VOLUMES.astype(float)
    volumes[5, 5, 4, 1], volumes[6, 5, 4, 2], volumes[7, 5, 4, 0] = np.nan, np.inf, 0
    without_file = read(CLEAN, volumes)
    assert without_file.info.n_voxels == MASK.sum() - 3
    assert "Dropped 3 voxels" in without_file.info.findings[0].message

    with_file = read(CLEAN, volumes, write_image(tmp_path / "brain.nii", np.where(MASK, 0.5, np.nan)))
    assert with_file.info.n_voxels == MASK.sum() - 2
    assert "Dropped 2 voxels" in with_file.info.findings[0].message


def test_a_mask_of_the_same_shape_elsewhere_is_refused(read, tmp_path):
    shifted = Grid(shape=GRID.shape, affine=(GRID.affine + 50 * np.eye(4, k=3)).tolist())
    message = refusal_of(read, CLEAN, mask=write_image(tmp_path / "brain.nii", MASK, shifted))
    assert "brain.nii is on another grid than betas.nii.gz" in message
    assert "50.00 mm elsewhere" in message


def test_a_result_inside_the_data_folder_does_not_spoil_it(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "study")
    assert run(folder, folder / "first").headline == run(folder, folder / "second").headline


def test_a_stored_dataset_comes_back_whole(study, tmp_path):
    dataset = read_dataset(study)
    dataset.save(tmp_path)
    stored = Dataset.load(tmp_path)
    assert stored.info == dataset.info
    np.testing.assert_array_equal(stored.patterns, dataset.patterns)
    np.testing.assert_array_equal(stored.voxels, dataset.voxels)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["betas.nii", "mask.nii", "samples.tsv"]), st.integers(0, 351), st.binary(min_size=1, max_size=4)
)
def test_a_damaged_header_gives_a_dataset_or_a_refusal(study, tmp_path_factory, name, position, noise):
    folder = shutil.copytree(study, tmp_path_factory.mktemp("damaged") / "study")
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[:position] + noise + content[position + len(noise) :])
    try:
        outcome = np.isfinite(read_dataset(folder).patterns).all()
    except InputError as error:
        outcome = error.findings[0].remedy
    assert outcome
