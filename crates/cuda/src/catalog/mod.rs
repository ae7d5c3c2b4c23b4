//! Every kernel in every variant, with the constants that it shares with its launcher.

mod block;
pub mod krylov;
pub mod lapack;
pub mod sparse;
pub mod spectral;

use std::fmt::{self, Display};

use ferrolve_core::kernels::Precision;
use ferrolve_core::{Dtype, Order, Scalar};

pub use self::block::{WORKERS, tile};
use self::lapack::Chore;
use self::sparse::Sparse;
use self::spectral::{Spectral, WAVE_CONSTANTS};

/// The side of the squares that `matrix/*.cu` work on.
pub const SQUARE: usize = 32;
/// The most entries, and rows, that one block of `spmv/balanced.cu` takes.
pub const SHARE: usize = 1024;
/// The columns that one pass of `hermitian/shares.cu` or `product/few.cu` multiplies.
pub const VECTORS: usize = 2;
/// The most shared memory that a block can have on every supported card.
pub const PORTABLE_SHARED_BYTES: usize = 99 << 10;

/// The most blocks that a leaf of LU, QR or LDL is dealt out to.
pub const MOST_BLOCKS: usize = 128;
/// The shared memory of such a leaf that is not its slab.
const HEAD_BYTES: usize = 6 << 10;

/// The row exchanges that `lu/move_rows.cu` makes at once, for which it has twice 16 KiB.
pub const fn exchange_run(dtype: Dtype) -> usize {
    (16 << 10) / dtype.bytes()
}

/// A factorization whose columns are dealt out by rows to blocks that all run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// With partial pivoting.
    Lu,
    /// By reflectors.
    Qr,
    /// With Bunch and Kaufman's pivots.
    Ldl,
}

impl Leaf {
    /// The most columns that it takes.
    pub(crate) fn most_columns(self) -> usize {
        if self == Self::Qr { 64 } else { 128 }
    }

    /// Room for the letters of `leaf/mail.cuh`, in two sets. Each has 16 bytes for every 12 of its value.
    pub(crate) fn mail_bytes(self, dtype: Dtype) -> usize {
        let (entry, bid) = (dtype.bytes().div_ceil(12) * 16, 48);
        let entries = (self.most_columns() + 3) * if self == Self::Ldl { 1 } else { MOST_BLOCKS };
        2 * (entries * entry + MOST_BLOCKS * bid)
    }
}

/// The lanes to an item and the rows to a lane in which `batch/small.cu` exists, smallest order first.
pub fn small_shapes(dtype: Dtype, order: Order) -> impl Iterator<Item = (u8, u8)> {
    const MOST_REGISTERS: usize = 192;
    let registers =
        move |(lanes, rows): (u8, u8)| usize::from(lanes * (rows * (rows + 1) / 2)) * dtype.bytes() / 4;
    [(4, 1), (8, 1), (8, 2), (8, 3), (16, 2), (16, 3), (32, 2)]
        .into_iter()
        .filter(move |&shape| registers(shape) <= MOST_REGISTERS)
        // That one has no register to spare for staging rows.
        .filter(move |&shape| shape != (16, 3) || order == Order::ColumnMajor)
}

/// What to compile for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The card's compute capability.
    pub capability: (i32, i32),
    /// Whether to keep to the instructions of sm_80 even on Hopper.
    pub portable: bool,
}

impl Target {
    /// Whether kernels may use Hopper's own instructions.
    pub fn is_hopper(self) -> bool {
        self.capability == (9, 0) && !self.portable
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}{}", self.capability.0, self.capability.1, if self.is_hopper() { "a" } else { "" })
    }
}

/// What tile products read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operands {
    /// The matrix itself.
    Direct,
    /// A packed copy with one FP16 number for each.
    Half,
    /// A packed copy with two.
    Split,
    /// A packed copy of FP64 numbers, on Hopper.
    Double,
}

impl Operands {
    /// The packed copy that serves a type best, if there is one.
    pub fn packed(dtype: Dtype, precision: Precision, target: Target) -> Option<Self> {
        match (dtype.is_single(), precision) {
            (true, Precision::Half) => Some(Self::Half),
            (true, _) => Some(Self::Split),
            (false, _) => target.is_hopper().then_some(Self::Double),
        }
    }

