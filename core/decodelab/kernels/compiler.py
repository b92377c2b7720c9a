"""The one set of options that every kernel is compiled with."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, cast

import numba
from numba.core import config
from numba.extending import register_jitable
from platformdirs import user_cache_path

# Not all of fast math: kernels use NaN to say "not solved".
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}

# Numba keeps a cached kernel until its own file changes, even if a file that it calls into has changed.
# A cache folder named after all the sources cannot go stale in that way.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_CACHE = Path(config.CACHE_DIR or user_cache_path("decodelab")) / hashlib.sha256(_SOURCES).hexdigest()[:16]
_SWITCHING_CACHE = Lock()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use. The GIL is released, so that threads and lease renewals keep running."""
    with _SWITCHING_CACHE:
        usual_cache, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE)
        try:
            return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
        finally:
            config.CACHE_DIR = usual_cache


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile into the kernels that call it."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine that neither allocates nor returns an array, and so need not count references to any.

    Numba passes this on to all that it calls.
    """
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine that is too short to pay for a call."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
