//! Sparse products on a GPU: what the kernels of `kernels/spmv` are given, and how they are launched.

mod csr;
mod diagonals;
mod dot;
mod format;
mod timing;

use ferrolve_core::kernels::{Hardware, Product, SpmvKernels, Storage};
use ferrolve_core::{Csr, Result, Scalar, View, ViewMut, c64};

use self::csr::{Balanced, Rows};
use self::diagonals::Diagonals;
use self::format::{Launch, Vectors};
use crate::catalog::{Kernel, Routine};
use crate::context::{Gpu, OnGpu};

/// Variant 1 gives a thread less to do than the default does, and variant 2 more.
const VARIANTS: usize = 3;

struct GpuProduct<T> {
    gpu: Gpu,
    shape: (usize, usize),
    matrix: Box<dyn Launch<T>>,
    /// Held while timing, which runs on a stream of its own.
    in_use: std::sync::RwLock<()>,
}

impl<T: Scalar> GpuProduct<T> {
    fn vectors(&self, alpha: T, x: View<'_, T, OnGpu>, beta: T, mut y: ViewMut<'_, T, OnGpu>) -> Vectors<T> {
        assert!(y.view().is_column_of(self.shape.0) && x.is_column_of(self.shape.1));
        Vectors::new(alpha, x.origin() as u64, beta, y.origin() as u64)
    }
}

impl<T: Scalar> Product<T, OnGpu> for GpuProduct<T> {
    fn apply(&self, alpha: T, x: View<'_, T, OnGpu>, beta: T, y: ViewMut<'_, T, OnGpu>) -> Result<()> {
        let _shared = self.in_use.read();
        // SAFETY: `vectors` checks the lengths, and while the lock is shared all launches are on this stream.
        unsafe { self.matrix.launch(&self.gpu, self.vectors(alpha, x, beta, y)) }
    }

    fn apply_and_dots(
        &self,
        x: View<'_, T, OnGpu>,
        y: ViewMut<'_, T, OnGpu>,
        mut dots: ViewMut<'_, c64, OnGpu>,
    ) -> Result<bool> {
        assert!(self.shape.0 == self.shape.1 && dots.view().is_column_of(2));
        let (_shared, vectors) = (self.in_use.read(), self.vectors(T::from_f64(1.0), x, T::default(), y));
        // SAFETY: as above, and the rest is asserted.
        unsafe {
            match self.matrix.launch_with_dots(&self.gpu, vectors, dots.origin() as u64) {
                Some(launched) => launched.map(|()| true),
                None => self.matrix.launch(&self.gpu, vectors).map(|()| false),
            }
        }
    }

    fn seconds(&self, x: View<'_, T, OnGpu>, y: ViewMut<'_, T, OnGpu>, budget: f64) -> Result<f64> {
        let _alone = self.in_use.write();
        let vectors = self.vectors(T::from_f64(1.0), x, T::default(), y);
        // SAFETY: as above; `aside` waits for our stream first, and for its own before it returns.
        self.gpu
            .aside(|gpu| gpu.seconds_by_replay(budget, &mut || unsafe { self.matrix.launch(gpu, vectors) }))
    }
}

impl Gpu {
    /// Compiles and loads what `prepare_product` would, and uploads nothing.
    pub fn precompile_product<T: Scalar>(
        &self,
        a: &Csr<T>,
        storage: Storage<'_>,
        variant: usize,
    ) -> Result<()> {
        let kernel = |routine| Kernel { routine, dtype: T::DTYPE };
        match storage {
            Storage::Rows => {
                self.function(kernel(Routine::Rows { lanes: csr::lanes(a, variant), dot: false }), "")
            }
            Storage::Balanced => self.function(kernel(Routine::Balanced), ""),
            Storage::Diagonals(segments, values) => {
                diagonals::Shape::new(a, segments, values, variant).function(self)
            }
        }
        .map(drop)
    }
}

impl SpmvKernels for Gpu {
    fn hardware(&self) -> Hardware {
        let properties = self.properties();
        Hardware {
            name: properties.name.clone(),
            is_gpu: true,
            cache_bytes: properties.cache_bytes,
            bandwidth: 0.9 * properties.peak_bandwidth,
            latency: 1.5e-6,
            compile_seconds: 0.2,
            variants: VARIANTS,
        }
    }

    fn prepare_product<T: Scalar>(
        &self,
        a: &Csr<T>,
        storage: Storage<'_>,
        variant: usize,
    ) -> Result<Box<dyn Product<T, OnGpu>>> {
        let matrix: Box<dyn Launch<T>> = match storage {
            Storage::Rows => Box::new(Rows::new(self, a, variant)?),
            Storage::Balanced => Box::new(Balanced::new(self, a, None)?),
            Storage::Diagonals(segments, values) => {
                Box::new(Diagonals::new(self, a, segments, values, variant)?)
            }
        };
        Ok(Box::new(GpuProduct {
            gpu: *self,
            shape: (a.rows(), a.cols()),
            matrix,
            in_use: Default::default(),
        }))
    }
}
