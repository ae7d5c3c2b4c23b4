//! Cholesky of a matrix in host memory, with the transfers hidden behind the arithmetic.
//!
//! Left-looking order needs each panel only when its turn comes, and is done with it straight after. So while
//! the device works on one panel, the link brings the next and takes the last one home.

use std::ops::Range;

use ferrolve_core::kernels::{Buffer, DenseKernels, Link, Linked};
use ferrolve_core::{Order, Part, Result, Scalar, View, ViewMut, pieces};

use super::blocks::{BlockStatuses, subtract};

/// The host's side of a factorization.
pub enum OnHost<'a, T> {
    /// It is only read.
    Kept(View<'a, T>),
    /// Its lower triangle becomes L.
    Overwritten(ViewMut<'a, T>),
}

impl<T: Scalar> OnHost<'_, T> {
    /// The matrix.
    pub fn view(&self) -> View<'_, T> {
        match self {
            Self::Kept(view) => *view,
            Self::Overwritten(view) => view.view(),
        }
    }
}

/// The columns of the matrix from `first` on, from the diagonal down, in device memory.
struct Slab<'a, T, S> {
    view: ViewMut<'a, T, S>,
    first: usize,
    /// Whether it holds its entries already, with the earlier columns subtracted.
    is_loaded: bool,
}

/// One panel of a slab and perhaps a later one, each from the diagonal down.
fn panels_of<'a, T: Scalar, S>(
    slab: ViewMut<'a, T, S>,
    first: &Range<usize>,
    later: &Option<Range<usize>>,
) -> (ViewMut<'a, T, S>, Option<ViewMut<'a, T, S>>) {
    let (height, (left, right)) = (slab.rows(), slab.split_cols(first.end));
    let later = later
        .as_ref()
        .map(|cols| right.block(cols.start..height, cols.start - first.end..cols.end - first.end));
    (left.block(first.start..height, first.clone()), later)
}

fn factor_slab<K: DenseKernels, T: Scalar>(
    kernels: &K,
    link: &mut impl Link<K::Space>,
    Slab { view: mut slab, first, is_loaded }: Slab<'_, T, K::Space>,
    host: &mut OnHost<'_, T>,
    width: usize,
    statuses: &mut BlockStatuses,
) -> Result<()> {
    let (panels, height) = (Vec::from_iter(pieces(0..slab.cols(), width)), slab.rows());
    // At each turn one panel arrives, the one before is factored, and the one before that leaves.
    for turn in 0..panels.len() + 2 {
        let behind = |turns: usize| panels.get(turn.checked_sub(turns)?).cloned();
        link.join()?;
        if let Some(cols) = behind(1) {
            let (done, mut panel) =
                slab.reborrow().block(cols.start..height, 0..cols.end).split_cols(cols.start);
            subtract(kernels, done.view(), panel.reborrow())?; //           A21 -= L20 L10ᴴ
            statuses.factor_panel(kernels, panel, first + cols.start)?; //  A11 = L11 L11ᴴ,  L21 = A21 L11⁻ᴴ
        }
        let arriving = behind(0).filter(|_| !is_loaded);
        let (all, on_host) = (first..first + height, first..first + slab.cols());
        match (arriving, behind(2), &mut *host) {
            (arriving, Some(leaving), OnHost::Overwritten(host)) => {
                let (home, source) = panels_of(host.reborrow().block(all, on_host), &leaving, &arriving);
                let (done, room) = panels_of(slab.reborrow(), &leaving, &arriving);
                match source.zip(room) {
                    Some((source, room)) => {
                        link.exchange((source.view(), room), (done.view(), home), Part::Lower)?
                    }
                    None => link.download(done.view(), home, Part::Lower)?,
                }
            }
            (Some(cols), _, host) => {
                let source = host.view().block(all, on_host).block(cols.start..height, cols.clone());
                link.upload(source, slab.reborrow().block(cols.start..height, cols), Part::Lower)?;
            }
            (None, ..) => {}
        }
    }
    Ok(())
}

