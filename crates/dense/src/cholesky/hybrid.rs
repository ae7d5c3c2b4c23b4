//! The classic blocked schedules that share a factorization between a device and the CPU.

use ferrolve_core::kernels::{DenseKernels, Factors, Link, Linked, Update};
use ferrolve_core::{Host, HostMatrix, Part, Result, Scalar, ViewMut};

use super::blocks::{BlockStatuses, solve_below, subtract};

/// In which order blocks are updated, and what the CPU does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hybrid {
    /// Left-looking. The CPU factors the diagonal block while the device updates the rows below it.
    LeftLookingCpuDiagonal,
    /// Right-looking. The next panel is updated first, and the CPU factors it while the device does the rest.
    LookAheadCpuPanel,
    /// Right-looking. The device waits while the CPU factors the diagonal block.
    RightLookingCpuDiagonal,
    /// Right-looking, all on the device.
    RightLooking,
}

impl Hybrid {
    /// The usual columns of a panel. With many more, the GPU waits for the CPU.
    pub const WIDTH: usize = 512;
}

/// A kind of work, for those who time it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Factoring a diagonal block, or on the CPU a whole panel.
    Factor,
    /// Solving for the rows below one.
    Solve,
    /// Subtracting finished columns.
    Update,
    /// Moving a block to or from the CPU.
    Transfer,
}

/// Who shares the work, and how it is cut up.
pub struct Team<'a, K, C> {
    /// The device.
    pub device: &'a K,
    /// The CPU.
    pub cpu: &'a C,
    /// The columns of a panel.
    pub width: usize,
    /// Called after each step has been queued.
    pub observe: &'a mut dyn FnMut(Step),
}

impl<K: DenseKernels + Linked, C: DenseKernels<Space = Host>> Team<'_, K, C> {
    /// Overwrites the lower triangle of `a`, which is a buffer of our own, with L.
    pub fn factor<T: Scalar>(
        &mut self,
        mut a: ViewMut<'_, T, K::Space>,
        schedule: Hybrid,
    ) -> Result<BlockStatuses> {
        let (n, device, mut statuses) = (a.rows(), self.device, BlockStatuses::default());
        let cpu_rows = if schedule == Hybrid::LookAheadCpuPanel { n } else { self.width.min(n) };
        let mut scratch = HostMatrix::zeros(cpu_rows, self.width.min(n), a.layout().order())?;
        let mut link = device.link()?;
        for column in (0..n).step_by(self.width) {
            let width = self.width.min(n - column);
            let (done, rest) = a.reborrow().block(column..n, 0..n).split_cols(column);
            let (mut panel, trailing) = rest.split_cols(width);
            let (done, trailing) = (done.view(), trailing.split_rows(width).1);
            let mut on_cpu = |team: &mut Self, link: &mut _, block| {
                team.factor_on_cpu(link, block, scratch.view_mut(), column, &mut statuses)
            };
            match schedule {
                Hybrid::LeftLookingCpuDiagonal => {
                    let (mut diagonal, mut below) = panel.split_rows(width);
                    let (beside, lower) =
                        (done.block(0..width, 0..column), done.block(width..n - column, 0..column));
                    self.step(Step::Update, subtract(device, beside, diagonal.reborrow()))?; // A11 -= L10 L10ᴴ
                    link.join()?;
                    if column > 0 {
                        let factors = Factors::eliminating(lower, beside); // A21 -= L20 L10ᴴ
                        self.step(
                            Step::Update,
                            device.multiply(factors, below.reborrow(), Part::All, Update::Subtract),
                        )?;
                    }
                    let diagonal = on_cpu(self, &mut link, diagonal)?;
                    self.step(Step::Solve, solve_below(device, diagonal.view(), below))?;
                }
                Hybrid::LookAheadCpuPanel => {
                    let last = done.block(0..n - column, column.saturating_sub(self.width)..column);
                    self.step(Step::Update, subtract(device, last, panel.reborrow()))?;
                    link.join()?;
                    self.step(
                        Step::Update,
                        subtract(device, last.block(width..n - column, 0..last.cols()), trailing),
                    )?;
                    on_cpu(self, &mut link, panel)?;
                }
                Hybrid::RightLookingCpuDiagonal | Hybrid::RightLooking => {
                    let (mut diagonal, mut below) = panel.split_rows(width);
                    if schedule == Hybrid::RightLooking {
                        self.step(
                            Step::Factor,
                            statuses.factor_diagonal(device, diagonal.reborrow(), column),
                        )?;
                    } else {
                        link.join()?;
                        diagonal = on_cpu(self, &mut link, diagonal)?;
                    }
                    self.step(Step::Solve, solve_below(device, diagonal.view(), below.reborrow()))?;
                    self.step(Step::Update, subtract(device, below.view(), trailing))?; // A22 -= L21 L21ᴴ
                }
            }
        }
        Ok(statuses)
    }

    fn step(&mut self, step: Step, outcome: Result<()>) -> Result<()> {
        outcome.inspect(|()| (self.observe)(step))
    }

    /// Factors a diagonal block or a panel beside whatever was queued since the last join, and joins again.
    fn factor_on_cpu<'b, T: Scalar>(
        &mut self,
        link: &mut impl Link<K::Space>,
        mut block: ViewMut<'b, T, K::Space>,
        scratch: ViewMut<'_, T>,
        column: usize,
        statuses: &mut BlockStatuses,
    ) -> Result<ViewMut<'b, T, K::Space>> {
        let mut copy = scratch.block(0..block.rows(), 0..block.cols());
        self.step(Step::Transfer, link.download(block.view(), copy.reborrow(), Part::Lower))?;
        self.step(Step::Factor, statuses.factor_panel(self.cpu, copy.reborrow(), column))?;
        link.upload(copy.view(), block.reborrow(), Part::Lower)?;
        self.step(Step::Transfer, link.join())?;
        Ok(block)
    }
}
