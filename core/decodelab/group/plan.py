"""A group test applied to its subjects: what is tested, and how the null distribution comes about."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decodelab.design.relabelling import Shuffles, sign_flips
from decodelab.findings import Finding, make_input_error
from decodelab.group.chance import require_chance_unit
from decodelab.group.scores import Scores
from decodelab.group.settings import AboveChance, GroupMethod, GroupTest
from decodelab.group.subjects import BySubject, taking_part
from decodelab.inference.corrections import chosen_correction, require_reachable
from decodelab.inference.settings import Correction
from decodelab.io.input_images import InputImages
from decodelab.limits import MAX_NULL_VALUES
from decodelab.phrases import format_count, format_list
from decodelab.regions.label_names import match_label_names
from decodelab.results.summary import Summary
from decodelab.utils.numbers import parse_number


@dataclass(frozen=True)
class GroupPlan:
    settings: GroupTest
    sources: list[dict[str, Scores]]
    """The scores, and any that are subtracted. Each has the same subjects in the same order."""
    images: InputImages
    template: str
    """Empty for ROIs."""
    method: GroupMethod
    cells: list[str]
    """Each subject's group or covariate."""
    levels: list[str]
    findings: list[Finding] = field(default_factory=list)

    @property
    def subjects(self) -> list[str]:
        return list(self.sources[0])

    @property
    def first(self) -> Scores:
        return next(iter(self.sources[0].values()))

    @property
    def summaries(self) -> list[dict[str, Summary]]:
        """Of each source's subjects. Maps from another tool have none."""
        return [{name: own.summary for name, own in source.items() if own.summary} for source in self.sources]

    @property
    def is_against_chance(self) -> bool:
        return isinstance(self.settings.question, AboveChance)

    @cached_property
    def region_names(self) -> list[str]:
        """Those that all subjects have. Empty for maps."""
        everyone = [scores for source in self.sources for scores in source.values()]
        return [name for name in self.first.region_names if all(name in each.region_names for each in everyone)]

    @cached_property
    def regressor(self) -> NDArray[np.float64]:
        """Each subject's place among the `levels`, or its covariate."""
        return np.array([self.levels.index(cell) if self.levels else parse_number(cell) for cell in self.cells], float)

    @cached_property
    def shuffles(self) -> Shuffles:
        """For the method `permutation`."""
        n, count, seed = len(self.subjects), self.settings.count - 1, self.settings.seed
        if self.cells:
            return Shuffles(self.regressor, np.zeros(n, np.intp), count, seed, merges_mirrors=bool(self.levels))
        return sign_flips(n, count, seed, merges_mirrors=not self.is_against_chance)

    @property
    def n_rows(self) -> int | None:
        """Of the null distribution, the true one included."""
        return {"resampling": self.settings.count, "permutation": len(self.shuffles)}.get(self.method)

    @property
    def has_prevalence(self) -> bool:
        return self.settings.prevalence and self.is_against_chance and min(self._own_rows) > 1

    @property
    def rows_used(self) -> list[int]:
        """Of each subject."""
        return self._own_rows if self.method == "resampling" or self.has_prevalence else [1] * len(self.subjects)

    @property
    def _own_rows(self) -> list[int]:
        return [scores.n_rows for scores in self.sources[0].values()]

    @property
    def smallest_p(self) -> float:
        if self.method == "resampling":
            return max(1 / self.settings.count, float(np.prod(1 / np.array(self._own_rows))))
        return 1 / self.n_rows if self.n_rows else 0

    def match_atlas_names(self) -> tuple[dict[int, str], list[Finding]]:
        atlas, names = self.settings.atlas, self.settings.names
        return match_label_names(names, self.images[atlas]) if atlas and isinstance(names, dict) else ({}, [])

    @cached_property
    def correction(self) -> Correction:
        settings = self.settings
        usual: Correction = "cluster_mass" if self.smallest_p <= settings.cluster_p else "tfce"
        correction = chosen_correction(
            settings.correction, usual if self.n_rows else "bonferroni", has_neighbours=not self.first.region_names
        )
        if not self.n_rows and correction not in ("bonferroni", "fdr"):
            message = "A t or F test has no null maps to correct by."
            raise make_input_error(
                "bad_correction", message, "Choose Bonferroni–Holm or FDR, or flip signs or shuffle."
            )
        if correction == "cluster_mass":
            require_reachable(settings.cluster_p, round(1 / self.smallest_p))
        return correction


def plan_group(
    settings: GroupTest, sources: list[BySubject], images: InputImages, templates: set[str | None]
) -> GroupPlan:
    """`templates` are those that the subjects declare, with None for one that declares none."""
    subjects = taking_part(settings, sources)
    chosen = [{name: source[name] for name in subjects.names} for source in sources]
    _require_alike(settings, chosen)
    for source in chosen:
        require_chance_unit(source)
    template = _template(settings, chosen[0][subjects.names[0]], templates)
    method = _method(settings, chosen[0], subjects.levels)
    plan = GroupPlan(settings, chosen, images, template, method, subjects.cells, subjects.levels)
    import_findings = [finding for source in chosen for finding in source[subjects.names[0]].import_findings]
    return replace(plan, findings=[*subjects.findings, *import_findings, *_remarks(plan)])


