//! Transfers that run beside a back end's kernels.

use super::Backend;
use crate::{Part, Result, Scalar, View, ViewMut};

/// A second lane, for transfers. It is ordered against the kernels only by [`join`](Self::join), so a block
/// that one lane writes is out of bounds for the other until then. Making and dropping a link join too.
///
/// The device's side of a transfer is a block of a buffer of our own.
pub trait Link<S> {
    /// Copies `part` to the device. Entries of `to` outside it become unspecified.
    fn upload<T: Scalar>(&mut self, from: View<'_, T>, to: ViewMut<'_, T, S>, part: Part) -> Result<()>;

    /// Copies `part` to the host, and waits for that alone.
    fn download<T: Scalar>(&mut self, from: View<'_, T, S>, to: ViewMut<'_, T>, part: Part) -> Result<()>;

    /// An upload and a download, each of which may fill the other's waits. Both blocks are of one buffer.
    fn exchange<T: Scalar>(
        &mut self,
        up: (View<'_, T>, ViewMut<'_, T, S>),
        down: (View<'_, T, S>, ViewMut<'_, T>),
        part: Part,
    ) -> Result<()> {
        self.upload(up.0, up.1, part)?;
        self.download(down.0, down.1, part)
    }

    /// Orders all later work of either lane after all earlier work of both.
    fn join(&mut self) -> Result<()>;
}

/// A back end whose memory is apart from the host's.
pub trait Linked: Backend {
    /// Opens the second lane. It has to drop before the buffers that it was used on.
    fn link(&self) -> Result<impl Link<Self::Space>>;
}
