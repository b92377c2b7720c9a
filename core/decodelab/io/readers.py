"""Recognise the format of a file or directory, and read its subjects."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from natsort import natsorted

from decodelab.datasets.dataset import Dataset
from decodelab.datasets.manifest import ManifestEntry
from decodelab.datasets.regressors import set_unit_variances
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.archive import unpack_source
from decodelab.io.discovery import FileIndex
from decodelab.io.entities import normalize_label
from decodelab.io.first_level.events import is_events_file, read_attributes
from decodelab.io.formats.afni import list_afni
from decodelab.io.formats.beta_series import list_beta_series
from decodelab.io.formats.bids import list_statmaps
from decodelab.io.formats.brainvoyager import list_glms, list_vmps
from decodelab.io.formats.fsl import list_feat
from decodelab.io.formats.matrices import list_matrices
from decodelab.io.formats.named_images import list_named_images
from decodelab.io.formats.rdms import list_rdms
from decodelab.io.formats.residual_images import find_residual_images
from decodelab.io.formats.result_maps import list_result_maps
from decodelab.io.formats.spm import list_spm
from decodelab.io.formats.tabled_images import list_directory_with_table, list_image_with_table, list_tabled_images
from decodelab.io.formats.time_series import list_time_series
from decodelab.io.formats.unknown import make_unknown_format_error
from decodelab.io.grouping import group_by_subject
from decodelab.io.images import open_image
from decodelab.io.listing import Listing, SideFile, SubjectListings
from decodelab.io.loading import attach_residuals, load_dataset
from decodelab.io.manifest import (
    build_manifest,
    build_provisional_manifest,
    collect_file_uses,
    find_shared_entities,
    report_missing_inputs,
    verify_corrections,
)
from decodelab.io.masks import attach_masks
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.residuals import ResidualSource
from decodelab.io.side_files import SideFileMatcher
from decodelab.io.tables.participants import find_participants_table, join_participants
from decodelab.io.tables.samples import is_sample_table
from decodelab.io.transforms import (
    SpaceSettings,
    TransformDiscovery,
    annotate_listing,
    discover_transforms,
    resolve_space,
)
from decodelab.limits import MAX_SUBJECTS
from decodelab.phrases import format_count, format_list, format_quoted_list
from decodelab.settings import parse_settings

# The first reader that finds anything is used. Models come before tables, which beside a model are often of behaviour.
_READERS: list[Callable[[FileIndex, ImportOptions], SubjectListings]] = [
    list_result_maps,
    list_named_images,
    list_spm,
    list_feat,
    list_matrices,
    list_afni,
    list_glms,
    list_statmaps,
    list_tabled_images,
    list_beta_series,
    list_time_series,
    list_vmps,
    list_rdms,
]
_FORMAT_OPTIONS = ("values", "basis", "feat_images", "onset_column", "duration_column")


def read_dataset(
    path: Path | str,
    samples: Path | str | None = None,
    mask: Path | str | None = None,
    *,
    subject: str | None = None,
    **options: Any,
) -> Dataset:
    """Read one subject from a directory, a zip file or a single file.

    Parameters
    ----------
    path : path
        The data, as `data.path` in an analysis file.
    samples, mask : path, optional
        The sample table and the brain mask, if they are not found with the data.
    subject : str, optional
        Required if the data hold several subjects.
    **options
        The import options of `data` in an analysis file.

    Returns
    -------
    Dataset
        Its `info.manifest` says which file was used for what.
    """
    import_options = parse_settings(ImportOptions, options)
    with open_source(Path(path)) as source:
        reader = DatasetReader(source, import_options, Path(samples) if samples else None, Path(mask) if mask else None)
        dataset = reader.read(reader.select_subject(subject))
        if source != Path(path) and dataset.space:
            dataset.space.preload()  # the extracted transforms are about to be deleted
        return dataset


@contextmanager
def open_source(path: Path) -> Iterator[Path]:
    """Yield a temporary directory with the content of the zip files at `path`, or else `path` itself."""
    with TemporaryDirectory() as directory:
        yield Path(directory) if path.exists() and unpack_source(path, Path(directory)) else path


class DatasetReader:
    """Lists and reads the subjects of a file or directory.

    Attributes
    ----------
    names : list of str
        The subjects. That of a single subject may be empty.
    file_index : FileIndex
    """

    def __init__(
        self, path: Path, options: ImportOptions, samples: Path | None = None, mask: Path | None = None
    ) -> None:
        if not path.exists():
            raise make_input_error("missing_file", f"There is no file or folder {path}.", "Check the path.")
        if path.name.endswith((".BRIK", ".BRIK.gz")) or (path.suffix == ".hdr" and path.with_suffix(".img").is_file()):
            path = path.with_suffix(".img") if path.suffix == ".hdr" else open_image(path).path
        root, only = (path, None) if path.is_dir() else (path.parent, path)
        self.file_index = FileIndex(root, options, only, samples, mask)
        self._options = options
        self._listers = self._recognize_format()
        if len(self._listers) > MAX_SUBJECTS:
            message = f"There are over {MAX_SUBJECTS:,} subjects."
            raise make_input_error("too_large", message, "Check the column “subject”.")
        self.names = list(self._listers)
        self._matcher = SideFileMatcher(self.file_index, self.names)
        self._discoveries: dict[str, TransformDiscovery] = {}

    @cached_property
    def findings(self) -> list[Finding]:
        """Names the subjects that have files but no data in the format that is read."""
        if self.file_index.only or not (names := self._find_omitted_subjects()):
            return []
        message = (
            f"Left out {format_count(len(names), 'subject')} without data of the selected kind: {format_list(names)}."
        )
        remedy = "Check that their files are complete, and named as those of the other subjects."
        return [Finding(severity="warning", code="subject_without_data", message=message, remedy=remedy)]

    def select_subject(self, subject: str | None) -> str:
        """Return the name of `subject`, or with None that of the only subject."""
        if subject in self.names:
            return subject
        # A subject's directory gives it a name only beside those of others.
        is_directory = self.names == [""] and subject and (self.file_index.root / subject).is_dir()
        if len(self.names) == 1 and (subject is None or is_directory):
            return self.names[0]
        message = f"There is no subject “{subject}”." if subject else f"The data hold {len(self.names)} subjects."
        remedy = f"Choose one as “subject”: {format_quoted_list(self.names)}."
        raise make_input_error("several_subjects", message, remedy if any(self.names) else "Remove “subject”.")

    def list_subject(self, name: str, space: SpaceSettings | None = None) -> Listing:
        """List a subject's samples and files from names and headers, without reading voxels."""
        listing, options, defaults = self._listers[name](), self._options, ImportOptions()
        changed = [option for option in _FORMAT_OPTIONS if getattr(options, option) != getattr(defaults, option)]
        changed += ["estimation"] if options.estimation.is_customized else []
        if ignored := [option for option in changed if option not in listing.options]:
            message = f"The option {format_quoted_list(ignored)} does not apply to: {listing.source}."
            raise make_input_error("bad_setting", message, "Remove it.")
        if listing.data_role != "series":  # these need their masks earlier, for the estimation
            listing = attach_masks(listing, name, self.file_index, self._matcher)
        self._discoveries[name] = discover_transforms(self.file_index, listing)
        listing = annotate_listing(listing, self._discoveries[name], space)
        uses = collect_file_uses(listing)
        verify_corrections(listing, uses, name, self.file_index)
        missing_inputs = report_missing_inputs(uses, self._list_files(name), self.file_index)
        return replace(listing, findings=[*listing.findings, *missing_inputs])

    def discover_transforms(self, name: str) -> TransformDiscovery:
        """Return the registrations that lie with the subject's data."""
        if name not in self._discoveries:
            self.list_subject(name)
        return self._discoveries[name]

    def build_manifest(self, name: str, listing: Listing | None) -> list[ManifestEntry]:
        """Return the manifest of a listed subject, or with None the apparent roles of its files."""
        if listing is None:
            return build_provisional_manifest(self._list_files(name), self.file_index, self._options)
        return self._build_manifest(name, listing, self._list_residual_files(name, listing))

    def needs_review(self) -> bool:
        """Return whether patterns are to be estimated, so that the user should see the options first.

        Raises
        ------
        ChoiceNeededError
            If the files of any subject are ambiguous.
        """
        for name in self.names:
            try:
                if self.list_subject(name).design_matrix:
                    return True
            except ChoiceNeededError as error:
                error.findings[:] = [finding.within(name) for finding in error.findings]
                raise
            except InputError:
                continue  # reading the subject reports it
        return False

    def read(self, name: str, *, with_residuals: bool = True, space: SpaceSettings | None = None) -> Dataset:
        """Read a subject. Residuals can take far longer to read than the patterns, and are optional."""
        listing = self.list_subject(name, space)
        if self._options.values == "t":
            describe_betas = listing.regressors
            listing = replace(listing, regressors=lambda: set_unit_variances(describe_betas()))
        dataset = load_dataset(listing, self.file_index, name)
        residual_files = []
        if with_residuals and self._options.values != "t":  # t values are in another unit than residuals
            dataset, sources = attach_residuals(dataset, self._get_residual_finder(name, listing), self.file_index)
            residual_files = _list_source_files(sources, listing)

        entities = find_shared_entities(listing, self.file_index)
        manifest = self._build_manifest(name, listing, residual_files)
        dataset = replace(
            dataset,
            info=dataset.info.model_copy(update={"entities": entities, "manifest": manifest}),
            space=resolve_space(space, self._discoveries[name], name, dataset.grid, dataset.voxels),
        )
        return join_participants(dataset, self.file_index)

    def _build_manifest(self, name: str, listing: Listing, residual_files: list[SideFile]) -> list[ManifestEntry]:
        participants = find_participants_table(name, listing.samples[0].image.path, self.file_index)
        more_files = [*residual_files, *([SideFile(participants, "samples")] if participants else [])]
        uses = collect_file_uses(listing, more_files)
        return build_manifest(uses, self._list_files(name), self.file_index, self._options)

    def _find_omitted_subjects(self) -> list[str]:
        file_index = self.file_index
        files = [path for path in self._matcher.list_files("") if file_index.get_role(path) != "unused"]
        # Without an id, a first level in a directory of its own is a subject in another format.
        models = [
            path
            for path in files
            if file_index.is_selected(path)
            and (path.name == "SPM.mat" or (path.name == "design.fsf" and path.with_name("stats").is_dir()))
        ]
        if self.names == [""]:
            if len(models_by_subject := group_by_subject(models, file_index)) < 2:
                return []
            try:
                used = collect_file_uses(self.list_subject(""))
            except InputError:
                return []
            return [name for name, paths in models_by_subject.items() if not any(path in used for path in paths)]
        ids = [file_index.parse(path).entities.get("subject") for path in files]
        ids += [
            "/".join(parsed.directories) for parsed in map(file_index.parse, models) if "subject" not in parsed.entities
        ]
        subjects = {normalize_label(name): name for name in filter(None, ids)}
        selected = list(map(normalize_label, self._options.entities.get("subject", subjects)))
        return natsorted(name for label, name in subjects.items() if label in selected)

    def _list_files(self, name: str) -> list[Path]:
        return [] if self.file_index.only else self._matcher.list_files(name)

    def _get_residual_finder(self, name: str, listing: Listing) -> Callable[[], list[ResidualSource]]:
        return listing.residuals or partial(find_residual_images, listing.samples, self.file_index, self._matcher, name)

    def _list_residual_files(self, name: str, listing: Listing) -> list[SideFile]:
        if listing.design_matrix or self._options.values == "t":
            return []
        try:
            return _list_source_files(self._get_residual_finder(name, listing)(), listing)
        except InputError:
            return []  # reading the subject warns of them

    def _recognize_format(self) -> SubjectListings:
        file_index, options = self.file_index, self._options
        table, only = file_index.sample_table, file_index.only
        is_timing_table = (
            table
            and table.is_file()
            and (read_attributes(table) or (is_events_file(table, options) and not is_sample_table(table, options)))
        )
        marked_roles = {correction.role for correction in file_index.corrections.values()}
        if is_timing_table or marked_roles & {"series", "events"}:
            listers = list_time_series(file_index, options)
        elif table:
            listers = list_matrices(file_index, options) or (
                list_image_with_table(only, table, options)
                if only
                else list_directory_with_table(file_index, table, options)
            )
        elif only and only in file_index.tables:
            listers = list_rdms(file_index, options) or list_directory_with_table(file_index, only, options)
        else:
            readers = [reader for reader in _READERS if not (only and reader is list_tabled_images)]
            listers = next(filter(None, (reader(file_index, options) for reader in readers)), {})
        if not listers:
            raise make_unknown_format_error(file_index, options)
        return listers


def _list_source_files(sources: list[ResidualSource], listing: Listing) -> list[SideFile]:
    files = []
    for source in sources:
        run = listing.samples[source.samples[0]].columns["run"] if source.samples else None
        files += [SideFile(path, "residuals", run) for image in source.images for path in image.files]
        files += [SideFile(source.design_file, "model", run)] if source.design_file else []
    return files
