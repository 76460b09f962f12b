"""Large matrix products that are quick in every QGIS.

Debian's and Ubuntu's QGIS programs load GSL's plain CBLAS before numpy's own, so `a @ b` is up to twenty times slower
inside them. scipy calls BLAS by its Fortran names, which GSL does not take over. Elsewhere numpy is the better choice,
since it lets other threads run meanwhile.
"""

from __future__ import annotations

import ctypes
import sys

import numpy as np


def _gsl_serves_numpy() -> bool:
    if sys.platform != "linux":
        return False
    try:
        first, gsls = (ctypes.CDLL(library).cblas_sgemm for library in (None, "libgslcblas.so.0"))
    except (AttributeError, OSError):
        return False
    return ctypes.cast(first, ctypes.c_void_p).value == ctypes.cast(gsls, ctypes.c_void_p).value


def through_scipy(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    from scipy.linalg import get_blas_funcs

    if not (a.size and b.size):
        return a @ b
    # Fortran's order is C's transpose, so (b' a')' needs no copy of either table.
    left, right = (table if table.flags.f_contiguous else table.T for table in (b, a))
    return get_blas_funcs("gemm", (a, b))(1, left, right, trans_a=left is b, trans_b=right is a).T


product = through_scipy if _gsl_serves_numpy() else np.matmul  # of two 2-D tables
