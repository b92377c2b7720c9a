"""NIfTI, Analyze and FreeSurfer MGH images, read through nibabel one volume at a time."""

import html
import re
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.openers import ImageOpener

from decodelab.findings import make_input_error
from decodelab.geometry.grid import ALIGNED, Grid, OrientationFault
from decodelab.io.files import make_damaged_file_error, translate_read_errors
from decodelab.io.images.orientation import is_identity, read_nifti_affine
from decodelab.io.images.volumes import Volume, Volumes, make_surface_data_error

_AFNI_EXTENSION_CODE = 4
_BRICK_LABELS = re.compile(r'atr_name="BRICK_LABS"[^>]*>([^<]*)<')
_MGH_RAS_FLAG = slice(28, 30)


class _NibabelImage(Volumes):
    def __init__(self, path: Path, image: Any, **grid_fields: Any) -> None:
        if min(image.shape) < 1 or image.get_data_dtype().kind not in "iuf":
            raise make_damaged_file_error(path)
        self._proxy = image.dataobj
        # SPM writes a single slice with two dimensions.
        shape = (*map(int, image.shape), 1, 1)
        files = sorted({Path(part.filename) for name, part in image.file_map.items() if name != "mat"})
        super().__init__(path, Grid(shape=shape[:3], **grid_fields), prod(shape[3:]), files)

    def iter_volumes(self, indices: list[int]) -> Iterator[Volume]:
        proxy = self._proxy
        with translate_read_errors(self.path), ImageOpener(proxy.file_like) as file:
            for index in indices:
                offset = proxy.offset + index * self.grid.size * proxy.dtype.itemsize
                layout = (self.grid.size,), proxy.dtype, offset, proxy.slope, proxy.inter
                yield np.asarray(ArrayProxy(file, layout, mmap=False), np.float32)


class NiftiImage(_NibabelImage):
    def __init__(self, path: Path) -> None:
        header_name = re.sub(r"\.img(?=(\.gz)?$)", ".hdr", path.name)
        if not path.with_name(header_name).is_file():
            raise make_input_error(
                "missing_file",
                f"{path.name} lacks its header, {header_name}.",
                "Keep both files of the pair in one directory.",
            )
        with translate_read_errors(path):
            image: Any = nib.load(path, mmap=False)
            if isinstance(image, nib.Cifti2Image):
                raise make_surface_data_error(path)
            header = image.header
            space_code = int(header.get("sform_code", 0)) or int(header.get("qform_code", 0)) or ALIGNED
            affine, fault = read_nifti_affine(image)
            super().__init__(path, image, affine=affine.tolist(), space_code=space_code, orientation_fault=fault)
            self.labels = _parse_afni_labels(header)
            self.tr_seconds = _get_tr_seconds(header) if len(image.shape) == 4 else None


class MghImage(_NibabelImage):
    """The format does not record whether its coordinates are the scanner's or a template's."""

    def __init__(self, path: Path) -> None:
        with translate_read_errors(path), ImageOpener(str(path)) as file:
            # nibabel replaces a missing orientation by a default, and sets the flag.
            has_orientation = any(file.read(_MGH_RAS_FLAG.stop)[_MGH_RAS_FLAG])
            file.seek(0)
            holder = nib.FileHolder(str(path), file.fobj)
            image: Any = nib.MGHImage.from_file_map({"image": holder}, mmap=False)
            fault: OrientationFault | None = "identity" if is_identity(image.affine) else None
            fault = fault if has_orientation else "missing"
            super().__init__(path, image, affine=image.affine.tolist(), orientation_fault=fault)
            self._proxy.file_like = str(path)


def _get_tr_seconds(header: Any) -> float | None:
    """Return the repetition time. Many programs write 1 without a unit where it is unknown."""
    step, time_unit = float(header["pixdim"][4]), int(header.get("xyzt_units", 0)) & 0b111000
    seconds = step * {16: 1e-3, 24: 1e-6}.get(time_unit, 1)
    return round(seconds, 6) if 0.05 <= seconds <= 30 and (time_unit or step != 1) else None


def _parse_afni_labels(header: Any) -> list[str] | None:
    for extension in getattr(header, "extensions", []):
        if extension.get_code() == _AFNI_EXTENSION_CODE and (
            match := _BRICK_LABELS.search(extension.content.decode("latin-1"))
        ):
            # AFNI splits a long string into several quoted parts.
            return html.unescape("".join(re.findall(r'"([^"]*)"', match[1]))).rstrip("~").split("~")
    return None
