"""Model RDMs: what a theory says about the distances."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, model_validator
from scipy.spatial.distance import pdist

from decodelab.design.columns import Columns
from decodelab.design.design import Design
from decodelab.findings import make_input_error
from decodelab.io.rdm_files import NamedRdm, read_rdms, validate_rdm
from decodelab.limits import MAX_MODEL_RDMS, MAX_RDM_ITEMS
from decodelab.names import unique
from decodelab.phrases import format_list, format_quoted_list
from decodelab.settings import Name, Number, OneOrMore, Settings, parse_settings, setting
from decodelab.similarity.items import Items

type Values = NDArray[np.float64]


@dataclass(frozen=True)
class Table:
    """The sample table, by the items of an RDM."""

    columns: Columns
    design: Design
    items: Items

    def means(self, column: str) -> Values:
        numbers = self.columns.all_numbers(column, self.design.samples)
        return np.bincount(self.items.of_sample, numbers) / np.bincount(self.items.of_sample)

    def levels(self, column: str) -> list[list[str]]:
        """All that each item's samples have."""
        levels = pd.Series(self.columns.levels(column, self.design.samples), dtype=object)
        return levels.groupby(self.items.of_sample).unique().map(list).tolist()


class ModelRdm(Settings, frozen=True):
    name: Name | None = setting(None, "Name", "For maps and tables.")

    @abstractmethod
    def distances(self, table: Table) -> Values:
        """For each cell; NaN where the model says nothing."""

    @abstractmethod
    def usual_name(self) -> str: ...


class Category(ModelRdm, frozen=True, title="Same or different category"):
    """0 between conditions that have the same value in a column, and 1 between the others."""

    kind: Literal["category"]
    column: Name = setting(..., "Column of categories", "Add one below if the table has none.", control="column")

    def distances(self, table: Table) -> Values:
        levels = table.levels(self.column)
        for name, own in zip(table.items.names, levels, strict=True):
            if len(own) > 1:
                message = f"The samples of “{name}” differ in “{self.column}”: they have {format_quoted_list(own, 4)}."
                raise make_input_error(
                    "bad_model", message, "Choose another column, or take distances between samples."
                )
        return pdist(np.unique(levels, return_inverse=True)[1].reshape(-1, 1), "hamming")

    def usual_name(self) -> str:
        return self.column


class Difference(ModelRdm, frozen=True, title="Difference in a number"):
    """How far apart two conditions are in a column of numbers. A condition has the mean of its samples."""

    kind: Literal["number"]
    column: Name = setting(..., "Column of numbers", "Add one below if the table has none.", control="column")

    def distances(self, table: Table) -> Values:
        return pdist(table.means(self.column)[:, None], "cityblock")

    def usual_name(self) -> str:
        return self.column


class Features(ModelRdm, frozen=True, title="Distance of feature vectors"):
    """Several columns of numbers, such as ratings, describe each condition. They are used unscaled."""

    kind: Literal["features"]
    columns: OneOrMore[Name] = setting(..., "Columns of features", "Each holds numbers.", control="columns")
    metric: Literal["euclidean", "correlation", "cosine"] = setting(
        "euclidean",
        "Distance of the features",
        "Between two conditions' vectors.",
        options={"euclidean": "Euclidean", "correlation": "Correlation", "cosine": "Cosine"},
    )

    def distances(self, table: Table) -> Values:
        distances = pdist(np.column_stack([table.means(column) for column in self.columns]), self.metric)
        if np.isnan(distances).any():
            message = (
                f"The {self.metric} distance of {format_quoted_list(self.columns, 4)} is undefined for some conditions."
            )
            raise make_input_error("bad_model", message, "Choose the Euclidean distance, or more columns.")
        return distances

    def usual_name(self) -> str:
        return format_list(self.columns, 3)


class Matrix(Settings, frozen=True):
    conditions: Annotated[list[Name], Field(min_length=2, max_length=MAX_RDM_ITEMS)]
    distances: list[list[Annotated[Number, Field(ge=-1e100, le=1e100)] | None]]
    """Square, in the order of `conditions`. A pair that is null on both sides is left out."""

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if {len(self.distances), *map(len, self.distances)} != {len(self.conditions)}:
            raise ValueError("“distances” needs a row and a column for each of “conditions”")
        return self


