"""BrainVoyager's volume files, through bvbabel.

Its axes X, Y and Z run front to back, top to bottom and right to left, in a cube of 256 mm whose centre is the
origin. bvbabel returns arrays with their axes reordered to RAS.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from bvbabel import msk, vmp, vtc
from nibabel.affines import from_matvec
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.geometry.grid import Grid
from decodelab.io.files import make_damaged_file_error, read_small_text, translate_read_errors
from decodelab.io.images.volumes import ArrayVolumes, Volumes
from decodelab.limits import MAX_INPUT_IMAGE_VALUES

_CUBE_CENTRE = 128
_VTC_RESOLUTION = "VTC resolution relative to VMR (1, 2, or 3)"
_NEUROLOGICAL = 2
_COORDINATES = re.compile(r"^[ \t]*(-?\d+)[ \t]+(-?\d+)[ \t]+(-?\d+)[ \t]*$", re.MULTILINE)
_BETA_MAP = 15  # a type for which BrainVoyager computes no p values


def build_box_grid(header: Mapping[str, Any], resolution: int) -> Grid:
    """Return the grid of a bounding box. A voxel covers `resolution` millimetres from its start in the box."""
    starts, ends = (np.array([header[axis + edge] for axis in "ZXY"]) for edge in ("Start", "End"))
    shape = (ends - starts) // resolution
    last_centres = starts + resolution * (shape - 1) + (resolution - 1) / 2
    affine = from_matvec(resolution * np.eye(3), _CUBE_CENTRE - last_centres)
    return Grid(shape=shape.tolist(), affine=affine.tolist(), kind="brainvoyager")


def _open_vmp(path: Path) -> Volumes:
    with translate_read_errors(path):
        header, _ = vmp.read_vmp(path)
        grid, n_maps = build_box_grid(header, header["Resolution"]), header["NrOfSubMaps"]
        if {header[f"Dim{axis}"] for axis in "XYZ"} != {2 * _CUBE_CENTRE}:
            raise _make_framing_cube_error(path)
        image = ArrayVolumes(path, grid, n_maps, lambda: vmp.read_vmp(path)[1].reshape(*grid.shape, n_maps))
        image.labels = [entry["MapName"] for entry in header["Map"]]
        return image


def _open_msk(path: Path) -> Volumes:
    with translate_read_errors(path):
        header, mask = msk.read_msk(path)
        return ArrayVolumes(path, build_box_grid(header, header[_VTC_RESOLUTION]), 1, lambda: mask[..., None])


def _open_vtc(path: Path) -> Volumes:
    def load() -> NDArray[Any]:
        values = vtc.read_vtc(path)[1]
        return values.view("<u2") if values.dtype.kind == "i" else values  # the format's integers have no sign

    with translate_read_errors(path):
        header, _ = vtc.read_vtc(path)
        if header["L-R convention (0:unknown, 1:radiological, 2:neurological)"] == _NEUROLOGICAL:
            raise _make_neurological_error(path)
        image = ArrayVolumes(path, build_box_grid(header, header[_VTC_RESOLUTION]), header["Nr time points"], load)
        image.tr_seconds = header["TR (ms)"] / 1000 or None
        return image


def _open_voi(path: Path) -> Volumes:
    """Return one volume for each VOI, since they may overlap. bvbabel reads only one version's header."""
    with translate_read_errors(path):
        start, *vois = read_small_text(path).split("NameOfVOI:")
        header = dict(re.findall(r"(\w+):[ \t]*(\S+)", start))
        if header.get("LeftRightConvention") == str(_NEUROLOGICAL):
            raise _make_neurological_error(path)
        positions = [np.array(_COORDINATES.findall(entry), int).reshape(-1, 3) for entry in vois]
        if [len(points) for points in positions] != [
            int(re.findall(r"NrOfVoxels:\s*(\d+)", entry)[0]) for entry in vois
        ]:
            raise make_damaged_file_error(path)
        is_internal = header.get("ReferenceSpace", header.get("CoordsType", "")).upper() not in ("TAL", "MNI")
        if is_internal:
            if any(header.get(f"OriginalVMROffset{axis}", "0") != "0" for axis in "XYZ"):
                raise _make_framing_cube_error(path)
            positions = [_CUBE_CENTRE - internal[:, [2, 0, 1]] for internal in positions]
        low, high = np.vstack(positions).min(axis=0), np.vstack(positions).max(axis=0)
        grid = Grid(
            shape=(high - low + 1).tolist(),
            affine=from_matvec(np.eye(3), low).tolist(),
            kind="brainvoyager" if is_internal else "image",
        )
        if grid.size * len(vois) > MAX_INPUT_IMAGE_VALUES:
            raise make_input_error(
                "too_large", f"{path.name} holds too many VOIs for their extent.", "Split it into two files."
            )
        masks = np.zeros((*grid.shape, len(vois)), bool)
        for index, mm in enumerate(positions):
            masks[*(mm - low).T, index] = True
        image = ArrayVolumes(path, grid, len(vois), lambda: masks)
        image.labels = [entry.partition("\n")[0].strip() for entry in vois]
        return image


