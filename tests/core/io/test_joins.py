"""Joined tables match on every shared key, and account for each row and sample."""

import json
import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from decodelab import InputError, from_arrays, read_dataset
from decodelab.io.source import DataPaths, open_reader, read_subject
from decodelab.io.tables.joining import JoinError, match_table, parse_join_table, summarize_join
from decodelab.io.tables.options import JoinOptions
from decodelab.settings import parse_settings
from tests.support.data import write_study
from tests.support.formats import mutate_bytes

SEQUENCES = {1: "abbaab", 2: "babbaa"}
TRIALS = pd.DataFrame(
    {"run": run, "trial": trial, "condition": condition, "onset": 10.0 * trial + run, "rt": f"{run}.{trial}"}
    for run, sequence in SEQUENCES.items()
    for trial, condition in enumerate(sequence, 1)
)
WITHIN_CONDITION = TRIALS.groupby(["run", "condition"]).cumcount() + 1
RTS = TRIALS["rt"].tolist()
RUNS = pd.DataFrame(
    {"condition": "a", "run": run, "session": f"0{(run + 1) // 2}", "source_run": 2 - run % 2} for run in range(1, 5)
)


def make_dataset(samples, subject="sub-01", **entities):
    dataset = from_arrays(np.zeros((len(samples), 2)), samples)
    return replace(dataset, info=dataset.info.model_copy(update={"subject": subject, "entities": entities}))


def join(samples, table, name="log.csv", **options):
    dataset = make_dataset(samples) if isinstance(samples, pd.DataFrame) else samples
    text = table if isinstance(table, str) else table.to_csv(index=False)
    return match_table(dataset, parse_join_table(text.encode(), name, JoinOptions(**options)))


def get_column(result, column="rt"):
    return [result.cells[column].get(index) for index in range(result.n_samples)]


def get_error(*arguments, **options):
    with pytest.raises(JoinError) as raised:
        join(*arguments, **options)
    assert raised.value.columns
    return raised.value.findings[0].code, raised.value.settings


@pytest.mark.parametrize(
    "trials",
    [
        TRIALS["trial"],
        TRIALS["trial"] - 1,
        WITHIN_CONDITION,
        WITHIN_CONDITION - 1,
        TRIALS.index + 1,
        2 * TRIALS["trial"],
    ],
)
@pytest.mark.parametrize("sample_columns", [[], ["trial"]])
@pytest.mark.parametrize("seed", range(2))
def test_conditions_determine_any_trial_numbering_in_any_row_and_column_order(trials, sample_columns, seed):
    table = TRIALS.drop(columns="onset").assign(trial=trials)
    shuffled = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    result = join(TRIALS[["condition", "run", *sample_columns]], shuffled)
    assert (get_column(result), result.findings) == (RTS, [])


def test_samples_grouped_by_condition_match_trials_numbered_within_run():
    grouped = TRIALS.sort_values(["run", "condition", "trial"])
    assert get_column(join(grouped[["condition", "run"]], TRIALS.drop(columns="onset"))) == grouped["rt"].tolist()


@pytest.mark.parametrize("sample_columns", [[], ["trial"]])
def test_log_with_another_trial_sequence_is_refused(sample_columns):
    table = TRIALS.drop(columns="onset").assign(run=3 - TRIALS["run"])
    assert get_error(TRIALS[["condition", "run", *sample_columns]], table)[0] in ("join_conflict", "join_mismatch")


@pytest.mark.parametrize(("key", "setting"), [("trial", "first_trial"), ("run", "first_run")])
def test_numbers_from_zero_need_their_setting(key, setting):
    samples, table = TRIALS[["condition", "run", "trial"]], TRIALS[["run", "trial", "rt"]].copy()
    table[key] -= 1
    code, settings = get_error(samples, table)
    assert (code, setting in settings) == ("join_mismatch", True)
    assert get_column(join(samples, table, **{setting: 0})) == RTS


