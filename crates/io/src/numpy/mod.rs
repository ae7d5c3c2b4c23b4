//! NumPy's npy arrays, and the npz archives of them that SciPy keeps sparse matrices in.

mod array;
mod header;
mod sparse;
mod write;

use std::fs::File;

use ferrolve_core::{HostMatrix, Result, Scalar};

use self::header::Header;
pub use self::sparse::Npz;
pub use self::write::{Archive, write_csr, write_integers, write_matrix, write_string, write_vector};
use crate::bad;
use crate::matrix::Description;

/// An npy file whose header has been read.
pub struct Npy {
    file: File,
    header: Header,
    description: Description,
}

impl Npy {
    pub fn open(mut file: File, len: Option<u64>) -> Result<Self> {
        let header = Header::read(&mut file, len)?;
        let (rows, cols, vector) = match header.shape[..] {
            [rows] => (rows, 1, true),
            [rows, cols] => (rows, cols, false),
            _ => {
                return Err(bad(format_args!(
                    "the shape {:?} is not that of a vector or a matrix",
                    header.shape
                )));
            }
        };
        let dtype = array::dtype(&header)?;
        Ok(Self { file, header, description: Description { rows, cols, dtype, sparse: false, vector } })
    }

    pub fn describe(&self) -> Description {
        self.description
    }

    pub fn read<T: Scalar>(mut self) -> Result<HostMatrix<T>> {
        let Description { rows, cols, .. } = self.description;
        HostMatrix::from_vec(array::scalars(&mut self.file, &self.header)?, rows, cols, self.header.order)
    }
}
