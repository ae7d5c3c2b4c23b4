//! npy arrays and SciPy's sparse archives, spelled out byte by byte.

use std::io::{Cursor, Write};

use bytemuck::{Pod, cast_slice};
use ferrolve_core::ErrorKind::File;
use ferrolve_core::{Dtype, Order, c32};
use ferrolve_io::Source;
use zip::write::SimpleFileOptions;

use crate::{assert_fails, read, rows, with_file};

pub fn npy<E: Pod>(descr: &str, fortran: &str, shape: &str, elements: &[E]) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), cast_slice(elements)]
        .concat()
}

fn list(elements: &[i32]) -> Vec<u8> {
    npy("=i4", "False", &format!("{},", elements.len()), elements)
}

fn npz(format: &str, shape: [i32; 2], data: Vec<u8>, indices: &[(&str, &[i32])]) -> Vec<u8> {
    let fixed =
        [("format", npy("|S3", "False", "", format.as_bytes())), ("shape", list(&shape)), ("data", data)];
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in
        fixed.into_iter().chain(indices.iter().map(|&(name, elements)| (name, list(elements))))
    {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn every_kind_and_byte_order_is_read() {
    let big_complex = [1f32, 0.0, -2.0, 0.0].map(f32::to_be_bytes);
    for (bytes, dtype, second) in [
        (npy("<f2", "False", "2,", &[0x3c00u16, 0xc000].map(u16::to_le)), Dtype::F32, -2.0),
        (npy(">f8", "False", "2,", &[1f64, -2.0].map(f64::to_be_bytes)), Dtype::F64, -2.0),
        (npy(">c8", "False", "2,", &big_complex), Dtype::C32, -2.0),
        (npy(">i2", "False", "2L,", &[1i16, -2].map(i16::to_be)), Dtype::F64, -2.0),
        (npy("=i8", "False", "2,", &[1i64, -2]), Dtype::F64, -2.0),
        (npy("|u1", "False", "2,", &[1u8, 254]), Dtype::F64, 254.0),
        (npy("|b1", "False", "2,", &[1u8, 0]), Dtype::F64, 0.0),
    ] {
        let found = with_file("a.npy", &bytes, |source| Ok((source.dtype(), source.is_vector()))).unwrap();
        assert_eq!(found, (dtype, true));
        assert_eq!(read::<f64>("a.npy", &bytes).unwrap(), [[1.0], [second]]);
        assert_eq!(read::<c32>("a.npy", &bytes).unwrap()[1], [c32::from(second as f32)]);
    }
}

#[test]
fn the_storage_order_is_kept() {
    for (fortran, order, corner) in [("False", Order::RowMajor, 3.0), ("True", Order::ColumnMajor, 5.0)] {
        let bytes = npy("=f4", fortran, "2, 3", &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
        let matrix = with_file("a.npy", bytes, |source| source.dense::<f32>()).unwrap();
        assert_eq!((matrix.layout().order(), matrix.view().at(0, 2)), (order, corner));
    }
}

#[test]
fn a_batch_is_stacked_from_either_storage_order() {
    // Entry (i, j) of item c is the number with the digits c, i, j.
    for (fortran, elements) in [
        ("False", [111, 112, 121, 122, 131, 132, 211, 212, 221, 222, 231, 232]),
        ("True", [111, 211, 121, 221, 131, 231, 112, 212, 122, 222, 132, 232]),
    ] {
        let file = tempfile::Builder::new().suffix(".npy").tempfile().unwrap();
        std::fs::write(&file, npy("=i4", fortran, "2, 3, 2", &elements)).unwrap();
        let source = Source::open_batch(&file).unwrap();
        assert_eq!(source.batch_shape(), Some([2, 3, 2]));
        let expected = [111.0, 121.0, 131.0, 211.0, 221.0, 231.0].map(|first| [first, first + 1.0]);
        assert_eq!(rows(&source.dense::<f64>().unwrap()), expected);
    }
}

#[test]
fn bad_arrays_are_refused() {
    for (bytes, words) in [
        (npy("=f8", "False", "2, 2", &[0.0, 0.0, 1e300, 0.0]), "element [1, 0]: 1e300 is too large for f32"),
        (npy("=c8", "False", "1,", &[0f32, 1.0]), "is complex"),
        (npy("=f8", "False", "1000000, 1000000", &[0.0]), "but 8 follow the header"),
        (npy("=f8", "False", "4294967296, 4294967296", &[0u8; 0]), "makes no sense"),
        (npy("=f8", "False", "1, 1, 1", &[0.0]), "not that of a vector or a matrix"),
        (npy("|O", "False", "1,", &[0.0]), "Python objects"),
        (npy("<U1", "False", "1,", &[0u32]), "not supported"),
        (b"1,2,3\n4,5,6\n".to_vec(), "not an npy array"),
    ] {
        assert_fails(read::<f32>("a.npy", bytes), File, words);
    }
}

#[test]
fn every_sparse_format_is_read() {
    let expected = [[1.0, 0.0, 2.0, 0.0], [0.0, 3.0, 0.0, 4.0]];
    let blocks = npy("=i4", "True", "2, 2, 2", &[2, 1, 0, 0, 0, 0, 4, 3]);
    let diagonals = npy("=i4", "False", "2, 4", &[1, 3, 9, 9, 9, 9, 2, 4]);
    for archive in [
        npz("csr", [2, 4], list(&[2, 1, 3, 1, 3]), &[("indptr", &[0, 2, 5]), ("indices", &[2, 0, 1, 3, 3])]),
        npz("csc", [2, 4], list(&[1, 3, 2, 4]), &[("indptr", &[0, 1, 2, 3, 4]), ("indices", &[0, 1, 0, 1])]),
        npz("coo", [2, 4], list(&[4, 3, 2, 1]), &[("row", &[1, 1, 0, 0]), ("col", &[3, 1, 2, 0])]),
        npz("bsr", [2, 4], blocks, &[("indptr", &[0, 2]), ("indices", &[1, 0])]),
        npz("dia", [2, 4], diagonals, &[("offsets", &[0, 2])]),
    ] {
        assert_eq!(read::<f64>("a.npz", archive).unwrap(), expected);
    }
}

#[test]
fn a_diagonal_outside_the_matrix_is_empty() {
    let archive = npz("dia", [3, 3], npy("=i4", "False", "3, 3", &[7; 9]), &[("offsets", &[5, 0, -5])]);
    let matrix = with_file("a.npz", archive, |source| source.sparse::<f64>()).unwrap();
    assert!(matrix.triplets().eq((0..3).map(|i| (i, i, 7.0))));
}

#[test]
fn inconsistent_archives_are_refused() {
    let csr = |indptr, indices| npz("csr", [2, 2], list(&[1]), &[("indptr", indptr), ("indices", indices)]);
    for (archive, words) in [
        (csr(&[0, 2, 1], &[0]), "do not rise"),
        (csr(&[0, 1], &[0]), "indptr.npy: expected 3 elements"),
        (csr(&[0, 1, 1], &[2]), "stay below 2"),
        (csr(&[0, 1, 1], &[-1]), "indices.npy: element [0]: -1 is out of range"),
        (npz("lil", [2, 2], list(&[1]), &[]), "none of SciPy's"),
        (list(&[1]), "not a whole npz archive"),
    ] {
        assert_fails(read::<f64>("a.npz", archive), File, words);
    }
}
