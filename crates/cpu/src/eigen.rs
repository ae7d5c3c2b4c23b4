//! The Hermitian eigenproblem, by faer: a reduction in one stage, and divide and conquer.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::evd::tridiag::{tridiag_in_place, tridiag_in_place_scratch};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd_scratch, tridiagonal_self_adjoint_evd};
use faer::linalg::householder::apply_block_householder_sequence_on_the_left_in_place_with_conj as apply_reflectors;
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::linalg::temp_mat_scratch;
use faer::{Col, Conj};
use ferrolve_core::kernels::Tridiagonal;
use ferrolve_core::{HostMatrix, Order, Result, Scalar, View, ViewMut, c64};

use crate::bridge::{Scratch, exclusive, factoring_parallelism, instantiated, parallelism, shared};
use crate::general::each_column;

instantiated! {
    fn reduce(a: ViewMut, t: ViewMut;) -> () {
        let (n, par) = (a.rows(), factoring_parallelism::<T>(a.rows().saturating_pow(3)));
        let mut scratch = MemBuffer::new(tridiag_in_place_scratch::<T>(n, par, Default::default()));
        tridiag_in_place(exclusive(a), exclusive(t), par, MemStack::new(&mut scratch), Default::default());
    }
}

instantiated! {
    fn reflect(v: View, t: View, z: ViewMut;) -> () {
        let par = parallelism(v.rows().saturating_mul(v.cols() * z.cols()) / 16);
        let mut scratch = MemBuffer::new(temp_mat_scratch::<T>(t.rows(), z.cols()));
        apply_reflectors(shared(v).0, shared(t).0, Conj::No, exclusive(z), par, MemStack::new(&mut scratch));
    }
}

instantiated! {
    fn iterate(z: ViewMut; t: &Tridiagonal) -> Result<Option<Vec<f64>>> {
        let (n, par) = (t.order(), parallelism(z.cols().saturating_pow(3) / 16));
        let needs = match z.cols() {
            0 => StackReq::EMPTY,
            _ => self_adjoint_evd_scratch::<T>(n, ComputeEigenvectors::Yes, par, Default::default()),
        };
        let mut scratch = Scratch::new(needs.or(temp_mat_scratch::<T>(n, 1).array(2)))?;
        let mut values = Col::<T>::zeros(n);
        // faer divides each block by its largest entry, which overflows if that is subnormal.
        let negligible = T::DTYPE.epsilon().powi(2) * t.norm();
        let kept = |entry: f64| T::from_f64(if entry.abs() < negligible { 0.0 } else { entry });
        let [diagonal, below] = [Col::from_fn(n, |row| kept(t.diagonal[row])), Col::from_fn(n, |row| kept(t.right(row)))];
        let z = (z.cols() > 0).then(|| exclusive(z));
        let outcome = tridiagonal_self_adjoint_evd(diagonal.as_diagonal(), below.as_diagonal(), values.as_diagonal_mut(), z, par, scratch.stack(), Default::default());
        Ok(outcome.ok().map(|()| values.iter().map(|value| value.to_c64().re).collect()))
    }
}

/// The eigenvalues, ascending, unless the iteration fails. Z is a square of zeros, or has no columns if no vectors are wanted.
pub fn tridiagonal_pairs<R: Scalar>(mut z: ViewMut<'_, R>, t: &Tridiagonal) -> Result<Option<Vec<f64>>> {
    if t.left.iter().any(|&left| left != 0.0) {
        return iterate(z, t);
    }
    // faer's scaling would round those of a diagonal matrix.
    let mut order = Vec::from_iter(0..t.order());
    order.sort_by(|&i, &j| t.diagonal[i].total_cmp(&t.diagonal[j]));
    (0..z.cols()).for_each(|col| z[(order[col], col)] = R::from_f64(1.0));
    Ok(Some(order.into_iter().map(|row| t.diagonal[row]).collect()))
}

/// The Q of A = Q T Qᴴ.
pub struct Reflectors<T> {
    /// They are below its subdiagonal.
    a: HostMatrix<T>,
    /// The triangle of each block of them.
    t: HostMatrix<T>,
    /// The diagonal matrix that follows them, and makes T real.
    phases: Vec<T>,
}

impl<T: Scalar> Reflectors<T> {
    /// Reduces the lower triangle of a column-major matrix that is not empty.
    pub fn reduce(mut a: HostMatrix<T>) -> Result<(Tridiagonal, Self)> {
        let n = a.view().rows();
        let mut t = HostMatrix::zeros(recommended_block_size::<f64>(n, n), n - 1, Order::ColumnMajor)?;
        reduce(a.view_mut(), t.view_mut());
        let left = || (0..n).map(|row| if row == 0 { c64::ZERO } else { a.view().at(row, row - 1).to_c64() });
        let turned = |phase: &mut c64, left: c64| {
            let next = *phase * left;
            *phase = if next.norm() < f64::MIN_POSITIVE { c64::ONE } else { next / next.norm() };
            Some(T::from_c64(*phase))
        };
        let phases = left().scan(c64::ONE, turned).collect();
        let diagonal = (0..n).map(|row| a.view().at(row, row).to_c64().re).collect();
        Ok((Tridiagonal { diagonal, left: left().map(c64::norm).collect() }, Self { a, t, phases }))
    }

    /// Z = Q Z.
    pub fn apply(&self, mut z: ViewMut<'_, T>) {
        let n = z.rows();
        each_column(z.reborrow(), |_, mut z| {
            (0..n).for_each(|row| z[(row, 0)] = z[(row, 0)] * self.phases[row])
        });
        reflect(self.a.view().block(1..n, 0..n - 1), self.t.view(), z.split_rows(1).1);
    }
}
