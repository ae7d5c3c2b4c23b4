"""The checked one-shot solve, and the inverse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from . import _batches, _native
from ._arrays import MOST_BYTES_COPIED, REAL, Dense, common_type, deliver, deliver_like, joint_type
from ._cholesky import cholesky
from ._errors import FerrolveError, InaccurateError, InvalidArgumentError, refuse_options, warn
from ._general import ldl, lu
from ._iterative import PreconditionerKind, observer
from ._reports import Progress
from ._sites import Array, Site, place_for, site_of
from ._sparse import Csr, is_sparse
from ._sparse_factors import Ordering

Assumption: TypeAlias = Literal[
    "gen", "sym", "her", "pos", "general", "symmetric", "hermitian", "positive definite"
]

_Reports: TypeAlias = _native.Handle | list[_native.Handle]

_METHODS = {"gen": "lu", "sym": "ldl", "her": "ldl", "pos": "cholesky"}
_LONG_NAMES = {"general": "gen", "symmetric": "sym", "hermitian": "her", "positive definite": "pos"}


def _short_name(assume: str) -> str:
    if assume not in _METHODS and assume not in _LONG_NAMES:
        raise InvalidArgumentError(f"assume cannot be {assume!r}; use one of {', '.join(_METHODS)}")
    return _LONG_NAMES.get(assume, assume)


def _check_triangle(a: Any, assume: str | None, method: str | None) -> None:
    """Refuses `lower` where it would have a matrix taken for another. SciPy ignores it for a general one."""
    if method not in ("cholesky", "ldl", "cg"):
        raise InvalidArgumentError(
            'solve: lower names the triangle of a Hermitian matrix, so it needs assume="pos", "her" or "sym"'
        )
    if assume == "sym" and Dense(a.tocsr().data if is_sparse(a) else a).dtype.startswith("complex"):
        raise InvalidArgumentError(
            "solve: one triangle stands for a Hermitian matrix; use ldl(hermitian=False)"
        )


def solve(
    a: Any,
    b: Any,
    *,
    assume: Assumption | None = None,
    method: Literal["cholesky", "ldl", "lu", "qr", "cg", "bicgstab", "gmres"] | None = None,
    lower: bool | None = None,
    condition: bool = False,
    device: str | None = None,
    return_report: bool = False,
    precision: Literal["full", "half"] | None = None,
    refine: Literal["auto", "always", "never"] | None = None,
    jitter: bool = False,
    gpu_memory: int | None = None,
    ordering: Ordering | None = None,
    rtol: float | None = None,
    maxiter: int | None = None,
    restart: int | None = None,
    preconditioner: PreconditionerKind | Literal["none"] | None = None,
    callback: Callable[[Progress], object] | None = None,
) -> Any:
    """Solves A x = b, and checks the answer. An ill-conditioned matrix gives a `LinAlgWarning`.

    Args:
        a: A square matrix, a batch of them, or a sparse matrix.
        b: A vector, the columns of a matrix, or a batch of either. x is of its kind, and on its device.
        assume: That A is positive definite (`"pos"`), symmetric, Hermitian or general. By default the
            method is chosen from the matrix.
        method: Insists on one, in place of `assume`. The iterative ones are for sparse matrices.
        lower: If A is assumed to be Hermitian, whether its lower or its upper triangle is read. By default
            both are, and have to agree.
        condition: Estimates the condition number for the report, even when nothing gives cause to.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for arrays in host memory.
        return_report: Returns x and a `Report`, or a list of them if a batch went item by item.
        precision: Dense only, as in `cholesky`.
        refine: Dense only: whether a double-precision system is refined from a cheaper factor.
        jitter: Dense only, as in `cholesky`.
        gpu_memory: Dense only: the most bytes of a GPU to use for a system in host memory.
        ordering: Sparse only: that of the factors.
        rtol: Sparse only, if it iterates: as in `cg`. So are `maxiter`, `restart` and `callback`.
        preconditioner: Sparse only, if it iterates. By default it is chosen.

    Raises:
        LinAlgError: If the matrix is singular, not finite or not as assumed, or the answer fails its check.

    Example:
        >>> x, report = ferrolve.solve([[4.0, 2.0], [2.0, 10.0]], [8.0, 22.0], return_report=True)
        >>> x, report.method
        (array([1., 2.]), 'cholesky')
    """
    if assume is not None and method is not None:
        raise InvalidArgumentError("solve: give either assume or method")
    assumed = None if assume is None else _short_name(assume)
    options: dict[str, Any] = {"method": method if assumed is None else _METHODS[assumed], "lower": lower}
    if lower is not None:
        _check_triangle(a, assumed, options["method"])
    if is_sparse(a):
        is_half = precision not in (None, "full")
        refuse_options(
            "solve", "a sparse matrix", precision=is_half, refine=refine, jitter=jitter, gpu_memory=gpu_memory
        )
        if assumed in ("sym", "her"):
            options["method"] = None
        options.update(condition=condition, ordering=ordering, preconditioner=preconditioner)
        options.update(rtol=rtol, maxiter=maxiter, restart=restart)
        x, reports = _solve_sparse(Csr("solve", a), b, device, observer(callback), options)
    else:
        if (ordering, rtol, maxiter, restart, preconditioner, callback) != (None,) * 6:
            refuse_options("solve", "a dense matrix", ordering=ordering, preconditioner=preconditioner)
            refuse_options(
                "solve", "a dense matrix", rtol=rtol, maxiter=maxiter, restart=restart, callback=callback
            )
        if condition or precision or refine or jitter or gpu_memory is not None:
            options.update(condition=condition, precision=precision, refine=refine)
            options.update(jitter=jitter, gpu_memory=gpu_memory)
        if method in ("cg", "bicgstab", "gmres"):
            raise InvalidArgumentError(
                f"solve: {method} needs a sparse matrix here; use ferrolve.{method}(a, b)"
            )
        x, reports = _solve_plain(a, b, device, options) or _solve_dense(a, b, device, options)

    if not return_report:
        return x
    if isinstance(reports, list):
        return x, [report.query("report") for report in reports]
    return x, reports.query("report")


def _solve_sparse(
    a: Csr, b: Any, device: str | None, callback: Callable[..., bool] | None, options: dict[str, Any]
) -> tuple[Array, _Reports]:
    rhs = Dense(b, (a.site, a.working_type()))
    site, dtype, reports = rhs.site, joint_type((a.site, a.dtype), rhs), []
    place = place_for(device, a.site, site)

    def work(columns: Array) -> Array:
        x, report = _native.sparse_solve(place, a.native(dtype), site.lend(columns), callback, **options)
        reports.append(report)
        warn(report.query("warnings"))
        return deliver_like(x, site, columns)

    return _batches.with_columns(site, rhs.constant(dtype), (), a.shape[0], work), reports[0]


def _solve_plain(
    a: Any, b: Any, device: str | None, options: dict[str, Any]
) -> tuple[Array, _Reports] | None:
    """Solves one system whose arrays need no conversion, if it is that. It saves microseconds."""
    site = site_of(a)
    if site is None or site is not site_of(b) or a.ndim != 2 or b.ndim not in (1, 2) or a.dtype != b.dtype:
        return None
    dtype = site.type_name(a)
    if (
        dtype not in REAL
        or not site.is_mutable
        or site.tracks(a)
        or site.tracks(b)
        or b.nbytes > MOST_BYTES_COPIED
    ):
        return None
    x = site.empty_like(b)
    report = _native.solve(place_for(device, site), site.lend(a), site.lend(b), site.lend(x), **options)
    warn(report.query("warnings"))
    return x, report


def _solve_dense(matrix: Any, b: Any, device: str | None, options: dict[str, Any]) -> tuple[Array, _Reports]:
    a = _batches.matrix("solve", matrix, square=True)
    rhs = Dense(b, (a.site, common_type(a.site, a.dtype)))
    site, dtype = rhs.site, joint_type((a.site, a.dtype), rhs)
    matrices, place = a.constant(dtype), place_for(device, a.site, site)
    # The batched kernels have no options.
    is_batched = len(a.shape) > 2 and 0 not in a.shape and options == {"method": "cholesky", "lower": None}
    if a.dtype != dtype and a.is_half and REAL[dtype] == "float32" and not options.get("precision"):
        options["precision"] = "half"
    return _solve_items(
        place, (a.site, matrices), (site, rhs.constant(dtype)), None if is_batched else options
    )


def _solve_items(
    place: _native.Place, a: tuple[Site, Array], b: tuple[Site, Array], options: dict[str, Any] | None
) -> tuple[Array, _Reports]:
    """Solves one system or a batch: item by item, or with no options by the batched kernels."""
    (a_site, matrices), (site, sides), batch = a, b, tuple(a[1].shape[:-2])
    reports: list[_native.Handle] = []
    failures: list[tuple[int, FerrolveError]] = []

    def one(item: Array, columns: Array) -> Array:
        x, report = _native.solve(place, a_site.lend(item), site.lend(columns), **(options or {}))
        reports.append(report)
        return deliver_like(x, site, columns)

    def in_turn(columns: Array) -> Array:
        items = _batches.items(a_site, matrices, batch), _batches.items(site, columns, batch)
        solutions = _batches.each(batch, one, *items)
        _batches.warn_each(reports, batch)
        return _batches.stack(site, solutions, batch)

    def at_once(columns: Array) -> Array:
        stacks = a_site.lend(_batches.stacked(matrices)), site.lend(_batches.stacked(columns))
        x, report, failed, doubtful = _native.solve_batch(place, *stacks)
        reports.append(report)
        failures.extend(failed)
        _batches.warn_items(report, doubtful, batch)
        return deliver(x, site, tuple(columns.shape))

    x = _batches.with_columns(site, sides, batch, matrices.shape[-1], in_turn if options else at_once)
    _batches.raise_failures(failures, batch, x)
    return x, _batches.listed(reports, batch) if options else reports[0]


def inv(a: Any, *, assume: Assumption | None = None, device: str | None = None) -> Array:
    """The inverse of a dense matrix, or of each in a batch. An ill-conditioned one gives a `LinAlgWarning`.

    Args:
        a: The matrix.
        assume: That it is positive definite (`"pos"`), symmetric, Hermitian or, by default, general.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.

    Raises:
        LinAlgError: If the matrix is singular, not finite or not as assumed, or its inverse overflows.

    Example:
        >>> ferrolve.inv([[1.0, 1.0], [1.0, 2.0]], assume="pos")
        array([[ 2., -1.],
               [-1.,  1.]])
    """
    given, assumed = _batches.matrix("inv", a, square=True), _short_name(assume or "gen")
    if assumed == "pos":
        inverse = cholesky(given.array, check=True, device=device).inverse()
    elif assumed == "gen":
        inverse = lu(given.array, check=True, device=device).inverse()
    else:
        inverse = ldl(given.array, hermitian=assumed == "her", check=True, device=device).inverse()
    if not given.site.xp.isfinite(inverse).all():
        raise InaccurateError("inv: the inverse overflows its type; scale the matrix up")
    return inverse
