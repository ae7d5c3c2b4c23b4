//! P A Pᵀ = L D Lᴴ or L D Lᵀ, where D has blocks of one or two rows.

use ferrolve_core::kernels::{Buffer, Diagonal, LdlKernels, Pivot, Symmetry, exchanges_to};
use ferrolve_core::{HostMatrix, Order, Part, Result, Scalar, View};

use crate::general::{Determinant, Factored, blocks, check_pivots, estimate_from_products, permutation};
use crate::triangular::{self, Form};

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
    /// Whether the pivots were taken from the last row up.
    is_reversed: bool,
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
    pub fn new(kernels: &K, a: K::Buffer<T>, symmetry: Symmetry) -> Result<Self> {
        Self::factor(kernels, a, symmetry, false)
    }

    /// The same for a matrix that is given with its rows and columns last first, which puts its upper triangle below.
    pub fn of_reversed(kernels: &K, a: K::Buffer<T>, symmetry: Symmetry) -> Result<Self> {
        let mut ldl = Self::factor(kernels, a, symmetry, true)?;
        ldl.order = ldl.order.iter().map(|&row| ldl.given_row(row)).collect();
        Ok(ldl)
    }

    fn factor(kernels: &K, mut a: K::Buffer<T>, symmetry: Symmetry, is_reversed: bool) -> Result<Self> {
        let symmetry = if T::DTYPE.is_complex() { symmetry } else { Symmetry::Hermitian };
        let (order, pivots) = kernels.factor_ldl(a.view_mut(), symmetry)?;
        let ldl = Self { packed: a, order, pivots, symmetry, is_reversed };
        let determinants =
            ldl.blocks().map(|(row, pivot)| (ldl.given_row(row), pivot.determinant(symmetry).0));
        check_pivots(determinants, ldl.order.len())?;
        Ok(ldl)
    }

    /// Where a row of the matrix that was factored is in the caller's, or the other way round.
    fn given_row(&self, row: usize) -> usize {
        if self.is_reversed { self.order.len() - 1 - row } else { row }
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
        let multiply = |x: View<'_, T, K::Space>| {
            let mut y = blocks::product(kernels, self.across(l.view()), x)?;
            kernels.multiply_blocks(&self.pivots, self.symmetry, y.view_mut())?;
            blocks::product(kernels, l.view(), y.view())
        };
        estimate_from_products(kernels, self.order.len(), |form, x| self.in_form(kernels, form, x, multiply))
    }

    /// Applies A or its inverse, or the adjoint of that. A symmetric matrix's adjoint is its conjugate.
    fn in_form(
        &self,
        kernels: &K,
        form: Form,
        x: View<'_, T, K::Space>,
        apply: impl FnOnce(View<'_, T, K::Space>) -> Result<K::Buffer<T>>,
    ) -> Result<K::Buffer<T>> {
        let conjugates = form == Form::Adjoint && self.symmetry == Symmetry::Symmetric;
        let y = apply(if conjugates { x.conjugated() } else { x })?;
        if conjugates { blocks::copy(kernels, y.view().conjugated()) } else { Ok(y) }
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

    /// The triangle and `ipiv` of LAPACK's `hetrf` or `sytrf`, in which no exchange moves an earlier column.
    pub fn to_lapack(&self, kernels: &K) -> Result<(HostMatrix<T>, Vec<i64>)> {
        let order: Vec<usize> = self.order.iter().map(|&row| self.given_row(row)).collect();
        let (n, exchanges) = (order.len(), exchanges_to(&order));
        let mut packed =
            kernels.to_host(blocks::triangle(kernels, self.packed.view(), Part::Lower)?.view())?;
        let mut ipiv = vec![0; n];
        for (k, pivot) in self.blocks() {
            let end = k + pivot.rows();
            for column in packed.as_mut_slice()[k * n..end * n].chunks_mut(n) {
                (end..n).rev().for_each(|row| column.swap(row, exchanges[row]));
            }
            ipiv[k..end].fill(
                (self.given_row(exchanges[end - 1]) as i64 + 1) * if pivot.rows() == 1 { 1 } else { -1 },
            );
        }
        self.put_blocks(&mut packed);
        if self.is_reversed {
            packed.as_mut_slice().reverse();
            ipiv.reverse();
        }
        Ok((packed, ipiv))
    }
}

impl<K: LdlKernels, T: Scalar> Factored<K, T> for Ldl<K, T> {
    fn solve(&self, kernels: &K, form: Form, b: View<'_, T, K::Space>) -> Result<K::Buffer<T>> {
        let (l, symmetry) = (self.packed.view(), self.symmetry);
        let inverse: Vec<Pivot> = self.pivots.iter().map(|pivot| pivot.inverse(symmetry)).collect();
        let solve = |l, form, x: &mut K::Buffer<T>| {
            triangular::solve_lower(kernels, l, Diagonal::Unit, form, x.view_mut())
        };
        self.in_form(kernels, form, b, |b| {
            let mut x = kernels.gather_rows(b, &self.order)?; //                 P B
            solve(l, Form::Plain, &mut x)?; //                                   L⁻¹
            kernels.multiply_blocks(&inverse, symmetry, x.view_mut())?; //       D⁻¹
            solve(self.across(l).adjoint(), Form::Adjoint, &mut x)?; //          L⁻ᴴ
            kernels.gather_rows(x.view(), &permutation::inverse(&self.order)) // Pᵀ
        })
    }
}
