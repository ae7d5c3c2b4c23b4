"""CG, BiCGStab and GMRES, and their preconditioners."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._arrays import COMPLEX, Blank, Dense, common_type, deliver
from ._errors import InvalidArgumentError, refuse_options
from ._factor import Factor
from ._operator import Map, Operator, operator, operator_of
from ._reports import Convergence, PreconditionerReport, Progress, Report
from ._sites import Array, Site, place_for, site_of
from ._sparse import Csr, is_sparse

PreconditionerKind: TypeAlias = Literal["jacobi", "ilu", "ic", "amg"]


class Preconditioner(Map):
    """A map that is near A⁻¹ and on the device of A, which `preconditioner` makes."""

    @property
    def report(self) -> PreconditionerReport:
        """What it is, and what it cost."""
        report: PreconditionerReport = self._handles[0].query("report")
        return report


def preconditioner(a: Any, kind: PreconditionerKind) -> Preconditioner:
    """Sets up a preconditioner once, for many solves. It keeps the values that A has now.

    Args:
        a: An `Operator`, or a sparse matrix.
        kind: `"jacobi"` divides by the diagonal, `"ilu"` is ILU(0), `"ic"` is IC(0) for CG, and `"amg"` is a
            cycle of smoothed-aggregation multigrid, which suits diffusion.

    Example:
        >>> op = ferrolve.operator(ferrolve.read("gallery:poisson2d:30"))
        >>> M = ferrolve.preconditioner(op, "amg")
        >>> x, report = ferrolve.cg(op, np.ones(900), M=M, return_report=True)
        >>> report.convergence.iterations < 20
        True
    """
    op = a if isinstance(a, Operator) else operator(a)
    return Preconditioner(
        [_native.preconditioner(op._handles[0], op._dtype, kind)], op._site, op.shape, op._dtype
    )


def observer(callback: Callable[[Progress], object] | None) -> Callable[[int, float, float], bool] | None:
    """A user's callback, as the native module calls it."""
    if callback is None:
        return None

    def stops(iteration: int, residual: float, goal: float) -> bool:
        answer = callback(Progress(iteration=iteration, residual=residual, goal=goal))
        return answer is True or answer is np.True_

    return stops


class _Foreign:
    """A map of the user's. The native module fills `blank()` with x, and then takes `product()`."""

    def __init__(self, a: Any, site: Site, order: int, dtype: str) -> None:
        if tuple(getattr(a, "shape", (order, order))) != (order, order):
            raise InvalidArgumentError(f"an operator has shape {tuple(a.shape)}, but b has {order} rows")
        self._site, self._order, self._dtype = site, order, dtype
        self._multiply: Callable[[Array], Array]
        if site_of(a) is not None or isinstance(a, np.ndarray | list | tuple):
            given = Dense(a, (site, dtype))
            if given.site is not site:
                raise InvalidArgumentError("a dense operator has to be of b's kind, and on its device")
            matrix = given.constant(dtype)
            self._multiply = lambda x: matrix @ x
        elif hasattr(a, "matvec") or callable(a):
            self._multiply = getattr(a, "matvec", a)
        elif hasattr(a, "__matmul__"):
            self._multiply = a.__matmul__
        else:
            raise InvalidArgumentError(f"a {type(a).__name__} is no matrix, operator or function")

    def blank(self) -> _native.Array:
        self._argument = Blank(self._site, (self._order,), self._dtype)
        return self._argument.target

    def product(self) -> _native.Array:
        y = Dense(self._multiply(self._argument.finish()))
        if y.shape not in ((self._order,), (self._order, 1)):
            raise InvalidArgumentError(f"an operator returned shape {y.shape} for a vector of {self._order}")
        return y.lend(self._dtype)


def _beside(a: Any) -> tuple[Site, str] | None:
    """The site and the precision that a list takes from this matrix, if it has any."""
    if isinstance(a, Map):
        return a._site, a._dtype
    entries = a.tocsr().data if is_sparse(a) else a
    site = site_of(entries)
    return None if site is None else (site, common_type(site, site.type_name(entries)))


def _working_type(a: Any, b: Dense) -> str:
    """That of Ferrolve's own operator, and otherwise one that holds both."""
    if isinstance(a, Map):
        return COMPLEX[a._dtype] if b.dtype.startswith("complex") else a._dtype
    if (site := site_of(a)) is not None:
        return common_type(b.site, site.type_name(a), b.dtype)
    return common_type(b.site, getattr(getattr(a, "dtype", None), "name", b.dtype), b.dtype)


def _report(
    method: str, device: str, maps: tuple[Any, Any], convergence: Convergence, seconds: float
) -> Report:
    """As that of `solve` when it iterates, but with no backward error, which takes the entries of A."""
    a, M = maps
    return Report(
        device=device,
        method=method,
        precision="full",
        kernels=f"fused passes, and products in {a.format}" if isinstance(a, Operator) else "fused passes",
        schedule=None,
        refinement=None,
        jitter=0.0,
        fallback=a.report.fallback if isinstance(a, Operator) else None,
        seconds=seconds,
        backward_error=None,
        componentwise_error=None,
        condition=None,
        fill=None,
        convergence=convergence,
        preconditioner=M.report if isinstance(M, Preconditioner) else None,
        warnings=(),
    )


