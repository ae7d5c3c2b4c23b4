//! Among the solutions of independent equations M y = c, the one for which D⁻¹ y is shortest. D is diagonal.

use ferrolve_core::{Csr, Error, ErrorKind, Result};
use ferrolve_dense::general::largest;
use ferrolve_dense::triangular::Form;

use super::Analysis;
use super::factor::Factor;
use super::triangle;
use super::vectors::{Double, product, spectral_norm, start, subtract};

/// The factors of (M D)ᴴ, which give y = D Q R⁻ᴴ c.
pub struct ByRows<W> {
    pub factor: Factor<W>,
    pub d: Vec<f64>,
}

impl<W: Double> ByRows<W> {
    /// From Mᴴ and its analysis.
    pub fn new(analysis: &Analysis, adjoint: &Csr<W>, d: Vec<f64>) -> Result<Self> {
        let values: Vec<W> = adjoint.triplets().map(|(row, _, value)| value.times(d[row])).collect();
        let factor = Factor::new(analysis, &values, 0.0)?;
        if factor.rank() < adjoint.cols() {
            let message = "the columns differ too much in size for a solution of least norm; scale them";
            return Err(Error::new(ErrorKind::Inaccurate, message));
        }
        Ok(Self { factor, d })
    }

    pub fn solve(&self, c: &[W]) -> Vec<W> {
        self.factor.solve_adjoint(c).into_iter().zip(&self.d).map(|(z, &d)| z.times(d)).collect()
    }
}

/// A basis N of the null space, and the factors of D⁻¹ N.
pub struct NullSpace<W> {
    basis: Csr<W>,
    factor: Factor<W>,
    d: Vec<f64>,
}

impl<W: Double> NullSpace<W> {
    /// N = [−R₁₁⁻¹ R₁₂; I], without the columns of zeros in R, if it is small and well-conditioned.
    fn new(r: &Csr<W>, d: &[f64]) -> Result<Option<Self>> {
        /// The largest entry of N. So much can cancel in a projection.
        const GROWTH: f64 = 1e3;
        let (rank, mut is_used) = (r.rows(), vec![false; r.cols()]);
        r.columns().iter().for_each(|&col| is_used[col as usize] = true);
        let dead: Vec<usize> = (rank..r.cols()).filter(|&col| is_used[col]).collect();
        if dead.len() * rank > 2 * r.nnz() || 8 * dead.len() > rank {
            return Ok(None);
        }
        let mut entries = Vec::new();
        for (number, &col) in dead.iter().enumerate() {
            let of_row = |(columns, values): (&[u32], &[W])| {
                columns.binary_search(&(col as u32)).map_or(W::default(), |at| -values[at])
            };
            let top = triangle::solve(r, Form::Plain, (0..rank).map(|row| of_row(r.row(row))).collect());
            if largest(top.iter().map(|entry| entry.magnitude())) > GROWTH {
                return Ok(None);
            }
            let vector = top.into_iter().enumerate().chain([(col, W::from_f64(1.0))]);
            entries.extend(
                vector.filter(|(_, value)| *value != W::default()).map(|(row, value)| (row, number, value)),
            );
        }
        let basis = Csr::from_triplets(r.cols(), dead.len(), entries)?;
        let values: Vec<W> = basis.triplets().map(|(row, _, value)| value.times(d[row].recip())).collect();
        let factor = Factor::new(&Analysis::of(&basis, None)?, &values, 0.0)?;
        Ok((factor.rank() == dead.len()).then(|| Self { basis, factor, d: d.to_vec() }))
    }

    /// The y − N t for which ‖D⁻¹ (y − N t)‖ is least.
    fn project(&self, mut y: Vec<W>) -> Vec<W> {
        y.resize(self.d.len(), W::default());
        let t = self.factor.solve(y.iter().zip(&self.d).map(|(y, d)| y.times(d.recip())).collect());
        subtract(&mut y, W::from_f64(1.0), &product(&self.basis, Form::Plain, &t));
        y
    }
}

/// How that is done if M is a trapezoid R = [R₁₁ R₁₂].
pub enum Shortest<W> {
    /// R is square.
    Unique,
    /// R₁₁⁻¹ c is rid of its share in a small null space, which saves the fill of factoring Rᴴ.
    Projected(NullSpace<W>),
    /// A complete orthogonal decomposition.
    ByRows(ByRows<W>),
}

impl<W: Double> Shortest<W> {
    pub fn new(r: &Csr<W>, d: Vec<f64>) -> Result<Self> {
        if r.rows() == r.cols() {
            return Ok(Self::Unique);
        }
        if let Some(null_space) = NullSpace::new(r, &d)? {
            return Ok(Self::Projected(null_space));
        }
        Self::by_rows(r, d)
    }

    /// For an M of any pattern.
    pub fn by_rows(m: &Csr<W>, d: Vec<f64>) -> Result<Self> {
        let adjoint = m.adjoint()?;
        ByRows::new(&Analysis::of(&adjoint, None)?, &adjoint, d).map(Self::ByRows)
    }

    pub fn solve(&self, r: &Csr<W>, c: Vec<W>) -> Vec<W> {
        match self {
            Self::Unique => triangle::solve(r, Form::Plain, c),
            Self::Projected(null_space) => null_space.project(triangle::solve(r, Form::Plain, c)),
            Self::ByRows(by_rows) => by_rows.solve(&c),
        }
    }

    /// Estimates the least singular value of R, if D is the identity.
    pub fn least_singular(&self, r: &Csr<W>) -> f64 {
        let of_triangle = |r: &Csr<W>| triangle::least_singular(r, start(r.rows(), 0), &|_| {}).0;
        match self {
            Self::Unique => of_triangle(r),
            Self::ByRows(by_rows) => of_triangle(&by_rows.factor.r),
            Self::Projected(null_space) => {
                let mut apply = |form, x: Vec<W>| match form {
                    Form::Plain => self.solve(r, x),
                    Form::Adjoint => triangle::solve(r, form, null_space.project(x)),
                };
                spectral_norm(start(r.cols(), 0), &mut apply).0.recip()
            }
        }
    }
}
