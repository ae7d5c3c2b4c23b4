//! The operator, used as a caller would use it.

use std::thread;

use ferrolve::sparse::{Format, Reason};
use ferrolve::{Device, ErrorKind, Matrix, Operator, OperatorOptions, Order, Scalar, SparseMatrix, c32, c64};
use ferrolve_testkit::{Cases, Verdict, ensure};

use super::support::{Expected, gallery, multiplies_as, vector};
use crate::api::support::{Devices, Residence, refused};

on_devices!(Devices; cpu, auto, gpu; [
    vectors_may_be_anywhere_in_any_order,
    the_adjoint_of_a_rectangle,
    shapes_with_nothing_in_them,
    wrong_shapes_are_refused,
    csr_keeps_an_infinity_to_the_rows_that_meet_it,
    new_values_keep_the_format_while_they_allow_it,
    another_pattern_is_refused_and_changes_nothing,
    threads_share_an_operator,
    each_product_sees_the_last,
]);

fn named<T: Scalar>(device: &Device, a: &SparseMatrix<T>, format: &str) -> ferrolve::Result<Operator<T>> {
    Operator::with_options(device, a, &OperatorOptions::new().format(format.parse()?))
}

fn vectors_may_be_anywhere_in_any_order(device: &Device, cases: &mut Cases) {
    let a = gallery::<c32>("stencil:20x15");
    let (op, n, alpha) = (Operator::tuned(device, &a).unwrap(), a.rows(), c32::new(2.0, -1.0));
    let put = |residence, order, seed| {
        let matrix = Matrix::from_vec(vector::<c32>(3 * n, seed), n, 3, order)?;
        if residence == Residence::Host { Ok(matrix) } else { device.upload(&matrix) }
    };
    let ways = Residence::BOTH.map(|at| [(at, Order::ColumnMajor), (at, Order::RowMajor)]).concat();
    for (x_way, y_way) in ways.iter().flat_map(|x| ways.iter().map(move |y| (x, y))) {
        for beta in [c32::ZERO, c32::I] {
            cases.check(format!("x {x_way:?}, y {y_way:?}, β = {beta}"), || {
                let (x, mut y) = (put(x_way.0, x_way.1, 1)?, put(y_way.0, y_way.1, 2)?);
                let before = y.to_vec()?;
                op.apply_scaled(alpha, &x, beta, &mut y)?;
                let (x, after) = (x.to_vec()?, y.to_vec()?);
                let mut columns = x.chunks(n).zip(before.chunks(n)).zip(after.chunks(n));
                columns.try_for_each(|((x, y), after)| {
                    Expected::new(a.triplets(), alpha, x, beta, y).check(after)
                })
            });
        }
    }
}

fn the_adjoint_of_a_rectangle(device: &Device, cases: &mut Cases) {
    let square = gallery::<c64>("stencil:25x20:scatter=0.05");
    let a = SparseMatrix::from_triplets((330, 500), square.triplets().filter(|entry| entry.0 < 330)).unwrap();
    for format in ["csr", "hdc", "crsd"] {
        cases.check(format, || {
            let op = Operator::with_options(
                device,
                &a,
                &OperatorOptions::new().format(format.parse()?).adjoint(),
            )?;
            ensure!((op.rows(), op.cols(), op.format().name()) == (500, 330, format), "{op:?}");
            multiplies_as(&op, a.triplets().map(|(row, col, value)| (col, row, value.conj())))
        });
    }
}

fn shapes_with_nothing_in_them(device: &Device, cases: &mut Cases) {
    for (shape, entries) in
        [((0, 0), 0), ((0, 5), 0), ((5, 0), 0), ((40, 40), 0), ((1, 300), 300), ((300, 1), 300)]
    {
        let a = SparseMatrix::from_triplets(shape, (0..entries).map(|k| (k % shape.0, k % shape.1, 2f32)))
            .unwrap();
        for (measure, options) in [(false, OperatorOptions::new()), (true, OperatorOptions::new().measure())]
        {
            cases.check(format!("{a:?}, measured: {measure}"), || {
                multiplies_as(&Operator::with_options(device, &a, &options)?, a.triplets())
            });
        }
    }
}

fn wrong_shapes_are_refused(device: &Device, cases: &mut Cases) {
    let op = Operator::tuned(device, &SparseMatrix::from_triplets((2, 3), [(0, 0, 1.0)]).unwrap()).unwrap();
    for (x, y) in [((2, 1), (2, 1)), ((3, 1), (3, 1)), ((3, 2), (2, 1))] {
        cases.check(format!("{x:?} {y:?}"), || {
            let outcome = op.apply(&Matrix::zeros(x.0, x.1)?, &mut Matrix::zeros(y.0, y.1)?);
            refused(outcome, ErrorKind::InvalidArgument, "the operator is 2 x 3").map(drop)
        });
    }
}

