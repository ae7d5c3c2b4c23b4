//! A = V Λ Vᴴ for a Hermitian A, by way of a real tridiagonal matrix: A = Q T Qᴴ, T = Z Λ Zᵀ and V = Q Z.

mod band;
pub mod batch;
pub mod check;
mod deflation;
mod divide;
pub mod generalized;
mod inverse_iteration;
pub mod jacobi;
mod singular;
mod two_stage;

use std::ops::Range;

use ferrolve_core::kernels::{Buffer, Norm, Outcome, QrKernels, Tridiagonal};
use ferrolve_core::{
    Arrangement, Dtype, Error, ErrorKind, Items, ItemsMut, Order, Part, Result, Scalar, ViewMut,
};
pub use singular::Triples;
pub use two_stage::TwoStage;

use crate::general::scaling::{exponent, shifted};
use crate::general::{blocks, finite_norms, largest};

/// Values, in the order of their vectors. A matrix of vectors that were not wanted has no columns.
pub type Pairs<K, T> = (Vec<f64>, <K as ferrolve_core::kernels::Backend>::Buffer<T>);

/// One way to do each step on a back end. Matrices come scaled to a largest entry near 1.
pub trait Eigensolver<K: QrKernels> {
    /// What stands for Q.
    type Reflectors<T: Scalar>;

    /// Reduces a whole, column-major matrix that is not empty.
    fn reduce<T: Scalar>(kernels: &K, a: K::Buffer<T>) -> Result<(Tridiagonal, Self::Reflectors<T>)>;

    /// Some eigenvalues of T, counted from the least, to the precision of the type or better.
    fn values(kernels: &K, t: &Tridiagonal, indices: Range<usize>, dtype: Dtype) -> Result<Vec<f64>>;

    /// The same with their vectors, in a real type.
    fn pairs<R: Scalar>(kernels: &K, t: &Tridiagonal, indices: Range<usize>) -> Result<Pairs<K, R>>;

    /// Z = Q Z.
    fn transform<T: Scalar>(kernels: &K, q: Self::Reflectors<T>, z: ViewMut<'_, T, K::Space>) -> Result<()>;

    /// The singular values of a square matrix that is not empty, largest first, and if they are wanted U and V.
    fn singular<T: Scalar>(kernels: &K, a: K::Buffer<T>, has_vectors: bool) -> Result<Triples<K, T>>;

    /// Whether a lone matrix is best done as a batch of one.
    fn is_small(_: &K, _: Dtype, _: usize) -> bool {
        false
    }

    /// Decomposes a batch in one go, as `decompose_items` does, or says how else it is best done.
    fn items<T: Scalar>(
        kernels: &K,
        a: Items<'_, T, K::Space>,
        values: ViewMut<'_, T::Real, K::Space>,
        vectors: ItemsMut<'_, T, K::Space>,
    ) -> Result<Batched>;
}

/// What an [`Eigensolver`] makes of a batch.
pub enum Batched {
    /// It did all the items.
    Done(Vec<Outcome>),
    /// They are to be done one after another.
    InTurn,
    /// They are to be shared out among the threads.
    OnThreads,
}

/// Which eigenvalues are wanted.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Subset {
    /// Every one.
    #[default]
    All,
    /// These, counted from the least.
    Indices(Range<usize>),
    /// Those above the first bound, and up to the second.
    Interval(f64, f64),
}

impl Subset {
    /// Their indices, given how many eigenvalues of 2ᵖᵒʷᵉʳ A are at most a bound.
    fn indices(&self, n: usize, power: i32, count_up_to: impl Fn(f64) -> usize) -> Range<usize> {
        match *self {
            Self::All => 0..n,
            Self::Indices(ref indices) => indices.clone(),
            Self::Interval(low, high) => {
                let [first, end] = [low, high].map(|bound| count_up_to(shifted(bound.into(), power).re));
                first..end.max(first)
            }
        }
    }
}

/// What is asked of a decomposition.
#[derive(Clone, Debug)]
pub struct Wanted {
    /// The eigenvalues.
    pub subset: Subset,
    /// Whether their vectors are wanted too.
    pub has_vectors: bool,
}

/// Eigenvalues, ascending, and their vectors if those were wanted.
pub struct Found<K: QrKernels, T: Scalar> {
    /// They are within the range of the type.
    pub values: Vec<f64>,
    /// It is column-major.
    pub vectors: K::Buffer<T>,
    /// How many eigenvalues come before the first.
    pub first: usize,
    /// Whether inverse iteration was tried, and failed its check.
    pub fell_back: bool,
}

/// Brings the largest entry near 1, and gives the power of two that did. A NaN or an infinity is an error.
pub(crate) fn normalize<K: QrKernels, T: Scalar>(kernels: &K, a: ViewMut<'_, T, K::Space>) -> Result<i32> {
    let size = largest(finite_norms(kernels, a.view(), Norm::Max, "the matrix")?);
    let (power, cols) = (if size == 0.0 { 0 } else { -exponent(size) }, a.cols());
    if power != 0 {
        kernels.scale(a, None, Some(&vec![2f64.powi(power); cols]))?;
    }
    Ok(power)
}

