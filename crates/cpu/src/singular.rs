//! Singular values and vectors of a square matrix, by faer.
//!
//! Its divide and conquer (as of 0.24) can be quite wrong on a graded or deficient matrix, and can leave the values out
//! of order. So values alone come from its QR iteration, which also takes over from vectors that fail a check.

use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd, svd_scratch};
use faer::{Auto, Col};
use ferrolve_core::{Error, ErrorKind, HostMatrix, Order, Result, Scalar, View, ViewMut, c64};

use crate::bridge::{Scratch, exclusive, factoring_parallelism, instantiated, shared};

instantiated! {
    /// U and V are square, or have no columns if they are not wanted.
    fn by_faer(a: View, u: ViewMut, v: ViewMut; divides: bool) -> Result<Vec<f64>> {
        let (n, par) = (a.rows(), factoring_parallelism::<T>(a.rows().saturating_pow(3)));
        let (has_vectors, mut params) = (u.cols() > 0, <SvdParams as Auto<T>>::auto());
        let wanted = if has_vectors { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
        if !divides {
            params.recursion_threshold = usize::MAX;
        }
        let mut scratch = Scratch::new(svd_scratch::<T>(n, n, wanted, wanted, par, params.into()))?;
        let (u, v) = (has_vectors.then(|| exclusive(u)), has_vectors.then(|| exclusive(v)));
        let mut values = Col::<T>::zeros(n);
        svd(shared(a).0, values.as_diagonal_mut(), u, v, par, scratch.stack(), params.into())
            .map_err(|_| Error::new(ErrorKind::NotConverged, "the iteration for the singular values did not converge"))?;
        Ok(values.iter().map(|value| value.to_c64().re).collect())
    }
}

/// Mᴴ x.
fn adjoint_times<T: Scalar>(m: &HostMatrix<T>, x: &[c64]) -> Vec<c64> {
    let overlap = |column: &[T]| column.iter().zip(x).map(|(m, x)| m.to_c64().conj() * x).sum();
    m.as_slice().chunks(x.len()).map(overlap).collect()
}

fn length(x: impl IntoIterator<Item = c64>) -> f64 {
    x.into_iter().map(|x| x.norm_sqr()).sum::<f64>().sqrt()
}

/// A = U Σ Vᴴ.
pub struct Singular<T> {
    /// The largest comes first.
    pub values: Vec<f64>,
    /// U and V, which have no columns unless they were wanted.
    pub vectors: [HostMatrix<T>; 2],
    /// Whether divide and conquer was tried, and failed its check.
    pub fell_back: bool,
}

impl<T: Scalar> Singular<T> {
    /// Decomposes a column-major matrix that is not empty, and whose largest entry is near 1.
    pub fn of(a: &HostMatrix<T>, has_vectors: bool) -> Result<Self> {
        let n = a.view().rows();
        let attempt = |divides| {
            let [u, v] =
                [(); 2].map(|()| HostMatrix::zeros(n, if has_vectors { n } else { 0 }, Order::ColumnMajor));
            let (mut u, mut v) = (u?, v?);
            let values = by_faer(a.view(), u.view_mut(), v.view_mut(), divides)?;
            Ok(Self { values, vectors: [u, v], fell_back: has_vectors && !divides })
        };
        let divided = has_vectors.then(|| attempt(true).map(Self::sorted)).and_then(Result::ok);
        divided.filter(|found| found.is_that_of(a)).map_or_else(|| attempt(false), Ok)
    }

    fn sorted(mut self) -> Self {
        let n = self.values.len();
        for place in 0..n {
            let largest = (place..n).rev().max_by(|&i, &j| self.values[i].total_cmp(&self.values[j]));
            let Some(largest) = largest.filter(|&largest| largest > place) else { continue };
            self.values.swap(place, largest);
            for vectors in &mut self.vectors {
                let (before, after) = vectors.as_mut_slice().split_at_mut(largest * n);
                before[place * n..][..n].swap_with_slice(&mut after[..n]);
            }
        }
        self
    }

    /// Whether Vᴴ Aᴴ x = Σ Uᴴ x, and Uᴴ and Vᴴ keep the length of x, for one x without structure.
    fn is_that_of(&self, a: &HostMatrix<T>) -> bool {
        let ([u, v], n) = (&self.vectors, self.values.len());
        let x: Vec<c64> = (1..=n).map(|i| (i as f64).powi(2).sin().into()).collect();
        let (size, left) = (length(x.clone()), adjoint_times(u, &x));
        let right = adjoint_times(v, &adjoint_times(a, &x));
        let miss = length(left.iter().zip(&self.values).zip(right).map(|((x, value), y)| x * value - y));
        let allowed = (32.0 + 8.0 * (n as f64).sqrt()) * T::DTYPE.epsilon() * size;
        miss <= allowed * self.values[0]
            && [left, adjoint_times(v, &x)].into_iter().all(|turned| (length(turned) - size).abs() <= allowed)
    }
}

/// The singular values, and the left singular vectors.
pub fn left_singular<T: Scalar>(a: &HostMatrix<T>) -> Result<(Vec<f64>, HostMatrix<T>)> {
    let Singular { values, vectors: [u, _], .. } =
        Singular::of(&HostMatrix::copy_of(a.view(), Order::ColumnMajor)?, true)?;
    Ok((values, u))
}
