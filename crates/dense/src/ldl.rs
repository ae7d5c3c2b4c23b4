//! P A Pᵀ = L D Lᴴ or L D Lᵀ, where D has blocks of one or two rows.

use ferrolve_core::kernels::{Buffer, Diagonal, LdlKernels, Pivot, Symmetry};
use ferrolve_core::{HostMatrix, Order, Part, Result, Scalar, View, c64};

use crate::general::{Determinant, Factored, blocks, check_pivots, permutation};
use crate::norm::estimate_general_norm;
use crate::triangular::Form;

/// How many eigenvalues of a Hermitian matrix have each sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inertia {
    /// Those above zero.
    pub positive: usize,
    /// Those below it.
    pub negative: usize,
}

/// The factors of a matrix that is not singular.
pub struct Ldl<K: LdlKernels, T: Scalar> {
    /// L is below its diagonal.
    pub packed: K::Buffer<T>,
    /// The row of A that each row of P A is.
    pub order: Vec<usize>,
    pivots: Vec<Pivot>,
    symmetry: Symmetry,
}

/// Fills in the upper triangle from the lower one.
pub fn mirror<K: LdlKernels, T: Scalar>(kernels: &K, a: &mut K::Buffer<T>, symmetry: Symmetry) -> Result<()> {
    if symmetry == Symmetry::Hermitian {
        return kernels.mirror_lower(a.view_mut());
    }
    let lower = kernels.duplicate(a.view(), Part::Lower, Order::ColumnMajor)?;
    kernels.copy(lower.view().transposed(), a.view_mut(), Part::Upper)
}

impl<K: LdlKernels, T: Scalar> Ldl<K, T> {
    /// Factors the finite lower triangle of a column-major matrix in place.
    pub fn new(kernels: &K, mut a: K::Buffer<T>, symmetry: Symmetry) -> Result<Self> {
        let symmetry = if T::DTYPE.is_complex() { symmetry } else { Symmetry::Hermitian };
        let (order, pivots) = kernels.factor_ldl(a.view_mut(), symmetry)?;
        let ldl = Self { packed: a, order, pivots, symmetry };
        let determinants = ldl.blocks().map(|(row, pivot)| (row, pivot.determinant(symmetry).0));
        check_pivots(determinants, ldl.order.len())?;
        Ok(ldl)
    }

    /// Each block of D, with its first row.
    fn blocks(&self) -> impl Iterator<Item = (usize, Pivot)> {
        let rows = self.pivots.iter().scan(0, |row, pivot| Some(std::mem::replace(row, *row + pivot.rows())));
        rows.zip(self.pivots.iter().copied())
    }

    /// det A = det D.
    pub fn determinant(&self) -> Determinant<T> {
        Determinant::of(self.pivots.iter().flat_map(|pivot| {
            let (determinant, scale) = pivot.determinant(self.symmetry);
            [determinant, scale.into(), scale.into()]
        }))
    }

    /// That of D, by Sylvester's law. A block of two has a negative determinant, and so one of each sign.
    pub fn inertia(&self) -> Option<Inertia> {
        let positive =
            self.pivots.iter().filter(|pivot| !matches!(pivot, Pivot::One(d) if d.re < 0.0)).count();
        (self.symmetry == Symmetry::Hermitian)
            .then(|| Inertia { positive, negative: self.order.len() - positive })
    }

    /// Estimates ‖A‖₁ from below, by products with L D Lᴴ.
    pub fn norm(&self, kernels: &K) -> Result<f64> {
        let l = blocks::unit_lower(kernels, self.packed.view())?;
        estimate_general_norm(self.order.len(), |form, x| {
            // A symmetric matrix's adjoint is its conjugate.
            let conjugates = form == Form::Adjoint && self.symmetry == Symmetry::Symmetric;
            let flip = |z: &c64| if conjugates { z.conj() } else { *z };
            let x: Vec<T> = x.iter().map(flip).map(T::from_c64).collect();
            let mut y = blocks::product(
                kernels,
                self.across(l.view()),
                kernels.upload(View::column(&x), Part::All)?.view(),
            )?;
            kernels.multiply_blocks(&self.pivots, self.symmetry, y.view_mut())?;
            Ok(blocks::entries(kernels, blocks::product(kernels, l.view(), y.view())?.view())?
                .iter()
                .map(flip)
                .collect())
        })
    }

