"""The settings of a similarity analysis and of a MANOVA."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from decodelab.decoding.steps.noise import NOISE_HELP, NOISE_LABELS
from decodelab.limits import MAX_MODEL_RDMS
from decodelab.settings import Name, Number, Settings, setting
from decodelab.similarity.comparison import COMPARISON_LABELS, Comparison
from decodelab.similarity.models import AnyModelRdm

Distance = Literal["crossnobis", "correlation", "spearman", "cosine", "euclidean", "mahalanobis", "given"]

_WHITENED = {"distance": ["crossnobis", "mahalanobis"]}


class Similarity(Settings, frozen=True):
    models: Annotated[list[AnyModelRdm], Field(max_length=MAX_MODEL_RDMS)] = setting(
        [],
        "Model RDMs",
        "What a theory says about which conditions are alike. Each gets a score for how well it fits.",
        depth="basic",
        hints={"item": "model RDM", "upload": "rdms"},
    )
    distance: Distance = setting(
        "crossnobis",
        "Distance",
        "How far apart two patterns are.",
        options={
            "crossnobis": "Crossnobis",
            "correlation": "1 − Pearson correlation",
            "spearman": "1 − Spearman correlation",
            "cosine": "1 − cosine",
            "euclidean": "Squared Euclidean",
            "mahalanobis": "Squared Mahalanobis",
            "given": "As in the uploaded RDMs",
        },
        option_help={
            "crossnobis": "Cross-validated: 0 on average where two conditions do not differ, and so at times negative.",
            "correlation": "Noise raises it, and a response that all conditions share lowers it.",
            "spearman": "The correlation of the voxels' ranks. Slower than the others.",
            "cosine": "Like correlation, but with each pattern's mean left in.",
            "euclidean": "Per voxel. Noise raises it, most for conditions with few trials.",
            "mahalanobis": "Euclidean after whitening. Noise raises it, most for conditions with few trials.",
            "given": "For a dataset of RDMs that were computed elsewhere. A subject's sessions are averaged.",
        },
        depth="usual",
    )
    between: Literal["conditions", "samples"] = setting(
        "conditions",
        "Distances between",
        "The mean patterns of the chosen conditions, or each of their samples.",
        options={"conditions": "Conditions", "samples": "Samples"},
        when={"distance": ["correlation", "spearman", "cosine", "euclidean", "mahalanobis"]},
        depth="usual",
    )
    noise: Literal["auto", "residuals", "patterns", "identity"] = setting(
        "auto",
        "Noise estimate",
        "Noisy voxels, and noise that voxels share, are weighed down.",
        options=NOISE_LABELS | {"identity": "None"},
        option_help=NOISE_HELP | {"identity": "All voxels count alike, and distances are in the unit of the betas."},
        when=_WHITENED,
        depth="usual",
    )
    shrinkage: Number | None = setting(
        None,
        "Shrinkage of the noise",
        "1 uses each voxel's variance only. If empty, it is estimated in each region.",
        when={"noise": ["auto", "residuals", "patterns"]},
        depth="advanced",
        ge=1e-6,
        le=1,
    )
    comparison: Comparison = setting(
        "spearman",
        "Compare with models by",
        "The diagonal never counts.",
        options=COMPARISON_LABELS,
        option_help={
            "spearman": "Asks only that a model puts the distances in the right order.",
            "pearson": "Asks that the distances follow a model along a straight line.",
            "kendall": "The fairest for ranking models of which some predict ties, as categories do.",
            "cosine": "Also rises where all distances merely exceed 0, so it does not show structure by itself.",
            "regression": "All models at once. Each standardised slope is what that model adds to the others.",
        },
        depth="usual",
    )

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [model.name.casefold() for model in self.models if model.name]
        if len(set(names)) < len(names):
            raise ValueError("two models have the same name")
        return self

    @property
    def is_whitened(self) -> bool:
        return self.distance in _WHITENED["distance"]


class Manova(Settings, frozen=True):
    factors: Annotated[list[Name], Field(max_length=4)] = setting(
        [],
        "Factors",
        "Columns of the sample table. Each main effect and interaction gets a score. "
        "With none, the effect is any difference between the conditions.",
        control="columns",
        depth="basic",
    )
    shrinkage: Number = setting(
        0,
        "Shrinkage of the noise",
        "Towards each voxel's variance alone. It steadies large regions, but real effects then come out biased.",
        depth="advanced",
        ge=0,
        le=1,
    )
