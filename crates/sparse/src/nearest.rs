//! The eigenpair nearest a shift σ, which is the dominant one of (A − σ I)⁻¹.
//!
//! Plain inverse iteration crawls when a second eigenvalue is almost as near, and never ends if it is as near. So its
//! iterates are kept, as in Arnoldi's method, and the best combination of them starts the next round.

use ferrolve_core::{Csr, Error, ErrorKind, Result, Scalar, ViewMut, c64, memory};
use ferrolve_dense::general::largest;
use ferrolve_dense::norm::chirp;
use ferrolve_dense::triangular::Form;

use crate::direct::{Entries, Solver};

/// The iterates of a round.
const MOST_KEPT: usize = 40;

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// For ‖M x − θ x‖₂ / |θ|, where M is the shifted inverse.
    pub tolerance: f64,
    /// The most solves.
    pub max_iterations: usize,
    /// Whether the shift is known to be within a few roundings of the answer.
    pub is_at_eigenvalue: bool,
}

/// A x ≈ λ x.
pub struct Pair<T> {
    /// λ.
    pub value: T,
    /// x, of length 1, with its largest entry positive.
    pub vector: Vec<T>,
    /// ‖A x − λ x‖₂ / ‖A‖∞.
    pub backward_error: f64,
    /// The solves that it took.
    pub iterations: usize,
}

/// A − σ I.
pub fn shifted<T: Scalar>(a: Entries<'_, T>, shift: T) -> Result<Csr<T>> {
    let n = a.order();
    Csr::from_triplets(n, n, a.triplets().chain((0..n).map(|row| (row, row, -shift))))
}

/// ‖A‖∞.
pub fn norm<T: Scalar>(a: Entries<'_, T>) -> f64 {
    largest((0..a.order()).map(|row| a.row(row).map(|(_, value)| value.magnitude()).sum()))
}

/// A few roundings of one column of A − σ I. Those of the whole matrix could exceed the gaps between its eigenvalues.
pub fn rounding<T: Scalar>(a: Entries<'_, T>, shift: T, col: usize) -> f64 {
    let own = largest((0..a.order()).map(|row| a.at(row, col).magnitude())) + shift.magnitude();
    let least = || a.values.iter().map(|value| value.magnitude()).filter(|&size| size > 0.0).reduce(f64::min);
    4.0 * T::DTYPE.epsilon() * if own > 0.0 { own } else { least().unwrap_or(1.0) }
}

fn dot<T: Scalar>(x: &[T], y: &[T]) -> c64 {
    x.iter().zip(y).map(|(x, &y)| (x.conjugate() * y).to_c64()).sum()
}

/// Scales x to length 1, unless it is zero, and gives the length that it had.
fn normalize<T: Scalar>(x: &mut [T]) -> f64 {
    let top = largest(x.iter().map(|x| x.magnitude())).max(f64::MIN_POSITIVE);
    let length = x.iter().map(|x| (x.to_c64() / top).norm_sqr()).sum::<f64>().sqrt();
    if length > 0.0 {
        x.iter_mut().for_each(|x| *x = T::from_c64(x.to_c64() / top / length));
    }
    length * top
}

/// Turns x so that its largest entry is positive.
fn turn<T: Scalar>(x: &mut [T]) {
    let top =
        x.iter().map(|x| x.to_c64()).max_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr())).unwrap_or(c64::ONE);
    x.iter_mut().for_each(|x| *x = T::from_c64(x.to_c64() * top.conj() / top.norm()));
}

/// H y, for a square H by columns, which may end early.
fn times(columns: &[Vec<c64>], y: &[c64]) -> Vec<c64> {
    let mut product = vec![c64::ZERO; y.len()];
    for (column, y) in columns.iter().zip(y) {
        product.iter_mut().zip(column).for_each(|(sum, h)| *sum += h * y);
    }
    product
}

/// θ, y and ‖H y − θ y‖₂.
type Ritz = (c64, Vec<c64>, f64);

