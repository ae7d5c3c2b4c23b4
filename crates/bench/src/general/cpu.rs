//! The CPU, beside faer's routines called directly.
//!
//! Both sides copy A on the clock, into memory that they have used before. Our LDL and our solves allocate instead.

use std::time::Instant;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::lblt;
use faer::linalg::cholesky::lblt::factor::{LbltParams, PivotingStrategy};
use faer::linalg::lu::partial_pivoting as lu;
use faer::linalg::qr::no_pivoting as qr;
use faer::perm::PermRef;
use faer::traits::ComplexField;
use faer::{Auto, Col, Mat, Par};
use ferrolve::{Device, Scalar};

use super::problem::{Problem, Run, Task};
use crate::Result;
use crate::contest::Match;
use crate::timing::seconds;

const BUDGET: f64 = 3.0;

/// The seconds that a task takes faer, and the solution that comes of it.
fn peer<T: Scalar + ComplexField>(
    Problem { task, a, b }: &Problem<T>,
    pivoting: PivotingStrategy,
    work: &mut Mat<T>,
    par: Par,
) -> Result<Run<T>> {
    let ((rows, n), solves) = (a.shape(), task.solves());
    let block = qr::factor::recommended_block_size::<T>(rows, n);
    let mut scratch = MemBuffer::new(
        StackReq::new::<T>(2 * rows + (block + 160) * (n + 64)).and(StackReq::new::<usize>(n)),
    );
    let (stack, mut x) = (MemStack::new(&mut scratch), Mat::from_fn(rows, 1, |i, _| b[i]));
    let (mut order, mut inverse, mut below, mut t) =
        (vec![0usize; n], vec![0; n], Col::<T>::zeros(n), Mat::<T>::zeros(block, n));
    let factoring = seconds(|| {
        match task {
            Task::Lu | Task::System | Task::Refined => {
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
            Task::Ldl => {
                work.copy_from_triangular_lower(a);
                let (below, mut params) = (below.as_diagonal_mut(), <LbltParams as Auto<T>>::auto());
                params.pivoting = pivoting;
                lblt::factor::cholesky_in_place(
                    work.as_mut(),
                    below,
                    &mut order,
                    &mut inverse,
                    par,
                    stack,
                    params.into(),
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
            Task::Lu | Task::System | Task::Refined => {
                lu::solve::solve_in_place(factors, factors, order(), x.as_mut(), par, stack)
            }
            Task::Ldl => lblt::solve::solve_in_place(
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
    Ok((factoring + if solves { solving } else { 0.0 }, x.col_as_slice(0)[..n].to_vec()))
}

fn ours<T: Scalar + ComplexField>(problem: &Problem<T>, work: &mut Mat<T>) -> Result<Run<T>> {
    let (Problem { task, a, b }, device, started) = (problem, Device::cpu(), Instant::now());
    let (time, x) = match task {
        Task::Lu => {
            work.copy_from(a);
            let lu = device.lu_in_place(work.as_mut(), &Default::default())?;
            (started.elapsed(), lu.solve(b)?)
        }
        Task::Qr => {
            work.copy_from(a);
            let qr = device.qr_in_place(work.as_mut(), &Default::default())?;
            (started.elapsed(), qr.solve(b)?)
        }
        _ => return problem.ours(&device, a.as_ref().into(), b[..].into()),
    };
    Ok((time.as_secs_f64(), x.to_vec()?))
}

/// faer runs on one thread or on all, whichever is quicker. Its LDL has pivots of its own, and also Bunch and Kaufman's.
pub fn measure<T: Scalar + ComplexField>(problem: &Problem<T>) -> Result<Vec<Match>> {
    let (mut own, mut work) = (problem.a.clone(), problem.a.clone());
    let mut peers = vec![("faer", <LbltParams as Auto<T>>::auto().pivoting)];
    peers.extend((problem.task == Task::Ldl).then_some(("faer, our pivots", PivotingStrategy::Partial)));
    let against = |(name, pivoting)| {
        let mut beside = |par| {
            let ours = || ours(problem, &mut own);
            problem.contest(name, BUDGET, ours, || peer(problem, pivoting, &mut work, par))
        };
        let parallel = beside(Par::rayon(0))?;
        let single = if problem.a.nrows() <= 1024 { beside(Par::Seq)? } else { parallel };
        Ok(if single.peer.seconds < parallel.peer.seconds { single } else { parallel })
    };
    peers.into_iter().map(against).collect()
}
