//! `ferrolve fit`.

use ferrolve::io::Table;
use ferrolve::{Device, FitOptions, Matrix, Precision};

use crate::args::Fit;
use crate::failure::{Failure, Result};
use crate::observations::Observations;
use crate::options::note_unused;
use crate::scalar::Type;
use crate::summary::Summary;

/// A number with this many significant digits.
fn figure(value: f64, digits: usize) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if size.is_nan() => "undefined".into(),
        size @ 1e-4..1e6 => format!("{value:.*}", (digits as f64 - 1.0 - size.log10().floor()) as usize),
        _ => format!("{value:.*e}", digits - 1),
    }
}

fn coefficient_table(terms: &[String], fit: &ferrolve::Fit) -> String {
    let width = terms.iter().map(|term| term.chars().count()).max().unwrap_or(0).max("term".len());
    let row = |[term, estimate, error, t]: [&str; 4]| {
        format!("{term:width$}  {estimate:>19}  {error:>14}  {t:>10}\n")
    };
    let rows =
        terms.iter().zip(&fit.coefficients).zip(&fit.standard_errors).map(|((term, &estimate), &error)| {
            let term = term.replace(char::is_control, " ");
            row([&term, &figure(estimate, 12), &figure(error, 7), &figure(estimate / error, 4)])
        });
    row(["term", "coefficient", "standard error", "t"]) + &rows.collect::<String>()
}

pub fn run(args: &Fit, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    if dtype.is_some_and(|dtype| dtype != Type::F64) {
        note_unused("--dtype", "a fit is in f64", summary);
    }
    let table =
        summary.stage("read", &format!("reading {}", args.table.display()), || Table::open(&args.table))?;
    table.warnings().iter().for_each(|warning| summary.warn(warning));
    let Observations { response, predictors, weights, dropped } = Observations::read(&table, args, summary)?;
    let names: Vec<&str> = predictors.iter().map(|column| column.name.as_str()).collect();
    if args.degree.is_some() && names.len() > 1 {
        let message =
            format!("--degree needs one predictor; choose among {} with --predictors", names.join(", "));
        return Err(Failure::invalid(message));
    }

    let (rows, degree) = (response.values.len(), args.degree.unwrap_or(1));
    let x = Matrix::from_fn(rows, names.len(), |row, col| predictors[col].values[row])?;
    let options = FitOptions::new().degree(degree);
    let options = if args.no_intercept { options.no_intercept() } else { options };
    let options = weights.iter().fold(options, |options, weights| options.weights(&weights.values));
    let fit = summary.stage("solve", "fitting", || device.fit_with(&x, &response.values, &options))?;

    let power = |name: &str, power| if power == 1 { name.into() } else { format!("{name}^{power}") };
    let powers = names.iter().flat_map(|name| (1..=degree).map(|k| power(name, k)));
    let terms: Vec<String> =
        (!args.no_intercept).then(|| "intercept".into()).into_iter().chain(powers).collect();
    summary.append(coefficient_table(&terms, &fit));
    summary.text("table", args.table.display());
    summary.text("response", &response.name);
    summary.count("observations", fit.rank + fit.degrees_of_freedom);
    summary.field("dropped_rows", dropped);
    summary.field("dtype", "f64");
    summary.report(&fit.report, Precision::Full);
    if fit.degrees_of_freedom == 0 {
        summary.warn(
            "there are as many coefficients as observations, so the fit is exact and has no standard errors",
        );
    }
    if fit.rank < terms.len() && degree > 1 {
        summary.note("a polynomial keeps its rank longer if its predictor is centred");
    }
    summary.count("rank", fit.rank);
    summary.line(
        "R²",
        format_args!("{}{}", figure(fit.r_squared, 10), if args.no_intercept { " (uncentred)" } else { "" }),
    );
    let (deviation, freedom) = (figure(fit.residual_deviation, 10), fit.degrees_of_freedom);
    summary.line("residual deviation", format_args!("{deviation}, on {freedom} degrees of freedom"));
    summary.field("terms", terms);
    summary.field("coefficients", fit.coefficients);
    summary.field("standard_errors", fit.standard_errors);
    summary.field("r_squared", fit.r_squared);
    summary.field("residual_deviation", fit.residual_deviation);
    summary.field("degrees_of_freedom", freedom);
    summary.conclude(None);
    Ok(())
}
