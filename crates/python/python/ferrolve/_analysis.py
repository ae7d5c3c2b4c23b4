"""What is known of a sparse matrix's factors before they are computed."""

from __future__ import annotations

from typing import Any, Literal

from . import _native
from ._arrays import deliver_vector
from ._errors import InvalidArgumentError, refuse_options
from ._factor import Resident
from ._reports import Fill
from ._sites import Array, place_for
from ._sparse import Csr, SparseMatrix
from ._sparse_factors import Ordering, SparseCholesky, SparseLU, SparseQR

_FACTORS: dict[str, type[SparseCholesky | SparseLU | SparseQR]] = {
    "cholesky": SparseCholesky,
    "lu": SparseLU,
    "qr": SparseQR,
}


class Analysis(Resident):
    """The ordering and the fill of one pattern, which `analyze` makes. Any number of factors can share it."""

    def __init__(self, handle: _native.Handle, a: Csr, method: str) -> None:
        super().__init__([handle], a.site, a.shape, a.working_type())
        self.method = method
        """`"cholesky"`, `"lu"` or `"qr"`."""

    @property
    def fill(self) -> Fill:
        """The size of the factors, in the type of the matrix that was analyzed."""
        fill: Fill = self._handles[0].query("fill")
        return fill

    @property
    def perm(self) -> Array:
        """The row of A that each row of the factors is planned to be, or `None` for QR."""
        return self._order("permutation")

    @property
    def col_perm(self) -> Array:
        """The same for the columns."""
        return self._order("column_permutation")

    def _order(self, name: str) -> Array:
        order = self._handles[0].query(name)
        return None if order is None else deliver_vector(order, self._site)

    def factor(self, a: SparseMatrix) -> Any:
        """A new `SparseCholesky`, `SparseLU` or `SparseQR` of a matrix, of any type, within the pattern."""
        csr = Csr("factor", a)
        handle = _native.factor_analyzed(self._handles[0], csr.native(csr.working_type()))
        return _FACTORS[self.method]._around(handle, csr)


def analyze(
    a: SparseMatrix,
    *,
    method: Literal["cholesky", "lu", "qr"],
    ordering: Ordering | None = None,
    check: bool = False,
    device: str | None = None,
    lower: bool | None = None,
    pivot_threshold: float | None = None,
    keep_pivots: bool = False,
    boost: float | None = None,
    rank_tolerance: float | None = None,
) -> Analysis:
    """Orders a sparse matrix and predicts the size of its factors, without computing them.

    The options are those of the function that `method` names, and hold for every factor of the analysis.

    Example:
        >>> a = ferrolve.read("gallery:poisson2d:10")
        >>> analysis = ferrolve.analyze(a, method="cholesky")
        >>> analysis.fill.entries < 100 * 100 / 2
        True
        >>> analysis.factor(2 * a).shape
        (100, 100)
    """
    if method not in _FACTORS:
        raise InvalidArgumentError(f"analyze: method cannot be {method!r}; use one of {', '.join(_FACTORS)}")
    pivoting = {"pivot_threshold": pivot_threshold, "keep_pivots": keep_pivots, "boost": boost}
    if method != "cholesky":
        refuse_options("analyze", method, lower=lower is not None)
    if method != "lu":
        refuse_options("analyze", method, **pivoting)
    if method != "qr":
        refuse_options("analyze", method, rank_tolerance=rank_tolerance)
    csr = Csr("analyze", a)
    options = {"ordering": ordering, "check": check, "lower": lower, "rank_tolerance": rank_tolerance}
    place, matrix = place_for(device, csr.site), csr.native(csr.working_type())
    return Analysis(_native.analyze(place, matrix, method, **options, **pivoting), csr, method)
