//! Seeded matrices, named like `gallery:matern:8192:seed=3`.

mod dense;
mod gram;
mod networks;
mod options;
mod poisson;
mod random;
mod sparse;
mod wishart;

use std::ops::Range;

use ferrolve_core::{Csr, Dtype, Error, HostMatrix, Result, Scalar};

use self::networks::Network;
use self::options::{Options, check_order, whole, within};
use self::random::Random;
use self::sparse::Sparse;
use self::wishart::Wishart;
use crate::matrix::{Description, Matrix};
use crate::part::{BATCH_ENTRIES, Runs, Selection};

const FAMILIES: &str = "wishart:N, matern:N, dominant:N, scaled:N, condition:N:KAPPA, poisson2d:M, poisson3d:M, \
                        stencil:NXxNYxNZ, band:N:HALFWIDTH, blocks:N, mesh:N, powerlaw:N, circuit:N or \
                        powergrid:N";
const DEFAULT_NUGGET: f64 = 1e-2;
/// This bound on parameters keeps every entry finite in every type.
const LARGEST: f64 = 1e20;

enum Family {
    Wishart(Wishart),
    Matern { nugget: f64 },
    Dominant,
    Condition { kappa: f64 },
    Poisson { side: usize, dimensions: u32 },
    Sparse(Box<Sparse>),
    Network { network: Network, step: usize },
}

impl Family {
    /// The family, and the order of the matrix.
    fn parse(words: &[&str], options: &mut Options<'_>, random: Random) -> Result<(Self, usize)> {
        if let Some(sparse) = Sparse::parse(words, options, random)? {
            let n = sparse.rows;
            return Ok((Self::Sparse(Box::new(sparse)), n));
        }
        let unknown = || Error::invalid(format!("expected gallery: and then {FAMILIES}"));
        let [name, size, ref parameters @ ..] = *words else { return Err(unknown()) };
        let side: usize = whole(size, "the size")?;
        let mut nugget = || options.number("nugget", 0.0..=LARGEST, DEFAULT_NUGGET);
        Ok(match (name, parameters) {
            ("wishart" | "scaled", []) => {
                (Self::Wishart(Wishart { nugget: nugget()?, scaled: name == "scaled" }), side)
            }
            ("matern", []) => (Self::Matern { nugget: nugget()? }, side),
            ("dominant", []) => (Self::Dominant, side),
            ("condition", [kappa]) => {
                (Self::Condition { kappa: within(1.0..=LARGEST, kappa, "the condition number")? }, side)
            }
            ("poisson2d", []) => (Self::Poisson { side, dimensions: 2 }, side.saturating_pow(2)),
            ("poisson3d", []) => (Self::Poisson { side, dimensions: 3 }, side.saturating_pow(3)),
            ("circuit" | "powergrid", []) => {
                let network = if name == "circuit" { Network::Circuit } else { Network::PowerGrid };
                let step = options.take("step").map_or(Ok(0), |step| whole(step, "the step"))?;
                (Self::Network { network, step }, side)
            }
            _ => return Err(unknown()),
        })
    }
}

/// A matrix that has been named and not yet generated.
pub struct Gallery {
    family: Family,
    n: usize,
    random: Random,
}

impl Gallery {
    /// Parses what follows `gallery:`.
    pub fn parse(spec: &str) -> Result<Self> {
        let (words, mut options) = Options::split(spec);
        let random = Random::new(options.take("seed").map_or(Ok(0), |seed| whole(seed, "the seed"))?);
        let (family, n) = Family::parse(&words, &mut options, random)?;
        options.finish(words[0])?;
        check_order(n)?;
        Ok(Self { family, n, random })
    }

    pub fn describe(&self) -> Description {
        let sparse =
            matches!(self.family, Family::Poisson { .. } | Family::Sparse(_) | Family::Network { .. });
        Description { rows: self.n, cols: self.n, dtype: Dtype::F64, sparse, vector: false }
    }

    pub fn generate<T: Scalar>(&self) -> Result<Matrix<T>> {
        let Self { ref family, n, random } = *self;
        match family {
            Family::Wishart(wishart) => wishart.whole(n, random).map(Matrix::Dense),
            _ if self.describe().sparse => self.sparse_rows(0..n).map(Matrix::Sparse),
            _ => self.dense_part(&Selection::block(0..n, 0..n)).map(Matrix::Dense),
        }
    }

    pub fn dense_part<T: Scalar>(&self, part: &Selection) -> Result<HostMatrix<T>> {
        let Self { ref family, n, random } = *self;
        match *family {
            _ if part.is_empty() => part.zeros(),
            Family::Wishart(wishart) => wishart.part(part, n, random),
            Family::Matern { nugget } => dense::matern(part, random, nugget),
            Family::Dominant => dense::dominant(part, n, random),
            Family::Condition { kappa } => dense::condition(part, n, random, kappa),
            Family::Poisson { side, dimensions } => {
                let batch = BATCH_ENTRIES / poisson::row_length(dimensions);
                part.spread_batches(batch, |rows| poisson::poisson(rows, side, dimensions, random))
            }
            Family::Sparse(ref sparse) => sparse.dense_part(part, random),
            // Each batch would run through all the stamps again.
            Family::Network { network, step } => {
                part.spread_batches(part.rows.len(), |rows| network.generate(rows, n, step, random))
            }
        }
    }

    pub fn sparse_rows<T: Scalar>(&self, rows: Range<usize>) -> Result<Csr<T>> {
        let (Self { family, n, random }, runs) = (self, Runs::one(rows.clone()));
        match *family {
            _ if rows.is_empty() => Csr::from_triplets(0, *n, []),
            Family::Poisson { side, dimensions } => poisson::poisson(&runs, side, dimensions, *random),
            Family::Sparse(ref sparse) => sparse.generate(&runs, *random),
            Family::Network { network, step } => network.generate(&runs, *n, step, *random),
            Family::Wishart(_) | Family::Matern { .. } | Family::Dominant | Family::Condition { .. } => {
                dense::hermitian_rows(rows, *n, |part| self.dense_part(part))
            }
        }
    }
}
