//! The solve that checks its input and its answer, with no second copy of the matrix.

use ferrolve_core::kernels::Precision;
use ferrolve_core::{
    ErrorKind, HostMatrix, Order, Result, Scalar, Triangle, View, ViewMut, c64, not_finite_at,
};
use ferrolve_dense::accuracy::{Quality, Roundoff, measure_by};
use ferrolve_dense::cholesky::raise_diagonal;
use ferrolve_dense::norm::estimate_norm;

use super::Site;
use crate::{Cyclic, RankKernels, agree};

/// The columns that are solved and checked together. Every rank has them whole.
const STRIP: usize = 32;

/// What the checks found. It is the same on all ranks.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    /// That of the worst column.
    pub quality: Quality,
    /// The estimated condition, after scaling to a unit diagonal.
    pub condition: f64,
    /// The multiple of the identity that was added.
    pub jitter: f64,
}

/// Estimates ‖S M S‖₁ from below, for a Hermitian M.
fn scaled_norm<T: Scalar>(
    scales: &[f64],
    apply: impl Fn(&HostMatrix<T>) -> Result<HostMatrix<T>>,
) -> Result<f64> {
    estimate_norm(scales.len(), |x: &[c64]| {
        let scaled = x.iter().zip(scales).map(|(x, scale)| T::from_c64(x * scale)).collect();
        let y = apply(&HostMatrix::from_vec(scaled, x.len(), 1, Order::ColumnMajor)?)?;
        Ok(y.as_slice().iter().zip(scales).map(|(y, scale)| y.to_c64() * scale).collect())
    })
}

impl<K: RankKernels> Site<'_, K> {
    /// Factors a matrix whose triangles mirror each other, and gives the diagonal that was factored, and the jitter in it.
    fn factor_whole<T: Scalar>(
        &self,
        mut a: ViewMut<'_, T, K::Space>,
        may_jitter: bool,
    ) -> Result<(Vec<T>, f64)> {
        let diagonal = self.diagonal(a.view())?;
        match self.factor(a.reborrow(), true) {
            Err(refusal) if may_jitter && refusal.kind() == ErrorKind::NotPositiveDefinite => {
                raise_diagonal(&diagonal, refusal, |raised| {
                    self.set_diagonal(a.reborrow(), raised)?;
                    self.mirror(a.reborrow(), Some(Triangle::Upper))?;
                    self.factor(a.reborrow(), true).map(|()| raised.to_vec())
                })
            }
            outcome => outcome.map(|()| (diagonal, 0.0)),
        }
    }

    fn check_right_hand_sides<T: Scalar>(&self, b: View<'_, T, K::Space>, columns: Cyclic) -> Result<()> {
        let check = |col: usize| {
            let column = self.kernels.to_host(b.block(0..b.rows(), col..col + 1))?;
            column.as_slice().iter().position(|value| !value.to_c64().is_finite()).map_or(Ok(()), |row| {
                Err(not_finite_at("the right-hand side", self.deal.rows.global(row), columns.global(col)))
            })
        };
        agree(&*self.grid.all, (0..b.cols()).try_for_each(check))
    }

    /// B = A⁻¹ B, where B has the rows of A, and these `columns`. The lower triangle of A becomes L.
    pub fn solve_checked<T: Scalar>(
        &self,
        mut a: ViewMut<'_, T, K::Space>,
        (mut b, columns): (ViewMut<'_, T, K::Space>, Cyclic),
        given: Option<Triangle>,
        may_jitter: bool,
    ) -> Result<Checked> {
        self.mirror(a.reborrow(), given)?;
        self.check_right_hand_sides(b.view(), columns)?;
        let (diagonal, jitter) = self.factor_whole(a.reborrow(), may_jitter)?;
        let (a, rows, mut worst) =
            (a.view(), self.deal.rows, Quality { backward_error: 0.0, magnification: 1.0 });
        if rows.len == 0 {
            return Ok(Checked { quality: worst, condition: 1.0, jitter });
        }
        let d: Vec<f64> = diagonal.iter().map(|a| a.to_c64().re.sqrt()).collect();
        let reciprocals: Vec<f64> = d.iter().map(|d| d.recip()).collect();
        let norm = scaled_norm(&reciprocals, |x| self.negated_product(a, &diagonal, x))?;
        // The diagonal alone has norm 1.
        let norm = if norm.is_finite() { norm.max(1.0) } else { 1.0 };

        for block in 0..columns.blocks() {
            for first in (0..columns.span(block).len()).step_by(STRIP) {
                let (start, width) =
                    (columns.before(block) + first, STRIP.min(columns.span(block).len() - first));
                let own = columns
                    .owns(block)
                    .then(|| b.reborrow().block(0..rows.local_len(), start..start + width));
                let whole = self.assemble(own.as_ref().map(ViewMut::view), width)?;
                let x = self.solve_whole(a, &whole)?;
                agree(&*self.grid.all, own.map_or(Ok(()), |own| self.put(&rows.pick(x.view()), own)))?;

                let residual = |x: &HostMatrix<T>, b: &HostMatrix<T>| {
                    let mut r = self.negated_product(a, &diagonal, x)?;
                    r.as_mut_slice().iter_mut().zip(b.as_slice()).for_each(|(r, &b)| *r += b);
                    Ok(r)
                };
                let Quality { backward_error, magnification } =
                    measure_by([x, whole], &d, residual, || Ok(norm))?;
                Roundoff::new(T::DTYPE, Precision::Full).accept(backward_error, rows.len)?;
                worst.backward_error = worst.backward_error.max(backward_error);
                worst.magnification = worst.magnification.max(magnification);
            }
        }
        let condition = (norm * scaled_norm(&d, |x| self.solve_whole(a, x))?).max(1.0);
        Ok(Checked { quality: worst, condition, jitter })
    }
}