fn csr_keeps_an_infinity_to_the_rows_that_meet_it(device: &Device, cases: &mut Cases) {
    let a = gallery::<f64>("stencil:20x20");
    for format in ["csr", "csr-balanced"] {
        cases.check(format, || {
            let (mut x, mut y) = (vec![1.0; 400], vec![0.0; 400]);
            (x[0], x[40]) = (f64::INFINITY, f64::INFINITY);
            named(device, &a, format)?.apply(&x, &mut y)?;
            let touched: Vec<usize> = (0..400).filter(|&row| !y[row].is_finite()).collect();
            ensure!(touched == [0, 1, 20, 40, 41, 60], "rows {touched:?} are not finite");
            Ok(())
        });
    }
}

fn new_values_keep_the_format_while_they_allow_it(device: &Device, cases: &mut Cases) {
    let [constant, symmetric, varying] = ["constant", "symmetric", "varying"]
        .map(|values| gallery::<f64>(&format!("stencil:40x30:values={values}")));
    for (first, then) in [
        ("csr", ["csr", "csr", "csr"]),
        ("crsd", ["crsd", "crsd", "crsd"]),
        ("dia-symmetric", ["dia-symmetric", "dia", "dia-symmetric"]),
        ("hdc-dictionary", ["hdc", "hdc", "hdc-dictionary"]),
    ] {
        cases.check(first, || {
            let mut op = named(device, &constant, first)?;
            for (a, format) in [&symmetric, &varying, &constant].into_iter().zip(then) {
                op.update_values(a)?;
                let reason = if format == first { Reason::Named } else { Reason::ValuesChanged };
                ensure!(
                    (op.format().name(), op.report().reason) == (format, reason),
                    "{op:?} {:?}",
                    op.report()
                );
                multiplies_as(&op, a.triplets())?;
            }
            Ok(())
        });
    }
}

fn another_pattern_is_refused_and_changes_nothing(device: &Device, cases: &mut Cases) {
    let a = gallery::<f64>("stencil:10x10");
    let mut op = Operator::tuned(device, &a).unwrap();
    for (other, words) in [
        (SparseMatrix::from_triplets((100, 100), a.triplets().chain([(3, 50, 1.0)])), "(3, 50) is outside"),
        (
            SparseMatrix::from_triplets((100, 100), a.triplets().skip(1)),
            "(0, 0) of the analysed pattern is missing",
        ),
        (SparseMatrix::from_triplets((100, 101), a.triplets()), "is now 100 x 101"),
    ] {
        cases.check(words, || {
            refused(op.update_values(&other.clone()?), ErrorKind::InvalidArgument, words)?;
            multiplies_as(&op, a.triplets())
        });
    }
}

/// The CPU divides its work anew after its first products, and the GPU's long rows share counters.
fn threads_share_an_operator(device: &Device, cases: &mut Cases) {
    let a = gallery::<f32>("stencil:300x200:dense-rows=2");
    let same_bits = |format: Format| -> Verdict {
        let (op, x) = (named(device, &a, format.name())?, vector::<f32>(a.cols(), 1));
        let product = || {
            let mut y = vec![0.0; a.rows()];
            op.apply(&x, &mut y).map(|()| y).unwrap()
        };
        let first = product();
        let agree = thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| (0..5).all(|_| product() == first)));
            threads.into_iter().all(|thread| thread.join().unwrap())
        });
        ensure!(agree, "the bits changed");
        multiplies_as(&op, a.triplets())
    };
    for format in ["csr-balanced", "hdc"] {
        cases.check(format, || same_bits(format.parse()?));
    }
}

/// On a GPU products overlap, yet each has to wait for its x, and for the last reader of its y.
fn each_product_sees_the_last(device: &Device, cases: &mut Cases) {
    const STEPS: usize = 300;
    for n in [700, 90_001] {
        // A rotation, and a long row of zeros that some formats leave to a second launch.
        let (shift, long_row) = (n / 3, (0..600).map(|col| (5, col, 0.0)));
        let entries = (0..n).map(|row| (row, (row + shift) % n, 1.0)).chain(long_row);
        let a = SparseMatrix::from_triplets((n, n), entries).unwrap();
        for format in ["csr", "csr-balanced", "crsd", "crsd-dictionary"] {
            cases.check(format!("{format}, {n} rows"), || {
                let (op, mut expected) =
                    (named(device, &a, format)?, (0..n).map(|i| i as f32).collect::<Vec<_>>());
                let (mut x, mut y) = (op.device().upload(&expected)?, op.device().upload(&expected)?);
                for _ in 0..STEPS {
                    op.apply(&x, &mut y)?;
                    (x, y) = (y, x);
                }
                expected.rotate_left(STEPS * shift % n);
                ensure!(x.to_vec()? == expected, "a product ran ahead");
                Ok(())
            });
        }
    }
}
