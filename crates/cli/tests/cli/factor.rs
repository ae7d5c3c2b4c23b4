//! `factor`: the log-determinant, and the file of factors.

use crate::harness::{Folder, number};

#[test]
fn the_log_determinant_is_reported_in_every_type() {
    let folder = Folder::new();
    for dtype in ["f32", "f64", "c32", "c64"] {
        let report = folder
            .run(&format!("factor a.csv --method cholesky --dtype {dtype} --json"))
            .succeeds_quietly()
            .json();
        assert!((number(&report["logdet"]) - 36f64.ln()).abs() < 1e-6, "{report}");
        assert_eq!([&report["device"], &report["method"], &report["dtype"]], ["cpu", "cholesky", dtype]);
    }
    folder.run("factor a.csv --method cholesky").succeeds_quietly().prints("logdet").prints(" 3.5835189");
    assert_eq!(folder.names(), ["a.csv", "b.csv"]);
}

#[test]
fn the_file_holds_l_with_zeros_above_it() {
    let folder = Folder::new();
    folder.run("factor a.csv --method cholesky -o factors.npz").succeeds_quietly();
    // The archive is not compressed, so its entries can be found as they are.
    let archive = folder.bytes("factors.npz");
    let holds = |bytes: &[u8]| archive.windows(bytes.len()).any(|window| window == bytes);
    let holds_values = |values: [f64; 4]| holds(values.map(f64::to_le_bytes).as_flattened());
    assert!(holds(b"L.npy") && holds(b"method.npy"));
    assert!(if holds(b"'fortran_order': True") {
        holds_values([2.0, 1.0, 0.0, 3.0])
    } else {
        holds_values([2.0, 0.0, 1.0, 3.0])
    });
}

#[test]
fn factors_go_only_to_npz() {
    Folder::new().run("factor a.csv --method cholesky -o l.npy").exits(2).says(".npz");
}
