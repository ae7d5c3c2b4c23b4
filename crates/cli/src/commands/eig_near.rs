//! `ferrolve eig --near`.

use ferrolve::sparse::{Eigenpair, EigenpairOptions};
use ferrolve::{Device, Dtype, MatrixRef, Precision, Scalar, c64, io};
use serde_json::json;

use crate::args::Eig;
use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;
use crate::{preview, sparse, spectrum};

pub fn run(
    args: &Eig,
    shift: c64,
    device: &Device,
    dtype: Option<Type>,
    summary: &mut Summary,
) -> Result<()> {
    let a = Input::open_square(&args.spectrum.a, summary)?;
    let needed = [a.source.dtype(), if shift.im == 0.0 { Dtype::F32 } else { Dtype::C32 }];
    with_scalar!(dtype.unwrap_or(Type::holding(&needed)), find(args, shift, device, a, summary))
}

fn find<T: Scalar>(args: &Eig, shift: c64, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    if shift.im != 0.0 && !T::DTYPE.is_complex() {
        return Err(Failure::invalid(format!("--near {shift} is complex, and needs --dtype c32 or c64")));
    }
    let matrix = a.describe::<T>();
    let a = sparse::read::<T>(a, args.triangle, summary)?;
    let options = args.sparse.order(EigenpairOptions::new(), EigenpairOptions::ordering);
    let options = args.tol.into_iter().fold(options, EigenpairOptions::tolerance);
    let options = args.max_iterations.into_iter().fold(options, EigenpairOptions::max_iterations);
    let Eigenpair { value, vector, iterations, report, .. } =
        summary.stage("decompose", "iterating", || {
            device.eigenpair_near_with(&a, T::from_c64(shift), &options)
        })?;

    spectrum::write(args.vectors.as_deref(), MatrixRef::from(&vector), summary)?;
    let wide = value.to_c64();
    if wide.im == 0.0 {
        args.spectrum.deliver("eigenvalue", 0, &[T::Real::from_f64(wide.re)], summary)?;
    } else {
        match &args.spectrum.output {
            Some(path) => summary.timed("write", || io::write_vector(path, &[value]))?,
            None => summary.append(preview::with_hint("eigenvalue", "", MatrixRef::from(&[value]))?),
        }
        summary.field("values", json!([[wide.re, wide.im]]));
    }

    matrix.add_to(summary);
    summary.report(&report, Precision::Full);
    summary.count("iterations", iterations);
    summary.estimate("backward_error", report.backward_error, "");
    args.spectrum.conclude(summary);
    Ok(())
}
