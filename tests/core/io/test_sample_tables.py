"""A sample table's rows get the right images, whatever its headers and order, or the import asks."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from decodelab import InputError, read_dataset
from decodelab.io.options import ChoiceNeededError
from tests.support.data import MASK, SIGNAL, write_image
from tests.support.formats import mutate_bytes, numbers_of, pattern

EXPECTED = [("face", 1, 1), ("house", 1, 2), ("house", 2, 3), ("face", 2, 4), ("face", 3, 5), ("house", 3, 6)]
TABLE = pd.DataFrame([sample[:2] for sample in EXPECTED], columns=["condition", "run"])
BY_CONDITION = [0, 3, 4, 1, 2, 5]


def write_volumes(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_image(path, np.stack([pattern(value) for value in values], axis=-1).squeeze())


def read_samples(directory, table=None, **options):
    if table is not None:
        (directory / "samples.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
    return sorted(numbers_of(read_dataset(directory, **options)), key=lambda sample: sample[2])


def get_choice(*arguments, **options):
    with pytest.raises(ChoiceNeededError) as raised:
        read_samples(*arguments, **options)
    assert raised.value.columns
    return raised.value.findings[0].code, raised.value.suggested


@pytest.fixture
def betas(tmp_path):
    write_volumes(tmp_path / "betas.nii", range(1, 7))
    return tmp_path


@pytest.fixture
def run_images(tmp_path):
    for run in (1, 2, 3):
        write_volumes(tmp_path / f"betas_run{run}.nii", [2 * run - 1, 2 * run])
    return tmp_path


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("header", "base"), [("volume", 0), ("volume", 1), ("Vol Nr", 1), ("vol_idx", 0)])
def test_result_is_independent_of_row_and_column_order(betas, header, base, seed):
    table = TABLE.assign(**{header: TABLE.index + base}).sample(frac=1, random_state=seed)
    assert read_samples(betas, table.sample(frac=1, axis=1, random_state=seed)) == EXPECTED


@pytest.mark.parametrize(
    ("header", "values"),
    [("Beta", range(1, 7)), ("xyz", range(6)), ("", range(6)), ("regressor", [f"beta_000{n}" for n in range(1, 7)])],
)
def test_unsorted_index_column_prevents_row_order(betas, header, values):
    table = TABLE.assign(**{header: values})
    assert read_samples(betas, table) == EXPECTED
    code, suggested = get_choice(betas, table.iloc[BY_CONDITION])
    assert (code, list(suggested)) == ("unclear_row_order", ["volume_column", "file_column", "row_order"])
    assert read_samples(betas, volume_column=header or "(column 3)") == EXPECTED
    assert [sample[0] for sample in read_samples(betas, row_order=True)] == ["face"] * 3 + ["house"] * 3


def test_unsorted_trial_numbers_prevent_row_order(betas):
    assert get_choice(betas, TABLE.assign(trial=[1, 2] * 3).iloc[BY_CONDITION])[0] == "unclear_row_order"


def test_ordinary_numeric_columns_are_no_index(betas):
    table = TABLE.assign(rt=[612, 455, 901, 388, 720, 533], vol=[60] * 6, item=[2, 1, 1, 2, 2, 1], onset=[9, 0] * 3)
    assert read_samples(betas, table) == EXPECTED


def test_ambiguous_volume_base_needs_first_volume(betas):
    table = TABLE.assign(volume=TABLE.index + 1)[1:5]
    assert get_choice(betas, table) == ("unclear_first_volume", {"first_volume": None})
    assert read_samples(betas, first_volume=1) == EXPECTED[1:5]


def test_images_of_one_run_each_refuse_a_table_sorted_by_condition(run_images):
    assert read_samples(run_images, TABLE) == EXPECTED
    assert get_choice(run_images, TABLE.iloc[BY_CONDITION])[0] == "unclear_row_order"
    for path in run_images.glob("*.nii"):
        path.rename(path.with_name(path.name.replace("run", "part")))
    assert get_choice(run_images)[0] == "unclear_row_order"


@pytest.mark.parametrize("volumes", [[0, 1] * 3, [1, 2] * 3, range(6), range(1, 7)])
def test_volumes_count_within_or_through_run_images(run_images, volumes):
    assert read_samples(run_images, TABLE.assign(volume=volumes).iloc[BY_CONDITION]) == EXPECTED


def test_images_named_by_condition_and_run_match_by_name(tmp_path):
    for condition, run, value in EXPECTED:
        write_volumes(tmp_path / f"{condition}_run{run}.nii", [value])
    assert read_samples(tmp_path, TABLE) == EXPECTED
    assert [finding.code for finding in read_dataset(tmp_path).info.findings] == ["matched_by_name"]


def test_images_without_numbers_have_no_order(tmp_path):
    for value, name in enumerate(["one", "two", "three", "four", "five", "six"], 1):
        write_volumes(tmp_path / f"{name}.nii", [value])
    assert get_choice(tmp_path, TABLE)[0] == "unclear_row_order"
    table = TABLE.assign(Map=["one", "two", "three", "four", "five", "six"])
    assert read_samples(tmp_path, table.iloc[BY_CONDITION]) == EXPECTED


def test_title_as_wide_as_the_header_is_skipped(betas):
    body = TABLE.to_csv(index=False, header=False)
    assert get_choice(betas, f"Pilot,March\nLabel,Chunk\n{body}")[1] == {
        "condition_column": "Label",
        "run_column": "Chunk",
    }
    with pytest.raises(ChoiceNeededError, match="it has “Was” and “Wann”"):
        read_samples(betas, f"Pilot,March\nWas,Wann\n{body}")
    assert read_samples(betas, f"run,condition\ncondition,run\n{body}", header_row=2) == EXPECTED


@pytest.mark.parametrize("summary", ["Total,,21", "Total,12,21", "Mean,2,3.5", ",Total,21"])
def test_summary_row_is_left_out_and_named(betas, summary):
    assert read_samples(betas, TABLE.assign(rt=range(1, 7)).to_csv(index=False) + summary) == EXPECTED
    assert [(finding.code, "line 8" in finding.message) for finding in read_dataset(betas).info.findings] == [
        ("summary_rows", True)
    ]


def test_condition_called_sum_is_a_sample(betas):
    assert len(read_samples(betas, TABLE.replace("face", "sum"))) == 6


@pytest.fixture
def study(tmp_path):
    write_volumes(tmp_path / "sub-01/betas.nii", range(1, 7))
    write_volumes(tmp_path / "sub-02/betas.nii", range(11, 17))
    return tmp_path


BOTH_SUBJECTS = pd.concat([TABLE.assign(participant_id=subject, volume=TABLE.index) for subject in ("2", "1")])


@pytest.mark.parametrize(
    "table",
    [
        BOTH_SUBJECTS,
        BOTH_SUBJECTS.assign(file="betas.nii"),
        BOTH_SUBJECTS.assign(file="/old/sub-0" + BOTH_SUBJECTS["participant_id"] + "/betas.nii"),
    ],
)
def test_each_subject_of_one_table_gets_its_own_image_and_mask(study, table):
    write_image(study / "mask.nii", MASK)
    write_image(study / "sub-02/mask.nii", SIGNAL)
    assert read_samples(study, table, subject="1") == EXPECTED
    first, second = (read_dataset(study, subject=subject) for subject in "12")
    assert (first.info.n_voxels, second.info.n_voxels) == (MASK.sum(), SIGNAL.sum())
    assert set(second.samples["file"]) == {"sub-02/betas.nii"}


def test_file_paths_name_the_subjects_of_a_table_without_them(study):
    table = BOTH_SUBJECTS.assign(file="sub-0" + BOTH_SUBJECTS["participant_id"] + "/betas.nii")
    assert read_samples(study, table.drop(columns="participant_id"), subject="sub-01") == EXPECTED


def test_missing_image_is_not_replaced_by_another_subjects(study):
    (study / "sub-02/betas.nii").unlink()
    for table in (BOTH_SUBJECTS, BOTH_SUBJECTS.assign(file="betas.nii")):
        assert read_samples(study, table, subject="1") == EXPECTED
        with pytest.raises(InputError):
            read_dataset(study, subject="2")


def test_copy_of_the_study_table_gives_each_subject_its_rows_alone_and_among_others(study):
    for subject in ("sub-01", "sub-02"):
        BOTH_SUBJECTS.to_csv(study / subject / "samples.csv", index=False)
    assert read_samples(study, subject="sub-01") == read_samples(study / "sub-01") == EXPECTED


@pytest.mark.parametrize("columns", [{"subject": 2}, {"file": "/data/sub-02/betas.nii", "volume": range(6)}])
def test_table_copied_from_another_subject_is_refused(study, columns):
    for subject in ("sub-01", "sub-02"):
        TABLE.assign(**columns).to_csv(study / subject / "samples.csv", index=False)
    with pytest.raises(InputError, match="sub-01"):
        read_dataset(study, subject="sub-01")


def test_subjects_in_one_directory_get_their_own_images(tmp_path):
    for subject, first in (("sub-01", 1), ("sub-02", 11)):
        write_volumes(tmp_path / f"{subject}_betas.nii", range(first, first + 6))
        TABLE.to_csv(tmp_path / f"{subject}_samples.csv", index=False)
    assert read_samples(tmp_path, subject="sub-01") == EXPECTED
    (tmp_path / "sub-02_betas.nii").unlink()
    with pytest.raises(InputError, match="unclear which images"):
        read_dataset(tmp_path, subject="sub-02")


def test_mutated_table_gives_a_dataset_or_an_input_error(run_images):
    files = [f"betas_run{run}.nii" for run in TABLE["run"]]
    tables = [TABLE.assign(trial=[1, 2] * 3), TABLE.assign(subj=1, Vol=[1, 2] * 3, image=files)]
    generator, dataset_count = np.random.default_rng(0), 0
    for table in tables * 60:
        (run_images / "samples.csv").write_bytes(mutate_bytes(table.to_csv().encode() + b"Total,,\n", generator))
        with suppress(InputError):
            dataset_count += bool(read_dataset(run_images).conditions)
    assert 0 < dataset_count < 120


def test_index_that_restarts_in_each_run_is_told_from_a_stimulus_id(tmp_path):
    write_volumes(tmp_path / "betas.nii", range(1, 9))
    table = pd.DataFrame({"condition": list("abbabaab"), "run": [1] * 4 + [2] * 4})
    assert len(read_samples(tmp_path, table.assign(item=[2, 4, 3, 1, 3, 1, 2, 4]))) == 8
    by_condition = table.assign(k=[1, 2, 3, 4] * 2).sort_values(["run", "condition"])
    assert get_choice(tmp_path, by_condition)[0] == "unclear_row_order"


def test_column_of_4d_files_overrides_name_order(tmp_path):
    for run, series in enumerate((12, 7, 9), 1):
        write_volumes(tmp_path / f"series{series}.nii", [2 * run - 1, 2 * run])
    table = TABLE.assign(nifti=[f"series{series}.nii" for series in (12, 12, 7, 7, 9, 9)])
    assert read_samples(tmp_path, table) == EXPECTED
    assert get_choice(tmp_path, table.iloc[BY_CONDITION])[0] == "unclear_row_order"


def test_numbered_betas_refuse_a_table_sorted_by_condition_until_their_column_is_chosen(tmp_path):
    for value in range(1, 8):
        write_volumes(tmp_path / f"beta_{value:04}.nii", [value])
    table = TABLE.assign(beta=range(1, 7)).iloc[BY_CONDITION]
    assert read_samples(tmp_path, table, volume_column="beta", first_volume=1) == EXPECTED
    (tmp_path / "beta_0007.nii").unlink()
    assert get_choice(tmp_path, table.drop(columns="beta"))[0] == "unclear_row_order"


@pytest.mark.parametrize("columns", [{}, {"subject": "sub-01"}])
def test_equal_ids_in_two_groups_are_not_pooled(tmp_path, columns):
    write_volumes(tmp_path / "controls/sub-01/betas.nii", range(1, 7))
    write_volumes(tmp_path / "patients/sub-01/betas.nii", range(11, 17))
    table = pd.concat(TABLE.assign(file=f"{group}/sub-01/betas.nii", **columns) for group in ("patients", "controls"))
    assert read_samples(tmp_path, table, subject="controls/sub-01") == EXPECTED


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Onset (s)", [2.5, 9.5] * 3),
        ("stim_onset", [2.5, 9.5] * 3),
        ("trial", ["1", "2", "1", "2", "", "2"]),
        ("trial_id", [f"run{run}_trial{trial}" for run in (1, 2, 3) for trial in (1, 2)]),
        ("source", [f"beta_000{number}.nii" for number in range(1, 7)]),
    ],
)
def test_onsets_and_identifiers_reveal_a_sorted_table(betas, header, values):
    table = TABLE.assign(condition="face", **{header: values})
    assert len(read_samples(betas, table)) == 6
    assert get_choice(betas, table.iloc[[1, 0, 2, 3, 4, 5]])[0] == "unclear_row_order"


def test_subjects_in_another_order_than_their_images_are_refused(tmp_path):
    for name in ("001", "002"):
        write_volumes(tmp_path / f"{name}.nii", range(1, 7))
    table = pd.concat([TABLE.assign(participant=2), TABLE.assign(participant=1)])
    assert get_choice(tmp_path, table, subject="1")[0] == "unclear_row_order"


def test_runs_in_another_order_than_their_images_are_refused(tmp_path):
    for run in (1, 2, 3):
        write_volumes(tmp_path / f"betas_{run}.nii", [2 * run - 1, 2 * run])
    assert read_samples(tmp_path, TABLE) == EXPECTED
    assert get_choice(tmp_path, TABLE.iloc[[4, 5, 2, 3, 0, 1]])[0] == "unclear_row_order"


@pytest.mark.parametrize(("notation", "base"), [("C:/glm/betas_run{}.nii,{}", 1), ("betas_run{}.nii[{}]", 0)])
@pytest.mark.parametrize("header", ["file", "InputFile"])
def test_volume_selectors_of_spm_and_afni_are_read(run_images, header, notation, base):
    table = TABLE.assign(**{header: [notation.format(run, index % 2 + base) for index, run in enumerate(TABLE["run"])]})
    assert read_samples(run_images, table.iloc[BY_CONDITION]) == EXPECTED


def test_volume_numbers_may_continue_through_named_files(run_images):
    table = TABLE.assign(file=[f"betas_run{run}.nii" for run in TABLE["run"]], volume=range(1, 7))
    assert read_samples(run_images, table.iloc[BY_CONDITION]) == EXPECTED


def test_volume_numbers_may_restart_in_concatenated_runs(betas):
    table = TABLE.assign(vol=[1, 2] * 3)
    assert read_samples(betas, table) == EXPECTED
    assert get_choice(betas, table.iloc[BY_CONDITION])[0] == "unclear_row_order"


def test_images_in_run_directories_are_found(tmp_path):
    for run in (1, 2, 3):
        write_volumes(tmp_path / f"run{run}/betas.nii", [2 * run - 1, 2 * run])
    assert read_samples(tmp_path, TABLE) == EXPECTED


def test_row_names_of_r_are_a_column_without_a_header(betas):
    rows = [f'"{number}" "{condition}" {run}' for condition, run, number in EXPECTED]
    assert read_samples(betas, "\n".join(['"condition" "run"', *rows])) == EXPECTED
    assert get_choice(betas, "\n".join(['"condition" "run"', *rows[::-1]]))[0] == "unclear_row_order"
