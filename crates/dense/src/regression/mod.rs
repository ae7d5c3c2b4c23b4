//! Linear regression in f64, to about the accuracy of the data.
//!
//! QR decides the rank. Powers, residuals and sums then have twice the precision, since rounding the powers
//! alone costs an ill-conditioned polynomial half of its digits.

mod double;

use std::iter::successors;
use std::ops::Range;

use ferrolve_core::kernels::{Buffer, Held, Norm, QrKernels};
use ferrolve_core::{Dtype, Error, ErrorKind, HostMatrix, Order, Part, Result, View};
use rayon::prelude::*;

use self::double::{Double, Triangle, dot};
use crate::general::largest;
use crate::general::scaling::normalizer;
use crate::least_squares::{self, LeftSingular, Settings, Solved, default_tolerance};

/// Up to this condition, QR's triangle gives standard errors with 13 digits.
const WELL_CONDITIONED: f64 = 1e3;
/// Each step multiplies the error by κ ε if the triangle is QR's, and otherwise by (κ ε)².
const STEPS: usize = 3;

/// Finite observations, and the terms to fit them with.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    /// A column for each.
    pub predictors: View<'a, f64>,
    /// What is to be explained.
    pub response: &'a [f64],
    /// None of them is negative.
    pub weights: Option<&'a [f64]>,
    /// Whether the first term is a constant.
    pub intercept: bool,
    /// Each predictor enters with the powers from 1 up to this.
    pub degree: usize,
}

/// The coefficients, and their statistics. What needs a degree of freedom is NaN without one.
pub struct Fitted {
    /// One for each term.
    pub coefficients: Vec<f64>,
    /// Theirs.
    pub standard_errors: Vec<f64>,
    /// Theirs.
    pub covariance: HostMatrix<f64>,
    /// The estimated deviation of an observation of weight 1.
    pub deviation: f64,
    /// The share of the response's variation that is explained.
    pub r_squared: f64,
    /// The observations that have weight, less the rank.
    pub freedom: usize,
}