/// Undoes that scaling for the values, unless the type cannot hold them.
pub(crate) fn restore<T: Scalar>(values: &[f64], power: i32) -> Result<Vec<f64>> {
    // Adding zero takes the sign from a zero.
    let restored = |&value: &f64| T::from_c64(shifted(value.into(), -power)).to_c64().re + 0.0;
    let values: Vec<f64> = values.iter().map(restored).collect();
    values.iter().all(|value| value.is_finite()).then_some(values).ok_or_else(out_of_range::<T>)
}

fn out_of_range<T: Scalar>() -> Error {
    Error::new(
        ErrorKind::Inaccurate,
        format!("the spectrum is too large for {}; scale the matrix down", T::DTYPE),
    )
}

/// That an iteration which should always converge did not.
pub fn not_converged() -> Error {
    Error::new(ErrorKind::NotConverged, "the iteration on the reduced matrix did not converge")
}

/// The vectors of T in the type of A.
fn widened<K: QrKernels, T: Scalar>(kernels: &K, z: K::Buffer<T::Real>) -> Result<K::Buffer<T>> {
    let mut wide = kernels.zeros::<T>(z.view().rows(), z.view().cols(), Order::ColumnMajor)?;
    kernels.copy(z.view(), wide.view_mut().real_parts(), Part::All).map(|()| wide)
}

/// Finds all the eigenpairs of 2ᵖᵒʷᵉʳ A as a batch of one, and keeps those that are wanted.
fn as_item<S: Eigensolver<K>, K: QrKernels, T: Scalar>(
    kernels: &K,
    a: K::Buffer<T>,
    power: i32,
    wanted: &Wanted,
) -> Result<Found<K, T>> {
    let (n, side_by_side) = (a.view().rows(), Arrangement::SideBySide);
    let mut values = kernels.allocate::<T::Real>(n, 1, Order::ColumnMajor)?;
    let mut vectors = kernels.allocate::<T>(n, if wanted.has_vectors { n } else { 0 }, Order::ColumnMajor)?;
    let (from, to) =
        (Items::new(a.view(), 1, side_by_side), ItemsMut::new(vectors.view_mut(), 1, side_by_side));
    if !matches!(S::items(kernels, from, values.view_mut(), to)?, Batched::Done(done) if done == [Outcome::Found])
    {
        return Err(not_converged());
    }
    let values: Vec<f64> = blocks::entries(kernels, values.view())?.iter().map(|value| value.re).collect();
    let indices = wanted.subset.indices(n, power, |bound| values.partition_point(|&value| value <= bound));
    if wanted.has_vectors && indices.len() < n {
        vectors = blocks::copy(kernels, vectors.view().block(0..n, indices.clone()))?;
    }
    Ok(Found {
        first: indices.start,
        values: restore::<T>(&values[indices], power)?,
        vectors,
        fell_back: false,
    })
}

/// Decomposes a whole, column-major Hermitian matrix. Any indices are within its order.
pub fn decompose<S: Eigensolver<K>, K: QrKernels, T: Scalar>(
    kernels: &K,
    mut a: K::Buffer<T>,
    wanted: &Wanted,
) -> Result<Found<K, T>> {
    /// Inverse iteration is on the host, and its vectors have to be made orthogonal, so it pays only for a few of them.
    const FEW: usize = 32;
    let n = a.view().rows();
    let without_vectors = |values, first| {
        Ok(Found { values, vectors: kernels.allocate(n, 0, Order::ColumnMajor)?, first, fell_back: false })
    };
    if n == 0 {
        return without_vectors(Vec::new(), 0);
    }
    let power = normalize(kernels, a.view_mut())?;
    if S::is_small(kernels, T::DTYPE, n) {
        return as_item::<S, K, T>(kernels, a, power, wanted);
    }
    let (t, q) = S::reduce(kernels, a)?;
    let indices = wanted.subset.indices(n, power, |bound| t.count_up_to(bound));
    let first = indices.start;
    if !wanted.has_vectors || indices.is_empty() {
        return without_vectors(restore::<T>(&S::values(kernels, &t, indices, T::DTYPE)?, power)?, first);
    }

    let (is_few, mut iterated) = (indices.len() * FEW <= n, None);
    if is_few {
        let values = S::values(kernels, &t, indices.clone(), Dtype::F64)?;
        iterated = inverse_iteration::vectors::<K, T::Real>(kernels, &t, &values)?.map(|z| (values, z));
    }
    let fell_back = is_few && iterated.is_none();
    let (values, z) = iterated.map_or_else(|| S::pairs(kernels, &t, indices), Ok)?;
    let mut vectors = widened::<K, T>(kernels, z)?;
    S::transform(kernels, q, vectors.view_mut())?;
    Ok(Found { values: restore::<T>(&values, power)?, vectors, first, fell_back })
}