class Given(ModelRdm, frozen=True, title="Painted or uploaded"):
    """A distance for each pair of conditions, found by their names."""

    kind: Literal["matrix"]
    matrix: Matrix | Name = setting(..., "Distances", "Larger is more different.", control="rdm")

    @classmethod
    def of(cls, rdm: NamedRdm) -> Given:
        distances = np.where(np.isnan(rdm.distances), np.array(None), rdm.distances).tolist()
        matrix = {"conditions": rdm.conditions, "distances": distances}
        return parse_settings(cls, {"kind": "matrix", "name": rdm.name[:500], "matrix": matrix})

    def distances(self, table: Table) -> Values:
        if isinstance(self.matrix, str):
            raise make_input_error("bad_setting", "A model RDM cannot be named by a path here.", "Upload it.")
        name = self.name or self.usual_name()
        rdm = validate_rdm(name, self.matrix.conditions, np.array(self.matrix.distances, float))
        known = {text.casefold(): at for at, text in enumerate(rdm.conditions)}
        known |= {text: at for at, text in enumerate(rdm.conditions)}
        labels = pd.Series(table.design.labels).groupby(table.items.of_sample).first()
        rows = {}
        for item, (label, conditions) in enumerate(zip(labels, table.levels("condition"), strict=True)):
            own = [*conditions * (len(conditions) == 1), table.design.classes[label]]
            spellings = [spelling for text in own for spelling in (text, text.casefold())]
            rows[own[-1], item] = next((known[text] for text in spellings if text in known), None)
        if lacking := dict.fromkeys(class_name for (class_name, _), row in rows.items() if row is None):
            raise make_input_error(
                "bad_model",
                (
                    f"The model RDM “{name}” lacks {format_quoted_list(lacking)}: "
                    f"it has {format_quoted_list(rdm.conditions)}."
                ),
                "Name its rows as the conditions are named (in a MAT file, in a cell array “conditions”).",
            )
        order = np.array(list(rows.values()))
        return rdm.distances[order[table.items.pairs[0]], order[table.items.pairs[1]]]

    def usual_name(self) -> str:
        return "painted"


AnyModelRdm = Annotated[Category | Difference | Features | Given, Field(discriminator="kind")]


def read_model_file(path: Path) -> list[Given]:
    rdms = read_rdms(path)
    if len(rdms) > MAX_MODEL_RDMS:
        message = f"{path.name} holds {len(rdms):,} RDMs; the limit is {MAX_MODEL_RDMS} models."
        raise make_input_error("too_large", message, "Save the wanted ones by themselves.")
    return [Given.of(rdm) for rdm in rdms]


def with_matrix_read(model: AnyModelRdm) -> list[AnyModelRdm]:
    """A path stands for the RDM of that name in the file, or else for all in it."""
    if not (isinstance(model, Given) and isinstance(model.matrix, str)):
        return [model]
    path = Path(model.matrix)
    found: list[AnyModelRdm] = [*read_model_file(path)]
    if not model.name:
        return found
    if len(found) > 1 and not (named := [each for each in found if each.name == model.name]):
        message = f"{path.name} has no RDM called “{model.name}”."
        raise make_input_error("bad_model", message, f"It has {format_quoted_list(each.name for each in found)}.")
    return named if len(found) > 1 else [found[0].model_copy(update={"name": model.name})]


def model_names(models: list[AnyModelRdm]) -> list[str]:
    taken = {model.name.casefold() for model in models if model.name}
    return [model.name or unique(model.usual_name(), taken) for model in models]


def model_distances(models: list[AnyModelRdm], table: Table) -> Values:
    """(model, cell). Rounded, so that distances which are equal on paper are tied in rank."""
    distances = np.array([model.distances(table) for model in models]).reshape(len(models), table.items.n_cells)
    largest = np.nanmax(np.abs(distances), axis=1, keepdims=True, initial=1e-200)
    unit = 10 ** np.ceil(np.log10(largest))
    return (distances / unit).round(12) * unit
