//! The CPU, beside faer called directly. Both sides copy A and allocate on the clock.

use faer::MatRef;
use faer::traits::ComplexField;
use ferrolve::{Device, MatrixRef, Order, Scalar};
use rayon::prelude::*;

use super::problem::{Answer, Ours, Problem, Side, Task};
use crate::Result;
use crate::contest::Match;
use crate::timing::seconds;

const BUDGET: f64 = 3.0;

struct Faer<'a, T> {
    problem: &'a Problem<T>,
    last: Vec<Answer<T>>,
}

fn decompose<T: Scalar + ComplexField>(task: Task, a: MatRef<'_, T>) -> Option<Answer<T>> {
    let entries = |m: MatRef<'_, T>| m.col_iter().flat_map(|column| column.iter().copied()).collect();
    let values =
        |s: faer::diag::DiagRef<'_, T>| s.column_vector().iter().map(|value| value.to_c64().re).collect();
    Some(match task {
        Task::Svd => a.thin_svd().ok().map(|svd| Answer {
            values: values(svd.S()),
            u: entries(svd.U()),
            v: entries(svd.V()),
        })?,
        Task::Values => {
            let values = a.self_adjoint_eigenvalues(faer::Side::Lower).ok()?;
            Answer {
                values: values.iter().map(|value| T::from_real_impl(value).to_c64().re).collect(),
                u: Vec::new(),
                v: Vec::new(),
            }
        }
        _ => a.self_adjoint_eigen(faer::Side::Lower).ok().map(|found| Answer {
            values: values(found.S()),
            u: entries(found.U()),
            v: Vec::new(),
        })?,
    })
}

impl<T: Scalar + ComplexField> Side<T> for Faer<'_, T> {
    fn run(&mut self) -> Result<f64> {
        let Problem { task, n, a, .. } = self.problem;
        let items = a.par_chunks(n * n).map(|a| decompose(*task, MatRef::from_column_major_slice(a, *n, *n)));
        seconds(|| {
            self.last = items.collect::<Option<_>>().ok_or("faer did not converge")?;
            Ok(())
        })
    }

    fn answer(&mut self) -> Result<Answer<T>> {
        let mut all = Answer { values: Vec::new(), u: Vec::new(), v: Vec::new() };
        for Answer { values, u, v } in self.last.drain(..) {
            all.values.extend(values);
            all.u.extend(u);
            all.v.extend(v);
        }
        Ok(all)
    }
}

/// faer runs on one thread or on all, whichever is quicker. The items of a batch are shared out either way.
pub fn measure<T: Scalar + ComplexField>(problem: &Problem<T>) -> Result<Vec<Match>> {
    let a = MatrixRef::from_slice(&problem.a, problem.n, problem.n * problem.count, Order::ColumnMajor)?;
    let beside = |par| {
        faer::set_global_parallelism(par);
        problem.contest(
            "faer",
            BUDGET,
            &mut Ours::new(Device::cpu(), problem.task, a),
            &mut Faer { problem, last: Vec::new() },
        )
    };
    let (single, parallel) = (beside(faer::Par::Seq)?, beside(faer::Par::rayon(0))?);
    Ok(vec![if single.peer.seconds < parallel.peer.seconds { single } else { parallel }])
}
