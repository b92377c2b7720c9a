"""Loading stored subjects, and describing datasets and subjects for the API."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from uuid import UUID

from decodelab.datasets.coverage import compare_subjects, compute_coverage_cm3
from decodelab.datasets.dataset import Dataset
from decodelab.datasets.edits import apply_edits
from decodelab.findings import Finding
from decodelab_server.datasets.schemas import (
    DatasetDetail,
    DatasetPublic,
    JoinedTablePublic,
    SubjectDetail,
    SubjectPublic,
)
from decodelab_server.datasets.tables import StoredDataset, StoredSubject, SubjectJoin
from decodelab_server.schemas import RecordPublic
from decodelab_server.storage import Storage


def load_subject(storage: Storage, subject: StoredSubject) -> Dataset:
    """Load a subject with its present name, joins and edits."""
    data = Dataset.load(storage.home("subject", subject.id))
    return apply_edits(
        replace(data, info=data.info.model_copy(update={"subject": subject.name})), subject.effective_edits
    )


def describe_dataset(storage: Storage, record: StoredDataset) -> DatasetDetail:
    infos, subjects, conditions = {}, [], []
    for subject in record.subjects_by_name:
        data = load_subject(storage, subject)
        infos[subject.name] = data.info
        subjects.append(_summarize_subject(subject, data))
        conditions += data.conditions
    joined_tables = list(_describe_joins(record, sum(subject.n_samples for subject in subjects)))
    join_failures = [finding for table in joined_tables for finding in table.findings if finding.code == "not_joined"]
    return DatasetDetail(
        **dict(DatasetPublic.model_validate(record)),
        subjects=subjects,
        conditions=list(dict.fromkeys(conditions)),
        condition_names=record.condition_names,
        joined_tables=joined_tables,
        findings=[*_list_upload_findings(record), *join_failures, *compare_subjects(infos)],
    )


def describe_subject(storage: Storage, subject: StoredSubject) -> SubjectDetail:
    data = load_subject(storage, subject)
    return SubjectDetail(
        **dict(_summarize_subject(subject, data)),
        **{name: getattr(data.info, name) for name in ("source", "samples", "excluded", "left_out", "findings")},
        manifest=data.info.manifest,
        grid=str(data.grid),
        has_geometry=data.grid.kind != "features",
        holds=data.info.holds,
        n_residual_volumes=data.info.n_residual_volumes,
        conditions=data.conditions,
        runs=data.runs,
        edits=subject.manual_edits,
    )


def _summarize_subject(subject: StoredSubject, data: Dataset) -> SubjectPublic:
    return SubjectPublic(
        **dict(RecordPublic.model_validate(subject)),
        n_samples=len(data.info.samples),
        n_excluded=len(data.info.excluded),
        n_conditions=len(data.conditions),
        n_runs=len(data.runs),
        n_voxels=data.info.n_voxels,
        coverage_cm3=compute_coverage_cm3(data.info),
        warp_id=subject.warp_id,
        participant=data.participant,
        n_warnings=sum(finding.severity == "warning" for finding in data.info.findings),
    )


def _list_upload_findings(record: StoredDataset) -> Iterator[Finding]:
    subjects = record.subjects_by_name
    uploads = list(dict.fromkeys(subject.upload for subject in subjects))
    names = {name for subject in subjects for name in (subject.name, subject.name_in_upload)}
    unread = {name: finding for upload in uploads for name, finding in upload.unread.items() if name not in names}
    yield from map(Finding.model_validate, unread.values())
    yield from (Finding.model_validate(finding) for upload in uploads for finding in upload.findings)
    if any(upload.shared_options != uploads[0].shared_options for upload in uploads):
        message = "Some subjects were imported with other options than others, so their patterns may not be comparable."
        yield Finding(severity="warning", code="other_options", message=message)


def _describe_joins(record: StoredDataset, n_samples: int) -> Iterator[JoinedTablePublic]:
    if not record.joined_tables:
        return
    joins_by_table: dict[UUID, dict[str, SubjectJoin]] = defaultdict(dict)
    for subject in record.subjects_by_name:
        for join in subject.list_joins():
            joins_by_table[join.table_id][subject.name] = join
    for table in record.joined_tables:
        joins = joins_by_table[table.id]
        yield JoinedTablePublic(
            **dict(RecordPublic.model_validate(table)),
            n_samples=n_samples,
            n_matched=sum(join.n_matched for join in joins.values()),
            columns=list({column: None for join in joins.values() for column in join.cells}),
            findings=[
                finding.within(name if len(joins) > 1 and finding.code != "not_joined" else "")
                for name, join in joins.items()
                for finding in join.findings
            ],
        )
