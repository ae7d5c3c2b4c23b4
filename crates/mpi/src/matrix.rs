//! A dense matrix in ScaLAPACK's block-cyclic layout.

use std::fmt::{self, Debug};

use ferrolve::inside::{self, Bridge};
use ferrolve::io::Source;
use ferrolve::{Error, Matrix, MatrixMut, MatrixRef, Result, Scalar, Triangle, c64};
use ferrolve_core::HostMatrix;
use ferrolve_cpu::Cpu;
use ferrolve_distributed::{Deal, check_alike};

use crate::Ranks;
use crate::ranks::with_kernels;

enum Part<'a, T> {
    Owned(Matrix<T>),
    Borrowed(MatrixMut<'a, T>),
}

/// A dense matrix whose square blocks are dealt out to the grid in turn, as ScaLAPACK does with `MB = NB` and
/// `RSRC = CSRC = 0`. Each rank keeps its blocks side by side, as one *local* matrix on its device.
pub struct DistributedMatrix<'a, T> {
    pub(crate) ranks: &'a Ranks,
    pub(crate) deal: Deal,
    part: Part<'a, T>,
}

/// Evaluates the body with the `Site` of a matrix.
macro_rules! with_site {
    ($matrix:expr, |$site:ident| $body:expr) => {{
        let (ranks, deal) = ($matrix.ranks, $matrix.deal);
        $crate::ranks::with_kernels!(ranks, |kernels| {
            let $site = ferrolve_distributed::dense::Site { kernels, grid: &ranks.grid, deal };
            $body
        })
    }};
}
pub(crate) use with_site;

impl<'a, T: Scalar> DistributedMatrix<'a, T> {
    fn new(
        ranks: &'a Ranks,
        shape: (usize, usize),
        block: usize,
        make: impl FnOnce(Deal) -> Result<Part<'a, T>>,
    ) -> Result<Self> {
        check_alike(&*ranks.grid.all, &Self::describe(shape, block))?;
        if block == 0 {
            return Err(Error::invalid("a block must have at least one row"));
        }
        let deal = ranks.grid.deal(shape, block);
        Ok(Self { ranks, deal, part: ranks.agree(make(deal))? })
    }

