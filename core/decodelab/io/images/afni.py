"""AFNI's HEAD and BRIK pairs, as in its README.attributes. nibabel reads neither old nor mixed-type datasets."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.brikhead import parse_AFNI_header
from nibabel.openers import ImageOpener
from numpy.typing import NDArray

from decodelab.findings import make_input_error
from decodelab.geometry.grid import ALIGNED, MNI, SCANNER, TALAIRACH, Grid
from decodelab.io.files import read_small_text, translate_read_errors
from decodelab.io.images.volumes import Volume, Volumes

_TYPES = {0: "u1", 1: "i2", 2: "i4", 3: "f4", 4: "f8"}
_MILLISECONDS = 77001
# The space codes of the views +orig, +acpc and +tlrc.
_SPACE_CODES = [SCANNER, ALIGNED, TALAIRACH]


class AfniImage(Volumes):
    def __init__(self, path: Path) -> None:
        with translate_read_errors(path):
            header = parse_AFNI_header(io.StringIO(read_small_text(path)))
            n_volumes = int(header["DATASET_RANK"][1])
            code = MNI if "MNI" in str(header.get("TEMPLATE_SPACE")) else _SPACE_CODES[header["SCENE_DATA"][0]]
            grid = Grid(shape=header["DATASET_DIMENSIONS"][:3], affine=_parse_affine(header).tolist(), space_code=code)
            bricks = [path.with_suffix(suffix) for suffix in (".BRIK", ".BRIK.gz", ".BRIK.bz2", ".brik")]
            self._brick = next(filter(Path.is_file, bricks), bricks[0])
            super().__init__(path, grid, n_volumes, [path, self._brick])
            order = ">" if header.get("BYTEORDER_STRING") == "MSB_FIRST" else "<"
            self._types = [
                np.dtype(order + _TYPES[code]) for code in np.resize(header.get("BRICK_TYPES", 1), n_volumes)
            ]
            self._factors = np.resize(header.get("BRICK_FLOAT_FACS", 0), n_volumes)
            self.labels = str(header["BRICK_LABS"]).split("~") if "BRICK_LABS" in header else None
            if "TAXIS_FLOATS" in header:
                self.tr_seconds = header["TAXIS_FLOATS"][1] / (1000 if header["TAXIS_NUMS"][2] == _MILLISECONDS else 1)

    def iter_volumes(self, indices: list[int]) -> Iterator[Volume]:
        self.require_brick()
        sizes = [self.grid.size * dtype.itemsize for dtype in self._types]
        with translate_read_errors(self._brick), ImageOpener(str(self._brick)) as file:
            for index in indices:
                file.seek(sum(sizes[:index]))
                stored = np.frombuffer(file.read(sizes[index]), self._types[index], self.grid.size)
                yield stored.astype(np.float32) * np.float32(self._factors[index] or 1)

    def require_brick(self) -> None:
        if not self._brick.is_file():
            raise make_input_error(
                "missing_file",
                f"{self.path.name} lacks its data, {self._brick.name}.",
                "Keep the HEAD and the BRIK file together in one directory.",
            )


def _parse_affine(header: dict[str, Any]) -> NDArray[np.float64]:
    to_dicom = np.zeros((3, 4))
    if "IJK_TO_DICOM_REAL" in header:
        to_dicom = np.reshape(header["IJK_TO_DICOM_REAL"], (3, 4))
    else:
        for axis, orientation in enumerate(header["ORIENT_SPECIFIC"][:3]):
            to_dicom[orientation // 2, [axis, 3]] = header["DELTA"][axis], header["ORIGIN"][axis]
    # DICOM's x grows to the left, and its y to the back.
    return np.vstack([to_dicom * [[-1], [-1], [1]], [0, 0, 0, 1]])
