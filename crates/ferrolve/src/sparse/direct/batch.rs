//! Sparse LU of many matrices that share a pattern.

use std::fmt::{self, Debug};

use ferrolve_core::View;
use ferrolve_core::kernels::Buffer;
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_dense::triangular::Form;
use ferrolve_sparse::lu::{Batch, Factors};

use super::SparseLu;
use super::operands::{Solves, check_values};
use super::site::Site;
use crate::place::{Found, Home, Placed, with_placed};
use crate::sparse::Refactorization;
use crate::{Error, Matrix, MatrixMut, MatrixRef, Order, Result, Scalar};

struct Kept<K: Home, T: Scalar> {
    batch: Batch<K, T>,
    /// Where values from the host land, once some have come.
    room: Option<K::Buffer<T>>,
}

/// The values, where the back end can read them.
fn arrived<'a, K: Home, T: Scalar>(
    kernels: &K,
    values: MatrixRef<'a, T>,
    room: &'a mut Option<K::Buffer<T>>,
) -> Result<View<'a, T, K::Space>> {
    if let Found::Here(view) = kernels.find(values)? {
        return Ok(view);
    }
    let room = match room {
        Some(room) => room,
        None => room.insert(kernels.allocate(values.rows(), values.cols(), Order::ColumnMajor)?),
    };
    kernels.receive(values, room)?;
    Ok(Buffer::view(&*room))
}

impl<K: Home, T: Scalar> Kept<K, T> {
    fn new(kernels: &K, first: &Factors<K, T>, values: MatrixRef<'_, T>) -> Result<Self> {
        check_values(first.structure.pattern.nnz(), values.cols(), values)?;
        let mut room = None;
        let batch = Batch::new(kernels, first, arrived(kernels, values, &mut room)?)?;
        Ok(Self { batch, room })
    }

    fn refactor(&mut self, kernels: &K, values: MatrixRef<'_, T>) -> Result<()> {
        check_values(self.batch.structure.pattern.nnz(), self.batch.outcomes.len(), values)?;
        self.batch.refactor(kernels, arrived(kernels, values, &mut self.room)?)
    }
}

/// The factors of many matrices that share a pattern, and the pivots of one [`SparseLu`].
///
/// Values and right-hand sides have a column for each item. An item that the pivots do not suit does not affect the others:
/// [`outcomes`](Self::outcomes) has its error, and its solutions are NaN. [`SparseLu::refactor`] can pivot afresh for it.
/// With a [boost](super::SparseLuOptions::boost), an item whose pivots were raised counts as done, though its factors are
/// those of a nearby matrix. Its outcome has their number, and the backward error that they leave.
///
/// ```
/// use ferrolve::{Device, MatrixRef, Order, SparseMatrix};
///
/// let lu = Device::auto().sparse_lu(&SparseMatrix::from_triplets((2, 2), [(0, 0, 1.0), (1, 1, 1.0)])?)?;
/// let batch = lu.refactor_batch(MatrixRef::from_slice(&[2.0, 4.0, /* the second item: */ 1.0, 0.0], 2, 2, Order::ColumnMajor)?)?;
/// let x: Vec<f64> = batch.solve(&[[1.0, 1.0], [1.0, 1.0]])?.to_vec()?;
/// assert!(x[..2] == [0.5, 0.25] && x[2].is_nan() && batch.outcomes()[1].is_err());
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[must_use = "the pivots may not suit every item; `outcomes` says which"]
#[doc(alias = "cusolverRfBatch")]
pub struct SparseLuBatch<T: Scalar>(Placed<Kept<Cpu, T>, Kept<Gpu, T>>, Site);

impl<T: Scalar> SparseLu<T> {
    /// Factors each column of `values`, which is in the order of the analyzed matrix's stored entries, with these pivots.
    ///
    /// The batch goes where these factors are, which `auto` chose for one matrix. For a large batch, name the GPU.
    ///
    /// [`SparseLuBatch`] has an example.
    pub fn refactor_batch<'v>(&self, values: impl Into<MatrixRef<'v, T>>) -> Result<SparseLuBatch<T>> {
        let values = values.into();
        let fetched = self.site.fetch(values)?;
        let values = fetched.as_ref().map_or(values, Matrix::view);
        let kept = match &self.factors {
            Placed::Cpu(first) => Kept::new(&Cpu, first, values).map(Placed::Cpu),
            Placed::Cuda(gpu, first) => Kept::new(gpu, first, values).map(|kept| Placed::Cuda(*gpu, kept)),
        };
        kept.map(|kept| SparseLuBatch(kept, self.site.clone()))
            .map_err(|error| error.during("refactor_batch"))
    }
}

impl<T: Scalar> Solves<T> for SparseLuBatch<T> {
    fn order(&self) -> usize {
        self.rows()
    }

    fn overwrite(&self, form: Form, x: MatrixMut<'_, T>) -> Result<()> {
        let (count, cols) = (self.count(), x.view().cols());
        if cols != count {
            return Err(Error::invalid(format!(
                "there are {cols} right-hand sides for {count} items, which take one each"
            )));
        }
        self.1.change(x, |x| {
            with_placed!(self.0, |kernels, kept| kernels.change(x, |x| kept.batch.solve(kernels, form, x)))
        })
    }
}

impl<T: Scalar> SparseLuBatch<T> {
    /// The number of items.
    pub fn count(&self) -> usize {
        self.outcomes().len()
    }

    /// The order of each.
    pub fn rows(&self) -> usize {
        with_placed!(self.0, |_, kept| kept.batch.structure.pattern.rows())
    }

    /// How the last factorization of each item went.
    pub fn outcomes(&self) -> &[Result<Refactorization>] {
        with_placed!(self.0, |_, kept| &kept.batch.outcomes)
    }

    /// Factors new values for as many items. While the pivots serve, nothing is analyzed or allocated.
    pub fn refactor<'v>(
        &mut self,
        values: impl Into<MatrixRef<'v, T>>,
    ) -> Result<&[Result<Refactorization>]> {
        let values = values.into();
        let fetched = self.1.fetch(values)?;
        let values = fetched.as_ref().map_or(values, Matrix::view);
        with_placed!(mut self.0, |kernels, kept| kept.refactor(kernels, values))
            .map_err(|error| error.during("refactor"))?;
        Ok(self.outcomes())
    }

    /// Each item's A⁻¹ times its own column of B.
    pub fn solve<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        <dyn Solves<T>>::solved(self, "solve", Form::Plain, b.into())
    }

    /// The same, over B.
    pub fn solve_in_place<'b>(&self, b: impl Into<MatrixMut<'b, T>>) -> Result<()> {
        <dyn Solves<T>>::in_place(self, b.into())
    }

    /// The same with A⁻ᴴ.
    pub fn solve_adjoint<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        <dyn Solves<T>>::solved(self, "solve_adjoint", Form::Adjoint, b.into())
    }

    /// The same with A⁻ᵀ.
    pub fn solve_transposed<'b>(&self, b: impl Into<MatrixRef<'b, T>>) -> Result<Matrix<T>> {
        <dyn Solves<T>>::transposed(self, b.into())
    }
}

impl<T: Scalar> Debug for SparseLuBatch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SparseLuBatch({} of {1} x {1} {2})", self.count(), self.rows(), T::DTYPE)
    }
}