    /// What multiplies them, in words.
    pub fn describe(self, dtype: Dtype, target: Target) -> &'static str {
        match (self, target.is_hopper()) {
            (Self::Split, true) => "split FP16 tensor cores, wgmma",
            (Self::Split, false) => "split FP16 tensor cores, portable",
            (Self::Half, true) => "FP16 tensor cores, wgmma",
            (Self::Half, false) => "FP16 tensor cores, portable",
            (Self::Direct, _) if dtype.is_single() => "split TF32 tensor cores",
            (Self::Direct | Self::Double, _) => "FP64 tensor cores",
        }
    }

    /// FP16 numbers for each real one.
    pub fn planes(self) -> usize {
        match self {
            Self::Half => 1,
            Self::Split => 2,
            Self::Direct | Self::Double => 0,
        }
    }
}

/// The twin of `Keeping` in `spmv/diagonals.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Keeping {
    Plain,
    Symmetric,
    Hermitian,
    Dictionary8,
    Dictionary16,
}

/// The constants of `spmv/diagonals.cu`, other than its codelets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Segmenting {
    pub keeping: Keeping,
    pub height: u16,
    pub stack: u8,
    pub one_list: bool,
    pub generic: bool,
    pub remainder: bool,
    pub dot: bool,
}

impl Segmenting {
    /// Between them, these take every branch of the source. Their combinations with codelets have no end.
    fn examples() -> impl Iterator<Item = Self> {
        use Keeping::*;
        let example = |keeping, height, stack, one_list| Self {
            keeping,
            height,
            stack,
            one_list,
            generic: true,
            remainder: true,
            dot: false,
        };
        let lean = Self { generic: false, remainder: false, ..example(Plain, 256, 2, true) };
        let coded = [example(Dictionary8, 256, 4, true), example(Dictionary16, 128, 2, false)];
        [
            lean,
            Self { dot: true, ..example(Dictionary8, 256, 4, true) },
            example(Plain, 32, 1, false),
            example(Symmetric, 256, 2, true),
            example(Hermitian, 256, 1, true),
        ]
        .into_iter()
        .chain(coded)
    }
}

/// A kernel's job and variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    Prepare,
    Panel(Operands),
    Update(Operands),
    Solve { conjugated: bool },
    Multiply { conjugated: bool },
    SolveVector(Order),
    MultiplyVector(Order),
    RowSums(Order),
    Copy,
    Fill,
    Asymmetry,
    Pack(Operands),
    Product { operands: Operands, conjugated: bool, narrow: bool },
    Narrow,
    Mirror,
    Shares,
    Collect,
    CopyItems,
    LogdetItems,
    SolveItems,
    Small { lanes: u8, rows: u8, order: Order },
    Medium,
    Tiled { narrow: bool },
    Rows { lanes: u8, dot: bool },
    Balanced,
    Diagonals(Segmenting),
    Rescale,
    Norms,
    Few,
    Combine,
    Balance,
    Leaf(Leaf),
    Trace,
    MoveRows,
    MultiplyBlocks,
    Spectral(Spectral),
    Eliminate { narrow: bool },
    Sparse(Sparse),
    Pass,
    Lapack(Chore),
}

impl Routine {
    /// Fronts have tiles of side 64 in every type, since most are only a few of them wide.
    pub fn eliminate(dtype: Dtype) -> Self {
        Self::Eliminate { narrow: !dtype.is_complex() }
    }
}

/// One compiled module: a routine for one scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub(crate) routine: Routine,
    pub(crate) dtype: Dtype,
}

impl Kernel {
    pub(crate) fn of<T: Scalar>(routine: Routine) -> Self {
        Self { routine, dtype: T::DTYPE }
    }

