//! Seeded property tests: every bit survives a round trip, and no damage to a file causes a panic.

use std::fs;

use bytemuck::{cast_slice, pod_collect_to_vec};
use ferrolve_core::{Csr, HostMatrix, Order, Scalar, c32, c64};
use ferrolve_io::{Source, write_dense, write_sparse};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const DENSE: &[&str] = &["a.mtx", "a.mtx.gz", "a.npy", "a.csv", "a.tsv", "a.txt"];
const SPARSE: &[&str] = &["a.mtx", "a.mtx.gz", "a.npz"];

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn bytes<T: Scalar>(matrix: &HostMatrix<T>) -> Vec<u8> {
    cast_slice(HostMatrix::copy_of(matrix.view(), Order::ColumnMajor).unwrap().as_slice()).to_vec()
}

fn round_trip<T: Scalar>(values: &[T], rows: usize, cols: usize, order: Order) {
    let folder = tempfile::tempdir().unwrap();
    let dense = HostMatrix::from_vec(values[..rows * cols].to_vec(), rows, cols, order).unwrap();
    for name in DENSE.iter().take(if rows * cols == 0 { 3 } else { DENSE.len() }) {
        let path = folder.path().join(name);
        write_dense(&path, dense.view()).unwrap();
        let back = Source::open(&path).unwrap().dense::<T>().unwrap();
        assert_eq!(
            (back.layout().rows, back.layout().cols, bytes(&back)),
            (rows, cols, bytes(&dense)),
            "{name}"
        );
    }
    let sparse = Csr::from_dense(dense.view()).unwrap();
    for name in SPARSE.iter().chain(&["a.npy"]) {
        let path = folder.path().join(name);
        write_sparse(&path, &sparse).unwrap();
        assert_eq!(Source::open(&path).unwrap().sparse::<T>().unwrap(), sparse, "{name}");
    }
}

proptest! {
    #![proptest_config(seeded(24))]
    #[test]
    fn every_bit_survives_every_format(
        singles in vec(any::<f32>().prop_union(proptest::num::f32::INFINITE), 32),
        doubles in vec(any::<f64>().prop_union(proptest::num::f64::INFINITE), 32),
        (rows, cols) in (0..5usize, 0..5usize),
        order in select(&[Order::ColumnMajor, Order::RowMajor][..]),
    ) {
        round_trip(&singles, rows, cols, order);
        round_trip(&doubles, rows, cols, order);
        round_trip::<c32>(&pod_collect_to_vec(&singles), rows, cols, order);
        round_trip::<c64>(&pod_collect_to_vec(&doubles), rows, cols, order);
    }
}

proptest! {
    #![proptest_config(seeded(40))]
    #[test]
    fn decimals_round_as_the_standard_library_rounds_them(
        seeds in vec((any::<u64>(), 0..26usize, -70..70i32), 2000),
    ) {
        let spell = |&(bits, decimals, exponent): &(u64, usize, i32)| {
            let value = bits as i64 as f64 / 2f64.powi(60);
            // Odd integers of 54 bits lie halfway between two doubles.
            let tie = (1 << 53 | bits >> 11 | 1).to_string();
            [
                format!("{:.decimals$}", value * 10f64.powi(exponent % 9)),
                format!("{value:.decimals$}E{exponent:+03}"),
                format!("{:e}", value * 10f64.powi(exponent)),
                format!("{}.{}e15", &tie[..1], &tie[1..]),
                format!("{}.{}{}1e15", &tie[..1], &tie[1..], "0".repeat(decimals % 4)),
                format!("0.{bits:024}{}", "7".repeat(decimals % 3)),
            ]
        };
        let words: Vec<String> = seeds.iter().flat_map(spell).collect();
        let text = format!("%%MatrixMarket vector array real general\n{}\n{}", words.len(), words.join("\n"));
        let matrix = crate::with_file("a.mtx", text, Source::dense::<f64>).unwrap();
        for (word, value) in words.iter().zip(matrix.as_slice()) {
            assert_eq!(value.to_bits(), word.parse::<f64>().unwrap().to_bits(), "{word}");
        }
    }

    #[test]
    fn triplets_add_up_as_in_a_dense_matrix(triplets in vec((0..40usize, 0..30usize, -1.0..1.0), 0..1500)) {
        let mut dense = HostMatrix::<f64>::zeros(40, 30, Order::RowMajor).unwrap();
        triplets.iter().for_each(|&(row, col, value)| dense.view_mut()[(row, col)] += value);
        let sparse = Csr::from_triplets(40, 30, triplets.iter().copied()).unwrap();
        assert_eq!(sparse, Csr::from_dense(dense.view()).unwrap());
        assert_eq!(bytes(&sparse.to_dense().unwrap()), bytes(&dense));
    }
}

#[test]
fn long_outputs_keep_their_order() {
    round_trip(&(0..200_000).map(f64::from).collect::<Vec<_>>(), 500, 400, Order::RowMajor);
}

#[test]
fn a_damaged_file_is_read_or_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let matrix = Source::open("gallery:poisson2d:2").unwrap().sparse::<f64>().unwrap();
    let mut samples = vec![
        ("s.mtx", b"%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2D0\n3\n".to_vec()),
        ("h.mtx", b"%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 3 4\n".to_vec()),
        ("t.csv", b"Title\n;a;\"b\"\n0;1,5;2\n1;3;(4+1j)\n".to_vec()),
    ];
    for name in ["a.mtx", "a.mtx.gz", "a.npy", "a.npz", "a.csv"] {
        write_sparse(folder.path().join(name), &matrix).unwrap();
        samples.push((name, fs::read(folder.path().join(name)).unwrap()));
    }
    let byte = prop_oneof![any::<u8>(), select(&b"0019 \t\r\n,;.-\"#%xdj()"[..])];
    let edits = vec((any::<Index>(), 0..4, byte), 1..5);
    proptest!(seeded(6000), |((name, mut contents) in select(samples), edits in edits)| {
        for (place, edit, byte) in edits {
            let place = place.index(contents.len() + 1);
            let end = match edit {
                0 => place,
                1 if byte < 32 => contents.len(),
                _ => contents.len().min(place + 1),
            };
            contents.splice(place..end, (edit != 1).then_some(byte));
        }
        let path = folder.path().join(name);
        fs::write(&path, contents).unwrap();
        let outcome = Source::open(&path).and_then(|source| {
            let shape = (source.rows(), source.cols());
            source.sparse::<c32>().map(|matrix| shape == (matrix.rows(), matrix.cols()))
        });
        prop_assert!(outcome.unwrap_or_else(|error| error.to_string().contains(name)));
    });
}
