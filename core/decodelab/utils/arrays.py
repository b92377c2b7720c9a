"""Arrays that may outgrow memory."""

from mmap import mmap
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray


def allocate_on_disk(shape: tuple[int, int]) -> NDArray[np.float32]:
    """Return zeros backed by a temporary file. This is no `np.memmap`, which joblib would reopen by name."""
    with TemporaryFile() as file:
        file.truncate(4 * shape[0] * shape[1])
        return np.ndarray(shape, np.float32, mmap(file.fileno(), 0))
