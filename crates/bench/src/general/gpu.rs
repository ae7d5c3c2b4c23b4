//! A GPU, beside cuSOLVER. Both sides find A and B on the device, and are timed until their work is over.
//!
//! cuSOLVER overwrites a copy that is made off the clock, and has its workspaces ahead of time. We copy and allocate on it.

use ferrolve::{Device, MatrixRef, Scalar};

use super::cusolver::{Cusolver, Lowest};
use super::problem::{Problem, Task};
use crate::Result;
use crate::card::Card;
use crate::contest::Match;

const BUDGET: f64 = 0.5;

pub fn measure<T: Scalar>(card: &Card, problem: &Problem<T>) -> Result<Vec<Match>> {
    let (device, (rows, cols)) = (Device::cuda(0)?, problem.a.shape());
    let columns = |count: usize| card.allocate(rows * count * size_of::<T>());
    let (mut given, mut work) = ([columns(cols)?, columns(1)?], [columns(cols)?, columns(1)?]);
    let [a, b] = given.each_mut().map(|memory| memory.matrix::<T>(&device, rows));
    let (mut a, mut b) = (a?, b?);
    a.copy_from(problem.a.as_ref())?;
    b.copy_from(&problem.b[..])?;
    let system: [MatrixRef<'_, T>; 2] = [a.view(), b.view()];

    let mut peers = vec![("cuSOLVER", None)];
    if problem.task == Task::Refined {
        peers.extend([("IRSXgesv, TF32", Some(Lowest::Tf32)), ("IRSXgesv, FP16", Some(Lowest::Fp16))]);
    }
    let against = |(name, lowest)| {
        let mut peer = Cusolver::new(card, T::DTYPE, (rows, cols), problem.task, lowest, &work)?;
        problem.contest(
            name,
            BUDGET,
            || problem.ours(&device, system[0], system[1]),
            || {
                for (memory, original) in work.iter_mut().zip(system) {
                    memory.matrix(&device, rows)?.copy_from(original)?;
                }
                peer.run(&work)
            },
        )
    };
    let matches = peers.into_iter().map(against).collect();
    device.release_memory()?;
    matches
}