impl Model<'_> {
    /// The number of coefficients.
    pub fn terms(&self) -> usize {
        self.predictors.cols().saturating_mul(self.degree).saturating_add(self.intercept.into())
    }

    /// The number of rows that have weight.
    pub fn observations(&self) -> usize {
        self.observed(0..self.response.len()).count()
    }

    /// Those among some rows.
    fn observed(&self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        rows.filter(|&row| self.weight(row) > 0.0)
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn row(&self, row: usize) -> impl Iterator<Item = Double> {
        let powers = move |col| {
            let x = Double::from(self.predictors.at(row, col));
            successors(Some(x), move |&power| Some(power * x)).take(self.degree)
        };
        self.intercept.then_some(1.0.into()).into_iter().chain((0..self.predictors.cols()).flat_map(powers))
    }

    /// Sums over the rows. `add` gets the sums, and a row's number, weight and terms times their scales.
    fn sums(
        &self,
        scales: &[f64],
        len: usize,
        add: impl Fn(&mut [Double], usize, Double, &[Double]) + Sync,
    ) -> Vec<Double> {
        /// The rows are cut the same way on any number of threads.
        const PARTS: usize = 16;
        let rows = self.response.len();
        let part = |part: usize| {
            let (mut sums, mut terms) = (vec![Double::default(); len], Vec::new());
            for row in self.observed(part * rows / PARTS..(part + 1) * rows / PARTS) {
                terms.clear();
                terms.extend(self.row(row).zip(scales).map(|(term, &scale)| term * scale.into()));
                add(&mut sums, row, self.weight(row).into(), &terms);
            }
            sums
        };
        let parts: Vec<Vec<Double>> = (0..PARTS).into_par_iter().map(part).collect();
        (0..len).map(|at| parts.iter().map(|part| part[at]).sum()).collect()
    }

    /// The lower triangle of Âᵀ W Â.
    fn gram(&self, scales: &[f64]) -> Triangle {
        let start = |i: usize| i * (i + 1) / 2;
        let sums = self.sums(scales, start(scales.len()), |sums, _, weight, terms| {
            for (i, &term) in terms.iter().enumerate() {
                let weighted = weight * term;
                sums[start(i)..start(i + 1)]
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, &other)| *sum = *sum + weighted * other);
            }
        });
        Triangle((0..scales.len()).map(|i| sums[start(i)..start(i + 1)].to_vec()).collect())
    }

    /// Âᵀ W r and rᵀ W r, for r = b − Â y with b the response times `lift`.
    fn residual(&self, scales: &[f64], lift: f64, y: &[Double]) -> (Vec<Double>, Double) {
        let mut sums = self.sums(scales, y.len() + 1, |sums, row, weight, terms| {
            let r = Double::from(self.response[row] * lift) - dot(terms, y);
            let weighted = weight * r;
            sums.iter_mut()
                .zip(terms.iter().chain([&r]))
                .for_each(|(sum, &term)| *sum = *sum + weighted * term);
        });
        let squares = sums.remove(y.len());
        (sums, squares)
    }

    /// The weighted squares of b: about its mean if there is an intercept, and otherwise about zero.
    fn variation(&self, lift: f64) -> Double {
        let pairs = || {
            self.observed(0..self.response.len())
                .map(|row| (Double::from(self.weight(row)), Double::from(self.response[row] * lift)))
        };
        let mean = pairs().map(|(w, b)| w * b).sum::<Double>() / pairs().map(|(w, _)| w).sum();
        let centre = if self.intercept { mean } else { Double::default() };
        pairs().map(|(w, b)| w * (b - centre) * (b - centre)).sum()
    }

    fn plain_solution<K: QrKernels>(
        &self,
        kernels: &K,
        left_singular: LeftSingular<f64>,
    ) -> Result<Solved<K, f64>> {
        let (rows, terms) = (self.response.len(), self.terms());
        let mut a = HostMatrix::zeros(rows, terms, Order::RowMajor)?;
        a.as_mut_slice().par_chunks_mut(terms).enumerate().for_each(|(row, to)| {
            to.iter_mut().zip(self.row(row)).for_each(|(to, term)| *to = term.rounded());
        });
        let [a, b] = [a.view(), View::column(self.response)].map(|m| kernels.upload(m, Part::All));
        let (a, b) = (a?, b?);
        if !kernels.column_norms(a.view(), None, Norm::Max)?.iter().all(|norm| norm.is_finite()) {
            let message = format!(
                "a power up to {} is too large for f64; scale the predictor, or lower the degree",
                self.degree
            );
            return Err(Error::new(ErrorKind::Inaccurate, message));
        }
        let settings = Settings {
            tolerance: default_tolerance(Dtype::F64, rows, terms),
            normal_equations: false,
            left_singular,
        };
        least_squares::solve(kernels, [a, b].map(Held::Owned), self.weights, settings)
    }

    /// Fits at least one term to at least as many observations. It also gives the solution that it started from.
    pub fn fit<K: QrKernels>(
        &self,
        kernels: &K,
        left_singular: LeftSingular<f64>,
    ) -> Result<(Fitted, Solved<K, f64>)> {
        let plain = self.plain_solution(kernels, left_singular)?;
        let (terms, scales) = (self.terms(), plain.inverse.scales());
        let lift =
            normalizer(largest(self.observed(0..self.response.len()).map(|row| self.response[row].abs())));
        let mut y: Vec<Double> =
            plain.x.as_slice().iter().zip(scales).map(|(x, scale)| (x / scale * lift).into()).collect();

        // Without full rank, the solution of least norm stays as it is.
        let l = match plain.inverse.triangle().map(|r| kernels.to_host(r)).transpose()? {
            Some(r) if plain.spectrum.condition <= WELL_CONDITIONED => Some(Triangle(
                (0..terms).map(|i| (0..=i).map(|j| r.view().at(j, i).into()).collect()).collect(),
            )),
            r => r.and_then(|_| self.gram(scales).factored()),
        };
        for l in l.iter().cycle().take(STEPS) {
            let mut step = self.residual(scales, lift, &y).0;
            l.solve(&mut step);
            y.iter_mut().zip(step).for_each(|(y, step)| *y = *y + step);
        }

        let (squares, freedom) =
            (self.residual(scales, lift, &y).1, self.observations() - plain.spectrum.rank);
        let deviation =
            if freedom == 0 { f64::NAN } else { (squares.rounded() / freedom as f64).sqrt() / lift };
        let (standard_errors, covariance) = match l {
            Some(l) => {
                let columns = (0..terms).into_par_iter().map(|j| {
                    let mut column: Vec<Double> = (0..terms).map(|i| f64::from(i == j).into()).collect();
                    l.solve(&mut column);
                    column
                });
                let (inverse, size): (Vec<_>, _) = (columns.collect(), |i: usize| scales[i] * deviation);
                let entry = |i: usize, j: usize| inverse[i.min(j)][i.max(j)].rounded();
                let errors = (0..terms).map(|i| entry(i, i).sqrt() * size(i)).collect();
                (errors, HostMatrix::from_fn(terms, terms, |i, j| entry(i, j) * (size(i) * size(j)))?)
            }
            None => {
                let covariance = kernels.to_host(plain.inverse.covariance(kernels, deviation)?.view())?;
                (plain.inverse.standard_errors(kernels, deviation)?, covariance)
            }
        };
        let coefficients = y.iter().zip(scales).map(|(y, scale)| y.rounded() / lift * scale).collect();
        let r_squared = (Double::from(1.0) - squares / self.variation(lift)).rounded();
        Ok((Fitted { coefficients, standard_errors, covariance, deviation, r_squared, freedom }, plain))
    }
}
