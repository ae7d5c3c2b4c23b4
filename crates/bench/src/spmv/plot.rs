//! Our speed over the peer's: a bar for the mean of each class, and a dot for each of its matrices.

use std::path::Path;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::classes::title;
use super::table::geometric_mean;
use crate::Result;

const BLUE: RGBColor = RGBColor(0, 114, 178);
const FONT: (&str, u32) = ("sans-serif", 16);

pub fn draw(path: &Path, machine: &str, peer: &str, classes: &[(String, Vec<f64>)]) -> Result<()> {
    let (count, most) =
        (classes.len() as f64, classes.iter().flat_map(|class| &class.1).fold(1.0, |a, &b| b.max(a)));
    let area = SVGBackend::new(path, (820, 120 + 34 * classes.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart =
        ChartBuilder::on(&area.titled(&format!("Sparse products: {machine}"), ("sans-serif", 22))?)
            .margin(18)
            .margin_left(300)
            .x_label_area_size(45)
            .build_cartesian_2d(0.0..most * 1.05, 0.0..count)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .disable_y_mesh()
        .label_style(FONT)
        .x_label_formatter(&|speed| format!("{speed}"))
        .x_desc(format!("times the speed of {peer}, in f64 unless noted"))
        .draw()?;

    let label = TextStyle::from(FONT).pos(Pos::new(HPos::Right, VPos::Center));
    for (index, (name, speeds)) in classes.iter().enumerate() {
        let (y, mean) = (count - index as f64 - 0.5, geometric_mean(speeds.iter().copied()));
        chart.draw_series([Rectangle::new([(0.0, y - 0.35), (mean, y + 0.35)], BLUE.mix(0.45).filled())])?;
        chart.draw_series(speeds.iter().map(|&speed| Circle::new((speed, y), 3, BLUE.filled())))?;
        let (left, middle) = chart.backend_coord(&(0.0, y));
        area.draw_text(title(name), &label, (left - 55, middle))?;
        area.draw_text(&format!("{mean:.2}"), &label, (left - 8, middle))?;
    }
    chart.draw_series(LineSeries::new([(1.0, 0.0), (1.0, count)], BLACK.stroke_width(2)))?;
    Ok(area.present()?)
}
