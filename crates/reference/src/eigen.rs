//! The twins of the eigensolver's kernels. They work on whole matrices, in the widest type.

use std::ops::Range;

use ferrolve_core::kernels::{
    EigenKernels, EigenSizes, JacobiKernels, MergeColumn, MergeRow, Outcome, Pole, Root, Tridiagonal,
};
use ferrolve_core::{Dtype, HostMatrix, Items, ItemsMut, Result, Scalar, View, ViewMut, c64};

use crate::Reference;

/// M = (I − τ v vᴴ) M, for a v that begins at this row.
fn reflect(mut m: ViewMut<'_, c64>, top: usize, tau: c64, v: &[c64]) {
    for j in 0..m.cols() {
        let weight = tau * (top..).zip(v).map(|(i, v)| v.conj() * m[(i, j)]).sum::<c64>();
        (top..).zip(v).for_each(|(i, v)| m[(i, j)] -= v * weight);
    }
}

/// The τ and v of the reflector that leaves x real, and zero but for its first entry.
fn reflector(x: &[c64]) -> (c64, Vec<c64>) {
    let beta = -x.iter().map(|x| x.norm()).fold(0.0, f64::hypot).copysign(x[0].re);
    if beta.abs() < 1e-140 {
        return (c64::ZERO, vec![c64::ONE; x.len()]);
    }
    (
        (beta - x[0]) / beta,
        [c64::ONE].into_iter().chain(x[1..].iter().map(|rest| rest / (x[0] - beta))).collect(),
    )
}

/// The Hermitian matrix with this many subdiagonals of a lower triangle.
fn hermitian<T: Scalar>(a: View<'_, T>, band: usize) -> Result<HostMatrix<c64>> {
    HostMatrix::from_fn(a.rows(), a.rows(), |i, j| match i.abs_diff(j) {
        0 => a.at(i, i).to_c64().re.into(),
        distance if distance > band => c64::ZERO,
        _ => if i > j { a } else { a.adjoint() }.at(i, j).to_c64(),
    })
}

fn identity(n: usize) -> Result<HostMatrix<c64>> {
    HostMatrix::from_fn(n, n, |i, j| f64::from(i == j).into())
}

/// The root above the first of the `later` poles.
fn root(poles: &[Pole], later: &[Pole]) -> (f64, f64) {
    let is_above = |origin: f64, offset: f64| {
        1.0 + poles.iter().map(|pole| pole.weight / (pole.value - origin - offset)).sum::<f64>() > 0.0
    };
    let own = later[0].value;
    let (origin, mut low, mut high) = match later.get(1).map(|next| (next.value, (next.value - own) / 2.0)) {
        Some((_, half)) if is_above(own, half) => (own, 0.0, half),
        Some((next, half)) => (next, -half, 0.0),
        None => (own, 0.0, poles.iter().map(|pole| pole.weight).sum()),
    };
    while f64::next_up(low) < high {
        let middle = low.midpoint(high);
        *if is_above(origin, middle) { &mut high } else { &mut low } = middle;
    }
    (origin, low)
}

/// An eigenvalue, and the column of its vector.
type Placed = (f64, usize);

impl Reference {
    fn decompose<T: Scalar>(&self, a: View<'_, T>) -> Result<(Vec<Placed>, HostMatrix<c64>)> {
        const SWEEPS: usize = 16;
        let (mut a, mut v) = (hermitian(a, usize::MAX)?, identity(a.rows())?);
        (0..SWEEPS).try_for_each(|_| self.sweep(a.view_mut(), v.view_mut(), 0.0))?;
        let mut values: Vec<_> = (0..a.view().rows()).map(|i| (a.view().at(i, i).re, i)).collect();
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok((values, v))
    }
}

impl EigenKernels for Reference {
    fn eigen_sizes(&self, _: Dtype, _: usize) -> EigenSizes {
        let band = self.tile / 2;
        EigenSizes { band, panel: 3 * band, sweeps: 2 * band, leaf: band + 1 }
    }

    fn chase<T: Scalar>(&self, mut a: ViewMut<'_, T>) -> Result<Tridiagonal> {
        let (n, band) = (a.rows(), self.tile / 2);
        let mut b = hermitian(a.view(), band)?;
        for (sweep, top) in (0..n).flat_map(|sweep| (sweep + 1..n).step_by(band).map(move |top| (sweep, top)))
        {
            let col = sweep.max(top.saturating_sub(band));
            let (tau, mut v) =
                reflector(&(top..n.min(top + band)).map(|i| b.view().at(i, col)).collect::<Vec<_>>());
            reflect(b.view_mut(), top, tau.conj(), &v);
            reflect(b.view_mut().transposed(), top, tau, &v.iter().map(c64::conj).collect::<Vec<_>>());
            v[0] = tau;
            (top - sweep - 1..).zip(v).for_each(|(i, v)| a[(i, n - 1 - sweep)] = T::from_c64(v));
        }
        let left = |i: usize| if i == 0 { 0.0 } else { b.view().at(i, i - 1).re };
        Ok(Tridiagonal {
            diagonal: (0..n).map(|i| b.view().at(i, i).re).collect(),
            left: (0..n).map(left).collect(),
        })
    }

