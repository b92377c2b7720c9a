"""How well RDMs agree. Each is a row of cells, none of them missing."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Comparison = Literal["spearman", "pearson", "kendall", "cosine", "regression"]
type Values = NDArray[np.float64]

FEWEST_CELLS = 3
COMPARISON_LABELS = {
    "spearman": "Spearman correlation",
    "pearson": "Pearson correlation",
    "kendall": "Kendall's tau-a",
    "cosine": "Cosine",
    "regression": "Regression",
}


def compare(rdms: Values, models: Values, comparison: Comparison) -> Values:
    """(rdm, model); NaN for an RDM that is undefined or does not vary."""
    if comparison == "kendall":
        from decodelab.kernels.kendall import tau_a

        rdms = np.ascontiguousarray(rdms)
        taus = tau_a(rdms, rdms.argsort(axis=1), _ranks(models, "dense").astype(np.intp))
        return np.where(np.ptp(rdms, axis=1, keepdims=True) > 0, taus, np.nan)
    rdms, models = normalised(rdms, comparison), normalised(models, comparison)
    return rdms @ (np.linalg.pinv(np.nan_to_num(models)) if comparison == "regression" else models.T)


def normalised(rdms: Values, comparison: Comparison) -> Values:
    """Without what the comparison is blind to, and of length 1."""
    if comparison in ("spearman", "kendall"):
        rdms = _ranks(rdms, "average")
    if comparison != "cosine":
        rdms = (rdms - rdms.mean(axis=1, keepdims=True)) * (np.ptp(rdms, axis=1, keepdims=True) > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return rdms / np.linalg.norm(rdms, axis=1, keepdims=True)


def noise_ceiling(rdms: Values, comparison: Comparison) -> tuple[float, float]:
    """How well the mean RDM of the other subjects fits each one's, and how well that of all does (Nili et al. 2014).

    The true model's mean fit is expected between the two.
    """
    own = _ranks(rdms, "average") if comparison in ("spearman", "kendall") else normalised(rdms, comparison)
    total = own.sum(axis=0, keepdims=True)
    lower = [compare(rdm[None], total - part, comparison) for rdm, part in zip(rdms, own, strict=True)]
    return float(np.mean(lower)), float(compare(rdms, total, comparison).mean())


def _ranks(rdms: Values, ties: str) -> Values:
    from scipy.stats import rankdata  # slow to import

    return rankdata(rdms, ties, axis=1)
