//! The columns of a table that a regression uses, without the rows that have gaps in them.

use ferrolve::ErrorKind;
use ferrolve::io::Table;

use crate::args::Fit;
use crate::failure::{Failure, Result};
use crate::summary::Summary;

/// The lines that a warning lists.
const LISTED: usize = 5;

pub struct Column {
    pub name: String,
    pub values: Vec<f64>,
}

pub struct Observations {
    pub response: Column,
    pub predictors: Vec<Column>,
    pub weights: Option<Column>,
    pub dropped: usize,
}

fn name(table: &Table, col: usize) -> String {
    table.name(col).map_or_else(|| format!("column {}", col + 1), String::from)
}

/// The column of this name, or else of this number, counted from 1.
fn position(table: &Table, name: &str) -> Result<usize> {
    let numbered = name.trim().parse::<usize>().ok().filter(|number| (1..=table.cols()).contains(number));
    table.position(name.trim()).or_else(|error| numbered.map(|number| number - 1).ok_or(error.into()))
}

/// Every other column of numbers. In a table with names, one that has none, or pandas' stand-in, is an index.
fn default_predictors(table: &Table, taken: &[usize], summary: &mut Summary) -> Vec<usize> {
    let has_names = (0..table.cols()).any(|col| table.name(col).is_some());
    let (used, unused): (Vec<_>, Vec<_>) =
        (0..table.cols()).filter(|col| !taken.contains(col)).partition(|&col| {
            table.is_numeric(col) && table.name(col).map_or(!has_names, |name| name != "Unnamed: 0")
        });
    if !unused.is_empty() {
        let names: Vec<_> = unused.iter().map(|&col| format!("{:?}", name(table, col))).collect();
        summary.note(format_args!("left out, for having no name or mostly no numbers: {}", names.join(", ")));
    }
    used
}

impl Observations {
    pub fn read(table: &Table, args: &Fit, summary: &mut Summary) -> Result<Self> {
        let file = args.table.display();
        let mut used = vec![position(table, &args.response)?];
        used.extend(args.weights.as_deref().map(|name| position(table, name)).transpose()?);
        let predictors = match &args.predictors {
            // A name may have a comma in it.
            Some(names) if table.position(names).is_ok() => vec![table.position(names)?],
            Some(names) => names.split(',').map(|name| position(table, name)).collect::<Result<_>>()?,
            None => default_predictors(table, &used, summary),
        };
        if predictors.is_empty() {
            return Err(Failure::invalid(format!(
                "{file}: no other column has numbers; name the predictors with --predictors"
            )));
        }
        if predictors.contains(&used[0]) {
            return Err(Failure::invalid(format!(
                "{:?} is both the response and a predictor",
                name(table, used[0])
            )));
        }
        let first_predictor = used.len();
        used.extend(predictors);

        let cells = used
            .iter()
            .map(|&col| table.column_with_gaps::<f64>(col))
            .collect::<ferrolve::Result<Vec<_>>>()?;
        let (kept, dropped): (Vec<_>, Vec<_>) =
            (0..table.rows()).partition(|&row| cells.iter().all(|column| column[row].is_some()));
        if !dropped.is_empty() {
            let lines: Vec<_> = dropped
                .iter()
                .take(LISTED)
                .flat_map(|&row| table.line(row))
                .map(|line| line.to_string())
                .collect();
            let [rows, were, line] =
                if dropped.len() == 1 { ["row", "was", "line"] } else { ["rows", "were", "lines"] };
            let more = if dropped.len() > LISTED { ", ..." } else { "" };
            summary.warn(format_args!(
                "{file}: {} {rows} with an empty cell {were} dropped ({line} {}{more})",
                dropped.len(),
                lines.join(", ")
            ));
        }

        let column = |at: usize, least: f64| {
            let (name, values) =
                (name(table, used[at]), kept.iter().flat_map(|&row| cells[at][row]).collect::<Vec<_>>());
            let Some(bad) = values.iter().position(|value| !(least..=f64::MAX).contains(value)) else {
                return Ok(Column { name, values });
            };
            let (kind, cause) = if values[bad].is_finite() {
                (ErrorKind::InvalidArgument, "a weight cannot be negative")
            } else {
                (ErrorKind::NotFinite, "the value is not finite")
            };
            let line = table.line(kept[bad]).unwrap_or_default();
            Err(Failure::new(kind, format!("{file}: column {name:?}: line {line}: {cause}")))
        };
        Ok(Self {
            response: column(0, f64::MIN)?,
            predictors: (first_predictor..used.len())
                .map(|at| column(at, f64::MIN))
                .collect::<Result<_>>()?,
            weights: args.weights.is_some().then(|| column(1, 0.0)).transpose()?,
            dropped: dropped.len(),
        })
    }
}
