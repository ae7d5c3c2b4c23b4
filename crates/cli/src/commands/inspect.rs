//! `ferrolve inspect`.

use std::fmt::Write;

use ferrolve::sparse::{Estimate, Features, Format, Inspection, inspect};
use ferrolve::tuning::Profile;
use ferrolve::{Device, Scalar, io};
use serde_json::{Map, Value, json};

use crate::args::Inspect;
use crate::failure::Result;
use crate::input::Input;
use crate::plot;
use crate::scalar::{Type, with_scalar};
use crate::summary::{Summary, brief_time};

pub fn run(args: &Inspect, device: &Device, dtype: Option<Type>, summary: &mut Summary) -> Result<()> {
    args.plot.iter().try_for_each(|path| plot::check_output(path))?;
    let a = Input::open(&args.a, summary)?;
    with_scalar!(dtype.unwrap_or(Type::holding(&[a.source.dtype()])), look(args, device, a, summary))
}

fn look<T: Scalar>(args: &Inspect, device: &Device, a: Input, summary: &mut Summary) -> Result<()> {
    let (matrix, name) = (a.describe::<T>(), a.name.clone());
    let a = a.read_sparse::<T>(summary)?;
    let Inspection { device, features, candidates, format: choice, reason, warnings, .. } =
        summary.stage("inspect", "analysing", || inspect(device, &a, &Profile::user()))?;
    if let Some(path) = &args.plot {
        summary.stage("write", "drawing", || {
            Result::<()>::Ok(io::write_bytes(path, plot::sparsity(&name, &a)?)?)
        })?;
    }

    matrix.add_to(summary);
    summary.count("nnz", features.nnz);
    add_features(&features, summary);
    summary.text("device", device);
    summary.field("method", "inspect");
    summary.choice(choice, reason);
    add_candidates(&candidates, choice, summary);
    warnings.iter().for_each(|warning| summary.warn(warning));
    summary.conclude(args.plot.as_deref());
    Ok(())
}

fn add_features(features: &Features, summary: &mut Summary) {
    let Features { row_mean, row_deviation, longest_row, lined_up, .. } = *features;
    summary.line("entries a row", format_args!("{row_mean:.1} ± {row_deviation:.1}, at most {longest_row}"));
    summary.line(
        "lined up",
        format_args!("{:.0}% of the entries share a diagonal with neighbouring rows", 100.0 * lined_up),
    );
    let mut fields = Map::new();
    let mut add = |more: Value| fields.extend(more.as_object().cloned().unwrap_or_default());
    add(
        json!({ "row_mean": row_mean, "row_deviation": row_deviation, "longest_row": longest_row, "lined_up": lined_up }),
    );
    if let Some(found) = &features.diagonal {
        let (percent, reach) = (100.0 * found.fill, found.largest_offset);
        summary.line(
            "diagonals",
            format_args!("{}, {percent:.1}% full, up to {reach} from the main one", found.diagonals),
        );
        summary.line("entries a diagonal", format_args!("{:.1} ± {:.1}", found.mean, found.variance.sqrt()));
        summary.line("scatter points", found.scatter_points);
        summary.line("symmetric", if found.symmetric { "yes" } else { "no" });
        summary.line(
            "distinct rows",
            found.distinct_rows.map_or("too many for a dictionary".into(), |rows| rows.to_string()),
        );
        add(json!({
            "diagonals": found.diagonals, "diagonal_fill": found.fill, "largest_offset": reach,
            "diagonal_mean": found.mean, "diagonal_variance": found.variance, "scatter_points": found.scatter_points,
            "symmetric": found.symmetric, "distinct_rows": found.distinct_rows,
        }));
    }
    summary.field("features", fields);
}

fn add_candidates(
    candidates: &[(Format, ferrolve::Result<Estimate>)],
    choice: Format,
    summary: &mut Summary,
) {
    let (mut table, mut entries) =
        (format!("  {:16} {:>14} {:>10}\n", "format", "bytes", "predicted"), Vec::new());
    for (format, estimate) in candidates {
        let (cells, entry) = match estimate {
            Ok(Estimate { bytes, seconds, .. }) => (
                format!("{bytes:14} {:>10}", brief_time(*seconds)),
                json!({ "format": format.name(), "bytes": bytes, "seconds": seconds }),
            ),
            Err(why) => {
                let why = why.to_string();
                let cause = why.split_once(": ").map_or(&*why, |(_, cause)| cause);
                (format!("refused: {cause}"), json!({ "format": format.name(), "refusal": cause }))
            }
        };
        let _ = writeln!(table, "{} {format:16} {cells}", if *format == choice { '*' } else { ' ' });
        entries.push(entry);
    }
    summary.append(table);
    summary.field("candidates", entries);
}
