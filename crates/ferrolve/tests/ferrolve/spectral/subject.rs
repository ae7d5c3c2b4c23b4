//! What is under test: a device through the public API, or the GPU's algorithms on the reference device.

use ferrolve::{Device, Dtype, EighOptions, JacobiOptions, Matrix, Result, Scalar, SvdOptions};
use ferrolve_core::kernels::{Buffer, EigenKernels, Held, JacobiKernels};
use ferrolve_core::{Arrangement, HostMatrix, Items, ItemsMut, Order, Part, View};
use ferrolve_cuda::{Gpu, Profile};
use ferrolve_dense::eigen::{self, Subset, TwoStage, Wanted};
use ferrolve_dense::svd::{self, Vectors};
use ferrolve_reference::Reference;
use ferrolve_testkit::{Wide, wide, with_scalar};

use super::checks::{Batch, Spectrum};
use crate::api::support::{Devices, Residence, widen};

pub enum Subject {
    Reference(Reference),
    Device(Device),
    /// A GPU whose eigenproblems have a profile of their own.
    Steered(Device, Gpu),
}

fn host<T: Scalar>(a: &Wide) -> Result<HostMatrix<T>> {
    HostMatrix::from_fn(a.nrows(), a.ncols(), |i, j| T::from_c64(a[(i, j)]))
}

fn read<T: Scalar>(a: View<'_, T>) -> Wide {
    wide::from_fn(a.rows(), a.cols(), |i, j| a.at(i, j).to_c64())
}

fn put<T: Scalar>(a: &Wide) -> Result<Matrix<T>> {
    Residence::Host.put(&Device::cpu(), a)
}

fn eigh_on<K: EigenKernels + JacobiKernels, T: Scalar>(
    kernels: &K,
    a: &Wide,
    wanted: &Wanted,
    by_jacobi: bool,
) -> Result<Spectrum> {
    let a = kernels.upload(host::<T>(a)?.view(), Part::All)?;
    let found = match by_jacobi {
        true => eigen::jacobi::decompose::<K, T>(kernels, a, wanted, T::DTYPE.epsilon(), 100)?.0,
        false => eigen::decompose::<TwoStage, K, T>(kernels, a, wanted)?,
    };
    let vectors = read(kernels.to_host(found.vectors.view())?.view());
    Ok(Spectrum { vectors, values: found.values, first: found.first, fell_back: found.fell_back })
}

fn batch_on<K: EigenKernels, T: Scalar>(kernels: &K, a: &Wide, has_vectors: bool) -> Result<Batch> {
    let (n, count, side_by_side) = (a.nrows(), a.ncols() / a.nrows(), Arrangement::SideBySide);
    let a = kernels.upload(host::<T>(a)?.view(), Part::All)?;
    let mut values = kernels.zeros::<T::Real>(n, count, Order::ColumnMajor)?;
    let mut vectors = kernels.zeros::<T>(n, if has_vectors { n * count } else { 0 }, Order::ColumnMajor)?;
    let (from, to) =
        (Items::new(a.view(), count, side_by_side), ItemsMut::new(vectors.view_mut(), count, side_by_side));
    let failures = eigen::batch::decompose::<TwoStage, K, T>(kernels, from, values.view_mut(), to)?;
    let (values, vectors) = (kernels.to_host(values.view())?, kernels.to_host(vectors.view())?);
    Ok(Batch { values: read(values.view()), vectors: read(vectors.view()), failures })
}

pub fn widened<R: Into<f64>>(values: Vec<R>) -> Vec<f64> {
    values.into_iter().map(Into::into).collect()
}

impl Subject {
    pub fn reference() -> Option<Self> {
        Some(Self::Reference(Reference::default()))
    }

    pub fn cpu() -> Option<Self> {
        Devices::cpu().map(Self::Device)
    }

    pub fn gpu() -> Option<Self> {
        Devices::gpu().map(Self::Device)
    }

    pub fn gpu_portable() -> Option<Self> {
        Devices::gpu_portable().map(Self::Device)
    }

