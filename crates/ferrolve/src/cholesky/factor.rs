//! What can be done with a Cholesky factor.

use ferrolve_core::kernels::{Buffer, Update};
use ferrolve_core::{Part, View};
use ferrolve_dense::cholesky::{self, Scaling};
use ferrolve_dense::triangular::{self, Form};

use crate::matrix::with_view;
use crate::place::Home;
use crate::{Error, ErrorKind, Matrix, MatrixMut, MatrixRef, Order, Report, Result, Scalar};

#[derive(Debug)]
pub(super) enum Stored<'a, T> {
    Owned(Matrix<T>),
    Borrowed(MatrixRef<'a, T>),
}

/// The factor L of A = L Lᴴ, on the device that computed it. One that was made in place borrows its matrix.
///
/// Right-hand sides are columns, and each result is where its input was. With inputs on a GPU, solves and
/// products only queue work on the stream. They check nothing but shapes, and pass a NaN on.
///
/// ```
/// use ferrolve::Device;
///
/// let factor = Device::auto().cholesky(&[[4.0, 2.0], [2.0, 10.0]])?;
/// // L z has covariance A when z is white noise, and L⁻¹ whitens it again.
/// let sample = factor.multiply_l(&[1.0, -1.0])?;
/// assert_eq!(sample.to_vec()?, [2.0, -2.0]);
/// assert_eq!(factor.solve_l(&sample)?.to_vec()?, [1.0, -1.0]);
/// assert!((factor.condition()? - 4.0).abs() < 1e-12);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Debug)]
pub struct Cholesky<'a, T> {
    /// Its lower triangle is L, or the conjugate of L.
    pub(super) stored: Stored<'a, T>,
    pub(super) conjugated: bool,
    /// Whether A came from the host.
    pub(super) on_host: bool,
    /// The budget that it was made under.
    pub(super) gpu_memory: Option<usize>,
    pub(super) report: Report,
}

/// What is applied to a block of columns.
#[derive(Clone, Copy)]
enum Action {
    SolveA,
    Solve(Form),
    Multiply(Form),
}

fn apply<K: Home, T: Scalar>(
    kernels: &K,
    l: View<'_, T, K::Space>,
    action: Action,
    x: MatrixRef<'_, T>,
) -> Result<Matrix<T>> {
    let mut result = match action {
        Action::Multiply(_) => kernels.allocate(x.rows(), x.cols(), Order::ColumnMajor)?,
        _ => kernels.working_copy(x, Part::All)?,
    };
    let y = result.view_mut();
    match action {
        Action::SolveA => cholesky::solve(kernels, l, y)?,
        Action::Solve(form) => triangular::solve(kernels, l, form, y)?,
        Action::Multiply(form) => {
            triangular::multiply(kernels, l, form, kernels.stage(x, Part::All)?.view(), y, Update::Overwrite)?
        }
    }
    kernels.deliver(result, x)
}

fn with_zeros_above<K: Home, T: Scalar>(
    kernels: &K,
    l: View<'_, T, K::Space>,
    on_host: bool,
) -> Result<Matrix<T>> {
    let n = l.rows();
    if on_host {
        let mut copy = ferrolve_core::HostMatrix::zeros(n, n, Order::ColumnMajor)?;
        kernels.download(l, copy.view_mut(), Part::Lower)?;
        return Ok(Matrix::on_host(copy));
    }
    let mut copy = kernels.zeros(n, n, Order::ColumnMajor)?;
    kernels.copy(l, copy.view_mut(), Part::Lower)?;
    Ok(K::own(copy))
}

impl<T: Scalar> Stored<'_, T> {
    pub(super) fn view(&self) -> MatrixRef<'_, T> {
        match self {
            Self::Owned(matrix) => matrix.view(),
            Self::Borrowed(view) => *view,
        }
    }
}

