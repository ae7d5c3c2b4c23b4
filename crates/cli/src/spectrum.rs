//! What `eig` and `svd` share: where their values go.

use std::path::Path;

use ferrolve::{MatrixRef, Scalar, io};

use crate::args::Spectrum;
use crate::failure::Result;
use crate::summary::Summary;
use crate::{output, plot, preview};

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