def test_trials_numbered_through_runs_are_not_repeated_for_each_run():
    table = TRIALS[["rt"]].assign(trial=TRIALS.index + 1)
    assert get_error(TRIALS[["condition", "run", "trial"]], table)[0] == "join_mismatch"
    assert get_column(join(TRIALS[["condition", "run", "trial"]], table, trial_numbering="run")) == RTS


def test_run_level_samples_do_not_get_the_first_trial_of_each_condition():
    samples = TRIALS[["condition", "run"]].drop_duplicates()
    assert get_error(samples, TRIALS.drop(columns="onset"))[0] in ("join_conflict", "join_mismatch")


def test_samples_without_trials_need_confirmation_of_their_order():
    samples, table = TRIALS[["condition", "run"]], TRIALS[["run", "trial", "rt"]]
    assert "trial_numbering" in get_error(samples, table)[1]
    assert get_column(join(samples, table, trial_numbering="run")) == RTS


def test_baseline_events_are_recognised_in_a_complete_log_and_ambiguous_in_a_partial_one():
    samples = TRIALS[["condition", "run", "trial"]].assign(source_trial=TRIALS["trial"] + 1)
    without_rest = TRIALS[["run", "trial", "rt"]]
    shifted = without_rest.assign(trial=TRIALS["trial"] + 1)
    rest = pd.DataFrame({"run": [1, 2], "trial": 1, "rt": "rest"})
    for table in (without_rest, shifted, pd.concat([rest, shifted]), pd.concat([rest, shifted, rest.assign(trial=8)])):
        assert get_column(join(samples, table)) == RTS
    partial = "run,trial,rt\n1,3,slow\n2,4,slow\n"
    assert get_error(samples, partial) == ("join_ambiguous", ["trial_numbering", "columns"])
    assert join(samples, partial, trial_numbering="events").lines == {1: 2, 8: 3}


@pytest.mark.parametrize(
    "table",
    [
        "session,run,rt\nses-01,run-01,a\nses-01,run-02,b\nses-02,run-01,c\nses-02,run-02,d\n",
        "Session ID,Run Nr,rt\n1,1,a\n1,2,b\n2,3,c\n2,4,d\n",
        "run,rt\n1,a\n2,b\n3,c\n4,d\n",
    ],
)
def test_runs_match_in_either_numbering(table):
    assert get_column(join(RUNS, table)) == list("abcd")


def test_runs_without_their_session_are_ambiguous():
    assert get_error(RUNS, "run,rt\n1,a\n2,b\n")[0] == "join_ambiguous"
    assert get_column(join(RUNS, "run,rt\n1,a\n2,b\n", run_numbering="source")) == list("abab")


def test_shared_entities_and_the_file_name_select_rows():
    dataset = make_dataset(RUNS[["condition", "run"]][:2], session="02", task="main")
    table = "ses,task,run,rt\n1,main,1,x\n2,loc,1,y\n2,main,1,a\n2,main,2,b\n"
    result = join(dataset, table)
    assert (get_column(result), [finding.code for finding in result.findings]) == (["a", "b"], ["unmatched_rows"])
    assert get_column(join(dataset, "condition,rt\na,b\n", "sub-01_ses-2_run-2_beh.csv")) == [None, "b"]
    assert join(dataset, "condition,rt\na,b\n", "sub-02_beh.csv").cells == {}


def test_a_factor_called_task_is_joined_as_a_column():
    table = TRIALS[["run", "trial"]].assign(task=["colour", "shape"] * 6)
    result = join(make_dataset(TRIALS[["condition", "run", "trial"]], task="main"), table)
    assert get_column(result, "task") == table["task"].tolist()


def test_onsets_match_despite_rounding_but_not_despite_a_shift():
    samples = TRIALS[["condition", "run", "onset"]]
    table = TRIALS[["run", "onset", "rt"]]
    assert get_column(join(samples, table.assign(onset=TRIALS["onset"] + 0.004))) == RTS
    assert get_error(samples, table.assign(onset=TRIALS["onset"] + 10))[0] == "join_mismatch"


