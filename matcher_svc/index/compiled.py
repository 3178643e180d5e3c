"""How this package's loops are compiled and cached.

Compiled code is serial, releases the GIL and allocates nothing: callers pass in every array. That spares it numba's
reference counting, whose atomic operations would cost more than the bounds themselves.
"""

import contextlib
import pickle
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Scalar = TypeVar("_Scalar", bound=np.generic)
_Arrays = TypeVar("_Arrays", bound=tuple[NDArray[Any], ...])

_jit = partial(cast(Callable[..., Any], numba.njit), _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))

# Casts for compiled code, typed as the plain numbers that they stand for. An unsigned index spares the test for a
# negative one, and numba would widen float32 arithmetic with a Python float to float64.
signed = cast(Callable[[Any], int], np.intp)
unsigned = cast(Callable[[Any], int], np.uintp)
single = cast(Callable[[Any], float], np.float32)


class _PackageCache(FunctionCache):
    """numba's disk cache, made to notice an edit to any file of this package and to survive a full disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        FunctionCache.__init__(self, function)
        # numba compares the version before it unpickles the rest, which may name modules that are gone.
        self._cache_file._version = self._cache_file._source_stamp = _SOURCES, numba.__version__

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler and SciPy's BLAS, which takes longer than a cold search itself.
        rtsys.initialize(target_context)
        try:
            return FunctionCache._load_overload(self, sig, target_context)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            FunctionCache.save_overload(self, sig, data)


def _once_for_all_constants(dispatcher: Any) -> Any:
    """Stops numba from compiling a callee again for each constant that it is called with."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(numba.types.unliteral, args)), kws)
    return dispatcher


def kernel(function: _Function) -> _Function:
    """Compiles a function that Python calls. It is cached beside the source, or else in the user's cache folder."""
    dispatcher = _jit(nogil=True)(function)
    # numba raises this when no folder is writable. Each process then compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _PackageCache(function)
    return cast(_Function, _once_for_all_constants(dispatcher))


def inline(function: _Function) -> _Function:
    """Compiles a function into its compiled callers, as passing tuples of arrays is slow. Python cannot call it."""
    return cast(_Function, _once_for_all_constants(_jit(forceinline=True, no_cpython_wrapper=True)(function)))


def subroutine(function: _Function) -> _Function:
    """Like `inline`, but compiled once and called, which suits work that dwarfs the call."""
    return cast(_Function, _once_for_all_constants(_jit(no_cpython_wrapper=True)(function)))


def frozen(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """Marks an array read-only, like one mapped from a snapshot, so that one compiled kernel serves both."""
    array.flags.writeable = False
    return array


def all_frozen(arrays: _Arrays) -> _Arrays:
    for array in arrays:
        frozen(array)
    return arrays
