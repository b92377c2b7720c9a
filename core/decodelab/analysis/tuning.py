"""The grid of settings that a nested search tries."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod

from pydantic import ValidationError

from decodelab.decoding.models.base import Model
from decodelab.decoding.solver import Candidate
from decodelab.decoding.steps.selection import Selection
from decodelab.limits import MAX_CANDIDATES
from decodelab.phrases import format_quoted_list

type Tuning = Mapping[str, Sequence[float]]


def check_grid(model: Model, grid: Tuning, selection: list[Selection]) -> None:
    if unknown := grid.keys() - model.parameters:
        raise ValueError(
            f"“tuning” can vary {format_quoted_list(model.parameters) or 'nothing'} here, "
            f"not {format_quoted_list(unknown)}"
        )
    if prod([len(values) for values in grid.values()] + [len(stage.keep) for stage in selection]) > MAX_CANDIDATES:
        raise ValueError(f"a nested search may try at most {MAX_CANDIDATES:,} combinations")
    for name, values in grid.items():
        for value in values:
            try:
                _changed(model, {name: value})
            except ValidationError as error:
                raise ValueError(f"“{name}” cannot be {value:g}. {error.errors()[0]['msg']}") from None


def candidates(model: Model, grid: Tuning, selection: list[Selection]) -> list[Candidate]:
    """Ascending, with the model's first parameter varying fastest and the sizes slowest, as ties need it."""
    sizes = {"keep" + f" {number}" * (len(selection) > 1): stage.keep for number, stage in enumerate(selection, 1)}
    parameters = {name: sorted(set(grid[name])) for name in reversed(model.parameters) if name in grid}
    axes = sizes | parameters
    points = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    return [
        Candidate(
            _changed(model, {name: point[name] for name in parameters}),
            sizes=tuple(point[name] for name in sizes),
            choices={name: point[name] for name in [*sizes, *reversed(parameters)] if len(axes[name]) > 1},
        )
        for point in points
    ]


def _changed(model: Model, parameters: Mapping[str, float]) -> Model:
    return model.model_validate({**dict(model), **parameters})
