//! The CPU, where the peer is MKL's inspector-executor product after a hint and `mkl_sparse_optimize`.

use std::time::Duration;
use std::{ptr, thread};

use ferrolve::sparse::inspect;
use ferrolve::tuning::Profile;
use ferrolve::{Device, Dtype, Scalar};
use libloading::Library;
use rayon::prelude::*;

use super::Arena;
use super::problem::Problem;
use super::table::Timed;
use crate::Result;
use crate::library::{Handle, call};
use crate::timing::{medians, seconds};

const UNTRANSPOSED: i32 = 10;
const EXPECTED_CALLS: i32 = 100_000;
/// MKL's threads spin for 200 ms after their work, and would take the cores from whatever comes next.
const SPINNING: Duration = Duration::from_millis(250);

/// MKL's `matrix_descr`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Description([i32; 3]);

const GENERAL: Description = Description([20, 40, 50]);
const SYMMETRIC_UPPER: Description = Description([21, 41, 50]);

pub struct Mkl {
    library: Library,
    device: Device,
}

impl Mkl {
    pub fn open() -> Result<Self> {
        // SAFETY: it is Intel's library.
        let library = unsafe { Library::new("libmkl_rt.so.3").or_else(|_| Library::new("libmkl_rt.so.2")) };
        let advice = "MKL was not found; pip install mkl, and put that environment's lib in LD_LIBRARY_PATH";
        Ok(Self { library: library.map_err(|_| advice)?, device: Device::cpu() })
    }

    /// The seconds of a product, and of the set-up before it.
    fn run<T: Scalar>(&self, problem: &mut Problem<T>, description: Description) -> Result<(f64, f64)> {
        let letter = match T::DTYPE {
            Dtype::F32 => 's',
            Dtype::F64 => 'd',
            Dtype::C32 => 'c',
            _ => 'z',
        };
        let (create, multiply) =
            (format!("mkl_sparse_{letter}_create_csr"), format!("mkl_sparse_{letter}_mv"));
        let create = create.as_str();
        let (Problem { a, row_offsets, x, y, .. }, mut matrix) = (problem, ptr::null_mut());
        let (x, y) = (x.view().as_ptr(), y.view_mut().as_mut_ptr());
        // SAFETY: the signatures are those of Intel's headers, and the arrays outlive the handle.
        unsafe {
            let set_up = seconds(|| {
                call!(self.library, create(
                    &mut matrix => *mut Handle, 0 => i32, a.rows() as i32 => i32, a.cols() as i32 => i32,
                    row_offsets.as_ptr() => *const i32, row_offsets[1..].as_ptr() => *const i32,
                    a.columns().as_ptr() => *const u32, a.values().as_ptr() => *const T,
                ))?;
                call!(self.library, "mkl_sparse_set_mv_hint"(
                    matrix => Handle, UNTRANSPOSED => i32, description => Description, EXPECTED_CALLS => i32,
                ))?;
                call!(self.library, "mkl_sparse_optimize"(matrix => Handle))
            })?;
            type Multiply<T> = unsafe extern "C" fn(i32, T, Handle, Description, *const T, T, *mut T) -> i32;
            let multiply = *self.library.get::<Multiply<T>>(multiply.as_str())?;
            let product = self.time(&mut || match multiply(
                UNTRANSPOSED,
                T::from_f64(1.0),
                matrix,
                description,
                x,
                T::default(),
                y,
            ) {
                0 => Ok(()),
                status => Err(format!("MKL's product returned status {status}").into()),
            })?;
            call!(self.library, "mkl_sparse_destroy"(matrix => Handle))?;
            Ok((product, set_up))
        }
    }
}

impl Arena for Mkl {
    fn device(&self) -> &Device {
        &self.device
    }

    fn copy_bandwidth(&self) -> Result<f64> {
        const BYTES: usize = 512 << 20;
        let (from, mut to) = (vec![1u8; BYTES], vec![2u8; BYTES]);
        let share = BYTES.div_ceil(rayon::current_num_threads());
        let time = self.time(&mut || {
            to.par_chunks_mut(share)
                .zip(from.par_chunks(share))
                .for_each(|(to, from)| to.copy_from_slice(from));
            Ok(())
        })?;
        Ok(2.0 * BYTES as f64 / time)
    }

    fn time(&self, product: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        const BATCH_SECONDS: f64 = 2e-3;
        product()?;
        let count = (BATCH_SECONDS / seconds(&mut *product)?).ceil().min(1e5);
        let [batch] = medians(0.5, [&mut || seconds(|| (0..count as usize).try_for_each(|_| product()))])?;
        Ok(batch / count)
    }

    fn peers<T: Scalar>(&self, problem: &mut Problem<T>) -> Result<(Vec<Timed>, f64)> {
        let features = inspect(&self.device, &problem.a, &Profile::empty())?.features;
        let is_symmetric = !T::DTYPE.is_complex() && features.diagonal.is_some_and(|found| found.symmetric);
        let ways =
            [("general", GENERAL)].into_iter().chain(is_symmetric.then_some(("upper", SYMMETRIC_UPPER)));
        let mut set_ups = Vec::new();
        let time = |(name, description)| {
            problem.checked(name, |problem| Ok(set_ups.push_mut(self.run(problem, description)?).0))
        };
        let peers = ways.map(time).collect::<Result<_>>()?;
        thread::sleep(SPINNING);
        Ok((
            peers,
            set_ups.into_iter().min_by(|left, right| left.0.total_cmp(&right.0)).map_or(0.0, |best| best.1),
        ))
    }
}
