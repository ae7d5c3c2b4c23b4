//! Speed against order, for the plain factorizations of the first task and their peers.

use std::path::Path;

use plotters::prelude::*;

use crate::Result;
use crate::cholesky::case::Task;
use crate::cholesky::table::Row;

const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

pub fn draw(path: &Path, machine: &str, rows: &[Row]) -> Result<()> {
    // Odd orders are there to be compared with their neighbours, on which they would lie.
    let task = rows.iter().map(|row| row.case.task).find(|task| matches!(task, Task::Factor | Task::Host));
    let is_plain = |row: &&Row| {
        row.case.name.split(':').count() == 3 && Some(row.case.task) == task && row.case.n.is_multiple_of(2)
    };
    let mut rows: Vec<&Row> = rows.iter().filter(is_plain).collect();
    let key = |row: &Row| row.case.dtype as u8;
    rows.sort_by_key(|row| (key(row), row.case.n));
    let curves: Vec<_> = rows.chunk_by(|a, b| key(a) == key(b)).filter(|curve| curve.len() > 1).collect();

    let orders = || curves.iter().copied().flatten().map(|row| row.case.n as f64);
    let (Some(least), Some(most)) = (orders().reduce(f64::min), orders().reduce(f64::max)) else {
        return Err("a plot needs one factorization, without options, at two or more orders".into());
    };
    let top =
        rows.iter().flat_map(|row| [row.ours, row.peer].map(|side| row.teraflops(side))).fold(0.0, f64::max);

    let area = SVGBackend::new(path, (820, 460)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(format!("Cholesky: {machine}"), ("sans-serif", 22))
        .margin(18)
        .x_label_area_size(45)
        .y_label_area_size(60)
        .build_cartesian_2d((least / 1.1..most * 1.1).log_scale().base(2.0), 0.0..top * 1.05)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 16))
        .x_label_formatter(&|n| format!("{n:.0}"))
        .x_desc("order n")
        .y_desc("TFLOP/s")
        .draw()?;

    for (curve, colour) in curves.iter().zip(COLOURS.iter().cycle()) {
        for ours in [true, false] {
            let style = if ours { colour.stroke_width(3) } else { colour.mix(0.45).stroke_width(2) };
            let points = curve
                .iter()
                .map(|row| (row.case.n as f64, row.teraflops(if ours { row.ours } else { row.peer })));
            chart
                .draw_series(LineSeries::new(points, style.filled()).point_size(3))?
                .label(format!(
                    "{} {}",
                    if ours { "Ferrolve" } else { curve[0].peer_name },
                    curve[0].case.dtype
                ))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 22, y)], style));
        }
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(area.present()?)
}
