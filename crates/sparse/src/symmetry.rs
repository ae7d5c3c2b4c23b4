//! Whether a sparse matrix is exactly symmetric or Hermitian, asked of many runs of rows at once.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

use ferrolve_core::kernels::Mirror;
use ferrolve_core::{Csr, Scalar};

/// The rows in which a task remembers where it last looked.
const CURSORS: usize = 1024;

/// Every entry below the diagonal must have its image above, and there must be as many above as below.
pub(crate) struct Symmetry {
    symmetric: AtomicBool,
    hermitian: AtomicBool,
    surplus_above: AtomicIsize,
}

impl Symmetry {
    pub fn new<T: Scalar>(a: &Csr<T>, wanted: bool) -> Self {
        let possible = wanted && a.rows() == a.cols();
        Self {
            symmetric: possible.into(),
            hermitian: (possible && T::DTYPE.is_complex()).into(),
            surplus_above: 0.into(),
        }
    }

    pub fn check<T: Scalar>(&self, a: &Csr<T>, rows: Range<usize>) {
        let (mut symmetric, mut hermitian, mut surplus) =
            (self.symmetric.load(Relaxed), self.hermitian.load(Relaxed), 0);
        let mut cursors = [0u32; CURSORS];
        for row in rows {
            if !(symmetric || hermitian) {
                break;
            }
            let (columns, values) = a.row(row);
            let below = columns.iter().take_while(|&&col| (col as usize) < row).count();
            surplus += (columns.len() - usize::from(columns.get(below) == Some(&(row as u32)))) as isize
                - 2 * below as isize;
            for (k, (&col, &value)) in columns[..below].iter().zip(values).enumerate() {
                let (image_columns, image_values) = a.row(col as usize);
                // In a stencil, the k-th entry's image is the k-th from the end of its row. In a band or a block,
                // it follows the last image that was found in that row.
                let cursor = &mut cursors[col as usize % CURSORS];
                let guesses = [image_columns.len().wrapping_sub(k + 1), *cursor as usize];
                let guess = guesses.into_iter().find(|&at| image_columns.get(at) == Some(&(row as u32)));
                let found = guess.or_else(|| image_columns.binary_search(&(row as u32)).ok());
                *cursor = found.map_or(0, |at| at as u32 + 1);
                let image = found.map(|at| image_values[at]);
                symmetric &= image == Some(value);
                hermitian &= image == Some(value.conjugate());
            }
        }
        self.symmetric.fetch_and(symmetric, Relaxed);
        self.hermitian.fetch_and(hermitian, Relaxed);
        self.surplus_above.fetch_add(surplus, Relaxed);
    }

    pub fn verdict(self) -> Option<Mirror> {
        let kinds = [(self.symmetric, Mirror::Symmetric), (self.hermitian, Mirror::Hermitian)];
        let kind = kinds.into_iter().find_map(|(holds, kind)| holds.into_inner().then_some(kind));
        kind.filter(|_| self.surplus_above.into_inner() == 0)
    }
}
