//! Solves with the panels of a sparse Cholesky factor. It is bound by reading L twice, and threads share the columns.

use faer::Accum;
use faer::linalg::matmul::triangular::BlockStructure::Rectangular;
use ferrolve_core::kernels::{Diagonal, TriangularKernels};
use ferrolve_core::{Front, Fronts, Layout, Order, Result, Scalar, View, ViewMut, memory};
use rayon::prelude::*;

use crate::Cpu;
use crate::bridge::{column_groups, instantiated, vectorized};
use crate::product::multiply;

/// The most right-hand sides that share a pass over L.
const MOST_COLUMNS: usize = 16;
/// Below this many multiplications, a front is not worth a call of the dense kernels.
const FEW_PRODUCTS: usize = 1 << 12;

/// Σ conj(aᵢ) xᵢ, in sums that do not wait for each other.
#[inline(always)]
fn dot<T: Scalar>(a: &[T], x: &[T]) -> T {
    let ((a, a_rest), (x, x_rest)) = (a.as_chunks::<8>(), x.as_chunks::<8>());
    let mut sums = [T::default(); 8];
    for (a, x) in a.iter().zip(x) {
        (0..8).for_each(|lane| sums[lane] += a[lane].conjugate() * x[lane]);
    }
    let rest = a_rest.iter().zip(x_rest).map(|(a, &x)| a.conjugate() * x);
    rest.chain(sums.into_iter().take(8 * a.len())).fold(T::default(), |sum, term| sum + term)
}

#[inline(always)]
fn divided<T: Scalar>(x: T, diagonal: T) -> T {
    T::from_c64(x.to_c64() / diagonal.to_c64().re)
}

/// Y1 = L11⁻¹ Y1 and Y2 −= L21 Y1, or Y1 = L11⁻ᴴ (Y1 − L21ᴴ Y2), where Y has the front's rows.
#[inline(always)]
fn substitute<T: Scalar>(front: &Front, panel: &[T], y: &mut [T], is_adjoint: bool) -> Result<()> {
    let (width, height, cols) = (front.width as usize, front.height(), y.len() / front.height());
    if cols == 1 || panel.len() * cols < FEW_PRODUCTS {
        for y in y.chunks_exact_mut(height) {
            let columns = panel.chunks_exact(height).enumerate();
            if is_adjoint {
                columns.rev().for_each(|(j, l)| y[j] = divided(y[j] - dot(&l[j + 1..], &y[j + 1..]), l[j]));
                continue;
            }
            for (j, l) in columns {
                let solved = divided(y[j], l[j]);
                y[j] = solved;
                y[j + 1..].iter_mut().zip(&l[j + 1..]).for_each(|(y, &l)| *y -= l * solved);
            }
        }
        return Ok(());
    }
    let l = View::new(panel, Layout::contiguous(height, width, Order::ColumnMajor))?;
    let (l11, l21) = (l.block(0..width, 0..width), l.block(width..height, 0..width));
    let (mut y1, y2) =
        ViewMut::new(y, Layout::contiguous(height, cols, Order::ColumnMajor))?.split_rows(width);
    if is_adjoint {
        multiply(y1.reborrow(), l21.adjoint(), y2.view(), [Rectangular; 3], Accum::Add, -1.0);
        return Cpu.solve_lower(l11.adjoint().reversed(), Diagonal::Real, y1.rows_reversed());
    }
    Cpu.solve_lower(l11, Diagonal::Real, y1.reborrow())?;
    multiply(y2, l21, y1.view(), [Rectangular; 3], Accum::Add, -1.0);
    Ok(())
}

/// Both passes over Z, whose columns are in the order of L.
#[inline(always)]
fn sweep<T: Scalar>(fronts: &Fronts, panels: &[T], z: &mut [T]) -> Result<()> {
    let (n, mut y) = (fronts.order.len(), Vec::new());
    let (forward, backward) = (fronts.nodes.iter().map(|front| (front, false)), fronts.nodes.iter().rev());
    for (front, is_adjoint) in forward.chain(backward.map(|front| (front, true))) {
        let (border, width) = (&fronts.borders[front.border_range()], front.width as usize);
        y.clear();
        for z in z.chunks_exact(n) {
            y.extend_from_slice(&z[front.columns()]);
            y.extend(border.iter().map(|&row| z[row as usize]));
        }
        substitute(front, &panels[front.panel_range()], &mut y, is_adjoint)?;
        for (z, y) in z.chunks_exact_mut(n).zip(y.chunks_exact(front.height())) {
            z[front.columns()].copy_from_slice(&y[..width]);
            if !is_adjoint {
                border.iter().zip(&y[width..]).for_each(|(&row, &y)| z[row as usize] = y);
            }
        }
    }
    Ok(())
}

instantiated! {
    /// X = A⁻¹ X.
    pub fn solve(panels: View, x: ViewMut; fronts: &Fronts) -> Result<()> {
        let (Some(panels), n) = (panels.column_slice(0..panels.rows(), 0), x.rows()) else { return Ok(()) };
        let width = x.cols().div_ceil(rayon::current_num_threads()).clamp(1, MOST_COLUMNS);
        column_groups(x, width).into_par_iter().try_for_each(|mut x| {
            let mut z: Vec<T> = memory::zeros((n * x.cols()) as u128, "the right-hand sides")?;
            for (col, z) in z.chunks_exact_mut(n).enumerate() {
                z.iter_mut().zip(&fronts.order).for_each(|(z, &row)| *z = x[(row as usize, col)]);
            }
            vectorized(#[inline(always)] || sweep(fronts, panels, &mut z))?;
            for (col, z) in z.chunks_exact(n).enumerate() {
                z.iter().zip(&fronts.order).for_each(|(&z, &row)| x[(row as usize, col)] = z);
            }
            Ok(())
        })
    }
}
