//! A sparse matrix as a picture: where its entries lie, beside how many each diagonal has.

use ferrolve::{Scalar, SparseMatrix};
use plotters::prelude::*;

use super::{Area, Drawn, FONT, INK, frame, page};
use crate::failure::Result;

/// The most cells along a side of the pattern, and the most bars, so the file's size has a bound.
const CELLS: usize = 200;

/// Entries counted in square cells, and in runs of diagonals.
struct Counts {
    shape: (usize, usize),
    side: usize,
    cells: Vec<[u64; CELLS]>,
    first_offset: i64,
    diagonals_a_bar: i64,
    bars: Vec<u64>,
}

impl Counts {
    fn of<T: Scalar>(a: &SparseMatrix<T>) -> Self {
        let offsets = a.triplets().map(|(row, col, _)| col as i64 - row as i64);
        let (least, most) =
            offsets.fold((0, 0), |(least, most), offset| (offset.min(least), offset.max(most)));
        let (side, width) =
            (a.rows().max(a.cols()).div_ceil(CELLS).max(1), (most - least) / CELLS as i64 + 1);
        let (mut cells, mut bars) = (vec![[0; CELLS]; CELLS], vec![0; ((most - least) / width + 1) as usize]);
        for (row, col, _) in a.triplets() {
            cells[row / side][col / side] += 1;
            bars[((col as i64 - row as i64 - least) / width) as usize] += 1;
        }
        Self { shape: (a.rows(), a.cols()), side, cells, first_offset: least, diagonals_a_bar: width, bars }
    }

    fn draw_pattern(&self, area: &Area<'_>) -> Drawn {
        let (rows, cols) = (self.shape.0.max(1) as i64, self.shape.1.max(1) as i64);
        let mut chart = frame(area, "Entries").build_cartesian_2d(0..cols, -rows..0)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().x_labels(5).y_labels(5).y_label_formatter(&|row| (-row).to_string());
        mesh.label_style((FONT, 15)).x_desc("column").y_desc("row").draw()?;
        let fullest = self.cells.iter().flatten().copied().max().unwrap_or(0);
        let cell = |(at, &count): (usize, &u64)| {
            let [top, left, side] =
                [at / CELLS * self.side, at % CELLS * self.side, self.side].map(|n| n as i64);
            let shade = 0.25 + 0.75 * (count as f64).ln_1p() / (fullest as f64).ln_1p();
            Rectangle::new([(left, -top), (left + side, -top - side)], INK.mix(shade).filled())
        };
        chart.draw_series(
            self.cells.iter().flatten().enumerate().filter(|(_, count)| **count > 0).map(cell),
        )?;
        Ok(())
    }

    /// The scale is logarithmic, or scatter points would not show beside full diagonals.
    fn draw_histogram(&self, area: &Area<'_>) -> Drawn {
        const FLOOR: f64 = 0.5;
        let edge = |bar: usize| (self.first_offset + bar as i64 * self.diagonals_a_bar) as f64 - 0.5;
        let (top, margin) = (self.bars.iter().copied().max().unwrap_or(0), 2.0 * self.diagonals_a_bar as f64);
        let title = match self.diagonals_a_bar {
            1 => "Entries on each diagonal".into(),
            run => format!("Entries on each run of {run} diagonals"),
        };
        let (across, up) = (edge(0) - margin..edge(self.bars.len()) + margin, FLOOR..2.0 * top.max(5) as f64);
        let mut chart = frame(area, &title).build_cartesian_2d(across, up.log_scale())?;
        let (mut mesh, whole) = (chart.configure_mesh(), |value: &f64| format!("{value:.0}"));
        mesh.max_light_lines(0)
            .disable_x_mesh()
            .x_labels(5)
            .x_label_formatter(&whole)
            .y_label_formatter(&whole);
        mesh.label_style((FONT, 15)).x_desc("offset (column − row)").draw()?;
        let bar = |(bar, &count): (usize, &u64)| {
            Rectangle::new([(edge(bar), FLOOR), (edge(bar + 1), count as f64)], INK.filled())
        };
        chart.draw_series(self.bars.iter().enumerate().filter(|(_, count)| **count > 0).map(bar))?;
        Ok(())
    }
}

/// The text of an SVG file.
pub fn sparsity<T: Scalar>(name: &str, a: &SparseMatrix<T>) -> Result<String> {
    let (title, counts) =
        (format!("{name}: {} x {}, {} entries", a.rows(), a.cols(), a.nnz()), Counts::of(a));
    page(&title, &|left, right| counts.draw_pattern(left).and_then(|()| counts.draw_histogram(right)))
}
