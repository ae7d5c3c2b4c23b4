//! Cases whose matrix is in host memory. The peer is faer, called directly on all threads.

use std::cell::RefCell;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::traits::ComplexField;
use faer::{Mat, Par};
use ferrolve::io::Source;
use ferrolve::{CholeskyOptions, Device, MatrixMut, Scalar, c64};

use crate::Result;
use crate::cholesky::case::{Case, Task};
use crate::cholesky::check::{self, Reading, Triangle};
use crate::cholesky::table::{Outcome, Row};
use crate::timing::{medians, seconds};

impl<T: Scalar> Triangle for Mat<T> {
    fn order(&self) -> usize {
        self.nrows()
    }

    fn times(&self, reading: Reading, x: &[c64]) -> Result<Vec<c64>> {
        let mut y = vec![c64::ZERO; x.len()];
        for j in 0..x.len() {
            for (i, value) in self.col(j).iter().enumerate().skip(j) {
                let value = if reading == Reading::Squares {
                    value.to_c64().norm_sqr().into()
                } else {
                    value.to_c64()
                };
                let (below, above) = match reading {
                    _ if i == j => (true, false),
                    Reading::Diagonal => break,
                    _ => (reading != Reading::Adjoint, reading != Reading::Lower),
                };
                y[i] += if below { value * x[j] } else { c64::ZERO };
                y[j] += if above { value.conj() * x[i] } else { c64::ZERO };
            }
        }
        Ok(y)
    }
}

pub fn measure<T: Scalar + ComplexField>(case: &Case) -> Result<Row> {
    let mut a = Mat::<T>::zeros(case.n, case.n);
    let name = format!("gallery:{:?}:{}", case.family, case.n).to_lowercase();
    MatrixMut::from(&mut a).copy_from(&Source::open(name)?.dense::<T>()?)?;
    let device = if case.task == Task::Cpu { Device::cpu() } else { Device::cuda(0)? };

    // Both work on one buffer, since its place in the caches is worth several per cent.
    let work = RefCell::new(a.clone());
    let mut ours = || {
        work.borrow_mut().copy_from(&a);
        seconds(|| {
            Ok(device
                .cholesky_in_place(&mut *work.borrow_mut(), &CholeskyOptions::new(), None)?
                .finish()
                .map(drop)?)
        })
    };
    let peer = |par: Par| {
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(case.n, par, Default::default()));
        let mut work = work.borrow_mut();
        work.copy_from(&a);
        let stack = MemStack::new(&mut scratch);
        seconds(|| {
            Ok(cholesky_in_place(work.as_mut(), Default::default(), par, stack, Default::default())
                .map(drop)?)
        })
    };
    // One thread is faer's best on small matrices.
    let small = if case.n <= 1024 { Par::Seq } else { Par::rayon(0) };
    let budget = if case.task == Task::Cpu { 10.0 } else { 0.3 };
    let [our_seconds, threaded, single] =
        medians(budget, [&mut ours, &mut || peer(Par::rayon(0)), &mut || peer(small)])?;

    let peer = Outcome { seconds: threaded.min(single), error: check::factor_error(&a, &*work.borrow())? };
    ours()?;
    let ours = Outcome { seconds: our_seconds, error: check::factor_error(&a, &*work.borrow())? };
    Ok(Row::new(case, "faer", ours, peer))
}
