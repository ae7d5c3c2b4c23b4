"""The factors of sparse matrices, which keep their analysis for new values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, Self, TypeAlias

from . import _native
from ._arrays import Dense, deliver, deliver_like
from ._batches import raise_failures
from ._errors import FerrolveError, InvalidArgumentError, warn
from ._factor import Factor, Resident, applying, solve_named
from ._reports import Refactorization
from ._sites import Array, Site, place_for
from ._sparse import Csr, SparseMatrix, deliver_sparse, is_sparse

Ordering: TypeAlias = Literal["natural", "rcm", "amd", "nested-dissection"]


class _SparseFactor(Factor):
    _kind: type
    _is_canonical: bool
    """Whether the user's own `data` is in the order of the analyzed entries."""

    @classmethod
    def _of(cls, native: Callable[..., _native.Handle], a: Csr, device: str | None, **options: Any) -> Self:
        return cls._around(native(place_for(device, a.site), a.native(a.working_type()), **options), a)

    @classmethod
    def _around(cls, handle: _native.Handle, a: Csr) -> Self:
        factor = cls([handle], a.site, a.shape, a.working_type())
        factor._kind = type(a.matrix)
        factor._is_canonical = a.is_as_given and bool(a.matrix.has_canonical_format)
        factor._warn()
        return factor

    def _sparse(self, result: tuple[Any, ...]) -> SparseMatrix:
        return deliver_sparse(result, self._site, self._kind)

    def _values(self, values: Any, ndim: int) -> Dense:
        if not self._is_canonical:
            raise InvalidArgumentError(
                "refactor: values alone need a factor of a CSR matrix with sorted indices and no duplicates; "
                "start from a.tocsr() after sum_duplicates(), or pass the whole matrix"
            )
        given = Dense(values, (self._site, self._dtype))
        if len(given.shape) != ndim:
            raise InvalidArgumentError(f"refactor: the values have shape {given.shape}, but need {ndim} axes")
        return given

    def _refactor(self, a: Any) -> Any:
        handle = self._handles[0]
        if is_sparse(a):
            outcome = handle.update(Csr("refactor", a).native(self._dtype))
        else:
            outcome = handle.update_values(self._values(a, 1).lend(self._dtype))
        self._warn()
        return outcome

    def _solve(self, name: str, b: Any, check: bool) -> Array:
        def checked(handle: _native.Handle, site: Site, columns: Array) -> Array:
            x, report = handle.apply(f"{name}_checked", site.lend(columns))
            warn(report.query("warnings"))
            return deliver_like(x, site, columns)

        lean = self._write if name == "solve" else applying(name)
        return self._apply(checked if check else lean, b, self._shape[0])


class SparseCholesky(_SparseFactor):
    """The factor of `A[perm][:, perm]` = L Lᴴ, which `cholesky` makes of a sparse matrix."""

    @property
    def L(self) -> SparseMatrix:
        """A copy of L."""
        return self._sparse(self._handles[0].query("l"))

    @property
    def perm(self) -> Array:
        """The row of A that each row of L is."""
        return self._vector("permutation")

    def solve(self, b: Any, *, check: bool = False) -> Array:
        """A⁻¹ b. With `check` it is refined and checked on the host, as `ferrolve.solve` does."""
        return self._solve("solve", b, check)

    def logdet(self) -> Array:
        """The natural logarithm of det A."""
        return self._number("logdet")

    def refactor(self, a: Any) -> None:
        """Factors a sparse matrix within the same pattern, or new values in the order of the first's `data`.

        After an error this is still the old factor.
        """
        self._refactor(a)


