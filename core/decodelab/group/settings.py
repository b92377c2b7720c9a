"""The settings of a group test."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from decodelab.inference.settings import (
    CorrectionChoice,
    alpha_setting,
    cluster_p_setting,
    correction_setting,
    seed_setting,
)
from decodelab.io.files import resolve_path
from decodelab.io.transforms import SpaceSettings
from decodelab.limits import MAX_RELABELLINGS, MAX_RESAMPLINGS, MAX_SUBJECTS
from decodelab.settings import Count, Name, Number, Settings, setting

GroupMethod = Literal["resampling", "permutation", "t", "f"]
Participants = dict[str, dict[str, str]]
"""By subject and column."""

_MAPS = {"section": "Maps"}
_RESAMPLING = {"section": "Resampling"}


class Source(Settings, frozen=True):
    """Each subject's scores."""

    path: Name
    """A study's result folder, or a folder of maps. Over HTTP, the id of a study or of a dataset of maps."""
    measure: Name | None = None
    set: Annotated[str, Field(max_length=2000)] | None = None
    chance: Number | None = None
    """Of maps from another tool."""
    containing: Name | None = None
    """Text in the path of the maps to test, where another tool wrote several for each subject."""


class AboveChance(Settings, frozen=True, title="Above chance"):
    """Are the scores higher than chance would make them?"""

    kind: Literal["chance"]


class Difference(Settings, frozen=True, title="Two analyses differ"):
    """Do the same subjects score differently in another analysis, set or measure?"""

    kind: Literal["difference"]
    minus: Source = setting(..., "Minus", "What is subtracted from each subject's scores.", control="source")


class Groups(Settings, frozen=True, title="Groups differ"):
    """Do groups of subjects score differently?"""

    kind: Literal["groups"]
    column: Name = setting(..., "Column of groups", "From the table of participants.", control="column")
    levels: Annotated[list[Name], Field(max_length=50)] = setting(
        [], "Groups", "If empty, all. Of two, the second is subtracted from the first.", control="patterns"
    )


class Covariate(Settings, frozen=True, title="Scores follow a covariate"):
    """Do the scores rise or fall with a number such as age?"""

    kind: Literal["covariate"]
    column: Name = setting(..., "Column of the covariate", "From the table of participants.", control="column")


class GroupTest(Settings, frozen=True):
    scores: Source
    subjects: Annotated[list[Name], Field(max_length=MAX_SUBJECTS)] = Field([])
    """If empty, all."""
    question: AboveChance | Difference | Groups | Covariate = setting(
        AboveChance(kind="chance"), "Question", "What is tested.", depth="basic", discriminator="kind"
    )
    method: Literal["auto", "resampling", "permutation", "t", "f"] = setting(
        "auto",
        "Test",
        "How the null distribution comes about.",
        options={
            "auto": "What suits the question",
            "resampling": "Resample the relabelled maps",
            "permutation": "Flip signs, or shuffle subjects",
            "t": "t test",
            "f": "F test",
        },
        option_help={
            "auto": "Against chance: resampling for classifiers and regressions, and sign flipping for distances and "
            "model fits. For the other questions: sign flipping or shuffling.",
            "resampling": "One of each subject's relabelled maps at a time (Stelzer et al. 2013). Against chance only.",
            "permutation": "Needs no relabelled maps. Against chance, it presumes scores that are symmetric about it.",
            "t": "Reviewers ask for it. On accuracies against chance, it says only that somebody has the effect.",
            "f": "For two groups or more.",
        },
        depth="basic",
    )
    prevalence: StrictBool = setting(
        True,
        "Also prevalence",
        "A lower bound on the share of people who have the effect. For tests of relabelled maps against chance.",
        depth="basic",
    )
    correction: CorrectionChoice = correction_setting(
        "Cluster mass for maps, or TFCE where subjects are too few for that. The maximum statistic for ROIs. "
        "Bonferroni–Holm for t and F tests.",
        depth="basic",
    )
    cluster_p: Number = cluster_p_setting("auto", "cluster_mass", depth="advanced", hints=_RESAMPLING)
    alpha: Number = alpha_setting(hints=_RESAMPLING)
    count: Count = setting(
        10_000,
        "Resamplings",
        "All are used if there are no more.",
        depth="advanced",
        hints=_RESAMPLING,
        ge=100,
        le=MAX_RELABELLINGS,
    )
    prevalence_count: Count = setting(
        1_000_000,
        "Resamplings for prevalence",
        "Fewer lower the highest bound that can be reached.",
        when={"prevalence": [True]},
        depth="advanced",
        hints=_RESAMPLING,
        ge=100_000,
        le=MAX_RESAMPLINGS,
    )
    seed: Count = seed_setting(hints=_RESAMPLING)
    smoothing_mm: Number = setting(
        0, "Smoothing (mm)", "The FWHM, for true and relabelled maps alike.", depth="basic", hints=_MAPS, ge=0, le=50
    )
    atlas: Name | None = setting(
        None,
        "Atlas for labels",
        "In the template's space. It names each cluster's peak.",
        control="image",
        depth="basic",
        hints=_MAPS,
    )
    names: Annotated[dict[int, Name], Field(max_length=10**5)] | Name | None = setting(
        None,
        "Names of its labels",
        "A label table of FSL, AAL, FreeSurfer, ITK-SNAP or Workbench, or any table of numbers and names.",
        control="names",
        depth="basic",
        hints=_MAPS,
    )
    mask: Name | None = setting(
        None,
        "Small-volume mask",
        "In the template's space, and chosen without a look at these data. Only its voxels are tested.",
        control="image",
        depth="advanced",
        hints=_MAPS,
    )
    voxel_mm: Number | None = setting(
        None,
        "Voxel size in the template (mm)",
        "Where maps must be resampled. If empty, that of the data.",
        depth="advanced",
        hints=_MAPS,
        ge=0.2,
        le=20,
    )

    @model_validator(mode="after")
    def _names_have_an_atlas(self) -> Self:
        if self.names and not self.atlas:
            raise ValueError("“names” needs an “atlas”")
        return self

    @property
    def sources(self) -> list[Source]:
        return [self.scores, *([self.question.minus] if isinstance(self.question, Difference) else [])]

    @property
    def image_references(self) -> list[str]:
        return list(filter(None, [self.mask, self.atlas]))

    def with_paths(self, of_source: Callable[[str], str], of_image: Callable[[str], str]) -> Self:
        scores, *minus = [source.model_copy(update={"path": of_source(source.path)}) for source in self.sources]
        question = self.question.model_copy(update={"minus": minus[0]}) if minus else self.question
        images = {name: of_image(path) for name in ("mask", "atlas") if (path := getattr(self, name))}
        return self.model_copy(update={"scores": scores, "question": question} | images)


class GroupFile(GroupTest, frozen=True):
    """A group test with what only a file can give."""

    format_version: Literal[1] = 1
    participants: Participants | Name | None = None
    """Or the path of a table. It adds to what the results know."""
    space: SpaceSettings | None = None
    """In place of what the results' analysis files declare."""

    def with_absolute_paths(self, folder: Path) -> Self:
        def absolute(path: str) -> str:
            return str(resolve_path(folder, path))

        paths: dict[str, Any] = {
            name: absolute(path) for name in ("participants", "names") if isinstance(path := getattr(self, name), str)
        }
        paths["space"] = self.space and self.space.with_absolute_paths(folder)
        return self.with_paths(absolute, absolute).model_copy(update=paths)
