//! A sparse matrix whose rows are spread over the ranks.

use std::cell::RefCell;
use std::fmt::{self, Debug};
use std::ops::Range;
use std::time::Instant;

use ferrolve::inside::{self, Bridge, Subject};
use ferrolve::io::Source;
use ferrolve::iterative::{LinearOperator, Team};
use ferrolve::sparse::SparseSolveOptions;
use ferrolve::{
    Device, Error, Matrix, MatrixMut, MatrixRef, Method, Operator, OperatorOptions, Order, Result, Scalar,
    Solution, SparseMatrix,
};
use ferrolve_core::kernels::Buffer;
use ferrolve_core::{HostMatrix, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_distributed::sparse::{
    Crew, Halo, Split, backward_error, check_finite, check_hermitian, row_norms,
};
use ferrolve_distributed::{RankKernels, check_alike};
use ferrolve_sparse::krylov::concluded;

use crate::Ranks;

enum Placed<T: Scalar> {
    Cpu(Box<Halo<Cpu, T>>),
    Cuda(Gpu, Box<Halo<Gpu, T>>),
}

/// A square sparse matrix of which each rank has one run of rows. Vectors are split in the same way.
///
/// Each rank tunes [its own block](Self::block), and multiplies by it while the entries of x that its other columns need
/// are on their way. The solvers of [`ferrolve::iterative`] take it as they take any operator, with each rank's rows of b.
///
/// ```
/// use ferrolve::iterative::{IterativeOptions, Preconditioner, cg};
/// use ferrolve::{Device, io::Source};
/// use ferrolve_mpi::{DistributedOperator, Ranks, mpi};
///
/// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
/// let ranks = Ranks::new(&universe.world(), &Device::auto())?;
/// let a = DistributedOperator::<f64>::read(&ranks, Source::open("gallery:poisson3d:20")?)?;
/// let m = ranks.agree(Preconditioner::multigrid(a.block()))?;
/// let b = vec![1.0; a.local_rows().len()];
/// let x = cg(&a, &b, &IterativeOptions::new().preconditioner(&m))?.into_solution()?;
/// assert_eq!(x.rows(), b.len());
/// # Ok::<(), ferrolve::Error>(())
/// ```
pub struct DistributedOperator<'a, T: Scalar> {
    ranks: &'a Ranks,
    crew: Crew<'a>,
    rows: Range<usize>,
    block: Operator<T>,
    halo: RefCell<Placed<T>>,
    /// ‖aᵢ‖₁ for each row, or else the refusal of an entry that is not finite.
    norms: Result<Vec<f64>>,
}