class SparseLU(_SparseFactor):
    """The factors of `A[perm][:, col_perm] = L @ U`, which `lu` makes of a sparse matrix."""

    @property
    def L(self) -> SparseMatrix:
        """A copy of L. The factors are stored in another form, so this factors once more."""
        return self._sparse(self._handles[0].query("factors")[0])

    @property
    def U(self) -> SparseMatrix:
        """A copy of U, likewise."""
        return self._sparse(self._handles[0].query("factors")[1])

    @property
    def perm(self) -> Array:
        """The row of A that each row of the factors is."""
        return self._vector("permutation")

    @property
    def col_perm(self) -> Array:
        """The column of A that each of their columns is."""
        return self._vector("column_permutation")

    @property
    def outcome(self) -> Refactorization:
        """How the pivots did in the last factorization."""
        outcome: Refactorization = self._handles[0].query("outcome")
        return outcome

    def solve(self, b: Any, *, trans: Literal["N", "T", "H"] = "N", check: bool = False) -> Array:
        """A⁻¹ b, or with `trans` A⁻ᵀ b or A⁻ᴴ b. With `check` it is refined and checked on the host."""
        return self._solve(solve_named(trans), b, check)

    def slogdet(self) -> tuple[Array, Array]:
        """The sign of det A, and the natural logarithm of its magnitude."""
        return self._slogdet()

    def refactor(self, a: Any) -> Refactorization:
        """Factors a sparse matrix within the same pattern, or new values in the order of the first's `data`.

        The pivots are kept while they serve. After an error these are still the old factors.
        """
        outcome: Refactorization = self._refactor(a)
        return outcome

    def refactor_batch(self, values: Any) -> SparseLUBatch:
        """Factors each row of `values` with this pattern and these pivots. These factors stay as they are.

        Raises:
            FerrolveError: If the pivots do not suit some items. `failures` has those, and `result` the batch,
                whose solutions for them are NaN.

        Example:
            >>> a = ferrolve.read("gallery:poisson2d:10")
            >>> batch = ferrolve.lu(a).refactor_batch(np.stack([a.data, 2 * a.data]))
            >>> x = batch.solve(np.ones((2, 100)))
            >>> np.allclose(x[0], 2 * x[1])
            True
        """
        given = self._values(values, 2)
        handle = _native.refactor_batch(self._handles[0], given.lend(self._dtype).transposed())
        batch = SparseLUBatch([handle], given.site, (given.shape[0], *self._shape), self._dtype)
        batch._raise_failures()
        return batch


class SparseLUBatch(Resident):
    """The factors of many matrices with one pattern, which `SparseLU.refactor_batch` makes."""

    @property
    def outcomes(self) -> tuple[Refactorization | FerrolveError, ...]:
        """How the last factorization of each item went."""
        return tuple(self._handles[0].query("outcomes"))

    def _raise_failures(self) -> None:
        raise_failures(self._handles[0].query("failures"), self._shape[:1], self)

    def solve(self, b: Any, *, trans: Literal["N", "T", "H"] = "N") -> Array:
        """Each item's A⁻¹, A⁻ᵀ or A⁻ᴴ times its own row of `b`, or times whatever a dense batch takes."""
        given, name = Dense(b, (self._site, self._dtype)), solve_named(trans)
        site = given.site

        def work(sides: Array) -> Array:
            columns = [
                deliver(
                    self._handles[0].apply(name, site.lend(sides[..., k]).transposed()).transposed(), site
                )
                for k in range(sides.shape[-1])
            ]
            if len(columns) == 1:
                return columns[0][..., None]
            return site.xp.stack(columns, -1) if columns else site.xp.zeros_like(sides)

        return self._linear(given, self._shape[-1], work)

    def refactor(self, values: Any) -> None:
        """Factors new values for as many items, and raises as `SparseLU.refactor_batch` does."""
        given = Dense(values, (self._site, self._dtype))
        if len(given.shape) != 2 or given.shape[0] != self._shape[0]:
            raise InvalidArgumentError(
                f"refactor: shape {given.shape} is not a row for each of {self._shape[0]} items"
            )
        self._handles[0].update_values(given.lend(self._dtype).transposed())
        self._raise_failures()


class SparseQR(_SparseFactor):
    """The factors of `A[:, col_perm] = Q @ R`, which `qr` makes of a sparse matrix. Q is not formed."""

    @property
    def R(self) -> SparseMatrix:
        """A copy of R, without its rows of zeros."""
        return self._sparse(self._handles[0].query("r"))

    @property
    def col_perm(self) -> Array:
        """The column of A that each column of R is. Dependent ones come last."""
        return self._vector("permutation")

    @property
    def rank(self) -> int:
        """The number of independent columns."""
        return int(self._handles[0].query("rank"))

    @property
    def reveals_rank(self) -> bool:
        """Whether R has just `rank` rows, and that many leading columns are independent."""
        return bool(self._handles[0].query("reveals_rank"))

    def solve(self, b: Any) -> Array:
        """The shortest x that minimizes ‖b - A x‖."""
        return self._apply(applying("solve"), b, self._shape[0])

    def logabsdet(self) -> float | None:
        """The natural logarithm of |det A|, if A is square and of full rank."""
        value: float | None = self._handles[0].query("logdet")
        return value


def sparse_cholesky(a: SparseMatrix, device: str | None, **options: Any) -> SparseCholesky:
    return SparseCholesky._of(_native.sparse_cholesky, Csr("cholesky", a), device, **options)


def sparse_lu(a: SparseMatrix, device: str | None, factors: Any, **options: Any) -> SparseLU:
    csr = Csr("lu", a)
    if factors is not None:
        options["factors"] = tuple(Csr("lu", part).native(csr.working_type()) for part in factors)
    return SparseLU._of(_native.sparse_lu, csr, device, **options)


def sparse_qr(a: SparseMatrix, device: str | None, **options: Any) -> SparseQR:
    return SparseQR._of(_native.sparse_qr, Csr("qr", a), device, **options)
