"""LU, LDL and QR of dense matrices."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar, overload

import numpy as np

from . import _batches, _native
from ._arrays import Dense, common_type, deliver, deliver_vector
from ._errors import refuse_options, truth
from ._factor import Factor, applying, solve_named
from ._sites import Array, ArrayLike, place_for
from ._sparse import HasCsr, SparseMatrix, is_sparse
from ._sparse_factors import Ordering, SparseLU, SparseQR, sparse_lu, sparse_qr


class _Packed(Factor):
    __iter__: Callable[..., Iterator[Array]]

    def __getitem__(self, index: int | slice) -> Array:
        return tuple(self)[index]

    def slogdet(self) -> tuple[Array, Array]:
        """The sign of det A, and the natural logarithm of its magnitude."""
        return self._slogdet()

    def to_lapack(self) -> tuple[Array, Array]:
        """The matrix that LAPACK's routine leaves, and its `ipiv`, counted from 1, or its `tau`."""
        site = self._site
        return self._pair("to_lapack", lambda a: deliver(a, site), lambda side: deliver_vector(side, site))


class _Pivoted(_Packed):
    @property
    def L(self) -> Array:
        """A copy of L, which has ones on its diagonal."""
        return self._matrix("l")

    @property
    def perm(self) -> Array:
        """The row of A that each row of L is."""
        return self._vector("permutation")

    def inverse(self) -> Array:
        """A⁻¹. To apply it, `solve` is quicker and leaves a smaller residual."""
        return self._matrix("inverse")

    def condition(self) -> Any:
        """An estimate of the condition number in the 1-norm, for about twenty solves."""
        return self._estimate("condition")

    def _unpermuted(self, rows: Callable[[_native.Handle], Array]) -> Array:
        """A matrix for each item, with its rows put back in the order of A's."""

        def reordered(handle: _native.Handle) -> Array:
            order = np.argsort(np.from_dlpack(handle.query("permutation"))[:, 0])
            return rows(handle)[self._site.from_host(order)]

        return self._gather(reordered)


class LU(_Pivoted):
    """The factors of `A[perm] = L @ U`, which `lu` makes. It unpacks as SciPy's does: `p, l, u = lu(a)`."""

    @property
    def U(self) -> Array:
        """A copy of U."""
        return self._matrix("u")

    def solve(self, b: Any, *, trans: Literal["N", "T", "H"] = "N") -> Array:
        """A⁻¹ b, or with `trans` A⁻ᵀ b or A⁻ᴴ b."""
        return self._apply(applying(solve_named(trans)), b, self._shape[-2])

    def __iter__(self) -> Iterator[Array]:
        identity = self._site.from_host(np.eye(self._shape[-2], dtype=self._dtype))
        return iter((self._unpermuted(lambda _: identity), self.L, self.U))


class LDL(_Pivoted):
    """The factors of `A[perm][:, perm]` = L D Lᴴ, or L D Lᵀ, which `ldl` makes.

    It unpacks as SciPy's does: `lu, d, perm = ldl(a)`, where `lu[perm]` is L.
    """

    @property
    def D(self) -> Array:
        """A copy of D, whose blocks have one or two rows."""
        return self._matrix("d")

    def solve(self, b: Any) -> Array:
        """A⁻¹ b."""
        return self._apply(applying("solve"), b, self._shape[-2])

    def inertia(self) -> tuple[Any, Any] | None:
        """How many eigenvalues are positive and negative, unless the matrix is complex symmetric."""
        counts = [handle.query("inertia") for handle in self._handles]
        if None in counts:
            return None
        positive, negative = (
            _batches.numbers(self._site, side, self._shape[:-2]) for side in zip(*counts, strict=True)
        )
        return positive, negative

    def __iter__(self) -> Iterator[Array]:
        return iter(
            (self._unpermuted(lambda handle: deliver(handle.query("l"), self._site)), self.D, self.perm)
        )


