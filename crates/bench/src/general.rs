//! LU, LDL, QR and least squares on the CPU, beside faer's routines called directly.
//!
//! Both sides leave A as it is. faer copies it into memory that it has used before, while ours allocates.

use std::cell::RefCell;
use std::path::PathBuf;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::lblt;
use faer::linalg::lu::partial_pivoting as lu;
use faer::linalg::qr::no_pivoting as qr;
use faer::perm::PermRef;
use faer::traits::ComplexField;
use faer::{Col, Mat, Par};
use ferrolve::{Device, Dtype, LeastSquaresOptions, Matrix, MatrixRef, Method, Scalar, SolveOptions, c64};
use serde_json::json;

use crate::timing::{medians, seconds};
use crate::{Result, machine, with_scalar, write_json};

const BUDGET: f64 = 3.0;
const SUITE: [&str; 23] = [
    "lu:f32:1024",
    "lu:f32:4096",
    "lu:f64:256",
    "lu:f64:1024",
    "lu:f64:4096",
    "lu:c64:2048",
    "ldl:f32:1024",
    "ldl:f32:4096",
    "ldl:f64:256",
    "ldl:f64:1024",
    "ldl:f64:4096",
    "ldl:c64:2048",
    "qr:f32:1024",
    "qr:f32:4096",
    "qr:f64:256",
    "qr:f64:1024",
    "qr:f64:4096",
    "qr:c64:2048",
    "system:f64:1024",
    "system:f64:4096",
    "lstsq:f64:1048576x32",
    "lstsq:f64:131072x256",
    "normal:f64:131072x256",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// TASK:DTYPE:ROWS[xCOLS]. lu, ldl and qr factor; system, lstsq and normal also solve, and ours check the
    /// answer. The default is the suite of the manual.
    cases: Vec<String>,
    /// Also write the results as JSON.
    #[arg(long)]
    json: Option<PathBuf>,
}

