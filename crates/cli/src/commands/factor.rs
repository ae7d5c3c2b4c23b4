//! `ferrolve factor`.

use std::path::Path;

use ferrolve::{
    Determinant, Device, ErrorKind, LdlOptions, LuOptions, Matrix, QrOptions, Report, Scalar, Symmetry, io,
};
use serde_json::json;

use crate::args::{Factor, FactorMethod};
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::options;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

pub fn run(args: &Factor, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_factor_output)?;
    if args.factoring.jitter && args.method != FactorMethod::Cholesky {
        return Err(Failure::invalid("--jitter is for --method cholesky"));
    }
    let a = if args.method == FactorMethod::Qr && args.factoring.triangle.is_none() {
        Input::open_dense(&args.a, args.factoring.dense, summary)?
    } else {
        Input::open_square(&args.a, &args.factoring, summary)?
    };
    with_scalar!(dtype.unwrap_or(Type::holding(&[a.source.dtype()])), factor(args, device, a, summary))
}

/// What there is to say of factors that have been written.
struct Findings<T> {
    report: Report,
    /// ln |det A| and its sign, unless A has none or it is zero.
    determinant: Option<(f64, T)>,
    /// The positive and the negative eigenvalues.
    inertia: Option<[usize; 2]>,
}

impl<T> Findings<T> {
    fn new(report: &Report, determinant: Option<Determinant<T>>) -> Self {
        let determinant = determinant.map(|determinant| (determinant.log_magnitude, determinant.sign));
        Self { report: report.clone(), determinant, inertia: None }
    }
}

fn compute<T: Scalar>(
    args: &Factor,
    device: &Device,
    mut a: Matrix<T>,
    summary: &mut Summary,
) -> ferrolve::Result<Findings<T>> {
    let write = |summary: &mut Summary, write: &dyn Fn(&Path) -> ferrolve::Result<()>| {
        args.output.iter().try_for_each(|path| {
            summary.stage("write", &format!("writing {}", path.display()), || write(path))
        })
    };
    Ok(match args.method {
        FactorMethod::Cholesky => {
            // In place, since A is not needed again: the host holds one matrix instead of two.
            let (a, options) = (a.view_mut(), options::for_factor(&args.factoring, &args.blocking));
            let factor = summary
                .stage("factor", "factoring", || device.cholesky_in_place(a, &options, None)?.finish())?;
            let determinant = Some((factor.logdet()?, T::from_f64(1.0)));
            write(summary, &|path| io::write_cholesky(path, &factor))?;
            Findings { determinant, ..Findings::new(factor.report(), None) }
        }
        FactorMethod::Ldl => {
            let with = |symmetry| device.ldl_with(&a, &LdlOptions::new().checked().symmetry(symmetry));
            let ldl = summary.stage("factor", "factoring", || match with(Symmetry::Hermitian) {
                Err(refusal) if refusal.kind() == ErrorKind::NotHermitian => with(Symmetry::Symmetric)
                    .map_err(|error| if error.kind() == ErrorKind::NotHermitian { refusal } else { error }),
                outcome => outcome,
            })?;
            write(summary, &|path| io::write_ldl(path, &ldl))?;
            let inertia = ldl.inertia().map(|inertia| [inertia.positive, inertia.negative]);
            Findings { inertia, ..Findings::new(ldl.report(), Some(ldl.determinant()?)) }
        }
        FactorMethod::Lu => {
            let lu =
                summary.stage("factor", "factoring", || device.lu_with(&a, &LuOptions::new().checked()))?;
            write(summary, &|path| io::write_lu(path, &lu))?;
            Findings::new(lu.report(), Some(lu.determinant()?))
        }
        FactorMethod::Qr => {
            let qr =
                summary.stage("factor", "factoring", || device.qr_with(&a, &QrOptions::new().checked()))?;
            write(summary, &|path| io::write_qr(path, &qr))?;
            Findings::new(qr.report(), qr.determinant().ok())
        }
    })
}

fn factor<T: Scalar>(args: &Factor, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    let matrix = a.describe::<T>();
    let a = a.read_square::<T>(args.factoring.triangle, summary)?;
    let Findings { report, determinant, inertia } =
        compute(args, device, a, summary).map_err(|error| matrix.explain(error))?;

    matrix.add_to(summary);
    args.factoring.report(&report, summary);
    args.blocking.note_unused(&report, summary);
    let (logdet, sign) = determinant.map(|(logdet, sign)| (logdet, sign.to_c64())).unzip();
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
