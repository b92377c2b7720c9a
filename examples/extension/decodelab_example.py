"""Adds a model, a measure and a method of feature selection to DecodeLab."""

from typing import Any, Literal

from decodelab.extension import Measure, Model, Selection, Training, setting


class Forest(Model, frozen=True, title="Random forest"):
    """Many decision trees vote."""

    kind: Literal["forest"]
    trees: int = setting(100, "Trees", "More are steadier, and slower.", ge=1, le=1000)

    def estimator(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.trees, random_state=0)


class Variance(Selection, frozen=True, title="Variance"):
    """Keeps the voxels that vary most. Use it without z-scaling."""

    method: Literal["variance"]

    def rank(self, training: Training) -> Any:
        return training.patterns.var(axis=0)


WORST_CLASS = Measure(
    "worst_class",
    "Worst class",
    "The accuracy of the class that is predicted worst.",
    lambda predictions: 100 * predictions.recall.min(axis=1),
)