/// The dominant eigenpair of a small matrix.
fn dominant(h: &[Vec<c64>]) -> Ritz {
    /// A small complex shift parts eigenvalues of equal size, in favour of that above σ.
    const TIE_BREAKER: c64 = c64::new(1e-11, -0.6e-11);
    let size = largest(h.iter().flatten().map(|h| h.norm()));
    // Squaring blurs the vectors of θ and −θ, which a shift by θ itself takes far apart.
    by_squaring(h, size, by_squaring(h, size, TIE_BREAKER).0 / size)
}

/// The eigenpair of H that dominates H / size + shift I. Squaring k times is 2ᵏ steps of the power method.
fn by_squaring(h: &[Vec<c64>], size: f64, shift: c64) -> Ritz {
    const MOST_SQUARINGS: usize = 56;
    let entry = |row: usize, col: usize| {
        h[col].get(row).map_or(c64::ZERO, |h| h / size) + if row == col { shift } else { c64::ZERO }
    };
    let mut power: Vec<Vec<c64>> =
        (0..h.len()).map(|col| (0..h.len()).map(|row| entry(row, col)).collect()).collect();
    let mut best = (c64::ZERO, vec![c64::ONE; h.len()], f64::INFINITY);
    for _ in 0..MOST_SQUARINGS {
        power = power.iter().map(|column| times(&power, column)).collect();
        let length = |column: &Vec<c64>| dot(column, column).re;
        let mut y = power.iter().max_by(|a, b| length(a).total_cmp(&length(b))).cloned().unwrap_or_default();
        let top = normalize(&mut y);
        power.iter_mut().flatten().for_each(|entry| *entry /= top);
        let mut r = times(h, &y);
        let theta = dot(&y, &r);
        r.iter_mut().zip(&y).for_each(|(r, y)| *r -= theta * y);
        let residual = normalize(&mut r);
        if residual < best.2 {
            best = (theta, y, residual);
        } else if best.2 <= f64::EPSILON * size {
            break;
        }
    }
    turn(&mut best.1);
    best
}

/// An orthonormal basis V of the iterates, and H with M V = V H, but for H's last row.
struct Round<T> {
    basis: Vec<Vec<T>>,
    h: Vec<Vec<c64>>,
}

impl<T: Scalar> Round<T> {
    /// One more iterate, given M times the last. Says whether it brought nothing new.
    fn extend(&mut self, mut w: Vec<T>) -> Result<bool> {
        let (length, mut column) = (normalize(&mut w), vec![c64::ZERO; self.basis.len()]);
        if !length.is_finite() {
            return Err(Error::new(ErrorKind::Inaccurate, "an iterate overflowed; scale the matrix"));
        }
        for _ in 0..2 {
            for (v, h) in self.basis.iter().zip(&mut column) {
                let share = T::from_c64(dot(v, &w));
                w.iter_mut().zip(v).for_each(|(w, &v)| *w -= share * v);
                *h += share.to_c64() * length;
            }
        }
        let rest = normalize(&mut w);
        column.push((rest * length).into());
        self.h.push(column);
        self.basis.push(w);
        Ok(rest <= T::DTYPE.epsilon())
    }

    /// V y, or its real part.
    fn combined(&self, y: &[c64]) -> Vec<T> {
        let mut x = vec![T::default(); self.basis[0].len()];
        for (v, &y) in self.basis.iter().zip(y) {
            x.iter_mut().zip(v).for_each(|(x, &v)| *x += T::from_c64(y) * v);
        }
        normalize(&mut x);
        x
    }
}

/// Rayleigh's quotient for x, and the residual that it leaves.
fn pair<T: Scalar>(a: Entries<'_, T>, mut vector: Vec<T>, iterations: usize) -> Pair<T> {
    normalize(&mut vector);
    turn(&mut vector);
    let x: Vec<c64> = vector.iter().map(|x| x.to_c64()).collect();
    let mut r: Vec<c64> =
        (0..x.len()).map(|row| a.row(row).map(|(col, value)| value.to_c64() * x[col]).sum()).collect();
    let value = T::from_c64(dot(&x, &r) / dot(&x, &x).re);
    r.iter_mut().zip(&x).for_each(|(r, x)| *r -= value.to_c64() * x);
    let backward_error = largest([normalize(&mut r) / norm(a).max(f64::MIN_POSITIVE)]);
    Pair { value, vector, backward_error, iterations }
}

