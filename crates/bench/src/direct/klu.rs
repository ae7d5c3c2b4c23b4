//! Refactoring and solving on the CPU, beside KLU. Each side has its own pivots, and one thread.

use ferrolve::{Device, SparseMatrix};
use libloading::Library;

use super::system::{Arrays, System, best, contest, repeated, with_errors};
use crate::Result;
use crate::contest::Match;
use crate::library::Handle;

/// The start of `klu_common`, with room for the rest.
#[repr(C)]
#[derive(Default)]
struct Common {
    tolerances: [f64; 5],
    btf: i32,
    ordering: i32,
    scale: i32,
    rest: [u64; 32],
}

/// The factors of one pattern, which live as long as the process.
struct Klu {
    _library: Library,
    common: Common,
    handles: [Handle; 2],
    refactor: unsafe extern "C" fn(*const i32, *const i32, *const f64, Handle, Handle, *mut Common) -> i32,
    solve: unsafe extern "C" fn(Handle, Handle, i32, i32, *mut f64, *mut Common) -> i32,
}

/// KLU takes compressed columns.
fn by_columns(a: &SparseMatrix<f64>) -> Result<Arrays> {
    Arrays::of(&SparseMatrix::from_triplets(
        (a.cols(), a.rows()),
        a.triplets().map(|(row, col, value)| (col, row, value)),
    )?)
}

impl Klu {
    fn new(Arrays { offsets, indices, values }: &Arrays, scale: i32) -> Result<Self> {
        type Analyze = unsafe extern "C" fn(i32, *const i32, *const i32, *mut Common) -> Handle;
        type Factor = unsafe extern "C" fn(*const i32, *const i32, *const f64, Handle, *mut Common) -> Handle;
        let (mut common, n) = (Common::default(), offsets.len() as i32 - 1);
        // SAFETY: the signatures are those of klu.h, and the arrays make a matrix.
        unsafe {
            let library = Library::new("libklu.so")
                .map_err(|_| "libklu.so was not found; install libsuitesparse-dev")?;
            library.get::<unsafe extern "C" fn(*mut Common) -> i32>("klu_defaults")?(&mut common);
            common.scale = scale;
            let symbolic =
                library.get::<Analyze>("klu_analyze")?(n, offsets.as_ptr(), indices.as_ptr(), &mut common);
            let numeric = library.get::<Factor>("klu_factor")?(
                offsets.as_ptr(),
                indices.as_ptr(),
                values.as_ptr(),
                symbolic,
                &mut common,
            );
            if numeric.is_null() {
                return Err("KLU could not factor it".into());
            }
            let (refactor, solve) = (*library.get("klu_refactor")?, *library.get("klu_solve")?);
            Ok(Self { _library: library, common, handles: [symbolic, numeric], refactor, solve })
        }
    }

    fn run(&mut self, Arrays { offsets, indices, values }: &Arrays, x: &mut [f64]) -> Result<()> {
        let [symbolic, numeric] = self.handles;
        // SAFETY: the pattern is the one that was factored, and x is of its order.
        let is_done = unsafe {
            (self.refactor)(
                offsets.as_ptr(),
                indices.as_ptr(),
                values.as_ptr(),
                symbolic,
                numeric,
                &mut self.common,
            ) != 0
                && (self.solve)(symbolic, numeric, x.len() as i32, 1, x.as_mut_ptr(), &mut self.common) != 0
        };
        if is_done { Ok(()) } else { Err("KLU could not refactor it".into()) }
    }
}

pub fn beside_klu(first: &System) -> Result<Vec<Match>> {
    /// Its default, and no scaling or checking at all.
    const SCALINGS: [(&str, i32); 2] = [("KLU", 2), ("KLU, unscaled", -1)];
    let (next, nnz, mut lu) = (first.changed(1), first.a.nnz(), Device::cpu().sparse_lu(&first.a)?);
    let (before, after) = (by_columns(&first.a)?, by_columns(&next.a)?);
    let against = |(name, scale)| {
        let (mut klu, mut x, mut y) = (Klu::new(&before, scale)?, next.b.clone(), next.b.clone());
        let mut ours = || {
            x.copy_from_slice(&next.b);
            Ok(lu.refactor_values(next.a.values()).and_then(|_| lu.solve_in_place(&mut x))?)
        };
        let mut peer = || {
            y.copy_from_slice(&next.b);
            klu.run(&after, &mut y)
        };
        let found = contest(name, [&mut || repeated(nnz, &mut ours), &mut || repeated(nnz, &mut peer)])?;
        Ok(with_errors(found, [next.error(&x), next.error(&y)]))
    };
    best(SCALINGS.map(against).into())
}
