//! `inverse`: the whole of it, and its diagonal.

use ferrolve::{Dtype, c64};

use crate::harness::Folder;

#[test]
fn the_inverse_is_printed_or_written_in_every_type() {
    let folder = Folder::new();
    folder
        .put("k.csv", "1,1\n1,2\n")
        .run("inverse k.csv")
        .succeeds_quietly()
        .prints("inverse\n  2.0 -1.0\n -1.0  1.0\n");
    for dtype in ["f32", "f64", "c32", "c64"] {
        let report =
            folder.run(&format!("inverse k.csv -o i.npy --dtype {dtype} --json")).succeeds_quietly().json();
        assert_eq!([&report["method"], &report["dtype"], &report["output"]], ["cholesky", dtype, "i.npy"]);
        assert_eq!(folder.values("i.npy"), [2.0, -1.0, -1.0, 1.0]);
    }
}

#[test]
fn the_diagonal_is_a_real_vector() {
    let folder = Folder::new();
    folder.put("h.csv", "1,1j\n7,2\n").run("inverse h.csv --triangle upper -o i.npy").succeeds_quietly();
    assert_eq!(folder.matrix::<c64>("i.npy").get(0, 1).unwrap(), -c64::I);
    for (dtype, real) in [("c32", Dtype::F32), ("c64", Dtype::F64)] {
        folder
            .run(&format!("inverse h.csv --triangle upper --diagonal --dtype {dtype} -o d.npy"))
            .succeeds_quietly();
        assert!(folder.source("d.npy").is_vector() && folder.source("d.npy").dtype() == real);
        assert_eq!(folder.values("d.npy"), [2.0, 1.0]);
    }
}

#[test]
fn a_result_that_overflows_is_status_1_and_is_not_written() {
    let folder = Folder::new();
    folder.put("single.csv", "1,0\n0,1e-40\n").put("double.csv", "1,0\n0,1e-310\n");
    for args in ["single.csv --dtype f32", "double.csv"] {
        for part in ["", "--diagonal"] {
            folder.run(&format!("inverse {args} {part} -o i.npy")).exits(1).says("overflows");
        }
    }
    assert!(!folder.path("i.npy").exists());
}

#[test]
fn the_matrix_is_checked_as_for_a_factor() {
    let folder = Folder::new();
    folder.put("u.csv", "4,1\n2,10\n").run("inverse u.csv --method cholesky").exits(2).says("--triangle");
    folder.put("s.csv", "1,1\n1,1\n").run("inverse s.csv").exits(1).says("pivot 2");
    folder.put("c.csv", "1,1\n1,1.0000000000000004\n").run("inverse c.csv").exits(0).says("ill-conditioned");
    folder.run("inverse b.csv").exits(2).says("square");
}
