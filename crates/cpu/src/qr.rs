//! Householder reflectors in LAPACK's convention.
//!
//! faer's own QR skips a column whose remainder is under 16 m ε of its norm, which in f32 is every column of a
//! very tall matrix.

use faer::Conj;
use faer::linalg::matmul::dot::inner_prod;
use ferrolve_core::kernels::{QrKernels, QrSizes};
use ferrolve_core::{Dtype, Result, Scalar, View, ViewMut, reciprocal};

use crate::Cpu;
use crate::bridge::{column, instantiated, shared};
use crate::general::length;

const LEAF: usize = 8;
/// A slab of this size stays in a core's cache.
const SLAB_BYTES: usize = 1 << 19;
/// With this many rows to a column, merging the slabs' triangles adds a tenth to the work.
const LEAST_ASPECT: usize = 16;

instantiated! {
    /// xᴴ y
    fn dot(x: View, y: View;) -> ferrolve_core::c64 {
        inner_prod(shared(x).0.col(0).transpose(), Conj::Yes, shared(y).0.col(0), Conj::No).to_c64()
    }
}

/// Finds the H = I − τ v vᴴ, with v₀ = 1, for which Hᴴ x is β e₀ and β is real. It overwrites x with v, and
/// returns τ and β.
fn reflect<T: Scalar>(x: &mut [T]) -> (T, f64) {
    let (alpha, tail) = (x[0].to_c64(), length(View::column(&x[1..])));
    let beta = -alpha.norm().hypot(tail).copysign(alpha.re);
    let [least, most] = if T::DTYPE.is_single() {
        [f32::MIN_POSITIVE, f32::MAX].map(f64::from)
    } else {
        [f64::MIN_POSITIVE, f64::MAX]
    };
    if tail == 0.0 && alpha.im == 0.0 {
        x[0] = T::from_f64(1.0);
        return (T::default(), alpha.re);
    }
    // At either end of the range, α − β or its reciprocal would overflow or lose digits.
    let epsilon = T::DTYPE.epsilon();
    if beta.is_finite() && !(least / epsilon..most * epsilon).contains(&beta.abs()) {
        let lift = epsilon.powi(if beta.abs() < 1.0 { -2 } else { 2 });
        x.iter_mut().for_each(|x| *x = T::from_c64(x.to_c64() * lift));
        let (tau, beta) = reflect(x);
        return (tau, beta / lift);
    }
    let shrink = T::from_c64(reciprocal(alpha - beta));
    x[0] = T::from_f64(1.0);
    x[1..].iter_mut().for_each(|x| *x = *x * shrink);
    (T::from_c64((beta - alpha) / beta), beta)
}

/// y -= s v, with the widest vectors that the CPU has.
fn subtract<T: Scalar>(y: &mut [T], s: T, v: &[T]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || y.iter_mut().zip(v).for_each(|(y, &v)| *y -= s * v),
    );
}

impl QrKernels for Cpu {
    fn qr_sizes(&self, dtype: Dtype, rows: usize, cols: usize) -> QrSizes {
        // Forming T costs rows × panel² a panel, so the panel stays a small part of the matrix.
        let panel = (rows.min(cols) / 16).next_power_of_two().clamp(32, 128);
        QrSizes {
            leaf: LEAF,
            panel,
            slab: (SLAB_BYTES / dtype.bytes() / cols.max(1)).max(LEAST_ASPECT * cols),
            prefers_cholesky: false,
        }
    }

    fn factor_qr_leaf<T: Scalar>(
        &self,
        mut a: ViewMut<'_, T>,
        mut whole: ViewMut<'_, T>,
        mut t: ViewMut<'_, T>,
    ) -> Result<()> {
        for j in 0..a.cols() {
            let (mut earlier, rest) = a.reborrow().split_rows(j).1.split_cols(j);
            let (mut own, mut later) = rest.split_cols(1);
            let v = column(&mut own, 0);
            let (tau, beta) = reflect(v);
            for col in 0..later.cols() {
                let y = column(&mut later, col);
                subtract(y, tau.conjugate() * T::from_c64(dot(View::column(v), View::column(y))), v);
            }
            // The new column of T is −τ T Vᴴ v.
            for col in 0..j {
                let overlap =
                    tau * T::from_c64(dot(View::column(column(&mut earlier, col)), View::column(v)));
                for row in 0..=col {
                    let term = t[(row, col)] * overlap;
                    t[(row, j)] -= term;
                }
            }
            column(&mut whole, j)[j..].copy_from_slice(v);
            (t[(j, j)], v[0]) = (tau, T::from_f64(beta));
        }
        Ok(())
    }
}
