//! Seeded matrices, named like `gallery:matern:8192:seed=3`.

mod dense;
mod networks;
mod options;
mod poisson;
mod random;
mod sparse;
mod wishart;

use ferrolve_core::{Dtype, Error, Result, Scalar};

use self::networks::Network;
use self::options::{Options, check_order, whole, within};
use self::random::Random;
use self::sparse::Sparse;
use crate::matrix::{Description, Matrix};

const FAMILIES: &str = "wishart:N, matern:N, dominant:N, scaled:N, condition:N:KAPPA, poisson2d:M, poisson3d:M, \
                        stencil:NXxNYxNZ, band:N:HALFWIDTH, blocks:N, mesh:N, powerlaw:N, circuit:N or \
                        powergrid:N";
const DEFAULT_NUGGET: f64 = 1e-2;
/// This bound on parameters keeps every entry finite in every type.
const LARGEST: f64 = 1e20;

enum Family {
    Wishart { nugget: f64 },
    Scaled { nugget: f64 },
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
            ("wishart", []) => (Self::Wishart { nugget: nugget()? }, side),
            ("scaled", []) => (Self::Scaled { nugget: nugget()? }, side),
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

    pub fn generate<T: Scalar>(self) -> Result<Matrix<T>> {
        let Self { family, n, random } = self;
        let dense = match family {
            Family::Wishart { nugget } => wishart::wishart(n, random, nugget),
            Family::Scaled { nugget } => wishart::scaled(n, random, nugget),
            Family::Matern { nugget } => dense::matern(n, random, nugget),
            Family::Dominant => dense::dominant(n, random),
            Family::Condition { kappa } => dense::condition(n, random, kappa),
            Family::Poisson { side, dimensions } => {
                return poisson::poisson(side, dimensions, random).map(Matrix::Sparse);
            }
            Family::Sparse(sparse) => return sparse.generate(random).map(Matrix::Sparse),
            Family::Network { network, step } => {
                return network.generate(n, step, random).map(Matrix::Sparse);
            }
        };
        dense.map(Matrix::Dense)
    }
}
