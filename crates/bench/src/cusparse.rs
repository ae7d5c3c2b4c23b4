//! cuSPARSE's products: its two CSR algorithms, preprocessed, and its sliced ELLPACK.

use std::ptr;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr};
use ferrolve::{Device, Scalar, SparseMatrix};
use ferrolve_cuda::Gpu;
use libloading::Library;
use rayon::prelude::*;

use crate::Result;
use crate::library::{Aligned, Handle, call, code, load};

pub const ALGORITHMS: [(&str, i32); 3] = [("CSR_ALG1", 2), ("CSR_ALG2", 3), ("SELL", SELL)];
const SELL: i32 = 5;
const INDEX_32: i32 = 2;
const SLICE: usize = 32;
/// SELL cannot win with more padding than this, unless the matrix is so small that bytes do not count.
const MOST_PADDING: usize = 4;
const FREE_SLOTS: usize = 1 << 22;

pub struct Cusparse {
    library: Library,
    handle: Handle,
    /// The default stream cannot be captured.
    pub stream: Arc<CudaStream>,
    pub device: Device,
    pub gpu: Gpu,
}

/// Slice offsets, columns and values, unless padding makes it hopeless.
fn sliced<T: Scalar>(a: &SparseMatrix<T>) -> Option<(Vec<i32>, Vec<i32>, Vec<T>)> {
    let ends = |slice: usize| &a.row_offsets()[slice * SLICE..=a.rows().min((slice + 1) * SLICE)];
    let size = |slice| SLICE * ends(slice).windows(2).map(|row| row[1] - row[0]).max().unwrap_or(0);
    let sizes: Vec<usize> = (0..a.rows().div_ceil(SLICE)).into_par_iter().map(size).collect();
    let slots = sizes.iter().sum::<usize>();
    if slots > (MOST_PADDING * a.nnz() + FREE_SLOTS).min(i32::MAX as usize) {
        return None;
    }
    let (mut offsets, mut columns, mut values) = (vec![0], vec![0; slots], bytemuck::zeroed_vec(slots));
    let (mut rest, mut slices) = ((&mut columns[..], &mut values[..]), Vec::new());
    for size in sizes {
        offsets.push(offsets[offsets.len() - 1] + size as i32);
        slices.push((rest.0.split_off_mut(..size)?, rest.1.split_off_mut(..size)?));
    }
    slices.into_par_iter().enumerate().for_each(|(slice, (columns, values))| {
        columns.fill(-1);
        for (row, ends) in ends(slice).windows(2).enumerate() {
            for (k, at) in (ends[0]..ends[1]).enumerate() {
                (columns[k * SLICE + row], values[k * SLICE + row]) =
                    (a.columns()[at] as i32, a.values()[at]);
            }
        }
    });
    Some((offsets, columns, values))
}

impl Cusparse {
    pub fn open() -> Result<Self> {
        let (device, library, context) = (Device::cuda(0)?, load("libcusparse.so.12")?, CudaContext::new(0)?);
        let (stream, mut handle) = (context.new_stream()?, ptr::null_mut());
        let raw = stream.cu_stream().cast();
        // SAFETY: here and below, the signatures are those of NVIDIA's headers. All work is on the one
        // stream, which lives as long as `self`.
        unsafe {
            context.disable_event_tracking();
            call!(library, "cusparseCreate"(&mut handle => *mut Handle))?;
            call!(library, "cusparseSetStream"(handle => Handle, raw => Handle))?;
            Ok(Self {
                library,
                handle,
                device: device.on_stream(raw)?,
                gpu: Gpu::open(0)?.on_stream(raw),
                stream,
            })
        }
    }

    pub fn address(&self, memory: &CudaSlice<u8>) -> u64 {
        memory.device_ptr(&self.stream).0
    }

    pub fn allocate(&self, bytes: usize) -> Result<CudaSlice<u8>> {
        Ok(self.stream.alloc_zeros(bytes.max(1))?)
    }

    pub fn upload<V: Pod>(&self, values: &[V]) -> Result<CudaSlice<u8>> {
        Ok(self.stream.clone_htod(bytemuck::cast_slice::<V, u8>(values))?)
    }
}

/// y = A x, by one algorithm and for one pair of vectors.
pub struct Product<'c, T> {
    cusparse: &'c Cusparse,
    algorithm: i32,
    /// The descriptors of A, x and y.
    handles: [Handle; 3],
    factors: Aligned<[T; 2]>,
    buffer: u64,
    /// The arrays of A, and then the buffer.
    memory: Vec<CudaSlice<u8>>,
}

