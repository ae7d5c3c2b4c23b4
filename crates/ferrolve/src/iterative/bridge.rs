//! From a `LinearOperator` to the map that a back end's solver takes.

use ferrolve_core::kernels::Buffer;
use ferrolve_core::pass::Register;
use ferrolve_core::{View, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;
use ferrolve_sparse::krylov::{Board, Map};
use ferrolve_sparse::precondition::Prepared;

use super::{LinearOperator, Native};
use crate::matrix::{Exclusive, Shared};
use crate::place::{Home, Place, Placed};
use crate::sparse::in_columns;
use crate::{Device, Matrix, MatrixMut, MatrixRef, Order, Result, Scalar};

/// A back end, as the iterative solvers use it.
pub(crate) trait Iterates: Home + 'static {
    /// Whether that is this back end, and this stream.
    fn is_at(&self, place: Place) -> bool;

    /// The map, if it is of this kind of back end.
    fn unwrap<'a, T: Scalar>(native: Native<'a, T>) -> Option<&'a dyn Prepared<Self, T>>;

    /// The views, as users see them.
    fn lend<'a, T: Scalar>(&self, x: View<'a, T, Self::Space>) -> MatrixRef<'a, T>;
    fn lend_mut<'a, T: Scalar>(&self, y: ViewMut<'a, T, Self::Space>) -> MatrixMut<'a, T>;

    /// Gets an operator of the right shape ready for one solve.
    fn start<'a, T: Scalar>(
        &self,
        operator: &'a dyn LinearOperator<T>,
    ) -> Result<Box<dyn Map<Self, T> + 'a>> {
        let place = operator.device().place_or_cpu(None);
        if !self.is_at(place) {
            let (device, zeros) = (Device::at(place), Matrix::zeros(operator.shape().0, 1)?);
            return Ok(Box::new(Elsewhere {
                operator,
                x: device.upload(&zeros)?,
                y: device.upload(&zeros)?,
            }));
        }
        match operator.native().and_then(Self::unwrap) {
            Some(prepared) => prepared.start(self),
            None => Ok(Box::new(match operator.capturable() {
                Some(operator) => Here { operator, is_capturable: true },
                None => Here { operator, is_capturable: false },
            })),
        }
    }

    /// Y = M X, for shapes that have been checked.
    fn apply<T: Scalar>(
        &self,
        m: &dyn Prepared<Self, T>,
        x: MatrixRef<'_, T>,
        y: MatrixMut<'_, T>,
    ) -> Result<()> {
        let (x, mut map, mut board) =
            (in_columns(self, x)?, m.start(self)?, Board::new(self, Register::free(0))?);
        let (rows, cols) = (x.view().rows(), x.view().cols());
        let mut result = self.allocate(rows, cols, Order::ColumnMajor)?;
        for col in 0..cols {
            let (x, y) =
                (x.view().block(0..rows, col..col + 1), result.view_mut().block(0..rows, col..col + 1));
            map.apply(&mut board, x, y)?;
        }
        self.write_back(result.view(), y)
    }
}

impl Iterates for Cpu {
    fn is_at(&self, place: Place) -> bool {
        place.gpu().is_none()
    }

    fn unwrap<'a, T: Scalar>(native: Native<'a, T>) -> Option<&'a dyn Prepared<Self, T>> {
        if let Placed::Cpu(prepared) = native.0 { Some(prepared) } else { None }
    }

    fn lend<'a, T: Scalar>(&self, x: View<'a, T>) -> MatrixRef<'a, T> {
        MatrixRef(Shared::Host(x))
    }

    fn lend_mut<'a, T: Scalar>(&self, y: ViewMut<'a, T>) -> MatrixMut<'a, T> {
        MatrixMut(Exclusive::Host(y))
    }
}

impl Iterates for Gpu {
    fn is_at(&self, place: Place) -> bool {
        place.gpu().is_some_and(|gpu| self.shares_stream_with(&gpu))
    }

    fn unwrap<'a, T: Scalar>(native: Native<'a, T>) -> Option<&'a dyn Prepared<Self, T>> {
        if let Placed::Cuda(_, prepared) = native.0 { Some(prepared) } else { None }
    }

    fn lend<'a, T: Scalar>(&self, x: View<'a, T, Self::Space>) -> MatrixRef<'a, T> {
        MatrixRef(Shared::Cuda(*self, x))
    }

    fn lend_mut<'a, T: Scalar>(&self, y: ViewMut<'a, T, Self::Space>) -> MatrixMut<'a, T> {
        MatrixMut(Exclusive::Cuda(*self, y))
    }
}

/// A user's operator on the solve's own device.
struct Here<'a, T> {
    operator: &'a dyn LinearOperator<T>,
    is_capturable: bool,
}

impl<K: Iterates, T: Scalar> Map<K, T> for Here<'_, T> {
    fn apply(
        &mut self,
        board: &mut Board<'_, K>,
        x: View<'_, T, K::Space>,
        y: ViewMut<'_, T, K::Space>,
    ) -> Result<()> {
        self.operator.apply(board.kernels.lend(x), board.kernels.lend_mut(y))
    }

    fn can_be_recorded(&self) -> bool {
        self.is_capturable
    }
}

/// One on another, with vectors there.
struct Elsewhere<'a, T> {
    operator: &'a dyn LinearOperator<T>,
    x: Matrix<T>,
    y: Matrix<T>,
}

/// Two GPUs, or two streams, meet only through the host.
fn carry<T: Scalar>(from: MatrixRef<'_, T>, mut to: MatrixMut<'_, T>) -> Result<()> {
    if from.is_on_host() || to.view().is_on_host() {
        to.copy_from(from)
    } else {
        to.copy_from(&from.to_host()?)
    }
}

impl<K: Iterates, T: Scalar> Map<K, T> for Elsewhere<'_, T> {
    fn apply(
        &mut self,
        board: &mut Board<'_, K>,
        x: View<'_, T, K::Space>,
        y: ViewMut<'_, T, K::Space>,
    ) -> Result<()> {
        carry(board.kernels.lend(x), self.x.view_mut())?;
        self.operator.apply(self.x.view(), self.y.view_mut())?;
        carry(self.y.view(), board.kernels.lend_mut(y))
    }

    fn can_be_recorded(&self) -> bool {
        false
    }
}
