"""What computing some regions gives: arrays by name, with a row for each region or for each voxel of a map."""

from typing import Any

from numpy.typing import NDArray

type Outputs = dict[str, NDArray[Any]]

REGIONS = "regions"
# With a space, so that no measure is called the same.
PREDICTED, DECISION_VALUE = "the predicted", "the decision value"
ONLY_ANSWER = "the only answer"
"""The class that a region gave every test sample, or −1."""
HITS = "the hits"
"""In how many regions each prediction was right. It has a row for each block of regions."""


def null_key(result_set: int, name: str) -> str:
    """Of a measure's scores under all labellings, which go to disk chunk by chunk."""
    return f"null {key(result_set, name)}"


def p_key(result_set: int, name: str) -> str:
    return f"p {key(result_set, name)}"


def key(result_set: int, name: str) -> str:
    return f"{result_set} {name}"
