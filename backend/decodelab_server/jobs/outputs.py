"""The outputs of a job's finished chunks, kept on disk until the result is assembled."""

from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import numpy as np

from decodelab.results.outputs import Outputs
from decodelab_server.checksums import flush


def save_outputs(folder: Path, start: int, outputs: Outputs) -> None:
    """A chunk always has the same outputs, so it does not matter which attempt's file stays."""
    draft = folder / f"{uuid4()}.draft"
    try:
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **outputs)
        flush(draft)
        draft.replace(folder / f"{start}.npz")
        flush(folder)
    finally:
        draft.unlink(missing_ok=True)


def load_outputs(folder: Path, names: list[str] | None = None) -> Iterator[Outputs]:
    """Each chunk's outputs, or those of them that are named, in order."""
    for start in sorted(int(path.stem) for path in folder.glob("*.npz")):
        with np.load(folder / f"{start}.npz") as outputs:
            yield {name: outputs[name] for name in names or outputs}