/// Plain steps damp what rounding left along other eigenvectors, unless A is far from normal. The best is kept.
fn polished<T: Scalar>(
    a: Entries<'_, T>,
    apply: &dyn Fn(&[T]) -> Result<Vec<T>>,
    x: Vec<T>,
    mut iterations: usize,
) -> Result<Pair<T>> {
    const MOST_STEPS: usize = 8;
    let mut best = pair(a, x, iterations);
    for _ in 0..MOST_STEPS {
        iterations += 1;
        let next = pair(a, apply(&best.vector)?, iterations);
        let has_gained = next.backward_error < 0.9 * best.backward_error;
        best = if next.backward_error <= best.backward_error { next } else { Pair { iterations, ..best } };
        if !has_gained || best.backward_error <= T::DTYPE.epsilon() {
            break;
        }
    }
    Ok(best)
}

/// Iterates with a solver for A − σ I, of order at least 1.
pub fn nearest<T: Scalar>(a: Entries<'_, T>, shift: T, solver: Solver<'_, T>, goal: Goal) -> Result<Pair<T>> {
    let (n, kept, epsilon) = (a.order(), MOST_KEPT.min(a.order()), T::DTYPE.epsilon());
    memory::check(((kept + 3) * n * size_of::<T>()) as u128, "the iterates of inverse iteration")?;
    // With the root of the norm going in, its reciprocal comes out, and both are in range.
    let lift = (norm(a) + shift.magnitude()).sqrt().max(f64::MIN_POSITIVE.sqrt());
    let apply = |x: &[T]| {
        let mut w: Vec<T> = x.iter().map(|x| T::from_c64(x.to_c64() * lift)).collect();
        solver(Form::Plain, ViewMut::column(&mut w)).map(|()| w)
    };
    let mut start: Vec<T> = chirp(n).into_iter().map(T::from_c64).collect();
    normalize(&mut start);
    let (mut round, mut estimate) = (Round { basis: vec![start], h: Vec::new() }, shift.to_c64());
    for iterations in 1..=goal.max_iterations {
        let is_spent = round.extend(apply(&round.basis[round.h.len()])?)? || round.h.len() == kept;
        let steps = round.h.len();
        if !(is_spent || steps.is_power_of_two() || steps % 8 == 0 || iterations == goal.max_iterations) {
            continue;
        }
        let (theta, y, inner) = dominant(&round.h);
        estimate = shift.to_c64() + lift * ferrolve_core::reciprocal(theta);
        let outer = (round.h[steps - 1][steps] * y[steps - 1]).norm();
        if outer <= goal.tolerance * theta.norm() && inner <= epsilon.sqrt() * theta.norm() {
            // Rounding splits a multiple eigenvalue by a root of ε, in any direction.
            let is_complex = theta.im.abs() > epsilon.sqrt() * theta.norm()
                && estimate.im.abs() > epsilon.powf(0.25) * estimate.norm();
            if is_complex && !T::DTYPE.is_complex() && !goal.is_at_eigenvalue {
                return Err(Error::invalid(format!(
                    "the nearest eigenvalues are the complex pair {:.6e} ± {:.6e}i; use a complex type",
                    estimate.re,
                    estimate.im.abs()
                )));
            }
            return polished(a, &apply, round.combined(&y), iterations);
        }
        if is_spent {
            round = Round { basis: vec![round.combined(&y)], h: Vec::new() };
        }
    }
    let near = if T::DTYPE.is_complex() { format!("{estimate:.6e}") } else { format!("{:.6e}", estimate.re) };
    let message = format!(
        "inverse iteration did not converge in {} solves, since several eigenvalues are about equally far from the \
         shift; move the shift closer, such as to {near}",
        goal.max_iterations
    );
    Err(Error::new(ErrorKind::NotConverged, message))
}
