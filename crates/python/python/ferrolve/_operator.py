"""The tuned sparse product."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from . import _native
from ._arrays import REAL, Dense
from ._errors import InvalidArgumentError, warn
from ._factor import Path, Resident
from ._reports import Inspection, OperatorReport
from ._sites import Array, Site, place_for, site_of
from ._sparse import Csr, SparseMatrix, is_sparse


def _is_linear_map(x: object) -> bool:
    return hasattr(x, "matvec") or is_sparse(x)


def _for_scipy(x: Any) -> Any:
    if isinstance(x, Map):
        return x.to_scipy()
    return import_module("scipy.sparse.linalg").aslinearoperator(x) if _is_linear_map(x) else x


def _in_scipy(name: str) -> Callable[..., Any]:
    """A method of `LinearOperator` that makes another one."""
    return lambda self, *others: getattr(self.to_scipy(), name)(*map(_for_scipy, others))


class Map(Resident):
    """A linear map in the native module, with the methods of SciPy's `LinearOperator`.

    Sums, multiples, powers and products of maps are SciPy's own, and work on NumPy arrays.
    """

    # Without this, NumPy would make an array of objects out of `x @ op`.
    __array_ufunc__ = None
    ndim = 2

    def _product(self, handle: _native.Handle, site: Site, x: Array) -> Array:
        return self._write(handle, site, x, self._shape[0])

    def matvec(self, x: Any) -> Array:
        """The product with a vector or the columns of a matrix, in the kind and on the device of `x`."""
        return self._apply(self._product, x, self._shape[1])

    def dot(self, x: Any) -> Any:
        """The product with an array, a number or another linear map."""
        if site_of(x) is None and (np.isscalar(x) or _is_linear_map(x)):
            return self.to_scipy().dot(_for_scipy(x))
        return self.matvec(x)

    def to_scipy(self) -> Any:
        """An instance of `LinearOperator`, for the few functions that insist on one, like `expm_multiply`."""
        adjoint = getattr(self, "rmatvec", None)
        products = {"matvec": self.matvec, "matmat": self.matvec, "rmatvec": adjoint, "rmatmat": adjoint}
        return import_module("scipy.sparse.linalg").LinearOperator(self._shape, dtype=self.dtype, **products)

    matmat = matvec
    __matmul__ = __mul__ = __call__ = dot
    __add__ = __radd__ = _in_scipy("__add__")
    __sub__ = _in_scipy("__sub__")
    __neg__ = _in_scipy("__neg__")
    __truediv__ = _in_scipy("__truediv__")
    __pow__ = _in_scipy("__pow__")

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __rmatmul__(self, x: Any) -> Any:
        return _for_scipy(x) * self.to_scipy()

    def __rmul__(self, x: Any) -> Any:
        return self.__rmatmul__(x)


class Operator(Map):
    """A sparse matrix in a format for fast products, which `operator` makes.

    On vectors that are on its GPU, a product only queues work. A format that pads multiplies zeros by
    entries of x that a row does not use, so an infinity there can make that row NaN. CSR never does.
    """

    def __init__(
        self,
        place: _native.Place,
        matrix: _native.Sparse,
        a: tuple[Site, tuple[int, ...], str],
        **options: Any,
    ) -> None:
        super().__init__([_native.operator(place, matrix, **options)], *a)
        self._matrix, self._options = matrix, options
        self._turned: dict[bool, Operator] = {}
        warn(self._handles[0].query("warnings"), RuntimeWarning)

    @property
    def format(self) -> str:
        """The name of the format, such as `"csr"` or `"dia"`."""
        return str(self._handles[0].query("format"))

    @property
    def report(self) -> OperatorReport:
        """Why it has that format, and what that cost."""
        report: OperatorReport = self._handles[0].query("report")
        return report

    def _turn(self, conjugates: bool) -> Operator:
        """The adjoint of the matrix, or of its conjugate."""
        if conjugates not in self._turned:
            options = {**self._options, "format": None, "adjoint": not self._options.get("adjoint")}
            matrix = self._matrix.conjugated() if conjugates else self._matrix
            described = (self._site, self._shape[::-1], self._dtype)
            self._turned[conjugates] = Operator(self._handles[0].place, matrix, described, **options)
        return self._turned[conjugates]

    def adjoint(self) -> Operator:
        """The conjugate transpose. It is set up on first use, and follows `update_values`."""
        return self._turn(conjugates=False)

    def transpose(self) -> Operator:
        """The transpose, likewise."""
        return self._turn(conjugates=self._dtype != REAL[self._dtype])

    @property
    def H(self) -> Operator:
        """The same as `adjoint()`."""
        return self.adjoint()

    @property
    def T(self) -> Operator:
        """The same as `transpose()`."""
        return self.transpose()

    def __rmatmul__(self, x: Any) -> Any:
        if np.isscalar(x) or _is_linear_map(x):
            return super().__rmatmul__(x)
        rows = Dense(x, (self._site, self._dtype)).array
        return self.T.matvec(rows) if rows.ndim < 2 else self.T.matvec(rows.swapaxes(-1, -2)).swapaxes(-1, -2)

    def rmatvec(self, x: Any) -> Array:
        """The product with the conjugate transpose."""
        return self.H.matvec(x)

    rmatmat = rmatvec

    def apply(self, x: Any, *, out: Array, alpha: complex = 1.0, beta: complex = 0.0) -> Array:
        """Sets `out` to alpha A x + beta `out`, allocating nothing, and returns it.

        `out` has to be a writable array of the operator's type. If `beta` is 0, it is not read.
        """
        source, target = Dense(x, (self._site, self._dtype)), Dense(out)
        alpha, beta = complex(alpha), complex(beta)
        if self._dtype == REAL[self._dtype] and (alpha.imag or beta.imag):
            raise InvalidArgumentError("apply: the operator is real, so alpha and beta have to be")
        if target.array is not out or target.dtype != self._dtype or not target.site.give_up(out):
            raise InvalidArgumentError(f"apply: out has to be a writable array of {self._dtype}")
        lent = target.lend(self._dtype)
        if lent.nbytes and lent.address != target.site.address(out):
            raise InvalidArgumentError("apply: out is laid out in a way that DLPack cannot describe")
        self._handles[0].accumulate(alpha, source.lend(self._dtype), beta, lent)
        return out

    def update_values(self, a: SparseMatrix) -> None:
        """Takes the values of a matrix with the same pattern, without analysing or choosing again."""
        if "adjoint" in self._options:
            raise InvalidArgumentError(
                "update_values: H and T follow the operator that they came from; update that"
            )
        self._update(Csr("update_values", a).native(self._dtype))

    def _update(self, matrix: _native.Sparse) -> None:
        self._handles[0].update(matrix)
        self._matrix = matrix
        for conjugates, turned in self._turned.items():
            turned._update(matrix.conjugated() if conjugates else matrix)


def operator(
    a: SparseMatrix,
    *,
    device: str | None = None,
    format: str | None = None,
    expected_products: int | None = None,
    measure: bool = False,
    profile: Path | None = None,
) -> Operator:
    """Converts a sparse matrix to the format whose products should be the fastest: `operator(a) @ x`.

    Args:
        a: The matrix.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. If the vectors will be on a GPU, name it.
        format: Insists on one. `inspect` lists them.
        expected_products: If so few would not repay the conversion, the matrix stays in CSR.
        measure: Times each format now, instead of predicting.
        profile: A file that `tune` wrote, in place of the user's.

    Example:
        >>> a = ferrolve.read("gallery:poisson2d:10")
        >>> op = ferrolve.operator(a)
        >>> (op @ np.ones(100))[:2]
        array([2., 1.])
        >>> op.update_values(2 * a)
        >>> (op @ np.ones(100))[:2]
        array([4., 2.])
    """
    csr = Csr("operator", a)
    options = {
        "format": format,
        "expected_products": expected_products,
        "measure": measure,
        "profile": profile,
    }
    return operator_of(csr, place_for(device, csr.site), csr.working_type(), **options)


def operator_of(a: Csr, place: _native.Place, dtype: str, **options: Any) -> Operator:
    return Operator(place, a.native(dtype), (a.site, a.shape, dtype), **options)


def inspect(a: SparseMatrix, *, device: str | None = None, profile: Path | None = None) -> Inspection:
    """Analyses a sparse matrix, and predicts the time of a product in each format.

    Example:
        >>> ferrolve.inspect(ferrolve.read("gallery:poisson2d:100")).diagonals
        5
    """
    csr = Csr("inspect", a)
    return _native.inspect(place_for(device, csr.site), csr.native(csr.working_type()), profile)
