"""The scores under all labellings, in a result's folder `permutations`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0
from numpy.typing import NDArray

from decodelab.analysis.plan import Plan
from decodelab.regions.searchlight import Spheres
from decodelab.results.outputs import Outputs, null_key

CENTRES_FILE = "permutations/voxels.npy"


def null_file(set_folder: str, measure: str) -> str:
    return f"{set_folder}permutations/{measure}.npy"


def read_null(folder: Path, set_folder: str, measure: str) -> NDArray[np.float32]:
    """(region, labelling), with the true one first."""
    return np.load(folder / null_file(set_folder, measure), mmap_mode="r")


def without_nulls(plan: Plan, chunks: Iterable[Outputs], folder: Path) -> Iterator[Outputs]:
    """Appends each chunk's to their files, so that they are never in memory together."""
    paths = {}
    for number, result in enumerate(plan.sets):
        for measure in plan.measures:
            if permuter := plan.permuter_of(result, measure):
                paths[null_key(number, measure.name)] = path = folder / null_file(result.folder, measure.name)
                path.parent.mkdir(parents=True, exist_ok=True)
                layout = {"descr": dtype_to_descr(np.dtype(np.float32)), "fortran_order": False}
                with path.open("wb") as file:
                    write_array_header_1_0(file, layout | {"shape": (len(plan.regions), len(permuter.shuffles))})
    if paths and isinstance(plan.regions, Spheres):
        (folder / CENTRES_FILE).parent.mkdir(exist_ok=True)
        np.save(folder / CENTRES_FILE, plan.regions.centres)
    for outputs in chunks:
        for name, path in paths.items():
            with path.open("ab") as file:
                file.write(outputs.pop(name).tobytes())
        yield outputs
