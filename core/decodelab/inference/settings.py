"""The settings of a test of one subject's scores."""

from typing import Annotated, Any, Literal

from pydantic import Field

from decodelab.limits import MAX_RELABELLINGS
from decodelab.settings import Count, Name, Number, Settings, setting

Correction = Literal["tfce", "cluster_mass", "maximum", "bonferroni", "fdr"]
CorrectionChoice = Literal["auto", "tfce", "cluster_mass", "maximum", "bonferroni", "fdr"]

CORRECTION_LABELS = {
    "tfce": "TFCE",
    "cluster_mass": "Cluster mass",
    "maximum": "Maximum statistic",
    "bonferroni": "Bonferroni–Holm",
    "fdr": "False discovery rate",
}
_CORRECTION_HELP = {
    "tfce": "Threshold-free cluster enhancement: a voxel gains from its neighbours. Needs a searchlight.",
    "cluster_mass": "Finds extended effects, and says that a cluster holds one, not which of its voxels do.",
    "maximum": "Each voxel or ROI stands by itself, so this says best where an effect is.",
    "bonferroni": "Strict where regions overlap, as spheres do.",
    "fdr": "Lets the chosen share of the significant voxels or ROIs be false, on average.",
}


def correction_setting(auto: str, **place: Any) -> Any:
    return setting(
        "auto",
        "Correction",
        "For testing many voxels or ROIs.",
        options={"auto": "As suits the regions"} | CORRECTION_LABELS,
        option_help={"auto": auto} | _CORRECTION_HELP,
        **place,
    )


def alpha_setting(**place: Any) -> Any:
    return setting(0.05, "Significance level", "After the correction.", depth="advanced", gt=0, le=0.5, **place)


def cluster_p_setting(*corrections: str, **place: Any) -> Any:
    help = "Voxels with at most this uncorrected p form clusters."
    return setting(0.001, "Cluster-forming p", help, when={"correction": list(corrections)}, gt=0, le=0.1, **place)


def seed_setting(**place: Any) -> Any:
    return setting(0, "Seed of the test", "The same seed draws the same.", depth="advanced", ge=0, lt=2**32, **place)


class Permutation(Settings, frozen=True, title="Permutation test"):
    """Does the whole analysis again with exchanged labels. A group test against chance needs this."""

    kind: Literal["permutation"]
    count: Count = setting(
        1000,
        "Relabellings",
        "All are used if there are no more. For a group test, about 100 for each subject are enough.",
        ge=1,
        le=MAX_RELABELLINGS,
    )
    correction: CorrectionChoice = correction_setting("TFCE for a searchlight, and the maximum statistic for ROIs.")
    cluster_p: Number = cluster_p_setting("cluster_mass")
    alpha: Number = alpha_setting()
    exchange: Literal["auto", "samples", "blocks", "runs"] = setting(
        "auto",
        "Exchange labels between",
        "As the experiment assigned them.",
        options={"auto": "What suits the design", "samples": "Samples", "blocks": "Blocks", "runs": "Whole runs"},
        option_help={
            "auto": "Whole runs if each has one class; blocks if conditions come in long streaks; else samples.",
            "samples": "Within each run. Right for one beta a condition, or for trials in a random order.",
            "blocks": "Within each run. Neighbouring trials share their noise, so a block keeps its label together.",
            "runs": "Or whatever the design keeps together, such as subjects. Each must have one class.",
        },
        depth="advanced",
    )
    block: Name | None = setting(
        None,
        "Column of blocks",
        "If empty, a block is a streak of one condition.",
        when={"exchange": ["blocks"]},
        control="column",
        depth="advanced",
    )
    seed: Count = seed_setting()


class _OfCounts(Settings, frozen=True):
    correction: Literal["bonferroni", "fdr"] = setting(
        "bonferroni",
        "Correction",
        "For testing many voxels or ROIs.",
        options=CORRECTION_LABELS,
        option_help=_CORRECTION_HELP,
    )
    alpha: Number = alpha_setting()

    @property
    def noun(self) -> str:
        return str(self.model_config["title"]).lower()


class Binomial(_OfCounts, frozen=True, title="Binomial test", json_schema_extra={"x-predicts": "classes"}):
    """Of the number of correct predictions. Only where no sample is reused, as when the last run is held out."""

    kind: Literal["binomial"]


class ChiSquare(_OfCounts, frozen=True, title="Chi-square test", json_schema_extra={"x-predicts": "classes"}):
    """Of the confusion matrix. Only where no sample is reused, and with many test samples."""

    kind: Literal["chi_square"]


AnyTest = Annotated[Permutation | Binomial | ChiSquare, Field(discriminator="kind")]