def test_volumes_match_from_zero_or_one_unless_ambiguous():
    samples = TRIALS[["condition", "run"]].assign(volume=TRIALS.index)
    for base in (0, 1):
        assert get_column(join(samples, TRIALS[["rt"]].assign(vol=TRIALS.index + base))) == RTS
    assert get_error(samples, "volume,rt\n3,a\n5,b\n") == ("join_ambiguous", ["first_volume", "columns"])


def test_files_match_by_their_ends_and_never_across_subjects():
    samples = pd.DataFrame({"condition": "a", "run": [1, 2], "file": ["run1/beta.nii", "run2/beta.nii"]})
    table = "file,rt\nC:\\sub-02\\run1\\beta.nii,x\nC:\\sub-01\\run2\\beta.nii,b\nC:\\sub-01\\run1\\BETA.nii,a\n"
    assert get_column(join(samples, table)) == ["a", "b"]
    assert get_error(samples, "file,rt\nbeta.nii,a\n")[0] == "join_ambiguous"


def test_unmatched_rows_and_samples_are_counted_and_named():
    table = TRIALS.drop(columns="onset")[1:].to_csv(index=False) + "3,1,a,9\nTotal,,,99\n"
    result = join(TRIALS[["condition", "run", "trial"]], table)
    samples, rows, summary = result.findings
    assert (samples.code, samples.samples) == ("unmatched_samples", [0])
    assert "1 of 12 samples: (run 1, condition a, trial 1)" in samples.message
    assert (rows.code, "line 13" in rows.message, "line 14" in summary.message) == ("unmatched_rows", True, True)


def test_a_contradicting_column_needs_a_choice():
    samples, table = TRIALS[["condition", "run", "trial", "rt"]], TRIALS[["run", "trial"]].assign(RT="0.5")
    assert get_error(samples, table) == ("join_conflict", ["existing_columns", "columns"])
    assert join(samples, table, existing_columns="keep").cells == {}
    assert set(get_column(join(samples, table, existing_columns="replace"))) == {"0.5"}
    assert join(samples, table.assign(RT=[f"{rt}02" for rt in RTS])).n_matched == 12


def test_columns_and_header_row_can_be_mapped():
    table = TRIALS[["run", "trial", "rt"]].set_axis(["Block", "N", "rt"], axis=1).to_csv(index=False)
    samples = TRIALS[["condition", "run", "trial"]]
    assert "columns" in get_error(samples, table)[1]
    mapping = {"run": "block", "trial": "N"}
    assert get_column(join(samples, f"Subject,01,x\n{table}", columns=mapping)) == RTS
    assert get_column(join(samples, f"Block,N,notes\n{table}", columns=mapping, header_row=2)) == RTS


def test_equal_ids_in_two_groups_need_the_group():
    dataset = make_dataset(RUNS, "patients/sub-01")
    for table in ("subject,rt\ncontrols/sub-01,x\npatients/sub-01,a\n", "subject,group,rt\n1,control,x\n1,patient,a\n"):
        assert set(get_column(join(dataset, table))) == {"a"}
    assert get_error(dataset, "subject,rt\nsub-01,x\n")[0] == "join_ambiguous"


def test_summary_names_rows_of_absent_subjects():
    table = parse_join_table(b"participant_id,age\nsub-01,20\nsub-09,30\n", "ages.csv")
    results = {name: match_table(make_dataset(RUNS, name), table) for name in ("sub-01", "sub-02")}
    findings = summarize_join(table, results)
    assert [finding.code for finding in findings] == ["joined", "unmatched_rows", "unmatched_samples"]
    assert ("4 of 8 samples" in findings[0].message, "sub-09" in findings[1].message) == (True, True)


