"""Alignment of FEAT runs by their registrations. FEAT corrects motion within each run, and not between runs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from decodelab.findings import Finding, InputError, make_input_error
from decodelab.geometry.grid import Grid
from decodelab.geometry.mappings import Affine
from decodelab.geometry.resampling import measure_displacement_mm, resample_volume
from decodelab.io.images import find_image_file, open_image
from decodelab.io.images.volumes import Volume, Volumes, require_grid
from decodelab.io.listing import Listing, SideFile
from decodelab.io.residuals import ResidualSource, make_residual_source
from decodelab.io.transforms.fsl import compute_index_to_fsl, compute_world_to_fsl, read_flirt_matrix
from decodelab.phrases import format_count, format_list

_TO_STANDARD, _TO_HIGHRES = "example_func2standard.mat", "example_func2highres.mat"
_MIN_COMPARED_VOXELS = 100
_REMEDY = "Run FEAT's registration again for each run, or realign all runs to one reference volume before FEAT."


class _ResampledVolumes(Volumes):
    """An image on another grid. Voxels that depend on values outside `mask`, or without one on zeros, are NaN."""

    def __init__(self, image: Volumes, mask: Volumes | None, grid: Grid, index_affine: Affine) -> None:
        if mask:
            require_grid(image.grid, mask.grid, mask.path.name, image.path.name)
        super().__init__(image.path, grid, image.n_volumes, image.files)
        self._image, self._mask, self._index_affine = image, mask, index_affine

    def iter_volumes(self, numbers: list[int]) -> Iterator[Volume]:
        mask = self._mask.read_single_volume() if self._mask else None
        for volume in self._image.iter_volumes(numbers):
            values = np.where((volume if mask is None else mask) == 0, np.nan, volume)
            yield resample_volume(values, self._image.grid, self.grid, self._index_affine)


def align_feat_runs(listing: Listing, directories: list[Path]) -> Listing:
    """Resample the samples, masks and residuals of misaligned runs to the run of the first sample.

    A run counts as misaligned if its registration differs from that run's by over half a voxel. Raises `InputError`
    if runs are known to be misaligned and cannot all be aligned.

    Parameters
    ----------
    listing
        One subject's listing, whose images lie in `directories`.
    directories
        The subject's FEAT directories.
    """

    def get_directory(image: Volumes) -> Path | None:
        return next((parent for parent in image.path.parents if parent in directories), None)

    grids = {directory: sample.image.grid for sample in listing.samples if (directory := get_directory(sample.image))}
    matrix_paths = _select_matrices(list(grids)) if len(grids) > 1 else {}
    to_common = _read_registrations(matrix_paths, grids)
    index_affines, distances = _compute_index_affines(to_common, grids)
    reference, unregistered = next(iter(to_common), None), [key for key in grids if key not in to_common]
    if reference:
        _drop_registration_noise(index_affines, distances, reference, grids)
    if unregistered and matrix_paths:
        name = next(iter(matrix_paths.values())).name
        cause = f"reg/{name} is missing or damaged in {format_list((key.name for key in unregistered), 4)}"
        if index_affines:
            message = f"By their registrations, the runs lie up to {max(distances.values()):.1f} mm apart."
            raise make_input_error("misaligned_runs", f"{message} They cannot be aligned, as {cause}.", _REMEDY)
        message = f"The alignment of the runs could not be checked, as {cause}."
        finding = Finding(severity="warning", code="alignment_unchecked", message=message, remedy=_REMEDY)
        return replace(listing, findings=[*listing.findings, finding])
    if not reference or not index_affines:
        return listing

    masks = {get_directory(mask): mask for mask in listing.masks}

    @cache
    def align_image(image: Volumes) -> Volumes:
        directory = get_directory(image)
        if directory not in index_affines:
            return image
        return _ResampledVolumes(image, masks.get(directory), grids[reference], index_affines[directory])

    def align_residuals(source: ResidualSource) -> ResidualSource:
        images = list(map(align_image, source.images))
        if images == source.images:
            return source
        volumes = [(image, list(range(image.n_volumes))) for image in images]
        return replace(source, images=images, read=make_residual_source(volumes, [], source.dof, None).read)

    message = (
        f"Aligned {format_count(len(index_affines), 'run')} to {reference.name} by FEAT's registrations, with "
        f"trilinear interpolation: {format_list((directory.name for directory in index_affines), 4)}. They lay up to "
        f"{max(distances.values()):.1f} mm apart. Only voxels that all runs cover are used."
    )
    runs = {get_directory(sample.image): sample.columns["run"] for sample in listing.samples}
    find_residuals = listing.residuals
    return replace(
        listing,
        samples=[replace(sample, image=align_image(sample.image)) for sample in listing.samples],
        masks=list(map(align_image, listing.masks)),
        residuals=(lambda: list(map(align_residuals, find_residuals()))) if find_residuals else None,
        side_files=[
            *listing.side_files,
            *(SideFile(path, "transform", runs[key]) for key, path in matrix_paths.items()),
        ],
        findings=[*listing.findings, Finding(severity="note", code="aligned_runs", message=message)],
    )


def _select_matrices(directories: list[Path]) -> dict[Path, Path]:
    """Return each run's matrix to a space that all share. Runs of two sessions may have different highres images."""
    to_standard, to_highres = (
        {directory: path for directory in directories if (path := directory / "reg" / name).is_file()}
        for name in (_TO_STANDARD, _TO_HIGHRES)
    )
    return to_highres if len(to_highres) > len(to_standard) and _has_one_highres(list(to_highres)) else to_standard