impl<T: Scalar> Cholesky<'_, T> {
    pub(crate) fn lower(&self) -> MatrixRef<'_, T> {
        let stored = self.stored.view();
        if self.conjugated { stored.adjoint().transposed() } else { stored }
    }

    fn check_rows(&self, x: MatrixRef<'_, T>) -> Result<()> {
        let (n, rows) = (self.rows(), x.rows());
        if rows == n {
            Ok(())
        } else {
            Err(Error::invalid(format!("the factor is {n} x {n}, but the operand has {rows} rows")))
        }
    }

    fn apply(&self, name: &str, action: Action, x: MatrixRef<'_, T>) -> Result<Matrix<T>> {
        let result = self.check_rows(x).and_then(|()| {
            with_view!(self.lower(), |kernels, l| apply(&kernels.tuned(T::DTYPE, l.rows()), l, action, x))
        });
        result.map_err(|error| error.during(name))
    }

    /// The number of rows, and of columns.
    pub fn rows(&self) -> usize {
        self.lower().rows()
    }

    /// Where and how it was computed.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// A copy of L with zeros above the diagonal, where A was.
    pub fn l(&self) -> Result<Matrix<T>> {
        with_view!(self.lower(), |kernels, l| with_zeros_above(&kernels, l, self.on_host))
            .map_err(|error| error.during("l"))
    }

    /// A⁻¹ B.
    #[doc(alias = "potrs")]
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("solve", Action::SolveA, b.into())
    }

    /// Overwrites B with A⁻¹ B.
    ///
    /// ```
    /// let factor = ferrolve::Device::auto().cholesky(&[[4.0, 2.0], [2.0, 10.0]])?;
    /// let mut b = [8.0, 22.0];
    /// factor.solve_in_place(&mut b)?;
    /// assert_eq!(b, [1.0, 2.0]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn solve_in_place<'b>(&self, b: impl Into<MatrixMut<'b, T>>) -> Result<()> {
        let b = b.into();
        let checked = self.check_rows(b.view());
        checked
            .and_then(|()| {
                with_view!(self.lower(), |kernels, l| {
                    kernels.change(b, |x| cholesky::solve(&kernels.tuned(T::DTYPE, l.rows()), l, x))
                })
            })
            .map_err(|error| error.during("solve"))
    }

    /// L⁻¹ B.
    #[doc(alias = "trsm")]
    pub fn solve_l<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("solve_l", Action::Solve(Form::Plain), b.into())
    }

    /// L⁻ᴴ B.
    pub fn solve_l_adjoint<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("solve_l_adjoint", Action::Solve(Form::Adjoint), b.into())
    }

    /// L X.
    #[doc(alias = "trmm")]
    pub fn multiply_l<'b>(&self, x: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("multiply_l", Action::Multiply(Form::Plain), x.into())
    }

    /// Lᴴ X.
    pub fn multiply_l_adjoint<'b>(&self, x: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        self.apply("multiply_l_adjoint", Action::Multiply(Form::Adjoint), x.into())
    }

    /// A⁻¹, with both triangles, where A was. It takes twice the work of the factorization, and memory for two
    /// more matrices; if A came from the host and the GPU lacks that, the CPU inverts. To apply it,
    /// [`solve`](Self::solve) is quicker and leaves a smaller residual.
    ///
    /// ```
    /// let factor = ferrolve::Device::auto().cholesky(&[[1.0, 1.0], [1.0, 2.0]])?;
    /// assert_eq!(factor.inverse()?.to_vec()?, [2.0, -1.0, -1.0, 1.0]);
    /// assert_eq!(factor.inverse_diagonal()?, [2.0, 1.0]);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "potri")]
    pub fn inverse(&self) -> Result<Matrix<T>> {
        self.invert(2, |l| {
            with_view!(l, |kernels, l| {
                let inverse = cholesky::inverse(&kernels.tuned(T::DTYPE, l.rows()), l);
                inverse.and_then(|inverse| kernels.hand_over(inverse, self.on_host))
            })
        })
    }

    /// Runs work that allocates this many more matrices. If A came from the host and they exceed the GPU's budget
    /// or memory, the CPU does it.
    fn invert<R>(&self, matrices: usize, work: impl Fn(MatrixRef<'_, T>) -> Result<R>) -> Result<R> {
        let (l, on_cpu) = (self.lower(), |l: MatrixRef<'_, T>| work(l.to_host()?.view()));
        // Packed operands take up to one matrix more.
        let bytes = (matrices + 2) as f64 * (l.rows() as f64).powi(2) * size_of::<T>() as f64;
        let outcome = match (self.on_host && !l.is_on_host(), self.gpu_memory) {
            (false, _) => work(l),
            (_, Some(budget)) if bytes > budget as f64 => on_cpu(l),
            _ => work(l)
                .or_else(|error| if error.kind() == ErrorKind::OutOfMemory { on_cpu(l) } else { Err(error) }),
        };
        outcome.map_err(|error| error.during("inverse"))
    }

    /// The diagonal of A⁻¹, which is real, for half the work and memory of [`inverse`](Self::inverse).
    pub fn inverse_diagonal(&self) -> Result<Vec<f64>> {
        self.invert(1, |l| {
            with_view!(l, |kernels, l| cholesky::inverse_diagonal(&kernels.tuned(T::DTYPE, l.rows()), l))
        })
    }

    /// The natural logarithm of det A.
    pub fn logdet(&self) -> Result<f64> {
        with_view!(self.lower(), |kernels, l| cholesky::logdet(&kernels, l))
            .map_err(|error| error.during("logdet"))
    }

    /// An estimate of ‖A‖₁ ‖A⁻¹‖₁, from below and usually within a factor of 3. It costs about ten solves.
    #[doc(alias = "pocon")]
    pub fn condition(&self) -> Result<f64> {
        self.estimate_condition(Scaling::None)
    }

    /// The same for A scaled to a unit diagonal. This is the one that limits accuracy, since Cholesky does
    /// not mind a choice of units.
    pub fn scaled_condition(&self) -> Result<f64> {
        self.estimate_condition(Scaling::UnitDiagonal)
    }

    fn estimate_condition(&self, scaling: Scaling) -> Result<f64> {
        with_view!(self.lower(), |kernels, l| cholesky::condition(&kernels, l, scaling))
            .map_err(|error| error.during("condition"))
    }
}