/// Entries without structure, Hermitian if the task needs that.
fn matrix<T: Scalar>(task: &str, rows: usize, cols: usize) -> Mat<T> {
    let noise = |i: usize, j: usize| {
        let turn = |salt: u64| {
            let z = ((i as u64) << 32 | j as u64).wrapping_add(salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            ((z ^ z >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64 / (1u64 << 52) as f64 - 1.0
        };
        c64::new(turn(1), turn(1 << 62))
    };
    Mat::from_fn(rows, cols, |i, j| {
        T::from_c64(if task == "ldl" { noise(i, j) + noise(j, i).conj() } else { noise(i, j) })
    })
}

fn widened<T: Scalar>(column: impl IntoIterator<Item = T>) -> Vec<c64> {
    column.into_iter().map(T::to_c64).collect()
}

fn times<T: Scalar>(a: &Mat<T>, x: &[c64]) -> Vec<c64> {
    let mut y = vec![c64::ZERO; a.nrows()];
    for (j, x) in x.iter().enumerate() {
        y.iter_mut().zip(a.col_as_slice(j)).for_each(|(y, a)| *y += a.to_c64() * x);
    }
    y
}

/// ‖b − A x‖ / (‖A‖ ‖x‖), in the 2-norm and Frobenius's. Every system here has an exact solution.
fn error<T: Scalar>(a: &Mat<T>, x: &[c64], b: &[T]) -> f64 {
    let r: f64 = times(a, x).iter().zip(b).map(|(ax, b)| (b.to_c64() - ax).norm_sqr()).sum();
    let a: f64 = (0..a.ncols()).flat_map(|j| a.col_as_slice(j)).map(|a| a.to_c64().norm_sqr()).sum();
    (r / a / x.iter().map(c64::norm_sqr).sum::<f64>()).sqrt()
}

/// The seconds that a task takes faer, and the solution that comes of it.
fn peer<T: Scalar + ComplexField>(
    task: &str,
    a: &Mat<T>,
    b: &[T],
    work: &mut Mat<T>,
    par: Par,
) -> Result<(f64, Vec<c64>)> {
    let ((rows, n), solves) = (a.shape(), !matches!(task, "lu" | "ldl" | "qr"));
    let block = qr::factor::recommended_block_size::<T>(rows, n);
    let mut scratch = MemBuffer::new(
        StackReq::new::<T>(2 * rows + (block + 160) * (n + 64)).and(StackReq::new::<usize>(n)),
    );
    let (stack, mut x) = (MemStack::new(&mut scratch), Mat::from_fn(rows, 1, |i, _| b[i]));
    let (mut order, mut inverse, mut below, mut t) =
        (vec![0usize; n], vec![0; n], Col::<T>::zeros(n), Mat::<T>::zeros(block, n));
    let factoring = seconds(|| {
        match task {
            "lu" | "system" => {
                work.copy_from(a);
                lu::factor::lu_in_place(
                    work.as_mut(),
                    &mut order,
                    &mut inverse,
                    par,
                    stack,
                    Default::default(),
                );
            }
            "ldl" => {
                work.copy_from_triangular_lower(a);
                let below = below.as_diagonal_mut();
                lblt::factor::cholesky_in_place(
                    work.as_mut(),
                    below,
                    &mut order,
                    &mut inverse,
                    par,
                    stack,
                    Default::default(),
                );
            }
            _ => {
                work.copy_from(a);
                qr::factor::qr_in_place(work.as_mut(), t.as_mut(), par, stack, Default::default());
            }
        }
        Ok(())
    })?;
    let (factors, order) = (work.as_ref(), || PermRef::new_checked(&order, &inverse, n));
    let solving = seconds(|| {
        match task {
            "lu" | "system" => lu::solve::solve_in_place(factors, factors, order(), x.as_mut(), par, stack),
            "ldl" => lblt::solve::solve_in_place(
                factors,
                factors.diagonal(),
                below.as_diagonal(),
                order(),
                x.as_mut(),
                par,
                stack,
            ),
            _ => qr::solve::solve_lstsq_in_place(factors, t.as_ref(), factors, x.as_mut(), par, stack),
        }
        Ok(())
    })?;
    Ok((factoring + if solves { solving } else { 0.0 }, widened(x.col_as_slice(0)[..n].iter().copied())))
}

/// The same for us.
fn ours<T: Scalar>(task: &str, a: MatrixRef<'_, T>, b: &[T]) -> Result<(f64, Vec<c64>)> {
    let device = Device::cpu();
    let (time, x): (_, Matrix<T>) = match task {
        "lu" => device.lu(a).and_then(|lu| Ok((lu.report().time, lu.solve(b)?)))?,
        "ldl" => device.ldl(a).and_then(|ldl| Ok((ldl.report().time, ldl.solve(b)?)))?,
        "qr" => device.qr(a).and_then(|qr| Ok((qr.report().time, qr.solve(b)?)))?,
        "system" => device
            .solve_with(a, b, &SolveOptions::new().method(Method::Lu))
            .map(|found| (found.report.time, found.x))?,
        "lstsq" => device.least_squares(a, b).map(|found| (found.report.time, found.x))?,
        "normal" => {
            let found = device.least_squares_with(a, b, &LeastSquaresOptions::new().normal_equations())?;
            (found.report.time, found.x)
        }
        _ => return Err(format!("`{task}` is not a task; see --help").into()),
    };
    Ok((time.as_secs_f64(), widened(x.to_vec()?)))
}

/// Our seconds and error, and then faer's.
fn measure<T: Scalar + ComplexField>(task: &str, rows: usize, cols: usize) -> Result<[f64; 4]> {
    let a = matrix::<T>(task, rows, cols);
    let exact = widened(matrix::<T>("", cols, 1).col_as_slice(0).iter().copied());
    let b: Vec<T> = times(&a, &exact).into_iter().map(T::from_c64).collect();
    let (work, solutions) = (RefCell::new(a.clone()), RefCell::new([Vec::new(), Vec::new()]));
    let keep = |side: usize, (time, x)| {
        solutions.borrow_mut()[side] = x;
        time
    };
    let mut us = || ours(task, a.as_ref().into(), &b).map(|outcome| keep(0, outcome));
    let mut beside = |par| {
        medians(BUDGET, [&mut us, &mut || Ok(keep(1, peer(task, &a, &b, &mut work.borrow_mut(), par)?))])
    };
    let parallel = beside(Par::rayon(0))?;
    let single = if rows <= 1024 { beside(Par::Seq)? } else { parallel };
    let [our_time, peer_time] = if single[1] < parallel[1] { single } else { parallel };
    let [our_error, peer_error] = solutions.into_inner().map(|x| error(&a, &x, &b));
    Ok([our_time, our_error, peer_time, peer_error])
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let cases =
        if arguments.cases.is_empty() { SUITE.map(String::from).into() } else { arguments.cases.clone() };
    println!(
        "{}\n\n| case | ours, ms | faer, ms | speed | our error | faer's error |\n|---|--:|--:|--:|--:|--:|",
        machine()
    );
    let (mut all_passed, mut results) = (true, Vec::new());
    for case in cases {
        let unknown = || format!("`{case}` is not understood; see --help");
        let [task, dtype, shape] = case.split(':').collect::<Vec<_>>()[..] else {
            return Err(unknown().into());
        };
        let dtype = [Dtype::F32, Dtype::F64, Dtype::C32, Dtype::C64]
            .into_iter()
            .find(|known| known.to_string() == dtype)
            .ok_or_else(unknown)?;
        let (rows, cols) = shape.split_once('x').unwrap_or((shape, shape));
        let [ours, our_error, peer, peer_error] =
            with_scalar!(dtype, measure(task, rows.parse()?, cols.parse()?))?;
        let passed =
            our_error <= 2.0 * peer_error.max(dtype.epsilon()) && peer_error <= 100.0 * dtype.epsilon();
        let (speed, verdict) = (peer / ours, if passed { "" } else { " FAILED its check" });
        println!(
            "| {case} | {:.2} | {:.2} | {speed:.2} | {our_error:.1e} | {peer_error:.1e} |{verdict}",
            ours * 1e3,
            peer * 1e3
        );
        let side = |seconds, error| json!({ "seconds": seconds, "error": error });
        results.push(json!({ "name": case, "ours": side(ours, our_error), "peer": side(peer, peer_error), "passed": passed }));
        all_passed &= passed;
    }
    write_json(arguments.json.as_deref(), results)?;
    Ok(all_passed)
}
