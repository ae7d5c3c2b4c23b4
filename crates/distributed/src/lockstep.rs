//! Keeping the ranks of an iterative solve in step, so that one can fail at any point.
//!
//! Every exchange comes with the same small sum over all ranks, the *roll call*, in which each says what it is about. A
//! rank that has failed answers whichever comes next. If the others are in a product, it learns which, and goes through
//! the motions with its neighbours. Then all agree on the error.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use ferrolve_core::pass::Pass;
use ferrolve_core::{Error, Result, c64};

use crate::{Peers, Wire, agree};

/// What a rank is about.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    Sum,
    /// With the halo of this number.
    Product(usize),
    Beginning,
    End,
}

/// A rank's answer, or the total of all.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Roll {
    /// How many are at each turn.
    turns: [f64; 4],
    /// The numbers of their halos, and the squares, which show whether they differ.
    halo: [f64; 2],
    failures: f64,
    wishes_to_stop: f64,
    sums: [c64; Pass::MOST_SUMS],
}

/// For each neighbour, its rank and the bytes that go to it and come from it.
pub(crate) type Motions = Vec<(usize, [usize; 2])>;

/// What a rank remembers between roll calls.
#[derive(Default)]
pub(crate) struct Lockstep {
    halos: RefCell<HashMap<usize, Weak<Motions>>>,
    halos_made: Cell<usize>,
    pub wishes_to_stop: Cell<bool>,
    pub is_stopping: Cell<bool>,
    /// The error that the last roll call ended in, which all have.
    pub agreed: RefCell<Option<Error>>,
}

impl Lockstep {
    /// Gives a new halo its number, which is good for as long as the halo keeps its motions.
    pub(crate) fn enrol(&self, motions: &Rc<Motions>) -> usize {
        let (number, mut halos) =
            (self.halos_made.replace(self.halos_made.get() + 1), self.halos.borrow_mut());
        halos.retain(|_, motions| motions.strong_count() > 0);
        halos.insert(number, Rc::downgrade(motions));
        number
    }

    /// Answers a roll call, and does `meanwhile`.
    pub(crate) fn roll_call(
        &self,
        all: &dyn Peers,
        turn: Turn,
        sums: &mut [c64],
        failure: Option<&Error>,
        meanwhile: impl FnOnce(),
    ) -> Result<()> {
        let (index, halo) = match turn {
            Turn::Product(halo) => (0, halo),
            Turn::Sum => (1, 0),
            Turn::Beginning => (2, 0),
            Turn::End => (3, 0),
        };
        let (failures, wishes_to_stop) = (failure.is_some().into(), self.wishes_to_stop.get().into());
        let mut roll = [Roll {
            halo: [halo as f64, (halo as f64).powi(2)],
            failures,
            wishes_to_stop,
            ..Roll::default()
        }];
        roll[0].turns[index] = 1.0;
        roll[0].sums[..sums.len()].copy_from_slice(sums);
        // SAFETY: the roll is made of `f64`, and is not touched until this drops.
        let call = unsafe { all.start_sum(Wire::of(&mut roll)) };
        meanwhile();
        drop(call);

        let [Roll { turns, halo: [halo, square], failures, wishes_to_stop, sums: totals }] = roll;
        sums.copy_from_slice(&totals[..sums.len()]);
        self.is_stopping.set(wishes_to_stop > 0.0);
        self.agreed.take();
        if failures == 0.0 && turns[index] == all.size() as f64 && halo * halo == square * turns[0] {
            return Ok(());
        }
        if turns[0] > 0.0 && index != 0 {
            self.go_through_motions(all, (halo / turns[0]) as usize);
        }
        let astray =
            || Error::invalid("the ranks are out of step; all must make the same calls, in the same order");
        let own = failure.cloned().or_else(|| (failures == 0.0).then(astray));
        agree(all, own.map_or(Ok(()), Err)).inspect_err(|error| _ = self.agreed.replace(Some(error.clone())))
    }

    fn go_through_motions(&self, all: &dyn Peers, halo: usize) {
        let motions = self.halos.borrow().get(&halo).and_then(Weak::upgrade).unwrap_or_default();
        let [mut outgoing, mut incoming] = [0, 1].map(|way| {
            motions.iter().map(|(rank, bytes)| (*rank, vec![0u8; bytes[way]])).collect::<Vec<_>>()
        });
        all.exchange(&mut outgoing, &mut incoming);
    }
}
