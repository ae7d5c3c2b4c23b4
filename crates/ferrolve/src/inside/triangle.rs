//! The Hermitian matrix that one triangle stands for, in place on the host.

use ferrolve_core::kernels::HermitianKernels;
use ferrolve_core::{Arrangement, ItemsMut, Layout, ViewMut, not_finite_at};
use ferrolve_cpu::{Cpu, is_surely_finite};
use rayon::prelude::*;

use crate::general::part_of;
use crate::{Error, Matrix, Result, Scalar, Triangle};

fn complete<T: Scalar>(mut a: ViewMut<'_, T>, triangle: Triangle) -> Result<()> {
    Cpu.mirror_lower(if triangle == Triangle::Lower { a.reborrow() } else { a.reborrow().transposed() })?;
    if is_surely_finite(a.view()) {
        return Ok(());
    }
    // A solver might name the mirror image, which the user never gave.
    let n = a.rows();
    let mut given = (0..n).flat_map(|col| part_of(triangle).rows_of(col, n).map(move |row| (row, col)));
    let found = given.find(|&place| !a[place].to_c64().is_finite());
    found.map_or(Ok(()), |(row, col)| Err(not_finite_at("the matrix", row, col)))
}

/// Overwrites the rest of a square host matrix, or of each in a stack, with the mirror image of `triangle`, and makes
/// its diagonal real. A NaN or an infinity in that triangle is an error.
pub fn make_hermitian<T: Scalar>(a: &mut Matrix<T>, triangle: Triangle) -> Result<()> {
    let (rows, n, order) = (a.rows(), a.cols(), a.order());
    let Some(values) = a.as_mut_slice().filter(|_| rows.is_multiple_of(n)) else {
        return Err(Error::invalid("only square matrices on the host can be mirrored"));
    };
    let (whole, count) = (ViewMut::new(values, Layout::contiguous(rows, n, order))?, rows / n.max(1));
    let items = ItemsMut::new(whole, count, Arrangement::Stacked).each_in_parallel().enumerate();
    match items.find_map_first(|(item, a)| complete(a, triangle).err().map(|error| (item, error))) {
        Some((item, error)) if count > 1 => Err(error.during(format_args!("item {item}"))),
        Some((_, error)) => Err(error),
        None => Ok(()),
    }
}
