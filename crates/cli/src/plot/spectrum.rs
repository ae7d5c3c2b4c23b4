//! Eigenvalues or singular values as a picture: on a linear scale, beside their sizes on a logarithmic one.

use std::ops::Range;

use plotters::prelude::*;

use super::{Area, Drawn, FONT, INK, frame, page};
use crate::failure::Result;

/// Of more values than this, an even sample is drawn. They are in order, so no feature is lost.
const MOST_POINTS: usize = 1000;

/// Draws points with their indices, between heights that `label` turns into text.
fn draw(
    area: &Area<'_>,
    title: &str,
    indices: Range<usize>,
    points: &[(usize, f64)],
    label: &dyn Fn(&f64) -> String,
) -> Drawn {
    let heights = || points.iter().map(|point| point.1);
    let (low, high) = (heights().reduce(f64::min).unwrap_or(0.0), heights().reduce(f64::max).unwrap_or(0.0));
    let margin = if high - low > 1e-3 { (high - low) / 20.0 } else { 0.5 };
    let across = indices.start as i64 - 1..indices.end as i64;
    let mut chart = frame(area, title).build_cartesian_2d(across, low - margin..high + margin)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).x_labels(6).y_labels(8).y_label_formatter(label);
    mesh.label_style((FONT, 15)).x_desc("index").draw()?;
    let radius = if points.len() <= 100 { 3 } else { 2 };
    chart.draw_series(
        points.iter().map(|&(index, height)| Circle::new((index as i64, height), radius, INK.filled())),
    )?;
    Ok(())
}

/// The text of an SVG file. `first` is the index of the first value, and `what` says what they are.
pub fn spectrum(name: &str, what: &str, first: usize, values: &[f64]) -> Result<String> {
    let (indices, step) = (first..first + values.len(), values.len().div_ceil(MOST_POINTS));
    let sample = || {
        indices
            .clone()
            .zip(values)
            .filter(|(index, _)| (index - first).is_multiple_of(step) || index + 1 == indices.end)
    };
    // Heights are in units of a power of ten, which keeps the chart's arithmetic within range.
    let unit = 10f64.powi(
        values.iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs())).log10().ceil() as i32 - 1,
    );
    let linear: Vec<_> = sample().map(|(index, value)| (index, value / unit)).collect();
    let sizes: Vec<_> = sample()
        .filter(|(_, value)| **value != 0.0)
        .map(|(index, value)| (index, value.abs().log10()))
        .collect();
    page(&format!("{name}: {} {what}", values.len()), &|left, right| {
        draw(left, "Values", indices.clone(), &linear, &|height| format!("{:.2e}", height * unit))?;
        draw(right, "Sizes, on a logarithmic scale", indices.clone(), &sizes, &|height| {
            format!("{:.1e}", 10f64.powf(*height))
        })
    })
}