macro_rules! spmv {
    ($product:ident, $name:literal, $last:expr => $type:ty) => {
        call!($product.cusparse.library, $name(
            $product.cusparse.handle => Handle, 0 => i32, &$product.factors.0[0] => *const T, $product.handles[0] => Handle,
            $product.handles[1] => Handle, &$product.factors.0[1] => *const T, $product.handles[2] => Handle,
            code(T::DTYPE) => i32, $product.algorithm => i32, $last => $type,
        ))
    };
}

impl<'c, T: Scalar> Product<'c, T> {
    /// It is `None` where padding makes SELL hopeless.
    ///
    /// # Safety
    ///
    /// The addresses must be those of vectors that fit A and outlive the product.
    pub unsafe fn new(
        cusparse: &'c Cusparse,
        a: &SparseMatrix<T>,
        algorithm: i32,
        [x, y]: [u64; 2],
    ) -> Result<Option<Self>> {
        i32::try_from(a.nnz()).map_err(|_| "cuSPARSE is called with 32-bit indices")?;
        let memory = if algorithm == SELL {
            let Some((offsets, columns, values)) = sliced(a) else { return Ok(None) };
            vec![cusparse.upload(&offsets)?, cusparse.upload(&columns)?, cusparse.upload(&values)?]
        } else {
            let offsets: Vec<i32> = a.row_offsets().par_iter().map(|&offset| offset as i32).collect();
            vec![cusparse.upload(&offsets)?, cusparse.upload(a.columns())?, cusparse.upload(a.values())?]
        };
        let [offsets, columns, values] = [0, 1, 2].map(|array| cusparse.address(&memory[array]));
        let [rows, cols, nnz, slots] =
            [a.rows(), a.cols(), a.nnz(), memory[2].len() / size_of::<T>()].map(|count| count as i64);
        let (library, dtype, mut handles, mut bytes) =
            (&cusparse.library, code(T::DTYPE), [ptr::null_mut(); 3], 0);
        // SAFETY: the arrays hold the matrix, and the buffer has the size that was asked for.
        unsafe {
            if algorithm == SELL {
                call!(library, "cusparseCreateSlicedEll"(
                    &mut handles[0] => *mut Handle, rows => i64, cols => i64, nnz => i64, slots => i64, SLICE as i64 => i64,
                    offsets => u64, columns => u64, values => u64, INDEX_32 => i32, INDEX_32 => i32, 0 => i32, dtype => i32,
                ))?;
            } else {
                call!(library, "cusparseCreateCsr"(
                    &mut handles[0] => *mut Handle, rows => i64, cols => i64, nnz => i64, offsets => u64, columns => u64,
                    values => u64, INDEX_32 => i32, INDEX_32 => i32, 0 => i32, dtype => i32,
                ))?;
            }
            for (handle, (len, vector)) in handles[1..].iter_mut().zip([(cols, x), (rows, y)]) {
                call!(library, "cusparseCreateDnVec"(handle => *mut Handle, len => i64, vector => u64, dtype => i32))?;
            }
            let factors = Aligned([1.0, 0.0].map(T::from_f64));
            let mut product = Self { cusparse, algorithm, handles, factors, buffer: 0, memory };
            spmv!(product, "cusparseSpMV_bufferSize", &mut bytes => *mut usize)?;
            product.buffer = cusparse.address(product.memory.push_mut(cusparse.allocate(bytes)?));
            if algorithm != SELL {
                spmv!(product, "cusparseSpMV_preprocess", product.buffer => u64)?;
            }
            Ok(Some(product))
        }
    }

    pub fn queue(&self) -> Result<()> {
        // SAFETY: all that it uses is alive.
        unsafe { spmv!(self, "cusparseSpMV", self.buffer => u64) }
    }
}

impl<T> Drop for Product<'_, T> {
    fn drop(&mut self) {
        let destructors = ["cusparseDestroySpMat", "cusparseDestroyDnVec", "cusparseDestroyDnVec"];
        for (destroy, handle) in destructors.into_iter().zip(self.handles) {
            // SAFETY: the handle is not used again.
            let _ = (|| unsafe { call!(self.cusparse.library, destroy(handle => Handle)) })();
        }
    }
}
