"""The options of an import. Most data need none."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool, StringConstraints, field_validator

from decodelab.findings import InputError, error
from decodelab.io.entities import ENTITY_NAMES
from decodelab.io.tables.options import TableOptions
from decodelab.limits import MAX_CORRECTIONS
from decodelab.settings import Name, Number, OneOrMore, Settings, setting

ESTIMATION_LABELS = {
    "glm_run": "GLM: each condition in each run",
    "glm_trial": "Least squares all (LSA)",
    "glm_separate": "Least squares separate (LSS)",
    "volume": "One volume for each trial",
    "window": "The mean of a window for each trial",
}
_GLM = {"method": ["glm_run", "glm_trial", "glm_separate"]}


class Estimation(Settings, frozen=True):
    method: Literal["glm_run", "glm_trial", "glm_separate", "volume", "window"] = setting(
        "glm_run",
        "Patterns",
        "How patterns are taken from the time series.",
        options=ESTIMATION_LABELS,
        option_help={
            "glm_run": "The least noisy patterns, and the usual choice.",
            "glm_trial": "One model with a regressor for each trial. Noisy if trials are less than 6 s apart.",
            "glm_separate": "A model for each trial against the other trials. For fast designs.",
            "volume": "The volume nearest to the onset plus the delay. Only for slow designs.",
            "window": "The mean of the volumes from the onset plus the delay. For blocks.",
        },
    )
    delay_seconds: Number = setting(
        5, "Delay (s)", "Of the response after the onset.", when={"method": ["volume", "window"]}, ge=0, le=100
    )
    window_seconds: Number | None = setting(
        None, "Window (s)", "If empty, each trial's duration.", when={"method": ["window"]}, gt=0, le=1000
    )
    derivative: StrictBool = setting(
        False, "Temporal derivative", "Allows for responses that come a little early or late.", when=_GLM
    )
    confounds: Annotated[list[Name], Field(max_length=500)] = setting(
        ["motion"],
        "Confounds",
        "Columns of each run's confound or motion file. “motion” is the six parameters, if there is such a file.",
        control="patterns",
    )
    baseline: Annotated[list[Name], Field(max_length=500)] = setting(
        ["rest"], "Baseline conditions", "These get no regressor and no pattern.", control="patterns"
    )
    onset_unit: Literal["seconds", "milliseconds", "scans"] = setting(
        "seconds",
        "Unit of onsets",
        "Of onsets and durations in events tables. Scans count from 0.",
        options={"seconds": "Seconds", "milliseconds": "Milliseconds", "scans": "Scans"},
        depth="advanced",
    )
    duration_seconds: Number | None = setting(
        None,
        "Missing durations (s)",
        "The duration of events for which the table gives none. 0 is an impulse.",
        depth="advanced",
        ge=0,
        le=1000,
    )
    accept_timing: StrictBool = setting(
        False,
        "The timing is correct",
        "Accept events that overrun their run or end long before it, as after an aborted run.",
        depth="advanced",
    )
    non_steady_state: StrictBool = setting(
        True,
        "Model non-steady-state volumes",
        "Adds a regressor for each initial volume that fMRIPrep flags in its confounds.",
        depth="advanced",
    )
    shift_seconds: Number = setting(
        0,
        "Shift onsets (s)",
        "Added to every onset: negative if first volumes were dropped, or if onsets already allow for the delay.",
        depth="advanced",
        ge=-1000,
        le=1000,
    )
    tr_seconds: Number | None = setting(
        None, "Repetition time (s)", "If empty, from the JSON file or the image.", depth="advanced", ge=0.05, le=30
    )
    drift: Literal["cosine", "linear", "none"] = setting(
        "cosine",
        "Drift",
        "Slow changes that are removed within each run.",
        options={"cosine": "High-pass", "linear": "Linear", "none": "None"},
        depth="advanced",
    )
    cutoff_seconds: Number = setting(
        128, "Cut-off (s)", "Slower changes are removed.", when={"drift": ["cosine"]}, depth="advanced", ge=10, le=10**5
    )
    unit: Literal["percent", "z", "raw"] = setting(
        "percent",
        "Unit",
        "Of each voxel within each run: percent of its mean, or its standard deviations after removing drift.",
        options={"percent": "Percent", "z": "z-score", "raw": "As it is"},
        depth="advanced",
    )
    noise: Literal["ols", "ar1"] = setting(
        "ols",
        "Noise model",
        "AR(1) allows for noise that carries over from one volume to the next.",
        options={"ols": "Independent", "ar1": "AR(1)"},
        when=_GLM,
        depth="advanced",
    )

    @property
    def is_customized(self) -> bool:
        """Whether a setting implies time series. Files of format version 1 have `non_steady_state` off for any data."""
        return self != Estimation(non_steady_state=self.non_steady_state)

    @property
    def is_glm(self) -> bool:
        return self.method in _GLM["method"]


EntityValue = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00]*$"),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
]
"""An empty value means that a path does not have the entity."""


class FileCorrection(Settings, frozen=True):
    """What the user says about a file, in place of what its path says."""

    role: Literal["series", "betas", "events", "confounds", "mask", "unused"] | None = setting(
        None, "Role", "What the file holds."
    )
    subject: Name | None = setting(None, "Subject", "The subject that the file belongs to.")
    session: EntityValue | None = setting(None, "Session", "Its session.")
    task: EntityValue | None = setting(None, "Task", "Its task.")
    run: Annotated[int, Field(strict=True, ge=0, le=999_999)] | None = setting(
        None, "Run", "Its run, numbered as in the names of the data files."
    )

    @property
    def entities(self) -> dict[str, str]:
        return {name: str(value) for name, value in self if name != "role" and value is not None}


class FileOptions(Settings, frozen=True):
    """The options that select files and say what they are."""

    entities: dict[str, OneOrMore[EntityValue]] = setting(
        {}, "Entities", "The values of BIDS entities to select, such as a task, session or space."
    )
    files: Annotated[dict[Name, FileCorrection], Field(max_length=MAX_CORRECTIONS)] = setting(
        {}, "Corrections of the manifest", "By path from the data's directory, with * for any text."
    )
    containing: Name | None = setting(
        None, "Only paths that contain", "To choose one of several models.", depth="basic"
    )
    subject_directories: StrictBool = setting(
        False,
        "Directories hold different subjects",
        "Files in different directories are of different people, even if they have the same id.",
        depth="basic",
    )
    runs_in_order: StrictBool = setting(
        False,
        "Files are runs, in order of name",
        "Files without a run number are one subject's runs, and not versions of the same run.",
        depth="basic",
    )

    @field_validator("entities")
    @classmethod
    def _normalize_entity_names(cls, entities: dict[str, list[str]]) -> dict[str, list[str]]:
        aliases = {"sub": "subject", "ses": "session"}
        entities = {aliases.get(name.lower(), name.lower()): values for name, values in entities.items()}
        if unknown := [name for name in entities if name not in ENTITY_NAMES]:
            raise ValueError(f"“{unknown[0]:.40}” is no entity; use one of {', '.join(ENTITY_NAMES)}")
        return entities


class ImportOptions(FileOptions, TableOptions, frozen=True):
    name_rule: Name | None = setting(
        None,
        "Rule for the file names",
        "Write a name with {condition}, {run} and {subject} where those stand. * is any text.",
        depth="basic",
        when={"maps": [False]},
    )
    onset_column: Name | None = setting(
        None, "Column of onsets", "In events tables, if it is not called “onset”.", depth="basic", control="column"
    )
    duration_column: Name | None = setting(
        None,
        "Column of durations",
        "In events tables, if it is not called “duration”.",
        depth="basic",
        control="column",
    )
    estimation: Estimation = setting(Estimation(), "Estimation", "For time series.", depth="basic")
    values: Literal["beta", "t"] = setting(
        "beta",
        "Values",
        "t values weigh noisy voxels down, and often decode a little better.",
        options={"beta": "Betas", "t": "t values"},
        depth="basic",
    )
    feat_images: Literal["pe", "cope"] = setting(
        "pe",
        "FEAT images",
        "One for each EV, or one for each contrast that has no negative weight.",
        options={"pe": "EVs (pe)", "cope": "Contrasts (cope)"},
        depth="basic",
    )
    basis: Literal["amplitude", "column"] = setting(
        "amplitude",
        "Basis functions or FIR bins",
        "Each can be a sample of its own, with its number in the column “bin”.",
        options={"amplitude": "Amplitude only", "column": "A sample for each"},
        depth="basic",
    )
    maps: StrictBool = setting(
        False,
        "These are maps of results",
        "From another tool, for a group test: one for each subject, and any with “perm” in their names.",
        depth="basic",
    )


class ChoiceNeededError(InputError):
    """The files can be read once some options are set."""

    def __init__(
        self,
        code: str,
        message: str,
        remedy: str,
        suggested: dict[str, str | None],
        columns: list[str] | None = None,
        options: tuple[str, ...] = (),
    ) -> None:
        super().__init__([error(code, message, remedy)])
        self.suggested = suggested
        """The options that can resolve it, each with a suggested value or None."""
        self.columns = columns or []
        """The table columns that they can name."""
        self.options = options
        """Further options that apply to these files."""
