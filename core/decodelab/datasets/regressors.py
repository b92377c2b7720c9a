"""Statistics of each sample's GLM regressor: the variance of its estimate and the timing of its trials."""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel


class Regressor(BaseModel, frozen=True):
    variance: float
    """The variance of the estimate, in a unit that is common to the samples of one subject."""
    inflation: float = 1
    """The variance inflation factor, from collinearity with the other regressors."""
    centre: float
    spread: float
    """The mean and the standard deviation of the response's time, in volumes."""
    n_trials: int | None = None


def describe_regressors(
    design: NDArray[np.floating],
    columns: list[int],
    n_trials: list[int] | None = None,
    variances: NDArray[np.floating] | None = None,
) -> list[Regressor]:
    """Describe `columns` of a design matrix. Return an empty list if one of them is zero or a value is not finite.

    Parameters
    ----------
    design : ndarray of shape (n_volumes, n_regressors)
    n_trials : list of int, optional
        One for each of `columns`.
    variances : ndarray of shape (n_regressors,), optional
        The package's own variances of the estimates, which account for its filtering and whitening.
    """
    if not (np.isfinite(design).all() and design[:, columns].any(axis=0).all()):
        return []
    norms = np.linalg.norm(design, axis=0)
    normalized = design / np.where(norms > 0, norms, 1)
    ols_variances = (
        np.diag(np.linalg.pinv(normalized.T @ normalized, rcond=1e-12, hermitian=True))[columns] / norms[columns] ** 2
    )
    variances = ols_variances if variances is None else variances[columns]
    regressors, times = [], np.arange(len(design))
    for index, column in enumerate(design[:, columns].T):
        response = column.clip(0) if column.max() > 0 else -column
        centre = np.average(times, weights=response)
        regressors.append(
            Regressor(
                variance=variances[index],
                inflation=max(1, ols_variances[index] * ((column - column.mean()) ** 2).sum()),
                centre=centre,
                spread=np.sqrt(np.average((times - centre) ** 2, weights=response)),
                n_trials=n_trials[index] if n_trials else None,
            )
        )
    return regressors


def set_unit_variances(regressors: list[Regressor]) -> list[Regressor]:
    """Adapt the regressors to t values, which are divided by their standard errors."""
    return [regressor.model_copy(update={"variance": 1.0}) for regressor in regressors]
