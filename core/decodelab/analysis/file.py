"""The analysis file: an analysis together with the paths of its data."""

import json
from collections.abc import Container
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from decodelab.analysis.model import Analysis
from decodelab.analysis.question import conditions_by_class
from decodelab.findings import make_input_error
from decodelab.io.files import resolve_path
from decodelab.io.source import DataPaths
from decodelab.regions.definitions import ImageReference
from decodelab.regions.rois import Roi
from decodelab.settings import parse_settings
from decodelab.similarity.models import Given


class AnalysisFile(Analysis, frozen=True):
    format_version: Literal[1, 2] = 2
    data: DataPaths | None = None
    """None where Python hands over the data themselves."""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, content: Any) -> Any:
        """Give a file of version 1 that version's defaults, so that a stored analysis keeps its meaning."""
        if not isinstance(content, dict) or content.get("format_version") != 1:
            return content
        if isinstance(data := content.get("data"), dict):
            data = dict(data)
            if isinstance(estimation := data.get("estimation", {}), dict):
                data["estimation"] = {"non_steady_state": False} | estimation
            if isinstance(space := data.get("space"), dict):
                data["space"] = {"transforms": []} | space
        return content | {"format_version": 2, "data": data}

    def as_json(self) -> dict[str, Any]:
        """Every setting, in the form that people write."""
        settings = self.model_dump(mode="json", exclude_none=True)
        if self.data:  # few import options apply to any one format
            given = self.data.model_dump(mode="json", exclude_defaults=True)
            settings["data"] = {"path": given["path"]} | given
        if self.classes:
            settings["classes"] = conditions_by_class(self.classes)
        return {name: settings[name] for name in ("format_version", "data") if name in settings} | settings

    def with_absolute_paths(self, folder: Path, except_images: Container[str] = ()) -> Self:
        """Relative ones start in `folder`."""

        def absolute(path: str) -> str:
            return str(resolve_path(folder, path))

        def absolute_image(image: ImageReference) -> ImageReference:
            if isinstance(image, dict):
                return {subject: absolute(path) for subject, path in image.items()}
            return image if image in except_images else absolute(image)

        file = self.with_images(absolute_image)
        data, design, regions = file.data, file.design, file.regions
        data = data and data.with_absolute_paths(folder)
        if isinstance(design.table, str):
            design = design.model_copy(update={"table": absolute(design.table)})
        if isinstance(regions, Roi) and isinstance(regions.names, str):
            regions = regions.model_copy(update={"names": absolute(regions.names)})
        if similarity := file.similarity:
            models = [
                model.model_copy(update={"matrix": absolute(model.matrix)})
                if isinstance(model, Given) and isinstance(model.matrix, str)
                else model
                for model in similarity.models
            ]
            similarity = similarity.model_copy(update={"models": models})
        return file.model_copy(update={"data": data, "design": design, "regions": regions, "similarity": similarity})


def read_analysis_file(path: Path) -> AnalysisFile:
    """With its paths as they are written."""
    return parse_settings(AnalysisFile, read_json(path))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise make_input_error(
            "missing_file", f"{path} cannot be opened: {error.strerror}.", "Check the path."
        ) from error
    except (ValueError, RecursionError) as error:
        raise make_input_error(
            "bad_analysis", f"{path.name} is not valid JSON: {error}.", "Check its commas, quotes and backslashes."
        ) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        if key in content:
            raise make_input_error(
                "bad_analysis", f"The analysis file gives “{key}” twice in one place.", "Remove one."
            )
        content[key] = value
    return content
