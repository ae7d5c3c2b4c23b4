//! The general product, by faer. A trapezoid is a triangle on top of a rectangle.

use std::ops::Range;

use faer::Accum;
use faer::linalg::matmul::triangular::{BlockStructure, matmul_with_conj};
use ferrolve_core::kernels::{Factors, Operand, ProductKernels, Update};
use ferrolve_core::{Dtype, Host, Part, Result, Scalar, View, ViewMut};

use crate::Cpu;
use crate::bridge::{exclusive, instantiated, parallelism, shared};

instantiated! {
    /// C = X Y, or C plus or minus that. A triangular C may need [`keeping_upper`].
    pub fn multiply(c: ViewMut, x: View, y: View; shapes: [BlockStructure; 3], accumulate: Accum, sign: f64) -> () {
        let par = parallelism(c.rows() * c.cols() * x.cols());
        let ((x, conj_x), (y, conj_y), sign) = (shared(x), shared(y), <T as Scalar>::from_f64(sign));
        matmul_with_conj(exclusive(c), shapes[0], accumulate, x, shapes[1], conj_x, y, shapes[2], conj_y, sign, par);
    }
}

/// Runs `work`, and then puts back what faer overwrites above the diagonal, from row `first` on.
///
/// Its products spill a little past the diagonal. On contiguous columns only its c64 kernel for AVX2 does.
pub fn keeping_upper<T: Scalar, R>(
    a: &mut ViewMut<'_, T>,
    first: usize,
    work: impl FnOnce(ViewMut<'_, T>) -> R,
) -> R {
    const WIDEST_VECTOR_BYTES: usize = 64;
    let (n, block) = match (a.layout().row_stride, T::DTYPE) {
        (1, Dtype::C64) => (a.rows(), 4),
        (1, _) => return work(a.reborrow()),
        _ => (a.rows(), 4 * WIDEST_VECTOR_BYTES / size_of::<T>()),
    };
    let band = || (first..n).flat_map(|row| (row + 1..n.min(row + block)).map(move |col| (row, col)));
    let kept: Vec<T> = band().map(|place| a[place]).collect();
    let outcome = work(a.reborrow());
    band().zip(kept).for_each(|(place, value)| a[place] = value);
    outcome
}

/// What a block holds of `part`, given that it starts on the diagonal or lies clear of it.
fn shape(part: Part, rows: &Range<usize>, cols: &Range<usize>) -> Option<BlockStructure> {
    match part {
        Part::Lower if rows == cols => Some(BlockStructure::TriangularLower),
        Part::Lower if rows.start < cols.start => None,
        _ => Some(BlockStructure::Rectangular),
    }
}

impl ProductKernels for Cpu {
    fn multiply<T: Scalar>(
        &self,
        Factors { x, y, .. }: Factors<'_, T, Host>,
        mut c: ViewMut<'_, T>,
        part: Part,
        update: Update,
    ) -> Result<()> {
        // Cutting all three dimensions where any trapezoid's triangle ends leaves only such blocks.
        let corner = |Operand { view, part }: &Operand<'_, T, Host>| {
            if *part == Part::Lower { view.rows().min(view.cols()) } else { 0 }
        };
        let mut cuts = [corner(&x), corner(&y), corner(&Operand { view: c.view(), part }), usize::MAX];
        cuts.sort();
        let pieces = |len: usize| {
            let ranges = cuts
                .into_iter()
                .scan(0, move |start, cut| Some(std::mem::replace(start, cut.min(len))..cut.min(len)));
            ranges.filter(|range| !range.is_empty())
        };
        let (depth, sign) = (x.view.cols(), if update == Update::Subtract { -1.0 } else { 1.0 });
        for rows in pieces(c.rows()) {
            for cols in pieces(c.cols()) {
                let Some(of_c) = shape(part, &rows, &cols) else { continue };
                let accumulate = |mut block: ViewMut<'_, T>| {
                    for inner in pieces(depth) {
                        let shapes = shape(x.part, &rows, &inner).zip(shape(y.part, &cols, &inner));
                        let Some((of_x, of_y)) = shapes else { continue };
                        let replaces = update == Update::Overwrite && inner.start == 0;
                        multiply(
                            block.reborrow(),
                            x.view.block(rows.clone(), inner.clone()),
                            y.view.block(cols.clone(), inner).adjoint(),
                            [of_c, of_x, of_y.transpose()],
                            if replaces { Accum::Replace } else { Accum::Add },
                            sign,
                        );
                    }
                };
                let mut block = c.reborrow().block(rows.clone(), cols.clone());
                if of_c.is_dense() { accumulate(block) } else { keeping_upper(&mut block, 0, accumulate) }
            }
        }
        Ok(())
    }

    /// faer recurses by itself.
    fn leaf_rows(&self, _: Dtype, _: usize) -> usize {
        usize::MAX
    }
}

#[cfg(test)]
mod tests {
    use ferrolve_core::{HostMatrix, Order, c32, c64};

    use super::*;

    /// The marks are finite, since a NaN would hide what is added to it.
    fn keeps_marks<T: Scalar>(n: usize) {
        let (mark, x) = (T::from_f64(3.0), HostMatrix::from_fn(n, 5, |_, _| T::from_f64(1.0)).unwrap());
        for order in [Order::ColumnMajor, Order::RowMajor] {
            for is_reversed in [false, true] {
                for (update, below) in [(Update::Overwrite, 5.0), (Update::Subtract, -2.0)] {
                    let mut room = HostMatrix::from_vec(vec![mark; n * n], n, n, order).unwrap();
                    let mut c = if is_reversed { room.view_mut().reversed() } else { room.view_mut() };
                    let x = || Operand { view: x.view(), part: Part::All };
                    Cpu.multiply(Factors::new(x(), x()), c.reborrow(), Part::Lower, update).unwrap();
                    let is_right = |i, j| c[(i, j)] == if i < j { mark } else { T::from_f64(below) };
                    assert!((0..n * n).all(|at| is_right(at % n, at / n)), "{} {n} {order:?}", T::DTYPE);
                }
            }
        }
    }

    #[test]
    fn a_triangular_product_leaves_the_other_triangle_alone() {
        for n in (1..=36).chain([63, 129, 300]) {
            keeps_marks::<f32>(n);
            keeps_marks::<f64>(n);
            keeps_marks::<c32>(n);
            keeps_marks::<c64>(n);
        }
    }
}
