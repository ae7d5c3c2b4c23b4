//! Every positive definite matrix of the public collections, solved as a dense one.

use std::fs;
use std::path::Path;

use ferrolve::io::Source;
use ferrolve::{Device, Dtype, ErrorKind, Method, Scalar, SolveOptions, c64};
use ferrolve_testkit::{Cases, Verdict, ensure, matrices, needs, ratios, wide, with_scalar};

use super::support::Devices;

/// Too ill-conditioned for single precision, even after scaling.
const BEYOND_SINGLE: [&str; 4] = ["plat362", "nos2", "nos7", "bcsstk25"];
/// The CPU takes larger matrices than this in single precision only, to save time.
const LARGE: usize = 10_000;

#[derive(Clone, Copy)]
enum Width {
    Single,
    Double,
}

const SINGLE: &[Width] = &[Width::Single];
const BOTH: &[Width] = &[Width::Single, Width::Double];

/// A line of the manifest.
struct Listed {
    path: String,
    rows: usize,
    is_complex: bool,
}

fn positive_definite(folder: &Path) -> Vec<Listed> {
    let manifest = fs::read_to_string(folder.join("MANIFEST.tsv")).unwrap();
    let mut lines = manifest.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let header = lines.next().unwrap();
    let [path, rows, field, spd] =
        ["path", "rows", "field", "spd"].map(|name| header.iter().position(|&title| title == name).unwrap());
    lines
        .filter(|line| line[spd].starts_with("yes"))
        .map(|line| Listed {
            path: line[path].into(),
            rows: line[rows].parse().unwrap(),
            is_complex: line[field] == "complex",
        })
        .collect()
}

/// The entries that are not zero, from which residuals are quick to form in the widest type.
fn entries<T: Scalar>(values: &[T], n: usize) -> Vec<(usize, usize, c64)> {
    let nonzero = values.iter().enumerate().filter(|(_, value)| **value != T::default());
    nonzero.map(|(at, value)| (at % n, at / n, value.to_c64())).collect()
}

fn check_matrix<T: Scalar>(device: &Device, path: &Path, is_beyond: bool) -> Verdict {
    let a = Source::open(path)?.dense::<T>()?;
    let n = a.rows();
    let transposed = a.order() == ferrolve::Order::RowMajor;
    let entries = entries(a.as_slice().ok_or("a file is read to the host")?, n);
    let times = |x: &[c64]| {
        let mut y = vec![c64::ZERO; n];
        entries
            .iter()
            .for_each(|&(i, j, value)| y[i] += if transposed { value.conj() } else { value } * x[j]);
        y
    };
    let units = (0..n).map(|i| Ok(a.get(i, i)?.magnitude().sqrt())).collect::<Verdict<Vec<f64>>>()?;
    let random = matrices::random(T::DTYPE, n, 1, 1);
    let exact: Vec<c64> = (0..n).map(|i| random[(i, 0)] / units[i]).collect();
    let b: Vec<T> = times(&exact).into_iter().map(T::from_c64).collect();

    let solution = match device.solve_with(&a, &b, &SolveOptions::new().method(Method::Cholesky)) {
        Err(error) if is_beyond && error.kind() == ErrorKind::NotPositiveDefinite => return Ok(()),
        outcome => outcome?,
    };
    let (x, report): (Vec<c64>, _) =
        (solution.x.to_vec()?.into_iter().map(T::to_c64).collect(), solution.report);
    let warned = !report.warnings.is_empty();
    ensure!(report.fallback.is_none() && (warned || !is_beyond), "{report:?}");

    let mut column_norms = vec![0.0; n];
    entries.iter().for_each(|&(_, j, value)| column_norms[j] += value.norm());
    let residual: f64 = times(&x).iter().zip(&b).map(|(ax, b)| (b.to_c64() - ax).norm()).sum();
    let ratio =
        residual / wide::largest(column_norms) / x.iter().map(|x| x.norm()).sum::<f64>() / T::DTYPE.epsilon();
    ensure!(ratio < ratios::LIMIT, "the residual ratio is {ratio:.1e}: {report:?}");

    let error = wide::largest((0..n).map(|i| (x[i] - exact[i]).norm() * units[i]));
    ensure!(warned || error < 0.1, "x is off by {error:.1e} in silence: {report:?}");
    if report.condition.is_none() && n <= LARGE {
        let asked = device.solve_with(&a, &b, &SolveOptions::new().condition())?.report;
        ensure!(asked.warnings.is_empty(), "it warns only when asked: {asked:?}");
    }
    Ok(())
}

/// Solves either the large matrices or the others.
fn solve_all(device: Option<Device>, large: bool, widths: &[Width]) {
    let _shared = crate::GPU_MEMORY.read();
    let Some((device, folder)) = device.and_then(|device| Some((device, needs::data()?))) else { return };
    Cases::run(|cases| {
        for listed in positive_definite(&folder).into_iter().filter(|listed| (listed.rows > LARGE) == large) {
            let dtypes = if listed.is_complex { [Dtype::C32, Dtype::C64] } else { [Dtype::F32, Dtype::F64] };
            for dtype in widths.iter().map(|&width| dtypes[width as usize]) {
                let is_beyond = dtype.is_single()
                    && BEYOND_SINGLE.iter().any(|name| listed.path.contains(&format!("/{name}.")));
                cases.check(format!("{dtype} {}", listed.path), || {
                    with_scalar!(dtype, T => check_matrix::<T>(&device, &folder.join(&listed.path), is_beyond))
                });
            }
        }
    });
}

macro_rules! on_device {
    ($device:ident, small: $small:expr, large: $large:expr) => {
        mod $device {
            use super::*;

            #[test]
            fn small_matrices() {
                solve_all(Devices::$device(), false, $small);
            }

            #[test]
            fn large_matrices() {
                solve_all(Devices::$device(), true, $large);
            }
        }
    };
}

on_device!(cpu, small: BOTH, large: SINGLE);
on_device!(gpu, small: BOTH, large: BOTH);
on_device!(gpu_portable, small: BOTH, large: SINGLE);
