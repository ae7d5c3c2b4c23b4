//! The traits that callers count on. Losing one, as a new private field can cause, fails to compile.

use std::fmt::{Debug, Display};

use ferrolve::io::{Source, Table};
use ferrolve::iterative::*;
use ferrolve::sparse::*;
use ferrolve::tuning::{Profile, ProfileStatus, TunedMatrix, Tuner};
use ferrolve::*;

macro_rules! all_are {
    ($check:ident: $($type:ty),+) => {
        const _: () = { $($check::<$type>();)+ };
    };
}

const fn sent<T: Debug + Send>() {}
const fn shared<T: Debug + Send + Sync>() {}
const fn cloned<T: Clone + Debug + Send + Sync>() {}
const fn options<T: Clone + Debug + Default + Send + Sync>() {}
const fn named<T: Copy + Debug + Display + Eq + std::hash::Hash>() {}

// It holds an open reader, which reading consumes.
all_are!(sent: Source);

all_are!(shared: Matrix<f32>, MatrixMut<'_, f32>, Workspace, Table, Tuner);
all_are!(shared: Cholesky<'_, f32>, CholeskyBatch<'_, f32>, PendingCholesky<'_, '_, f32>);
all_are!(shared: Lu<'_, f32>, Ldl<'_, f32>, Qr<'_, f32>, Eigh<f32>, EighBatch<f32>, Svd<f32>);
all_are!(shared: SparseCholesky<f32>, SparseLu<f32>, SparseLuBatch<f32>, SparseQr<f32>);
all_are!(shared: Operator<f32>, Preconditioner<f32>, Outcome<f32>);
all_are!(shared: Solution<f32>, BatchSolution<f32>, LeastSquares<f32>, SparseLeastSquares<f32>, Fit);

all_are!(cloned: Device, Error, Environment, MatrixRef<'_, f32>, SparseMatrix<f32>, Eigenpair<f32>);
all_are!(cloned: CholeskyAnalysis, LuAnalysis, QrAnalysis, Pivots, Profile, ProfileStatus, TunedMatrix);
all_are!(cloned: Report, OperatorReport, PreconditionerReport, Inspection, Refactorization);

// `IterativeOptions` borrows a preconditioner and a callback that need not be `Sync`.
all_are!(options: SolveOptions, CholeskyOptions, BatchOptions, LuOptions, LdlOptions, QrOptions);
all_are!(options: LeastSquaresOptions<'_, f32>, FitOptions<'_>, EighOptions, JacobiOptions, SvdOptions);
all_are!(options: SparseSolveOptions, SparseCholeskyOptions, SparseLuOptions, SparseQrOptions);
all_are!(options: SparseLeastSquaresOptions<'_>, EigenpairOptions, OperatorOptions);

all_are!(named: Method, Dtype, Precision, Refine, CheapFactor, Schedule);
all_are!(named: Ordering, Format, Reason, Preconditioning, Stop);
