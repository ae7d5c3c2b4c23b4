//! The product with a rank's rows: the halo travels while its own block is multiplied.

use std::ops::Range;
use std::rc::Rc;

use ferrolve_core::kernels::{Buffer, Product, Storage};
use ferrolve_core::{Csr, Result, Scalar, View, ViewMut};

use super::split::{Border, Neighbour};
use crate::failure::Fault;
use crate::lockstep::{Motions, Turn};
use crate::{Grid, RankKernels, Wire, agree};

type Boxed<T, S> = Box<dyn Product<T, S>>;
/// Some rows, and their product with the ghosts.
type Band<T, S> = (Range<usize>, Boxed<T, S>);

/// A [`Border`] that is ready to multiply.
pub struct Halo<K: RankKernels, T: Scalar> {
    number: usize,
    _motions: Rc<Motions>,
    neighbours: Vec<Neighbour>,
    /// None if nothing is sent.
    selection: Option<Boxed<T, K::Space>>,
    bands: Vec<Band<T, K::Space>>,
    outgoing: K::Parcel<T>,
    ghosts: K::Parcel<T>,
}

impl<K: RankKernels, T: Scalar> Halo<K, T> {
    /// Puts it on the back end.
    pub fn new(kernels: &K, grid: &Grid, Border { neighbours, selection, bands }: Border<T>) -> Result<Self> {
        let product = |a: &Csr<T>| kernels.prepare_product(a, Storage::Rows, 0);
        let parcel = |len| kernels.parcel(len, grid.all.reaches_devices());
        let prepare = || {
            let bands =
                bands.iter().map(|(rows, a)| Ok((rows.clone(), product(a)?))).collect::<Result<_>>()?;
            let (outgoing, ghosts) =
                (parcel(selection.rows())?, parcel(neighbours.last().map_or(0, |last| last.received.end))?);
            Ok(((selection.rows() > 0).then(|| product(&selection)).transpose()?, bands, outgoing, ghosts))
        };
        let (selection, bands, outgoing, ghosts) = agree(&*grid.all, prepare())?;
        let bytes = |Neighbour { rank, sent, received }: &Neighbour| {
            (*rank, [sent, received].map(|run| run.len() * size_of::<T>()))
        };
        let motions = Rc::new(neighbours.iter().map(bytes).collect());
        Ok(Self {
            number: grid.lockstep.enrol(&motions),
            _motions: motions,
            neighbours,
            selection,
            bands,
            outgoing,
            ghosts,
        })
    }

    /// y = A x, for this rank's rows of contiguous columns. `own` is the product with its own block.
    ///
    /// An error may be this rank's alone, until the team [concludes](ferrolve_sparse::krylov::Team::conclude).
    pub fn apply(
        &mut self,
        kernels: &K,
        grid: &Grid,
        x: View<'_, T, K::Space>,
        mut y: ViewMut<'_, T, K::Space>,
        own: impl FnOnce(ViewMut<'_, T, K::Space>) -> Result<()>,
    ) -> Result<()> {
        let Self { number, neighbours, selection, bands, outgoing, ghosts, .. } = self;
        let (one, [before, meanwhile]) = (T::from_f64(1.0), <[Fault; 2]>::default());
        let (sent, received) = (0..outgoing.view().rows(), 0..ghosts.view().rows());
        before.attempt(|| {
            selection
                .iter()
                .try_for_each(|selection| selection.apply(one, x, T::default(), outgoing.view_mut()))?;
            kernels.dispatch(outgoing, sent)
        });
        grid.lockstep.roll_call(&*grid.all, Turn::Product(*number), &mut [], before.get(), || {
            let mut transfers = Vec::new();
            for Neighbour { rank, sent, received } in neighbours.iter().cloned() {
                // SAFETY: the dispatch has waited for all work on either parcel, and none follows until these drop.
                unsafe {
                    transfers.push(grid.all.start_receive(Wire::within(ghosts, received), rank));
                    transfers.push(grid.all.start_send(Wire::within(outgoing, sent), rank));
                }
            }
            meanwhile.attempt(|| own(y.reborrow()));
        })?;
        meanwhile.outcome()?;
        kernels.accept(ghosts, received)?;
        bands.iter().try_for_each(|(rows, band)| {
            band.apply(one, ghosts.view(), one, y.reborrow().block(rows.clone(), 0..1))
        })
    }
}