/// Factors the host's lower triangle in panels of `width` columns, and leaves L in `l` too.
pub fn streamed<K: DenseKernels + Linked, T: Scalar>(
    kernels: &K,
    host: &mut OnHost<'_, T>,
    l: ViewMut<'_, T, K::Space>,
    width: usize,
) -> Result<BlockStatuses> {
    let (mut link, mut statuses) = (kernels.link()?, BlockStatuses::default());
    factor_slab(
        kernels,
        &mut link,
        Slab { view: l, first: 0, is_loaded: false },
        host,
        width,
        &mut statuses,
    )?;
    Ok(statuses)
}

/// Device memory for a matrix that does not fit: one slab of columns, and two chunks of finished ones.
pub struct Rooms<K: Linked, T: Scalar> {
    slab: K::Buffer<T>,
    chunks: [K::Buffer<T>; 2],
}

impl<K: Linked, T: Scalar> Rooms<K, T> {
    /// The slab is this many times as large as a chunk. Its width sets how often L has to be read again.
    const SLAB_CHUNKS: usize = 10;
    /// The columns of the whole height that the smallest rooms hold.
    pub const LEAST_COLUMNS: usize = Self::SLAB_CHUNKS + 2;

    /// Rooms of at most `entries` in all.
    pub fn new(kernels: &K, entries: usize) -> Result<Self> {
        let room =
            |chunks: usize| kernels.allocate(entries / Self::LEAST_COLUMNS * chunks, 1, Order::ColumnMajor);
        Ok(Self { slab: room(Self::SLAB_CHUNKS)?, chunks: [room(1)?, room(1)?] })
    }
}

/// The columns of this height that fit in a room, in whole tiles where that leaves some.
fn fitting(entries: usize, height: usize) -> usize {
    const TILE: usize = 128;
    let columns = entries / height;
    if columns > TILE { columns / TILE * TILE } else { columns }
}

/// Overwrites the host's lower triangle with L, a slab at a time. Each slab first meets all the columns before
/// it, which come back from the host in chunks.
pub fn out_of_core<K: DenseKernels + Linked, T: Scalar>(
    kernels: &K,
    host: ViewMut<'_, T>,
    Rooms { slab, chunks }: &mut Rooms<K, T>,
    width: usize,
) -> Result<BlockStatuses> {
    let (n, order, mut host) = (host.rows(), host.layout().order(), OnHost::Overwritten(host));
    let (mut link, mut statuses, mut first) = (kernels.link()?, BlockStatuses::default(), 0);
    while first < n && !statuses.settle()? {
        let height = n - first;
        let cols = fitting(slab.view().rows(), height).min(height);
        let mut view = slab.view_mut().reshaped(height, cols, order);
        if first > 0 {
            link.upload(host.view().block(first..n, first..first + cols), view.reborrow(), Part::Lower)?;
        }
        let earlier = Vec::from_iter(pieces(0..first, fitting(chunks[0].view().rows(), height)));
        for turn in 0..=earlier.len() {
            let [arriving, arrived] = &mut *chunks;
            link.join()?;
            if let Some(cols) = turn.checked_sub(1).map(|last| &earlier[last]) {
                subtract(
                    kernels,
                    arrived.view_mut().reshaped(height, cols.len(), order).view(),
                    view.reborrow(),
                )?;
            }
            if let Some(cols) = earlier.get(turn) {
                let room = arriving.view_mut().reshaped(height, cols.len(), order);
                link.upload(host.view().block(first..n, cols.clone()), room, Part::All)?;
            }
            chunks.swap(0, 1);
        }
        factor_slab(
            kernels,
            &mut link,
            Slab { view, first, is_loaded: first > 0 },
            &mut host,
            width,
            &mut statuses,
        )?;
        first += cols;
    }
    Ok(statuses)
}
