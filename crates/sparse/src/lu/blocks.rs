//! The block triangular form of a matched pattern, by Tarjan's strongly connected components.

use super::NONE;
use super::columns::Columns;

/// The diagonal block of each column, numbered so that no entry lies below the blocks. `owners` has each row's column.
pub fn of_columns(columns: &Columns, owners: &[u32]) -> Vec<u32> {
    let n = columns.len();
    // `lows` has the earliest visit, among the columns that have no block yet, that a column is known to reach.
    let (mut blocks, mut lows) = (vec![NONE; n], vec![NONE; n]);
    let (mut path, mut waiting, mut visits, mut count) = (Vec::new(), Vec::new(), 0, 0);
    for root in 0..n {
        let mut next = Some(root).filter(|&root| lows[root] == NONE);
        loop {
            if let Some(col) = next.take() {
                path.push((col, visits, waiting.len(), columns.get(col).iter()));
                waiting.push(col);
                (lows[col], visits) = (visits, visits + 1);
            }
            let Some((col, visit, depth, entries)) = path.last_mut() else { break };
            // An entry is passed only once the column that it leads to has been visited.
            if let Some(entry) = entries.as_slice().first() {
                let other = owners[entry.row as usize] as usize;
                if lows[other] == NONE {
                    next = Some(other);
                    continue;
                }
                if blocks[other] == NONE {
                    lows[*col] = lows[*col].min(lows[other]);
                }
                entries.next();
                continue;
            }
            if lows[*col] == *visit {
                waiting.drain(*depth..).for_each(|member| blocks[member] = count);
                count += 1;
            }
            path.pop();
        }
    }
    blocks
}
