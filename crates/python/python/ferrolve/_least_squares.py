"""Least squares, and regression."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from . import _batches, _native
from ._arrays import REAL, Dense, common_type, deliver, deliver_vector, joint_type
from ._batches import Shape
from ._errors import InvalidArgumentError, refuse_options, warn
from ._reports import Report
from ._sites import NUMPY, Array, Site, place_for
from ._sparse import Csr, is_sparse
from ._sparse_factors import Ordering


class LeastSquares:
    """A checked least-squares solution, which `lstsq` makes.

    It unpacks as SciPy's does: `x, residues, rank, s = lstsq(a, b)`. The residues are the squares of
    `residual_norms`, whatever the shape and rank, and `s` is `None`. Statistics need a dense matrix.
    """

    def __init__(self, parts: list[tuple[Any, ...]], site: Site, batch: Shape, is_vector: bool) -> None:
        solutions, norms, ranks, freedoms, handles = zip(*parts, strict=True)
        self._site, self._batch, self._handles = site, batch, handles
        self._real, self._columns = REAL[solutions[0].dtype], solutions[0].shape[1]
        x = _batches.stack(site, [deliver(x, site) for x in solutions], batch)
        lengths = _batches.stack(site, [deliver_vector(norm, site, self._real) for norm in norms], batch)

        self.x: Array = x[..., 0] if is_vector else x
        """The solution. If several fit equally well, it is the shortest."""
        self.residual_norms: Array = lengths[..., 0] if is_vector else lengths
        """The length of each column of b - A x, after any weights or covariance."""
        self.rank: Any = _batches.numbers(site, ranks, batch)
        """The number of independent columns."""
        self.degrees_of_freedom: Any = _batches.numbers(site, freedoms, batch)
        """The observations, less the rank."""

    def _query(self, name: str, column: int | None = None) -> list[Any]:
        if column is not None and column not in range(-self._columns, self._columns):
            raise InvalidArgumentError(f"{name}: x has {self._columns} columns, and none is {column!r}")
        column = None if column is None else column % self._columns
        return _batches.each(self._batch, lambda handle: handle.query(name, column), self._handles)

    def _stack(self, parts: list[_native.Array]) -> Array:
        return _batches.stack(self._site, [deliver(part, self._site) for part in parts], self._batch)

    @property
    def report(self) -> Any:
        """A `Report` of how it was found and how good it is, or for a batch a list of them."""
        return _batches.listed(self._query("report"), self._batch)

    def residual_deviation(self, column: int = 0) -> Any:
        """The noise's standard deviation, as the residual of one column of b estimates it."""
        return _batches.numbers(self._site, self._query("residual_deviation", column), self._batch)

    def standard_errors(self, column: int = 0) -> Array:
        """Those of one column of x."""
        errors = [
            deliver_vector(part, self._site, self._real) for part in self._query("standard_errors", column)
        ]
        return _batches.stack(self._site, errors, self._batch)

    def covariance(self, column: int = 0) -> Array:
        """That of one column of x: its residual's variance times `unit_covariance()`."""
        return self._stack(self._query("covariance", column))

    def unit_covariance(self) -> Array:
        """(Aᴴ W A)⁺, which is the covariance of x if the weights or the covariance of b are exact."""
        return self._stack(self._query("unit_covariance"))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.residual_norms**2, self.rank, None))

    def __getitem__(self, index: int | slice) -> Any:
        return tuple(self)[index]

    def __repr__(self) -> str:
        return f"LeastSquares(x={self.x!r}, residual_norms={self.residual_norms!r}, rank={self.rank!r})"


def _doubles(x: Any) -> Dense:
    """Weights or observations, at a site that has the float64 which the library takes them in."""
    given = Dense(x)
    return given if given.site.widest == "float64" else Dense(np.asarray(given.array))


def _observations(x: Any) -> _native.Array:
    given = _doubles(x)
    if not given.shape or given.shape[1:] not in ((), (1,)):
        raise InvalidArgumentError(f"fit: a response or weights cannot have shape {given.shape}")
    return given.lend("float64")


def _lent(site: Site, x: Array, shape: Shape) -> list[_native.Array]:
    """The items of an array that broadcasts to this shape."""
    return [site.lend(item) for item in _batches.items(site, _batches.broadcast(site, x, shape), shape[:-2])]