def _iterate(
    method: str, a: Any, b: Any, x0: Any, M: Any, device: str | None, return_report: bool, **options: Any
) -> Any:
    started = perf_counter()
    if isinstance(a, list | tuple):
        a = Dense(a, _beside(b)).array
    rhs = Dense(b, _beside(a) if isinstance(b, list | tuple) else None)
    if len(rhs.shape) not in (1, 2) or rhs.shape[1:] not in ((), (1,)):
        raise InvalidArgumentError(f"{method}: b has to be one vector, but has shape {rhs.shape}")
    site, order, dtype = rhs.site, rhs.shape[0], _working_type(a, rhs)
    if is_sparse(a):
        csr = Csr(method, a)
        a = operator_of(csr, place_for(device, csr.site, site), dtype)
    else:
        refuse_options(method, "anything but a sparse matrix", device=device)
    if isinstance(M, Factor) and hasattr(M, "solve"):
        M = M.solve
    elif isinstance(M, str) and M == "none":
        M = None
    elif isinstance(M, str):
        if not isinstance(a, Operator):
            raise InvalidArgumentError(
                f"{method}: M={M!r} needs the entries of a sparse matrix or an Operator"
            )
        M = preconditioner(a, M)  # type: ignore[arg-type]  # The native module checks the name.
    elif is_sparse(M):
        csr = Csr(method, M)
        place = (
            a._handles[0].place if isinstance(a, Map) else place_for("cpu" if not site.on_gpu else None, site)
        )
        M = operator_of(csr, place, dtype)

    def native(linear: Any) -> _native.Handle | _Foreign:
        if isinstance(linear, Map) and linear._dtype == dtype:
            return linear._handles[0]
        return _Foreign(linear, site, order, dtype)

    guess = None if x0 is None else Dense(x0, (site, dtype)).lend(dtype)
    options["callback"] = observer(options["callback"])
    matrix = native(a)
    result, convergence, error = _native.iterate(
        method, matrix, rhs.lend(dtype), guess, None if M is None else native(M), **options
    )
    x = deliver(result, site, rhs.shape)
    if error is not None:
        error.result, error.convergence = x, convergence
        try:
            raise error
        finally:
            del error  # It would be a cycle through the traceback, and keep the operator.
    if not return_report:
        return x
    place = site.place() if isinstance(matrix, _Foreign) else matrix.place
    return x, _report(method, place.name, (a, M), convergence, perf_counter() - started)


def cg(
    a: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Progress], object] | None = None,
    device: str | None = None,
    return_report: bool = False,
) -> Any:
    """Solves A x = b by conjugate gradients, for a Hermitian positive definite A. Ctrl-C stops it.

    Unlike SciPy's, it returns x alone, and raises if the true residual has not met the tolerance.

    Args:
        a: A sparse matrix or an `Operator`. Or anything with `matvec` or `@`, or a function: that gets
            vectors of b's kind, on b's device.
        b: One vector.
        x0: Where to start, instead of 0.
        rtol: Stops once ‖b - A x‖ ≤ rtol ‖b‖. The default is 1e-8, or 1e-5 in single precision.
        atol: Also stops once ‖b - A x‖ ≤ atol.
        maxiter: The most iterations. The default is ten for each unknown, from 100 to 100,000.
        M: A map that is near A⁻¹: a `Preconditioner`, the name of one, a factor of a matrix that is
            near A, or anything that `a` can be.
        callback: Gets a `Progress` before the first iteration and after each. Returning `True` stops it.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a sparse matrix in host memory.
        return_report: Returns x and a `Report`, whose `convergence` has the residuals.

    Raises:
        NotConvergedError: With the last iterate in `result`, and the residuals in `convergence`.
        NotPositiveDefiniteError: Likewise, if A or M shows that it is not.

    Example:
        >>> a = ferrolve.read("gallery:poisson2d:10")
        >>> np.allclose(a @ ferrolve.cg(a, np.ones(100), M="ic"), 1)
        True
        >>> ferrolve.cg(lambda x: 2 * x, [2.0, 4.0])
        array([1., 2.])
    """
    return _iterate(
        "cg", a, b, x0, M, device, return_report, rtol=rtol, atol=atol, maxiter=maxiter, callback=callback
    )


def bicgstab(
    a: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Progress], object] | None = None,
    device: str | None = None,
    return_report: bool = False,
) -> Any:
    """Solves A x = b by BiCGStab, for any square A, and otherwise as `cg` does.

    Example:
        >>> ferrolve.bicgstab([[2.0, 1.0], [0.0, 3.0]], [4.0, 6.0])
        array([1., 2.])
    """
    limits = {"rtol": rtol, "atol": atol, "maxiter": maxiter}
    return _iterate("bicgstab", a, b, x0, M, device, return_report, callback=callback, **limits)


def gmres(
    a: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Progress], object] | None = None,
    device: str | None = None,
    return_report: bool = False,
) -> Any:
    """Solves A x = b by restarted GMRES, for any square A, and otherwise as `cg` does.

    It restarts after `restart` iterations, by default 30. `maxiter` counts iterations, not restarts.

    Example:
        >>> a = ferrolve.read("gallery:poisson2d:10")
        >>> np.allclose(a @ ferrolve.gmres(a, np.ones(100), M="ilu", restart=50), 1)
        True
    """
    limits = {"rtol": rtol, "atol": atol, "maxiter": maxiter, "restart": restart}
    return _iterate("gmres", a, b, x0, M, device, return_report, callback=callback, **limits)
