"""The choices that make a design. Each is independent of the others."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from decodelab.limits import MAX_ANALYSIS_SAMPLES, MAX_FOLDS
from decodelab.settings import Count, Name, OneOrMore, Settings, Value, setting

SelectorSetting = Annotated[dict[Name, OneOrMore[Value]], Field(max_length=100)]
Rows = Annotated[list[Annotated[Count, Field(ge=0, lt=2**31)]], Field(max_length=MAX_ANALYSIS_SAMPLES)]

_GENERATED: dict[str, list[Any]] = {"table": [None]}
_BY_GROUP = ["leave_one_run_out", "leave_k_runs_out", "odd_even", "last_run", "stratified"]


class TableFold(Settings, frozen=True):
    """A fold that is spelt out, as rows of the dataset."""

    set: Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")] = ""
    reference: StrictBool = False
    train: Rows
    test: Rows


class DesignSettings(Settings, frozen=True):
    train: SelectorSetting = setting(
        {},
        "Train on",
        "For cross-classification: the samples of one context.",
        control="selector",
        when=_GENERATED,
        hints={"crosses": True},
    )
    test: SelectorSetting = setting(
        {},
        "Test on",
        "The samples of the other context. If only one side is given, the other is all the rest.",
        control="selector",
        when=_GENERATED,
        hints={"crosses": True},
    )
    both_directions: StrictBool = setting(
        False,
        "Both directions",
        "Also swaps the two contexts. The directions are reported apart and together.",
        when=_GENERATED,
        hints={"crosses": True},
    )
    within_context: StrictBool = setting(
        True,
        "Also decode within each context",
        "A score across contexts can only be judged beside these. They stay out of the overall result.",
        when=_GENERATED,
        hints={"crosses": True},
    )
    folds: Literal["leave_one_run_out", "leave_k_runs_out", "odd_even", "last_run", "stratified", "blocks", "none"] = (
        setting(
            "leave_one_run_out",
            "Cross-validation",
            "Which samples are held out for testing.",
            options={
                "leave_one_run_out": "Leave one run out",
                "leave_k_runs_out": "Leave several runs out",
                "odd_even": "Odd and even runs",
                "last_run": "Hold out the last run",
                "stratified": "Repeated stratified folds",
                "blocks": "Blocks within a run",
                "none": "None: hold out no run",
            },
            option_help={
                "leave_one_run_out": "Each run is tested in turn, by a model that was trained on all other runs.",
                "leave_k_runs_out": "Every combination of that many runs is tested in turn.",
                "odd_even": "Trains on the even runs to test the odd ones, and the other way round.",
                "last_run": "One fold: trains on all runs but the last, and tests that.",
                "stratified": "Runs are dealt at random into folds with similar shares of the classes.",
                "blocks": "For a single run: consecutive stretches are tested in turn.",
                "none": "Trains on all data, for weight maps only; or on one context, to test on all of another. "
                "For distances: compares the means of all runs, and so patterns of one run too.",
            },
            when=_GENERATED,
        )
    )
    k: Count = setting(2, "Runs left out", "In each fold.", when={"folds": ["leave_k_runs_out"]}, ge=1, le=1000)
    n_folds: Count = setting(
        4, "Number of folds", "2 splits the data in half.", when={"folds": ["stratified", "blocks"]}, ge=2, le=1000
    )
    repeats: Count = setting(
        10, "Repeats", "Each deals the folds anew.", when={"folds": ["stratified"]}, ge=1, le=MAX_FOLDS
    )
    gap: Count = setting(
        1,
        "Gap (samples)",
        "Left out of training on each side of a test block. It should span 15 seconds or more.",
        when={"folds": ["blocks"]},
        ge=0,
        le=MAX_ANALYSIS_SAMPLES,
    )
    order: Name = setting(
        "sample",
        "Order in time",
        "A column of numbers, such as onsets. “sample” is the order of the table, which SPM sorts by condition.",
        when={"folds": ["blocks"]},
        control="column",
    )
    balance: Literal["weights", "subsample", "none"] = setting(
        "weights",
        "Unequal classes",
        "Left as they are, a model leans towards the class with more training samples.",
        options={"weights": "Weigh equally", "subsample": "Subsample", "none": "Leave"},
        hints={"predicts": "classes"},
    )
    subsamples: Count = setting(
        10,
        "Subsamples",
        "Each fold is repeated with this many draws, which use all samples about equally often.",
        when={"balance": ["subsample"]},
        ge=1,
        le=MAX_FOLDS,
    )
    balance_within: Name | None = setting(
        None,
        "Balance within",
        "A confound: classes are made equal within each of its levels, so that it says nothing about the class.",
        when={"balance": ["subsample"]},
        control="column",
    )
    balance_test: StrictBool = setting(
        False, "Subsample the test samples too", "In the same way.", when={"balance": ["subsample"]}
    )
    group: Name = setting(
        "run",
        "Keep together",
        "The column whose levels count as runs in cross-validation. “sample” keeps nothing together.",
        when={"folds": _BY_GROUP},
        control="column",
        depth="advanced",
    )
    only: SelectorSetting = setting(
        {}, "Use only", "Leaves out all other samples.", control="selector", depth="advanced"
    )
    generalise_over: Name | None = setting(
        None,
        "Generalise over",
        "Trains on each level of a column, such as a time bin, and tests on each: a matrix of scores.",
        control="column",
        depth="advanced",
    )
    seed: Count = setting(
        0, "Seed", "Of stratified folds and subsamples. The same seed gives the same.", depth="advanced", ge=0, lt=2**32
    )
    allow_shared_runs: StrictBool = setting(
        False,
        "Allow a run on both sides",
        "I know that samples of one run share their noise, which can raise scores. The result records this.",
        depth="advanced",
        hints={"settles": "run_on_both_sides"},
    )
    table: Annotated[list[TableFold], Field(min_length=1, max_length=MAX_FOLDS)] | Name | None = setting(
        None, "Edited design", "The folds themselves.", control="none"
    )

    @model_validator(mode="after")
    def _has_directions(self) -> Self:
        if self.both_directions and not (self.train or self.test):
            raise ValueError("“both_directions” needs samples to train on or to test on")
        return self

    @property
    def crosses_contexts(self) -> bool:
        return self.train != self.test

    @property
    def accepts_shared_runs(self) -> bool:
        return self.allow_shared_runs or self.folds in ("none", "blocks")
