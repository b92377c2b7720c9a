"""The RDMs of several subjects' results together: their mean, each one's model fits, and the noise ceiling."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.phrases import format_quoted_list
from decodelab.results.files import ANALYSIS_FILE, MODELS_FILE
from decodelab.results.summary import Summary
from decodelab.results.tables import read_table
from decodelab.similarity.comparison import FEWEST_CELLS, Comparison, compare, noise_ceiling
from decodelab.similarity.measures import MODEL_FIT

type Values = NDArray[np.float64]

_RDMS_FILE = "rdm.tsv"


@dataclass(frozen=True)
class RegionAcrossSubjects:
    """Over the pairs of conditions that all of these subjects have a distance for, and all models."""

    subjects: list[str]
    mean_rdm: pd.DataFrame
    models: list[str]
    fits: Values
    """(subject, model)"""
    ceiling: tuple[float, float] | None
    """A regression has none."""


class SubjectRdms:
    def __init__(self, folders: Mapping[str, Path]) -> None:
        """By subject. Each is the result of the same similarity analysis of named regions."""
        if len(folders) < 2:
            raise make_input_error(
                "too_few_subjects", "It takes the results of two subjects or more.", "Analyse more subjects."
            )
        self._folders = folders
        self._summaries = {name: Summary.read(folder) for name, folder in folders.items()}
        (first, settings), *others = [(name, self._settings(name)) for name in folders]
        for name, own in others:
            if differing := [key for key in settings | own if own.get(key) != settings.get(key)]:
                message = f"The results of “{first}” and “{name}” differ in their {format_quoted_list(differing)}."
                raise make_input_error("other_analysis", message, "Run the same analysis on each subject.")
        self.comparison: Comparison = settings["comparison"]
        self._model_names: list[str] = settings["models"]

    def of(self, set_name: str, region: str) -> RegionAcrossSubjects | None:
        """None unless two subjects have distances there."""
        tables = {name: own[set_name, region] for name, own in self._rdms.items() if (set_name, region) in own}
        tables = {name: table for name, table in tables.items() if table["value"].notna().any()}
        if len(tables) < 2:
            return None
        first = next(iter(tables.values()))
        pairs = _by_pair(first).index
        rdms = np.array([_by_pair(table).reindex(pairs) for table in tables.values()])
        models = np.array([self._models(name, set_name, pairs) for name in tables])
        cells = ~np.isnan(rdms).any(axis=0) & ~np.isnan(models).any(axis=(0, 1))
        fits, ceiling = np.full(models.shape[:2], np.nan), None
        if cells.sum() >= FEWEST_CELLS:
            if self._model_names:
                own = zip(rdms[:, None, cells], models[..., cells], strict=True)
                fits = np.vstack([compare(rdm, of_subject, self.comparison) for rdm, of_subject in own])
            if self.comparison != "regression":
                ceiling = noise_ceiling(rdms[:, cells], self.comparison)
        mean_rdm = first[["first", "second"]].assign(value=rdms.mean(axis=0))
        return RegionAcrossSubjects(list(tables), mean_rdm, self._model_names, fits, ceiling)

    def noise_ceilings(self) -> pd.DataFrame:
        """As rows of `scores.tsv`."""
        rows = [
            ("", *place, f"noise_ceiling_{bound}", value)
            for place in dict.fromkeys(place for own in self._rdms.values() for place in own)
            if (group := self.of(*place)) and group.ceiling
            for bound, value in zip(("lower", "upper"), group.ceiling, strict=True)
        ]
        return pd.DataFrame(rows, columns=["subject", "set", "region", "measure", "value"]).astype({"value": float})

    def _settings(self, subject: str) -> dict[str, Any]:
        """What must be the same for all."""
        summary, folder = self._summaries[subject], self._folders[subject]
        analysis = json.loads((folder / ANALYSIS_FILE).read_bytes())
        if _RDMS_FILE not in summary.files or analysis["similarity"].get("between") == "samples":
            message = f"The result of “{subject}” has no RDMs between conditions in ROIs or the whole brain."
            raise make_input_error("no_rdm", message, "Run such a similarity analysis.")
        models = [measure.member for measure in summary.measures if measure.family == MODEL_FIT.label]
        shared = {key: analysis["similarity"][key] for key in ("distance", "comparison")}
        return shared | {"models": models, "noise estimate": summary.noise, "scaling": analysis["scaling"]}

    @cached_property
    def _rdms(self) -> dict[str, dict[Any, pd.DataFrame]]:
        return {name: _parts(folder / _RDMS_FILE, ["set", "region"]) for name, folder in self._folders.items()}

    @cached_property
    def _model_tables(self) -> dict[str, dict[Any, pd.DataFrame]]:
        return {name: _parts(folder / MODELS_FILE, ["comparison", "model"]) for name, folder in self._folders.items()}

    def _models(self, subject: str, set_name: str, pairs: pd.Index) -> Values:
        """Each subject's own, which may come from their ratings."""
        comparison = next(each.comparison for each in self._summaries[subject].sets if each.name == set_name)
        own = [_by_pair(self._model_tables[subject][comparison, name]).reindex(pairs) for name in self._model_names]
        return np.reshape(own, (len(own), len(pairs)))


def _parts(path: Path, keys: list[str]) -> dict[Any, pd.DataFrame]:
    return dict(iter(read_table(path).astype({"value": float}).groupby(keys, sort=False)))


def _by_pair(cells: pd.DataFrame) -> pd.Series[float]:
    """Subjects may list their conditions in different orders."""
    pairs = np.sort(cells[["first", "second"]].to_numpy(), axis=1)
    return pd.Series(cells["value"].to_numpy(), pd.MultiIndex.from_arrays(list(pairs.T)))
