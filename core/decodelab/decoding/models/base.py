"""What a model provides. Its docstring is its help text in the builder."""

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import GetJsonSchemaHandler

from decodelab.decoding.paths.base import SolverPath
from decodelab.decoding.paths.general import takes_weights
from decodelab.decoding.task import Task
from decodelab.design.design import Design
from decodelab.settings import Predicts, Settings, setting


class Model(Settings, frozen=True):
    kind: str

    predicts: ClassVar[Predicts] = "classes"
    fits_pairs: ClassVar[bool] = False
    """Whether each pair of classes gets an estimator of its own, whose labels say if a sample is of the first."""
    gives_log_odds: ClassVar[bool] = False
    """Whether the differences between its scores for two classes are that, so that there are probabilities."""

    @abstractmethod
    def estimator(self) -> Any:
        """A new scikit-learn classifier, or a regressor if it `predicts` values."""

    def wording(self) -> str:
        """As the subject of a sentence: "a linear support vector machine"."""
        return f"the model “{self.model_config.get('title') or self.kind}”"

    @property
    def parameters(self) -> list[str]:
        """The numeric settings that apply, which a nested search can vary."""
        return [
            name
            for name, field in type(self).model_fields.items()
            if isinstance(getattr(self, name), int | float | None)
            and field.annotation is not bool
            and not self.unmet_condition(name)
        ]

    @property
    def is_linear(self) -> bool:
        """Whether the fitted estimator has `coef_`, so that there are weights and patterns."""
        return False

    @property
    def can_weigh_classes(self) -> bool:
        return takes_weights(self.estimator())

    def obstacle(self, design: Design) -> str | None:
        """Why it cannot be trained in this design."""
        return None

    def fast_path(self, task: Task) -> SolverPath | None:
        return None

    def seconds_per_fit(self, n_samples: int, n_features: int) -> float:
        """A rough estimate for `estimator`."""
        return 6e-4 + 1e-8 * n_samples * n_features + 1e-9 * n_samples**3

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        described = handler(schema)
        handler.resolve_ref_schema(described)["x-predicts"] = cls.predicts
        return described


class BuiltIn(Model, frozen=True):
    @property
    def can_weigh_classes(self) -> bool:
        """Said outright, so that planning need not import scikit-learn."""
        return True


def cost_setting() -> Any:
    return setting(
        1,
        "Cost of errors (C)",
        "Smaller values allow more errors on the training samples, for a simpler model.",
        depth="advanced",
        ge=1e-6,
        le=1e6,
    )


def penalty_setting(**conditions: list[Any]) -> Any:
    return setting(
        "l2",
        "Penalty",
        "L2 uses every voxel a little. L1 gives most voxels a weight of 0.",
        options={"l2": "L2", "l1": "L1 (sparse)"},
        depth="advanced",
        when=conditions,
    )
