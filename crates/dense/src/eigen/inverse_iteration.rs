//! A few eigenvectors of a tridiagonal matrix, by inverse iteration on all of them together.
//!
//! The solves are on the host, in f64, and take time in proportion to the order. The vectors are made orthogonal after
//! each, on the device, so no threshold has to say what counts as a cluster.

use ferrolve_core::kernels::{Buffer, QrKernels, Tridiagonal};
use ferrolve_core::{Dtype, HostMatrix, Part, Result, Scalar};
use rayon::prelude::*;

use crate::qr::orthonormalized;

/// x = (T − shift I)⁻¹ x, by elimination with partial pivoting. No pivot is smaller than `floor`.
fn solve_shifted(t: &Tridiagonal, shift: f64, floor: f64, x: &mut [f64]) {
    let raised = |[pivot, next, last]: [f64; 3]| [pivot.abs().max(floor).copysign(pivot), next, last];
    let (mut u, mut own) = (Vec::with_capacity(x.len()), [t.diagonal[0] - shift, t.right(0), 0.0]);
    for row in 1..x.len() {
        let mut below = [t.left[row], t.diagonal[row] - shift, t.right(row)];
        if below[0].abs() > own[0].abs() {
            (own, below) = (below, own);
            x.swap(row - 1, row);
        }
        let pivot = *u.push_mut(raised(own));
        let multiple = below[0] / pivot[0];
        x[row] -= multiple * x[row - 1];
        own = [below[1] - multiple * pivot[1], below[2] - multiple * pivot[2], 0.0];
    }
    u.push(raised(own));
    let mut later = [0.0; 2];
    for (x, u) in x.iter_mut().zip(u).rev() {
        *x = (*x - u[1] * later[0] - u[2] * later[1]) / u[0];
        later = [*x, later[0]];
    }
}

/// ‖T x − λ x‖₂.
fn residual(t: &Tridiagonal, value: f64, x: &[f64]) -> f64 {
    let entry = |row: usize| {
        let [before, after] = [row.wrapping_sub(1), row + 1].map(|row| x.get(row).unwrap_or(&0.0));
        t.left[row] * before + (t.diagonal[row] - value) * x[row] + t.right(row) * after
    };
    (0..x.len()).map(|row| entry(row).powi(2)).sum::<f64>().sqrt()
}

/// Numbers between −1 and 1 with no pattern that a matrix could share.
fn noise(row: usize, col: usize) -> f64 {
    let mixed = ((row as u64) << 32 | (col as u64 + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) as i64) as f64 / i64::MAX as f64
}

/// Orthonormal vectors for these eigenvalues, in a real type, unless their residuals stay above rounding.
pub fn vectors<K: QrKernels, R: Scalar>(
    kernels: &K,
    t: &Tridiagonal,
    values: &[f64],
) -> Result<Option<K::Buffer<R>>> {
    const MOST_STEPS: usize = 4;
    let (n, norm) = (t.order(), t.norm().max(Dtype::F64.epsilon()));
    let allowed = R::DTYPE.epsilon() * norm * (8.0 + (n as f64).sqrt());
    let mut x = HostMatrix::from_fn(n, values.len(), noise)?;
    for step in 0..MOST_STEPS {
        x.as_mut_slice().par_chunks_mut(n).zip(values).for_each(|(x, &value)| {
            solve_shifted(t, value, Dtype::F64.epsilon() * norm, x);
            let length = x.iter().map(|x| x * x).sum::<f64>().sqrt();
            x.iter_mut().for_each(|x| *x /= length);
        });
        let q = orthonormalized(kernels, kernels.upload(x.view(), Part::All)?)?;
        x = kernels.to_host(q.view())?;
        let is_good = |(x, &value)| residual(t, value, x) <= allowed;
        if step > 0 && x.as_slice().par_chunks(n).zip(values).all(is_good) {
            return kernels.convert::<f64, R>(q.view(), None, None).map(Some);
        }
    }
    Ok(None)
}
