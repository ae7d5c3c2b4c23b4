//! Making the two triangles of a matrix mirror images, and refusing one in which they were meant to be and are not.

use ferrolve_core::kernels::mirrors;
use ferrolve_core::{Result, Scalar, Triangle, ViewMut, memory, not_finite_at};
use ferrolve_dense::hermitian::{ROUNDING_ALLOWED, refusal};
use rayon::prelude::*;

use super::Site;
use crate::failure::Fault;
use crate::{Deal, RankKernels, agree};

/// The first entry, of a column-major block that starts at `corner` and on or above the diagonal, at which `is_amiss`. It
/// is given by its row and column in the matrix, and by its place in the block.
fn first_amiss(
    (top, left): (usize, usize),
    (height, width): (usize, usize),
    is_amiss: impl Fn(usize, usize, usize) -> bool + Sync,
) -> Option<(usize, usize, usize)> {
    (0..width).into_par_iter().with_min_len(64).find_map_first(|col| {
        let entries =
            (0..height.min(left + col + 1 - top)).map(|row| (top + row, left + col, col * height + row));
        entries.into_iter().find(|&(row, col, place)| is_amiss(row, col, place))
    })
}

impl<K: RankKernels> Site<'_, K> {
    /// Overwrites the other triangle with the mirror image of the `given` one, which must be finite. With none given it is
    /// the lower, and the upper has to agree with it but for rounding.
    pub fn mirror<T: Scalar>(&self, a: ViewMut<'_, T, K::Space>, given: Option<Triangle>) -> Result<()> {
        let diagonal = if given.is_none() { self.diagonal(a.view())? } else { Vec::new() };
        let roots: Vec<f64> = diagonal.iter().map(|a| a.magnitude().sqrt()).collect();
        // An upper triangle is the lower one of the transpose.
        let is_upper = given == Some(Triangle::Upper);
        let as_stored = |i: usize, j: usize| if is_upper { (j, i) } else { (i, j) };
        let Deal { rows, cols } = self.deal;
        let (mut a, rows, cols) = if is_upper { (a.transposed(), cols, rows) } else { (a, rows, cols) };
        // A rank that has failed sends zeros, so what the comparisons find counts only if none has.
        let (tolerance, [fault, mismatch]) = (ROUNDING_ALLOWED * T::DTYPE.epsilon(), <[Fault; 2]>::default());

        for k in 0..cols.blocks() {
            let shape = |i: usize| (rows.span(k).len(), rows.span(i).len());
            let corner = |i: usize| (rows.span(k).start, rows.span(i).start);
            let (below, beside) =
                (rows.own_from(k).filter(|_| cols.owns(k)), cols.own_from(k).filter(|_| rows.owns(k)));
            let room = |i: usize, (row, col)| {
                let room = memory::zeros::<T>((shape(i).0 * shape(i).1) as u128, "a block in transit")?;
                Ok((self.deal.owner(as_stored(row, col)), room))
            };
            let outgoing: Result<Vec<_>> = below.clone().map(|i| room(i, (k, i))).collect();
            let incoming: Result<Vec<_>> = beside.clone().map(|i| room(i, (i, k))).collect();
            let (mut outgoing, mut incoming) =
                agree(&*self.grid.all, outgoing.and_then(|outgoing| Ok((outgoing, incoming?))))?;

            for (i, (_, image)) in below.zip(&mut outgoing) {
                fault.attempt(|| {
                    self.fetch(a.view().block(rows.at(i), cols.at(k)).adjoint(), image)?;
                    let is_amiss = |row: usize, col: usize, place: usize| {
                        let value = image[place].to_c64();
                        !(value.re.is_finite() && (value.im.is_finite() || row == col))
                    };
                    first_amiss(corner(i), shape(i), is_amiss).map_or(Ok(()), |(row, col, _)| {
                        let (row, col) = as_stored(col, row);
                        Err(not_finite_at("the matrix", row, col))
                    })
                });
            }
            self.grid.all.exchange(&mut outgoing, &mut incoming);
            drop(outgoing);

            for (i, (_, image)) in beside.zip(incoming) {
                let block = a.reborrow().block(rows.at(k), cols.at(i));
                fault.attempt(|| {
                    if given.is_none() {
                        let own = self.kernels.to_host(block.view())?.into_vec();
                        let pair = |place: usize| [image[place].conjugate(), own[place]];
                        let differs = |row: usize, col: usize, place| {
                            !mirrors(pair(place), [roots[col], roots[row]], tolerance)
                        };
                        if let Some((row, col, place)) = first_amiss(corner(i), shape(i), differs) {
                            let entry = |i: usize, j: usize| {
                                Ok(if i == j { diagonal[i] } else { pair(place)[usize::from(i < j)] })
                            };
                            mismatch.attempt(|| refusal((col, row), entry));
                        }
                        if own == image {
                            return Ok(());
                        }
                    }
                    if i == k { self.kernels.mirror_lower(block) } else { self.put(&image, block) }
                });
            }
        }
        fault.agree(&*self.grid.all)?;
        mismatch.agree(&*self.grid.all)
    }
}
