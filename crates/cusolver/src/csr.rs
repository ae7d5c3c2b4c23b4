//! Reading the caller's sparse matrices, for cusolverSp and cusolverRf.

use std::ffi::{CStr, c_void};

use ferrolve::compat::Queue;
use ferrolve::{Scalar, SparseMatrix};

use crate::arrays::{count, read, read_indices};
use crate::call::{Fault, Outcome, Status, require};
use crate::handles::Handle;
use crate::real;

/// The arrays of a matrix in compressed rows.
#[derive(Clone, Copy)]
pub struct Csr<T> {
    pub shape: [i32; 2],
    pub nnz: i32,
    pub offsets: *const i32,
    pub columns: *const i32,
    pub values: *const T,
}

impl<T: Scalar> Csr<T> {
    /// A copy, and whether its values are in the order of these. The indices count from `base`.
    pub fn read(self, queue: Queue, base: i32) -> Outcome<(SparseMatrix<T>, bool)> {
        let (rows, cols, nnz) =
            (count(self.shape[0], "m")?, count(self.shape[1], "n")?, count(self.nnz, "nnz")?);
        require(rows > 0 && cols > 0, "m")?;
        let from_zero = |origin, len, name| -> Outcome<Vec<i32>> {
            Ok(read_indices(queue, origin, len, name)?
                .into_iter()
                .map(|index| index.wrapping_sub(base))
                .collect())
        };
        let (offsets, columns) =
            (from_zero(self.offsets, rows + 1, "offsets")?, from_zero(self.columns, nnz, "columns")?);
        let a = SparseMatrix::from_csr(
            (rows, cols),
            &offsets,
            &columns,
            &read(queue, self.values, nnz, "values")?,
        )?;
        let is_in_order = a.columns().iter().map(|&column| column as i32).eq(columns);
        Ok((a, is_in_order))
    }

    /// A copy of the matrix that a `cusparseMatDescr_t` describes.
    pub fn described(self, queue: Queue, descr: Handle) -> Outcome<SparseMatrix<T>> {
        const GENERAL: i32 = 0;
        require(!descr.is_null(), "descr")?;
        let ask = |getter: &CStr| {
            let address = real::sparse(getter)
                .ok_or(Fault::Declined(Status::NOT_INITIALIZED, "cuSPARSE is not loaded"))?;
            // SAFETY: both getters have this signature, and the description is the caller's.
            Ok::<_, Fault>(unsafe {
                std::mem::transmute::<*mut c_void, unsafe extern "C" fn(Handle) -> i32>(address)(descr)
            })
        };
        if ask(c"cusparseGetMatType")? != GENERAL {
            return Err(Fault::Refused(Status::MATRIX_TYPE_NOT_SUPPORTED, "the matrix type must be general"));
        }
        Ok(self.read(queue, ask(c"cusparseGetMatIndexBase")?)?.0)
    }
}
