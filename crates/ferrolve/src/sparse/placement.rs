//! Where the work on a sparse matrix runs.

use ferrolve_cpu::Cpu;
use ferrolve_cuda::Gpu;

use super::SparseMatrix;
use crate::device::Job;
use crate::place::Place;
use crate::{Device, Result, Scalar};

/// The products to reckon with when the caller has not said.
const USUAL_PRODUCTS: u64 = 1000;
/// An entry is bound by memory, and takes as long as this many multiplications of a dense product.
const ENTRY_COST: f64 = 15.0;
/// Two transfers and a wait take as long as moving this many bytes.
const ROUND_TRIP_BYTES: f64 = 4e5;

impl Device {
    /// The same device, unless it is `auto` and the matrix or an `operand` came from a GPU.
    pub(crate) fn beside<T>(&self, a: &SparseMatrix<T>, operand: Option<Gpu>) -> Self {
        let resident = a.origin.as_ref().and_then(Self::gpu).or(operand);
        resident.map_or_else(|| self.clone(), |gpu| Self::at(self.place_or_cpu(Some(gpu))))
    }

    /// Where to solve by about so many products, with vectors that stay there; and why the CPU took over, if it did.
    pub(crate) fn for_iterating<T: Scalar>(
        &self,
        a: &SparseMatrix<T>,
        products: f64,
    ) -> Result<(Self, Option<String>)> {
        /// An iteration that has nothing to do takes as long as moving this many values.
        const LATENCY: f64 = 2e4;
        /// Vectors and a preconditioner, beside the matrix.
        const VECTORS: usize = 48;
        let nnz = a.nnz() as f64;
        let job = Job {
            dtype: T::DTYPE,
            products: products * nnz * ENTRY_COST,
            traffic: 3.0 * nnz + products * LATENCY,
        };
        let bytes = (3 * a.nnz() + VECTORS * a.rows()) * size_of::<T>();
        let (place, fallback) =
            self.place_by(&|slowdown| job.saving(Cpu.threads(), slowdown), bytes as u64)?;
        Ok((Self::at(place), fallback))
    }
}

/// What `work` made, the device that it ran on, and why the CPU took over, if it did.
///
/// `Device::auto()` cannot know where the vectors will be. It takes them to be where the matrix came
/// from, so for a host matrix a GPU must win although x and y cross the link in every product.
pub(super) fn place<T: Scalar, R>(
    device: &Device,
    a: &SparseMatrix<T>,
    products: Option<u64>,
    mut work: impl FnMut(Place) -> Result<R>,
) -> Result<(R, Device, Option<String>)> {
    let (count, nnz, value) =
        (products.unwrap_or(USUAL_PRODUCTS) as f64, a.nnz() as f64, size_of::<T>() as f64);
    let each_product = (a.rows() + a.cols()) as f64 + ROUND_TRIP_BYTES / value;
    let job = Job {
        dtype: T::DTYPE,
        products: count * nnz * ENTRY_COST,
        traffic: count * each_product + nnz * (1.0 + size_of::<u32>() as f64 / value),
    };
    let resident = a.origin.as_ref().and_then(Device::gpu);
    let ((made, place), fallback) = device.run(resident, job, |place| Ok((work(place)?, place)))?;
    let device = match (place, &a.origin) {
        (Place::Cpu, _) => Device::cpu(),
        _ if device.gpu().is_some() => device.clone(),
        (_, Some(origin)) => origin.clone(),
        (Place::Cuda(gpu), None) => Device::cuda(gpu.properties().ordinal)?,
    };
    Ok((made, device, fallback))
}
