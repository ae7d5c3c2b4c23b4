//! The command line's grammar, and its help.

mod choices;
mod examples;
mod iterating;
mod numbers;

use std::num::NonZeroUsize;
use std::path::PathBuf;

pub use choices::{
    EigMethod, FactorMethod, InverseMethod, Ordering, Precision, Refine, SolveMethod, Triangle,
};
use clap::{Args, Parser, Subcommand, value_parser};
use ferrolve::{Schedule, c64};
pub use iterating::{Iterating, Preconditioner};
pub use numbers::Bounds;
use numbers::parse_shift;

use crate::scalar::Type;
use crate::size;

const AFTER_HELP: &str = "\
A matrix is a .mtx, .mtx.gz, .npy, SciPy sparse .npz or .csv file, or a generated one such as
gallery:matern:8192 or gallery:poisson2d:100. An output's extension picks its format.

Examples, of which each command's --help has more:
  ferrolve solve gallery:matern:4000 --dtype f32
  ferrolve solve A.mtx b.csv -o x.npy
  ferrolve fit table.csv --response price --predictors area,rooms

Exit status: 0 done; 1 the mathematics failed; 2 bad usage, input or environment.";

/// Far above any machine's cores, and far below the count at which starting them would hang it.
const MOST_THREADS: i64 = 4096;

/// Linear solvers for NVIDIA GPUs and CPUs
#[derive(Debug, Parser)]
#[command(name = "ferrolve", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Solve A X = B, and check the answer
    #[command(after_help = examples::SOLVE)]
    Solve(Solve),
    /// Factor a matrix, and report its log-determinant
    #[command(after_help = examples::FACTOR)]
    Factor(Factor),
    /// Invert a matrix, or find the diagonal of its inverse
    #[command(after_help = examples::INVERSE)]
    Inverse(Inverse),
    /// Find the X that minimizes ‖B − A X‖, for a matrix of any shape and rank
    #[command(after_help = examples::LSTSQ)]
    Lstsq(Lstsq),
    /// Fit a column of a table to other columns, or to a polynomial in one
    #[command(after_help = examples::FIT)]
    Fit(Fit),
    /// Find the eigenvalues and eigenvectors of a symmetric or Hermitian matrix
    #[command(after_help = examples::EIG)]
    Eig(Eig),
    /// Find the singular values and vectors of any matrix
    #[command(after_help = examples::SVD)]
    Svd(Svd),
    /// Multiply by a sparse matrix, in the format that suits it
    #[command(after_help = examples::SPMV)]
    Spmv(Spmv),
    /// Describe a sparse matrix, and what each format would make of it
    #[command(after_help = examples::INSPECT)]
    Inspect(Inspect),
    /// Time the sparse kernels, and on a GPU the dense block sizes and the CPU/GPU crossover, for later runs
    #[command(after_help = examples::TUNE)]
    Tune(Tune),
    /// Write a matrix in another format or type
    #[command(after_help = examples::CONVERT)]
    Convert(Convert),
    /// Say what this machine offers, what is missing and how to get it
    #[command(after_help = examples::DOCTOR)]
    Doctor,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    // A string, because opening a GPU can fail for reasons that are no fault of usage.
    /// Where to compute: auto, cpu, cuda or cuda:N
    #[arg(long, global = true, default_value = "auto")]
    pub device: String,
    /// f32, f64, c32 or c64 [default: the narrowest that holds the input]
    #[arg(long, global = true, ignore_case = true, hide_possible_values = true)]
    pub dtype: Option<Type>,
    /// CPU threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=MOST_THREADS))]
    pub threads: Option<u16>,
    /// Print one JSON object in place of the report
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct Solve {
    /// The matrix
    pub a: PathBuf,
    /// The right-hand sides, as columns [default: A times a vector of ones]
    pub b: Option<PathBuf>,
    /// Write the solution to this file instead of printing it
    #[arg(short, long, value_name = "X")]
    pub output: Option<PathBuf>,
    /// How to solve; auto takes cholesky, else ldl if the matrix is dense, else lu, and iterates if sparse factors would be too large
    #[arg(long, ignore_case = true, default_value = "auto")]
    pub method: SolveMethod,
    #[command(flatten)]
    pub sparse: Sparse,
    /// Whether an f64 or c64 system is factored in single precision, and refined to full accuracy
    #[arg(long, ignore_case = true, default_value = "auto")]
    pub refine: Refine,
    /// A is many matrices, of shape (count, n, n) or stacked; B is (count, n, k), (count, n) or stacked
    #[arg(long, conflicts_with = "jitter")]
    pub batch: bool,
    #[command(flatten)]
    pub factoring: Factoring,
    #[command(flatten)]
    pub iterating: Iterating,
}