def _require_alike(settings: GroupTest, sources: list[dict[str, Scores]]) -> None:
    for source in sources:
        (first_name, first), *others = source.items()
        for name, own in others:
            if (own.measure.name, own.set_name, own.measure.chance) != (
                first.measure.name,
                first.set_name,
                first.measure.chance,
            ):
                message = f"{first_name} and {name} differ in their measure, set or chance level."
                raise make_input_error(
                    "other_analysis", message, "Run the same analysis on each, and name the measure."
                )
    kinds = {(bool(own.region_names), own.measure.unit) for source in sources for own in source.values()}
    if len(kinds) > 1:
        raise make_input_error(
            "other_analysis", "The scores are not all of one kind of region and one unit.", "Choose alike ones."
        )
    if isinstance(settings.question, AboveChance) and first.measure.chance is None:
        raise make_input_error(
            "no_chance",
            f"{first.measure.label} has no known chance level.",
            "For maps from another tool, give it (chance). Otherwise choose another measure.",
        )


def _template(settings: GroupTest, first: Scores, templates: set[str | None]) -> str:
    if first.region_names:
        if settings.smoothing_mm or settings.voxel_mm or settings.image_references:
            raise make_input_error(
                "bad_setting", "Smoothing, masks and atlases are for maps, and these are ROIs.", "Remove them."
            )
        return ""
    if len(templates) > 1 or None in templates:
        raise make_input_error(
            "no_space",
            "A voxel need not be the same place in all subjects: they do not all declare one template.",
            "Declare the dataset's space: that its data are in a template's, or each subject's transforms to one. "
            "Tests of ROIs need neither.",
        )
    return str(next(iter(templates)))


def _method(settings: GroupTest, subjects: BySubject, levels: list[str]) -> GroupMethod:
    is_against_chance, first = isinstance(settings.question, AboveChance), next(iter(subjects.values()))
    usual: GroupMethod = "resampling" if is_against_chance and not first.is_distance else "permutation"
    method = ("f" if len(levels) > 2 else usual) if settings.method == "auto" else settings.method
    if method == "resampling" and not is_against_chance:
        raise make_input_error(
            "invalid_test", "Resampling tests against chance only.", "Flip signs, or shuffle subjects."
        )
    if method == "resampling" and (lacking := [name for name, own in subjects.items() if own.n_rows == 1]):
        whose = "these subjects" if len(lacking) == len(subjects) else format_list(lacking)
        raise make_input_error(
            "no_relabellings",
            f"There are no relabelled scores of {whose}.",
            "Run the analysis again with a permutation test. Sign flipping and the t test do without, and show less.",
        )
    if (method == "f" and not levels) or (method != "f" and len(levels) > 2):
        raise make_input_error(
            "invalid_test",
            "The F test is for groups, and more than two need it.",
            "Choose another test, or two groups.",
        )
    return method


def _remarks(plan: GroupPlan) -> Iterator[Finding]:
    settings, first = plan.settings, plan.first
    _ = plan.correction  # refuses one that does not suit
    yield from plan.match_atlas_names()[1]
    if first.region_names and not plan.region_names:
        raise make_input_error("empty_rois", "No ROI has a score in every subject.", "Leave out the odd subjects.")
    if sum(plan.rows_used) * (len(plan.region_names) or first.grid.size / 4) > MAX_NULL_VALUES:
        raise make_input_error(
            "too_large", f"The subjects have over {MAX_NULL_VALUES:,} scores.", "Use fewer relabellings."
        )
    names = dict.fromkeys(name for source in plan.sources for own in source.values() for name in own.region_names)
    if lost := [name for name in names if name not in plan.region_names]:
        yield Finding(
            severity="warning", code="empty_rois", message=f"Left out, as some subject lacks them: {format_list(lost)}."
        )
    if plan.smallest_p > settings.alpha:
        message = f"With {format_count(len(plan.subjects), 'subject')}, p cannot fall below {plan.smallest_p:.3g}."
        yield Finding(
            severity="warning", code="too_few_relabellings", message=message, remedy="Nothing can be significant."
        )
    if settings.prevalence and plan.is_against_chance and not plan.has_prevalence:
        message = "There is no prevalence, as it needs each subject's relabelled scores."
        yield Finding(severity="note", code="no_prevalence", message=message)
    chances = [next(iter(source.values())).measure.chance for source in plan.sources]
    if len(set(chances)) > 1:
        message = "The two analyses have different chance levels, so they differ even without information."
        yield Finding(severity="warning", code="other_chance", message=message)