def lstsq(
    a: Any,
    b: Any,
    *,
    weights: Any = None,
    covariance: Any = None,
    rank_tolerance: float | None = None,
    normal_equations: bool = False,
    ordering: Ordering | None = None,
    device: str | None = None,
) -> LeastSquares:
    """Finds the x that minimizes ‖b - A x‖, and checks it. Dependent columns give a `LinAlgWarning`.

    Args:
        a: A matrix of any shape, a batch of them, or a sparse matrix.
        b: A vector or the columns of a matrix, or a batch of either.
        weights: A vector w, or one for each item, to minimize Σ wᵢ |rᵢ|².
        covariance: For a dense A, a positive definite C, or one for each item, to minimize rᴴ C⁻¹ r.
        rank_tolerance: The share of the largest singular value up to which one counts as zero, once the
            columns are scaled to about equal length.
        normal_equations: For a dense A, factors Aᴴ A and refines. It is refused if A is ill-conditioned.
        ordering: That of a sparse matrix's columns.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for arrays in host memory.

    Example:
        >>> line = ferrolve.lstsq([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]], [1.0, 4.0, 4.0])
        >>> line.x, line.rank
        (array([1.5, 1.5]), 2)
    """
    if weights is not None and covariance is not None:
        raise InvalidArgumentError("lstsq: give either weights or covariance")
    given = Csr("lstsq", a) if is_sparse(a) else _batches.matrix("lstsq", a)
    rhs = Dense(b, (given.site, common_type(given.site, given.dtype)))
    site, batch, rows = rhs.site, given.shape[:-2], given.shape[-2]
    dtype, place = joint_type((given.site, given.dtype), rhs), place_for(device, given.site, site)
    is_vector = _batches.is_vector(rhs.shape, batch, rows)
    columns = rhs.constant(dtype)[..., None] if is_vector or not rhs.shape else rhs.constant(dtype)
    batch = _batches.joint("lstsq", batch, tuple(columns.shape[:-2]))
    sides = _lent(site, columns, (*batch, rows, columns.shape[-1]))
    nothing: list[Any] = [None] * len(sides)
    weighings, noises = nothing, nothing
    if weights is not None and 0 not in batch:
        w = _doubles(weights)
        weighings = _lent(w.site, w.constant("float64")[..., None], (*batch, rows, 1))
    if covariance is not None and 0 not in batch:
        c = Dense(covariance)
        noises = _lent(c.site, c.constant(dtype), (*batch, rows, rows))

    if isinstance(given, Csr):
        refuse_options("lstsq", "a sparse matrix", covariance=covariance, normal_equations=normal_equations)
        one = partial(_native.sparse_least_squares, rank_tolerance=rank_tolerance, ordering=ordering)
        parts = _batches.each(batch, partial(one, place, given.native(dtype)), sides, weighings)
    else:
        refuse_options("lstsq", "a dense matrix", ordering=ordering)
        one = partial(_native.least_squares, rank_tolerance=rank_tolerance, normal_equations=normal_equations)
        matrices = _lent(given.site, given.constant(dtype), (*batch, *given.shape[-2:]))
        parts = _batches.each(batch, partial(one, place), matrices, sides, weighings, noises)
    _batches.warn_each([part[-1] for part in parts], batch)
    return LeastSquares(parts, site, batch, is_vector)


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """A regression. With no degree of freedom, the deviation, the errors and the covariance are NaN."""

    coefficients: Array
    """The intercept, then one for each predictor or power."""
    standard_errors: Array
    covariance: Array
    r_squared: float
    residual_deviation: float
    rank: int
    degrees_of_freedom: int
    report: Report


def fit(
    predictors: Any,
    response: Any,
    *,
    intercept: bool = True,
    degree: int = 1,
    weights: Any = None,
    device: str | None = None,
) -> Fit:
    """Fits a real response in float64, with residuals in twice that precision.

    Args:
        predictors: A vector, or a matrix with a column for each.
        response: A vector of observations.
        intercept: Whether the first coefficient is a constant's.
        degree: Fits a polynomial of this degree in the one predictor.
        weights: A vector w, to minimize Σ wᵢ rᵢ².
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for arrays in host memory.

    Example:
        >>> parabola = ferrolve.fit([0, 1, 2, 3], [1, 6, 17, 34], degree=2)
        >>> parabola.coefficients, parabola.r_squared
        (array([1., 2., 3.]), 1.0)
    """
    x, y = Dense(predictors), Dense(response)
    site = x.site if y.site is NUMPY else y.site
    coefficients, errors, covariance, (r_squared, deviation, rank, freedom), handle = _native.fit(
        place_for(device, x.site, y.site),
        _doubles(x.array).lend("float64"),
        _observations(y.array),
        None if weights is None else _observations(weights),
        intercept=intercept,
        degree=degree,
    )
    warn(handle.query("warnings"))
    return Fit(
        coefficients=deliver_vector(coefficients, site),
        standard_errors=deliver_vector(errors, site),
        covariance=deliver(covariance, site),
        r_squared=r_squared,
        residual_deviation=deviation,
        rank=rank,
        degrees_of_freedom=freedom,
        report=handle.query("report"),
    )
