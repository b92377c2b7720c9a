"""One worker, on one core, as the supervisor starts it."""

import gc
import os
import sys
from threading import Thread


def _exit_with_supervisor() -> None:
    sys.stdin.buffer.read()
    os._exit(0)  # an unfinished chunk is simply claimed again


if __name__ == "__main__":
    Thread(target=_exit_with_supervisor, daemon=True).start()
    os.nice(10)  # the page stays quick while all cores compute
    # These must be set before NumPy is imported.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")

    gc.disable()  # imports leave next to no garbage, and looking for it takes a fifth of their time
    from decodelab_worker.app import start

    gc.freeze()
    gc.enable()
    start()
