//! Sparse Cholesky: from the analysis to the answer, the numeric phase alone, and one solve.
//!
//! On a GPU the peers find A and b there. We find b there too, but A on the host, except when we refactor.

use std::ptr;

use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::{Llt, SymbolicLlt};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Mat, Side};
use ferrolve::{Device, Matrix, SparseCholesky, SparseMatrix};

use super::cudss::{self, Cudss};
use super::system::{Arrays, System, contest, with_errors};
use crate::Result;
use crate::card::Card;
use crate::contest::Match;
use crate::library::{Handle, call, load};
use crate::timing::seconds;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Whole,
    Factor,
    Solve,
}

/// Our side, with the lower triangle of A.
struct Ours {
    device: Device,
    a: SparseMatrix<f64>,
    values: Matrix<f64>,
    b: Matrix<f64>,
    x: Matrix<f64>,
    factor: Option<SparseCholesky<f64>>,
}

impl Ours {
    fn new(device: Device, System { a, b }: &System) -> Result<Self> {
        let a = SparseMatrix::from_triplets(
            (a.rows(), a.cols()),
            a.triplets().filter(|(row, col, _)| row >= col),
        )?;
        Ok(Self {
            values: device.upload(a.values())?,
            b: device.upload(b)?,
            x: device.upload(b)?,
            a,
            factor: None,
            device,
        })
    }

    fn run(&mut self, phase: Phase) -> Result<f64> {
        self.factor.take_if(|_| phase == Phase::Whole);
        self.device.synchronize()?;
        seconds(|| {
            match &mut self.factor {
                None => self.x = self.factor.insert(self.device.sparse_cholesky(&self.a)?).solve(&self.b)?,
                Some(factor) if phase == Phase::Factor => factor.refactor_values(&self.values)?,
                Some(factor) => self.x = factor.solve(&self.b)?,
            }
            Ok(self.device.synchronize()?)
        })
    }

    /// Times each phase, and then checks what both sides last solved.
    fn contests(
        mut self,
        system: &System,
        phases: &[(&'static str, Phase)],
        peer: &mut dyn FnMut(Phase) -> Result<(f64, Vec<f64>)>,
    ) -> Result<Vec<Match>> {
        let (mut found, mut y) = (Vec::new(), Vec::new());
        for &(name, phase) in phases {
            let mut theirs = || peer(phase).map(|(seconds, solution)| (y = solution, seconds).1);
            found.push(contest(name, [&mut || self.run(phase), &mut theirs])?);
        }
        let errors = [system.error(&self.x.to_vec()?), system.error(&y)];
        Ok(found.into_iter().map(|found| with_errors(found, errors)).collect())
    }
}

pub fn beside_cudss(card: &Card, system: &System) -> Result<Vec<Match>> {
    let (ours, n) = (Ours::new(Device::cuda(0)?, system)?, system.b.len());
    let (a, x, b) = (Arrays::of(&ours.a)?.upload(card)?, card.allocate(8 * n)?, card.upload(&system.b)?);
    let mut peer = Cudss::new(n, &a, [&x, &b])?;
    let phases = [
        ("cuDSS, to the answer", Phase::Whole),
        ("cuDSS, numeric", Phase::Factor),
        ("cuDSS, solve", Phase::Solve),
    ];
    let found = ours.contests(system, &phases, &mut |phase| {
        let steps: &[i32] = match phase {
            Phase::Whole => peer.reset().map(|()| &[cudss::ANALYZE, cudss::FACTOR, cudss::SOLVE])?,
            Phase::Factor => &[cudss::FACTOR],
            Phase::Solve => &[cudss::SOLVE],
        };
        Ok((card.seconds(|| steps.iter().try_for_each(|&step| peer.run(step)))?, card.read(&x, n)?))
    });
    peer.reset().and(found)
}

pub fn beside_csrlsvchol(card: &Card, system: &System) -> Result<Vec<Match>> {
    const METIS: i32 = 3;
    let (n, solver, sparse) = (system.b.len(), &card.vendor.solver, load("libcusparse.so.12")?);
    let ([offsets, indices, values], x, b) =
        (Arrays::of(&system.a)?.upload(card)?, card.allocate(8 * n)?, card.upload(&system.b)?);
    let ([mut handle, mut description], mut singularity) = ([ptr::null_mut(); 2], 0);
    // SAFETY: here and below, the signatures are those of NVIDIA's headers, and the arrays make a system of order n.
    unsafe {
        call!(solver, "cusolverSpCreate"(&mut handle => *mut Handle))?;
        call!(sparse, "cusparseCreateMatDescr"(&mut description => *mut Handle))?;
    }
    Ours::new(Device::cuda(0)?, system)?.contests(system, &[("csrlsvchol, to the answer", Phase::Whole)], &mut |_| {
        // SAFETY: as above.
        let solve = || unsafe {
            call!(solver, "cusolverSpDcsrlsvchol"(
                handle => Handle, n as i32 => i32, system.a.nnz() as i32 => i32, description => Handle, values.address => u64,
                offsets.address => u64, indices.address => u64, b.address => u64, 1e-14 => f64, METIS => i32, x.address => u64,
                &mut singularity => *mut i32,
            ))
        };
        Ok((card.seconds(solve)?, card.read(&x, n)?))
    })
}

/// faer orders by AMD, and its factor is supernodal.
pub fn beside_faer(system: &System) -> Result<Vec<Match>> {
    let (System { a, b }, n) = (system, system.b.len());
    let rows: Vec<usize> = a.columns().iter().map(|&col| col as usize).collect();
    let a = SparseColMatRef::new(
        SymbolicSparseColMatRef::new_checked(n, n, a.row_offsets(), None, &rows),
        a.values(),
    );
    let (mut analysis, mut factor) = (None, None);
    let phases = [
        ("faer, to the answer", Phase::Whole),
        ("faer, numeric", Phase::Factor),
        ("faer, solve", Phase::Solve),
    ];
    Ours::new(Device::cpu(), system)?.contests(system, &phases, &mut |phase| {
        let mut x = Mat::from_fn(n, 1, |row, _| b[row]);
        factor.take_if(|_| phase != Phase::Solve);
        let time = seconds(|| {
            if phase == Phase::Whole {
                analysis = Some(SymbolicLlt::try_new(a.symbolic(), Side::Lower)?);
            }
            if let Some(analysis) = analysis.clone().filter(|_| factor.is_none()) {
                factor = Some(Llt::try_new_with_symbolic(analysis, a, Side::Lower)?);
            }
            factor.iter().filter(|_| phase != Phase::Factor).for_each(|factor| factor.solve_in_place(&mut x));
            Ok(())
        })?;
        Ok((time, x.col_as_slice(0).to_vec()))
    })
}
