"""Eigenvalues and singular values."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

from . import _batches, _native
from ._arrays import COMPLEX, Dense, common_type, deliver, deliver_vector, joint_type
from ._batches import Shape
from ._errors import InvalidArgumentError, refuse_options, truth, warn
from ._reports import Convergence, Report
from ._sites import Array, Site, place_for
from ._sparse import Csr, SparseMatrix
from ._sparse_factors import Ordering


def _answer(arrays: list[Array], report: Report | list[Report] | None) -> Any:
    parts = arrays if report is None else [*arrays, report]
    return parts[0] if len(parts) == 1 else tuple(parts)


def _gathered(site: Site, batch: Shape, results: list[tuple[list[Array], Report | None]]) -> Any:
    """The answer for a batch that went item by item."""
    arrays = [
        _batches.stack(site, parts, batch) for parts in zip(*(result[0] for result in results), strict=True)
    ]
    reports = [report for _, report in results if report is not None]
    return _answer(arrays, _batches.listed(reports, batch) if reports else None)


def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    subset_by_index: tuple[int, int] | None = None,
    subset_by_value: tuple[float, float] | None = None,
    method: Literal["jacobi"] | None = None,
    tol: float | None = None,
    max_sweeps: int | None = None,
    check: bool = False,
    device: str | None = None,
    return_report: bool = False,
) -> Any:
    """Solves A v = w v, or A v = w B v, for a symmetric or Hermitian A, or for a batch of them.

    Args:
        a: The matrix.
        b: A positive definite matrix. The vectors then satisfy Vᴴ B V = I.
        lower: Whether the lower or the upper triangles are read.
        eigvals_only: Returns the eigenvalues alone.
        subset_by_index: The first and the last eigenvalue to find, counted from 0 and from the least.
        subset_by_value: Finds those with low < w ≤ high. It is for one matrix, not a batch.
        method: `"jacobi"` pays only if the matrix is nearly diagonal, or a rough answer will do.
        tol: The residual at which Jacobi's method stops.
        max_sweeps: The most sweeps that it may take.
        check: Also refuses triangles that disagree, and measures the backward error of one matrix's vectors.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.
        return_report: Also returns a `Report`, or a list of them if a batch went item by item.

    Returns:
        The eigenvalues, ascending, and the eigenvectors as columns.

    Example:
        >>> w, v = ferrolve.eigh([[2.0, 1.0], [1.0, 2.0]], subset_by_index=(1, 1))
        >>> w, v.shape
        (array([3.]), (2, 1))
    """
    given = _batches.matrix("eigh", a, square=True)
    site, batch = given.site, given.shape[:-2]
    second = None if b is None else Dense(b, (site, common_type(site, given.dtype)))
    dtype = joint_type((site, given.dtype), second or given)
    array, place = given.constant(dtype), place_for(device, site, (second or given).site)
    lower, shape = truth("lower", lower, True), given.shape
    if second is not None:
        batch = _batches.joint("eigh", batch, second.shape[:-2])
        shape = (*batch, *shape[-2:])
    if subset_by_index is not None and not 0 <= subset_by_index[0] <= subset_by_index[-1]:
        raise InvalidArgumentError(f"eigh: subset_by_index is {subset_by_index}, but needs 0 ≤ first ≤ last")
    if method not in (None, "jacobi"):
        raise InvalidArgumentError(f"eigh: method cannot be {method!r}; use jacobi, or leave it out")
    if method is None:
        refuse_options("eigh", "any method but jacobi", tol=tol, max_sweeps=max_sweeps)
    if subset_by_value is not None and (batch or subset_by_index is not None):
        refuse_options("eigh", "a batch, or beside subset_by_index", subset_by_value=subset_by_value)

    if batch and 0 not in given.shape and second is None and method is None and subset_by_index is None:
        whole, lower = _batches.stacked_triangles(site, array, lower)
        w, v, handle, failures = _native.eigh_batch(
            place, site.lend(whole), lower=lower, check=check, values_only=eigvals_only
        )
        arrays = [deliver(w.transposed(), site).reshape(given.shape[:-1])]
        if not eigvals_only:
            arrays.append(deliver(v, site, given.shape))
        _batches.warn_items(handle, (), batch)
        answer = _answer(arrays, handle.query("report") if return_report else None)
        _batches.raise_failures(failures, batch, answer)
        return answer

    def one(item: Array, other: _native.Array | None) -> tuple[list[Array], Report | None]:
        w, v, handle, convergence = _native.eigh(
            place,
            site.lend(item),
            other,
            lower=lower,
            check=check,
            values_only=eigvals_only,
            subset_by_index=None if subset_by_index is None else tuple(subset_by_index),
            subset_by_value=None if subset_by_value is None else tuple(subset_by_value),
            jacobi=method == "jacobi",
            tol=tol,
            max_sweeps=max_sweeps,
        )
        warn(handle.query("warnings"))
        arrays = [deliver_vector(w, site)] if eigvals_only else [deliver_vector(w, site), deliver(v, site)]
        return arrays, replace(handle.query("report"), convergence=convergence) if return_report else None

    items = _batches.items(site, _batches.broadcast(site, array, shape), batch)
    others: list[_native.Array | None] = [None] * len(items)
    if second is not None:
        matrices = _batches.broadcast(second.site, second.constant(dtype), shape)
        others = [second.site.lend(item) for item in _batches.items(second.site, matrices, batch)]
    return _gathered(site, batch, _batches.each(batch, one, items, others))


def eigvalsh(a: Any, b: Any = None, **options: Any) -> Any:
    """The eigenvalues alone, with the options of `eigh`.

    Example:
        >>> ferrolve.eigvalsh([[2.0, 1.0], [1.0, 2.0]])
        array([1., 3.])
    """
    return eigh(a, b, eigvals_only=True, **options)


def svd(
    a: Any,
    *,
    full_matrices: bool = True,
    compute_uv: bool = True,
    check: bool = False,
    device: str | None = None,
    return_report: bool = False,
) -> Any:
    """Finds A = U diag(s) Vᴴ, for a matrix of any shape or a batch of them.

    Args:
        a: The matrix.
        full_matrices: Whether U and Vᴴ are square. Turn it off for a matrix that is far from square.
        compute_uv: If false, returns s alone.
        check: Measures the backward error of the vectors, and refuses one that is too large.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.
        return_report: Also returns a `Report`, or for a batch a list of them.

    Returns:
        U, s and Vᴴ, with the largest singular value first.

    Example:
        >>> u, s, vh = ferrolve.svd([[3.0], [4.0]], full_matrices=False)
        >>> u.shape, s
        ((2, 1), array([5.]))
    """
    given = _batches.matrix("svd", a)
    site, batch, place = given.site, given.shape[:-2], place_for(device, given.site)

    def one(item: Array) -> tuple[list[Array], Report | None]:
        u, s, vh, handle = _native.svd(
            place, site.lend(item), full_matrices=full_matrices, values_only=not compute_uv, check=check
        )
        warn(handle.query("warnings"))
        values = deliver_vector(s, site)
        arrays = [deliver(u, site), values, deliver(vh, site)] if compute_uv else [values]
        return arrays, handle.query("report") if return_report else None

    items = _batches.items(site, given.constant(common_type(site, given.dtype)), batch)
    return _gathered(site, batch, _batches.each(batch, one, items))


def svdvals(a: Any, *, device: str | None = None) -> Array:
    """The singular values alone, largest first.

    Example:
        >>> ferrolve.svdvals([[3.0, 0.0], [4.0, 0.0], [0.0, 2.0]])
        array([5., 2.])
    """
    return svd(a, compute_uv=False, device=device)


def eigenpair_near(
    a: SparseMatrix,
    shift: complex,
    *,
    tol: float | None = None,
    maxiter: int | None = None,
    ordering: Ordering | None = None,
    device: str | None = None,
    return_report: bool = False,
) -> Any:
    """Finds the eigenvalue of a square sparse matrix that is nearest a shift, by inverse iteration.

    Args:
        a: The matrix, which need not be Hermitian.
        shift: A complex one makes the work complex, as the complex eigenvalues of a real matrix need.
        tol: The residual to reach, as a share of the shifted inverse's eigenvalue.
        maxiter: The most solves.
        ordering: That of the one factorization.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.
        return_report: Also returns a `Report`.

    Returns:
        The eigenvalue, and an eigenvector of length 1.

    Example:
        >>> a = ferrolve.read("gallery:poisson2d:10")
        >>> value, vector = ferrolve.eigenpair_near(a, 0.0)
        >>> np.allclose(a @ vector, value * vector)
        True
    """
    csr, shift = Csr("eigenpair_near", a), complex(shift)
    site, dtype = csr.site, COMPLEX[csr.working_type()] if shift.imag else csr.working_type()
    value, vector, solves, handle = _native.eigenpair_near(
        place_for(device, site), csr.native(dtype), shift, tol=tol, maxiter=maxiter, ordering=ordering
    )
    warn(handle.query("warnings"))
    arrays = [site.scalar(value, dtype), deliver_vector(vector, site)]
    report = handle.query("report")
    convergence = Convergence(stop="converged", iterations=solves, residual=report.backward_error, history=())
    return _answer(arrays, replace(report, convergence=convergence) if return_report else None)
