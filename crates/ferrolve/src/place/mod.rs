//! Where work runs, and where its results are kept.

mod eigensolver;
mod home;

use ferrolve_cuda::Gpu;
pub(crate) use home::{Found, Home};

/// Where one operation runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Cpu,
    Cuda(Gpu),
}

impl Place {
    pub(crate) fn gpu(self) -> Option<Gpu> {
        match self {
            Self::Cpu => None,
            Self::Cuda(gpu) => Some(gpu),
        }
    }
}

/// Evaluates the body with the back end of a `Place`.
macro_rules! with_kernels {
    ($place:expr, |$kernels:ident| $body:expr) => {
        match $place {
            $crate::place::Place::Cpu => {
                let $kernels = ferrolve_cpu::Cpu;
                $body
            }
            $crate::place::Place::Cuda($kernels) => $body,
        }
    };
}

/// Something that is kept by the back end that made it.
pub(crate) enum Placed<OnCpu, OnGpu> {
    Cpu(OnCpu),
    Cuda(Gpu, OnGpu),
}

/// Evaluates the body with the back end of a `Place`. It gives a pair, whose first is to be kept there.
macro_rules! placed {
    ($place:expr, |$kernels:ident| $body:expr) => {
        match $place {
            $crate::place::Place::Cpu => {
                let $kernels = &ferrolve_cpu::Cpu;
                $body.map(|(kept, other)| (Placed::Cpu(kept), other))
            }
            $crate::place::Place::Cuda(gpu) => {
                let $kernels = &gpu;
                $body.map(|(kept, other)| (Placed::Cuda(gpu, kept), other))
            }
        }
    };
}

/// Evaluates the body with what a `Placed` keeps, and its back end.
macro_rules! with_placed {
    (mut $placed:expr, |$kernels:pat_param, $kept:ident| $body:expr) => {
        with_placed!(@match &mut $placed, $kernels, $kept, $body)
    };
    ($placed:expr, |$kernels:pat_param, $kept:ident| $body:expr) => {
        with_placed!(@match &$placed, $kernels, $kept, $body)
    };
    (@match $borrowed:expr, $kernels:pat_param, $kept:ident, $body:expr) => {
        match $borrowed {
            Placed::Cpu($kept) => {
                let $kernels = &ferrolve_cpu::Cpu;
                $body
            }
            Placed::Cuda(gpu, $kept) => {
                let $kernels = &*gpu;
                $body
            }
        }
    };
}

pub(crate) use {placed, with_kernels, with_placed};
