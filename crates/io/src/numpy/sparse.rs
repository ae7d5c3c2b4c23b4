//! Reading what `scipy.sparse.save_npz` writes.

use std::fs::File;
use std::io::{BufReader, Read};

use bytemuck::Zeroable;
use ferrolve_core::{Csr, ErrorKind, Order, Result, Scalar};
use zip::ZipArchive;

use super::array;
use super::header::Header;
use crate::bad;
use crate::matrix::Description;
use crate::number::quoted;

/// An archive whose format and shape have been read.
pub struct Npz {
    archive: Arrays,
    format: Vec<u8>,
    description: Description,
}

impl Npz {
    pub fn open(file: File) -> Result<Self> {
        let zip = ZipArchive::new(BufReader::new(file))
            .map_err(|error| bad(format_args!("this is not a whole npz archive ({error})")))?;
        if zip.index_for_name("format.npy").is_none() {
            return Err(bad(
                "the archive holds no SciPy sparse matrix; save a dense one with numpy.save, as .npy",
            ));
        }
        let mut archive = Arrays(zip);
        let mut format = Vec::new();
        archive.with("format", |stream, _| stream.take(64).read_to_end(&mut format).map_err(bad))?;
        // The name is ASCII, in bytes or in UTF-32.
        format.retain(|&byte| byte != 0);
        let shape = archive.integers::<u32>("shape")?;
        let [rows, cols] = shape[..] else {
            return Err(bad(format_args!("the shape {shape:?} is not that of a matrix")));
        };
        let dtype = archive.with("data", |_, header| array::dtype(&header))?;
        let (rows, cols) = (rows as usize, cols as usize);
        Ok(Self {
            archive,
            format,
            description: Description { rows, cols, dtype, sparse: true, vector: false },
        })
    }

    pub fn describe(&self) -> Description {
        self.description
    }

    pub fn read<T: Scalar>(mut self) -> Result<Csr<T>> {
        let data = self
            .archive
            .with("data", |stream, header| Ok(Data { values: array::scalars(stream, &header)?, header }))?;
        let matrix = match (&self.format[..], &data.header.shape[..]) {
            (b"csr", [_]) => self.compressed_rows(data.values),
            (b"bsr", &[count, height, width]) => self.blocks(&data, [count, height, width]),
            (b"csc", [_]) => self.compressed_columns(&data.values),
            (b"coo", [_]) => self.coordinates(&data.values),
            (b"dia", &[count, len]) => self.diagonals(&data, count, len),
            (format, shape) => Err(bad(format_args!(
                "the format {} with data of shape {shape:?} is none of SciPy's csr, csc, coo, dia and bsr",
                quoted(format)
            ))),
        };
        // An index outside the matrix is the file's fault, not the caller's.
        matrix.map_err(|error| if error.kind() == ErrorKind::InvalidArgument { bad(error) } else { error })
    }

    /// SciPy need not keep rows sorted or free of duplicates. Where it has, the arrays are taken as they are.
    fn compressed_rows<T: Scalar>(&mut self, values: Vec<T>) -> Result<Csr<T>> {
        let Description { rows, cols, .. } = self.description;
        let pattern = Compressed::read(&mut self.archive, rows, values.len())?;
        if pattern.entries().is_sorted_by(|left, right| (left.0, left.1) < (right.0, right.1)) {
            return Csr::new(rows, cols, pattern.offsets, pattern.indices, values);
        }
        Csr::from_triplets(rows, cols, pattern.entries().map(|(row, col, entry)| (row, col, values[entry])))
    }

    fn blocks<T: Scalar>(&mut self, data: &Data<T>, blocks: [usize; 3]) -> Result<Csr<T>> {
        let (Description { rows, cols, .. }, [count, height, width]) = (self.description, blocks);
        if rows.checked_rem(height) != Some(0) || cols.checked_rem(width) != Some(0) {
            return Err(bad(format_args!(
                "blocks of {height} x {width} do not tile a {rows} x {cols} matrix"
            )));
        }
        let pattern = Compressed::read(&mut self.archive, rows / height, count)?;
        let triplets = pattern.entries().flat_map(|(block_row, block_col, block)| {
            (0..height).flat_map(move |i| {
                (0..width).map(move |j| {
                    (
                        block_row * height + i,
                        block_col.saturating_mul(width).saturating_add(j),
                        data.at(blocks, [block, i, j]),
                    )
                })
            })
        });
        Csr::from_triplets(rows, cols, triplets)
    }