def _has_one_highres(directories: list[Path]) -> bool:
    try:
        images = [image for directory in directories if (image := _open_optional(directory / "reg", "highres"))]
        volumes = (image.read_single_volume() for image in images)
        first = next(volumes, None)
        return first is None or all(np.array_equal(first, volume, equal_nan=True) for volume in volumes)
    except InputError:
        return False


def _read_registrations(matrix_paths: dict[Path, Path], grids: dict[Path, Grid]) -> dict[Path, Affine]:
    """Return the affine from each run's voxel indices to the common space. Unreadable ones are left out."""
    to_common, targets = {}, {}
    for directory, path in matrix_paths.items():
        with suppress(InputError):
            to_common[directory] = read_flirt_matrix(path) @ compute_index_to_fsl(grids[directory])
            if target := _open_optional(path.parent, "standard" if path.name == _TO_STANDARD else "highres"):
                targets[directory] = target.grid
    if len(targets) < len(to_common):
        return to_common
    # Runs may have been registered to the template at different resolutions.
    return {key: np.linalg.inv(compute_world_to_fsl(targets[key])) @ affine for key, affine in to_common.items()}


def _compute_index_affines(
    to_common: dict[Path, Affine], grids: dict[Path, Grid]
) -> tuple[dict[Path, Affine], dict[Path, float]]:
    """For each run to resample, return the affine from the first run's voxel indices to its own, and the distance."""
    if not to_common:
        return {}, {}
    reference, *others = to_common
    grid, index_affines, distances = grids[reference], {}, {}
    for directory in others:
        index_affine = np.linalg.inv(to_common[directory]) @ to_common[reference]
        distance = measure_displacement_mm(grid, np.array(grid.affine) @ index_affine @ np.linalg.inv(grid.affine))
        if distance > grid.voxel_mm.min() / 2:
            index_affines[directory], distances[directory] = index_affine, distance
        elif grid.describe_difference(grids[directory]):
            # The voxels correspond, and only the headers differ.
            index_affines[directory], distances[directory] = np.eye(4), 0.0
    return index_affines, distances


def _drop_registration_noise(
    index_affines: dict[Path, Affine], distances: dict[Path, float], reference: Path, grids: dict[Path, Grid]
) -> None:
    """Remove the runs whose images are aligned as they are. A registration that is a voxel off has failed."""
    for directory, distance in list(distances.items()):
        if distance and _is_contradicted(reference, directory, grids, index_affines[directory]):
            if distance >= grids[reference].voxel_mm.min():
                raise make_input_error(
                    "misaligned_runs",
                    f"By their registrations, {reference.name} and {directory.name} lie {distance:.1f} mm apart, "
                    "but their images agree better as they are. One of the registrations has failed.",
                    f"{_REMEDY} If the runs are aligned already, leave the reg directories out.",
                )
            del index_affines[directory], distances[directory]


def _is_contradicted(reference: Path, directory: Path, grids: dict[Path, Grid], index_affine: Affine) -> bool:
    """Return whether the runs' functional images correlate better without `index_affine` than with it."""
    grid = grids[reference]
    with suppress(InputError):  # unreadable images are no evidence
        for name in ("mean_func", "example_func", "reg/example_func"):
            fixed, moving = _open_optional(reference, name), _open_optional(directory, name)
            if fixed and moving and not any(map(grid.describe_difference, (fixed.grid, moving.grid, grids[directory]))):
                volume = moving.read_single_volume()
                values = np.array(
                    [fixed.read_single_volume(), volume, resample_volume(volume, grid, grid, index_affine)]
                )
                values = values[:, np.isfinite(values).all(axis=0)]
                if values.shape[1] >= _MIN_COMPARED_VOXELS and np.ptp(values, axis=1).all():
                    _, unaligned, aligned = np.corrcoef(values)[0]
                    return bool(unaligned > max(aligned, 0.5))
    return False


def _open_optional(directory: Path, name: str) -> Volumes | None:
    return open_image(path) if (path := find_image_file(directory, name)) else None
