"""Reading an upload's subjects into a scratch directory, one at a time so that only one is in memory."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from uuid import UUID, uuid4

from decodelab.datasets.coverage import require_same_kind
from decodelab.datasets.dataset import Dataset, DatasetInfo
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.entities import parse_subject
from decodelab.io.options import ChoiceNeededError, ImportOptions
from decodelab.io.readers import DatasetReader
from decodelab.phrases import format_list
from decodelab.settings import parse_settings
from decodelab_server.checksums import seal
from decodelab_server.datasets.tables import StoredSubject
from decodelab_server.datasets.transforms import save_discovered_transforms
from decodelab_server.storage import Storage
from decodelab_server.uploads import reimport
from decodelab_server.uploads.server_folders import require_inside
from decodelab_server.uploads.sources import link_tree, prepare_source, read_mirror_findings, unpack_to_scratch
from decodelab_server.uploads.tables import Upload, UploadState


class ReviewNeededError(InputError):
    """The files can be read, but the user is to confirm the options and the manifest first."""


@dataclass
class ImportResult:
    """The files of each subject and of each extra upload are in `directory / str(id)`."""

    directory: Path
    subjects: list[StoredSubject] = field(default_factory=list)
    predecessors: dict[UUID, UUID] = field(default_factory=dict)
    """For Import again: the earlier subject's id by the new subject's."""
    extra_uploads: list[Upload] = field(default_factory=list)
    """For Import again: copies of the uploads that added subjects to the earlier dataset."""
    unread: dict[str, Finding] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    roi_images: list[Path] = field(default_factory=list)


class UploadImporter:
    """Reads one upload. It does not use the database.

    Parameters
    ----------
    existing_subjects
        Those of the dataset that the upload adds to.
    previous_subjects
        For Import again, those of the earlier dataset, with their uploads loaded.
    """

    def __init__(
        self,
        storage: Storage,
        import_root: Path | None,
        upload: Upload,
        scratch: Path,
        existing_subjects: list[StoredSubject],
        previous_subjects: list[StoredSubject],
    ) -> None:
        self._storage, self._import_root, self._upload, self._scratch = storage, import_root, upload, scratch
        self._existing_subjects, self._previous_subjects = existing_subjects, previous_subjects
        self._result = ImportResult(scratch)
        self._errors: list[InputError] = []
        self._duplicate_names: list[str] = []

    def run(self) -> ImportResult:
        """Subjects that cannot be read are named in the result. If none can, the first one's error is raised."""
        if self._upload.is_example:
            self._read_example()
        else:
            self._read_upload()
        if not self._result.subjects:
            raise self._errors[0] if self._errors else make_duplicate_error(self._duplicate_names)
        if names := self._duplicate_names:
            message = f"Already in the dataset, and so not taken from “{self._upload.name}”: {format_list(names, 4)}."
            remedy = "To replace a subject, delete it first."
            self._result.findings.append(
                Finding(severity="note", code="subject_exists", message=message, remedy=remedy)
            )
        return self._result

    def _read_example(self) -> None:
        from decodelab.io.example import ROIS_FILE, write_example  # imports nilearn, which is slow

        self._storage.home("upload", self._upload.id).mkdir(parents=True, exist_ok=True)
        self._result.roi_images.append(self._scratch / "example" / ROIS_FILE)
        for name, read in write_example(self._scratch / "example").items():
            self._save_subject(self._upload, name, name, read())

    def _read_upload(self) -> None:
        upload = self._upload
        source = prepare_source(self._storage, upload, self._import_root, self._scratch)
        self._result.findings += read_mirror_findings(self._storage, upload)
        options = parse_settings(ImportOptions, upload.options)
        if options.maps and self._existing_subjects and not upload.is_confirmed:
            _refuse_patterns_as_maps(source, upload.name)
        reader = DatasetReader(source, options)
        if not upload.is_confirmed and (upload.requires_review or reader.needs_review()):
            raise ReviewNeededError([])
        self._result.findings += reader.findings

        previous_uploads = {subject.upload_id: subject.upload for subject in self._previous_subjects}
        previous_upload = previous_uploads.pop(upload.source_upload_id, None) if upload.source_upload_id else None
        if previous_upload:
            self._read_again(upload, reader, source, previous_upload)
        else:
            for name_in_upload in reader.names:
                self._read_subject(upload, reader, name_in_upload, _get_default_name(upload, name_in_upload))
        if upload.source_dataset_id and not self._previous_subjects:
            message = "The earlier dataset has been deleted, so its edits, joins and added subjects are not included."
            self._result.findings.append(Finding(severity="warning", code="edits_dropped", message=message))
        for added_upload in previous_uploads.values():
            self._read_added_upload(added_upload, (previous_upload or added_upload).options)

    def _read_added_upload(self, previous: Upload, options_before: dict[str, object]) -> None:
        options = reimport.apply_changed_options(previous.options, options_before, self._upload.options)
        upload = Upload(
            id=uuid4(),
            person_id=self._upload.person_id,
            state=UploadState.DONE,
            is_confirmed=True,
            options=options.model_dump(mode="json", exclude_defaults=True),
            **{name: getattr(previous, name) for name in ("project_id", "name", "server_folder")},
        )
        directory = self._scratch / str(upload.id) / self._storage.uploaded_files(upload.id).name
        link_tree(self._storage.uploaded_files(previous.id), directory)
        try:
            if upload.server_folder:
                require_inside(self._import_root, directory)
            source = unpack_to_scratch(self._storage, directory, self._scratch)
            reader = DatasetReader(source, options)
        except InputError as error:
            for subject in self._list_previous_subjects(previous):
                self._record_error(subject.name, error)
            return
        self._result.findings += reader.findings
        self._read_again(upload, reader, source, previous)
        if any(subject.upload_id == upload.id for subject in self._result.subjects):
            seal(directory.parent, directory.name)
            self._result.extra_uploads.append(upload)

    def _read_again(self, upload: Upload, reader: DatasetReader, source: Path, previous: Upload) -> None:
        """Read the earlier dataset's subjects of `previous`, and any that are new in it, but none that was deleted."""
        previous_subjects = self._list_previous_subjects(previous)
        matches = reimport.match_subjects(reader.names, previous_subjects)
        known_names = self._list_previous_names(previous, source) if len(matches) < len(reader.names) else set()
        used_names = {name for subject in self._previous_subjects for name in (subject.name, subject.name_in_upload)}
        omitted = []
        for name_in_upload in reader.names:
            name = _get_default_name(upload, name_in_upload)
            if predecessor := matches.get(name_in_upload):
                if subject := self._read_subject(upload, reader, name_in_upload, predecessor.name):
                    self._result.predecessors[subject.id] = predecessor.id
            elif name in used_names or (name_in_upload in known_names and name not in previous.unread):
                omitted.append(name)
            else:
                self._read_subject(upload, reader, name_in_upload, name)
        if omitted:
            self._result.findings.append(reimport.make_omitted_finding(omitted, upload.name))
        for subject in previous_subjects:
            if subject not in matches.values():
                message = f"With these options, “{upload.name}” has no such subject."
                self._record_error(subject.name, make_input_error("missing_subject", message, "Check the options."))

    def _list_previous_subjects(self, upload: Upload) -> list[StoredSubject]:
        return [subject for subject in self._previous_subjects if subject.upload_id == upload.id]

    def _list_previous_names(self, previous: Upload, source: Path) -> set[str]:
        """Return the subjects that the earlier import found. A purged subject has no record to tell."""
        with suppress(InputError):
            if previous.server_folder:  # the directory may have gained subjects since
                mirror = self._storage.uploaded_files(previous.id)
                require_inside(self._import_root, mirror)
                source = unpack_to_scratch(self._storage, mirror, self._scratch)
            return set(DatasetReader(source, parse_settings(ImportOptions, previous.options)).names)
        return set()

    def _read_subject(
        self, upload: Upload, reader: DatasetReader, name_in_upload: str, name: str
    ) -> StoredSubject | None:
        if any(subject.name == name for subject in (*self._existing_subjects, *self._result.subjects)):
            self._duplicate_names.append(name)
            return None
        try:
            data = reader.read(name_in_upload)
        except InputError as error:
            self._record_error(name, error)
            return None
        if self._existing_subjects:
            require_same_kind(name, data.info, self._load_info(self._existing_subjects[0]))
        for subject in self._existing_subjects if name_in_upload else []:  # one that was renamed after its import
            if subject.name_in_upload == name_in_upload and set(data.info.marks) & set(self._load_info(subject).marks):
                self._duplicate_names.append(f"{name} (as {subject.name})")
                return None
        add_files = partial(save_discovered_transforms, data, reader.discover_transforms(name_in_upload))
        return self._save_subject(upload, name_in_upload, name, data, add_files)

    def _record_error(self, name: str, error: InputError) -> None:
        """A question about any subject stops the import, since an answer would include that subject."""
        finding = error.findings[0]
        if isinstance(error, ChoiceNeededError):
            if name not in finding.message:
                error.findings[0] = finding.model_copy(update={"message": f"{name}: {finding.message}"})
            raise error
        self._errors.append(error)
        message = f"{name} was left out. {finding.message}"
        self._result.unread[name] = finding.model_copy(update={"severity": "warning", "message": message})

    def _save_subject(
        self,
        upload: Upload,
        name_in_upload: str,
        name: str,
        data: Dataset,
        add_files: Callable[[Path], Dataset] | None = None,
    ) -> StoredSubject:
        subject = StoredSubject(
            id=uuid4(),
            project_id=upload.project_id,
            name=name,
            name_in_upload=name_in_upload,
            upload_id=upload.id,
            edits={},
            joins=[],
        )
        directory = self._scratch / str(subject.id)
        self._storage.require_room(data.patterns.nbytes + (data.residuals.values.nbytes if data.residuals else 0))
        data = add_files(directory) if add_files else data
        replace(data, info=data.info.model_copy(update={"subject": name})).save(directory)
        subject.size_bytes = seal(directory)
        self._result.subjects.append(subject)
        return subject

    def _load_info(self, subject: StoredSubject) -> DatasetInfo:
        return Dataset.load(self._storage.home("subject", subject.id)).info


def make_duplicate_error(names: list[str]) -> InputError:
    remedy = "Name the directory after the new subject, or rename or delete the existing one first."
    return make_input_error("subject_exists", f"The dataset already has {format_list(names)}.", remedy)


def _get_default_name(upload: Upload, name_in_upload: str) -> str:
    return name_in_upload or parse_subject(upload.name) or upload.name


def _refuse_patterns_as_maps(source: Path, upload_name: str) -> None:
    """With the inherited option `maps`, any image would be read as a result map."""
    try:
        reader = DatasetReader(source, ImportOptions())
        listing = reader.list_subject(reader.names[0])
    except InputError:
        return
    if len({sample.columns["condition"] for sample in listing.samples}) > 1:
        message = f"“{upload_name}” holds patterns ({listing.source}), but the dataset holds result maps."
        raise make_input_error("other_kind", message, "Import it as a separate dataset.")
