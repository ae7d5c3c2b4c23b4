//! Matrices and views: making them, converting to them, and copying between them.

use std::ptr;

use ferrolve::{Device, ErrorKind, Matrix, MatrixMut, MatrixRef, Order, Workspace};
use ferrolve_testkit::{Cases, ensure};

use super::support::{Devices, assert_invalid, refused};

on_devices!(Devices; cpu, auto, gpu; [views_of_an_uploaded_matrix, copies_in_every_direction, faer_matrices_with_any_strides]);

const ROWS: [[f64; 3]; 2] = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
const BY_COLUMNS: [f64; 6] = [1.0, 4.0, 2.0, 5.0, 3.0, 6.0];

#[test]
fn every_constructor_means_the_same_matrix() {
    let by_rows = Matrix::from_vec(ROWS.concat(), 2, 3, Order::RowMajor).unwrap();
    let by_entries = Matrix::from_fn(2, 3, |i, j| ROWS[i][j]).unwrap();
    assert_eq!((by_rows.order(), by_rows.as_slice()), (Order::RowMajor, Some(ROWS.as_flattened())));
    assert_eq!((by_entries.order(), by_entries.as_slice()), (Order::ColumnMajor, Some(&BY_COLUMNS[..])));
    let from_faer = faer::Mat::from_fn(2, 3, |i, j| ROWS[i][j]);
    for view in [
        by_rows.view(),
        MatrixRef::from(&by_entries),
        MatrixRef::from(&ROWS),
        MatrixRef::from(&from_faer),
        MatrixRef::from_slice(&BY_COLUMNS, 2, 3, Order::ColumnMajor).unwrap(),
        MatrixRef::from_strided(&[1.0, 2.0, 3.0, 0.0, 4.0, 5.0, 6.0], (2, 3), (4, 1)).unwrap(),
    ] {
        assert_eq!((view.rows(), view.cols(), view.to_vec().unwrap()), (2, 3, BY_COLUMNS.to_vec()));
    }
    assert_eq!(Matrix::<f32>::zeros(2, 1).unwrap().to_vec().unwrap(), [0.0; 2]);
}

#[test]
fn conversions_do_not_copy() {
    let mut values = BY_COLUMNS.to_vec();
    let (origin, column) = (values.as_ptr(), MatrixRef::from(&values));
    assert_eq!((column.as_ptr(), column.rows(), column.cols()), (origin, 6, 1));
    assert_eq!(MatrixMut::from(&mut values[..]).as_mut_ptr().cast_const(), origin);
    assert_eq!(MatrixMut::from_slice(&mut values, 2, 2, Order::RowMajor).unwrap().view().strides(), (2, 1));
    assert_eq!(Matrix::from_vec(values, 3, 2, Order::RowMajor).unwrap().view().as_ptr(), origin);

    let (mut matrix, column) = (faer::Mat::<f32>::zeros(3, 2), faer::Col::<f32>::zeros(3));
    assert_eq!(MatrixMut::from(&mut matrix).as_mut_ptr(), matrix.as_ptr_mut());
    assert_eq!(MatrixRef::from(&column).as_ptr(), column.as_ptr());
}

#[test]
fn layouts_that_do_not_fit_are_errors() {
    let mut values = [0.0; 6];
    assert_invalid(Matrix::from_vec(values.to_vec(), 2, 2, Order::RowMajor), "6 values");
    assert_invalid(Matrix::<f32>::from_vec(vec![], 1 << 32, 1 << 32, Order::RowMajor), "0 values");
    assert_invalid(MatrixRef::from_slice(&values, 7, 1, Order::ColumnMajor), "does not fit");
    assert_invalid(MatrixMut::from_slice(&mut values, usize::MAX, 2, Order::ColumnMajor), "does not fit");
    for (shape, strides) in
        [((2, 3), (1, 3)), ((2, 2), (-1, 2)), ((3, 3), (isize::MAX, 2)), ((2, 2), (1, isize::MIN))]
    {
        assert_invalid(MatrixRef::from_strided(&values, shape, strides), "does not fit");
        assert_invalid(MatrixMut::from_strided(&mut values, shape, strides), "does not fit");
    }
    for strides in [(0, 1), (1, 0), (1, 1), (2, 2)] {
        assert!(MatrixRef::from_strided(&values, (2, 2), strides).is_ok(), "reading may repeat entries");
        assert_invalid(MatrixMut::from_strided(&mut values, (2, 2), strides), "overlaps itself");
    }
}

