//! `convert`: what survives a change of format.

use ferrolve::io::Source;
use ferrolve::{Dtype, c64};

use crate::harness::Folder;

#[test]
fn a_chain_through_every_format_keeps_every_bit() {
    let folder = Folder::new();
    let chain = ["gallery:wishart:9", "1.mtx", "2.npy", "3.csv", "4.mtx.gz", "5.npz"];
    folder.run(&format!("convert {} {} --dtype c64", chain[0], chain[1])).succeeds_quietly();
    for pair in chain[1..].windows(2) {
        folder.run(&format!("convert {}", pair.join(" "))).succeeds_quietly();
    }
    let first = Source::open(chain[0]).unwrap().dense::<c64>().unwrap();
    assert_eq!(folder.matrix::<c64>("5.npz").to_vec().unwrap(), first.to_vec().unwrap());
}

#[test]
fn a_sparse_matrix_stays_sparse_and_a_vector_a_vector() {
    let folder = Folder::new();
    folder.run("convert gallery:poisson2d:4 sparse.mtx").succeeds_quietly();
    folder.run("convert b.csv b.npy").succeeds_quietly();
    assert!(folder.source("sparse.mtx").is_sparse() && folder.source("b.npy").is_vector());
}

#[test]
fn the_type_is_kept_unless_another_is_asked_for() {
    let folder = Folder::new();
    let report = folder.run("convert a.csv a.npy --dtype f32 --json").succeeds_quietly().json();
    assert_eq!([&report["device"], &report["method"], &report["output"]], ["cpu", "convert", "a.npy"]);
    folder.run("convert a.npy a.npy").succeeds_quietly();
    assert_eq!(folder.source("a.npy").dtype(), Dtype::F32);
    assert_eq!(folder.values("a.npy"), [4.0, 2.0, 2.0, 10.0]);
}

#[test]
fn a_value_that_the_type_cannot_hold_is_refused() {
    Folder::new()
        .put("big.csv", "1e300\n")
        .run("convert big.csv big.npy --dtype f32")
        .exits(2)
        .says("big.csv");
}
