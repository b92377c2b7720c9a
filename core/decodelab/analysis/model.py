"""The settings of an analysis, apart from where its data come from."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from decodelab.analysis.catalogue import MEASURES, MODELS, SELECTIONS
from decodelab.analysis.defaults import UNSCALED, with_defaults
from decodelab.analysis.presets import PRESET_LABELS, PRESETS
from decodelab.analysis.question import Question
from decodelab.analysis.tuning import check_grid
from decodelab.decoding.models.base import Model
from decodelab.decoding.steps.noise import NOISE_HELP, NOISE_LABELS
from decodelab.decoding.steps.nuisance import Removal
from decodelab.decoding.steps.pca import Pca
from decodelab.decoding.steps.scaling import Scaling
from decodelab.decoding.steps.selection import Selection
from decodelab.decoding.steps.selections import External
from decodelab.design.settings import DesignSettings
from decodelab.findings import make_input_error
from decodelab.inference.settings import AnyTest
from decodelab.phrases import format_quoted_list
from decodelab.regions.definitions import ImageReference, Rename
from decodelab.regions.rois import Roi, WholeBrain
from decodelab.regions.searchlight import Searchlight
from decodelab.settings import Count, Name, Number, OneOrMore, Predicts, Settings, setting
from decodelab.similarity.settings import Manova, Similarity

if TYPE_CHECKING:
    AnyModel = Model
    AnySelection = Selection
    MeasureName = str
    PresetName = str
else:
    AnyModel = Annotated[reduce(or_, MODELS.values()), Field(discriminator="kind")]
    AnySelection = Annotated[reduce(or_, SELECTIONS.values()), Field(discriminator="method")]
    MeasureName = Literal[tuple(MEASURES)]
    PresetName = Literal[tuple(PRESETS)]

_MODEL: dict[str, Any] = {"section": "Model settings and tuning"}
_STEPS: dict[str, Any] = {"section": "Scaling, PCA and selection", "sections": {"distances": "Scaling and confounds"}}
_TEST = {"section": "Statistical test"}
_DISTANCES = {"section": "Noise and solver"}
_WITH_MODEL: dict[str, list[Any]] = {"similarity": [None], "manova": [None]}
_WITHOUT_MANOVA: dict[str, list[Any]] = {"manova": [None]}


class Controls(Settings, frozen=True):
    confounds: Annotated[list[Name], Field(max_length=20)] = setting(
        [], "Also on these columns", "Such as reaction time or motion. Each is tried by itself.", control="columns"
    )


class Analysis(Question, frozen=True):
    subjects: Literal["each", "together"] = "each"
    """Whether several subjects are analysed one by one, or their samples are pooled."""
    preset: PresetName | None = setting(
        None, "Preset", "Fills in what is not given.", options=PRESET_LABELS, hints={"presets": PRESETS}, exclude=True
    )
    regions: Searchlight | Roi | WholeBrain = setting(
        ...,
        "Where",
        "The voxels that are analysed together.",
        depth="basic",
        hints={"section": "Searchlight"},
        discriminator="kind",
    )
    purpose: Literal["interpretation", "prediction"] = setting(
        "interpretation",
        "Purpose",
        "It sets the advice and the wording, and changes no number.",
        options={"interpretation": "Interpretation", "prediction": "Prediction"},
        option_help={
            "interpretation": "To learn what the brain represents. Whatever else goes with the classes misleads.",
            "prediction": "To predict new data, by whatever works. What the model uses matters less.",
        },
        depth="basic",
        when=_WITH_MODEL,
    )
    similarity: Similarity | None = setting(
        None, "Similarity", "Instead of a model.", depth="usual", hints=_DISTANCES | {"predicts": "distances"}
    )
    manova: Manova | None = setting(
        None,
        "Cross-validated MANOVA",
        "Instead of a model.",
        depth="usual",
        hints={"section": "Noise", "predicts": "effects"},
    )
    design: DesignSettings = setting(
        DesignSettings(),
        "Design",
        "Which samples train and test.",
        depth="usual",
        hints={"section": "Samples and folds"},
    )
    model: AnyModel = setting(
        MODELS["svm"](kind="svm"),
        "Model",
        "What learns from the patterns.",
        depth="usual",
        when=_WITH_MODEL,
        hints=_MODEL,
    )
    measures: list[MeasureName] = setting(
        [],
        "Measures",
        "With none chosen: the usual ones for the question, which the description of the design names.",
        depth="usual",
        options={name: measure.label for name, measure in MEASURES.items()},
        option_help={name: measure.help for name, measure in MEASURES.items()},
        hints={"option-predicts": {name: measure.suits for name, measure in MEASURES.items()}},
        max_length=100,
    )
    test: AnyTest | None = setting(
        None, "Statistical test", "Whether scores are higher than chance would make them.", depth="usual", hints=_TEST
    )
    controls: Controls | None = setting(
        None,
        "Same-analysis controls",
        "Runs this very analysis on the order of trials and on simulated noise too, to show beside the real score.",
        depth="usual",
        when=_WITHOUT_MANOVA,
    )
    acknowledged: Annotated[list[Name], Field(max_length=100)] = Field([])
    """The codes of warnings that have been read and accepted. The report lists them."""
    per_fold: StrictBool = setting(
        False,
        "Also for each fold",
        "Gives the scores, weights and patterns of each fold by itself.",
        depth="usual",
        when=_WITH_MODEL,
    )
    tuning: dict[Name, OneOrMore[Count | Number]] = setting(
        {},
        "Values to try",
        "Nested cross-validation chooses among them in each fold, from its training samples.",
        depth="advanced",
        control="tuning",
        when=_WITH_MODEL,
        hints=_MODEL,
    )
    smoothing_mm: Number = setting(
        0,
        "Smoothing (mm)",
        "The FWHM of a Gaussian, applied within the mask first.",
        depth="advanced",
        when=_WITHOUT_MANOVA,
        hints=_STEPS,
        ge=0,
        le=50,
    )
    confounds: Annotated[list[Name], Field(max_length=100)] = setting(
        [],
        "Confounds",
        "Regressed out of every voxel, with slopes from each fold's training samples. Only linear effects go.",
        depth="advanced",
        control="columns",
        when=_WITHOUT_MANOVA,
        hints=_STEPS,
    )
    remove: Removal = setting(
        "nothing",
        "Remove from each sample",
        "For asking whether more than overall activation tells the classes apart.",
        depth="advanced",
        when=_WITHOUT_MANOVA,
        hints=_STEPS,
        options={"nothing": "Nothing", "sample_mean": "Its mean", "common_pattern": "Common pattern"},
        option_help={
            "sample_mean": "Removes a difference that is equal in all voxels of a region. Voxels differ in "
            "sensitivity, so an overall difference in activation usually remains decodable.",
            "common_pattern": "Projects out the training samples' mean pattern, and with it a difference that only "
            "scales that pattern. It needs betas against a baseline, and leaves differences of another shape.",
        },
    )
    whitening: Literal["none", "auto", "residuals", "patterns"] = setting(
        "none",
        "Whiten by the noise",
        "Weighs down noisy voxels and the noise that voxels share, as crossnobis does. It comes before scaling.",
        options={"none": "No"} | NOISE_LABELS,
        option_help=NOISE_HELP,
        depth="advanced",
        when=_WITH_MODEL,
        hints=_STEPS,
    )
    scaling: Scaling = setting(
        Scaling(),
        "Scaling",
        "How voxels are made comparable.",
        depth="advanced",
        when=_WITHOUT_MANOVA,
        hints=_STEPS | {"defaults": {"distances": UNSCALED}},
    )
    pca: Pca | None = setting(
        None,
        "Principal components",
        "Replaces the voxels by their main axes of variation.",
        depth="advanced",
        when=_WITH_MODEL,
        hints=_STEPS,
    )
    selection: Annotated[list[AnySelection], Field(max_length=10)] = setting(
        [],
        "Feature selection",
        "Each stage keeps some voxels, judged on the training samples.",
        depth="advanced",
        when=_WITH_MODEL,
        hints=_STEPS,
    )
    solver: Literal["auto", "general"] = setting(
        "auto",
        "Solver",
        "Both solve the same problem. The general one takes far longer, and serves as a cross-check.",
        options={"auto": "Fastest available", "general": "General"},
        option_help={"general": "scikit-learn, or for distances plain NumPy, in one region after another."},
        depth="advanced",
        when=_WITHOUT_MANOVA,
        hints=_MODEL | {"sections": {"distances": _DISTANCES["section"]}},
    )

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_of_question(cls, given: Any) -> Any:
        return with_defaults(given) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _suits_its_model(self) -> Self:
        if self.similarity or self.manova:
            if self.target or self.preset or (self.similarity and self.manova):
                raise ValueError(
                    "“similarity” and “manova” go with “classes”, and not with “target”, a preset or each other"
                )
            return self
        if self.model.predicts != self.predicts:
            raise ValueError(f"the model “{self.model.kind}” predicts {self.model.predicts}, not {self.predicts}")
        check_grid(self.model, self.tuning, self.selection)
        return self

    @property
    def predicts(self) -> Predicts:
        if self.similarity or self.manova:
            return "distances" if self.similarity else "effects"
        return "values" if self.target else "classes"

    @property
    def noise_choice(self) -> str:
        if self.similarity:
            return self.similarity.noise if self.similarity.is_whitened else "identity"
        if self.manova:
            return "residuals"
        return "identity" if self.whitening == "none" else self.whitening

    def for_subject(self, subject: str) -> Self:
        """With that subject's images, where there is one for each or a path has `{subject}` in it."""

        def own(image: ImageReference) -> str:
            if isinstance(image, str):
                return image.replace("{subject}", subject)
            if subject not in image:
                raise make_input_error(
                    "no_image",
                    f"An image is given for {format_quoted_list(image)}, but not for “{subject}”.",
                    "Add one.",
                )
            return image[subject]

        return self.with_images(own)

    @property
    def image_references(self) -> list[str]:
        """Of an analysis `for_subject`."""
        references: dict[str, str] = {}
        self.with_images(lambda reference: references.setdefault(str(reference), ""))
        return list(references)

    def with_images(self, rename: Rename) -> Self:
        """With another reference to each image, such as an absolute path for a relative one."""
        regions = self.regions
        if isinstance(regions, Roi):
            rois = [roi.with_images(rename) for roi in regions.rois]
            regions = regions.model_copy(update={"labels": regions.labels and rename(regions.labels), "rois": rois})
        elif isinstance(regions, Searchlight) and regions.centres:
            regions = regions.model_copy(update={"centres": rename(regions.centres)})
        selection = [
            stage.model_copy(update={"images": [*map(rename, stage.images)]}) if isinstance(stage, External) else stage
            for stage in self.selection
        ]
        return self.model_copy(update={"regions": regions, "selection": selection})