    /// The part for a matrix on the host, moved to the rank's device.
    fn placed(ranks: &Ranks, local: Matrix<T>) -> Result<Part<'a, T>> {
        Ok(Part::Owned(if inside::gpu_of(ranks.device()).is_some() {
            ranks.device().upload(&local)?
        } else {
            local
        }))
    }

    /// The matrix with these entries. Each rank asks only for its own, by their row and column in the whole.
    pub fn from_fn(
        ranks: &'a Ranks,
        shape: (usize, usize),
        block: usize,
        mut entry: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        Self::new(ranks, shape, block, |deal @ Deal { rows, cols }| {
            let (height, width) = deal.local_shape();
            Self::placed(ranks, Matrix::from_fn(height, width, |i, j| entry(rows.global(i), cols.global(j)))?)
        })
    }

    /// The matrix of a source that each rank has opened. Of a `.npy` file or the gallery, each reads only its own part.
    pub fn read(ranks: &'a Ranks, source: Source, block: usize) -> Result<Self> {
        Self::new(ranks, (source.rows(), source.cols()), block, |Deal { rows, cols }| {
            let [rows, cols] = [rows, cols].map(|axis| axis.runs().collect::<Vec<_>>());
            Self::placed(ranks, Cpu::owned(inside::source_of(source).dense_part(&rows, &cols)?))
        })
    }

    /// The matrix whose local parts you have, with no copy. Each must be on its rank's device, in any layout.
    ///
    /// ```
    /// # use ferrolve_mpi::{DistributedMatrix, Ranks, mpi};
    /// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    /// use mpi::traits::Communicator;
    ///
    /// // On a grid of one row, with blocks of one entry, each rank has one column.
    /// let (world, cpu) = (universe.world(), ferrolve::Device::cpu());
    /// let ranks = Ranks::with_grid(&world, &cpu, (1, world.size() as usize))?;
    /// let mut column = vec![ranks.rank() as f64; 3];
    /// let a = DistributedMatrix::from_local(&ranks, (3, ranks.size()), 1, &mut column)?;
    /// assert_eq!(a.gather()?.is_some(), ranks.rank() == 0);
    /// # Ok::<(), ferrolve::Error>(())
    /// ```
    #[doc(alias = "descinit")]
    pub fn from_local(
        ranks: &'a Ranks,
        shape: (usize, usize),
        block: usize,
        local: impl Into<MatrixMut<'a, T>>,
    ) -> Result<Self> {
        let mut local = local.into();
        Self::new(ranks, shape, block, |deal| {
            let (given, (rows, cols)) = (local.view(), deal.local_shape());
            if (given.rows(), given.cols()) != (rows, cols) {
                return Err(Error::invalid(format!(
                    "the local part is {} x {}, but must be {rows} x {cols}",
                    given.rows(),
                    given.cols()
                )));
            }
            with_kernels!(ranks, |kernels| kernels.view_of(local.view_mut()).map(drop))?;
            Ok(Part::Borrowed(local))
        })
    }

    /// The rows of the whole.
    pub fn rows(&self) -> usize {
        self.deal.rows.len
    }

    /// Its columns.
    pub fn cols(&self) -> usize {
        self.deal.cols.len
    }

    /// The side of its blocks.
    pub fn block_size(&self) -> usize {
        self.deal.rows.block
    }

    /// This rank's part, which may be empty.
    pub fn local(&self) -> MatrixRef<'_, T> {
        match &self.part {
            Part::Owned(matrix) => matrix.view(),
            Part::Borrowed(view) => view.view(),
        }
    }

    /// The same, to change.
    pub fn local_mut(&mut self) -> MatrixMut<'_, T> {
        match &mut self.part {
            Part::Owned(matrix) => matrix.view_mut(),
            Part::Borrowed(view) => view.view_mut(),
        }
    }

    /// For each row of this rank's part, which row of the whole it is.
    #[doc(alias = "indxl2g")]
    pub fn local_rows(&self) -> impl Iterator<Item = usize> + use<T> {
        self.deal.rows.runs().flatten()
    }

    /// The same for its columns.
    pub fn local_cols(&self) -> impl Iterator<Item = usize> + use<T> {
        self.deal.cols.runs().flatten()
    }

    /// A host copy of the whole on rank 0, and `None` on the others.
    pub fn gather(&self) -> Result<Option<Matrix<T>>> {
        let whole: Result<Option<HostMatrix<T>>> =
            with_site!(self, |site| site.gather(site.kernels.held(self.local())?.view(), 0));
        Ok(whole.map_err(|error| error.during("gather"))?.map(Cpu::owned))
    }

    /// Makes it the Hermitian matrix that one of its triangles stands for. A NaN or an infinity there is an error.
    pub fn make_hermitian(&mut self, triangle: Triangle) -> Result<()> {
        check_alike(&*self.ranks.grid.all, &format!("{} from {triangle:?}", self.description()))
            .and_then(|()| self.check_square())
            .and_then(|()| {
                with_site!(self, |site| site.mirror(site.kernels.view_of(self.local_mut())?, Some(triangle)))
            })
            .map_err(|error| error.during("make_hermitian"))
    }

    /// For the command: A·1 in double precision, on all ranks.
    #[doc(hidden)]
    pub fn row_sums(&self) -> Result<Vec<c64>> {
        with_site!(self, |site| site.row_sums(site.kernels.held(self.local())?.view()))
    }

    pub(crate) fn check_square(&self) -> Result<()> {
        let refusal =
            || Error::invalid(format!("the matrix is {} x {}, but must be square", self.rows(), self.cols()));
        (self.rows() == self.cols()).then_some(()).ok_or_else(refusal)
    }

    /// What is the same on all ranks.
    pub(crate) fn description(&self) -> String {
        Self::describe((self.rows(), self.cols()), self.block_size())
    }

    fn describe((rows, cols): (usize, usize), block: usize) -> String {
        format!("{rows} x {cols} {} in blocks of {block}", T::DTYPE)
    }
}

impl<T: Scalar> Debug for DistributedMatrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DistributedMatrix({})", self.description())
    }
}