    /// Lᴴ or Lᵀ.
    fn across<'l>(&self, l: View<'l, T, K::Space>) -> View<'l, T, K::Space> {
        if self.symmetry == Symmetry::Hermitian { l.adjoint() } else { l.transposed() }
    }

    /// Writes the lower triangle of each block of D into a matrix.
    fn put_blocks(&self, matrix: &mut HostMatrix<T>) {
        let mut matrix = matrix.view_mut();
        for (k, pivot) in self.blocks() {
            match pivot {
                Pivot::One(d) => matrix[(k, k)] = T::from_c64(d),
                Pivot::Two(entries) => {
                    [matrix[(k, k)], matrix[(k + 1, k)], matrix[(k + 1, k + 1)]] = entries.map(T::from_c64)
                }
            }
        }
    }

    /// D, whole.
    pub fn d(&self) -> Result<HostMatrix<T>> {
        let n = self.order.len();
        let mut d = HostMatrix::zeros(n, n, Order::ColumnMajor)?;
        self.put_blocks(&mut d);
        let mut view = d.view_mut();
        (1..n).for_each(|k| view[(k - 1, k)] = self.symmetry.mirror(view[(k, k - 1)]));
        Ok(d)
    }

    /// The lower triangle and `ipiv` of LAPACK's `hetrf` or `sytrf`, in which no exchange moves an earlier column.
    pub fn to_lapack(&self, kernels: &K) -> Result<(HostMatrix<T>, Vec<i64>)> {
        let (n, exchanges) = (self.order.len(), permutation::exchanges(&self.order));
        let mut packed =
            kernels.to_host(blocks::triangle(kernels, self.packed.view(), Part::Lower)?.view())?;
        let mut ipiv = vec![0; n];
        for (k, pivot) in self.blocks() {
            let end = k + pivot.rows();
            for column in packed.as_mut_slice()[k * n..end * n].chunks_mut(n) {
                (end..n).rev().for_each(|row| column.swap(row, exchanges[row]));
            }
            ipiv[k..end].fill((exchanges[end - 1] as i64 + 1) * if pivot.rows() == 1 { 1 } else { -1 });
        }
        self.put_blocks(&mut packed);
        Ok((packed, ipiv))
    }
}

impl<K: LdlKernels, T: Scalar> Factored<K, T> for Ldl<K, T> {
    fn solve(&self, kernels: &K, form: Form, b: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let (l, symmetry) = (self.packed.view(), self.symmetry);
        if form == Form::Adjoint && symmetry == Symmetry::Symmetric {
            // Aᴴ is the conjugate of A.
            return blocks::copy(
                kernels,
                self.solve(kernels, Form::Plain, b.conjugated())?.view().conjugated(),
            );
        }
        let inverse: Vec<Pivot> = self.pivots.iter().map(|pivot| pivot.inverse(symmetry)).collect();
        let upper = self.across(l);
        let mut x = kernels.gather_rows(b, &self.order)?; //                                P B
        kernels.solve_triangle(l, Diagonal::Unit, x.view_mut())?; //                        L⁻¹
        kernels.multiply_blocks(&inverse, symmetry, x.view_mut())?; //                      D⁻¹
        blocks::solve_upper(kernels, upper, Diagonal::Unit, Form::Plain, x.view_mut())?; // L⁻ᴴ
        kernels.gather_rows(x.view(), &permutation::inverse(&self.order)) //                Pᵀ
    }
}
