"""Run a group test on this computer, without a server."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from decodelab.analysis.file import read_analysis_file, read_json
from decodelab.findings import InputError, make_input_error
from decodelab.geometry.space import Space
from decodelab.group.plan import plan_group
from decodelab.group.running import run_group_test
from decodelab.group.scores import Scores, of_maps, of_result
from decodelab.group.settings import GroupFile, Source
from decodelab.io.entities import normalize_label
from decodelab.io.input_images import read_input_image
from decodelab.io.readers import DatasetReader
from decodelab.io.source import DataPaths, open_reader, read_subject
from decodelab.io.tables.label_names import read_label_names
from decodelab.io.tables.participants import read_participants
from decodelab.io.transforms import SpaceSettings, TransformDiscovery, resolve_space, select_template
from decodelab.local.overwriting import earlier_result, write_over
from decodelab.results.files import ANALYSIS_FILE, SUMMARY_FILE
from decodelab.results.subjects.study import read_subject_folders
from decodelab.results.summary import Summary
from decodelab.settings import parse_settings


def run_group(
    test: str | os.PathLike[str] | Mapping[str, Any], out: str | os.PathLike[str], *, overwrite: bool = False
) -> Summary:
    """Run a group test's file, or the same settings as a dictionary, and write the result folder `out`.

    Paths in a dictionary start in the working directory. Raises `InputError` if the test cannot be made.
    """
    content, start = (
        (read_json(Path(test)), Path(test).parent) if isinstance(test, str | os.PathLike) else (test, Path.cwd())
    )
    file = _with_tables_read(parse_settings(GroupFile, content).with_absolute_paths(start))
    earlier_result(Path(out), overwrite)
    # Warps are read on first use, so a zip file's content must exist until the test has run.
    with ExitStack() as stack, threadpool_limits(1):
        sources = [_read_scores(source, file.space, stack) for source in file.sources]
        templates = {template for _, source_templates in sources for template in source_templates}
        images = {path: read_input_image(Path(path)) for path in file.image_references}
        plan = plan_group(file, [_with_participants(subjects, file) for subjects, _ in sources], images, templates)
        return write_over(Path(out), partial(run_group_test, plan, file))


def _with_tables_read(file: GroupFile) -> GroupFile:
    tables: dict[str, Any] = {}
    if isinstance(file.names, str):
        tables["names"] = read_label_names(Path(file.names))
    if isinstance(file.participants, str):
        tables["participants"] = read_participants(Path(file.participants))
    return file.model_copy(update=tables)


def _with_participants(subjects: dict[str, Scores], file: GroupFile) -> dict[str, Scores]:
    rows = (
        {normalize_label(name): row for name, row in file.participants.items()}
        if isinstance(file.participants, dict)
        else {}
    )
    return {
        name: replace(own, participant=own.participant | rows.get(normalize_label(name), {}))
        for name, own in subjects.items()
    }


def _read_scores(
    source: Source, space: SpaceSettings | None, stack: ExitStack
) -> tuple[dict[str, Scores], set[str | None]]:
    """Return the scores by subject, and the subjects' templates."""
    path, scores_by_subject, templates = Path(source.path), {}, set[str | None]()
    if not (path / SUMMARY_FILE).is_file():
        data = DataPaths(path=path, maps=True, space=space, containing=source.containing)
        reader = stack.enter_context(open_reader(data))
        for name in reader.names:
            dataset = read_subject(reader, name, data)
            scores_by_subject[name] = of_maps(dataset, source)
            templates.add(dataset.space.template if dataset.space else None)
        return scores_by_subject, templates
    if Summary.read(path).kind != "study":
        raise make_input_error(
            "no_study", f"{path.name} is not the result of a study.", "Run the analysis on all subjects."
        )

    @cache
    def open_study_data(data_json: str) -> DatasetReader:
        return stack.enter_context(open_reader(DataPaths.model_validate_json(data_json)))

    for name, directory in read_subject_folders(path).items():
        data_paths = read_analysis_file(directory / ANALYSIS_FILE).with_absolute_paths(directory).data
        scores, settings = of_result(directory, source), _merge_spaces(space, data_paths.space if data_paths else None)
        discovery = TransformDiscovery()
        if data_paths and not scores.region_names and (not settings or settings.transforms is None):
            try:
                reader = open_study_data(data_paths.model_dump_json(exclude={"subject", "edits", "space"}))
                discovery = reader.discover_transforms(reader.select_subject(data_paths.subject))
            except InputError:
                if data_paths.space:  # the study took transforms from its data
                    raise
        templates.add(select_template(settings, discovery))
        scores_by_subject[name] = replace(scores, space=partial(_resolve_space, settings, discovery, name, scores))
    return scores_by_subject, templates


def _merge_spaces(test_space: SpaceSettings | None, study_space: SpaceSettings | None) -> SpaceSettings | None:
    """A group test that gives only the template keeps the study's transforms."""
    if test_space and study_space and test_space.transforms is None:
        return test_space.model_copy(update={"transforms": study_space.transforms})
    return test_space or study_space


def _resolve_space(
    settings: SpaceSettings | None, discovery: TransformDiscovery, subject: str, scores: Scores
) -> Space | None:
    return resolve_space(settings, discovery, subject, scores.grid, scores.voxels())
