"""Check a run's events against its duration, and sort them into trials, other events and omitted ones."""

from dataclasses import dataclass, replace
from math import isnan

from decodelab.io.first_level.events import Event
from decodelab.io.first_level.sidecars import Acquisition
from decodelab.io.options import ChoiceNeededError, Estimation
from decodelab.phrases import format_count, format_list

EARLIEST_ONSET_SECONDS = -24
"""Nothing is left of the response to an earlier event, and nilearn drops it."""

# A run ends with some baseline. Onsets in scans leave a third of it empty at a repetition time of 1.5 s.
_MAX_TAIL_SECONDS, _MAX_TAIL_PROPORTION = 30, 0.3
# The scanner may stop during the last block.
_MAX_OVERRUN_SECONDS = 30
_TIMING_OPTIONS = (
    "estimation.tr_seconds",
    "estimation.onset_unit",
    "estimation.shift_seconds",
    "estimation.accept_timing",
)


@dataclass(frozen=True)
class TimedEvents:
    events: list[Event]
    """In order of time, shifted and numbered, without baseline."""
    without_onset: list[Event]
    accepted_problem: str | None
    """What is odd about the timing, if the user has accepted it."""


def prepare_events(
    events: list[Event],
    events_name: str,
    series_name: str,
    n_volumes: int,
    acquisition: Acquisition,
    settings: Estimation,
) -> TimedEvents:
    """Shift, number and check the events of one run.

    Raises
    ------
    ChoiceNeededError
        If a duration is missing, or if the events do not fit the run.
    """
    baseline = {name.casefold() for name in settings.baseline}
    events = [replace(event, onset=event.onset + settings.shift_seconds) for event in _number_trials(events, baseline)]
    modelled = [event for event in events if event.condition.casefold() not in baseline]
    timed = _fill_durations([event for event in modelled if not isnan(event.onset)], events_name, settings)
    baseline_ends = [
        event.onset + (0 if isnan(event.duration) else event.duration)
        for event in events
        if event.condition.casefold() in baseline and not isnan(event.onset)
    ]
    run_seconds = n_volumes * acquisition.tr_seconds
    problem = _find_timing_problem(timed, baseline_ends, run_seconds)
    if problem:
        problem = (
            f"{series_name} lasts {run_seconds:g} s ({n_volumes} volumes at a repetition time of "
            f"{acquisition.tr_seconds:g} s, from {acquisition.tr_origin}), but in {events_name} {problem}."
        )
    if problem and not settings.accept_timing:
        raise ChoiceNeededError(
            "events_outside",
            problem,
            "Check that onsets are in seconds from the first volume (estimation.onset_unit), and the repetition time "
            "(estimation.tr_seconds). If both are right, as in an aborted run, "
            "confirm that (estimation.accept_timing).",
            dict.fromkeys(_TIMING_OPTIONS),
        )
    return TimedEvents(timed, [event for event in modelled if isnan(event.onset)], problem)


def _number_trials(events: list[Event], baseline: set[str]) -> list[Event]:
    """Sort by time and number the events before any is left out, so that a log of the trials still matches them."""
    # An event without an onset keeps its position among the others, which matters if the table is in order of time.
    timed = iter(
        sorted((event for event in events if not isnan(event.onset)), key=lambda event: (event.onset, event.condition))
    )
    events = [event if isnan(event.onset) else next(timed) for event in events]
    if any("trial" in event.columns for event in events):
        return events
    is_trial = [bool(event.condition) and event.condition.casefold() not in baseline for event in events]
    numbered, trial = [], 0
    for position, event in enumerate(events, 1):
        trial += is_trial[position - 1]
        numbers = {"trial": trial} if all(is_trial) else {"trial": trial, "source_trial": position}
        numbered.append(replace(event, columns=numbers | event.columns))
    return numbered


def _fill_durations(events: list[Event], events_name: str, settings: Estimation) -> list[Event]:
    needs_durations = settings.is_glm or (settings.method == "window" and not settings.window_seconds)
    missing = [event for event in events if isnan(event.duration) and (event.condition or settings.is_glm)]
    if missing and needs_durations and settings.duration_seconds is None:
        lines = format_list(sorted(event.line for event in missing), 5)
        raise ChoiceNeededError(
            "missing_duration",
            (
                f"{events_name} gives no duration for {len(missing)} of {format_count(len(events), 'event')} "
                f"(line {lines})."
            ),
            "Fill them in, name their column (duration_column), or give one value for all of them "
            "(estimation.duration_seconds), where 0 is an impulse.",
            dict.fromkeys(["estimation.duration_seconds", "duration_column"]),
        )
    if settings.duration_seconds is None:
        return events
    return [replace(event, duration=settings.duration_seconds) if isnan(event.duration) else event for event in events]


def _find_timing_problem(events: list[Event], baseline_ends: list[float], run_seconds: float) -> str | None:
    if not events:
        return None
    last_end = max(event.onset + (0 if isnan(event.duration) else event.duration) for event in events)
    if late := [event for event in events if event.onset > run_seconds]:
        return f"{len(late)} of {len(events)} events start after that, the last at {late[-1].onset:g} s"
    if early := [event for event in events if event.onset <= EARLIEST_ONSET_SECONDS]:
        return f"{len(early)} of {len(events)} events start long before it, the first at {early[0].onset:g} s"
    if last_end > run_seconds + _MAX_OVERRUN_SECONDS:
        return f"an event lasts until {last_end:g} s"
    last_end = max([last_end, *baseline_ends])
    if run_seconds - last_end > max(_MAX_TAIL_SECONDS, _MAX_TAIL_PROPORTION * run_seconds):
        return f"all events are over after {last_end:g} s"
    return None
