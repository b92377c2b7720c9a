"""Explain why no reader accepts a directory."""

from contextlib import suppress

from natsort import natsorted

from decodelab.findings import InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.formats.named_images import suggest_name_rule
from decodelab.io.images.volumes import make_surface_data_error
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.roles import MIN_RUN_VOLUMES, classify_file, is_confounds_name
from decodelab.io.tables.samples import make_header_choice_error
from decodelab.phrases import format_count, format_list, format_quoted_list

_SUPPORTED_FORMATS = (
    "Use a first level from SPM, FSL, AFNI, BrainVoyager, nilearn or GLMsingle; time series with their events; "
    "or images with a table that has the columns “condition” and “run”."
)
_ADD_TABLE = "Add a sample table with the columns “condition” and “run”."
_MAX_INSPECTED_IMAGES = 20


def make_unknown_format_error(file_index: FileIndex, options: ImportOptions) -> Exception:
    """Return the error that best says what is missing from the directory."""
    if error := _make_selection_error(file_index, options):
        return error
    if file_index.images and (error := _make_images_error(file_index, options)):
        return error
    files = [path for path in file_index.files if file_index.is_selected(path)]
    if broken := natsorted(map(file_index.get_relative_path, filter(file_index.is_image, file_index.broken_links))):
        message = f"The target of {format_count(len(broken), 'link')} is missing: {format_list(broken, 4)}."
        return make_input_error("missing_content", message, "Fetch the content, for example with “datalad get”.")
    if surfaces := list(filter(file_index.is_surface, files)):
        return make_surface_data_error(surfaces[0])
    if any(path.name.startswith("TYPE") and path.suffix == ".npy" for path in files):
        message = "GLMsingle's .npy files are Python pickles, which can run any code and are never opened."
        return make_input_error("pickled", message, "Run GLMsingle with wanthdf5 = 1.")
    if bricks := [path for path in files if ".BRIK" in path.suffixes]:
        return make_input_error("missing_file", f"{bricks[0].name} lacks its HEAD file.", "Keep both in one folder.")
    if any(
        path.suffix.lower() in (".tsv", ".prt") and classify_file(path, file_index, options) == "events"
        for path in files
    ):
        message = "There are events, but no time series."
        return make_input_error("no_images", message, "Add each run's preprocessed 4D image.")
    if matrices := [path.name for path in files if path.suffix.lower() in (".mat", ".h5", ".hdf5")]:
        message = f"There is no model and no matrix of patterns in {format_list(matrices, 4)}."
        remedy = (
            "Patterns are found in a variable called Y, patterns, betas or data, with condVec and partVec or a table."
        )
        return make_input_error("unknown_format", message, remedy)
    tables = list(filter(file_index.is_table, files))
    if not any(map(is_confounds_name, files)) and (error := make_header_choice_error(tables, options)):
        return error
    message = (
        f"{file_index.only.name} is in no known format."
        if file_index.only
        else "The folder holds neither a model nor any images."
    )
    return make_input_error("unknown_format", message, _SUPPORTED_FORMATS)


def _make_selection_error(file_index: FileIndex, options: ImportOptions) -> Exception | None:
    data_files = list(filter(file_index.is_image, file_index.files)) or file_index.files
    if any(map(file_index.is_selected, data_files)) or not (options.entities or options.containing):
        return None
    if options.containing and not any(
        options.containing.lower() in file_index.get_relative_path(path).lower() for path in data_files
    ):
        message = f"No path of a model or image contains “{options.containing}”."
        return ChoiceNeededError("unknown_format", message, "Change or remove that (containing).", {"containing": None})
    available = {
        name: natsorted({file_index.parse(path).entities.get(name, "") for path in data_files} - {""})
        for name in options.entities
    }
    requested = format_list(f"{name} {format_quoted_list(values)}" for name, values in options.entities.items())
    choices = "; ".join(f"{name}: {format_quoted_list(values) or 'none'}" for name, values in available.items())
    message = f"No data file has {requested}. The paths have these values. {choices}."
    return ChoiceNeededError("unknown_format", message, "Select among them (entities).", {"entities": None})


def _make_images_error(file_index: FileIndex, options: ImportOptions) -> Exception | None:
    roles = {path: classify_file(path, file_index, options) for path in file_index.images[: 10 * _MAX_INSPECTED_IMAGES]}
    has_data = any(role in ("series", "betas") for role in roles.values())
    if not has_data and any(
        file_index.is_surface(path) or path in file_index.broken_links for path in file_index.all_files
    ):
        return None
    images = []
    for path in sorted(roles, key=lambda path: roles[path] not in ("series", "betas"))[:_MAX_INSPECTED_IMAGES]:
        with suppress(InputError):
            images.append(file_index.open(path))
    first = images[0] if images else file_index.open(file_index.images[0])
    tables = [path for path in file_index.tables if not file_index.only and not is_confounds_name(path)]
    events = [path for path in tables if classify_file(path, file_index, options) == "events"]
    if events and roles[first.path] == "betas":
        return ChoiceNeededError(
            "unclear_role",
            f"By its name, {first.path.name} holds betas, to which the onsets in {events[0].name} do not apply.",
            f"{_ADD_TABLE} If it is a time series, give it the role “series” in the manifest (files).",
            {"files": None},
        )
    if (len(images) > 1 or first.n_volumes > 1) and (error := make_header_choice_error(tables, options)):
        if roles[first.path] == "series":
            error.suggested |= dict.fromkeys(["onset_column", "duration_column"])
            remedy = (
                f"{error.findings[0].remedy} If it lists the events of a time series, name its onsets (onset_column)."
            )
            error.findings[0] = error.findings[0].model_copy(update={"remedy": remedy})
        return error
    if stacks := [image for image in images if image.n_volumes >= MIN_RUN_VOLUMES and not image.labels]:
        message = f"Nothing says which condition and run each volume of {stacks[0].path.name} is."
        if any("perm" in image.path.name.lower() for image in stacks):
            return ChoiceNeededError("no_table", message, "Say that these are maps of results (maps).", {"maps": None})
        remedy = f"For a time series, add its events (BIDS events.tsv, or PRT). For betas: {_ADD_TABLE}"
        return make_input_error("no_table", message, remedy)
    if first.n_volumes > 1 and all(image.labels for image in images):
        message = (
            f"{first.path.name} holds no estimates of conditions: "
            f"its volumes are {format_quoted_list(first.labels or [], 4)}."
        )
        return make_input_error(
            "no_conditions", message, "Use the bucket that 3dDeconvolve or 3dREMLfit wrote for one subject."
        )
    if len(file_index.images) == 1:
        message = f"{first.path.name} is a single image, with no table of conditions and runs."
        return make_input_error("no_table", message, _SUPPORTED_FORMATS)
    rule = suggest_name_rule(file_index)
    return ChoiceNeededError(
        "unknown_format",
        "The folder holds images, but neither a model nor a sample table that says what they are.",
        f"Give a rule for their names (name_rule){f', such as {rule}' if rule else ''}. Or: {_ADD_TABLE} "
        "Maps of results for a group test need neither (maps).",
        {"name_rule": rule, "maps": None},
    )
