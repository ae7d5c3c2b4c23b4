//! What `eig` and `svd` share: their bounds on the command line, and where their values go.

use std::path::Path;
use std::str::FromStr;

use ferrolve::{MatrixRef, Scalar, c64, io};

use crate::args::Spectrum;
use crate::failure::Result;
use crate::summary::Summary;
use crate::{output, plot, preview};

/// `LOW:HIGH`, of which either may be left out.
#[derive(Clone, Copy, Debug)]
pub struct Bounds<N>(pub Option<N>, pub Option<N>);

impl<N: FromStr> FromStr for Bounds<N> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (low, high) =
            text.split_once(':').ok_or("give two bounds with a colon between them, such as 0:10")?;
        let bound = |text: &str| {
            let number = Some(text.trim()).filter(|text| !text.is_empty());
            number
                .map(|number| number.parse().map_err(|_| format!("`{number}` cannot be a bound here")))
                .transpose()
        };
        Ok(Self(bound(low)?, bound(high)?))
    }
}

/// A real or complex number, whose imaginary unit is i or j.
pub fn parse_shift(text: &str) -> Result<c64, String> {
    let shift = text.trim().trim_matches(['(', ')']).to_ascii_lowercase().parse::<c64>().ok();
    shift
        .filter(|shift| shift.is_finite())
        .ok_or_else(|| "expected a finite number, such as 2.5, -1e-3 or 1+2i".into())
}

/// Writes a matrix, if a file is named for it.
pub fn write<T: Scalar>(path: Option<&Path>, matrix: MatrixRef<'_, T>, summary: &mut Summary) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    Ok(summary.stage("write", &format!("writing {}", path.display()), || io::write(path, matrix))?)
}

impl Spectrum {
    /// Refuses outputs that could not be written, among these and the files for vectors.
    pub fn check_outputs(&self, vectors: &[Option<&Path>]) -> Result<()> {
        output::check(vectors.iter().flatten().copied().chain(self.output.as_deref()))?;
        self.plot.as_deref().map_or(Ok(()), plot::check_output)
    }

    /// Writes or prints the values of a matrix, and plots them. `first` is the index of the first.
    pub fn deliver<R: Scalar + Into<f64>>(
        &self,
        what: &str,
        first: usize,
        values: &[R],
        summary: &mut Summary,
    ) -> Result<()> {
        let wide: Vec<f64> = values.iter().map(|&value| value.into()).collect();
        match &self.output {
            Some(path) => summary
                .stage("write", &format!("writing {}", path.display()), || io::write_vector(path, values))?,
            None => summary.append(preview::with_hint(what, "-o FILE writes all of them", values.into())?),
        }
        if let Some(path) = &self.plot {
            io::write_bytes(
                path,
                plot::spectrum(&self.a.display().to_string(), what, first, &wide)?.as_bytes(),
            )?;
        }
        summary.field("values", wide);
        Ok(())
    }

    /// Ends the report.
    pub fn conclude(&self, summary: &mut Summary) {
        self.plot.iter().for_each(|path| summary.text("plot", path.display()));
        summary.conclude(self.output.as_deref());
    }
}
