//! `ferrolve convert`.

use std::path::Path;

use ferrolve::{Scalar, io};

use crate::args::Convert;
use crate::failure::Result;
use crate::input::Input;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;

pub fn run(args: &Convert, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    io::check_output(&args.output)?;
    let input = Input::open(&args.input, summary)?;
    let dtype = dtype.unwrap_or(Type::holding(&[input.source.dtype()]));
    with_scalar!(dtype, convert(input, &args.output, summary))
}

fn convert<T: Scalar>(input: Input, output: &Path, summary: &mut Summary) -> Result<()> {
    let (matrix, activity) = (input.describe::<T>(), format!("converting {}", input.name));
    summary.stage("convert", &activity, || input.source.convert::<T>(output))?;

    matrix.add_to(summary);
    summary.field("device", "cpu");
    summary.field("method", "convert");
    summary.conclude(Some(output));
    Ok(())
}
