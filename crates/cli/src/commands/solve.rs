//! `ferrolve solve`.

use ferrolve::{Device, Scalar, Solution, io};

use crate::args::Solve;
use crate::columns::Form;
use crate::failure::Result;
use crate::input::Input;
use crate::scalar::{Type, with_scalar};
use crate::summary::Summary;
use crate::{ones, options};

/// A and B, with shapes that fit.
struct System {
    a: Input,
    b: Option<Input>,
    form: Form,
}

pub fn run(args: &Solve, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.output.iter().try_for_each(io::check_output)?;
    let a = Input::open_square(&args.a, &args.factoring, summary)?;
    let b = args.b.as_deref().map(|b| Input::open(b, summary)).transpose()?;
    let form = Form::of_right_hand_side(b.as_ref(), a.source.rows())?;
    let stored = [&a, b.as_ref().unwrap_or(&a)].map(|input| input.source.dtype());
    with_scalar!(dtype.unwrap_or(Type::holding(&stored)), solve(args, device, System { a, b, form }, summary))
}

fn solve<T: Scalar>(args: &Solve, device: &Device, system: System, summary: &mut Summary) -> Result<()> {
    let System { a, b, form } = system;
    let (matrix, b_name) = (a.describe::<T>(), b.as_ref().map(|b| b.name.clone()));
    // B is the smaller, so a fault in it is found sooner this way round.
    let b = b.map(|b| b.read::<T>(summary)).transpose()?;
    let a = a.read_square::<T>(args.factoring.triangle, summary)?;
    let b = b.map_or_else(|| summary.stage("read", "forming A·1", || ones::right_hand_side(&a)), Ok)?;
    let b = form.columns(&b);

    let Solution { x, report, .. } = summary
        .stage("solve", "solving", || device.solve_with(&a, b, &options::for_solve(args)))
        .map_err(|error| matrix.explain(error))?;
    let forward_error = b_name.is_none().then(|| ones::error(&x)).transpose()?;

    form.deliver("solution", &x, args.output.as_deref(), summary)?;

    matrix.add_to(summary);
    let b_name = b_name.as_deref().unwrap_or("A·1");
    summary.line("right-hand side", format_args!("{b_name}, {} x {}", b.rows(), b.cols()));
    summary.field("right_hand_sides", b.cols());
    args.factoring.report(&report, summary);
    options::note_unused_refinement(args, T::DTYPE, report.method, summary);
    summary.errors(report.backward_error, forward_error);
    summary.conclude(args.output.as_deref());
    Ok(())
}
