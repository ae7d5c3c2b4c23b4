//! `ferrolve factor`.

use ferrolve::{Device, ErrorKind, LdlOptions, LuOptions, Matrix, QrOptions, Scalar, Symmetry, io};
use serde_json::json;

use super::factor_findings::{Findings, write};
use super::factor_sparse::{self, analyze};
use crate::args::{Factor, FactorMethod};
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;
use crate::{options, sparse};

pub fn run(args: &Factor, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_factor_output)?;
    if args.factoring.jitter && args.method != FactorMethod::Cholesky {
        return Err(Failure::invalid("--jitter is for --method cholesky"));
    }
    let a = if args.method == FactorMethod::Qr && args.factoring.triangle.is_none() {
        Input::open(&args.a, summary)?
    } else {
        Input::open_square(&args.a, summary)?
    };
    let (dtype, is_sparse) = (
        dtype.unwrap_or(Type::holding(&[a.source.dtype()])),
        args.analyze || args.sparse.applies(&a, args.factoring.dense, summary),
    );
    if is_sparse {
        sparse::check_factoring(&args.factoring, args.method == FactorMethod::Ldl, summary)?;
    }
    if args.analyze {
        return with_scalar!(dtype, analyze(args, device, a, summary));
    }
    with_scalar!(dtype, factor(args, device, a, is_sparse, summary))
}

fn compute<T: Scalar>(
    args: &Factor,
    device: &Device,
    mut a: Matrix<T>,
    summary: &mut Summary,
) -> ferrolve::Result<Findings<T>> {
    Ok(match args.method {
        FactorMethod::Cholesky => {
            // In place, since A is not needed again: the host holds one matrix instead of two.
            let (a, options) = (a.view_mut(), options::for_factor(&args.factoring, &args.blocking));
            let factor = summary
                .stage("factor", "factoring", || device.cholesky_in_place(a, &options, None)?.finish())?;
            let determinant = Some((factor.logdet()?, Some(T::from_f64(1.0))));
            write(args, summary, &|path| io::write_cholesky(path, &factor))?;
            Findings { determinant, ..Findings::new(factor.report(), None) }
        }
        FactorMethod::Ldl => {
            let with = |symmetry| device.ldl_with(&a, &LdlOptions::new().checked().symmetry(symmetry));
            let ldl = summary.stage("factor", "factoring", || match with(Symmetry::Hermitian) {
                Err(refusal) if refusal.kind() == ErrorKind::NotHermitian => with(Symmetry::Symmetric)
                    .map_err(|error| if error.kind() == ErrorKind::NotHermitian { refusal } else { error }),
                outcome => outcome,
            })?;
            write(args, summary, &|path| io::write_ldl(path, &ldl))?;
            let inertia = ldl.inertia().map(|inertia| [inertia.positive, inertia.negative]);
            Findings { inertia, ..Findings::new(ldl.report(), Some(ldl.determinant()?)) }
        }
        FactorMethod::Lu => {
            let lu =
                summary.stage("factor", "factoring", || device.lu_with(&a, &LuOptions::new().checked()))?;
            write(args, summary, &|path| io::write_lu(path, &lu))?;
            Findings::new(lu.report(), Some(lu.determinant()?))
        }
        FactorMethod::Qr => {
            let qr =
                summary.stage("factor", "factoring", || device.qr_with(&a, &QrOptions::new().checked()))?;
            write(args, summary, &|path| io::write_qr(path, &qr))?;
            Findings::new(qr.report(), qr.determinant().ok())
        }
    })
}

fn factor<T: Scalar>(
    args: &Factor,
    device: &Device,
    a: Input,
    is_sparse: bool,
    summary: &mut Summary,
) -> Result<()> {
    let matrix = a.describe::<T>();
    let findings = if is_sparse {
        factor_sparse::compute(
            args,
            device,
            &sparse::read::<T>(a, args.factoring.triangle, summary)?,
            summary,
        )
    } else {
        compute(args, device, a.read_square::<T>(args.factoring.triangle, summary)?, summary)
    };
    let Findings { report, determinant, inertia } = findings.map_err(|error| matrix.explain(error))?;

    matrix.add_to(summary);
    args.factoring.report(&report, summary);
    args.blocking.note_unused(&report, summary);
    let (logdet, sign) = determinant.unzip();
    let sign = sign.flatten().map(T::to_c64);
    logdet.iter().for_each(|logdet| summary.line("logdet", logdet));
    for sign in sign.iter().filter(|_| args.method != FactorMethod::Cholesky) {
        summary.line("sign", if T::DTYPE.is_complex() { sign.to_string() } else { sign.re.to_string() });
    }
    summary.field("logdet", logdet);
    summary.field(
        "sign",
        sign.map(|sign| if T::DTYPE.is_complex() { json!([sign.re, sign.im]) } else { json!(sign.re) }),
    );
    for [positive, negative] in inertia.iter() {
        summary.line("inertia", format_args!("{positive} positive, {negative} negative"));
    }
    summary.field(
        "inertia",
        inertia.map(|[positive, negative]| json!({ "positive": positive, "negative": negative })),
    );
    summary.conclude(args.output.as_deref());
    Ok(())
}
