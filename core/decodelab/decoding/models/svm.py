"""Support vector classification and regression."""

from functools import reduce
from typing import Any, ClassVar, Literal

import numpy as np

from decodelab.decoding.models.base import BuiltIn, cost_setting, penalty_setting
from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.dual import FastSvm, Floats
from decodelab.decoding.paths.sparse import SparsePath
from decodelab.decoding.problem import Loss
from decodelab.decoding.task import Task
from decodelab.design.design import Design
from decodelab.settings import Count, Number, Predicts, setting

_KERNEL_NAMES = {"linear": "linear", "rbf": "radial", "poly": "polynomial"}


class KernelMachine(BuiltIn, frozen=True):
    kernel: Literal["linear", "rbf", "poly"] = setting(
        "linear",
        "Kernel",
        "With few samples and many voxels, a curved model rarely does better than a linear one.",
        options={"linear": "Linear", "rbf": "Radial (RBF)", "poly": "Polynomial"},
        depth="advanced",
    )
    C: Number = cost_setting()
    gamma: Number | None = setting(
        None,
        "Gamma",
        "Multiplies distances or dot products. If empty, 1 divided by the number of voxels or components.",
        depth="advanced",
        when={"kernel": ["rbf", "poly"]},
        ge=1e-12,
        le=1e6,
    )
    degree: Count = setting(3, "Degree", "Of the polynomial.", depth="advanced", when={"kernel": ["poly"]}, ge=1, le=10)
    coef0: Number = setting(
        0, "Constant", "Added before the power is taken.", depth="advanced", when={"kernel": ["poly"]}, ge=0, le=1e6
    )

    @property
    def is_linear(self) -> bool:
        return self.kernel == "linear"

    def _named(self, noun: str) -> str:
        return f"a {_KERNEL_NAMES[self.kernel]} {noun}"

    def _general_kernel(self) -> Any:
        from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

        return {
            "linear": None,
            "rbf": lambda a, b: rbf_kernel(a, b, self.gamma),
            "poly": lambda a, b: polynomial_kernel(a, b, self.degree, self.gamma, self.coef0),
        }[self.kernel]

    def _fast_svm(self, task: Task, loss: Loss) -> FastSvm:
        kernel = None if self.is_linear else self._from_products
        return FastSvm(task, loss, kernel=kernel, centres=self.kernel != "poly")

    def _from_products(self, products: Floats, n_features: Floats) -> Floats:
        scaled = products * (self.gamma or 1 / n_features)
        if self.kernel == "poly":
            return reduce(np.multiply, [scaled + self.coef0] * self.degree)  # many times faster than a power
        squares = np.diagonal(scaled, axis1=-2, axis2=-1)
        # Less 1, which changes no SVM and keeps the digits of a small gamma.
        return np.expm1(np.minimum(2 * scaled - squares[..., None] - squares[..., None, :], 0))


class Svm(KernelMachine, frozen=True, title="Support vector machine"):
    """Finds the boundary with the widest margin between the classes. The usual choice for fMRI."""

    kind: Literal["svm"]
    penalty: Literal["l2", "l1"] = penalty_setting(kernel=["linear"])

    fits_pairs: ClassVar[bool] = True

    def wording(self) -> str:
        return self._named("L1 support vector machine" if self.penalty == "l1" else "support vector machine")

    def estimator(self) -> Any:
        from sklearn.svm import LinearSVC

        from decodelab.decoding.estimators.centred import Centred
        from decodelab.decoding.estimators.libsvm import SupportVectorClassifier

        if self.penalty == "l1":
            sparse = {"penalty": "l1", "dual": False, "fit_intercept": False, "random_state": 0}
            return Centred(LinearSVC(C=self.C, tol=1e-7, max_iter=1_000_000, **sparse))
        return SupportVectorClassifier(self.C, self._general_kernel())

    def seconds_per_fit(self, n_samples: int, n_features: int) -> float:
        return (
            super().seconds_per_fit(n_samples, n_features) + (self.penalty == "l1") * 6e-9 * n_samples**2 * n_features
        )

    def fast_path(self, task: Task) -> SolverPath:
        return (
            self._fast_svm(task, Loss(self.C)) if self.penalty == "l2" else SparsePath(task, self.C, is_logistic=False)
        )


class Svr(KernelMachine, frozen=True, title="Support vector regression"):
    """Predicts a number, and ignores errors smaller than epsilon."""

    kind: Literal["svr"]
    epsilon: Number = setting(
        0.1, "Epsilon", "Errors up to this size, in the target's unit, cost nothing.", depth="advanced", ge=0, le=1e12
    )

    predicts: ClassVar[Predicts] = "values"

    def wording(self) -> str:
        return self._named("support vector regression")

    def obstacle(self, design: Design) -> str | None:
        reach = min(np.ptp(design.labels[train]) for train in design.train) / 2
        if self.epsilon >= reach:
            return f"would learn nothing: epsilon is {self.epsilon:g}, and a constant errs by at most {reach:.3g}"
        return None

    def estimator(self) -> Any:
        from decodelab.decoding.estimators.libsvm import SupportVectorRegression

        return SupportVectorRegression(self.C, self._general_kernel(), epsilon=self.epsilon)

    def fast_path(self, task: Task) -> SolverPath:
        return self._fast_svm(task, Loss(self.C, self.epsilon))


class NuSvr(KernelMachine, frozen=True, title="Nu support vector regression"):
    """Predicts a number, and finds by itself which errors are small enough to ignore. TDT's choice."""

    kind: Literal["nu_svr"]
    nu: Number = setting(
        0.5, "Nu", "At most this share of the training samples counts as errors.", depth="advanced", ge=0.001, le=1
    )

    predicts: ClassVar[Predicts] = "values"

    def wording(self) -> str:
        return self._named("nu support vector regression")

    def estimator(self) -> Any:
        from decodelab.decoding.estimators.libsvm import SupportVectorRegression

        return SupportVectorRegression(self.C, self._general_kernel(), nu=self.nu)

    def fast_path(self, task: Task) -> SolverPath:
        return self._fast_svm(task, Loss(self.C, epsilon=0, nu=self.nu))
