//! Substitution with R₁₁, the leading square of an upper trapezoid whose rows start with their diagonal entries.

use ferrolve_core::{Csr, cheap_size, quotient};
use ferrolve_dense::triangular::Form;

use super::vectors::{Double, row_times, scale, spectral_norm};

/// R₁₁⁻¹ x or R₁₁⁻ᴴ x.
pub fn solve<W: Double>(r: &Csr<W>, form: Form, x: Vec<W>) -> Vec<W> {
    solve_within(r, form, x, f64::INFINITY).0
}

/// A multiple of that solution whose entries stay within `limit`, and whether it had to be shrunk for that.
fn solve_within<W: Double>(r: &Csr<W>, form: Form, mut x: Vec<W>, limit: f64) -> (Vec<W>, bool) {
    let (rank, mut is_shrunk) = (r.rows(), false);
    x.resize(r.cols(), W::default());
    let mut divide = |x: &mut [W], row: usize, pivot: W| {
        if cheap_size(x[row]) > limit * cheap_size(pivot) {
            scale(x, cheap_size(pivot) / cheap_size(x[row]));
            is_shrunk = true;
        }
        x[row] = quotient(x[row], pivot);
        x[row]
    };
    if form == Form::Plain {
        for row in (0..rank).rev() {
            let (columns, values) = r.row(row);
            let known = row_times(&columns[1..], &values[1..], &x);
            x[row] -= known;
            divide(&mut x, row, values[0]);
        }
    } else {
        for row in 0..rank {
            let (columns, values) = r.row(row);
            let found = divide(&mut x, row, values[0].conjugate());
            columns
                .iter()
                .zip(values)
                .skip(1)
                .for_each(|(&col, value)| x[col as usize] -= value.conjugate() * found);
        }
    }
    x.truncate(rank);
    (x, is_shrunk)
}

/// Estimates the least singular value of R₁₁ from above, and its right singular vector, by inverse iteration from
/// `start`. `project` confines the vector to a subspace. The entries of R are to be of moderate size.
pub fn least_singular<W: Double>(r: &Csr<W>, start: Vec<W>, project: &dyn Fn(&mut [W])) -> (f64, Vec<W>) {
    /// An inverse can grow exponentially with its order.
    const LIMIT: f64 = 1e250;
    let mut has_overflowed = false;
    let (norm, vector) = spectral_norm(start, &mut |form, x| {
        let (mut x, is_shrunk) = solve_within(r, form, x, LIMIT);
        has_overflowed |= is_shrunk;
        if form == Form::Plain {
            project(&mut x);
        }
        x
    });
    (if has_overflowed { 0.0 } else { norm.recip() }, vector)
}
