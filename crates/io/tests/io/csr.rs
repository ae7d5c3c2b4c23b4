//! Building compressed rows.

use ferrolve_core::{Csr, ErrorKind};

use crate::{assert_fails, on_threads};

#[test]
fn triplets_come_in_any_order_and_duplicates_add_in_that_order() {
    let triplets =
        [(3, 1, 1e16), (0, 2, 5.0), (3, 1, 1.0), (3, 0, 0.0), (3, 1, -1e16), (0, 0, 4.0), (3, 1, 2.0)];
    let expected =
        Csr::new(5, 3, vec![0, 2, 2, 2, 4, 4], vec![0, 2, 0, 1], vec![4.0, 5.0, 0.0, 2.0]).unwrap();
    for threads in [1, 2, 7] {
        assert_eq!(on_threads(threads, || Csr::from_triplets(5, 3, triplets)).unwrap(), expected);
    }
}

#[test]
fn many_runs_give_the_same_bits_on_any_number_of_threads() {
    let triplets = || (0..50_000usize).map(|k| (k * k % 97, k * 31 % 89, 1.0 / (k + 1) as f32));
    let mut expected = vec![0.0; 97 * 89];
    triplets().for_each(|(row, col, value)| expected[col * 97 + row] += value);
    for threads in [1, 2, 5] {
        let matrix = on_threads(threads, || Csr::from_triplets(97, 89, triplets())).unwrap();
        assert_eq!(matrix.to_dense().unwrap().as_slice(), expected);
    }
}

#[test]
fn inconsistent_parts_are_refused() {
    let invalid = ErrorKind::InvalidArgument;
    let new =
        |offsets: &[usize], columns: &[u32]| Csr::new(2, 2, offsets.into(), columns.into(), vec![1.0; 2]);
    assert_fails(new(&[], &[0, 1]), invalid, "offset");
    assert_fails(new(&[0, 3, 2], &[0, 1]), invalid, "offset");
    assert_fails(new(&[0, 1, 2], &[0]), invalid, "1 columns");
    assert_fails(new(&[0, 2, 2], &[1, 1]), invalid, "row 0");
    assert_fails(new(&[0, 1, 2], &[0, 2]), invalid, "row 1");
    assert_fails(Csr::from_triplets(2, 2, [(0, 2, 1.0)]), invalid, "(0, 2)");
    assert_fails(Csr::from_triplets(1, 1, [(0, 0, f32::MAX); 2]), ErrorKind::NotFinite, "add up");
}
