"""Sparse products and direct solvers, against SciPy."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from matrices import assert_close, poisson, random

import ferrolve

spsolve = scipy.sparse.linalg.spsolve


def on_host(a):
    return a.get() if hasattr(a, "get") else a


def test_the_operator(kind):
    a, x = poisson(12, convection=0.3)[:100], random(144, 3)
    op = ferrolve.operator(kind.sparse(a), device=kind.device)
    assert (op.shape, op.dtype, op.device) == (a.shape, a.dtype, kind.device)
    assert_close(kind.get(op @ kind.put(x)), a @ x)
    assert_close(kind.get(op @ kind.put(x[:, 0])), a @ x[:, 0])
    assert_close(op @ x, a @ x)
    assert_close(kind.get(op.T @ kind.put(x[:100])), a.T @ x[:100])
    op.update_values(kind.sparse(2 * a))
    assert_close(kind.get(op.rmatvec(kind.put(x[:100, 0]))), 2 * a.T @ x[:100, 0])


def test_a_product_into_the_users_array(kind):
    a, x = poisson(12), random(144)
    op, y = ferrolve.operator(kind.sparse(a), device=kind.device), kind.put(np.full(144, np.nan))
    if kind.address is None:
        with pytest.raises(ValueError, match="writable"):
            op.apply(kind.put(x), out=y)
        return
    assert op.apply(kind.put(x), out=y) is y
    assert_close(kind.get(op.apply(kind.put(x), out=y, alpha=2, beta=-5)), -3 * a @ x)
    with pytest.raises(ValueError, match="shares memory"):
        op.apply(y, out=y)


def test_scipy_takes_the_operator_and_a_preconditioner():
    a, b = poisson(12), random(144)
    op = ferrolve.operator(a)
    wrapped = scipy.sparse.linalg.aslinearoperator(op)
    assert_close(wrapped.H @ (1j * np.c_[b, b]), a @ (1j * np.c_[b, b]))
    x, info = scipy.sparse.linalg.cg(op, b, rtol=1e-13, M=ferrolve.preconditioner(op, "ic"))
    assert info == 0
    assert_close(x, spsolve(a, b), ulps=1e5)
    assert_close(scipy.sparse.linalg.eigsh(op, k=1)[0], np.linalg.eigvalsh(a.toarray())[-1:])
    assert_close(scipy.sparse.linalg.lsqr(op, b, atol=1e-14, btol=1e-14, iter_lim=999)[0], x, ulps=1e6)


def test_both_transposes_of_a_complex_operator_follow_its_updates(kind):
    a, x = (poisson(5, convection=0.3) * (1 + 2j))[:20], random(3, 20, dtype=np.complex128)
    op = ferrolve.operator(kind.sparse(a), device=kind.device)
    turned = [(op.T, a.T), (op.H, a.T.conj()), (op.T.H.T, a.T.conj())]
    op.update_values(kind.sparse(a.conj()))
    for found, expected in turned:
        assert_close(kind.get(found @ kind.put(x.T)), expected.conj() @ x.T)
    assert_close(kind.get(kind.put(x) @ op), x @ a.conj())
    with pytest.raises(ValueError, match="update that"):
        op.H.update_values(kind.sparse(a))


def test_the_algebra_of_a_linear_operator():
    a, other, x = poisson(4, convection=0.3), poisson(4, convection=-0.7), random(16)
    op, theirs = ferrolve.operator(a), scipy.sparse.linalg.aslinearoperator(other)
    for found, expected in [
        (2 * op - op.T / 4, 2 * a - a.T / 4),
        (op * np.float64(-3) + theirs, other - 3 * a),
        (-op - theirs, -a - other),
        (theirs - op, other - a),
        (op + other, a + other),
        (theirs - op**2, other - a @ a),
        (op @ theirs, a @ other),
        (other @ op, other @ a),
    ]:
        assert_close(found @ x, expected @ x)
        assert_close(found.H @ x, expected.T @ x)
    assert_close(op(x) + op * x + x @ op, 2 * a @ x + x @ a)
    exponential = scipy.sparse.linalg.expm_multiply(op.to_scipy(), x, traceA=a.trace())
    assert_close(exponential, scipy.sparse.linalg.expm_multiply(a, x))


def test_each_format_that_suits_the_matrix():
    a, x = poisson(40), random(1600)
    found = ferrolve.inspect(a, device="cpu")
    assert (found.nnz, found.diagonals, found.symmetric) == (a.nnz, 5, True)
    assert found.largest_offset == 40
    assert found.format == ferrolve.operator(a, device="cpu").format
    formats = [candidate.format for candidate in found.candidates if candidate.refusal is None]
    assert {"csr", "dia"} <= set(formats)
    for name in formats:
        op = ferrolve.operator(a, format=name, device="cpu")
        assert op.format == name
        assert_close(op @ x, a @ x)


@pytest.mark.parametrize(
    "form", ["coo_array", "csc_matrix", "dia_array", "lil_matrix", "dok_array", "bsr_array"]
)
def test_any_scipy_format_and_integers(form):
    a, x = getattr(scipy.sparse, form)(np.triu(np.arange(16).reshape(4, 4))), random(4)
    assert_close(ferrolve.operator(a) @ x, a @ x)


def test_duplicates_add_and_bad_indices_are_refused():
    a = scipy.sparse.csr_array(([1.0, 2.0, 3.0], np.int64([1, 0, 1]), np.int64([0, 3, 3])), shape=(2, 2))
    assert (ferrolve.operator(a) @ [1.0, 10.0]).tolist() == [42, 0]
    assert a.indices.tolist() == [1, 0, 1]
    assert (ferrolve.operator(scipy.sparse.csr_array((2, 3))) @ np.ones(3)).tolist() == [0, 0]
    a.indices[0] = 7
    with pytest.raises(ValueError, match="7"):
        ferrolve.operator(a)


def test_cholesky(kind):
    a, b = poisson(12), random(144, 2)
    given = kind.sparse(a)
    factor = ferrolve.cholesky(given, device=kind.device, ordering="amd")
    assert_close(kind.get(factor.solve(kind.put(b))), spsolve(a, b))
    assert_close(kind.get(factor.solve(kind.put(b), check=True)), spsolve(a, b))
    assert float(factor.logdet()) == pytest.approx(np.linalg.slogdet(a.toarray()).logabsdet)
    assert type(factor.L) is type(given)
    low, perm = on_host(factor.L), on_host(factor.perm)
    assert_close((low @ low.T).toarray(), a.toarray()[perm][:, perm])
    assert (
        factor.report.fill
        == ferrolve.analyze(given, method="cholesky", ordering="amd", device=kind.device).fill
    )
    factor.refactor(kind.put(2 * a.data))
    assert_close(kind.get(factor.solve(kind.put(b))), spsolve(2 * a, b))


def test_lu_and_refactoring(kind):
    a, b, later = poisson(12, convection=0.3), random(144), poisson(12, convection=0.5)
    factor = ferrolve.lu(kind.sparse(a), device=kind.device)
    assert_close(kind.get(factor.solve(kind.put(b))), spsolve(a, b))
    assert_close(kind.get(factor.solve(kind.put(b), trans="T", check=True)), spsolve(a.T, b))
    permuted = a.toarray()[on_host(factor.perm)][:, on_host(factor.col_perm)]
    assert_close((on_host(factor.L) @ on_host(factor.U)).toarray(), permuted)
    assert not factor.refactor(kind.sparse(later)).has_repivoted
    with pytest.raises(ValueError, match="pattern"):
        factor.refactor(kind.sparse(later @ later))
    assert_close(kind.get(factor.solve(kind.put(b))), spsolve(later, b))


def test_a_batch_of_refactorizations(kind):
    matrices, b = [poisson(12, convection=c) for c in (0.1, 0.2, 0.3)], random(3, 144)
    values = np.stack([a.data for a in matrices])
    batch = ferrolve.lu(kind.sparse(matrices[0]), device=kind.device).refactor_batch(kind.put(values))
    expected = np.stack([spsolve(a, row) for a, row in zip(matrices, b, strict=True)])
    assert_close(kind.get(batch.solve(kind.put(b))), expected)
    sides = np.stack([b, 1j * b], -1)
    assert_close(kind.get(batch.solve(kind.put(sides))), np.stack([expected, 1j * expected], -1))
    with pytest.raises(np.linalg.LinAlgError) as caught:
        batch.refactor(kind.put(values * [[2], [0], [2]]))
    assert list(caught.value.failures) == [(1,)]
    assert_close(kind.get(batch.solve(kind.put(b)))[::2], expected[::2] / 2)


def test_values_in_another_order_are_refused():
    a = poisson(4, convection=0.3).tocsc()
    with pytest.raises(ValueError, match="CSR"):
        ferrolve.lu(a).refactor(a.data)


def test_given_pivots_are_taken():
    a, order = poisson(4, convection=0.3), np.arange(16)[::-1]
    factor = ferrolve.lu(a, pivots=(order, order))
    assert factor.perm.tolist() == factor.col_perm.tolist() == order.tolist()
    assert factor.slogdet() == pytest.approx(tuple(np.linalg.slogdet(a.toarray())))


def test_the_factors_of_scipy_are_checked_and_taken():
    a, b = poisson(6, convection=3), random(36)
    theirs = scipy.sparse.linalg.splu(a.tocsc())
    pivots = np.argsort(theirs.perm_r), np.argsort(theirs.perm_c)
    factor = ferrolve.lu(a, pivots=pivots, factors=(theirs.L, theirs.U))
    assert np.array_equal((factor.perm, factor.col_perm), pivots)
    assert_close(factor.solve(b), theirs.solve(b))
    with pytest.raises(ferrolve.FerrolveError):
        ferrolve.lu(a, pivots=pivots, factors=(theirs.L, 2 * theirs.U))
    with pytest.raises(ValueError, match="need the pivots"):
        ferrolve.lu(a, factors=(theirs.L, theirs.U))


@pytest.mark.parametrize("method", ["cholesky", "lu", "qr"])
def test_factors_share_an_analysis(kind, method):
    a, b = poisson(6), random(36)
    analysis = ferrolve.analyze(kind.sparse(a), method=method, ordering="rcm", device=kind.device)
    first, second = (analysis.factor(kind.sparse(matrix)) for matrix in (a, 2 * a.astype(np.float32)))
    assert_close(kind.get(first.solve(kind.put(b))), spsolve(a, b), ulps=1e4)
    assert_close(kind.get(second.solve(kind.put(b))), np.float32(spsolve(2 * a, b)), ulps=1e3)
    assert first.report.fill.ordering == analysis.fill.ordering
    if method == "qr":
        assert (analysis.perm, ferrolve.qr(a).device) == (None, "cpu")
    else:
        assert analysis.perm.tolist() == first.perm.tolist()
    with pytest.raises(ValueError, match="pattern"):
        analysis.factor(kind.sparse(a @ a))


def test_qr_and_least_squares(kind):
    a, b = poisson(12, convection=0.3)[:, :100], random(144)
    expected = np.linalg.lstsq(a.toarray(), b)[0]
    factor = ferrolve.qr(kind.sparse(a), device=kind.device)
    assert (factor.rank, factor.R.shape) == (100, (100, 100))
    assert_close(kind.get(factor.solve(kind.put(b))), expected, ulps=1e4)
    assert_close(kind.get(ferrolve.lstsq(kind.sparse(a), kind.put(b)).x), expected, ulps=1e4)


def test_the_checked_solve(kind):
    a, b = poisson(12), random(144)
    x, report = ferrolve.solve(kind.sparse(a), kind.put(b), return_report=True)
    assert_close(kind.get(x), spsolve(a, b))
    assert (report.method, report.device) == ("cholesky", kind.device)
    x, report = ferrolve.solve(kind.sparse(a), kind.put(b), method="cg", rtol=1e-12, return_report=True)
    assert_close(kind.get(x), spsolve(a, b), ulps=1e6)
    assert report.convergence.stop == "converged"
    with pytest.raises(ferrolve.SingularMatrixError):
        ferrolve.lu(kind.sparse(scipy.sparse.csr_array(np.ones((2, 2)))), device=kind.device)


def test_the_nearest_eigenpair():
    value, vector, report = ferrolve.eigenpair_near(poisson(12), 0, return_report=True)
    assert report.convergence.iterations > 0
    assert value == pytest.approx(np.linalg.eigvalsh(poisson(12).toarray())[0])
    assert_close(poisson(12) @ vector, value * vector, ulps=1e4)
    assert ferrolve.eigenpair_near(scipy.sparse.csr_array([[0, 1], [-1, 0]]), 0.9j)[0] == pytest.approx(1j)
