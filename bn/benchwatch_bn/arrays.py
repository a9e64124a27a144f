"""Array types, the numba decorator, distinct rows, and arrays as bytes."""

import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile a hot loop: cached on disk, and free of the GIL so learning blocks nothing.

    The cache is by file. After editing a kernel, delete the `*.nbi` files of those that call it.
    """
    import numba

    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder is writable, so each start compiles
        compiled.enable_caching()
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel that may add in any order, so that its sums use vector instructions."""
    return kernel(function, fastmath={"reassoc", "contract"})


def inner_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, so that it need not count references to those it is given."""
    return kernel(function, _nrt=False, fastmath={"arcp", "contract"})


def distinct_rows(rows: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """As `np.unique(rows, axis=0, return_inverse=True)`, but comparing bytes, which is faster."""
    packed = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, inverse = np.unique(packed, return_index=True, return_inverse=True)
    return rows[first], inverse


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Named arrays as one `.npz`, without pickle."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, NDArray[Any]]:
    """The inverse of `pack`."""
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)
