//! The sparse factorizations on the schedules that a GPU follows, and the CPU's own factors against those.

use std::sync::Arc;

use ferrolve_core::kernels::{Backend, Buffer, FrontKernels, RefactorKernels};
use ferrolve_core::{Csr, Dtype, Part, Result, Triangle, c64};
use ferrolve_cpu::Cpu;
use ferrolve_dense::triangular::Form;
use ferrolve_reference::Reference;
use ferrolve_sparse::cholesky::{self, Given, Processor};
use ferrolve_sparse::direct::Pattern;
use ferrolve_sparse::lu;
use ferrolve_testkit::{Cases, Verdict, ensure, needs};

use crate::direct::{Sample, general, positive_definite};

/// All that a back end computes: factors, and solutions.
type Numbers = Result<Vec<c64>>;

fn csr(a: &Sample) -> Csr<c64> {
    Csr::from_triplets(a.shape.0, a.shape.1, a.entries.iter().copied()).unwrap()
}

fn solved<K: Backend>(
    kernels: &K,
    n: usize,
    solve: impl FnOnce(&mut K::Buffer<c64>) -> Result<()>,
) -> Numbers {
    let b: Vec<c64> = (0..n).map(|i| c64::cis(i as f64)).collect();
    let mut x = kernels.upload(ferrolve_core::View::column(&b), Part::All)?;
    solve(&mut x).and_then(|()| Ok(kernels.to_host(x.view())?.into_vec()))
}

fn by_cholesky<K: FrontKernels>(kernels: &K, a: &Csr<c64>) -> Numbers {
    let analysis =
        cholesky::Analysis::new(Pattern::of(a), Given::named(Triangle::Upper), None, Processor::Gpu)?;
    let factor = cholesky::Factor::new(kernels, &Arc::new(analysis), a.values())?;
    let x = solved(kernels, a.rows(), |x| factor.solve(x.view_mut()))?;
    Ok([factor.l()?.to_dense()?.into_vec(), x].concat())
}

fn by_lu<K: RefactorKernels>(kernels: &K, a: &Csr<c64>) -> Numbers {
    let analysis = lu::Analysis::new(&lu::Structure::new(Pattern::of(a))?, a.values(), None)?;
    let factors = lu::Factors::new(kernels, &analysis, a.values(), lu::Settings::default())?;
    let [plain, adjoint] = [Form::Plain, Form::Adjoint]
        .map(|form| solved(kernels, a.rows(), |x| factors.solve(form, x.view_mut())));
    let [l, u] = factors.triangles(kernels)?;
    Ok([l.values(), u.values(), &plain?, &adjoint?, &[factors.outcome.growth.into()]].concat())
}

fn check_same(found: Numbers, oracle: Numbers) -> Verdict {
    match (found, oracle) {
        (Ok(found), Ok(oracle)) => {
            let top = oracle.iter().fold(0.0, |top, z| z.norm().max(top));
            ensure!(
                found.len() == oracle.len()
                    && found.iter().zip(&oracle).all(|(x, y)| (x - y).norm() <= 1e-9 * top),
                "they differ"
            );
        }
        (Err(found), Err(oracle)) => {
            ensure!(found.pivot().is_some() && found.pivot() == oracle.pivot(), "{found}, not {oracle}")
        }
        (found, oracle) => return Err(format!("{:?}, not {:?}", found.err(), oracle.err()).into()),
    }
    Ok(())
}

fn matches_the_reference<K: FrontKernels + RefactorKernels>(kernels: &K) {
    Cases::run(|cases| {
        for (name, a) in positive_definite() {
            let a = a.turned(Dtype::C64);
            let broken = a.map(&|i, j, value| Some(if i == j && i % 37 == 11 { -value } else { value }));
            for a in [csr(&a), csr(&broken)] {
                cases.check(name, || {
                    check_same(by_cholesky(kernels, &a), by_cholesky(&Reference::default(), &a))
                });
            }
        }
        for (name, a) in general(Dtype::C64) {
            cases
                .check(name, || check_same(by_lu(kernels, &csr(&a)), by_lu(&Reference::default(), &csr(&a))));
        }
    });
}

#[test]
fn cpu_matches_the_reference() {
    matches_the_reference(&Cpu);
}

#[test]
fn gpu_matches_the_reference() {
    let _shared = crate::GPU_MEMORY.read();
    needs::present("gpu", ferrolve_cuda::Gpu::open(0)).iter().for_each(matches_the_reference);
}
