"""Several subjects' samples as one dataset, for decoding across subjects or between groups."""

from collections.abc import Mapping
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset, DatasetInfo
from decodelab.findings import Finding, make_input_error
from decodelab.limits import MAX_DATASET_VALUES
from decodelab.phrases import format_count
from decodelab.utils.arrays import allocate_on_disk


class PooledDataset(Dataset):
    """Restricted to the voxels that all subjects have. The patterns are concatenated on first access."""

    def __init__(self, subjects: Mapping[str, Dataset]) -> None:
        _require_common_space(subjects)
        voxels = reduce(np.intersect1d, (dataset.voxels for dataset in subjects.values()))
        n_samples = sum(len(dataset.info.samples) for dataset in subjects.values())
        if not len(voxels):
            raise make_input_error(
                "empty_mask",
                "No voxel holds data in every subject.",
                "Exclude the subject whose mask does not overlap the others.",
            )
        if n_samples * len(voxels) > MAX_DATASET_VALUES:
            message = f"Together, the subjects have over {MAX_DATASET_VALUES:,} values."
            raise make_input_error("too_large", message, "Use fewer samples, or a smaller mask.")
        first = next(iter(subjects.values()))
        self._subjects: list[Dataset]
        self.__dict__.update(
            info=_build_pooled_info(subjects, len(voxels)),
            voxels=voxels,
            space=first.space,
            _subjects=list(subjects.values()),
        )

    @cached_property
    def patterns(self) -> NDArray[np.float32]:
        patterns, row = allocate_on_disk((len(self.info.samples), len(self.voxels))), 0
        for dataset in self._subjects:
            columns = np.searchsorted(dataset.voxels, self.voxels)
            for pattern in dataset.patterns:
                patterns[row], row = pattern[columns], row + 1
        return patterns


def _require_common_space(subjects: Mapping[str, Dataset]) -> None:
    if len(subjects) < 2:
        raise make_input_error("too_few_subjects", "Pooling requires at least two subjects.", "Add subjects.")
    first = next(iter(subjects.values()))
    for name, dataset in subjects.items():
        if dataset.info.holds != "patterns":
            raise make_input_error("no_patterns", "Only patterns can be pooled.", "Analyse each subject separately.")
        if dataset.grid.kind != "features" and (not dataset.space or dataset.space.has_warp):
            raise make_input_error(
                "no_space",
                (
                    "Pooling presumes that a voxel has the same anatomical position in all subjects, "
                    "and no such space is declared."
                ),
                "Use first levels of normalised data, and declare that they are in the template's space.",
            )
        if difference := first.grid.describe_difference(dataset.grid):
            raise make_input_error("unequal_grids", f"{name} has {difference}.", "Pool subjects that are on one grid.")


def _build_pooled_info(subjects: Mapping[str, Dataset], n_voxels: int) -> DatasetInfo:
    infos = {name: dataset.info for name, dataset in subjects.items()}
    rows = [
        sample | {"subject": name, "run": f"{name}, {sample['run']}"}
        for name, info in infos.items()
        for sample in info.samples
    ]
    empty_row: dict[str, int | str] = {column: "" for row in rows for column in row}
    row_offsets = dict(
        zip(infos, np.cumsum([0, *(len(info.samples) for info in infos.values())]).tolist(), strict=False)
    )
    first = next(iter(infos.values()))
    regressors = [regressor for info in infos.values() for regressor in info.regressors]
    findings = [
        finding.model_copy(
            update={
                "message": f"{name}: {finding.message}",
                "samples": [row_offsets[name] + row for row in finding.samples],
            }
        )
        for name, info in infos.items()
        for finding in info.findings
        if finding.code not in ("single_run", "simulated")
    ]
    if n_dropped := max(info.n_voxels for info in infos.values()) - n_voxels:
        message = f"Left out, as some subject lacks them: {format_count(n_dropped, 'voxel')} or more."
        findings.append(Finding(severity="note", code="dropped_voxels", message=message))
    return DatasetInfo(
        source=f"{first.source}, of {len(infos)} subjects",
        simulated=first.simulated,
        grid=first.grid,
        n_voxels=n_voxels,
        samples=[empty_row | row for row in rows],
        fingerprints=[fingerprint for info in infos.values() for fingerprint in info.fingerprints],
        regressors=regressors if len(regressors) == len(rows) else [],
        excluded={
            row_offsets[name] + row: reason for name, info in infos.items() for row, reason in info.excluded.items()
        },
        findings=findings,
        manifest=[
            entry.model_copy(
                update={
                    "runs": [f"{name}, {run}" for run in entry.runs],
                    "entities": entry.entities | {"subject": name},
                }
            )
            for name, info in infos.items()
            for entry in info.manifest
        ],
        input_hashes={
            f"{name}: {file}": digest for name, info in infos.items() for file, digest in info.input_hashes.items()
        },
    )