#[derive(Debug, Args)]
pub struct Factor {
    /// The matrix
    pub a: PathBuf,
    /// The factorization
    #[arg(long, ignore_case = true)]
    pub method: FactorMethod,
    /// Write the factors to this file, for numpy.load
    #[arg(short, long, value_name = "FACTORS.npz")]
    pub output: Option<PathBuf>,
    /// Only analyze the matrix as a sparse one, and report the fill and the memory that factoring would take
    #[arg(long, conflicts_with_all = ["output", "dense", "batch"])]
    pub analyze: bool,
    #[command(flatten)]
    pub sparse: Sparse,
    /// A is many matrices, of shape (count, n, n) or stacked
    #[arg(long, conflicts_with = "jitter")]
    pub batch: bool,
    #[command(flatten)]
    pub factoring: Factoring,
    #[command(flatten)]
    pub blocking: Blocking,
}

#[derive(Debug, Args)]
pub struct Inverse {
    /// The matrix
    pub a: PathBuf,
    /// Write the result to this file instead of printing it
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// How to factor; auto takes cholesky, else ldl, else lu
    #[arg(long, ignore_case = true, default_value = "auto")]
    pub method: InverseMethod,
    /// Find only the diagonal of the inverse, as a vector
    #[arg(long)]
    pub diagonal: bool,
    #[command(flatten)]
    pub factoring: Factoring,
    #[command(flatten)]
    pub blocking: Blocking,
}

#[derive(Debug, Args)]
pub struct Lstsq {
    /// The matrix
    pub a: PathBuf,
    /// The right-hand sides, as columns
    pub b: PathBuf,
    /// Write the solution to this file instead of printing it
    #[arg(short, long, value_name = "X")]
    pub output: Option<PathBuf>,
    /// A weight for each row, which multiplies its squared residual
    #[arg(long, value_name = "W", conflicts_with = "covariance")]
    pub weights: Option<PathBuf>,
    /// The covariance of the errors in each column of B
    #[arg(long, value_name = "C")]
    pub covariance: Option<PathBuf>,
    /// Write the standard errors of the solution to this file
    #[arg(long, value_name = "OUT")]
    pub standard_errors: Option<PathBuf>,
    /// Factor Aᴴ A instead of A, unless the condition forbids it
    #[arg(long, conflicts_with = "rank_tolerance")]
    pub normal_equations: bool,
    /// The share of the largest singular value up to which one counts as zero [default: rounding error]
    #[arg(long, value_name = "T")]
    pub rank_tolerance: Option<f64>,
    /// Treat a sparse file as a dense matrix
    #[arg(long)]
    pub dense: bool,
    #[command(flatten)]
    pub sparse: Sparse,
}

#[derive(Debug, Args)]
pub struct Fit {
    /// Delimited text, such as CSV, with a row for each observation
    pub table: PathBuf,
    /// The column to explain, by name or by number from 1
    #[arg(long, value_name = "NAME")]
    pub response: String,
    /// The columns to explain it by [default: every other column of numbers]
    #[arg(long, value_name = "A,B")]
    pub predictors: Option<String>,
    /// Fit a polynomial of this degree in the one predictor
    #[arg(long, value_name = "D")]
    pub degree: Option<usize>,
    /// Leave out the constant term
    #[arg(long)]
    pub no_intercept: bool,
    /// The column with each row's weight, which multiplies its squared residual
    #[arg(long, value_name = "NAME")]
    pub weights: Option<String>,
}

