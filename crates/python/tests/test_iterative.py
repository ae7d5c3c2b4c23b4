"""CG, BiCGStab and GMRES: operators, preconditioners, callbacks and interruption."""

import signal
import threading

import numpy as np
import pytest
import scipy.sparse.linalg
from matrices import assert_close, poisson, positive, random

import ferrolve

SOLVERS = [(ferrolve.cg, "amg"), (ferrolve.bicgstab, "jacobi"), (ferrolve.gmres, "ilu")]


@pytest.mark.parametrize(("solver", "M"), SOLVERS)
def test_a_sparse_matrix(kind, solver, M):
    a, b = poisson(12, convection=0 if solver is ferrolve.cg else 0.3), random(144)
    x, report = solver(kind.sparse(a), kind.put(b), rtol=1e-12, M=M, return_report=True)
    assert_close(kind.get(x), scipy.sparse.linalg.spsolve(a, b), ulps=1e6)
    convergence = report.convergence
    assert (report.method, getattr(report.preconditioner, "kind", None)) == (solver.__name__, M)
    assert (convergence.stop, len(convergence.history)) == ("converged", convergence.iterations + 1)
    assert solver(kind.sparse(a), kind.put(b), x, return_report=True)[1].convergence.iterations == 0


def test_the_users_operators_get_vectors_of_the_kind_of_b(kind):
    a, b = positive(40), random(40)
    matrix, seen = kind.put(a), []

    def multiply(x):
        seen.append((x, kind.get(x)))
        return matrix @ x

    for given in (multiply, matrix):
        x = ferrolve.cg(given, kind.put(b), rtol=1e-12, M=lambda r: r / 40)
        assert_close(kind.get(x), np.linalg.solve(a, b), ulps=1e6)
    assert seen
    assert all(np.array_equal(kind.get(kept), values) for kept, values in seen)


def test_our_operator_beside_the_users(kind):
    a, b = poisson(12), random(144)
    op, expected = ferrolve.operator(a, device=kind.device), scipy.sparse.linalg.spsolve(a, b)
    x = ferrolve.cg(op, kind.put(b), rtol=1e-12, M=lambda r: r / 4)
    assert_close(kind.get(x), expected, ulps=1e6)
    x = ferrolve.cg(lambda x: op @ x, kind.put(b), rtol=1e-12, M=ferrolve.preconditioner(op, "jacobi"))
    assert_close(kind.get(x), expected, ulps=1e6)


def test_scipys_operators_and_complex_vectors():
    a, b = poisson(12), random(144, dtype=np.complex128)
    expected = scipy.sparse.linalg.spsolve(a.astype(complex), b)
    for given in (a, scipy.sparse.linalg.aslinearoperator(a), ferrolve.operator(a)):
        x = ferrolve.gmres(given, b, rtol=1e-12, restart=50, M=scipy.sparse.eye_array(144) / 4)
        assert_close(x, expected, ulps=1e6)


def test_a_factor_is_a_preconditioner(kind):
    a, b = poisson(12), random(144)
    factor = ferrolve.cholesky(kind.sparse(a), device=kind.device)
    x, report = ferrolve.cg(kind.sparse(2 * a), kind.put(b), M=factor, return_report=True)
    assert_close(kind.get(x), scipy.sparse.linalg.spsolve(2 * a, b), ulps=1e4)
    assert report.convergence.iterations == 1


def test_a_list_takes_the_kind_of_the_other_argument(kind):
    a, b = np.complex64([[2, 1j], [-1j, 2]]), np.float32([3, 0])
    for given in ((kind.put(a), b.tolist()), (a.tolist(), kind.put(b))):
        assert_close(kind.get(ferrolve.cg(*given, M="none")), np.complex64([2, 1j]))


def test_a_failure_keeps_the_last_iterate(kind):
    a, b = poisson(12), random(144)
    with pytest.raises(ferrolve.NotConvergedError, match="out of iterations") as caught:
        ferrolve.cg(kind.sparse(a), kind.put(b), maxiter=5)
    assert caught.value.convergence.iterations == 5
    assert_close(kind.get(caught.value.result), scipy.sparse.linalg.cg(a, b, maxiter=5)[0])


def test_the_callback_sees_each_iteration_and_can_stop_it():
    seen = []
    _, report = ferrolve.cg(poisson(12), random(144), callback=seen.append, return_report=True)
    assert [progress.residual for progress in seen] == pytest.approx(report.convergence.history)
    with pytest.raises(ferrolve.NotConvergedError, match="callback") as caught:
        ferrolve.cg(poisson(12), random(144), callback=lambda progress: progress.iteration == 3)
    assert caught.value.convergence.iterations == 3


def test_the_users_exception_is_passed_on():
    def fail(_):
        raise KeyError("mine")

    a, b = poisson(12), random(144)
    for options in ({"callback": fail}, {"M": fail}):
        with pytest.raises(KeyError, match="mine"):
            ferrolve.cg(a, b, **options)
    with pytest.raises(KeyError, match="mine"):
        ferrolve.solve(a, b, method="cg", callback=fail)
    with pytest.raises(ValueError, match="returned shape"):
        ferrolve.cg(lambda x: x[1:], b)


@pytest.mark.parametrize("through_solve", [False, True])
def test_ctrl_c_stops_a_solve_that_has_released_the_gil(through_solve):
    """This needs hundreds of thousands of iterations, and only another Python thread can send the signal."""
    n = 1_000_000
    a = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n), format="csr")
    op, b = ferrolve.operator(a, device="cpu"), np.ones(n)
    timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
    # A test run in the background starts with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            if through_solve:
                ferrolve.solve(a, b, method="cg", preconditioner="none", maxiter=10 * n, device="cpu")
            else:
                ferrolve.cg(op, b, maxiter=10 * n)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
