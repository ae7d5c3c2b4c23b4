//! A part of G Gᴴ, for a G that is drawn piece by piece and never held.
//!
//! Whoever asks for entry (i, j) and whoever asks for (j, i) must get exact conjugates. So every product is real
//! and has one shape, padded with zeros: an entry is then the same sum in the same order wherever it lies.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ferrolve_core::{HostMatrix, Result, Scalar, c64, pieces};
use rayon::prelude::*;

use crate::part::{Runs, Selection};

/// The rows of G in a tile: a multiple of the sides of faer's kernels, so that no entry lies on a ragged edge.
const TILE: usize = 96;
/// The columns of G in a tile.
const DEPTH: usize = 256;
/// The rows of G that are drawn at a time, for each factor. More would take more memory and fewer draws.
const BLOCK: usize = 32 * TILE;

/// The real and the imaginary parts of a tile of G, column-major. The second is empty for a real G.
struct Tile {
    rows: usize,
    re: Vec<f64>,
    im: Vec<f64>,
}

/// The part of G Gᴴ, where G has `n` columns and the entries `g(row, col)`.
pub fn gram<T: Scalar>(
    part: &Selection,
    n: usize,
    g: impl Fn(usize, usize) -> T + Sync,
) -> Result<HostMatrix<T>> {
    let (mut product, height) = (part.zeros::<T>()?, part.rows.len());
    for cols in pieces(0..part.cols.len(), BLOCK) {
        let columns = &mut product.as_mut_slice()[cols.start * height..cols.end * height];
        for rows in pieces(0..height, BLOCK) {
            for terms in pieces(0..n, DEPTH) {
                let left = draw(&part.rows, &rows, &terms, &g);
                let right = draw(&part.cols, &cols, &terms, &g);
                columns.par_chunks_mut(height * TILE).zip(&right).for_each(|(columns, right)| {
                    add_products(&left, right, &mut columns[rows.start..], height);
                });
            }
        }
    }
    Ok(product)
}

/// The tiles of G in the rows at these positions, and in the columns `terms`.
fn draw<T: Scalar>(
    rows: &Runs,
    positions: &Range<usize>,
    terms: &Range<usize>,
    g: &(impl Fn(usize, usize) -> T + Sync),
) -> Vec<Tile> {
    let tile = |rows: &[usize]| {
        let im_len = if T::DTYPE.is_complex() { TILE * DEPTH } else { 0 };
        let mut tile = Tile { rows: rows.len(), re: vec![0.0; TILE * DEPTH], im: vec![0.0; im_len] };
        for (k, col) in terms.clone().enumerate() {
            for (at, &row) in (k * TILE..).zip(rows) {
                let value = g(row, col).to_c64();
                tile.re[at] = value.re;
                if T::DTYPE.is_complex() {
                    tile.im[at] = value.im;
                }
            }
        }
        tile
    };
    rows.at(positions.clone()).collect::<Vec<_>>().par_chunks(TILE).map(tile).collect()
}

/// C += L Rᴴ, where L is a stack of tiles and the columns of C lie `stride` apart.
fn add_products<T: Scalar>(left: &[Tile], right: &Tile, c: &mut [T], stride: usize) {
    let mut products = [(); 4].map(|()| Vec::new());
    for (top, left) in (0..).step_by(TILE).zip(left) {
        let [re_re, im_im, im_re, re_im] = &mut products;
        multiply(&left.re, &right.re, re_re);
        if T::DTYPE.is_complex() {
            multiply(&left.im, &right.im, im_im);
            multiply(&left.im, &right.re, im_re);
            multiply(&left.re, &right.im, re_im);
        }
        for col in 0..right.rows {
            for (at, sum) in (col * TILE..).zip(&mut c[col * stride + top..][..left.rows]) {
                *sum += if T::DTYPE.is_complex() {
                    T::from_c64(c64::new(re_re[at] + im_im[at], im_re[at] - re_im[at]))
                } else {
                    T::from_f64(re_re[at])
                };
            }
        }
    }
}

/// L Rᵀ. It is not generic, so that faer is compiled here once.
#[inline(never)]
fn multiply(left: &[f64], right: &[f64], product: &mut Vec<f64>) {
    product.resize(TILE * TILE, 0.0);
    let [left, right] = [left, right].map(|tile| MatRef::from_column_major_slice(tile, TILE, DEPTH));
    let product = MatMut::from_column_major_slice_mut(product, TILE, TILE);
    matmul(product, Accum::Replace, left, right.transpose(), 1.0, Par::Seq);
}