#[test]
fn places_outside_a_matrix_are_errors() {
    let mut a = Matrix::<f64>::zeros(2, 3).unwrap();
    for (row, col) in [(2, 0), (0, 3), (usize::MAX, 0), (0, usize::MAX)] {
        assert_invalid(a.get(row, col), "not inside");
    }
    for (top, bottom, right) in [(0, 3, 1), (0, 1, 4), (2, 1, 1)] {
        assert_invalid(a.view().block(top..bottom, 0..right), "not inside");
        assert_invalid(a.view_mut().block(top..bottom, 0..right), "not inside");
    }
    assert_invalid(a.view_mut().copy_from(&[1.0; 6]), "shapes differ");
}

#[test]
fn a_size_beyond_host_memory_is_an_error() {
    for side in [1 << 24, usize::MAX] {
        refused(Matrix::<f64>::zeros(side, side), ErrorKind::OutOfMemory, "host memory").unwrap();
    }
}

#[test]
fn device_memory_needs_a_cuda_device() {
    for device in [Device::cpu(), Device::auto()] {
        // SAFETY: the views have no entries.
        unsafe {
            assert_invalid(
                MatrixRef::<f32>::from_device_ptr(&device, ptr::null(), (0, 0), (1, 1)),
                "cuda device",
            );
            assert_invalid(
                MatrixMut::<f32>::from_device_ptr(&device, ptr::null_mut(), (0, 0), (1, 1)),
                "cuda device",
            );
            assert_invalid(Workspace::from_device_ptr(&device, ptr::null_mut(), 0), "cuda device");
        }
    }
}

fn views_of_an_uploaded_matrix(device: &Device, cases: &mut Cases) {
    cases.check("2 x 3", || {
        let a = device.upload(&ROWS)?;
        let on_gpu = device.to_string() != "cpu" && Device::cuda(0).is_ok();
        ensure!(
            a.view().is_on_host() != on_gpu && a.as_slice().is_none() == on_gpu,
            "it is misplaced: {a:?}"
        );
        ensure!((a.rows(), a.cols(), a.get(1, 2)?) == (2, 3, 6.0), "{a:?}");
        ensure!(a.to_host()?.as_slice() == Some(&BY_COLUMNS), "to_host gives {:?}", a.to_host());
        ensure!(device.upload(&a)?.to_vec()? == BY_COLUMNS, "a second upload differs");
        let block = a.view().transposed().block(1..3, 0..2)?.to_vec()?;
        ensure!(block == [2.0, 3.0, 5.0, 6.0], "the block of the transpose is {block:?}");
        Ok(())
    });
}

fn copies_in_every_direction(device: &Device, cases: &mut Cases) {
    cases.check("host to device to device to host", || {
        let (zeros, mut home) = (Matrix::zeros(3, 3)?, [[9.0; 3]; 3]);
        let (mut first, mut second) = (device.upload(&zeros)?, device.upload(&zeros)?);
        first.view_mut().block(1..3, 0..3)?.copy_from(&ROWS)?;
        second.view_mut().transposed().copy_from(&first)?;
        MatrixMut::from(&mut home).block(0..3, 0..2)?.copy_from(second.view().block(0..3, 1..3)?)?;
        ensure!(home == [[1.0, 4.0, 9.0], [2.0, 5.0, 9.0], [3.0, 6.0, 9.0]], "it came back as {home:?}");
        Ok(())
    });
}

fn faer_matrices_with_any_strides(device: &Device, cases: &mut Cases) {
    cases.check("reversed rows and columns", || {
        let (mut a, mut b) = (faer::mat![[10.0, 2.0], [7.0, 4.0]], faer::mat![[22.0], [8.0]]);
        let factor = device.cholesky(a.reverse_rows_and_cols())?;
        factor.solve_in_place(b.reverse_rows_mut())?;
        let close = |found: f64, exact: f64| (found - exact).abs() < 1e-14;
        ensure!(close(b[(0, 0)], 2.0) && close(b[(1, 0)], 1.0), "x is {b:?}");
        device.cholesky_in_place(a.reverse_rows_and_cols_mut(), &Default::default(), None)?.finish()?;
        ensure!(close(a[(0, 0)], 3.0) && close(a[(0, 1)], 1.0) && a[(1, 0)] == 7.0, "the factor is {a:?}");
        Ok(())
    });
}
