//! faer's approximate minimum degree orders, given only the input that they can take.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::{amd, colamd};
use faer::sparse::{FaerError, SymbolicSparseColMatRef};
use ferrolve_core::{Error, ErrorKind, Result, memory};

use super::graph::dense_above;
use super::lists::{Lists, zeros};

/// AMD, on sorted neighbours.
pub(super) fn amd(graph: &Lists) -> Result<Vec<u32>> {
    // faer's size counts on a stored diagonal.
    let workspace = amd::order_scratch::<u32>(graph.len(), graph.entries.len() / 2 + graph.len());
    run(graph.len(), graph, workspace, |order, places, pattern, stack| {
        amd::order(order, places, pattern, amd::Control::default(), stack).map(drop)
    })
}

/// COLAMD, on columns that are sorted and free of repeats: faer 0.24.4 mishandles any others.
pub(super) fn colamd(rows: usize, columns: &Lists) -> Result<Vec<u32>> {
    // faer takes these as fractions of the size, although it documents multiples of its root.
    let fraction = |len: usize| dense_above(len) as f64 / len.max(1) as f64;
    let (dense_row, dense_col) = (fraction(columns.len()), fraction(columns.len().min(rows)));
    let control = colamd::Control { dense_row, dense_col, aggressive: true };
    let workspace = colamd::order_scratch::<u32>(rows, columns.len(), columns.entries.len());
    run(rows, columns, workspace, |order, places, pattern, stack| {
        colamd::order(order, places, pattern, control, stack)
    })
}

fn run(
    rows: usize,
    columns: &Lists,
    workspace: StackReq,
    method: impl FnOnce(
        &mut [u32],
        &mut [u32],
        SymbolicSparseColMatRef<u32>,
        &mut MemStack,
    ) -> Result<(), FaerError>,
) -> Result<Vec<u32>> {
    const WHAT: &str = "the minimum degree ordering";
    let cols = columns.len();
    if columns.entries.is_empty() {
        return Ok((0..cols as u32).collect());
    }
    memory::check(workspace.size_bytes() as u128, WHAT)?;
    let refused = || Error::new(ErrorKind::OutOfMemory, format!("{WHAT} was refused its host memory"));
    let mut buffer = MemBuffer::try_new(workspace).map_err(|_| refused())?;
    let pattern = SymbolicSparseColMatRef::new_checked(rows, cols, &columns.offsets, None, &columns.entries);
    let mut order = zeros(cols)?;
    method(&mut order, &mut zeros(cols)?, pattern, MemStack::new(&mut buffer)).map_err(|_| refused())?;
    Ok(order)
}
