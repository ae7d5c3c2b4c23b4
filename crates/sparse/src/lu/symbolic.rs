//! The pattern of L and U for given pivots.

use ferrolve_core::{
    Error, ErrorKind, LuColumn, LuInput, LuPattern, Result, Scalar, Witness, cheap_size, memory,
};
use ferrolve_dense::general::scaling::Scales;

use super::NONE;
use super::analysis::Orders;
use super::columns::Columns;
use crate::direct::{Pattern, places_in};

/// Whether entries above the diagonal blocks stay out of the elimination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocks {
    /// They are F, and cause no fill.
    Apart,
    /// The matrix is one block.
    Joined,
}

/// The fields of a pattern that follow from the values, in the order of the factors.
pub struct Scaling {
    pub rows: Vec<f64>,
    pub cols: Vec<f64>,
    pub witnesses: Vec<Witness>,
}

impl Scaling {
    pub fn new<T: Scalar>(pattern: &Pattern, values: &[T], scales: &Scales, orders: &Orders) -> Self {
        let ordered =
            |order: &[u32], scales: &[f64]| order.iter().map(|&index| scales[index as usize]).collect();
        let (places, col) = (places_in(&orders.cols), |source: usize| pattern.columns[source] as usize);
        let size = |&source: &usize| cheap_size(values[source]) * scales.cols[col(source)];
        let witness =
            |&row: &u32| match pattern.range(row as usize).max_by(|a, b| size(a).total_cmp(&size(b))) {
                Some(source) => Witness { source: source as u32, col: places[col(source)] },
                None => Witness { source: values.len() as u32, col: 0 },
            };
        let witnesses = orders.rows.iter().map(witness).collect();
        Self {
            rows: ordered(&orders.rows, &scales.rows),
            cols: ordered(&orders.cols, &scales.cols),
            witnesses,
        }
    }
}

/// Refuses more entries than can be numbered, or than the host can hold along with their values.
fn make_room(rows: &Vec<u32>, more: usize) -> Result<()> {
    const WHAT: &str = "the fill of the sparse LU";
    if rows.len() + more >= NONE as usize {
        return Err(Error::new(ErrorKind::OutOfMemory, format!("{WHAT} exceeds its limit of 2^32 entries")));
    }
    if rows.len() + more > rows.capacity() {
        memory::check(2 * size_of_val(&rows[..]) as u128, WHAT)
    } else {
        Ok(())
    }
}

/// All the fill that these pivots can give, whatever the values.
pub fn pattern(a: &Columns, orders: Orders, scaling: Scaling, blocks: Blocks) -> Result<LuPattern> {
    let (n, places) = (a.len(), places_in(&orders.rows));
    let (mut columns, mut inputs) = (Vec::<LuColumn>::with_capacity(n), Vec::with_capacity(a.entries.len()));
    let (mut rows, mut starts) = (Vec::<u32>::with_capacity(2 * a.entries.len()), Vec::new());
    // Once column j holds the later rows of a column of L, a search of that column may stop at row j.
    let (mut pruned, mut seen_at, mut found) = (vec![NONE; n], vec![NONE; n], Vec::new());
    let (mut block_start, mut block_end) = (0, 0);
    for (j, &col) in (0u32..).zip(&orders.cols) {
        if j == block_end {
            starts.push(j);
            (block_start, block_end) = (j, if blocks == Blocks::Apart { j + 1 } else { n as u32 });
        }
        let mut visit = |row: u32, found: &mut Vec<u32>| {
            if std::mem::replace(&mut seen_at[row as usize], j) != j {
                found.push(row);
            }
        };
        let first_input = inputs.len() as u32;
        visit(j, &mut found);
        for &LuInput { source, row } in a.get(col as usize) {
            let row = places[row as usize];
            inputs.push(LuInput { source, row });
            visit(row, &mut found);
            block_end = block_end.max(row + 1);
        }
        let mut next = 0;
        while let Some(&k) = found.get(next) {
            if (block_start..j).contains(&k) {
                let LuColumn { pivot, end, .. } = columns[k as usize];
                let searched = pivot as usize + 1..end.min(pruned[k as usize]) as usize;
                rows[searched].iter().for_each(|&row| visit(row, &mut found));
            }
            next += 1;
        }

        found.sort_unstable();
        make_room(&rows, found.len())?;
        let place_of = |row: u32| (rows.len() + found.partition_point(|&other| other < row)) as u32;
        let [start, upper, pivot, end] = [0, block_start, j, NONE].map(place_of);
        let column = LuColumn { start, upper, pivot, end, first_input, end_input: inputs.len() as u32 };
        rows.append(&mut found);
        for &k in &rows[column.of_u()] {
            let below = columns[k as usize].of_l();
            if pruned[k as usize] == NONE
                && let Ok(at) = rows[below.clone()].binary_search(&j)
            {
                pruned[k as usize] = (below.start + at + 1) as u32;
            }
        }
        columns.push(column);
    }
    starts.push(n as u32);
    rows.shrink_to_fit();
    let Scaling { rows: row_scales, cols: col_scales, witnesses } = scaling;
    Ok(LuPattern {
        row_order: orders.rows,
        col_order: orders.cols,
        row_scales,
        col_scales,
        witnesses,
        blocks: starts,
        columns,
        rows,
        inputs,
    })
}
