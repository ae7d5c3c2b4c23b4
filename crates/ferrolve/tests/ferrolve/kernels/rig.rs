//! Runs kernels on a back end and a scalar type that are chosen at run time.
//!
//! Operands travel to the device and back with all their padding, so that a stray write comes home too.

use ferrolve_core::kernels::{
    Backend, Buffer, CholeskyKernels, CholeskyPlan, Measure, Precision, TriangularKernels, Update,
};
use ferrolve_core::{Dtype, Part, Result, Scalar, View, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_cuda::{Gpu, Profile};
use ferrolve_dense::cholesky::{self, Schedule};
use ferrolve_dense::triangular::{self, Form};
use ferrolve_reference::Reference;
use ferrolve_testkit::{Stored, Wide, needs, wide, with_scalar};

/// A back end under test.
#[derive(Clone, Copy)]
pub enum Rig {
    Reference(Reference),
    Cpu(Cpu),
    Gpu(Gpu),
}

/// How to factor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Method {
    pub schedule: Schedule,
    pub precision: Precision,
    /// The bytes of workspace to lend. They start as NaN.
    pub lent: Option<usize>,
}

/// What a factorization said about itself.
#[derive(Debug)]
pub struct Factored {
    pub status: Result<()>,
    pub precision: Precision,
    pub kernels: &'static str,
    pub fallback: Option<&'static str>,
}

/// How a stored triangle acts.
#[derive(Clone, Copy, Debug)]
pub struct Action {
    pub form: Form,
    pub conjugated: bool,
}

impl Action {
    fn read<T: Scalar, S>(self, l: View<'_, T, S>) -> View<'_, T, S> {
        if self.conjugated { l.conjugated() } else { l }
    }
}

/// Evaluates `body` with `kernels` as the back end and `T` as the scalar type.
macro_rules! dispatch {
    ($rig:expr, $dtype:expr, |$kernels:ident, $T:ident| $body:expr) => {
        match $rig {
            Rig::Reference($kernels) => with_scalar!($dtype, $T => $body),
            Rig::Cpu($kernels) => with_scalar!($dtype, $T => $body),
            Rig::Gpu($kernels) => with_scalar!($dtype, $T => $body),
        }
    };
}
pub(super) use dispatch;

impl Rig {
    pub fn reference() -> Option<Self> {
        Some(Self::Reference(Reference::default()))
    }

    pub fn cpu() -> Option<Self> {
        Some(Self::Cpu(Cpu))
    }

    /// Sums count as long early, so that matrices of medium order have leading columns.
    fn on_gpu(portable: bool) -> Option<Self> {
        let mut gpu = needs::present("gpu", Gpu::open(0))?;
        (gpu.target.portable, gpu.profile.lead_columns, gpu.profile.lead_beyond) = (portable, 128, 400);
        Some(Self::Gpu(gpu))
    }

    pub fn gpu() -> Option<Self> {
        Self::on_gpu(false)
    }

    pub fn gpu_portable() -> Option<Self> {
        Self::on_gpu(true)
    }

    /// The same back end with panels of at most `tiles` tile columns, so that small matrices recurse.
    pub fn with_panel(mut self, tiles: usize) -> Self {
        match &mut self {
            Self::Reference(reference) => reference.panel_tiles = tiles,
            Self::Cpu(_) => {}
            Self::Gpu(gpu) => gpu.profile.panel_tiles = Some(tiles),
        }
        self
    }

    /// The same with this many bytes for the packed operands of a general product, which packs them if it can.
    pub fn with_packing(mut self, bytes: usize) -> Self {
        if let Self::Gpu(gpu) = &mut self {
            (gpu.profile.most_packed_bytes, gpu.profile.always_large) = (bytes, true);
        }
        self
    }

    /// The same with leaves so small that a solve of medium order recurses.
    pub fn with_small_leaves(mut self) -> Self {
        if let Self::Gpu(gpu) = &mut self {
            gpu.profile.leaf_rows = 2;
        }
        self.with_packing(usize::MAX)
    }

    /// The ways in which this back end can cut up LU, QR and LDL. At a medium order, a GPU's reach its packed products,
    /// its look-ahead, leaves of many blocks, and slabs that shared memory does not hold.
    pub fn cuts(self) -> Vec<(&'static str, Self)> {
        let Self::Gpu(gpu) = self else { return vec![("usual", self)] };
        let with = |profile| {
            Self::Gpu({
                let mut gpu = gpu;
                gpu.profile = profile;
                gpu
            })
        };
        vec![
            ("usual", self),
            (
                "packed",
                with(Profile {
                    always_large: true,
                    panel_columns: Some(256),
                    slab_rows: Some(64),
                    ..gpu.profile
                }),
            ),
            ("spilled", with(Profile { most_slab_bytes: 0, panel_columns: Some(80), ..gpu.profile })),
        ]
    }

    /// The side of a tile. For the CPU it is the width of faer's blocks.
    pub fn tile(self, dtype: Dtype) -> usize {
        match self {
            Self::Reference(reference) => reference.tile,
            Self::Gpu(_) if dtype.is_complex() => 64,
            _ => 128,
        }
    }

    /// An order of several tiles and a ragged edge, at which a GPU always takes its fastest path.
    pub fn medium(self) -> usize {
        if let Self::Reference(_) = self { 75 } else { 661 }
    }

