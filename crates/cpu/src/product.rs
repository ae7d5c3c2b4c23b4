//! The general product, by faer. A trapezoid is a triangle on top of a rectangle.

use std::ops::Range;

use faer::Accum;
use faer::linalg::matmul::triangular::{BlockStructure, matmul_with_conj};
use ferrolve_core::kernels::{Factors, Operand, ProductKernels, Update};
use ferrolve_core::{Dtype, Host, Part, Result, Scalar, View, ViewMut};

use crate::Cpu;
use crate::bridge::{exclusive, instantiated, parallelism, shared};

instantiated! {
    /// C = X Y, or C plus or minus that.
    pub fn multiply(c: ViewMut, x: View, y: View; shapes: [BlockStructure; 3], accumulate: Accum, sign: f64) -> () {
        let par = parallelism(c.rows() * c.cols() * x.cols());
        let ((x, conj_x), (y, conj_y), sign) = (shared(x), shared(y), <T as Scalar>::from_f64(sign));
        matmul_with_conj(exclusive(c), shapes[0], accumulate, x, shapes[1], conj_x, y, shapes[2], conj_y, sign, par);
    }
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
                for inner in pieces(depth) {
                    let shapes = shape(x.part, &rows, &inner).zip(shape(y.part, &cols, &inner));
                    let Some((of_x, of_y)) = shapes else { continue };
                    let replaces = update == Update::Overwrite && inner.start == 0;
                    multiply(
                        c.reborrow().block(rows.clone(), cols.clone()),
                        x.view.block(rows.clone(), inner.clone()),
                        y.view.block(cols.clone(), inner).adjoint(),
                        [of_c, of_x, of_y.transpose()],
                        if replaces { Accum::Replace } else { Accum::Add },
                        sign,
                    );
                }
            }
        }
        Ok(())
    }

    /// faer recurses by itself.
    fn leaf_rows(&self, _: Dtype, _: usize) -> usize {
        usize::MAX
    }
}
