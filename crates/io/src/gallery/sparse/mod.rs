//! The sparse families that are likenesses of matrices from applications, and their options.

mod assemble;
mod graphs;
mod holes;
mod numbering;
mod stencil;

use ferrolve_core::{Csr, Error, HostMatrix, Result, Scalar};

use self::assemble::{Assembly, Extras, Shape, Values};
use self::graphs::{Band, Blocks, Mesh, PowerLaw};
use self::stencil::Stencil;
use super::options::{Options, whole};
use super::random::Random;
use crate::part::{BATCH_ENTRIES, Runs, Selection};

enum Family {
    Stencil(Stencil),
    Band { half_width: usize, fill: f64 },
    Blocks { size: usize, degree: usize },
    Mesh { degree: usize },
    PowerLaw { degree: usize },
}

/// A member of one of these families that has been named and not yet generated.
pub struct Sparse {
    family: Family,
    pub rows: usize,
    values: Values,
    extras: Extras,
}

impl Sparse {
    /// `None` if the words name none of these families.
    pub fn parse(words: &[&str], options: &mut Options<'_>, random: Random) -> Result<Option<Self>> {
        let family = match *words {
            ["stencil", dimensions] => {
                Family::Stencil(Stencil::parse(dimensions, options, random.stream(0))?)
            }
            ["band", _, half_width] => Family::Band {
                half_width: whole(half_width, "the half-width")?,
                fill: options.number("fill", 0.01..=1.0, 1.0)?,
            },
            ["blocks", _] => Family::Blocks {
                size: options.number("size", 1..=64, 5)?,
                degree: options.number("degree", 3..=99, 7)?,
            },
            ["mesh", _] => Family::Mesh { degree: options.number("degree", 1..=125, 15)? },
            ["powerlaw", _] => Family::PowerLaw { degree: options.number("degree", 1..=1000, 12)? },
            _ => return Ok(None),
        };
        let rows = match &family {
            Family::Stencil(stencil) => stencil.rows(),
            _ => whole(words[1], "the size")?,
        };
        let values = match options.take("values").unwrap_or("varying") {
            "varying" => Values::Varying,
            "symmetric" => Values::Symmetric,
            "constant" => Values::Constant,
            "piecewise" => Values::Piecewise,
            other => {
                let known = "varying, symmetric, constant or piecewise";
                return Err(Error::invalid(format!("values must be {known}, not {other:?}")));
            }
        };
        if values == Values::Symmetric && matches!(family, Family::PowerLaw { .. }) {
            return Err(Error::invalid("powerlaw is a directed graph, and cannot be symmetric"));
        }
        let extras = Extras {
            scatter: options.number("scatter", 0.0..=4.0, 0.0)?,
            dense_rows: options.number("dense-rows", 0..=1000, 0)?,
        };
        Ok(Some(Self { family, rows, values, extras }))
    }

    pub fn generate<T: Scalar>(&self, rows: &Runs, random: Random) -> Result<Csr<T>> {
        // Shapes keep tables, so the size is checked before there is one.
        assemble::check_size::<T>(rows.len(), self.rows, self.row_length())?;
        self.assembly(rows, random)?.assemble(rows)
    }

    pub fn dense_part<T: Scalar>(&self, part: &Selection, random: Random) -> Result<HostMatrix<T>> {
        let assembly = self.assembly(&part.rows, random)?;
        let batch = (BATCH_ENTRIES as f64 / self.row_length()).ceil() as usize;
        part.spread_batches(batch, |rows| assembly.assemble(rows))
    }

    /// The entries in a typical row.
    fn row_length(&self) -> f64 {
        let nominal = match self.family {
            Family::Stencil(ref stencil) => stencil.row_length() as f64,
            Family::Band { half_width, fill } => 1.0 + 2.0 * half_width as f64 * fill,
            Family::Blocks { size, degree } => (size * degree) as f64,
            Family::Mesh { degree } | Family::PowerLaw { degree } => degree as f64,
        };
        nominal.min(self.rows as f64) + self.extras.row_length()
    }

    /// What it takes to assemble any of these rows.
    fn assembly(&self, rows: &Runs, random: Random) -> Result<Assembly<'_>> {
        Assembly::new(
            rows,
            self.rows,
            self.shape(rows, random.stream(0))?,
            self.extras,
            self.values,
            random.stream(1),
        )
    }

    fn shape(&self, rows: &Runs, random: Random) -> Result<Box<dyn Shape + '_>> {
        let n = self.rows;
        Ok(match self.family {
            Family::Stencil(ref stencil) => Box::new(stencil.numbered(rows.first())?),
            Family::Band { half_width, fill } => Box::new(Band::new(rows, n, half_width, fill, random)?),
            Family::Blocks { size, degree } => Box::new(Blocks::new(n, size, degree, random)),
            Family::Mesh { degree } => Box::new(Mesh::new(n, degree, random)),
            Family::PowerLaw { degree } => Box::new(PowerLaw { rows: n, degree, random }),
        })
    }
}
