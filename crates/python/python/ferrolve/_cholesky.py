"""The Cholesky factorization of dense matrices, alone or in batches."""

from __future__ import annotations

import math
from typing import Any, Literal, overload

import numpy as np

from . import _batches, _native
from ._arrays import REAL, Dense, common_type, deliver, deliver_vector, not_differentiable
from ._errors import InvalidArgumentError, refuse_options, truth
from ._factor import Factor, Path, applying
from ._sites import Array, ArrayLike, Site, place_for
from ._sparse import HasCsr, is_sparse
from ._sparse_factors import Ordering, SparseCholesky, sparse_cholesky


class Cholesky(Factor):
    """The factor L of A = L Lᴴ, which `cholesky` makes.

    On PyTorch tensors `solve`, `logdet` and `inverse` are differentiable, to any order. The gradient with
    respect to A is Hermitian, as that of `torch.linalg.cholesky` is.
    """

    _link: Array = None
    """If A requires a gradient, what stands for it in PyTorch's graph."""

    def _refuse_gradient(self) -> None:
        if self._is_tracked():
            raise not_differentiable()

    def _is_tracked(self) -> bool:
        return self._link is not None and self._site.tracks(self._link)

    @property
    def L(self) -> Array:
        """A copy of L, with zeros above the diagonal."""
        self._refuse_gradient()
        return self._l()

    def solve(self, b: Any) -> Array:
        """A⁻¹ b, for a vector, the columns of a matrix, or a batch of either."""
        x = Dense(b, (self._site, self._dtype))
        site, n = x.site, self._shape[-1]
        if self._is_tracked() or site.tracks(x.array):
            from . import _autograd

            return self._linear(x, n, lambda columns: _autograd.solve(self, columns), tracked=True)
        return self._linear(x, n, lambda columns: self._solve(site, columns))

    def logdet(self) -> Array:
        """The natural logarithm of det A. On a GPU this waits for the stream."""
        if self._is_tracked():
            from . import _autograd

            return _autograd.Logdet.apply(self, self._link)
        return self._logdet()

    def inverse(self) -> Array:
        """A⁻¹. To apply it, `solve` is quicker and leaves a smaller residual."""
        if self._is_tracked():
            from . import _autograd

            return _autograd.Inverse.apply(self, self._link)
        return self._inverse()

    def inverse_diagonal(self) -> Array:
        """The diagonal of A⁻¹, for half the work and memory of `inverse`."""
        self._refuse_gradient()
        return self._inverse_diagonal()

    def solve_l(self, b: Any, *, adjoint: bool = False) -> Array:
        """L⁻¹ b, or L⁻ᴴ b."""
        return self._triangular("solve_l", b, adjoint)

    def multiply_l(self, x: Any, *, adjoint: bool = False) -> Array:
        """L x, or Lᴴ x."""
        return self._triangular("multiply_l", x, adjoint)

    def condition(self, *, scaled: bool = False) -> Any:
        """An estimate of the condition number in the 1-norm, or of that with a unit diagonal."""
        return self._estimate("scaled_condition" if scaled else "condition")

    def save(self, path: Path) -> None:
        """Writes L to an `.npz` file for `numpy.load`."""
        if self._shape[:-2]:
            _native.write_factors(path, self._site.lend(_batches.stacked(self._l())), self._shape)
        else:
            super().save(path)

    def _triangular(self, name: str, x: Any, adjoint: bool) -> Array:
        self._refuse_gradient()
        return self._apply(applying(f"{name}_adjoint" if adjoint else name), x, self._shape[-1])

    def _l(self) -> Array:
        return self._matrix("l")

    def _solve(self, site: Site, b: Array) -> Array:
        return self._through_items(self._write, site, b)

    def _logdet(self) -> Array:
        return self._number("logdet")

    def _inverse(self) -> Array:
        return self._matrix("inverse")

    def _inverse_diagonal(self) -> Array:
        return self._vector("inverse_diagonal", REAL[self._dtype])


class _Batch(Cholesky):
    """The factors of a batch in one handle, which the batched kernels work on."""

    def __repr__(self) -> str:
        return super().__repr__().replace("_Batch", "Cholesky")

    @property
    def report(self) -> Any:
        return self._handles[0].query("report")

    def _warn(self) -> None:
        _batches.warn_items(self._handles[0], self._handles[0].query("doubtful"), self._shape[:-2])

    def _estimate(self, name: str) -> Any:
        handle, batch = self._handles[0], self._shape[:-2]
        failed = {item for item, _ in handle.query("failures")}
        values = [
            math.nan if item in failed else handle.query(name, item) for item in range(math.prod(batch))
        ]
        return _batches.numbers(self._site, values, batch)

    def _triangular(self, name: str, x: Any, adjoint: bool) -> Array:
        self._refuse_gradient()
        given, batch = Dense(x, (self._site, self._dtype)), self._shape[:-2]
        site, method = given.site, f"{name}_adjoint" if adjoint else name

        def work(columns: Array) -> Array:
            items = enumerate(_batches.items(site, columns, batch))
            results = [
                deliver(self._handles[0].apply(method, site.lend(own), item), site) for item, own in items
            ]
            return _batches.stack(site, results, batch)

        return self._linear(given, self._shape[-1], work)

    def _l(self) -> Array:
        return deliver(self._handles[0].query("l"), self._site, self._shape)

    def _solve(self, site: Site, b: Array) -> Array:
        return self._write(self._handles[0], site, _batches.stacked(b)).reshape(b.shape)

    def _logdet(self) -> Array:
        logdets = deliver_vector(self._handles[0].query("logdet"), self._site, REAL[self._dtype])
        return logdets.reshape(self._shape[:-2])

    def _inverse(self) -> Array:
        identity = self._site.from_host(np.eye(self._shape[-1], dtype=self._dtype))
        return self._solve(self._site, self._site.xp.broadcast_to(identity, self._shape))

    def _inverse_diagonal(self) -> Array:
        # The product is a copy. A view would be read-only, and keep the whole inverse.
        return 1 * self._site.xp.diagonal(self._inverse(), 0, -2, -1).real