def _make_framing_cube_error(path: Path) -> Exception:
    return make_input_error(
        "unknown_position",
        f"{path.name} belongs to a VMR that is not a cube of 256 voxels, so its position is unknown.",
        "Make it on a VMR of 256³ voxels of 1 mm, or export it from BrainVoyager as NIfTI.",
    )


def _make_neurological_error(path: Path) -> Exception:
    return make_input_error(
        "unknown_position",
        f"{path.name} is in neurological convention, which BrainVoyager's other files cannot record.",
        "Export it from BrainVoyager as NIfTI, so that left and right are certain.",
    )


OPENERS: dict[str, Callable[[Path], Volumes]] = {
    ".vmp": _open_vmp,
    ".msk": _open_msk,
    ".vtc": _open_vtc,
    ".voi": _open_voi,
}


def write_vmp(path: Path, grid: Grid, volume: NDArray[np.float32], name: str) -> None:
    """Write `volume`, shape (x, y, z), on a grid from `build_box_grid`. NaN becomes 0, BrainVoyager's background."""
    resolution = round(grid.affine[0][0])
    ends = _CUBE_CENTRE - np.array(grid.affine)[:3, 3] + (resolution + 1) / 2
    starts = ends - resolution * np.array(grid.shape)
    values = np.nan_to_num(volume)
    largest = float(np.abs(values).max())
    colours = {
        "positive min": (255, 0, 0),
        "positive max": (255, 255, 0),
        "negative min": (0, 0, 255),
        "negative max": (0, 255, 0),
    }
    map_fields = {f"RGB {end}": np.array(colour, np.uint8) for end, colour in colours.items()} | {
        "TypeOfMap": _BETA_MAP,
        "MapThreshold": largest * 2 / 3,
        "UpperThreshold": largest,
        "MapName": name.encode("ascii", "replace").decode(),
        "LUTFileName": "<default>",
        "TransparentColorFactor": 1.0,
        "ShowValuesAboveUpperThreshold": 1,
        "ShowPosNegValues": 3,
        "NrOfUsedVoxels": int(np.isfinite(volume).sum()),
        "FDRTableInfo": np.zeros((0, 3)),
    }
    unused_fields = [
        "UseVMPColor",
        "ClusterSizeThreshold",
        "EnableClusterSizeThreshold",
        "DF1",
        "DF2",
        "SizeOfFDRTable",
        "UseFDRTableIndex",
    ]
    header = {
        "NR-VMP identifier": np.uint32(0xA1B2C3D4).astype(np.int32),
        "VersionNumber": 6,
        "DocumentType": 1,
        "NrOfSubMaps": 1,
        "Resolution": resolution,
        "Map": [map_fields | dict.fromkeys(unused_fields, 0)],
        **dict.fromkeys(["NrOfTimePoints", "NrOfComponentParams", "ShowParamsRangeFrom", "ShowParamsRangeTo"], 0),
        **dict.fromkeys(["UseForFingerprintParamsRangeFrom", "UseForFingerprintParamsRangeTo"], 0),
        **dict.fromkeys(["DimX", "DimY", "DimZ"], 2 * _CUBE_CENTRE),
        **dict.fromkeys(["NameOfVTCFile", "NameOfProtocolFile", "NameOfVOIFile"], ""),
        **{f"{axis}Start": round(start) for axis, start in zip("ZXY", starts, strict=True)},
        **{f"{axis}End": round(end) for axis, end in zip("ZXY", ends, strict=True)},
    }
    vmp.write_vmp(path, header, values)
