//! Making a sparse matrix from arrays that may be in any order, or wrong.

use ferrolve::io::{self, Source};
use ferrolve::{Device, Operator, SparseMatrix};

use super::support::{gallery, multiplies_as};
use crate::api::support::{Devices, assert_invalid};

#[test]
fn unsorted_and_repeated_entries_are_put_in_order_and_added() {
    let (columns, values) = ([2, 0, 2, 1, 1, 1, 1], [1.0, 2.0, 4.0, 1.0, 1.0, 1.0, 1.0]);
    let narrow = SparseMatrix::from_csr((3, 3), &[0, 3, 3, 7], &columns, &values).unwrap();
    let wide = SparseMatrix::from_csr((3, 3), &[0u64, 3, 3, 7], &columns.map(i64::from), &values).unwrap();
    for a in [narrow, wide] {
        assert_eq!(a.triplets().collect::<Vec<_>>(), [(0, 0, 2.0), (0, 2, 5.0), (2, 1, 4.0)]);
    }
}

#[test]
fn invalid_arrays_are_errors_that_name_the_place() {
    let make =
        |offsets: &[i64], columns: &[i64]| SparseMatrix::from_csr((2, 3), offsets, columns, &[1.0f32; 2]);
    assert_invalid(make(&[0, 2], &[0, 1]), "2 rows need 3 row offsets");
    assert_invalid(make(&[], &[0, 1]), "there are 0");
    assert_invalid(make(&[1, 2, 3], &[0, 1]), "indices count from 0");
    assert_invalid(make(&[0, 2, 1], &[0, 1]), "row 1 runs from offset 2 to 1");
    assert_invalid(make(&[0, -1, 2], &[0, 1]), "row 0 runs from offset 0 to -1");
    assert_invalid(make(&[0, 1, 1], &[0, 1]), "there are 2 entries");
    assert_invalid(make(&[0, 1, 2], &[0]), "1 columns for 2 values");
    for column in [3, -1, 1 << 32] {
        assert_invalid(make(&[0, 1, 2], &[0, column]), &format!("columns[1], in row 1, is {column}"));
    }
    assert_invalid(SparseMatrix::<f64>::from_csr::<i32, i32>((usize::MAX, 1), &[], &[], &[]), "2^32");
    assert_invalid(SparseMatrix::from_triplets((2, 2), [(2, 0, 1.0)]), "(2, 0) lies outside");
}

#[test]
fn a_file_holds_the_same_matrix() {
    let (a, folder) = (gallery::<f64>("mesh:200"), tempfile::tempdir().unwrap());
    for path in ["a.mtx", "a.npz", "a.csv"].map(|name| folder.path().join(name)) {
        io::write_sparse(&path, &a).unwrap();
        assert!(Source::open(&path).unwrap().sparse::<f64>().unwrap().triplets().eq(a.triplets()));
    }
}

#[test]
fn csr_on_a_gpu_is_accepted_with_either_width_of_index() {
    let _shared = crate::GPU_MEMORY.read();
    let Some(device) = Devices::gpu() else { return };
    let a = gallery::<f64>("stencil:30x20:scatter=0.1");
    let offsets = a.row_offsets().iter().map(|&offset| offset as u32).collect::<Vec<_>>();
    // Indices travel as the real type of their size.
    let narrow = |indices: &[u32]| device.upload(bytemuck::cast_slice::<_, f32>(indices)).unwrap();
    let wide = |indices: &[u32]| {
        device.upload(&indices.iter().map(|&i| f64::from_bits(i.into())).collect::<Vec<_>>()).unwrap()
    };
    let (narrow, wide) = ([&offsets, a.columns()].map(narrow), [&offsets, a.columns()].map(wide));
    let values = device.upload(a.values()).unwrap();
    let [narrow_offsets, narrow_columns] = narrow.each_ref().map(|array| array.view().as_ptr().cast::<i32>());
    let [wide_offsets, wide_columns] = wide.each_ref().map(|array| array.view().as_ptr().cast::<i64>());
    let (shape, nnz, values) = ((a.rows(), a.cols()), a.nnz(), values.view().as_ptr());
    // SAFETY: the arrays have just been uploaded with these lengths.
    let (imported, too_narrow) = unsafe {
        let imported = [
            SparseMatrix::from_device_csr(&device, shape, nnz, narrow_offsets, narrow_columns, values),
            SparseMatrix::from_device_csr(&device, shape, nnz, wide_offsets, wide_columns, values),
        ];
        (
            imported,
            SparseMatrix::from_device_csr(&device, (a.rows(), 5), nnz, wide_offsets, narrow_columns, values),
        )
    };
    assert_invalid(too_narrow, "the matrix has 5 columns");
    for imported in imported {
        let op = Operator::tuned(&Device::auto(), &imported.unwrap()).unwrap();
        assert_eq!(op.device().to_string(), "cuda:0");
        multiplies_as(&op, a.triplets()).unwrap();
    }
}
