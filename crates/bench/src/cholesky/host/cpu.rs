//! Cases that run on the CPU. The peer is faer, called directly, on one thread or on all.

use std::cell::RefCell;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt::inverse::{inverse, inverse_scratch};
use faer::linalg::cholesky::llt::solve::solve_in_place;
use faer::traits::ComplexField;
use faer::{MatMut, MatRef, Par};
use ferrolve::{CholeskyOptions, Device, MatrixMut, MatrixRef, Order, Scalar, SolveOptions, Triangle, c64};
use rayon::prelude::*;

use super::square::Square;
use crate::Result;
use crate::cholesky::case::Case;
use crate::cholesky::check;
use crate::cholesky::table::{Outcome, Row};
use crate::timing::{medians, seconds};

const BUDGET: f64 = 5.0;

pub fn faer_factor<T: ComplexField>(values: &mut [T], n: usize, par: Par) -> Result<()> {
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(n, par, Default::default()));
    let a = MatMut::from_column_major_slice_mut(values, n, n);
    Ok(cholesky_in_place(a, Default::default(), par, MemStack::new(&mut scratch), Default::default())
        .map(drop)?)
}

/// One thread is faer's best on small matrices, and all on large ones.
fn peer_threads(n: usize) -> Par {
    if n < 768 { Par::Seq } else { Par::rayon(0) }
}

pub fn factor<T: Scalar + ComplexField>(case: &Case) -> Result<Row> {
    // Both work on one buffer, since its place in the caches is worth several per cent.
    let (a, work) = (Square::<T>::generate(case)?, RefCell::new(Square::zeros(case.n)?));
    let mut ours = || {
        let mut work = work.borrow_mut();
        let a = work.fresh(&a)?;
        seconds(|| {
            Ok(Device::cpu().cholesky_in_place(a, &CholeskyOptions::new(), None)?.finish().map(drop)?)
        })
    };
    let peer = |par: Par| {
        let mut work = work.borrow_mut();
        let a = work.reset(&a);
        seconds(|| faer_factor(a, case.n, par))
    };
    // In pairs, since a run leaves the caches and the threads in a state that suits only its own kind.
    let mut beside = |par: Par| medians(2.0 * BUDGET, [&mut ours, &mut || peer(par)]);
    let parallel = beside(Par::rayon(0))?;
    let single = if case.n <= 1024 { beside(Par::Seq)? } else { parallel };
    let [our_seconds, peer_seconds] = if single[1] < parallel[1] { single } else { parallel };
    let peer = Outcome { seconds: peer_seconds, error: check::factor_error(&a, &*work.borrow())? };
    ours()?;
    Ok(Row::new(
        case,
        "faer",
        Outcome { seconds: our_seconds, error: check::factor_error(&a, &*work.borrow())? },
        peer,
    ))
}

/// Our checked solve, beside a bare factorization and solve.
pub fn system<T: Scalar + ComplexField>(case: &Case) -> Result<Row> {
    let (n, a, mut work) = (case.n, Square::<T>::generate(case)?, Square::zeros(case.n)?);
    let signs = check::signs(n, 0);
    let b: Vec<T> = signs.iter().map(|&sign| Scalar::from_c64(sign)).collect();
    let mut copy = Square::zeros(n)?;
    let matrix = MatrixRef::from_slice(copy.reset(&a), n, n, Order::ColumnMajor)?;
    let (options, mut found, mut x) =
        (SolveOptions::new().triangle(Triangle::Lower).refine(case.refine), None, b.clone());
    let mut ours = || {
        seconds(|| {
            found = Some(Device::cpu().solve_with(matrix, &b, &options)?);
            Ok(())
        })
    };
    let mut peer = || {
        let (l, par) = (work.reset(&a), peer_threads(n));
        x.clone_from(&b);
        seconds(|| {
            faer_factor(l, n, par)?;
            let (l, x) =
                (MatRef::from_column_major_slice(l, n, n), MatMut::from_column_major_slice_mut(&mut x, n, 1));
            solve_in_place(l, x, par, MemStack::new(&mut []));
            Ok(())
        })
    };
    let [ours, peer] = medians(BUDGET, [&mut ours, &mut peer])?;
    let outcome = |seconds, x: Vec<T>| {
        let x: Vec<c64> = x.into_iter().map(T::to_c64).collect();
        Result::Ok(Outcome { seconds, error: check::solve_error(&a, &x, &signs)? })
    };
    let found = found.ok_or("the solve never ran")?;
    Ok(Row::new(case, "faer", outcome(ours, found.x.to_vec()?)?, outcome(peer, x)?).about(&found.report))
}

