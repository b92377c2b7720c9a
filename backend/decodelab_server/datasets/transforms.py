"""Storage of a subject's transforms, composed into one deformation field, with a description of their files."""

import shutil
from dataclasses import replace
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy.orm import Session

from decodelab.datasets.dataset import Dataset
from decodelab.findings import InputError, make_input_error
from decodelab.io.files import compute_file_hash
from decodelab.io.images import open_image
from decodelab.io.transforms import DiscoveredSpace, TransformDiscovery
from decodelab.io.transforms.candidates import make_unused_transform_finding
from decodelab.io.transforms.chain import Chain, build_chain
from decodelab.io.transforms.composition import compose_chain
from decodelab.io.transforms.files import KIND_LABELS
from decodelab.io.transforms.names import (
    Level,
    is_same_template,
    is_standard_template,
    is_template_image_name,
    parse_space_label,
)
from decodelab_server.checksums import put_in_place, seal
from decodelab_server.datasets.tables import StoredDataset, StoredImage, StoredSubject
from decodelab_server.storage import Storage

REFERENCE_FILE = "reference.nii.gz"

_FIELD_FILE = "image.nii"
_CHAIN_FILE = "chain.json"
_DISCOVERY_DIRECTORY = "transforms"
_DISCOVERY_FILE = "discovery.json"


class TransformFilePublic(BaseModel):
    name: str
    kind: str = ""
    is_inverted: bool = False


class StoredChain(BaseModel):
    template: str = ""
    """The template that the files name; empty if they name none."""
    files: list[TransformFilePublic]
    is_discovered: bool = False


class _StoredDiscovery(BaseModel):
    templates: list[str] = []
    """The warp to each is in the directory that is named after its index, unless `is_in_template`."""
    is_in_template: bool = False
    data_space: str | None = None

    def select_index(self, template: str) -> int | None:
        selected = TransformDiscovery([DiscoveredSpace(name, []) for name in self.templates]).select(template)
        return self.templates.index(selected.template) if selected else None


def write_chain(chain: Chain, data: Dataset, directory: Path, discovered_template: str | None = None) -> None:
    """Write the composed field, its description, and the template's image if the files include one."""
    field = compose_chain(chain, data.grid, data.voxels).to_image()
    template_images = [image for image in chain.images if is_template_image_name(image.path)]
    reference = open_image(template_images[0].path) if template_images else None
    volume = reference.read_single_volume().reshape(reference.grid.shape, order="F") if reference else None
    files = [
        TransformFilePublic(name=file.path.name, kind=KIND_LABELS[file.kind], is_inverted=step.is_inverted(file))
        for step in chain.registrations
        for file in step.files
    ]
    files += [TransformFilePublic(name=image.path.name, kind="Reference image") for image in chain.images]
    description = StoredChain(
        template=discovered_template or chain.template, files=files, is_discovered=bool(discovered_template)
    )
    directory.mkdir(parents=True)
    field.to_filename(directory / _FIELD_FILE)
    (directory / _CHAIN_FILE).write_text(description.model_dump_json(), encoding="utf-8")
    if reference and volume is not None:
        reference.grid.make_image(volume).to_filename(directory / REFERENCE_FILE)


def attach_chain(session: Session, storage: Storage, subject: StoredSubject, directory: Path) -> None:
    """Move what `write_chain` wrote into storage, as the subject's warp. The caller commits."""
    chain = StoredChain.model_validate_json((directory / _CHAIN_FILE).read_bytes())
    record = StoredImage(
        project_id=subject.project_id,
        name=", ".join(file.name for file in chain.files),
        digest=compute_file_hash(directory / _FIELD_FILE),
        n_rois=0,
        is_warp=True,
        size_bytes=seal(directory),
    )
    session.add(record)
    session.flush()
    subject.warp_id = record.id
    put_in_place(directory, storage.home("input_image", record.id))


def read_chain(session: Session, storage: Storage, warp_id: UUID) -> StoredChain:
    if (path := storage.home("input_image", warp_id) / _CHAIN_FILE).is_file():
        return StoredChain.model_validate_json(path.read_bytes())
    # Release 0.1.0 stored only the names.
    names = session.get_one(StoredImage, warp_id).name.split(", ")
    return StoredChain(files=[TransformFilePublic(name=name) for name in names])


def narrow_template(session: Session, storage: Storage, subject: StoredSubject, template: str) -> str:
    """Return the full name that other subjects' transforms give `template`, so that MNI152 never mixes two variants."""
    chains = (
        read_chain(session, storage, other.warp_id)
        for other in subject.dataset.subjects
        if other is not subject and other.warp_id
    )
    names = (chain.template for chain in chains if is_same_template(chain.template, template))
    return next((name for name in names if len(name) > len(template)), template)


