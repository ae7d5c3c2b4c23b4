//! The eigenvalues and eigenvectors of many Hermitian matrices of one order.

use std::time::Instant;

use ferrolve_core::kernels::Buffer;
use ferrolve_core::{Arrangement, ItemsMut, Part};
use ferrolve_dense::eigen::{Subset, batch};

use super::job;
use crate::cholesky::Cut;
use crate::place::{Home, with_kernels};
use crate::{
    BatchOptions, Device, EighOptions, Error, Matrix, MatrixRef, Method, Order, Precision, Report, Result,
    Scalar,
};

/// The eigenvalues and eigenvectors of a [batch](crate::CholeskyBatch), where that was.
///
/// ```
/// let stacked = [[2.0, 0.0], [0.0, 1.0], /* the second item: */ [f64::NAN, 0.0], [0.0, 1.0]];
/// let found = ferrolve::Device::auto().eigh_batch(&stacked)?;
/// assert_eq!(found.values.to_vec()?[..2], [1.0, 2.0]);
/// assert_eq!(found.failures[0].0, 1);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "some items may have failed; `failures` says which"]
pub struct EighBatch<T: Scalar> {
    /// A column for each item, ascending.
    pub values: Matrix<T::Real>,
    /// Each item's eigenvectors, as its columns, arranged as the items were. There are none if only values were asked for.
    pub vectors: Matrix<T>,
    /// The items that failed, counted from 0, in order. Their results are NaN, and the others are not affected.
    pub failures: Vec<(usize, Error)>,
    /// Where and how they were computed.
    pub report: Report,
}

fn decompose<K: Home, T: Scalar>(
    kernels: &K,
    a: MatrixRef<'_, T>,
    cut: Cut,
    has_vectors: bool,
) -> Result<EighBatch<T>> {
    let Cut { n, count, arrangement, .. } = cut;
    let (mut values, cols) =
        (kernels.allocate(n, count, Order::ColumnMajor)?, if has_vectors { n } else { 0 });
    let mut vectors = match arrangement {
        Arrangement::Stacked => kernels.allocate(n * count, cols, Order::RowMajor),
        Arrangement::SideBySide => kernels.allocate(n, cols * count, Order::ColumnMajor),
    }?;
    let mut failures = Vec::new();
    if count > 0 {
        let (staged, items) =
            (kernels.stage(a, Part::All)?, ItemsMut::new(vectors.view_mut(), count, arrangement));
        failures = batch::decompose::<K::Eigensolver, K, T>(
            kernels,
            cut.lower(staged.view()),
            values.view_mut(),
            items,
        )?;
    }
    Ok(EighBatch {
        values: kernels.hand_over(values, a.is_on_host())?,
        vectors: kernels.deliver(vectors, a)?,
        failures: failures
            .into_iter()
            .map(|(item, error)| (item, error.during(format_args!("eigh: item {item}"))))
            .collect(),
        report: Report {
            method: Method::Tridiagonal,
            ..Report::new(kernels.name(), Precision::Full, "batched")
        },
    })
}

impl Device {
    /// Finds all eigenvalues and eigenvectors of each item of a [batch](crate::CholeskyBatch), from its lower triangle.
    #[doc(alias = "syevjBatched", alias = "heevjBatched", alias = "syevBatched")]
    pub fn eigh_batch<'a, T: Scalar>(&self, a: impl Into<MatrixRef<'a, T>>) -> Result<EighBatch<T>> {
        self.eigh_batch_with(a, &EighOptions::new())
    }

    /// [`eigh_batch`](Self::eigh_batch), with options. A subset or Jacobi's method is refused.
    /// [`checked`](EighOptions::checked) refuses a batch with an item that is not finite and Hermitian, and checks no more.
    pub fn eigh_batch_with<'a, T: Scalar>(
        &self,
        a: impl Into<MatrixRef<'a, T>>,
        options: &EighOptions,
    ) -> Result<EighBatch<T>> {
        self.eigenpairs_of_items(a.into(), options).map_err(|error| error.during("eigh"))
    }

    fn eigenpairs_of_items<T: Scalar>(
        &self,
        a: MatrixRef<'_, T>,
        options: &EighOptions,
    ) -> Result<EighBatch<T>> {
        if options.subset != Subset::All || options.jacobi.is_some() {
            return Err(Error::invalid("a batch has no subsets, and no choice of method"));
        }
        let (started, reading) = (Instant::now(), BatchOptions::new().triangle(options.triangle));
        let (cut, has_vectors) =
            (Cut::of(a, &if options.checked { reading.checked() } else { reading })?, !options.values_only);
        let (mut found, fallback) = self.run(a.gpu(), job::<T>(cut.n, cut.count, has_vectors), |place| {
            with_kernels!(place, |kernels| decompose(&kernels, a, cut, has_vectors))
        })?;
        found.report.fall_back(fallback);
        found.report.time = started.elapsed();
        Ok(found)
    }
}
