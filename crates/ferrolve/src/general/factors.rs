//! What the factor objects share: what is known of their matrix, and how operands reach them.

use std::time::Instant;

use ferrolve_core::kernels::Buffer;
use ferrolve_core::{Part, View};
use ferrolve_cuda::Gpu;
use ferrolve_dense::accuracy::Roundoff;
use ferrolve_dense::general::scaling::Scales;
use ferrolve_dense::general::{self, Factored, blocks};
use ferrolve_dense::triangular::Form;

use super::{check_finite, job};
use crate::device::Job;
use crate::place::{Home, Place};
use crate::{
    Device, Error, Matrix, MatrixMut, MatrixRef, Method, Precision, Report, Result, Scalar, Warning,
};

/// What is known of a factorization, apart from its factors.
pub(super) struct Origin {
    pub rows: usize,
    pub cols: usize,
    /// Whether A came from the host.
    pub on_host: bool,
    pub report: Report,
}

impl Origin {
    /// A result, where A was.
    pub fn made<K: Home, T: Scalar>(
        &self,
        kernels: &K,
        name: &str,
        result: Result<K::Buffer<T>>,
    ) -> Result<Matrix<T>> {
        result.and_then(|result| kernels.hand_over(result, self.on_host)).map_err(|error| error.during(name))
    }

    /// What `work` makes of an operand with as many rows as A, where that operand was.
    pub fn applied<K: Home, T: Scalar>(
        &self,
        kernels: &K,
        name: &str,
        operand: MatrixRef<'_, T>,
        work: impl FnOnce(View<'_, T, K::Space>) -> Result<K::Buffer<T>>,
    ) -> Result<Matrix<T>> {
        let apply = || {
            if operand.rows() != self.rows {
                let rows = [self.rows, operand.rows()];
                return Err(Error::invalid(format!(
                    "the factors have {} rows, but the operand has {}",
                    rows[0], rows[1]
                )));
            }
            kernels.deliver(work(kernels.stage(operand, Part::All)?.view())?, operand)
        };
        apply().map_err(|error| error.during(name))
    }

    /// The order of A, if it is square.
    pub fn order(&self) -> Result<usize> {
        let Self { rows, cols, .. } = *self;
        (rows == cols)
            .then_some(rows)
            .ok_or_else(|| Error::invalid(format!("the matrix is {rows} x {cols}, but must be square")))
    }

    pub fn inverse<K: Home, T: Scalar>(
        &self,
        kernels: &K,
        factors: &impl Factored<K, T>,
    ) -> Result<Matrix<T>> {
        let identity = self.order().and_then(|n| blocks::identity::<_, T>(kernels, n, n));
        self.made(
            kernels,
            "inverse",
            identity.and_then(|identity| factors.solve(kernels, Form::Plain, identity.view())),
        )
    }
}

/// Adds the condition of A to a report, and warns if that or the factors themselves are not to be trusted.
pub(super) fn judge<K: Home, T: Scalar>(
    kernels: &K,
    report: &mut Report,
    a: View<'_, T, K::Space>,
    factors: &impl Factored<K, T>,
    scales: &Scales,
) -> Result<()> {
    let (backward_error, condition) = general::probe(kernels, a, factors, scales)?;
    report.judge(T::DTYPE, condition, 1.0);
    if Roundoff::new(T::DTYPE, Precision::Full).accept(backward_error, a.rows()).is_err() {
        report.warnings.push(Warning::Unstable { backward_error });
    }
    Ok(())
}

/// A matrix to overwrite with its factors.
pub(super) enum Target<'a, 'b, T> {
    /// It is where the work is, with contiguous columns.
    Itself(MatrixMut<'a, T>),
    /// A copy is to be factored, and written back.
    Copy(MatrixMut<'b, T>),
}

impl Device {
    /// Has `work` factor a matrix of this shape and residence where that belongs.
    fn place_factors<F>(
        &self,
        (rows, cols, resident): (usize, usize, Option<Gpu>),
        job: Job,
        work: &mut dyn FnMut(Place) -> Result<(F, Report)>,
    ) -> Result<(F, Origin)> {
        let started = Instant::now();
        let ((factors, mut report), fallback) = self.run(resident, job, work)?;
        report.fall_back(fallback);
        report.time = started.elapsed();
        Ok((factors, Origin { rows, cols, on_host: resident.is_none(), report }))
    }

    /// Has `work` factor a copy of A.
    pub(super) fn factor<T: Scalar, F>(
        &self,
        method: Method,
        a: MatrixRef<'_, T>,
        work: &mut dyn FnMut(Place) -> Result<(F, Report)>,
    ) -> Result<(F, Origin)> {
        self.place_factors((a.rows(), a.cols(), a.gpu()), job(method, a, 0), work)
            .map_err(|error| error.during(method))
    }

    /// Has `work` overwrite A, unless that is not finite. It goes by way of a copy if it `needs_original`.
    pub(super) fn overwrite<'a, T: Scalar, F>(
        &self,
        method: Method,
        a: MatrixMut<'a, T>,
        needs_original: bool,
        mut work: impl FnMut(Place, Target<'a, '_, T>) -> Result<(F, Report)>,
    ) -> Result<(F, Origin)> {
        let given = a.view();
        let (shape @ (.., resident), job) =
            ((given.rows(), given.cols(), given.gpu()), job(method, given, 0));
        let suits = given.strides().0 == 1 && !needs_original;
        check_finite(given, "the matrix").map_err(|error| error.during(method))?;
        let mut a = Some(a);
        let mut attempt = |place: Place| match a
            .take_if(|_| suits && place.gpu().is_some() == resident.is_some())
        {
            Some(a) => work(place, Target::Itself(a)),
            None => {
                work(place, Target::Copy(a.as_mut().expect("work in place is the last attempt").view_mut()))
            }
        };
        self.place_factors(shape, job, &mut attempt).map_err(|error| error.during(method))
    }
}