pub fn invert<T: Scalar + ComplexField>(case: &Case) -> Result<Row> {
    let (n, a, mut work) = (case.n, Square::<T>::generate(case)?, Square::zeros(case.n)?);
    let factor = Device::cpu().cholesky_in_place(work.fresh(&a)?, &CholeskyOptions::new(), None)?.finish()?;
    let (l, mut found, mut out) = (factor.l()?, None, Square::zeros(n)?);
    let l = MatRef::from_column_major_slice(l.as_slice().ok_or("the factor is on the host")?, n, n);
    let mut scratch = MemBuffer::new(inverse_scratch::<T>(n, peer_threads(n)));
    let mut ours = || {
        seconds(|| {
            found = Some(factor.inverse()?);
            Ok(())
        })
    };
    let mut peer = || {
        let out = MatMut::from_column_major_slice_mut(out.reset(&a), n, n);
        seconds(|| {
            inverse(out, l, peer_threads(n), MemStack::new(&mut scratch));
            Ok(())
        })
    };
    let [ours, peer] = medians(BUDGET, [&mut ours, &mut peer])?;
    let peer = Outcome { seconds: peer, error: check::inverse_error(&a, &out)? };
    out.fresh(&a)?.copy_from(&found.ok_or("the inverse never ran")?)?;
    Ok(Row::new(case, "faer", Outcome { seconds: ours, error: check::inverse_error(&a, &out)? }, peer))
}

/// Beside faer's factorization of each item, with threads over the items.
pub fn batch<T: Scalar + ComplexField>(case: &Case) -> Result<Row> {
    let (n, a, mut last) = (case.n, Square::<T>::generate(case)?, Square::zeros(case.n)?);
    let item = last.reset(&a).to_vec();
    let work = RefCell::new(item.repeat(case.count));
    let run = |factor: &dyn Fn(&mut [T]) -> Result<()>| {
        let mut work = work.borrow_mut();
        work.chunks_mut(n * n).for_each(|to| to.copy_from_slice(&item));
        seconds(|| factor(&mut work))
    };
    let ours = |values: &mut [T]| {
        let items = MatrixMut::from_slice(values, n, n * case.count, Order::ColumnMajor)?;
        let failures = Device::cpu().cholesky_batch_in_place(items, &Default::default())?.failures()?;
        failures.into_iter().next().map_or(Ok(()), |(_, error)| Err(error.into()))
    };
    let peer = |values: &mut [T]| {
        let factor = |item: &mut [T]| faer_factor(item, n, Par::Seq).map_err(|error| error.to_string());
        Ok(values.par_chunks_mut(n * n).try_for_each(factor)?)
    };
    let times = medians(BUDGET / 5.0, [&mut || run(&ours), &mut || run(&peer)])?;
    let mut outcome = |seconds, factor| {
        run(factor)?;
        last.reset(&a).copy_from_slice(&work.borrow()[(case.count - 1) * n * n..]);
        Result::Ok(Outcome { seconds, error: check::factor_error(&a, &last)? })
    };
    Ok(Row::new(case, "faer", outcome(times[0], &ours)?, outcome(times[1], &peer)?))
}
