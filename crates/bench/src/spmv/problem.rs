//! A matrix, its vectors on the device, and the product that every contestant has to reproduce.

use ferrolve::{Device, Matrix, Order, Scalar, SparseMatrix, c64};
use rayon::prelude::*;

use super::table::Timed;
use crate::Result;

pub struct Problem<T> {
    pub a: SparseMatrix<T>,
    /// As the peers take them.
    pub row_offsets: Vec<i32>,
    pub x: Matrix<T>,
    pub y: Matrix<T>,
    /// Each row of A x in FP64, and how far rounding may move it.
    expected: Vec<(c64, f64)>,
    not_numbers: Matrix<T>,
}

impl<T: Scalar> Problem<T> {
    pub fn new(device: &Device, a: SparseMatrix<T>) -> Result<Self> {
        i32::try_from(a.nnz()).map_err(|_| "the peers are called with 32-bit indices")?;
        let entry = |i: usize| T::from_c64(c64::new(1.0 + (i as f64 * 0.618_034).fract(), (i % 7) as f64));
        let x: Vec<T> = (0..a.cols()).into_par_iter().map(entry).collect();
        let row = |ends: &[usize]| {
            let terms =
                (ends[0]..ends[1]).map(|at| a.values()[at].to_c64() * x[a.columns()[at] as usize].to_c64());
            let (sum, size) =
                terms.fold((c64::ZERO, 0.0), |(sum, size), term| (sum + term, size + term.l1_norm()));
            (sum, 2.0 * (ends[1] - ends[0] + 2) as f64 * T::DTYPE.epsilon() * size)
        };
        let not_numbers =
            Matrix::from_vec(vec![T::from_f64(f64::NAN); a.rows()], a.rows(), 1, Order::ColumnMajor)?;
        Ok(Self {
            row_offsets: a.row_offsets().par_iter().map(|&offset| offset as i32).collect(),
            expected: a.row_offsets().par_windows(2).map(row).collect(),
            x: device.upload(&x)?,
            y: device.upload(&not_numbers)?,
            not_numbers: device.upload(&not_numbers)?,
            a,
        })
    }

    /// The seconds that `time` returns, provided that it leaves A x in y.
    pub fn checked(&mut self, name: &str, time: impl FnOnce(&mut Self) -> Result<f64>) -> Result<Timed> {
        self.y.view_mut().copy_from(&self.not_numbers)?;
        let seconds = time(self)?;
        let is_right = |(y, &(exact, slack)): (T, &(c64, f64))| (y.to_c64() - exact).l1_norm() <= slack;
        match self.y.to_vec()?.into_par_iter().zip(&self.expected).position_first(|pair| !is_right(pair)) {
            Some(row) => Err(format!("{name} FAILED its check in row {row}").into()),
            None => Ok(Timed { name: name.into(), seconds }),
        }
    }
}
