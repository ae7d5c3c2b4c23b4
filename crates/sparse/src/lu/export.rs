//! The factors as plain sparse triangles, out and in.

use ferrolve_core::{Csr, Error, LuPattern, Result, Scalar, c64};
use ferrolve_dense::general::largest;
use ferrolve_dense::norm::chirp;

use super::analysis::{Orders, Structure};
use super::symbolic::{self, Blocks, Scaling};
use crate::direct::{Entries, Powers};

/// The same pivots and scales, with no F.
pub(super) fn joined(structure: &Structure, pattern: &LuPattern) -> Result<LuPattern> {
    let orders = Orders { rows: pattern.row_order.clone(), cols: pattern.col_order.clone() };
    let LuPattern { row_scales, col_scales, witnesses, .. } = pattern;
    let scaling =
        Scaling { rows: row_scales.clone(), cols: col_scales.clone(), witnesses: witnesses.clone() };
    symbolic::pattern(&structure.columns, orders, scaling, Blocks::Joined)
}

/// R⁻¹ L R and R⁻¹ U C⁻¹, for a pattern with no F.
pub(super) fn triangles<T: Scalar>(pattern: &LuPattern, entries: &[T]) -> Result<[Csr<T>; 2]> {
    let LuPattern { columns, rows, row_scales, col_scales, .. } = pattern;
    let (mut l, mut u) = (Vec::new(), Vec::new());
    for (j, column) in columns.iter().enumerate() {
        let unscaled = |entry: usize, scale: f64| {
            (
                rows[entry],
                j as u32,
                T::from_c64(entries[entry].to_c64() / row_scales[rows[entry] as usize] * scale),
            )
        };
        u.extend(
            (column.upper as usize..=column.pivot as usize)
                .map(|entry| unscaled(entry, col_scales[j].recip())),
        );
        l.push((j as u32, j as u32, T::from_f64(1.0)));
        l.extend(column.of_l().map(|entry| unscaled(entry, row_scales[j])));
    }
    let matrix = |entries| Csr::from_runs(columns.len(), columns.len(), vec![entries], None);
    Ok([matrix(l)?, matrix(u)?])
}

/// M x and |M| |x|, where `x` comes with its own sizes. The diagonal that L does not store is ones.
fn product<T: Scalar>(m: Entries<'_, T>, x: &[(c64, f64)], is_lower: bool) -> Vec<(c64, f64)> {
    let of_row = |row: usize| {
        let start = if is_lower && m.at(row, row) == T::default() { x[row] } else { (c64::ZERO, 0.0) };
        m.row(row).fold(start, |(sum, size), (col, value)| {
            (sum + value.to_c64() * x[col].0, size + value.magnitude() * x[col].1)
        })
    };
    (0..m.order()).map(of_row).collect()
}

/// Refuses factors of the same order as A unless P A Q = L U, to half of the digits, along one vector with no structure.
pub fn check_factors<T: Scalar>(
    a: Entries<'_, T>,
    [l, u]: [Entries<'_, T>; 2],
    orders: &Orders,
) -> Result<()> {
    let scales = Powers::general(a).scales().cols;
    let x: Vec<(c64, f64)> =
        chirp(a.order()).iter().zip(scales).map(|(x, scale)| (x * scale, scale)).collect();
    let ordered: Vec<_> = orders.cols.iter().map(|&col| x[col as usize]).collect();
    let (direct, by_factors) = (product(a, &x, false), product(l, &product(u, &ordered, false), true));
    let gap = |(&row, (sum, size)): (&u32, (c64, f64))| {
        let (expected, expected_size) = direct[row as usize];
        (sum - expected).norm() / (size + expected_size).max(f64::MIN_POSITIVE)
    };
    let gap = largest(orders.rows.iter().zip(by_factors).map(gap));
    if gap <= T::DTYPE.epsilon().sqrt() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "L U differs from P A Q by {gap:.1e} of its size; the pivots must list the row and the column of A that each of \
         the factors' is, and factors of a scaled matrix are better left out"
    )))
}
