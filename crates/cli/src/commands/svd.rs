//! `ferrolve svd`.

use ferrolve::{Device, Precision, Scalar, SvdOptions};

use crate::args::Svd;
use crate::failure::Result;
use crate::input::Input;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;
use crate::{options, spectrum};

pub fn run(args: &Svd, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.spectrum.check_outputs(&[args.u.as_deref(), args.vt.as_deref()])?;
    let a = Input::open(&args.spectrum.a, summary)?;
    with_scalar!(dtype.unwrap_or(Type::holding(&[a.source.dtype()])), decompose(args, device, a, summary))
}

fn decompose<T: Scalar>(args: &Svd, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    let (matrix, has_vectors) = (a.describe::<T>(), args.u.is_some() || args.vt.is_some());
    let options = match (has_vectors, args.full) {
        (false, _) => SvdOptions::new().values_only(),
        (true, false) => SvdOptions::new().checked(),
        (true, true) => SvdOptions::new().checked().full(),
    };
    let a = a.read::<T>(summary)?;
    let found =
        summary.stage("decompose", "finding the singular values", || device.svd_with(&a, &options))?;
    spectrum::write(args.u.as_deref(), found.u.view(), summary)?;
    spectrum::write(args.vt.as_deref(), found.vt.view(), summary)?;
    args.spectrum.deliver("singular values", 0, &found.values, summary)?;

    matrix.add_to(summary);
    summary.report(&found.report, Precision::Full);
    summary.estimate("backward_error", found.report.backward_error, "");
    if args.full && !has_vectors {
        options::note_unused("--full", "neither --u nor --vt is given", summary);
    }
    args.spectrum.conclude(summary);
    Ok(())
}