impl<'a, T: Scalar> DistributedOperator<'a, T> {
    /// From each rank's rows, which follow those of the rank before, and have all the columns. A rank may have none.
    ///
    /// ```
    /// # use ferrolve_mpi::{DistributedOperator, Ranks, mpi};
    /// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    /// # let ranks = Ranks::new(&universe.world(), &ferrolve::Device::cpu())?;
    /// let own = ranks.even_rows(100);
    /// let diagonal = own.clone().enumerate().map(|(local, row)| (local, row, 2.0));
    /// let rows = ranks.agree(ferrolve::SparseMatrix::from_triplets((own.len(), 100), diagonal))?;
    /// let solution = DistributedOperator::new(&ranks, &rows)?.solve(&vec![2.0; own.len()], &Default::default())?;
    /// assert!(solution.report.backward_error.unwrap() < 1e-14);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    pub fn new(ranks: &'a Ranks, rows: &SparseMatrix<T>) -> Result<Self> {
        Self::with_options(ranks, rows, &OperatorOptions::new())
    }

    /// The same, with a say in the format of this rank's block. The adjoint is refused.
    pub fn with_options(ranks: &'a Ranks, rows: &SparseMatrix<T>, options: &OperatorOptions) -> Result<Self> {
        Self::set_up(ranks, rows, options).map_err(|error| error.during("operator"))
    }

    /// From a source that each rank has opened, in [even runs](Ranks::even_rows). Of a `.npy` file or the gallery, each
    /// reads only its own.
    pub fn read(ranks: &'a Ranks, source: Source) -> Result<Self> {
        let rows = ranks.even_rows(source.rows());
        Self::new(
            ranks,
            &ranks.agree(inside::source_of(source).sparse_rows(rows).map(inside::sparse_matrix))?,
        )
    }

    fn set_up(ranks: &'a Ranks, a: &SparseMatrix<T>, options: &OperatorOptions) -> Result<Self> {
        let (grid, a) = (&ranks.grid, inside::csr_of(a));
        check_alike(&*grid.all, &format!("{} columns of {}", a.cols(), T::DTYPE))?;
        let Split { rows, own, border } = Split::new(&*grid.all, a)?;
        let block = ranks.agree(match inside::is_adjoint(options) {
            true => {
                Err(Error::invalid("a distributed operator cannot be an adjoint; give it the rows of Aᴴ"))
            }
            false => Operator::with_options(ranks.device(), &inside::sparse_matrix(own), options),
        })?;
        let halo = match inside::gpu_of(ranks.device()) {
            None => Placed::Cpu(Halo::new(&Cpu, grid, border)?.into()),
            Some(gpu) => Placed::Cuda(gpu, Halo::new(&gpu, grid, border)?.into()),
        };
        let norms = check_finite("the matrix", rows.start, a.triplets()).map(|()| row_norms(a));
        Ok(Self { ranks, crew: Crew { grid, order: a.cols() }, rows, block, halo: RefCell::new(halo), norms })
    }

    /// The rows, and the columns, of the whole.
    pub fn rows(&self) -> usize {
        self.crew.order
    }

    /// Which are this rank's.
    pub fn local_rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// The block whose rows and columns are both this rank's. A [`Preconditioner`](ferrolve::iterative::Preconditioner) that
    /// is made from it serves the whole: Jacobi exactly, and the others as if the ranks' rows were not coupled.
    pub fn block(&self) -> &Operator<T> {
        &self.block
    }

    /// y = A x, for this rank's rows of each. All ranks must have as many columns.
    pub fn apply<'x, 'y>(
        &self,
        x: impl Into<MatrixRef<'x, T>>,
        y: impl Into<MatrixMut<'y, T>>,
    ) -> Result<()> {
        concluded(Some(&self.crew), self.multiply(x.into(), y.into())).map_err(|error| error.during("apply"))
    }

    fn multiply(&self, x: MatrixRef<'_, T>, y: MatrixMut<'_, T>) -> Result<()> {
        let (rows, shapes) = (self.rows.len(), [x, y.view()].map(|matrix| (matrix.rows(), matrix.cols())));
        if shapes != [(rows, x.cols()); 2] {
            return Err(Error::invalid(format!(
                "x and y must have this rank's {rows} rows and as many columns, but are {shapes:?}"
            )));
        }
        match &mut *self.halo.borrow_mut() {
            Placed::Cpu(halo) => self.multiply_on(&Cpu, halo, x, y),
            Placed::Cuda(gpu, halo) => self.multiply_on(gpu, halo, x, y),
        }
    }

    fn multiply_on<K: RankKernels + Bridge>(
        &self,
        kernels: &K,
        halo: &mut Halo<K, T>,
        x: MatrixRef<'_, T>,
        mut y: MatrixMut<'_, T>,
    ) -> Result<()> {
        let (x, all) = (kernels.columns(x)?, 0..self.rows.len());
        let mut multiply = |mut y: ViewMut<'_, T, K::Space>| {
            (0..y.cols()).try_for_each(|col| {
                let (x, y) = (
                    x.view().block(all.clone(), col..col + 1),
                    y.reborrow().block(all.clone(), col..col + 1),
                );
                halo.apply(kernels, &self.ranks.grid, x, y, |y| {
                    self.block.apply(kernels.public(x), kernels.public_mut(y))
                })
            })
        };
        if let Ok(y) = kernels.view_of(y.view_mut())
            && y.layout().row_stride == 1
        {
            return multiply(y);
        }
        let mut result = kernels.allocate(all.len(), x.view().cols(), Order::ColumnMajor)?;
        multiply(result.view_mut())?;
        y.copy_from(kernels.public(result.view()))
    }

    /// Solves A X = B by iterating, and checks, as [`Device::sparse_solve_with`] does when it iterates. B and X are this
    /// rank's rows, and X is on the host. Preconditioners are made from each rank's [block](Self::block).
    ///
    /// Direct methods are refused. For CG, two products probe whether A is Hermitian. The backward error
    /// is the largest |b − A x|ᵢ / (‖aᵢ‖₁ ‖x‖∞ + |bᵢ|).
    pub fn solve<'b>(
        &self,
        b: impl Into<MatrixRef<'b, T>>,
        options: &SparseSolveOptions,
    ) -> Result<Solution<T>> {
        self.solve_checked(b.into(), options).map_err(|error| error.during("solve"))
    }

    fn solve_checked(&self, b: MatrixRef<'_, T>, options: &SparseSolveOptions) -> Result<Solution<T>> {
        let (started, peers, rows, cols) = (Instant::now(), &*self.ranks.grid.all, self.rows.len(), b.cols());
        check_alike(peers, &format!("{cols} right-hand sides and {}", inside::describe(options)))?;
        let check = || {
            if b.rows() != rows {
                return Err(Error::invalid(format!(
                    "the right-hand side must have this rank's {rows} rows, not {}",
                    b.rows()
                )));
            }
            let b = HostMatrix::from_vec(b.to_vec()?, rows, cols, Order::ColumnMajor)?;
            let entries = b.as_slice().iter().enumerate().map(|(at, &value)| (at % rows, at / rows, value));
            let norms = self.norms.as_ref().map_err(Error::clone)?;
            check_finite("the right-hand side", self.rows.start, entries)?;
            Ok((norms, b))
        };
        let (norms, b) = &self.ranks.agree(check())?;
        let multiply = |x: &[T]| {
            let mut product = vec![T::default(); rows];
            self.apply(x, &mut product).map(|()| product)
        };
        if inside::method_of(options) == Some(Method::Cg) {
            check_hermitian(peers, self.local_rows(), norms, multiply)?;
        }
        let backward_error = &|x: &[T], b: &[T]| Ok(backward_error(peers, norms, [x, &multiply(x)?, b]));
        let block_name = (rows < self.rows()).then(|| {
            format!("counting within the block of rows {} to {}", self.rows.start + 1, self.rows.end)
        });
        let (x, mut report) =
            Subject { a: self, block: &self.block, block_name, b, backward_error }.solve(options)?;
        report.time = started.elapsed();
        Ok(inside::solution(Cpu::owned(x), report))
    }

    /// From each rank's rows of some columns, a host copy of the whole on rank 0, and `None` on the others.
    pub fn gather<'x>(&self, x: impl Into<MatrixRef<'x, T>>) -> Result<Option<Matrix<T>>> {
        let (x, peers, mut top) = (x.into(), &*self.ranks.grid.all, 0);
        let (order, cols) = (self.rows(), x.cols());
        let prepare = || {
            if x.rows() != self.rows.len() {
                return Err(Error::invalid(format!(
                    "x must have this rank's {} rows, not {}",
                    self.rows.len(),
                    x.rows()
                )));
            }
            Ok((
                x.to_vec()?,
                (peers.rank() == 0)
                    .then(|| HostMatrix::zeros(order, cols, Order::ColumnMajor))
                    .transpose()?,
            ))
        };
        let prepared =
            check_alike(peers, &format!("{cols} columns")).and_then(|()| self.ranks.agree(prepare()));
        let (own, mut whole) = prepared.map_err(|error| error.during("gather"))?;
        peers
            .collect(own, 0, |_, values| {
                let (rows, whole) =
                    (values.len() / cols.max(1), whole.as_mut().expect("this is the root").as_mut_slice());
                for (col, column) in values.chunks(rows.max(1)).enumerate() {
                    whole[col * order + top..][..rows].copy_from_slice(column);
                }
                top += rows;
            })
            .map_err(|error| error.during("gather"))?;
        Ok(whole.map(Cpu::owned))
    }
}

impl<T: Scalar> LinearOperator<T> for DistributedOperator<'_, T> {
    /// That of this rank's block, since x and y are its rows.
    fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.rows.len())
    }

    /// This is for solvers, which make one rank's error that of all. Elsewhere, use [`DistributedOperator::apply`].
    fn apply(&self, x: MatrixRef<'_, T>, y: MatrixMut<'_, T>) -> Result<()> {
        self.multiply(x, y)
    }

    fn device(&self) -> Device {
        self.ranks.device().clone()
    }

    fn team(&self) -> Option<Team<'_>> {
        Some(inside::team(&self.crew))
    }
}

impl<T: Scalar> Debug for DistributedOperator<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DistributedOperator(rows {:?} of {}, {:?})", self.rows, self.rows(), self.block)
    }
}