    fn compressed_columns<T: Scalar>(&mut self, values: &[T]) -> Result<Csr<T>> {
        let Description { rows, cols, .. } = self.description;
        let pattern = Compressed::read(&mut self.archive, cols, values.len())?;
        Csr::from_triplets(rows, cols, pattern.entries().map(|(col, row, entry)| (row, col, values[entry])))
    }

    fn coordinates<T: Scalar>(&mut self, values: &[T]) -> Result<Csr<T>> {
        let rows = self.archive.exactly::<u32>("row", values.len())?;
        let cols = self.archive.exactly::<u32>("col", values.len())?;
        let triplets =
            (0..values.len()).map(|entry| (rows[entry] as usize, cols[entry] as usize, values[entry]));
        Csr::from_triplets(self.description.rows, self.description.cols, triplets)
    }

    /// Element [k, j] lies in column j of diagonal k. Zeros are padding, as is all that falls outside.
    fn diagonals<T: Scalar>(&mut self, data: &Data<T>, count: usize, len: usize) -> Result<Csr<T>> {
        let Description { rows, cols, .. } = self.description;
        let offsets = self.archive.exactly::<i64>("offsets", count)?;
        let triplets = offsets.iter().enumerate().flat_map(|(diagonal, &offset)| {
            (0..len.min(cols)).filter_map(move |col| {
                let row =
                    usize::try_from((col as i64).checked_sub(offset)?).ok().filter(|&row| row < rows)?;
                Some((row, col, data.at([count, len, 1], [diagonal, col, 0])))
            })
        });
        Csr::from_triplets(rows, cols, triplets.filter(|entry| entry.2 != T::default()))
    }
}

/// The values, which DIA and BSR keep in two or three dimensions and either storage order.
struct Data<T> {
    values: Vec<T>,
    header: Header,
}

impl<T: Scalar> Data<T> {
    fn at(&self, shape: [usize; 3], [i, j, k]: [usize; 3]) -> T {
        self.values[match self.header.order {
            Order::RowMajor => (i * shape[1] + j) * shape[2] + k,
            Order::ColumnMajor => (k * shape[1] + j) * shape[0] + i,
        }]
    }
}

/// The `indptr` and `indices` of a compressed format.
struct Compressed {
    offsets: Vec<usize>,
    indices: Vec<u32>,
}

impl Compressed {
    fn read(archive: &mut Arrays, lines: usize, count: usize) -> Result<Self> {
        let offsets: Vec<usize> = archive.exactly("indptr", lines + 1)?;
        if (offsets[0], offsets[lines]) != (0, count) || !offsets.is_sorted() {
            return Err(bad(format_args!("indptr.npy: the offsets do not rise from 0 to {count}")));
        }
        Ok(Self { offsets, indices: archive.exactly("indices", count)? })
    }

    /// The compressed index, the listed index and the position of each entry.
    fn entries(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.offsets.windows(2).enumerate().flat_map(move |(line, ends)| {
            (ends[0]..ends[1]).map(move |entry| (line, self.indices[entry] as usize, entry))
        })
    }
}

struct Arrays(ZipArchive<BufReader<File>>);

impl Arrays {
    /// Calls `read` at the start of the named array's elements.
    fn with<R>(&mut self, name: &str, read: impl FnOnce(&mut dyn Read, Header) -> Result<R>) -> Result<R> {
        let name = format!("{name}.npy");
        let result = self.0.by_name(&name).map_err(bad).and_then(|mut entry| {
            let len = entry.size();
            let header = Header::read(&mut entry, Some(len))?;
            read(&mut entry, header)
        });
        result.map_err(|error| error.during(name))
    }

    fn integers<I: TryFrom<i64> + Zeroable>(&mut self, name: &str) -> Result<Vec<I>> {
        self.with(name, |stream, header| array::integers(stream, &header))
    }

    fn exactly<I: TryFrom<i64> + Zeroable>(&mut self, name: &str, len: usize) -> Result<Vec<I>> {
        self.with(name, |stream, header| match header.len {
            found if found == len => array::integers(stream, &header),
            found => Err(bad(format_args!("expected {len} elements, found {found}"))),
        })
    }
}