class QR(_Packed):
    """The factors of A = Q R, which `qr` makes. It unpacks to the economic ones: `q, r = qr(a)`."""

    @property
    def Q(self) -> Array:
        """The first min(rows, columns) columns of Q."""
        return self._matrix("q")

    @property
    def R(self) -> Array:
        """As many rows of R."""
        return self._matrix("r")

    def full_q(self) -> Array:
        """All of Q, which is square."""
        return self._matrix("full_q")

    def multiply_q(self, x: Any, *, adjoint: bool = False) -> Array:
        """Q x or Qᴴ x for the square Q, which is not formed."""
        return self._apply(applying("multiply_q_adjoint" if adjoint else "multiply_q"), x, self._shape[-2])

    def solve(self, b: Any) -> Array:
        """The x that minimizes ‖b - A x‖, if the columns are independent. `lstsq` decides the rank."""
        return self._apply(applying("solve"), b, self._shape[-2])

    def __iter__(self) -> Iterator[Array]:
        return iter((self.Q, self.R))


F = TypeVar("F", bound=Factor)


def _factored(
    kind: type[F], native: Callable[..., _native.Handle], a: Dense, device: str | None, **options: bool
) -> F:
    site, batch, dtype = a.site, a.shape[:-2], common_type(a.site, a.dtype)
    array, place = a.constant(dtype), place_for(device, site)
    if "overwrite" in options:
        is_spare = truth("overwrite", options["overwrite"], False) or array is not a.array
        options["overwrite"] = is_spare and not batch and site.give_up(array)
    handles = _batches.each(
        batch, lambda item: native(place, site.lend(item), **options), _batches.items(site, array, batch)
    )
    factor = kind(handles, site, a.shape, dtype)
    if options["check"]:
        factor._warn()
    return factor


@overload
def lu(a: ArrayLike, *, overwrite: bool = ..., check: bool = ..., device: str | None = ...) -> LU: ...
@overload
def lu(
    a: HasCsr,
    *,
    check: bool = ...,
    device: str | None = ...,
    ordering: Ordering | None = ...,
    pivot_threshold: float | None = ...,
    keep_pivots: bool = ...,
    boost: float | None = ...,
    pivots: tuple[Array, Array] | None = ...,
    factors: tuple[SparseMatrix, SparseMatrix] | None = ...,
) -> SparseLU: ...
def lu(
    a: Any,
    *,
    overwrite: bool = False,
    check: bool = False,
    device: str | None = None,
    ordering: Ordering | None = None,
    pivot_threshold: float | None = None,
    keep_pivots: bool = False,
    boost: float | None = None,
    pivots: tuple[Array, Array] | None = None,
    factors: tuple[SparseMatrix, SparseMatrix] | None = None,
) -> Any:
    """Factors a matrix with pivoting.

    Args:
        a: A matrix of any shape, a batch of them, or a square sparse matrix.
        overwrite: Lets the factors of one column-major matrix live in it, which must then be left alone.
        check: Warns if a square matrix is ill-conditioned, or the factors are unstable.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.
        ordering: That of a sparse matrix. By default it is chosen from the pattern.
        pivot_threshold: A planned sparse pivot is taken if it has this share of its column's largest.
        keep_pivots: Makes `refactor` raise when the pivots no longer serve, instead of choosing new ones.
        boost: Lets `refactor` raise a small pivot to this share of its column's largest entry.
        pivots: A sparse matrix's `perm` and `col_perm` to start from. Of SciPy's `splu`, they are
            `argsort(perm_r)` and `argsort(perm_c)`.
        factors: The sparse L and U that another solver found with those pivots. They are checked against A.

    Returns:
        An `LU`, or a `SparseLU` for a sparse matrix.

    Raises:
        SingularMatrixError: With the `pivot` that is zero.

    Example:
        >>> factor = ferrolve.lu([[0.0, 1.0], [2.0, 4.0]])
        >>> factor.solve([2.0, 10.0]), factor.perm.tolist()
        (array([1., 2.]), [1, 0])
    """
    sparse: dict[str, Any] = {
        "ordering": ordering,
        "pivot_threshold": pivot_threshold,
        "keep_pivots": keep_pivots,
        "boost": boost,
        "pivots": None if pivots is None else tuple(Dense(order).array.tolist() for order in pivots),
        "factors": factors,
    }
    if is_sparse(a):
        return sparse_lu(a, device, check=check, **sparse)
    refuse_options("lu", "a dense matrix", **sparse)
    return _factored(LU, _native.lu, _batches.matrix("lu", a), device, overwrite=overwrite, check=check)


