//! Loading kernels on first use, and launching them.

use std::ffi::{CString, c_void};
use std::{ptr, thread};

use cudarc::driver::{result, sys};
use ferrolve_core::{Error, Part, Result, Scalar, View};

use crate::cache::{cache_folder, cubin};
use crate::catalog::Kernel;
use crate::context::{Gpu, OnGpu, lock};
use crate::driver::Checked;
use crate::function::Function;

/// Kernels count rows and columns in 32 bits, and add two such counts.
const MOST_ROWS: usize = 1 << 29;

/// A view as kernels take it: the twin of `Matrix` in `common/matrix.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct MatrixArgument {
    origin: u64,
    row_stride: i32,
    col_stride: i32,
    rows: i32,
    cols: i32,
    diagonal: i32,
    conjugated: i32,
}

impl MatrixArgument {
    /// Every entry of the view.
    pub fn all<T: Scalar>(view: View<'_, T, OnGpu>) -> Result<Self> {
        let layout = view.layout();
        // The stride of a lone row or column means nothing, but kernels choose their order by it.
        let stride =
            |count: usize, stride: isize| if count > 1 { i32::try_from(stride).ok() } else { Some(i32::MAX) };
        let strides = stride(layout.rows, layout.row_stride).zip(stride(layout.cols, layout.col_stride));
        let Some((row_stride, col_stride)) = strides.filter(|_| layout.rows.max(layout.cols) <= MOST_ROWS)
        else {
            return Err(Error::invalid(format!(
                "{layout} is beyond the GPU's limits: 2^29 rows or columns, strides below 2^31"
            )));
        };
        Ok(Self {
            origin: view.origin() as u64,
            row_stride,
            col_stride,
            rows: layout.rows as i32,
            cols: layout.cols as i32,
            diagonal: 2 * MOST_ROWS as i32,
            conjugated: view.is_conjugated().into(),
        })
    }

    /// Its lower triangle alone.
    pub fn lower<T: Scalar>(view: View<'_, T, OnGpu>) -> Result<Self> {
        Ok(Self { diagonal: 0, ..Self::all(view)? })
    }

    /// Either of the two.
    pub fn part<T: Scalar>(view: View<'_, T, OnGpu>, part: Part) -> Result<Self> {
        assert_ne!(part, Part::Upper);
        if part == Part::Lower { Self::lower(view) } else { Self::all(view) }
    }

    /// For a view that stands for several side by side, so that its column stride counts even if it has one column.
    pub fn with_columns_apart(self, stride: usize) -> Self {
        Self { col_stride: stride as i32, ..self }
    }

    /// The matrix, only to be read, each of whose `cols` columns is this one.
    pub fn repeated(self, cols: usize) -> Self {
        Self { col_stride: 0, cols: cols as i32, ..self }
    }

    /// For a view that starts at this column of the matrix whose diagonal is meant.
    pub fn starting_at_column(self, col: usize) -> Self {
        Self { diagonal: self.diagonal - col as i32, ..self }
    }
}

/// A value that can be passed to a kernel as it lies in memory.
pub(crate) trait Argument {}
impl Argument for i32 {}
impl Argument for u64 {}
impl Argument for f64 {}
impl Argument for MatrixArgument {}

impl Gpu {
    /// Makes kernels ready, and compiles those that the cache lacks side by side.
    pub(crate) fn load(&self, kernels: &[Kernel]) -> Result<()> {
        let is_missing = |kernel: &&Kernel| {
            !lock(&self.shared.functions).contains_key(&(**kernel, self.target, String::new()))
        };
        let missing: Vec<_> = kernels.iter().filter(is_missing).collect();
        thread::scope(|scope| {
            let loading: Vec<_> =
                missing.iter().map(|kernel| scope.spawn(|| self.function(**kernel, "").map(drop))).collect();
            loading
                .into_iter()
                .try_for_each(|thread| thread.join().expect("loading reports errors rather than panicking"))
        })
    }

    /// A kernel with the given codelets, loaded on first use.
    pub(crate) fn function(&self, kernel: Kernel, codelets: &str) -> Result<Function> {
        let key = (kernel, self.target, codelets.to_owned());
        if let Some(function) = lock(&self.shared.functions).get(&key) {
            return Ok(*function);
        }
        let cubin = cubin(kernel, codelets, self.target, cache_folder().as_deref())?;
        let name = CString::new(kernel.name()).expect("kernel names hold no NUL");
        let shared_limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let _current = self.enter()?;
        // SAFETY: the image is a whole cubin, by its checksum, and the module is never unloaded.
        let handle = unsafe {
            let module = result::module::load_data(cubin.as_ptr().cast()).doing("loading a kernel")?;
            let function = result::module::get_function(module, name).doing("loading a kernel")?;
            sys::cuFuncSetAttribute(function, shared_limit, kernel.shared_bytes(self.target) as i32)
                .doing("loading a kernel")?;
            function
        };
        let (threads, shared_bytes) =
            (kernel.threads(self.target) as u32, kernel.shared_bytes(self.target) as u32);
        let function = Function {
            handle,
            threads,
            shared_bytes,
            starts_early: kernel.starts_early(self.target),
            is_cooperative: kernel.is_cooperative(),
        };
        Ok(*lock(&self.shared.functions).entry(key).or_insert(function))
    }

    /// Queues `blocks` thread blocks of a kernel on the stream.
    ///
    /// # Safety
    /// The arguments must be the kernel's own, in order, and all that they point to must be valid for
    /// what the kernel does with it.
    pub(crate) unsafe fn launch<const N: usize>(
        &self,
        kernel: Kernel,
        blocks: usize,
        arguments: [&dyn Argument; N],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch_function(self.function(kernel, "")?, blocks, arguments) }
    }

    /// The same for a kernel that is loaded.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub(crate) unsafe fn launch_function<const N: usize>(
        &self,
        function: Function,
        blocks: usize,
        arguments: [&dyn Argument; N],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        let blocks =
            i32::try_from(blocks).map_err(|_| Error::invalid("the matrix has too many tiles for the GPU"))?;
        let mut attribute = if function.is_cooperative {
            sys::CUlaunchAttribute {
                id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                pad: [0; _],
                value: sys::CUlaunchAttributeValue { cooperative: 1 },
            }
        } else {
            sys::CUlaunchAttribute {
                id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                pad: [0; _],
                value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
            }
        };
        let config = sys::CUlaunchConfig {
            gridDimX: blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: function.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: function.shared_bytes,
            hStream: self.stream(),
            attrs: &mut attribute,
            numAttrs: (function.starts_early || function.is_cooperative).into(),
        };
        let mut pointers = arguments.map(|argument| ptr::from_ref(argument).cast::<c_void>().cast_mut());
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        unsafe { sys::cuLaunchKernelEx(&config, function.handle, pointers.as_mut_ptr(), ptr::null_mut()) }
            .doing("launching a kernel")
    }
}
