//! cusolverSp's one-shot solvers. A device form and its `Host` twin differ only in their queue.

use ferrolve::compat::Queue;
use ferrolve::compat::sparse::{self, Factorization, Fitted, Solved};
use ferrolve::{Error, ErrorKind, Scalar, SparseMatrix};

use crate::arrays::{as_floats, put, read, write};
use crate::call::Outcome;
use crate::csr::Csr;
use crate::enums::ordering;
use crate::export::{export, export_as, export_typed};
use crate::handles::{Handle, host_queue, sparse_queue};

fn solve<T: Scalar>(
    queue: Queue,
    a: &SparseMatrix<T>,
    (factorization, reorder): (Factorization, i32),
    tol: f64,
    b: *const T,
    x: *mut T,
    singularity: *mut i32,
) -> Outcome {
    let (method, b) = ((factorization, ordering(reorder)?), read(queue, b, a.rows(), "b")?);
    let Solved { x: solution, singularity: column } = sparse::solve(&queue.device(), method, a, &b, tol)?;
    write(queue, x, &solution, "x")?;
    put(singularity, column.map_or(-1, |column| column as i32), "singularity")
}

macro_rules! export_solve {
    ($($name:literal: $queue:ident, $factorization:ident;)*) => {$(
        export_typed!("Sp" $name, (handle: Handle, m: i32, nnz: i32, descr: Handle, values: *const T, offsets: *const i32,
                columns: *const i32, b: *const T, tol: R, reorder: i32, x: *mut T, singularity: *mut i32)
            |_call| {
                let queue = $queue(handle)?;
                let a = Csr { shape: [m, m], nnz, offsets, columns, values }.described(queue, descr)?;
                solve(queue, &a, (Factorization::$factorization, reorder), tol.magnitude(), b, x, singularity)
            });
    )*};
}

export_solve! {
    "csrlsvchol": sparse_queue, Cholesky;
    "csrlsvcholHost": host_queue, Cholesky;
    "csrlsvqr": sparse_queue, Qr;
    "csrlsvqrHost": host_queue, Qr;
    "csrlsvluHost": host_queue, Lu;
}

fn fit<T: Scalar>(
    a: &SparseMatrix<T>,
    b: *const T,
    tol: f64,
    (rank, p): (*mut i32, *mut i32),
    x: *mut T,
    min_norm: *mut T::Real,
) -> Outcome {
    let queue = Queue::HOST;
    let Fitted { x: solution, rank: found, permutation, residual_norm } =
        sparse::fit(&queue.device(), a, &read(queue, b, a.rows(), "b")?, tol)?;
    let permutation: Vec<i32> = permutation.into_iter().map(|column| column as i32).collect();
    write(queue, x, &solution, "x")?;
    write(queue, p.cast(), &as_floats(&permutation), "p")?;
    put(rank, found as i32, "rank").and(put(min_norm, T::Real::from_f64(residual_norm), "min_norm"))
}

export_typed!("Sp" "csrlsqvqrHost", (handle: Handle, m: i32, n: i32, nnz: i32, descr: Handle, values: *const T, offsets: *const i32,
    columns: *const i32, b: *const T, tol: R, rank: *mut i32, x: *mut T, p: *mut i32, min_norm: *mut R)
|_call| {
    let a = Csr { shape: [m, n], nnz, offsets, columns, values }.described(host_queue(handle)?, descr)?;
    fit(&a, b, tol.magnitude(), (rank, p), x, min_norm)
});

/// The interface cannot say that the iterations ran out, so they go on until the pair is as accurate as its type allows.
fn nearest<T: Scalar>(queue: Queue, a: &SparseMatrix<T>, shift: T, mu: *mut T, x: *mut T) -> Outcome {
    let pair = queue.device().eigenpair_near(a, shift).map_err(|error| match error.kind() {
        // That is how a real matrix is refused whose nearest eigenvalues are complex.
        ErrorKind::InvalidArgument => Error::new(ErrorKind::NotConverged, error.to_string()),
        _ => error,
    })?;
    write(queue, mu, &[pair.value], "mu").and_then(|()| write(queue, x, &pair.vector, "x"))
}

macro_rules! export_nearest {
    ($($name:literal: $queue:ident;)*) => {$(
        export_typed!("Sp" $name, (handle: Handle, m: i32, nnz: i32, descr: Handle, values: *const T, offsets: *const i32,
                columns: *const i32, mu0: T, x0: *const T, maxite: i32, tol: R, mu: *mut T, x: *mut T)
            |_call| {
                let queue = $queue(handle)?;
                nearest(queue, &Csr { shape: [m, m], nnz, offsets, columns, values }.described(queue, descr)?, mu0, mu, x)
            });
    )*};
}

export_nearest! {
    "csreigvsi": sparse_queue;
    "csreigvsiHost": host_queue;
}
