//! The permutations of a sparse LU, as callers give and take them.

use ferrolve_sparse::direct::widened;
use ferrolve_sparse::lu::Orders;

use crate::sparse::SparseIndex;
use crate::sparse::import::download_indices;
use crate::{Device, Error, Result};

/// P and Q in P A Q = L U: the row and the column of A that each row and column of the factors is, counted from 0.
///
/// ```
/// use ferrolve::{Device, SparseMatrix, sparse::Pivots};
///
/// let a = SparseMatrix::from_triplets((2, 2), [(0, 1, 2.0), (1, 0, 4.0)])?;
/// let (device, pivots) = (Device::auto(), Pivots::new(&[1, 0], &[0, 1])?);
/// let (l, u) = device.sparse_lu_from_pivots(&a, &pivots, &Default::default())?.factors()?;
/// let lu = device.sparse_lu_from_factors(&a, (&l, &u), &pivots, &Default::default())?;
/// assert_eq!(lu.solve(&[4.0, 4.0])?.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), ferrolve::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pivots(pub(super) Orders);

fn permutation<I: SparseIndex>(name: &str, indices: &[I], n: usize) -> Result<Vec<u32>> {
    if indices.len() != n || u32::try_from(n).is_err() {
        return Err(Error::invalid(format!(
            "there are {n} rows and {} columns, but there must be as many, and fewer than 2^32",
            indices.len()
        )));
    }
    let mut is_taken = vec![false; n];
    let narrowed = |(place, &index): (usize, &I)| {
        let fault = match usize::try_from(index.widened()).ok().and_then(|index| is_taken.get_mut(index)) {
            Some(taken @ false) => {
                *taken = true;
                return Ok(index.widened() as u32);
            }
            Some(_) => "which comes twice".into(),
            None => format!("but there are {n}, counted from 0"),
        };
        Err(Error::invalid(format!("{name}[{place}] is {index}, {fault}")))
    };
    indices.iter().enumerate().map(narrowed).collect()
}

impl Pivots {
    /// Copies two permutations of one length. These are cusolverRf's `P` and `Q`.
    pub fn new<I: SparseIndex>(rows: &[I], cols: &[I]) -> Result<Self> {
        let [rows, cols] =
            [("rows", rows), ("cols", cols)].map(|(name, indices)| permutation(name, indices, rows.len()));
        rows.and_then(|rows| Ok(Self(Orders { rows, cols: cols? }))).map_err(|error| error.during("pivots"))
    }

    /// Downloads them from a GPU. It waits for `device`'s stream.
    ///
    /// [`SparseMatrix::from_device_csr`](crate::SparseMatrix::from_device_csr) has an example.
    ///
    /// # Safety
    /// `n` indices must lie at each address in memory of `device`'s GPU, and writes to them must be ordered before this
    /// call on `device`'s stream.
    pub unsafe fn from_device_ptr<I: SparseIndex>(
        device: &Device,
        n: usize,
        rows: *const I,
        cols: *const I,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        let both = unsafe { [download_indices(device, rows, n), download_indices(device, cols, n)] };
        let [rows, cols] = both.map(|indices| indices.map_err(|error| error.during("pivots")));
        Self::new(&rows?, &cols?)
    }

    /// Those of the rows.
    pub fn rows(&self) -> Vec<usize> {
        widened(&self.0.rows)
    }

    /// Those of the columns.
    pub fn cols(&self) -> Vec<usize> {
        widened(&self.0.cols)
    }
}