@overload
def cholesky(
    a: ArrayLike,
    *,
    lower: bool | None = ...,
    precision: Literal["full", "half"] | None = ...,
    overwrite: bool = ...,
    check: bool = ...,
    jitter: bool = ...,
    device: str | None = ...,
    gpu_memory: int | None = ...,
    schedule: str | None = ...,
    block_size: int | None = ...,
) -> Cholesky: ...
@overload
def cholesky(
    a: HasCsr,
    *,
    lower: bool | None = ...,
    check: bool = ...,
    device: str | None = ...,
    ordering: Ordering | None = ...,
) -> SparseCholesky: ...
def cholesky(
    a: Any,
    *,
    lower: bool | None = None,
    precision: Literal["full", "half"] | None = None,
    overwrite: bool = False,
    check: bool = False,
    jitter: bool = False,
    device: str | None = None,
    gpu_memory: int | None = None,
    schedule: str | None = None,
    block_size: int | None = None,
    ordering: Ordering | None = None,
) -> Any:
    """Factors a Hermitian positive definite matrix as L Lᴴ. On a GPU it waits to learn whether that worked.

    Args:
        a: A matrix, a batch of them, or a sparse matrix.
        lower: Whether the lower or the upper triangle is read; the factor is L either way. The default is the
            lower one, or whatever a sparse matrix stores.
        precision: `"half"` trades accuracy for speed on a GPU. It is the default only for half-precision
            input, which is widened to float32.
        overwrite: Lets the factor live in that triangle of `a`, which must then be left alone.
        check: Also refuses triangles that disagree, and warns if the matrix is ill-conditioned.
        jitter: Adds a multiple of the identity if that is what it takes. The report says which.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`, for a matrix in host memory.
        gpu_memory: The most bytes of a GPU to use for a matrix in host memory.
        schedule: How a GPU goes about such a matrix, such as `"streamed"` or `"out-of-core"`.
        block_size: The columns of a panel in that schedule.
        ordering: That of a sparse matrix. By default it is chosen from the pattern.

    Returns:
        A `Cholesky`, or a `SparseCholesky` for a sparse matrix.

    Raises:
        NotPositiveDefiniteError: With the `pivot`. For a batch, `failures` has the items, and `result` the
            factor, which is right for the others.

    Example:
        >>> factor = ferrolve.cholesky([[4.0, 2.0], [2.0, 10.0]])
        >>> factor.L
        array([[2., 0.],
               [1., 3.]])
        >>> factor.solve([8.0, 22.0])
        array([1., 2.])
    """
    if is_sparse(a):
        dense = {"jitter": jitter, "gpu_memory": gpu_memory, "schedule": schedule, "block_size": block_size}
        refuse_options("cholesky", "a sparse matrix", precision=precision not in (None, "full"), **dense)
        return sparse_cholesky(a, device, lower=lower, check=check, ordering=ordering)
    if ordering is not None:
        refuse_options("cholesky", "a dense matrix", ordering=ordering)

    given = _batches.matrix("cholesky", a, square=True)
    site, shape, batch = given.site, given.shape, given.shape[:-2]
    dtype = common_type(site, given.dtype)
    array, place = given.cast(dtype), place_for(device, site)
    overwrite = (truth("overwrite", overwrite, False) or array is not given.array) and site.give_up(array)
    if precision is None:
        precision = "half" if given.is_half else "full"

    def factor_item(item: Array) -> _native.Handle:
        return _native.cholesky(
            place,
            site.lend(item),
            lower=lower,
            precision=precision,
            overwrite=overwrite,
            check=check,
            jitter=jitter,
            gpu_memory=gpu_memory,
            schedule=schedule,
            block_size=block_size,
        )

    factor: Cholesky
    if not batch:
        factor = Cholesky([factor_item(array)], site, shape, dtype)
    elif jitter or 0 in shape or (gpu_memory, schedule, block_size) != (None, None, None):
        # Items of a broadcast batch share their memory, which only a view of the whole would show.
        overwrite = False
        factor = Cholesky(
            _batches.each(batch, factor_item, _batches.items(site, array, batch)), site, shape, dtype
        )
    else:
        if precision not in ("full", "half"):
            raise InvalidArgumentError(f"precision cannot be {precision!r}; use one of full, half")
        whole, lower = _batches.stacked_triangles(site, array, truth("lower", lower, True))
        handle = _native.cholesky_batch(
            place, site.lend(whole), lower=lower, overwrite=overwrite, check=check
        )
        factor = _Batch([handle], site, shape, dtype)

    if site.tracks(array):
        from . import _autograd

        factor._link = _autograd.Link.apply(array)
    if check:
        factor._warn()
    if isinstance(factor, _Batch):
        _batches.raise_failures(factor._handles[0].query("failures"), batch, factor)
    return factor
