"""Load the samples of a listing into a dataset, determine its mask, and report excluded samples."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from decodelab.datasets.dataset import Dataset, DatasetInfo, compute_fingerprint
from decodelab.findings import Finding, InputError, make_input_error
from decodelab.io.discovery import FileIndex
from decodelab.io.files import compute_file_hash
from decodelab.io.images import read_first_volume
from decodelab.io.images.masks import read_mask
from decodelab.io.images.volumes import Volume, require_grid
from decodelab.io.listing import Listing, Sample
from decodelab.io.residuals import ResidualSource, load_residuals
from decodelab.limits import MAX_DATASET_VALUES
from decodelab.phrases import format_count, format_list

# A smaller number of voxels may be equal by chance.
_MIN_VOXELS_FOR_CONSTANT = 10


@dataclass(frozen=True)
class _MaskedPatterns:
    voxels: NDArray[np.intp]
    patterns: NDArray[np.float32]
    excluded: dict[int, str]
    n_dropped: int


def load_dataset(listing: Listing, file_index: FileIndex, subject: str = "") -> Dataset:
    """Read the voxels of one subject's samples."""
    samples = listing.samples
    images = list(dict.fromkeys(sample.image for sample in samples))
    for image in [*images, *listing.masks]:
        require_grid(
            images[0].grid,
            image.grid,
            file_index.get_relative_path(image.path),
            file_index.get_relative_path(images[0].path),
        )

    inputs = list(
        dict.fromkeys(
            [
                *(file.path for file in listing.side_files),
                *(path for each in [*images, *listing.masks] for path in each.files),
            ]
        )
    )
    # Hashing releases the GIL, and so runs in parallel with reading.
    with ThreadPoolExecutor(1) as pool:
        try:
            hashes = pool.map(compute_file_hash, inputs)
            masked = _read_masked(listing)
            half = len(samples) // 2
            second_half = pool.map(compute_fingerprint, masked.patterns[half:])
            fingerprints = [*map(compute_fingerprint, masked.patterns[:half]), *second_half]
            input_hashes = dict(zip(map(file_index.get_relative_path, inputs), hashes, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)

    regressors = listing.regressors()
    info = DatasetInfo(
        source=listing.source,
        subject=subject,
        grid=images[0].grid,
        n_voxels=len(masked.voxels),
        samples=build_sample_rows(listing, file_index),
        fingerprints=fingerprints,
        regressors=regressors if len(regressors) == len(samples) else [],
        excluded=masked.excluded,
        left_out=listing.left_out,
        findings=[
            *_check_run_count(listing),
            *listing.findings,
            *_report_exclusions(listing, masked),
            *_report_duplicates(samples, fingerprints, masked),
        ],
        holds=listing.holds,
        input_hashes=input_hashes,
    )
    return Dataset(
        info, masked.patterns, masked.voxels, partial(read_first_volume, listing.anatomy) if listing.anatomy else None
    )


def attach_residuals(
    dataset: Dataset, find_sources: Callable[[], list[ResidualSource]], file_index: FileIndex
) -> tuple[Dataset, list[ResidualSource]]:
    """Add the residuals. Those that do not fit are left out with a warning, as the patterns do not need them."""
    info = dataset.info
    try:
        if not (sources := find_sources()):
            return dataset, []
        images = list(dict.fromkeys(image for run in sources for image in run.images))
        for image in images:
            require_grid(info.grid, image.grid, file_index.get_relative_path(image.path), "the patterns")
        residuals = load_residuals(sources, dataset.voxels, len(info.samples))
    except InputError as error:
        cause = error.findings[0]
        message = f"The residuals are left out. {cause.message}"
        warning = Finding(severity="warning", code="bad_residuals", message=message, remedy=cause.remedy)
        return replace(dataset, info=info.model_copy(update={"findings": [*info.findings, warning]})), []
    inputs = [*(path for image in images for path in image.files), *filter(None, (run.design_file for run in sources))]
    hashes = {file_index.get_relative_path(path): compute_file_hash(path) for path in inputs}
    info = info.model_copy(update={"residual_runs": residuals.runs, "input_hashes": info.input_hashes | hashes})
    return replace(dataset, info=info, residuals=residuals), sources


def build_sample_rows(listing: Listing, file_index: FileIndex) -> list[dict[str, int | str]]:
    """Return the sample table, in which every row has every column."""
    rows = [
        sample.columns
        | {"file": file_index.get_relative_path(sample.image.path)}
        | sample.image.get_source_columns(sample.volume)
        for sample in listing.samples
    ]
    empty: dict[str, int | str] = {name: "" for row in rows for name in row}
    return [empty | row for row in rows]


def _read_masked(listing: Listing) -> _MaskedPatterns:
    samples, zero_is_data = listing.samples, bool(listing.masks) or listing.keeps_zeros
    in_masks = np.ones(samples[0].image.grid.size, bool)
    for mask in listing.masks:
        in_masks &= read_mask(mask)
        if not in_masks.any():
            raise make_input_error(
                "empty_image", f"{mask.path.name} is empty, or misses the other masks.", "Check how it was made."
            )

    patterns, voxels, keep = None, np.flatnonzero(in_masks), np.ones(0, bool)
    is_ever_valid, excluded = np.zeros(len(in_masks), bool), {}
    for row, volume in _iter_sample_volumes(samples):
        is_valid = _find_valid_voxels(volume, zero_is_data)
        is_ever_valid |= is_valid
        if patterns is None and (is_valid & in_masks & (volume != 0)).any():
            # A voxel must hold data in every sample, so any one that is not empty bounds the mask.
            voxels = np.flatnonzero(is_valid & in_masks)
            patterns, keep = _allocate_patterns(len(samples), len(voxels)), np.ones(len(voxels), bool)
        pattern = volume.take(voxels, out=None if patterns is None else patterns[row], mode="clip")
        if reason := _get_exclusion_reason(pattern):
            excluded[row] = reason
            pattern[:] = 0
        else:
            keep &= _find_valid_voxels(pattern, zero_is_data)
    if patterns is None or len(excluded) == len(samples):
        raise make_input_error(
            "empty_image",
            f"Within the mask, {samples[0]} and all other samples hold only zeros, NaN or one value.",
            "Check that the mask covers the data, and how the images were made.",
        )
    if not keep.any():
        raise make_input_error(
            "empty_mask", "No voxel holds data in every sample.", "Check that the images are aligned."
        )
    n_dropped = int((in_masks if listing.masks else is_ever_valid).sum() - keep.sum())
    return _MaskedPatterns(voxels[keep], _compact_columns(patterns, keep), excluded, n_dropped)


def _find_valid_voxels(volume: Volume, zero_is_data: bool) -> NDArray[np.bool_]:
    return np.isfinite(volume) if zero_is_data else np.isfinite(volume) & (volume != 0)


def _get_exclusion_reason(pattern: Volume) -> str | None:
    low, high = np.fmin.reduce(pattern), np.fmax.reduce(pattern)
    if np.isnan(low):
        return "it holds only NaN"
    if low == high and (low == 0 or len(pattern) >= _MIN_VOXELS_FOR_CONSTANT):
        return "it holds only zeros" if low == 0 else "all of its voxels are equal"
    return None


def _allocate_patterns(n_samples: int, n_voxels: int) -> NDArray[np.float32]:
    if n_samples * n_voxels > MAX_DATASET_VALUES:
        raise make_input_error(
            "too_large",
            f"{n_samples:,} samples of {n_voxels:,} voxels exceed the limit of {MAX_DATASET_VALUES:,} values.",
            "Add a brain mask, or use fewer samples.",
        )
    return np.zeros((n_samples, n_voxels), np.float32)


def _compact_columns(patterns: NDArray[np.float32], keep: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return the columns `keep`, moved within the memory of `patterns`."""
    if keep.all():
        return patterns
    compact = patterns.reshape(-1)[: len(patterns) * keep.sum()].reshape(len(patterns), -1)
    for row, pattern in enumerate(patterns):
        compact[row] = pattern[keep]
    return compact


def _iter_sample_volumes(samples: list[Sample]) -> Iterator[tuple[int, Volume]]:
    """Yield each sample's row and volume, in their order on disk."""
    rows_by_image = defaultdict(list)
    for row in sorted(range(len(samples)), key=lambda row: samples[row].volume):
        rows_by_image[samples[row].image].append(row)
    for image, rows in rows_by_image.items():
        yield from zip(rows, image.iter_volumes([samples[row].volume for row in rows]), strict=True)


def _report_exclusions(listing: Listing, masked: _MaskedPatterns) -> Iterator[Finding]:
    if masked.excluded:
        named = [
            f"{sample} (“{sample.columns['condition']}”, run {sample.columns['run']}), as {masked.excluded[row]}"
            for row, sample in enumerate(listing.samples)
            if row in masked.excluded
        ]
        yield Finding(
            severity="warning",
            code="empty_image",
            message=f"Excluded: {format_list(named, 4)}.",
            remedy="Check that each condition has trials in each run.",
            samples=sorted(masked.excluded),
        )
    if masked.n_dropped:
        cause = "NaN or infinite" if listing.masks or listing.keeps_zeros else "NaN, infinite or zero"
        is_many = masked.n_dropped > len(masked.voxels) / 4
        yield Finding(
            severity="warning" if is_many else "note",
            code="dropped_voxels",
            message=f"Dropped {format_count(masked.n_dropped, 'voxel')}: {cause} in at least one sample.",
            remedy="Check that all images cover the same part of the brain." if is_many else "",
        )


def _check_run_count(listing: Listing) -> Iterator[Finding]:
    if len({sample.columns["run"] for sample in listing.samples}) == 1 and listing.holds == "patterns":
        yield Finding(
            severity="warning",
            code="single_run",
            message="The data hold only one run. Decoding needs two runs or more, to train and test on different ones.",
            remedy=listing.single_run_remedy,
        )


def _report_duplicates(samples: list[Sample], fingerprints: list[str], masked: _MaskedPatterns) -> Iterator[Finding]:
    rows_by_pattern = defaultdict(list)
    for row, pattern in enumerate(fingerprints):
        if row not in masked.excluded:
            rows_by_pattern[pattern].append(row)
    if groups := [rows for rows in rows_by_pattern.values() if len(rows) > 1]:
        equal = (" = ".join(str(samples[row]) for row in rows[:3]) for rows in groups)
        yield Finding(
            severity="warning",
            code="identical_samples",
            message=f"Some samples are identical: {format_list(equal, 4)}.",
            remedy="Check that no image or run was entered twice.",
            samples=[row for rows in groups for row in rows],
        )