    /// Every kernel that can be launched on a target, with examples of those that are made for a matrix.
    pub fn all(target: Target) -> Vec<Self> {
        use Routine::*;
        let of_type = |dtype: Dtype| {
            let mut routines =
                vec![Prepare, Copy, Fill, Asymmetry, Balanced, Narrow, Mirror, Shares, Collect];
            routines.extend([CopyItems, LogdetItems, SolveItems, Medium, Tiled { narrow: false }]);
            routines.extend([Rescale, Norms, Few, Combine, Trace, MoveRows, MultiplyBlocks, Pass]);
            routines.extend([self::Leaf::Lu, self::Leaf::Qr, self::Leaf::Ldl].map(Leaf));
            routines.extend(self::Spectral::all(dtype).map(Spectral));
            routines.extend(self::Sparse::ALL.map(Sparse));
            routines.extend(Chore::all(dtype).map(Lapack));
            routines.push(Routine::eliminate(dtype));
            routines.extend(dtype.is_single().then_some(Balance));
            if !dtype.is_complex() {
                let product = Product { operands: Operands::Direct, conjugated: true, narrow: true };
                routines.extend([Tiled { narrow: true }, product]);
            }
            if let Some(operands) = Operands::packed(dtype, Precision::Full, target) {
                routines.extend([Pack(operands), Product { operands, conjugated: true, narrow: false }]);
            }
            routines.extend([1, 2, 4, 8, 16, 32].map(|lanes| Rows { lanes, dot: false }));
            routines.extend([1, 32].map(|lanes| Rows { lanes, dot: true }));
            routines.extend(Segmenting::examples().map(Diagonals));
            let precisions =
                [Precision::Full].into_iter().chain(dtype.is_single().then_some(Precision::Half));
            let packed = precisions.filter_map(|precision| Operands::packed(dtype, precision, target));
            for operands in packed.chain([Operands::Direct]) {
                routines.extend([Panel(operands), Update(operands)]);
            }
            for conjugated in [false].into_iter().chain(dtype.is_complex().then_some(true)) {
                routines.extend([Solve { conjugated }, Multiply { conjugated }]);
                routines.push(Product { operands: Operands::Direct, conjugated: !conjugated, narrow: false });
            }
            for order in [Order::ColumnMajor, Order::RowMajor] {
                routines.extend([SolveVector(order), MultiplyVector(order), RowSums(order)]);
                routines.extend(small_shapes(dtype, order).map(|(lanes, rows)| Small { lanes, rows, order }));
            }
            routines.into_iter().map(move |routine| Self { routine, dtype })
        };
        [Dtype::F32, Dtype::F64, Dtype::C32, Dtype::C64].into_iter().flat_map(of_type).collect()
    }

