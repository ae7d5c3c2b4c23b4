//! The iterative solvers' team, on the roll calls of a grid.

use ferrolve_core::{Error, Result, c64};
use ferrolve_sparse::krylov::Team;

use crate::lockstep::Turn;
use crate::{Grid, check_alike};

/// The ranks of a grid, as the team of a system of this order.
pub struct Crew<'a> {
    /// The ranks.
    pub grid: &'a Grid,
    /// The rows of all together.
    pub order: usize,
}

impl Team for Crew<'_> {
    fn order(&self) -> usize {
        self.order
    }

    fn begin(&self, description: &str) -> Result<()> {
        self.grid.lockstep.wishes_to_stop.set(false);
        self.grid.lockstep.roll_call(&*self.grid.all, Turn::Beginning, &mut [], None, || ())?;
        check_alike(&*self.grid.all, description)
    }

    fn add(&self, sums: &mut [c64]) -> Result<()> {
        self.grid.lockstep.roll_call(&*self.grid.all, Turn::Sum, sums, None, || ())
    }

    fn should_stop(&self, wish: bool) -> bool {
        self.grid.lockstep.wishes_to_stop.update(|earlier| earlier || wish);
        self.grid.lockstep.is_stopping.get()
    }

    fn conclude(&self, failure: Option<&Error>) -> Result<()> {
        let agreed = &self.grid.lockstep.agreed;
        match agreed.take().zip(failure) {
            Some((agreed, failure)) if failure.to_string().ends_with(&agreed.to_string()) => Err(agreed),
            _ => self
                .grid
                .lockstep
                .roll_call(&*self.grid.all, Turn::End, &mut [], failure, || ())
                .inspect_err(|_| _ = agreed.take()),
        }
    }
}
