//! The caller's communicator, as a grid of ranks that each have a device.

use std::fmt::{self, Debug};
use std::ops::Range;

use ferrolve::{Device, Error, Result, inside};
use ferrolve_distributed::{Grid, Peers, agree, sparse};
use mpi::traits::Communicator;

use crate::network::{Link, Network};

/// The ranks of a communicator, arranged in a grid, and this one's device.
///
/// It works on a duplicate of the communicator, so its messages never meet yours.
///
/// The [crate's page](crate) has an example.
pub struct Ranks {
    pub(crate) grid: Grid,
    device: Device,
    link: Link,
    /// The blocks that the local work is fastest in.
    largest_block: usize,
}

/// Evaluates the body with this rank's back end.
macro_rules! with_kernels {
    ($ranks:expr, |$kernels:ident| $body:expr) => {
        match ferrolve::inside::gpu_of($ranks.device()) {
            None => {
                let $kernels = &ferrolve_cpu::Cpu;
                $body
            }
            Some(ref $kernels) => $body,
        }
    };
}
pub(crate) use with_kernels;

impl Ranks {
    /// On the grid that is most nearly square, and if anything wide on GPUs and tall on CPUs.
    ///
    /// [`Device::auto`] stands for [`gpu_for_rank`](Self::gpu_for_rank) if every rank has a GPU, and otherwise for the CPU.
    pub fn new(communicator: &impl Communicator, device: &Device) -> Result<Self> {
        Self::arrange(communicator, device, None)
    }

    /// On a grid of these rows and columns. Ranks fill it row by row, as with BLACS's order `R`.
    ///
    /// [`DistributedMatrix::from_local`](crate::DistributedMatrix::from_local) has an example.
    #[doc(alias = "blacs_gridinit")]
    pub fn with_grid(
        communicator: &impl Communicator,
        device: &Device,
        shape: (usize, usize),
    ) -> Result<Self> {
        Self::arrange(communicator, device, Some(shape))
    }

    /// This rank's GPU, if those of each machine are dealt out to its ranks in turn. One that has none is an error.
    pub fn gpu_for_rank(communicator: &impl Communicator) -> Result<Device> {
        let place = communicator.split_shared(communicator.rank()).rank() as usize;
        let opened = ferrolve_cuda::gpus().and_then(|gpus| Device::cuda(place % gpus.len().max(1)));
        agree(&Network::new(communicator, Link::new(None)), opened)
    }

    fn arrange(
        communicator: &impl Communicator,
        device: &Device,
        shape: Option<(usize, usize)>,
    ) -> Result<Self> {
        /// faer's products work on 48 rows at a time.
        const ON_A_CPU: usize = 192;
        const ON_GPUS: usize = 4096;
        let peers: &dyn Peers = &Network::new(communicator, Link::new(None));
        let count = |holds: bool| peers.gather_all(holds.into()).into_iter().sum::<u64>() as usize;
        let device = match (count(device.is_auto()), count(device.is_auto() && ferrolve_cuda::has_no_gpu())) {
            (0, _) => device.clone(),
            (choosing, _) if choosing < peers.size() => {
                return Err(Error::invalid("either all ranks leave the device to auto, or none does"));
            }
            (_, 0) => Self::gpu_for_rank(communicator)?,
            _ => Device::cpu(),
        };
        let gpu = inside::gpu_of(&device);
        // A GPU is quickest with whole columns, and CPUs gain by sharing a panel.
        let ((short, long), link) = (Grid::squarest(peers.size()), Link::new(gpu));
        let (largest_block, usual) =
            if count(gpu.is_none()) > 0 { (ON_A_CPU, (long, short)) } else { (ON_GPUS, (short, long)) };
        Ok(Self {
            grid: Grid::new(Box::new(Network::new(communicator, link.clone())), shape.unwrap_or(usual))?,
            device,
            link,
            largest_block,
        })
    }

    /// This rank, counted from 0.
    pub fn rank(&self) -> usize {
        self.grid.all.rank()
    }

    /// How many there are.
    pub fn size(&self) -> usize {
        self.grid.all.size()
    }

    /// The grid's rows and columns.
    pub fn grid(&self) -> (usize, usize) {
        self.grid.shape()
    }

    /// This rank's row and column in it.
    pub fn position(&self) -> (usize, usize) {
        self.grid.position()
    }

    /// Where this rank keeps its parts and works on them. It is never `auto`.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether device memory goes straight to MPI, rather than through pinned host memory. It does if the library says
    /// that it is CUDA-aware, unless `FERROLVE_MPI_STAGING` is 1. The GPU is then made this thread's current one, as MPI needs.
    pub fn is_cuda_aware(&self) -> bool {
        self.link.is_direct
    }

    /// A good side for the blocks of a dense matrix of this order. It is the same on all ranks.
    pub fn block_size(&self, order: usize) -> usize {
        self.grid.block_size(order, self.largest_block)
    }

    /// This rank's rows of a sparse matrix of this order, if they are shared out evenly.
    pub fn even_rows(&self, order: usize) -> Range<usize> {
        sparse::even_rows(order, self.rank(), self.size())
    }

    /// The bytes that this rank has sent so far. A broadcast counts once for each receiver, and sums over ranks do not count.
    pub fn bytes_sent(&self) -> u64 {
        self.link.sent.get()
    }

    /// The outcome of your own work if it succeeded on every rank, and otherwise the same error on all.
    pub fn agree<R>(&self, outcome: Result<R>) -> Result<R> {
        agree(&*self.grid.all, outcome)
    }

    /// For the command and the tests.
    #[doc(hidden)]
    pub fn inside(&self) -> &Grid {
        &self.grid
    }
}

impl Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks({} of {} x {}, on {})", self.rank(), self.grid().0, self.grid().1, self.device)
    }
}