def ldl(
    a: Any, *, lower: bool = True, hermitian: bool = True, check: bool = False, device: str | None = None
) -> LDL:
    """Factors a dense symmetric or Hermitian matrix that need not be definite, or a batch of them.

    Args:
        a: The matrix.
        lower: Whether the lower or the upper triangle is read; the factor is L either way.
        hermitian: Whether a complex matrix is Hermitian or symmetric.
        check: Also refuses triangles that disagree, and warns if the matrix is ill-conditioned.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.

    Raises:
        SingularMatrixError: With the `pivot` that is zero.

    Example:
        >>> factor = ferrolve.ldl([[0.0, 2.0], [2.0, 1.0]])
        >>> factor.solve([4.0, 4.0]), factor.inertia()
        (array([1., 2.]), (1, 1))
    """
    given = _batches.matrix("ldl", a, square=True)
    return _factored(LDL, _native.ldl, given, device, lower=lower, hermitian=hermitian, check=check)


@overload
def qr(a: ArrayLike, *, overwrite: bool = ..., check: bool = ..., device: str | None = ...) -> QR: ...
@overload
def qr(
    a: HasCsr,
    *,
    check: bool = ...,
    device: str | None = ...,
    ordering: Ordering | None = ...,
    rank_tolerance: float | None = ...,
) -> SparseQR: ...
def qr(
    a: Any,
    *,
    overwrite: bool = False,
    check: bool = False,
    device: str | None = None,
    ordering: Ordering | None = None,
    rank_tolerance: float | None = None,
) -> Any:
    """Factors a matrix of any shape and rank by reflections.

    Args:
        a: A matrix, a batch of them, or a sparse matrix, which is factored on the host.
        overwrite: Lets the factors of one column-major matrix live in it, which must then be left alone.
        check: Warns if the columns are dependent, or nearly so.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.
        ordering: That of a sparse matrix's columns.
        rank_tolerance: For a sparse matrix, as in `lstsq`.

    Returns:
        A `QR`, or a `SparseQR` for a sparse matrix.

    Example:
        >>> q, r = ferrolve.qr([[3.0], [4.0]])
        >>> q.T, r
        (array([[-0.6, -0.8]]), array([[-5.]]))
    """
    if is_sparse(a):
        return sparse_qr(a, device, check=check, ordering=ordering, rank_tolerance=rank_tolerance)
    refuse_options("qr", "a dense matrix", ordering=ordering, rank_tolerance=rank_tolerance)
    return _factored(QR, _native.qr, _batches.matrix("qr", a), device, overwrite=overwrite, check=check)


def qr_triangle(a: Any, *, device: str | None = None) -> Array:
    """The R of a dense `qr` alone, up to the signs of its rows. On a tall, thin matrix it is quicker.

    Example:
        >>> abs(ferrolve.qr_triangle([[3.0], [4.0]]))
        array([[5.]])
    """
    given = _batches.matrix("qr_triangle", a)
    site, batch, place = given.site, given.shape[:-2], place_for(device, given.site)
    items = _batches.items(site, given.constant(common_type(site, given.dtype)), batch)
    results = _batches.each(
        batch, lambda item: deliver(_native.qr_triangle(place, site.lend(item)), site), items
    )
    return _batches.stack(site, results, batch)
