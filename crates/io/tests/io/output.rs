//! How output files come to be, and what the archives hold.

use std::fs;
use std::io::Read;

use ferrolve_core::ErrorKind::{File, InvalidArgument};
use ferrolve_core::{HostMatrix, Order, Triangle, View};
use ferrolve_io::{
    Array, Source, check_arrays_output, check_output, write_arrays, write_dense, write_vector,
};

use crate::{assert_fails, read};

#[test]
fn a_path_is_checked_without_leaving_anything() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    check_output(path("x.MTX.gz")).unwrap();
    check_arrays_output(path("x.npz")).unwrap();
    assert_fails(check_output(path("x.xlsx")), File, "x.xlsx: the extension names no known format");
    assert_fails(check_output(path("missing/x.npy")), File, "cannot write in");
    assert_fails(check_arrays_output(path("x.npy")), File, "need the extension .npz");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    fs::create_dir(path("x.csv")).unwrap();
    assert_fails(check_output(path("x.csv")), File, "is not a file");
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.csv");
    fs::write(&path, "old").unwrap();
    assert_fails(write_dense(&path, View::<f64>::column(&[])), File, "CSV cannot hold a 0 x 1 matrix");
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_as_an_ordinary_write_leaves_them() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    fs::write(path("plain"), "").unwrap();
    write_dense(path("x.csv"), View::column(&[1.0])).unwrap();
    assert_eq!(mode("x.csv"), mode("plain"));

    fs::set_permissions(path("x.csv"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink(path("x.csv"), path("link.csv")).unwrap();
    write_dense(path("link.csv"), View::column(&[2.0])).unwrap();
    assert_eq!((mode("x.csv"), &*fs::read_to_string(path("x.csv")).unwrap()), (0o640, "2.0\n"));
}

#[test]
fn only_a_vector_is_written_with_one_dimension() {
    let folder = tempfile::tempdir().unwrap();
    let (path, column) = (folder.path().join("x.npy"), View::column(&[1.0, 2.0]));
    write_vector(&path, column).unwrap();
    assert!(Source::open(&path).unwrap().is_vector());
    write_dense(&path, column).unwrap();
    assert!(!Source::open(&path).unwrap().is_vector());
    assert_fails(write_vector(&path, column.transposed()), InvalidArgument, "one column, not 2");
}

#[test]
fn an_archive_holds_its_version_its_method_and_clean_triangles() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("factors.npz");
    let matrix = HostMatrix::from_vec(vec![1.0, 2.0, 3.0, 4.0], 2, 2, Order::RowMajor).unwrap();
    let arrays = [
        ("L", Array::Triangular(matrix.view(), Triangle::Lower)),
        ("U", Array::Triangular(matrix.view().transposed(), Triangle::Upper)),
        ("d", Array::Vector(matrix.view().diagonal())),
    ];
    write_arrays(&path, "lu", &arrays).unwrap();

    let mut zip = zip::ZipArchive::new(fs::File::open(&path).unwrap()).unwrap();
    let mut entry = |name| {
        let mut bytes = Vec::new();
        zip.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    };
    assert!(entry("ferrolve_format.npy").ends_with(&1i64.to_ne_bytes()));
    assert!(entry("method.npy").ends_with(bytemuck::cast_slice(&['l', 'u'])));
    assert_eq!(read::<f64>("L.npy", entry("L.npy")).unwrap(), [[1.0, 0.0], [3.0, 4.0]]);
    assert_eq!(read::<f64>("U.npy", entry("U.npy")).unwrap(), [[1.0, 3.0], [0.0, 4.0]]);
    assert_eq!(read::<f64>("d.npy", entry("d.npy")).unwrap(), [[1.0], [4.0]]);
}