def get_data_space(storage: Storage, subject: StoredSubject) -> str | None:
    """Return the BIDS label of the space that the subject's files were named with."""
    return _read_discovery(storage, subject).data_space


def save_discovered_transforms(data: Dataset, discovery: TransformDiscovery, subject_directory: Path) -> Dataset:
    """Store a warp to each discovered template, since the user may choose one after the upload's files are gone.

    Returns `data` with a finding for each chain that cannot be used.
    """
    if not discovery.candidates and not discovery.data_space:
        return data
    directory, findings = subject_directory / _DISCOVERY_DIRECTORY, []
    stored = _StoredDiscovery(data_space=discovery.data_space)
    for candidate in discovery.candidates:
        try:
            if candidate.files:
                chain = build_chain(candidate.files, None, discovery.data_space)
                write_chain(chain, data, directory / str(len(stored.templates)), candidate.template)
            stored.templates.append(candidate.template)
            stored.is_in_template = not candidate.files
        except InputError as error:
            findings.append(make_unused_transform_finding(error.findings[0].message))
    directory.mkdir(parents=True, exist_ok=True)
    (directory / _DISCOVERY_FILE).write_text(stored.model_dump_json(), encoding="utf-8")
    return replace(data, info=data.info.model_copy(update={"findings": [*data.info.findings, *findings]}))


def attach_discovered_transforms(
    session: Session, storage: Storage, dataset: StoredDataset, new_subjects: list[StoredSubject]
) -> None:
    """Declare a new dataset's space if its subjects agree on one, and attach their transforms. The caller commits."""
    if not dataset.template and len(dataset.subjects) == len(new_subjects):
        discoveries = [_read_discovery(storage, subject) for subject in new_subjects]
        templates = {template for discovery in discoveries for template in discovery.templates}
        is_in_template = {discovery.is_in_template for discovery in discoveries}
        if len(templates) == len(is_in_template) == 1:
            dataset.template, dataset.is_in_template = templates.pop(), is_in_template.pop()
    if dataset.template and not dataset.is_in_template:
        for subject in new_subjects:
            _attach_discovered(session, storage, subject, dataset.template)


def list_discovered_templates(storage: Storage, dataset: StoredDataset) -> list[str]:
    return sorted({name for subject in dataset.subjects for name in _read_discovery(storage, subject).templates})


def declare_space(
    session: Session, storage: Storage, dataset: StoredDataset, template: str | None, *, is_in_template: bool
) -> None:
    """Set the dataset's space, and switch subjects to their discovered transforms to `template`. The caller commits."""
    if template and is_in_template:
        full_name = template
        for subject in dataset.subjects_by_name:
            _require_in_template(subject, data_space := get_data_space(storage, subject), full_name)
            full_name = data_space or full_name
    elif template and (template, False) != (dataset.template, dataset.is_in_template):
        for subject in dataset.subjects_by_name:
            chain = read_chain(session, storage, subject.warp_id) if subject.warp_id else None
            if chain and is_same_template(chain.template, template):
                continue
            is_replaced = (not chain or chain.is_discovered) and _attach_discovered(session, storage, subject, template)
            if chain and not is_replaced:
                raise make_input_error(
                    "other_template",
                    f"The transforms of {subject.name} lead to {chain.template}, and not to {template}.",
                    f"Declare {chain.template} as the template, or remove these transforms first.",
                )
    dataset.template, dataset.is_in_template = template, bool(template) and is_in_template


def _require_in_template(subject: StoredSubject, data_space: str | None, template: str) -> None:
    if not data_space or not (label := parse_space_label(data_space)):
        return
    if label.level != Level.TEMPLATE or (is_standard_template(template) and not is_same_template(data_space, template)):
        raise make_input_error(
            "other_template",
            f"By their names, the files of {subject.name} are in the space {data_space}, and not in {template}.",
            "Choose the space that they are in. If the names are wrong, correct the manifest under “Import again”.",
        )


def _attach_discovered(session: Session, storage: Storage, subject: StoredSubject, template: str) -> bool:
    discovery = _read_discovery(storage, subject)
    if discovery.is_in_template or not discovery.templates:
        return False
    if (index := discovery.select_index(narrow_template(session, storage, subject, template))) is None:
        return False
    with storage.scratch() as scratch:
        shutil.copytree(storage.home("subject", subject.id) / _DISCOVERY_DIRECTORY / str(index), scratch / "warp")
        attach_chain(session, storage, subject, scratch / "warp")
    return True


def _read_discovery(storage: Storage, subject: StoredSubject) -> _StoredDiscovery:
    path = storage.home("subject", subject.id) / _DISCOVERY_DIRECTORY / _DISCOVERY_FILE
    return _StoredDiscovery.model_validate_json(path.read_bytes()) if path.is_file() else _StoredDiscovery()
