"""The same analysis in each subject."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from decodelab.analysis.file import AnalysisFile
from decodelab.analysis.measuring import common_measures
from decodelab.datasets.dataset import Dataset
from decodelab.findings import Finding, InputError
from decodelab.io.source import DataPaths
from decodelab.local.computing import OnProgress, carry_out
from decodelab.local.overwriting import write_over
from decodelab.local.planning import plan_of_file
from decodelab.results.folder import is_result_of
from decodelab.results.subjects.study import subject_folders, write_study
from decodelab.results.summary import Summary

_STEPS_OF_A_SUBJECT = 1000


@dataclass(frozen=True)
class Study:
    """One subject after another. One that fails does not stop the others, and is raised at the end."""

    file: AnalysisFile
    data: DataPaths
    read: Callable[[str], Dataset]
    arrays: Mapping[str, ArrayLike]
    folder: Path
    workers: int
    on_progress: OnProgress | None
    import_findings: list[Finding]
    """Those that concern the data as a whole, such as subjects without data."""

    def run(self, names: list[str]) -> Summary:
        places, measures, errors = subject_folders(names), dict[str, list[str]](), list[Finding]()
        wanted: list[str] = []
        templates = dict[str, str | None]()
        for name in names:
            try:
                measures[name] = wanted = self._run_subject(name, places, wanted, templates)
            except InputError as error:
                errors += [each.model_copy(update={"message": f"{name}: {each.message}"}) for each in error.findings]
        if not measures:
            raise InputError(errors[:3])
        # Only one subject is in memory at a time, so a later one can change the measures of those that are done.
        for name in (name for name, own in measures.items() if own != wanted):
            self._run_subject(name, places, wanted, templates)

        results = {name: self.folder / places[name] for name in measures}
        left_out = [*self.import_findings, *(each.model_copy(update={"severity": "warning"}) for each in errors)]
        shared_templates = {templates[name] for name in measures}
        has_maps = len(shared_templates) == 1 and None not in shared_templates
        summary = write_over(
            self.folder, lambda draft: write_study(results, places, draft, left_out, has_maps=has_maps)
        )
        if errors:
            raise InputError(errors)
        return summary

    def _run_subject(
        self, name: str, places: dict[str, str], others_measures: list[str], templates: dict[str, str | None]
    ) -> list[str]:
        """Return the measures that suit it and the others. Record in `templates` the template that its data are in."""
        dataset = self.read(name)
        templates[name] = dataset.space.template if dataset.space and not dataset.space.has_warp else None
        plan = plan_of_file(self.file, dataset, self.arrays)
        if (measures := common_measures([plan.analysis.measures, others_measures])) != plan.analysis.measures:
            plan = plan_of_file(self.file.model_copy(update={"measures": measures}), dataset, self.arrays)
        data, folder = self.data.model_copy(update={"subject": name}), self.folder / places[name]

        def report(done: int, total: int) -> None:
            if self.on_progress:
                before = list(places).index(name) * _STEPS_OF_A_SUBJECT
                self.on_progress(before + _STEPS_OF_A_SUBJECT * done // total, len(places) * _STEPS_OF_A_SUBJECT)

        if not is_result_of(plan, data, folder):
            carry_out(plan, data, folder, self.workers, report)
        return measures