    pub(crate) fn file(self) -> &'static str {
        match self.routine {
            Routine::Prepare => "cholesky/prepare.cu",
            Routine::Panel(_) => "cholesky/panel.cu",
            Routine::Update(_) => "cholesky/update.cu",
            Routine::Solve { .. } => "triangular/solve.cu",
            Routine::Multiply { .. } => "triangular/multiply.cu",
            Routine::SolveVector(_) => "triangular/solve_vector.cu",
            Routine::MultiplyVector(_) => "triangular/multiply_vector.cu",
            Routine::RowSums(_) => "triangular/row_sums.cu",
            Routine::Copy => "matrix/copy.cu",
            Routine::Fill => "matrix/fill.cu",
            Routine::Asymmetry => "matrix/asymmetry.cu",
            Routine::Pack(_) => "product/pack.cu",
            Routine::Product { .. } => "product/product.cu",
            Routine::Narrow => "hermitian/narrow.cu",
            Routine::Mirror => "hermitian/mirror.cu",
            Routine::Shares => "hermitian/shares.cu",
            Routine::Collect => "hermitian/collect.cu",
            Routine::CopyItems => "batch/copy_items.cu",
            Routine::LogdetItems => "batch/logdet_items.cu",
            Routine::SolveItems => "batch/solve_items.cu",
            Routine::Small { .. } => "batch/small.cu",
            Routine::Medium => "batch/medium.cu",
            Routine::Tiled { .. } => "batch/tiled.cu",
            Routine::Rows { .. } => "spmv/rows.cu",
            Routine::Balanced => "spmv/balanced.cu",
            Routine::Diagonals(_) => "spmv/diagonals.cu",
            Routine::Rescale => "matrix/rescale.cu",
            Routine::Norms => "matrix/norms.cu",
            Routine::Few => "product/few.cu",
            Routine::Combine => "product/combine.cu",
            Routine::Balance => "product/balance.cu",
            Routine::Leaf(Leaf::Lu) => "lu/lu_leaf.cu",
            Routine::Leaf(Leaf::Qr) => "qr/qr_leaf.cu",
            Routine::Leaf(Leaf::Ldl) => "ldl/ldl_leaf.cu",
            Routine::Trace => "lu/trace.cu",
            Routine::MoveRows => "lu/move_rows.cu",
            Routine::MultiplyBlocks => "ldl/multiply_blocks.cu",
            Routine::Spectral(step) => step.file(),
            Routine::Eliminate { .. } => "fronts/eliminate.cu",
            Routine::Sparse(step) => step.file(),
            Routine::Pass => "krylov/pass.cu",
            Routine::Lapack(chore) => chore.file(),
        }
    }

    /// The name of its function, which is that of its file.
    pub fn name(self) -> &'static str {
        self.file().rsplit(['/', '.']).nth(1).expect("files have a folder and an extension")
    }

    fn operands(self) -> Operands {
        match self.routine {
            Routine::Panel(operands) | Routine::Update(operands) => operands,
            Routine::Pack(operands) | Routine::Product { operands, .. } => operands,
            _ => Operands::Direct,
        }
    }

    /// The side of its tiles.
    pub(crate) fn tile(self) -> usize {
        tile(self.dtype) * self.workers() / WORKERS
    }

    fn workers(self) -> usize {
        match self.routine {
            Routine::Tiled { narrow: true } | Routine::Product { narrow: true, .. } => WORKERS / 2,
            Routine::Eliminate { narrow: true } => WORKERS / 2,
            // With its courier, that makes 16 warps. One more would cost each a quarter of its registers.
            Routine::Leaf(Leaf::Lu) => 2 * WORKERS - 32,
            Routine::Leaf(_) => 2 * WORKERS,
            Routine::Spectral(step) => step.workers(),
            Routine::Sparse(step) => 32 * step.warps(),
            _ => WORKERS,
        }
    }

    pub(crate) fn threads(self, target: Target) -> usize {
        match self.routine {
            Routine::Prepare => tile(self.dtype),
            Routine::Small { .. } | Routine::Medium | Routine::Lapack(Chore::Restate) => 64,
            Routine::Pack(_) => WORKERS,
            Routine::Leaf(Leaf::Lu) => self.workers() + 32,
            Routine::Spectral(Spectral::Chase) => self.workers() + 64,
            _ if target.is_hopper() && self.operands().planes() > 0 => WORKERS + 32,
            _ => self.workers(),
        }
    }

    /// Whether it may be launched before the kernel ahead of it has ended, which it then awaits itself.
    /// The diagonal kernel loses by it on matrices that fit in cache.
    pub(crate) fn starts_early(self, target: Target) -> bool {
        target.is_hopper() && matches!(self.routine, Routine::Rows { .. } | Routine::Balanced | Routine::Pass)
    }

    /// Whether all its blocks have to run at once.
    pub(crate) fn is_cooperative(self) -> bool {
        matches!(self.routine, Routine::Leaf(_))
    }

    /// Its dynamic shared memory. A kernel that needs more does not compile.
    pub fn shared_bytes(self, target: Target) -> usize {
        use Routine::*;
        let is_large = target.is_hopper() && self.operands() != Operands::Direct;
        match self.routine {
            MultiplyVector(_) | RowSums(_) => 10 << 10,
            Tiled { narrow: true } | Product { narrow: true, .. } | Eliminate { narrow: true } => {
                (self.dtype.bytes() * 13) << 9
            }
            Spectral(step) if !step.is_for_items() => 0,
            Leaf(_) | Spectral(_) if target.is_hopper() => 227 << 10,
            Spectral(_) | Lapack(Chore::ReadPivots) => PORTABLE_SHARED_BYTES,
            Product { .. } if is_large => 194 << 10,
            Panel(_) | Update(_) if is_large => 193 << 10,
            Panel(_) | Update(_) | Product { .. } | Tiled { .. } | Leaf(_) => PORTABLE_SHARED_BYTES,
            Solve { .. } | Multiply { .. } | SolveVector(_) | Eliminate { .. } => PORTABLE_SHARED_BYTES,
            _ => 0,
        }
    }

    /// How much of that a leaf has for its slab.
    pub(crate) fn slab_bytes(self, target: Target) -> usize {
        self.shared_bytes(target) - HEAD_BYTES
    }

    /// `codelets` is the text of `CODELETS`, for the kernel that has them.
    pub(crate) fn options(self, target: Target, codelets: &str) -> Vec<String> {
        use Routine::*;
        let plain = matches!(
            self.routine,
            Solve { conjugated: false } | Multiply { conjugated: false } | Product { conjugated: false, .. }
        );
        let row_major = matches!(self.routine, SolveVector(order) | MultiplyVector(order) | RowSums(order) | Small { order, .. } if order == Order::RowMajor);
        let mut constants = vec![
            ("COMPLEX", self.dtype.is_complex().into()),
            ("TILE", self.tile()),
            ("SQUARE", SQUARE),
            ("WORKERS", self.workers()),
            ("THREADS", self.threads(target)),
            ("SHARED_BYTES", self.shared_bytes(target)),
            ("HOPPER", target.is_hopper().into()),
            ("STARTS_EARLY", self.starts_early(target).into()),
            ("PACKED", (self.operands() != Operands::Direct).into()),
            ("PLANES", self.operands().planes()),
            ("CONJUGATE_RIGHT", (!plain).into()),
            ("COLUMN_MAJOR", (!row_major).into()),
            ("ANY_DIAGONAL", matches!(self.routine, Solve { .. }).into()),
        ];
        match self.routine {
            Rows { lanes, dot } => constants.extend([("LANES", lanes.into()), ("DOT", dot.into())]),
            Shares | Few => constants.push(("VECTORS", VECTORS)),
            Trace | MoveRows => constants.push(("RUN", exchange_run(self.dtype))),
            Leaf(leaf) => constants.extend([
                ("MOST_BLOCKS", MOST_BLOCKS),
                ("MOST_COLUMNS", leaf.most_columns()),
                ("MAIL_BYTES", leaf.mail_bytes(self.dtype)),
                ("SLAB_BYTES", self.slab_bytes(target)),
            ]),
            Small { lanes, rows, .. } => constants.extend([("LANES", lanes.into()), ("ROWS", rows.into())]),
            // As many blocks as share a multiprocessor's registers without spilling.
            Tiled { narrow: true } | Product { narrow: true, .. } => {
                let resident = 2 + usize::from(self.dtype.is_single()) + usize::from(target.is_hopper());
                constants.push(("RESIDENT", resident));
            }
            Eliminate { narrow: true } => constants.push(("RESIDENT", 2 + usize::from(target.is_hopper()))),
            Tiled { .. } | Product { .. } | Eliminate { .. } => constants.push(("RESIDENT", 1)),
            Spectral(step) => constants.extend(step.constants(self.dtype)),
            Sparse(step) => constants.extend(step.constants(self.dtype)),
            Lapack(Chore::Outcomes) => constants.extend(WAVE_CONSTANTS),
            Balanced => constants.push(("SHARE", SHARE)),
            Pass => constants.extend(krylov::CONSTANTS),
            Diagonals(Segmenting { keeping, height, stack, one_list, generic, remainder, dot }) => constants
                .extend([
                    ("KEEPING", keeping as usize),
                    ("HEIGHT", height.into()),
                    ("STACK", stack.into()),
                    ("ONE_LIST", one_list.into()),
                    ("GENERIC", generic.into()),
                    ("REMAINDER", remainder.into()),
                    ("DOT", dot.into()),
                ]),
            _ => {}
        }
        let real = if self.dtype.is_single() { "float" } else { "double" };
        let fixed = ["--std=c++20", "--device-as-default-execution-space", "--ptxas-options=--verbose"]
            .map(String::from);
        let chosen = [
            format!("--gpu-architecture={target}"),
            format!("-DREAL={real}"),
            format!("-DCODELETS={codelets}"),
        ];
        fixed
            .into_iter()
            .chain(chosen)
            .chain(constants.into_iter().map(|(name, value)| format!("-D{name}={value}")))
            .collect()
    }
}

impl Chore {
    pub(crate) fn of<T: Scalar>(self) -> Kernel {
        Kernel::of::<T>(Routine::Lapack(self))
    }
}
