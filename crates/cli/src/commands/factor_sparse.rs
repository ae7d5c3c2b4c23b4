//! `ferrolve factor`, for a matrix that stays sparse.

use ferrolve::sparse::{SparseCholeskyOptions, SparseLuOptions, SparseQrOptions};
use ferrolve::{Device, Method, Scalar, SparseMatrix, io};

use super::factor_findings::{Findings, write};
use crate::args::{Factor, FactorMethod};
use crate::failure::Result;
use crate::input::Input;
use crate::sparse;
use crate::summary::Summary;

fn for_cholesky(args: &Factor) -> SparseCholeskyOptions {
    args.sparse.order(SparseCholeskyOptions::new().checked(), SparseCholeskyOptions::ordering)
}

fn for_lu(args: &Factor) -> SparseLuOptions {
    args.sparse.order(SparseLuOptions::new().checked(), SparseLuOptions::ordering)
}

/// The host chooses the pivots, so a GPU would pay only if there were refactoring to come.
fn home_of_lu(device: &Device) -> Device {
    if device.is_auto() { Device::cpu() } else { device.clone() }
}

fn for_qr(args: &Factor) -> SparseQrOptions {
    args.sparse.order(SparseQrOptions::new().checked(), SparseQrOptions::ordering)
}

/// LDL has been refused by now.
pub fn compute<T: Scalar>(
    args: &Factor,
    device: &Device,
    a: &SparseMatrix<T>,
    summary: &mut Summary,
) -> ferrolve::Result<Findings<T>> {
    Ok(match args.method {
        FactorMethod::Cholesky => {
            sparse::lone_triangle(a, summary);
            let factor = summary
                .stage("factor", "factoring", || device.sparse_cholesky_with(a, &for_cholesky(args)))?;
            let determinant = Some((factor.logdet()?, Some(T::from_f64(1.0))));
            write(args, summary, &|path| io::write_sparse_cholesky(path, &factor))?;
            Findings { determinant, ..Findings::new(factor.report(), None) }
        }
        FactorMethod::Lu | FactorMethod::Ldl => {
            let lu = summary
                .stage("factor", "factoring", || home_of_lu(device).sparse_lu_with(a, &for_lu(args)))?;
            write(args, summary, &|path| io::write_sparse_lu(path, &lu))?;
            Findings::new(lu.report(), Some(lu.determinant()?))
        }
        FactorMethod::Qr => {
            let qr = summary.stage("factor", "factoring", || device.sparse_qr_with(a, &for_qr(args)))?;
            write(args, summary, &|path| io::write_sparse_qr(path, &qr))?;
            Findings {
                determinant: qr.logabsdet().map(|logdet| (logdet, None)),
                ..Findings::new(qr.report(), None)
            }
        }
    })
}

/// `--analyze`.
pub fn analyze<T: Scalar>(args: &Factor, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    let matrix = a.describe::<T>();
    let a = sparse::read::<T>(a, args.factoring.triangle, summary)?;
    let (method, fill, device) = summary.stage("analyze", "analyzing", || {
        ferrolve::Result::<_>::Ok(match args.method {
            FactorMethod::Cholesky => {
                let analysis = device.analyze_cholesky(&a, &for_cholesky(args))?;
                (Method::Cholesky, analysis.fill(), analysis.device())
            }
            FactorMethod::Lu | FactorMethod::Ldl => {
                let analysis = home_of_lu(device).analyze_lu(&a, &for_lu(args))?;
                (Method::Lu, analysis.fill(), analysis.device())
            }
            FactorMethod::Qr => (Method::Qr, device.analyze_qr(&a, &for_qr(args))?.fill(), Device::cpu()),
        })
    })?;
    matrix.add_to(summary);
    summary.text("device", device);
    summary.text("method", method);
    summary.fill(&fill);
    summary.conclude(None);
    Ok(())
}
