//! A GPU, where the peers are cuSPARSE's two CSR algorithms, preprocessed, and its sliced ELLPACK.
//!
//! Both sides are timed by graph replay. The peer's set-up counts as a plain pageable upload of the CSR.

use std::ptr;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr};
use ferrolve::{Device, Error, Scalar, SparseMatrix};
use ferrolve_cuda::Gpu;
use libloading::Library;
use rayon::prelude::*;

use super::Arena;
use super::problem::Problem;
use super::table::Timed;
use crate::Result;
use crate::library::{Handle, call, code, load};
use crate::timing::{medians, seconds};

const BUDGET: f64 = 0.03;
const INDEX_32: i32 = 2;
const CSR_ALGORITHMS: [(&str, i32); 2] = [("CSR_ALG1", 2), ("CSR_ALG2", 3)];
const SELL_ALGORITHM: i32 = 5;
const SLICE: usize = 32;
/// SELL cannot win with more padding than this, unless the matrix is so small that bytes do not count.
const MOST_PADDING: usize = 4;
const FREE_SLOTS: usize = 1 << 22;

pub struct Cusparse {
    library: Library,
    handle: Handle,
    /// The default stream cannot be captured.
    stream: Arc<CudaStream>,
    device: Device,
    gpu: Gpu,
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

    fn address(&self, memory: &CudaSlice<u8>) -> u64 {
        memory.device_ptr(&self.stream).0
    }

    fn allocate(&self, bytes: usize) -> Result<CudaSlice<u8>> {
        Ok(self.stream.alloc_zeros(bytes.max(1))?)
    }

    fn upload<V: Pod>(&self, values: &[V]) -> Result<CudaSlice<u8>> {
        Ok(self.stream.clone_htod(bytemuck::cast_slice::<V, u8>(values))?)
    }

    /// Times one algorithm, and destroys the descriptor of the matrix.
    fn run<T: Scalar>(&self, problem: &mut Problem<T>, matrix: Handle, algorithm: i32) -> Result<f64> {
        let (one, zero, dtype) = (T::from_f64(1.0), T::default(), code(T::DTYPE));
        let ([mut x, mut y], mut bytes) = ([ptr::null_mut(); 2], 0);
        macro_rules! spmv {
            ($name:literal, $last:expr => $type:ty) => {
                call!(self.library, $name(
                    self.handle => Handle, 0 => i32, &one => *const T, matrix => Handle, x => Handle,
                    &zero => *const T, y => Handle, dtype => i32, algorithm => i32, $last => $type,
                ))
            };
        }
        // SAFETY: the vectors have the matrix's lengths, and the buffer the size that was asked for.
        unsafe {
            for (handle, vector) in [(&mut x, &problem.x), (&mut y, &problem.y)] {
                call!(self.library, "cusparseCreateDnVec"(
                    handle => *mut Handle, vector.rows() as i64 => i64, vector.view().as_ptr() => *const T, dtype => i32,
                ))?;
            }
            spmv!("cusparseSpMV_bufferSize", &mut bytes => *mut usize)?;
            let buffer = self.allocate(bytes)?;
            let buffer = self.address(&buffer);
            if algorithm != SELL_ALGORITHM {
                spmv!("cusparseSpMV_preprocess", buffer => u64)?;
            }
            let time = self.time(&mut || spmv!("cusparseSpMV", buffer => u64))?;
            call!(self.library, "cusparseDestroyDnVec"(x => Handle))?;
            call!(self.library, "cusparseDestroyDnVec"(y => Handle))?;
            call!(self.library, "cusparseDestroySpMat"(matrix => Handle))?;
            Ok(time)
        }
    }
}

impl Arena for Cusparse {
    fn device(&self) -> &Device {
        &self.device
    }

    fn copy_bandwidth(&self) -> Result<f64> {
        const BYTES: usize = 1 << 30;
        let (from, mut to) = (self.allocate(BYTES)?, self.allocate(BYTES)?);
        // In a graph a copy may go to a slower engine, so this is timed on the stream.
        const COPIES: usize = 20;
        let mut copy = || {
            seconds(|| {
                (0..COPIES).try_for_each(|_| self.stream.memcpy_dtod(&from, &mut to))?;
                Ok(self.stream.synchronize()?)
            })
        };
        Ok((2 * COPIES * BYTES) as f64 / medians(0.1, [&mut copy])?[0])
    }

    fn time(&self, product: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        Ok(self.gpu.seconds_by_replay(BUDGET, &mut || {
            product().map_err(|error| Error::invalid(error.to_string()))
        })?)
    }

    fn peers<T: Scalar>(&self, problem: &mut Problem<T>) -> Result<(Vec<Timed>, f64)> {
        let (a, dtype, mut peers) = (problem.a.clone(), code(T::DTYPE), Vec::new());
        let [rows, cols, nnz] = [a.rows(), a.cols(), a.nnz()].map(|count| count as i64);
        let host: [&[u8]; 3] = [
            bytemuck::cast_slice(&problem.row_offsets),
            bytemuck::cast_slice(a.columns()),
            bytemuck::cast_slice(a.values()),
        ];
        let mut csr =
            [self.allocate(host[0].len())?, self.allocate(host[1].len())?, self.allocate(host[2].len())?];
        let mut upload = || {
            seconds(|| {
                host.iter().zip(&mut csr).try_for_each(|(from, to)| self.stream.memcpy_htod(*from, to))?;
                Ok(self.stream.synchronize()?)
            })
        };
        let [upload] = medians(0.02, [&mut upload])?;

        for (name, algorithm) in CSR_ALGORITHMS {
            let ([offsets, columns, values], mut matrix) =
                (csr.each_ref().map(|array| self.address(array)), ptr::null_mut());
            // SAFETY: the arrays hold the matrix.
            unsafe {
                call!(self.library, "cusparseCreateCsr"(
                    &mut matrix => *mut Handle, rows => i64, cols => i64, nnz => i64, offsets => u64, columns => u64,
                    values => u64, INDEX_32 => i32, INDEX_32 => i32, 0 => i32, dtype => i32,
                ))?;
            }
            peers.push(problem.checked(name, |problem| self.run(problem, matrix, algorithm))?);
        }
        if let Some((offsets, columns, values)) = sliced(&a) {
            let (slots, sell) = (
                values.len() as i64,
                [self.upload(&offsets)?, self.upload(&columns)?, self.upload(&values)?],
            );
            let ([offsets, columns, values], mut matrix) =
                (sell.each_ref().map(|array| self.address(array)), ptr::null_mut());
            // SAFETY: as above.
            unsafe {
                call!(self.library, "cusparseCreateSlicedEll"(
                    &mut matrix => *mut Handle, rows => i64, cols => i64, nnz => i64, slots => i64, SLICE as i64 => i64,
                    offsets => u64, columns => u64, values => u64, INDEX_32 => i32, INDEX_32 => i32, 0 => i32, dtype => i32,
                ))?;
            }
            peers.push(problem.checked("SELL", |problem| self.run(problem, matrix, SELL_ALGORITHM))?);
        }
        Ok((peers, upload))
    }
}