def test_analysis_file_entries_are_paths_or_objects(tmp_path):
    for subject in ("sub-01", "sub-02"):
        write_study(tmp_path / "study" / subject, n_runs=2)
        (tmp_path / f"{subject}_log.csv").write_text(f"Block,note\n0,{subject}\n1,{subject}\n")
    (tmp_path / "ages.csv").write_text("subject,age\n1,20\n")
    logs = [{"path": f"sub-0{n}_log.csv", "columns": {"run": "Block"}, "first_run": 0} for n in (1, 2)]
    data = parse_settings(DataPaths, {"path": "study", "join": [*logs, "ages.csv"]}).with_absolute_paths(tmp_path)
    assert DataPaths.model_validate(json.loads(data.model_dump_json())) == data
    with open_reader(data) as reader:
        first, second = (read_subject(reader, name, data) for name in reader.names)
    assert (first.participant, second.participant) == ({"note": "sub-01", "age": "20"}, {"note": "sub-02"})
    assert [finding.code for finding in second.info.findings] == ["unmatched_samples"]
    with pytest.raises(InputError, match=r"“join\.0\.first_run” is not valid"):
        parse_settings(DataPaths, {"path": "study", "join": [{"path": "log.csv", "first_run": True}]})


def test_participants_tsv_stays_within_its_group(tmp_path):
    for age, group in enumerate(("controls", "patients"), 20):
        write_study(tmp_path / group / "sub-01", n_runs=2, seed=age)
        (tmp_path / group / "participants.tsv").write_text(f"participant_id\tage\nsub-01\t{age}\n")
    assert read_dataset(tmp_path, subject="patients/sub-01").participant == {"age": "21"}
    (tmp_path / "patients/participants.tsv").unlink()
    assert read_dataset(tmp_path, subject="patients/sub-01").participant == {}


@pytest.mark.parametrize(
    ("content", "codes"),
    [
        ("participant_id\tage\nsub-01\t20\nsub-01\t21\n", ["participants_not_joined"]),
        ("participant_id\tage\nsub-02\t20\n", ["participants_not_joined"]),
        ("participant_id\tcondition\nsub-01\tplacebo\n", ["participants_not_joined"]),
        ("participant_id\nsub-01\n", []),
    ],
)
def test_unusable_participants_tsv_is_reported(tmp_path, content, codes):
    write_study(tmp_path / "sub-01", n_runs=2)
    (tmp_path / "participants.tsv").write_text(content)
    dataset = read_dataset(tmp_path)
    assert ([finding.code for finding in dataset.info.findings], dataset.conditions) == (codes, ["A", "B"])


@pytest.mark.parametrize("seed", range(40))
def test_random_logs_join_correctly_or_are_refused(seed):
    """Each log has the conditions, so no numbering may give a sample another trial's value."""
    generator = random.Random(seed)
    trials = pd.DataFrame(
        {"run": run, "trial": trial, "condition": condition, "rt": f"{run}.{trial}"}
        for run in (1, 2, 3)
        for trial, condition in enumerate(generator.sample([*"abc" * 4, "rest", "rest"], 14), 1)
    )
    samples = trials[trials["condition"] != "rest"]
    log = generator.choice([trials, samples])
    within_run, within_condition = (log.groupby(keys).cumcount() for keys in (["run"], ["run", "condition"]))
    log = log.assign(trial=generator.choice([log["trial"], within_run, within_run + 1, within_condition + 1]))
    is_complete = generator.random() < 0.5
    log = log.sample(frac=1 if is_complete else 0.8, random_state=seed)
    try:
        result = join(samples[["condition", "run", *generator.choice([[], ["trial"]])]], log)
    except JoinError:
        assert not is_complete
    else:
        assert result.cells["rt"] == {index: rt for index, rt in enumerate(samples["rt"]) if rt in set(log["rt"])}


def test_mutated_table_gives_a_result_or_an_input_error():
    dataset = make_dataset(TRIALS.drop(columns="rt").assign(volume=TRIALS.index, source_trial=TRIALS["trial"] + 1))
    tables = [TRIALS.assign(subject="sub-01", volume=TRIALS.index), TRIALS[["run", "trial", "rt"]]]
    generator, result_count = np.random.default_rng(0), 0
    for table in tables * 150:
        content = mutate_bytes(table.to_csv(index=False).encode(), generator)
        with suppress(InputError):
            result_count += bool(match_table(dataset, parse_join_table(content, "log.csv")).cells)
    assert 0 < result_count < 300


