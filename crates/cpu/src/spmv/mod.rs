//! Sparse matrix-vector products.
//!
//! A storage is a [`Kernel`](kernel::Kernel), which sums a tile of rows into a buffer in the first cache.
//! All else is shared: `schedule` gives tiles to threads, and `output` scales the sums and writes y.
//! Tiles depend on the matrix alone, so the bits of y do not depend on the threads.

mod buffer;
mod diagonals;
mod dictionary;
mod dots;
mod hardware;
mod kernel;
mod output;
mod product;
mod remainder;
mod rows;
mod schedule;

use std::any::Any;

use ferrolve_core::kernels::{Hardware, Product, SpmvKernels, Storage, Values};
use ferrolve_core::{Csr, Dtype, Host, Result, Scalar, c32, c64};

use self::diagonals::Diagonals;
use self::dictionary::Runs;
use self::product::Tiled;
use self::rows::{Rows, SortedRows};
use crate::Cpu;
use crate::simd::Element;

type Prepared<T> = Result<Box<dyn Product<T, Host>>>;

impl SpmvKernels for Cpu {
    fn hardware(&self) -> Hardware {
        hardware::describe(output::VARIANTS)
    }

    fn prepare_product<T: Scalar>(&self, a: &Csr<T>, storage: Storage<'_>, variant: usize) -> Prepared<T> {
        *prepare_any(T::DTYPE, a, storage, variant).downcast().expect("a dtype names one type")
    }
}

/// From a `Csr<T>` to a `Prepared<T>`. It is not generic, so that the kernels are compiled here, once.
#[inline(never)]
fn prepare_any(dtype: Dtype, a: &dyn Any, storage: Storage<'_>, variant: usize) -> Box<dyn Any> {
    match dtype {
        Dtype::F32 => Box::new(prepare::<f32>(a, storage, variant)),
        Dtype::F64 => Box::new(prepare::<f64>(a, storage, variant)),
        Dtype::C32 => Box::new(prepare::<c32>(a, storage, variant)),
        _ => Box::new(prepare::<c64>(a, storage, variant)),
    }
}

fn prepare<T: Element>(a: &dyn Any, storage: Storage<'_>, variant: usize) -> Prepared<T> {
    let a: &Csr<T> = a.downcast_ref().expect("a dtype names one type");
    Ok(match storage {
        Storage::Rows => Tiled::boxed(a, Rows::new(a)?, variant),
        Storage::Balanced => Tiled::boxed(a, SortedRows::new(a)?, variant),
        Storage::Diagonals(segments, Values::Plain) => {
            Tiled::boxed(a, Diagonals::plain(a, segments)?, variant)
        }
        Storage::Diagonals(segments, Values::Mirrored(mirror)) => {
            Tiled::boxed(a, Diagonals::mirrored(a, segments, mirror)?, variant)
        }
        Storage::Diagonals(_, Values::Dictionary(dictionary)) => {
            Tiled::boxed(a, Runs::new(a, dictionary)?, variant)
        }
    })
}
