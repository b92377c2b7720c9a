"""Designs as tables, out and in again."""

import json

import numpy as np
import pandas as pd
import pytest

import decodelab
from decodelab.design.table import design_table, parse_design_table
from decodelab.results.tables import as_text
from tests.support.arrays import plan_of, study_of
from tests.support.data import refusal_of, run, scores_of

TABLE = "sample,condition,run,fold_1\n0,a,1,train\n1,b,1,train\n2,a,2,test\n3,b,2,test\n4,a,3,unused\n"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"classes": ["a", "b", "=c"], "sets": "all_pairs", "design": {"train": {"time": 1}, "both_directions": True}},
        {"design": {"generalise_over": "time", "balance": "subsample", "subsamples": 2}},
        {"target": ["value", "time"], "design": {"folds": "odd_even"}},
    ],
    ids=str,
)
def test_an_exported_design_comes_back_with_its_sets_and_scores(settings):
    dataset = study_of(["a", "a", "b", "=c"] * 2, n_runs=4, effect=0.4, time=[1] * 4 + [2] * 4)
    plan = plan_of(dataset, **settings)
    folds = parse_design_table(as_text(design_table(plan.designs, dataset)).encode(), "design.tsv", dataset)
    design = {"table": folds, "generalise_over": plan.analysis.design.generalise_over}
    again = plan_of(dataset, **settings | {"design": design})
    assert [(s.name, s.is_reference, s.cell) for s in again.sets] == [
        (s.name, s.is_reference, s.cell) for s in plan.sets
    ]
    for number in range(len(plan.sets)):
        measure = plan.main_measure.name
        assert scores_of(again, measure, result_set=number) == pytest.approx(
            scores_of(plan, measure, result_set=number)
        )


@pytest.mark.parametrize(
    "content",
    [
        TABLE.upper().replace("FOLD_1", "Fold 1").encode(),
        ("My design\n\n" + TABLE.replace(",", ";").replace("unused", "")).encode("utf-16"),
        "\r\n".join([TABLE.splitlines()[0], *TABLE.splitlines()[:0:-1]]).encode(),
        b"sample\tfold1\n0\ttrain\n1\ttrain\n2\ttest\n3\ttest\n",
    ],
)
def test_a_table_as_people_save_it(content):
    [fold] = parse_design_table(content, "design.csv", study_of())
    assert (fold.train, fold.test) == ([0, 1], [2, 3])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2,test", "2,tset", "line 4: “fold_1” is “tset”"),
        ("4,a,3", "5,a,3", "sample 5 has the condition “a” here, but “b” in the data"),
        ("4,a,3", "12,a,3", "there is no sample “12”"),
        ("4,a,3", "0,a,1", "sample 0 is listed twice"),
        ("fold_1", "step", "no column of a fold"),
        ("sample", "row", "no header row with the column “sample”"),
    ],
)
def test_a_wrong_table_is_refused_with_its_place(old, new, message):
    assert message in refusal_of(parse_design_table, TABLE.replace(old, new).encode(), "design.csv", study_of())


def test_folds_follow_their_numbers_and_not_the_order_of_the_columns():
    folds = parse_design_table("fold_10: −x,sample,fold_9\ntest,0,train\n".encode(), "design.csv", study_of())
    assert [(fold.set, fold.train) for fold in folds] == [("", [0]), ("−x", [])]


def test_a_misnamed_fold_is_not_passed_over():
    table = b"sample,fold_1,second\n0,train,test\n1,train,test\n2,test,train\n3,test,train\n"
    assert "“second” in design.csv looks like a fold" in refusal_of(parse_design_table, table, "design.csv", study_of())


def test_an_analysis_file_names_a_table_and_its_result_stands_without_it(study, tmp_path):
    run(study, tmp_path / "first", regions={"kind": "wholebrain"})
    table = pd.read_csv(tmp_path / "first/design.tsv", sep="\t").drop(columns="fold_6")
    table.loc[table["run"] == 6, "fold_1"] = "unused"
    table.to_csv(tmp_path / "mine.csv", index=False)
    analysis = json.loads((tmp_path / "first/analysis.json").read_text()) | {"design": {"table": "mine.csv"}}
    (tmp_path / "analysis.json").write_text(json.dumps(analysis))

    second = decodelab.run(tmp_path / "analysis.json", tmp_path / "second")
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "second/design.tsv", sep="\t"), table)
    (tmp_path / "mine.csv").unlink()
    assert decodelab.run(tmp_path / "second/analysis.json", tmp_path / "third") == second