#[derive(Debug, Args)]
pub struct Spectrum {
    /// The matrix
    pub a: PathBuf,
    /// Write the values to this file instead of printing them
    #[arg(short, long, value_name = "VALUES")]
    pub output: Option<PathBuf>,
    /// Draw the values
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Eig {
    #[command(flatten)]
    pub spectrum: Spectrum,
    /// A positive definite matrix, to solve A x = λ B x
    pub b: Option<PathBuf>,
    /// Also find the eigenvectors, and write them to this file as columns
    #[arg(long, value_name = "V")]
    pub vectors: Option<PathBuf>,
    /// Only these eigenvalues, counted from 0 and from the least; J itself is left out
    #[arg(long, value_name = "I:J", conflicts_with = "range")]
    pub index: Option<Bounds<usize>>,
    /// Only the eigenvalues above LO, and up to HI
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    pub range: Option<Bounds<f64>>,
    /// Only the eigenvalue nearest this shift, such as 2.5 or 1+2i, of any square matrix, which stays sparse
    #[arg(long, value_name = "SHIFT", allow_hyphen_values = true, value_parser = parse_shift)]
    #[arg(conflicts_with_all = ["b", "index", "range", "batch", "plot", "method", "max_sweeps"])]
    pub near: Option<c64>,
    /// The most solves of --near [default: 2000]
    #[arg(long, value_name = "N", requires = "near")]
    pub max_iterations: Option<usize>,
    #[command(flatten)]
    pub sparse: Sparse,
    /// How to find them; auto reduces to a tridiagonal matrix
    #[arg(long, ignore_case = true, default_value = "auto")]
    pub method: EigMethod,
    /// The share of the matrix that jacobi may leave off the diagonal, or the residual of --near [default: rounding error]
    #[arg(long, value_name = "T")]
    pub tol: Option<f64>,
    /// The most sweeps of jacobi [default: 100]
    #[arg(long, value_name = "N")]
    pub max_sweeps: Option<usize>,
    /// Each matrix is the Hermitian one with this lower or upper triangle [default: both are read]
    #[arg(long, ignore_case = true, hide_possible_values = true, value_name = "lower|upper")]
    pub triangle: Option<Triangle>,
    /// A is many matrices, of shape (count, n, n) or stacked
    #[arg(long, conflicts_with_all = ["b", "index", "range", "plot"])]
    pub batch: bool,
}

#[derive(Debug, Args)]
pub struct Svd {
    #[command(flatten)]
    pub spectrum: Spectrum,
    /// Write the left singular vectors to this file, as columns
    #[arg(long, value_name = "U")]
    pub u: Option<PathBuf>,
    /// Write Vᴴ to this file, so that A = U diag(values) VT
    #[arg(long, value_name = "VT")]
    pub vt: Option<PathBuf>,
    /// Make U and V square [default: a vector for each singular value]
    #[arg(long)]
    pub full: bool,
}

#[derive(Debug, Args)]
pub struct Sparse {
    /// The order in which a sparse factorization eliminates the unknowns
    #[arg(long, ignore_case = true, default_value = "auto")]
    pub ordering: Ordering,
}

#[derive(Debug, Args)]
pub struct Blocking {
    #[arg(long, value_name = "NAME", help = schedule_help())]
    pub schedule: Option<Schedule>,
    /// The columns of a panel, in every schedule but recursive [default: from the profile]
    #[arg(long, value_name = "N")]
    pub block_size: Option<NonZeroUsize>,
}

fn schedule_help() -> String {
    let names: Vec<_> = Schedule::all().map(|schedule| schedule.to_string()).collect();
    format!("How a GPU goes about the factorization: {} [default: by size]", names.join(", "))
}

#[derive(Debug, Args)]
pub struct Factoring {
    /// Treat a sparse file as a dense matrix
    #[arg(long)]
    pub dense: bool,
    /// A is the Hermitian matrix with this lower or upper triangle [default: both are read]
    #[arg(long, ignore_case = true, hide_possible_values = true, value_name = "lower|upper")]
    pub triangle: Option<Triangle>,
    /// full, or half: about three digits, faster on a GPU
    #[arg(long, ignore_case = true, default_value = "full", hide_possible_values = true)]
    pub precision: Precision,
    /// If A is not positive definite, add a growing multiple of the identity until it is
    #[arg(long)]
    pub jitter: bool,
    /// The most GPU memory to use, such as 4GiB or 500MB [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub gpu_memory: Option<usize>,
}

#[derive(Debug, Args)]
pub struct Spmv {
    /// The matrix
    pub a: PathBuf,
    /// The vectors, as columns [default: one vector of ones]
    pub x: Option<PathBuf>,
    /// Write the product to this file instead of printing it
    #[arg(short, long, value_name = "Y")]
    pub output: Option<PathBuf>,
    /// auto, csr, dia, hdia, hdc, dia-adaptive, drm, crsd, or another that `inspect` lists
    #[arg(long, default_value = "auto")]
    pub format: String,
    /// Multiply by the conjugate transpose
    #[arg(long)]
    pub adjoint: bool,
    /// Time the formats now, instead of predicting the fastest
    #[arg(long)]
    pub measure: bool,
    /// Choose as for this many products, which stays in CSR if converting would not pay [default: very many]
    #[arg(long, value_name = "N")]
    pub expected_products: Option<u64>,
}

#[derive(Debug, Args)]
pub struct Inspect {
    /// The matrix
    pub a: PathBuf,
    /// Draw its pattern, and the entries on each diagonal
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Tune {
    /// Your own matrices, to find the fastest format of each [default: generated ones, to tune the device]
    #[arg(value_name = "A")]
    pub matrices: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Convert {
    /// The matrix to read
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The file to write; its extension picks the format
    #[arg(value_name = "OUT")]
    pub output: PathBuf,
}