    /// Orders on both sides of every block size.
    pub fn orders(self) -> Vec<usize> {
        let edges =
            [1, 8, 16, 32, 64, 128, 192, 256, 384, 512].into_iter().flat_map(|edge| edge - 1..=edge + 1);
        edges.filter(|&n| n < self.medium()).chain([3, self.medium()]).collect()
    }

    pub fn factor(&self, a: &mut Stored, method: Method) -> Result<Factored> {
        dispatch!(self, a.dtype, |k, T| changing::<_, T, _>(k, a, |a| factor(k, a, method)))
    }

    /// X = A⁻¹ X, from the factor.
    pub fn solve(&self, l: &Stored, x: &mut Stored) -> Result<()> {
        dispatch!(self, l.dtype, |k, T| reading::<_, T, _>(k, l, |l| changing(k, x, |x| cholesky::solve(
            k, l, x
        ))))
    }

    pub fn solve_triangle(&self, l: &Stored, action: Action, x: &mut Stored) -> Result<()> {
        dispatch!(self, l.dtype, |k, T| reading::<_, T, _>(k, l, |l| {
            changing(k, x, |x| triangular::solve(k, action.read(l), action.form, x))
        }))
    }

    pub fn multiply(
        &self,
        l: &Stored,
        action: Action,
        x: &Stored,
        y: &mut Stored,
        update: Update,
    ) -> Result<()> {
        dispatch!(self, l.dtype, |k, T| reading::<_, T, _>(k, l, |l| {
            reading(k, x, |x| {
                changing(k, y, |y| triangular::multiply(k, action.read(l), action.form, x, y, update))
            })
        }))
    }

    /// The row sums of L, or of its adjoint with the last row first.
    pub fn row_sums(&self, l: &Stored, form: Form, measure: Measure) -> Result<Vec<f64>> {
        dispatch!(self, l.dtype, |k, T| reading::<_, T, _>(k, l, |l| {
            k.lower_row_sums(if form == Form::Plain { l } else { l.adjoint().reversed() }, measure)
        }))
    }

    pub fn first_asymmetry(&self, a: &Stored, tolerance: f64) -> Result<Option<(usize, usize)>> {
        dispatch!(self, a.dtype, |k, T| reading::<_, T, _>(k, a, |a| k.first_asymmetry(a, tolerance)))
    }

    /// Moves `part` by the given route, conjugating it on the way if asked.
    pub fn transfer(
        &self,
        route: Route,
        from: &Stored,
        to: &mut Stored,
        part: Part,
        conjugated: bool,
    ) -> Result<()> {
        let action = Action { form: Form::Plain, conjugated };
        dispatch!(self, from.dtype, |k, T| match route {
            Route::Copy =>
                reading::<_, T, _>(k, from, |from| changing(k, to, |to| k.copy(action.read(from), to, part))),
            Route::Upload => {
                let uploaded = k.upload(action.read(from.view::<T>()), part)?;
                changing(k, to, |to| k.copy(Buffer::view(&uploaded), to, part))
            }
            Route::Download =>
                reading::<_, T, _>(k, from, |from| k.download(action.read(from), to.view_mut(), part)),
        })
    }
}

/// A way of moving a matrix.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Copy,
    Upload,
    Download,
}

pub fn reading<K: Backend, T: Scalar, R>(
    kernels: &K,
    stored: &Stored,
    work: impl FnOnce(View<'_, T, K::Space>) -> Result<R>,
) -> Result<R> {
    work(stored.within(send(kernels, stored)?.view()))
}

pub fn changing<K: Backend, T: Scalar, R>(
    kernels: &K,
    stored: &mut Stored,
    work: impl FnOnce(ViewMut<'_, T, K::Space>) -> Result<R>,
) -> Result<R> {
    let mut frame = send(kernels, stored)?;
    let outcome = work(stored.within_mut(frame.view_mut()))?;
    kernels.download(frame.view(), stored.frame_mut(), Part::All)?;
    Ok(outcome)
}

/// A matrix of a back end, in the widest type.
pub fn fetch<K: Backend, T: Scalar>(kernels: &K, a: View<'_, T, K::Space>) -> Result<Wide> {
    let host = kernels.to_host(a)?;
    Ok(wide::from_fn(a.rows(), a.cols(), |i, j| host.view().at(i, j).to_c64()))
}

#[inline(never)]
fn send<K: Backend, T: Scalar>(kernels: &K, stored: &Stored) -> Result<K::Buffer<T>> {
    kernels.upload(stored.frame(), Part::All)
}

fn factor<K: CholeskyKernels, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T, K::Space>,
    method: Method,
) -> Result<Factored> {
    let dirty = |bytes: usize| {
        let values = vec![f64::from_bits(u64::MAX); bytes.div_ceil(size_of::<f64>())];
        kernels.upload(View::column(&values), Part::All)
    };
    let (n, mut lent) = (a.rows(), method.lent.map(dirty).transpose()?);
    let mut plan = kernels.plan_cholesky(a, method.precision, lent.as_mut().map(Buffer::view_mut))?;
    cholesky::factor(&mut plan, method.schedule)?;
    let (precision, kernels, fallback) = (plan.precision(), plan.kernels(), plan.fallback());
    Ok(Factored { status: cholesky::check(&*plan.into_status(), n), precision, kernels, fallback })
}