def test_surplus_trial_zero_is_a_practice_trial_only_if_confirmed():
    samples = TRIALS[["condition", "run", "trial"]]
    table = TRIALS[["run", "trial", "rt"]].to_csv(index=False) + "1,0,practice\n"
    assert "first_trial" in get_error(samples, table)[1]
    assert get_column(join(samples, table, first_trial=1)) == RTS


def test_tables_of_single_runs_complete_each_other_without_a_warning(tmp_path):
    write_study(tmp_path / "study", n_runs=2)
    paths = [tmp_path / f"log_run-{run}.csv" for run in (1, 2)]
    for run, path in enumerate(paths, 1):
        path.write_text(f"trial_type,onset,note\nA,0,a{run}\nB,9,b{run}\n")
    with open_reader(data := DataPaths(path=tmp_path / "study", join=paths)) as reader:
        dataset = read_subject(reader, "", data)
    assert (dataset.samples["note"].tolist(), dataset.info.findings) == (["a1", "b1", "a2", "b2"], [])
    assert (dataset.samples["trial_type"].tolist(), dataset.samples["onset"].tolist()) == ([*"ABAB"], [*"0909"])


def test_only_a_subjects_directory_restricts_the_rows():
    table = "condition,rt\na,1\n"
    assert join(RUNS, table, "sub-02/log.csv").n_matched == 0
    assert join(RUNS, table, "results_without_sub3/log.csv").n_matched == len(RUNS)
    assert join(RUNS, "subject,rt\n1,a\n2,b\n", "ages_before_sub3.csv").n_matched == len(RUNS)


def test_trial_numbers_may_continue_through_runs():
    samples, table = TRIALS[["run", "trial", "condition"]], TRIALS.assign(trial=TRIALS.index + 1)
    assert get_column(join(samples, table[["run", "trial", "rt"]])) == RTS
    incomplete = join(samples, table[["run", "trial", "condition", "rt"]].drop(8))
    assert get_column(incomplete) == [*RTS[:8], None, *RTS[9:]]


def test_log_that_may_have_been_renumbered_needs_confirmation():
    samples, table = TRIALS[["run", "trial", "condition"]], TRIALS.query("trial < 6")[["run", "trial", "rt"]]
    assert get_error(samples, table)[0] == "join_mismatch"
    assert join(samples, table, allow_unmatched=True).n_matched == 10


def test_log_of_one_unnamed_run_is_refused():
    samples = TRIALS[["run", "condition"]]
    table = TRIALS.query("run == 2")[["run", "trial", "condition", "rt"]].rename(columns={"run": "block"})
    assert get_error(samples, table)[0] == "join_ambiguous"
    assert get_column(join(samples, table, columns={"run": "block"})) == [None] * 6 + RTS[6:]


def test_runs_numbered_through_named_sessions_need_confirmation():
    samples, table = RUNS.assign(session=["post", "post", "pre", "pre"]), "run,rt\n1,a\n2,b\n3,c\n4,d"
    assert get_error(samples, table) == ("join_ambiguous", ["run_numbering", "columns"])
    assert get_column(join(samples, table, run_numbering="dataset")) == list("abcd")


@pytest.mark.parametrize(("subject", "count"), [("sub-04", 12), ("S04", 12), ("sub-03", 0), ("P04", 0)])
def test_short_id_in_the_name_restricts_a_log_to_its_subject(subject, count):
    dataset = make_dataset(TRIALS[["run", "trial", "condition"]], subject)
    assert join(dataset, TRIALS, "S04_log.csv").n_matched == count


@pytest.mark.parametrize(("header", "count"), [("ID", 0), ("subject_code", 0), ("partner", 12)])
def test_column_of_subject_ids_restricts_a_log_to_its_subject(header, count):
    assert join(TRIALS[["run", "trial", "condition"]], TRIALS.assign(**{header: "sub-04"})).n_matched == count