    fn multiply_out<T: Scalar>(&self, reflectors: View<'_, T>, sweeps: usize) -> Result<HostMatrix<T>> {
        let (side, band) = (2 * sweeps, self.tile / 2);
        let mut squares = Vec::new();
        for start in (0..reflectors.cols()).step_by(sweeps) {
            let mut group = vec![identity(side)?; (reflectors.rows() - start).div_ceil(sweeps)];
            for sweep in (start..reflectors.cols().min(start + sweeps)).rev() {
                let length = reflectors.rows() - sweep;
                for first in (0..length).step_by(band) {
                    let mut v: Vec<_> =
                        (first..length.min(first + band)).map(|i| reflectors.at(i, sweep).to_c64()).collect();
                    let tau = std::mem::replace(&mut v[0], c64::ONE);
                    reflect(group[first / sweeps].view_mut(), sweep - start + first % sweeps, tau, &v);
                }
            }
            squares.extend(group);
        }
        HostMatrix::from_fn(squares.len() * side, side, |i, j| {
            T::from_c64(squares[i / side].view().at(i % side, j))
        })
    }

    fn bisect(&self, t: &Tridiagonal, indices: Range<usize>, _: Dtype) -> Result<Vec<f64>> {
        Ok(indices.map(|index| t.bisect(index)).collect())
    }

    fn solve_secular(&self, poles: &[Pole]) -> Result<Vec<Root>> {
        let of_equation = |poles: &[Pole]| {
            let all = 0..poles.len();
            let roots: Vec<_> = all.clone().map(|k| root(poles, &poles[k..])).collect();
            let distance = |p: usize, k: usize| poles[p].value - roots[k].0 - roots[k].1;
            let ratio = |p, k| distance(p, k) / if p == k { -1.0 } else { poles[p].value - poles[k].value };
            let components: Vec<_> =
                all.clone().map(|p| all.clone().map(|k| ratio(p, k)).product::<f64>().sqrt()).collect();
            let length = |k| all.clone().map(|p| components[p] / distance(p, k)).fold(0.0, f64::hypot);
            let found = |k: usize| Root {
                origin: roots[k].0,
                offset: roots[k].1,
                component: components[k],
                scale: 1.0 / length(k),
            };
            all.clone().map(found).collect::<Vec<_>>()
        };
        Ok(poles.chunk_by(|a, b| a.first == b.first).flat_map(of_equation).collect())
    }

    fn write_merges<R: Scalar>(
        &self,
        rows: &[MergeRow],
        columns: &[MergeColumn],
        height: usize,
        mut u: ViewMut<'_, R>,
    ) -> Result<()> {
        for (i, row) in rows.iter().enumerate() {
            for (j, column) in (0..u.cols()).zip(&columns[i / height * height..]) {
                u[(i, j)] = R::from_f64(match column.scale != 0.0 {
                    true if row.component == 0.0 => 0.0,
                    true => column.scale * row.component / (row.pole - column.origin - column.offset),
                    false if row.rank == column.last => column.at_last,
                    false => {
                        f64::from((column.first..column.last).contains(&row.rank)) * column.before * row.z
                    }
                });
            }
        }
        Ok(())
    }

    fn decompose_items<T: Scalar>(
        &self,
        a: Items<'_, T>,
        mut values: ViewMut<'_, T::Real>,
        vectors: ItemsMut<'_, T>,
    ) -> Result<Vec<Outcome>> {
        let decompose = |(item, mut to): (usize, ViewMut<'_, T>)| {
            let (found, v) = self.decompose(a.item(item))?;
            let outcome = match () {
                _ if hermitian(a.item(item), usize::MAX)?.as_slice().iter().any(|a| !a.is_finite()) => {
                    Outcome::NotFinite
                }
                _ if found.iter().any(|found| !T::from_f64(found.0).to_c64().is_finite()) => {
                    Outcome::OutOfRange
                }
                _ => Outcome::Found,
            };
            let blank = if outcome == Outcome::Found { 0.0 } else { f64::NAN };
            for (j, &(value, col)) in found.iter().enumerate() {
                values[(j, item)] = T::Real::from_f64(value + blank);
                (0..to.rows() * usize::from(j < to.cols()))
                    .for_each(|i| to[(i, j)] = T::from_c64(v.view().at(i, col) + blank));
            }
            Ok(outcome)
        };
        vectors.each().enumerate().map(decompose).collect()
    }

    fn decomposes_at_once(&self, _: Dtype, n: usize, count: usize) -> bool {
        n <= self.tile.min(2 * count)
    }
}
