//! Seeded Hermitian positive definite matrices, named like `gallery:matern:8192:seed=3`.

mod dense;
mod poisson;
mod random;
mod wishart;

use std::str::FromStr;

use ferrolve_core::{Dtype, Error, Result, Scalar};

use self::random::Random;
use crate::matrix::{Description, Matrix};

const FAMILIES: &str =
    "wishart:N, matern:N, dominant:N, scaled:N, condition:N:KAPPA, poisson2d:M or poisson3d:M";
const DEFAULT_NUGGET: f64 = 1e-2;

#[derive(Clone, Copy)]
enum Family {
    Wishart { nugget: f64 },
    Scaled { nugget: f64 },
    Matern { nugget: f64 },
    Dominant,
    Condition { kappa: f64 },
    Poisson { side: usize, dimensions: u32 },
}

/// A matrix that has been named and not yet generated.
pub struct Gallery {
    family: Family,
    n: usize,
    seed: u64,
}

impl Gallery {
    /// Parses what follows `gallery:`.
    pub fn parse(spec: &str) -> Result<Self> {
        let (options, words): (Vec<&str>, Vec<&str>) = spec.split(':').partition(|word| word.contains('='));
        let (mut seed, mut nugget) = (0, None);
        for option in options {
            match option.split_once('=') {
                Some(("seed", value)) => seed = whole(value, "the seed")?,
                Some(("nugget", value)) => nugget = Some(at_least(0.0, value, "the nugget")?),
                _ => return Err(Error::invalid(format!("{option:?} is neither seed=S nor nugget=X"))),
            }
        }
        let unknown = || Error::invalid(format!("expected gallery: and then {FAMILIES}"));
        let [name, size, ref parameters @ ..] = words[..] else { return Err(unknown()) };
        let side: usize = whole(size, "the size")?;
        let mut take_nugget = || nugget.take().unwrap_or(DEFAULT_NUGGET);
        let family = match (name, parameters) {
            ("wishart", []) => Family::Wishart { nugget: take_nugget() },
            ("scaled", []) => Family::Scaled { nugget: take_nugget() },
            ("matern", []) => Family::Matern { nugget: take_nugget() },
            ("dominant", []) => Family::Dominant,
            ("condition", [kappa]) => {
                Family::Condition { kappa: at_least(1.0, kappa, "the condition number")? }
            }
            ("poisson2d", []) => Family::Poisson { side, dimensions: 2 },
            ("poisson3d", []) => Family::Poisson { side, dimensions: 3 },
            _ => return Err(unknown()),
        };
        if nugget.is_some() {
            return Err(Error::invalid("only wishart, scaled and matern take a nugget"));
        }
        let n = if let Family::Poisson { dimensions, .. } = family {
            side.saturating_pow(dimensions)
        } else {
            side
        };
        u32::try_from(n)
            .map_err(|_| Error::invalid(format!("the matrix would have over {} rows", u32::MAX)))?;
        Ok(Self { family, n, seed })
    }

    pub fn describe(&self) -> Description {
        let sparse = matches!(self.family, Family::Poisson { .. });
        Description { rows: self.n, cols: self.n, dtype: Dtype::F64, sparse, vector: false }
    }

    pub fn generate<T: Scalar>(self) -> Result<Matrix<T>> {
        let (n, random) = (self.n, Random::new(self.seed));
        let dense = match self.family {
            Family::Wishart { nugget } => wishart::wishart(n, random, nugget),
            Family::Scaled { nugget } => wishart::scaled(n, random, nugget),
            Family::Matern { nugget } => dense::matern(n, random, nugget),
            Family::Dominant => dense::dominant(n, random),
            Family::Condition { kappa } => dense::condition(n, random, kappa),
            Family::Poisson { side, dimensions } => {
                return poisson::poisson(side, dimensions, random).map(Matrix::Sparse);
            }
        };
        dense.map(Matrix::Dense)
    }
}

fn whole<N: FromStr>(word: &str, what: &str) -> Result<N> {
    word.parse().map_err(|_| Error::invalid(format!("{what} must be a whole number, not {word:?}")))
}

/// The upper bound keeps every entry finite in every type.
fn at_least(least: f64, word: &str, what: &str) -> Result<f64> {
    const MOST: f64 = 1e20;
    let number = word.parse().ok().filter(|number| (least..=MOST).contains(number));
    number.ok_or_else(|| {
        Error::invalid(format!("{what} must be a number from {least} to {MOST:e}, not {word:?}"))
    })
}