    fn steered(steer: impl Fn(&mut Profile)) -> Option<Self> {
        let (device, mut gpu) = (Devices::gpu()?, Gpu::open(0).unwrap());
        steer(&mut gpu.profile);
        Some(Self::Steered(device, gpu))
    }

    /// Even a small matrix goes the way of large ones.
    pub fn gpu_in_stages() -> Option<Self> {
        Self::steered(|profile| profile.lone_up_to = 0)
    }

    /// Even a small batch goes the way of very many items.
    pub fn gpu_iterating() -> Option<Self> {
        Self::steered(|profile| profile.divides_items = Some(false))
    }

    /// Orders on both sides of its block sizes. The last has several of every block.
    pub fn orders(&self) -> &'static [usize] {
        match self {
            Self::Reference(_) => &[0, 1, 2, 3, 4, 5, 6, 9, 10, 16, 17, 35],
            _ => &[0, 1, 2, 3, 32, 33, 34, 64, 65, 66, 129, 291],
        }
    }

    /// The largest order that a test can afford.
    pub fn most(&self) -> usize {
        if matches!(self, Self::Reference(_)) { 70 } else { usize::MAX }
    }

    pub fn eigh(&self, dtype: Dtype, a: &Wide, wanted: &Wanted, by_jacobi: bool) -> Result<Spectrum> {
        let options = match wanted.subset.clone() {
            Subset::All => EighOptions::new(),
            Subset::Indices(indices) => EighOptions::new().indices(indices),
            Subset::Interval(low, high) => EighOptions::new().interval(low, high),
        };
        let options = if wanted.has_vectors { options.checked() } else { options.values_only() };
        let options = if by_jacobi { options.jacobi(JacobiOptions::new()) } else { options };
        with_scalar!(dtype, T => Ok(match self {
            Self::Reference(kernels) => eigh_on::<_, T>(kernels, a, wanted, by_jacobi)?,
            Self::Steered(_, kernels) => eigh_on::<_, T>(kernels, a, wanted, by_jacobi)?,
            Self::Device(device) => {
                let found = device.eigh_with(&put::<T>(a)?, &options)?;
                let (vectors, fell_back) = (widen(found.vectors.view())?, found.report.fallback.is_some());
                Spectrum { values: widened(found.values), vectors, first: found.first, fell_back }
            }
        }))
    }

    /// The singular values, U and V.
    pub fn svd(&self, dtype: Dtype, a: &Wide, vectors: Vectors) -> Result<(Vec<f64>, [Wide; 2])> {
        let options = match vectors {
            Vectors::None => SvdOptions::new().values_only(),
            Vectors::Thin => SvdOptions::new().checked(),
            Vectors::Full => SvdOptions::new().full().checked(),
        };
        with_scalar!(dtype, T => Ok(match self {
            Self::Reference(kernels) => {
                let found = svd::decompose::<TwoStage, _, T>(kernels, Held::Owned(host(a)?), vectors)?;
                (found.values, found.vectors.map(|vectors| read(vectors.view())))
            }
            Self::Device(device) | Self::Steered(device, _) => {
                let found = device.svd_with(&put::<T>(a)?, &options)?;
                (widened(found.values), [widen(found.u.view())?, wide::adjoint(&widen(found.vt.view())?)])
            }
        }))
    }

    /// Decomposes items that are side by side.
    pub fn batch(&self, dtype: Dtype, a: &Wide, has_vectors: bool) -> Result<Batch> {
        with_scalar!(dtype, T => Ok(match self {
            Self::Reference(kernels) => batch_on::<_, T>(kernels, a, has_vectors)?,
            Self::Steered(_, kernels) => batch_on::<_, T>(kernels, a, has_vectors)?,
            Self::Device(device) => {
                let options = if has_vectors { EighOptions::new() } else { EighOptions::new().values_only() };
                let found = device.eigh_batch_with(&put::<T>(a)?, &options)?;
                Batch { values: widen(found.values.view())?, vectors: widen(found.vectors.view())?, failures: found.failures }
            }
        }))
    }
}
