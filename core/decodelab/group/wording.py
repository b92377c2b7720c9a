"""A group test in plain words."""

from decodelab.group.plan import GroupPlan
from decodelab.group.settings import Covariate, Groups
from decodelab.inference.prevalence import Prevalence, highest_bound
from decodelab.phrases import format_count, format_quoted_list, noun
from decodelab.results.provenance import software
from decodelab.results.significance import CORRECTED, CORRECTING, correction_sentence
from decodelab.results.subjects.wording import methods_over
from decodelab.results.summary import Described, Summary

_NOT_THE_POPULATION = "It does not show that most people have it, nor how strong it is."


def effect(plan: GroupPlan) -> Described:
    """What the main map holds."""
    measure, question = plan.first.measure, plan.settings.question
    if plan.is_against_chance:
        return measure.model_copy(
            update={"label": f"Mean {noun(measure.label)}", "help": f"Over the subjects. {measure.help}"}
        )
    if isinstance(question, Covariate):
        name, label, help = (
            "slope",
            f"Slope on {question.column}",
            f"The change in {noun(measure.label)} for each unit.",
        )
    elif len(plan.levels) > 2:
        name, label, help = "range", "Range of the groups' means", f"In {noun(measure.label)}."
    else:
        name, label = "difference", f"Difference in {noun(measure.label)}"
        help = (
            " less ".join(f"“{level}”" for level in plan.levels) + "." if plan.levels else "The first less the second."
        )
    return Described(name=name, label=label, help=help, unit=measure.unit, chance=0)


def title(plan: GroupPlan) -> str:
    question = plan.settings.question
    if isinstance(question, Groups | Covariate):
        return f"Group test by {question.column}"
    return "Group test against chance" if plan.is_against_chance else "Group test of a difference"


def describe(plan: GroupPlan) -> str:
    settings = plan.settings
    forming = f", with clusters formed at p ≤ {settings.cluster_p:g}" * (plan.correction == "cluster_mass")
    text = f"{_tested(plan, 'is')} The test is {_sides(plan)}, and {CORRECTED[plan.correction]}{forming}."
    if plan.has_prevalence:
        text += f" Prevalence is bounded from {settings.prevalence_count:,} resamplings. {_cap(_highest_bound(plan))}"
    return text


def methods_of(plan: GroupPlan, n_regions: int) -> list[str]:
    """With those of the subjects' analyses. Where two are compared, what they share is said once."""
    settings, (first, *others) = plan.settings, map(_of_subjects, plan.summaries)
    sentences = ["Each subject was analysed separately.", *first] if first else ["The maps came from another tool."]
    if different := [sentence for own in others for sentence in own if sentence not in first]:
        sentences += ["The second analysis differed as follows.", *different]
    if not plan.region_names:
        sentences.append(f"Maps were brought to one grid, and the {n_regions:,} voxels that all covered were tested.")
    null = "that no subject has the effect" if plan.method == "resampling" else "of no effect on average"
    sentences += [_tested(plan, "was"), f"The test was {_sides(plan)}, with the null hypothesis {null}."]
    if n_regions > 1:
        regions = "ROIs" if plan.region_names else "voxels"
        sentences.append(correction_sentence(plan.correction, settings.alpha, settings.cluster_p, regions))
    if plan.has_prevalence:
        sentences.append(
            "The share of people who have the effect was bounded by prevalence inference on the minimum statistic "
            f"(Allefeld et al. 2016), from {settings.prevalence_count:,} resamplings. {_cap(_highest_bound(plan))}"
        )
    return [*sentences, software()]


def _of_subjects(summaries: dict[str, Summary]) -> list[str]:
    """Each subject's own correction has no part in the group's."""
    return [each for each in methods_over(summaries) if each != software() and CORRECTING not in each]


def _tested(plan: GroupPlan, verb: str) -> str:
    settings, measure, question = plan.settings, plan.first.measure, plan.settings.question
    what = noun(measure.label) + f" in “{plan.first.set_name}”" * bool(plan.first.set_name)
    against = {
        "chance": f"against chance, which is {measure.chance or 0:g}{measure.unit}",
        "difference": "against that of another analysis",
    }
    if isinstance(question, Groups | Covariate):
        against[question.kind] = (
            f"between {format_quoted_list(plan.levels)}" if plan.levels else f"against “{question.column}”"
        )
    where = (
        f"in {format_count(len(plan.region_names), 'region')}"
        if plan.region_names
        else f"in each voxel of “{plan.template}”"
    )
    where += " within a mask" * bool(settings.mask)
    where += f", after smoothing by {settings.smoothing_mm:g} mm" * bool(settings.smoothing_mm)
    subjects = format_count(len(plan.subjects), "subject")
    return f"The {what} of {subjects} {verb} tested {against[question.kind]}, {where}, {_how(plan)}."


def _sides(plan: GroupPlan) -> str:
    return "one-sided" if plan.is_against_chance else "two-sided"


def _highest_bound(plan: GroupPlan) -> float:
    return highest_bound(plan.rows_used, plan.settings.prevalence_count, plan.settings.alpha)


def _how(plan: GroupPlan) -> str:
    if plan.method == "resampling":
        return f"by {plan.n_rows:,} means of one relabelled map from each (Stelzer et al. 2013)"
    if plan.method == "permutation":
        return f"by {'shuffling subjects' if plan.cells else 'flipping signs'} in {plan.n_rows:,} ways"
    return "by an F test" if plan.method == "f" else "by Welch's t test" if plan.levels else "by a t test"


def meaning(plan: GroupPlan) -> str:
    if not plan.is_against_chance:
        found = "goes with the covariate" if plan.cells and not plan.levels else "differs"
        return (
            f"Where significant, {noun(plan.first.measure.label)} {found} among people like these. "
            "It does not show why: noise, motion and the number of trials change scores too."
        )
    if plan.first.measure.name.startswith("model_fit") and plan.method != "resampling":
        return "Where significant, the model fits people like these on average. Another model may fit better."
    return f"Where significant, at least some of these subjects have the effect. {_NOT_THE_POPULATION}"


def prevalence_outcome(found: Prevalence, alpha: float, regions: str) -> str:
    n_majority = int((found.majority_p_corrected <= alpha).sum())
    if not (found.bound >= 0).any():
        return f"Prevalence shows nothing: one weak subject is enough for that. {_cap(found.cap)}"
    best = f"At best, {100 * float(found.bound[found.bound >= 0].max()):.0f}% of people or more have the effect"
    return f"{best}. It is a majority in {format_count(n_majority, regions)}. {_cap(found.cap)}"


def _cap(cap: float) -> str:
    return (
        f"With these numbers, the bound cannot exceed {100 * cap:.0f}%."
        if cap >= 0
        else "These numbers are too small for any bound."
    )
