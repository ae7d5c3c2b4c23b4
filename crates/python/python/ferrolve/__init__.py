"""Dense and sparse linear solvers for NVIDIA GPUs and CPUs.

NumPy, PyTorch, CuPy and JAX arrays, and SciPy and CuPy sparse matrices, go in. The same kind comes out, on
the same device. Leading dimensions are a batch.

>>> import ferrolve
>>> factor = ferrolve.cholesky([[4.0, 2.0], [2.0, 10.0]])
>>> factor.solve([8.0, 22.0])
array([1., 2.])

`solve` checks its answer. A factor's own solve is lean, and on a GPU only queues work.

The examples assume `import ferrolve` and `import numpy as np`.
"""

import os as _os

from . import _native, _system
from ._analysis import Analysis, analyze
from ._cholesky import Cholesky, cholesky
from ._errors import (
    DeviceError,
    FerrolveError,
    FileError,
    InaccurateError,
    InvalidArgumentError,
    LinAlgWarning,
    NotConvergedError,
    NotFiniteError,
    NotHermitianError,
    NotPositiveDefiniteError,
    OutOfMemoryError,
    SingularMatrixError,
)
from ._general import LDL, LU, QR, ldl, lu, qr, qr_triangle
from ._iterative import Preconditioner, bicgstab, cg, gmres, preconditioner
from ._least_squares import Fit, LeastSquares, fit, lstsq
from ._operator import Operator, inspect, operator
from ._reports import (
    Candidate,
    Convergence,
    Environment,
    Fill,
    Gpu,
    Inspection,
    OperatorReport,
    PreconditionerReport,
    ProfileStatus,
    Progress,
    Refactorization,
    Refinement,
    Report,
    TunedMatrix,
    TuningProgress,
)
from ._solve import inv, solve
from ._sparse_factors import SparseCholesky, SparseLU, SparseLUBatch, SparseQR
from ._spectral import eigenpair_near, eigh, eigvalsh, svd, svdvals
from ._system import environment, profile_status, read, release_memory, tune, write
from ._table import Table, read_table

__all__ = [
    "LDL",
    "LU",
    "QR",
    "Analysis",
    "Candidate",
    "Cholesky",
    "Convergence",
    "DeviceError",
    "Environment",
    "FerrolveError",
    "FileError",
    "Fill",
    "Fit",
    "Gpu",
    "InaccurateError",
    "Inspection",
    "InvalidArgumentError",
    "LeastSquares",
    "LinAlgWarning",
    "NotConvergedError",
    "NotFiniteError",
    "NotHermitianError",
    "NotPositiveDefiniteError",
    "Operator",
    "OperatorReport",
    "OutOfMemoryError",
    "Preconditioner",
    "PreconditionerReport",
    "ProfileStatus",
    "Progress",
    "Refactorization",
    "Refinement",
    "Report",
    "SingularMatrixError",
    "SparseCholesky",
    "SparseLU",
    "SparseLUBatch",
    "SparseQR",
    "Table",
    "TunedMatrix",
    "TuningProgress",
    "analyze",
    "bicgstab",
    "cg",
    "cholesky",
    "eigenpair_near",
    "eigh",
    "eigvalsh",
    "environment",
    "fit",
    "gmres",
    "inspect",
    "inv",
    "ldl",
    "lstsq",
    "lu",
    "operator",
    "preconditioner",
    "profile_status",
    "qr",
    "qr_triangle",
    "read",
    "read_table",
    "release_memory",
    "solve",
    "svd",
    "svdvals",
    "tune",
    "write",
]

__version__: str = _native.VERSION

_system.load_nvrtc()
if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(after_in_child=_native.after_fork)
