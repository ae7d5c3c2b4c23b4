//! Launches the kernels of `kernels/triangular`.
//!
//! A few columns go through the vector kernels, which are bound by bytes. More go through tile products,
//! transposed: L X = B is Xᵀ Lᵀ = Bᵀ, the shape of the solve inside a Cholesky panel.

use ferrolve_core::kernels::{Diagonal, Measure, TriangularKernels, Update};
use ferrolve_core::{Dtype, Order, Result, Scalar, View, ViewMut};

use crate::catalog::{Kernel, Routine, SQUARE, tile};
use crate::context::{Gpu, OnGpu};
use crate::launch::{Argument, MatrixArgument};

/// The twin of `Diagonal` in `triangular/diagonal.cuh`.
#[repr(i32)]
enum DiagonalArgument {
    Real,
    Unit,
    Stored,
}

impl Argument for DiagonalArgument {}

fn tiles<T: Scalar>(count: usize) -> usize {
    count.div_ceil(tile(T::DTYPE))
}

impl Gpu {
    /// Compiles, side by side, what a checked solve would otherwise compile one kernel at a time.
    pub fn prepare_checked_solve(&self, dtype: Dtype) -> Result<()> {
        use Routine::*;
        let strips = [Order::ColumnMajor, Order::RowMajor]
            .map(|order| [SolveVector(order), MultiplyVector(order), RowSums(order)]);
        let routines = strips.into_iter().flatten().chain([Copy, Asymmetry, Shares, Collect]);
        self.load(&routines.map(|routine| Kernel { routine, dtype }).collect::<Vec<_>>())
    }

    /// The first place at which A and the adjoint of `image` disagree, which is A or its conjugate.
    pub(crate) fn first_unlike<T: Scalar>(
        &self,
        a: View<'_, T, OnGpu>,
        image: View<'_, T, OnGpu>,
        tolerance: f64,
    ) -> Result<Option<(usize, usize)>> {
        assert_eq!(a.rows(), a.cols());
        let (output, mut first) = (self.allocate_filled(size_of::<u64>(), 0xff)?, [0u64]);
        let squares = a.rows().div_ceil(SQUARE).pow(2);
        // SAFETY: the matrices are square, and the output is one 64-bit word.
        unsafe {
            self.launch(
                Kernel::of::<T>(Routine::Asymmetry),
                squares,
                [&MatrixArgument::all(a)?, &MatrixArgument::all(image)?, &tolerance, &output.address],
            )?;
            self.read(output.address, &mut first)?;
        }
        Ok((first[0] != u64::MAX).then_some((first[0] as u32 as usize, (first[0] >> 32) as usize)))
    }
}

impl TriangularKernels for Gpu {
    fn solve_lower<T: Scalar>(
        &self,
        l: View<'_, T, OnGpu>,
        diagonal: Diagonal,
        x: ViewMut<'_, T, OnGpu>,
    ) -> Result<()> {
        assert!(l.rows() == l.cols() && l.rows() == x.rows());
        let diagonal = match diagonal {
            Diagonal::Real => DiagonalArgument::Real,
            Diagonal::Unit => DiagonalArgument::Unit,
            Diagonal::Stored => DiagonalArgument::Stored,
        };
        let (triangle, strips, columns) = (MatrixArgument::lower(l)?, tiles::<T>(l.rows()), x.cols());
        if columns <= self.profile.most_vectors {
            // The ticket, then the relay, which is aligned for the widest scalar.
            const RELAY: usize = 16;
            let scratch =
                self.allocate_filled(RELAY + columns * strips * tile(T::DTYPE) * size_of::<T>(), 0xff)?;
            let (kernel, x) =
                (Kernel::of::<T>(Routine::SolveVector(l.layout().order())), MatrixArgument::all(x.view())?);
            // SAFETY: the shapes agree, the kernel writes only `x` and the scratch, and that is freed after it.
            return unsafe {
                self.launch(
                    kernel,
                    strips * columns,
                    [&triangle, &diagonal, &x, &scratch.address, &(scratch.address + RELAY as u64)],
                )
            };
        }
        let counters = self.allocate_filled((1 + tiles::<T>(columns)) * size_of::<i32>(), 0)?;
        let (kernel, x) = (
            Kernel::of::<T>(Routine::Solve { conjugated: l.is_conjugated() }),
            MatrixArgument::all(x.view().transposed())?,
        );
        // SAFETY: as above.
        unsafe {
            self.launch(kernel, strips * tiles::<T>(columns), [&triangle, &diagonal, &x, &counters.address])
        }
    }

    fn multiply_lower<T: Scalar>(
        &self,
        l: View<'_, T, OnGpu>,
        x: View<'_, T, OnGpu>,
        y: ViewMut<'_, T, OnGpu>,
        update: Update,
    ) -> Result<()> {
        assert!(
            [l.cols(), x.rows(), y.rows()] == [l.rows(); 3] && x.cols() == y.cols() && !x.is_conjugated()
        );
        let (routine, groups, x, y) = if x.cols() <= self.profile.most_vectors {
            (Routine::MultiplyVector(l.layout().order()), x.cols(), x, y.view())
        } else {
            (
                Routine::Multiply { conjugated: l.is_conjugated() },
                tiles::<T>(x.cols()),
                x.transposed(),
                y.view().transposed(),
            )
        };
        let (triangle, x, y) = (MatrixArgument::lower(l)?, MatrixArgument::all(x)?, MatrixArgument::all(y)?);
        let subtract = i32::from(update == Update::Subtract);
        // SAFETY: the shapes agree, and the kernel writes only `y`, which is exclusive.
        unsafe {
            self.launch(
                Kernel::of::<T>(routine),
                tiles::<T>(l.rows()) * groups,
                [&triangle, &x, &y, &subtract],
            )
        }
    }

    fn lower_row_sums<T: Scalar>(&self, l: View<'_, T, OnGpu>, measure: Measure) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; l.rows()];
        if sums.is_empty() {
            return Ok(sums);
        }
        let output = self.allocate_bytes(size_of_val(&*sums))?;
        let (kernel, squares) =
            (Kernel::of::<T>(Routine::RowSums(l.layout().order())), i32::from(measure == Measure::Square));
        // SAFETY: the output has a place for each row.
        unsafe {
            self.launch(
                kernel,
                tiles::<T>(l.rows()),
                [&MatrixArgument::lower(l)?, &output.address, &squares],
            )?;
            self.read(output.address, &mut sums)?;
        }
        Ok(sums)
    }

    fn first_asymmetry<T: Scalar>(
        &self,
        a: View<'_, T, OnGpu>,
        tolerance: f64,
    ) -> Result<Option<(usize, usize)>> {
        self.first_unlike(a, a, tolerance)
    }
}
