//! Every kernel in every variant, with the constants that it shares with its launcher.

use std::fmt::{self, Display};

use ferrolve_core::kernels::Precision;
use ferrolve_core::{Dtype, Order};

/// Threads of a block that compute.
pub const WORKERS: usize = 256;
/// The side of the squares that `matrix/*.cu` work on.
pub const SQUARE: usize = 32;
/// The most shared memory that a block can have on every supported card.
pub const PORTABLE_SHARED_BYTES: usize = 99 << 10;

/// The side of a tile. To the tensor cores, a complex row is two real ones.
pub const fn tile(dtype: Dtype) -> usize {
    if dtype.is_complex() { 64 } else { 128 }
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

    /// FP16 numbers for each real one.
    pub fn planes(self) -> usize {
        match self {
            Self::Half => 1,
            Self::Split => 2,
            Self::Direct | Self::Double => 0,
        }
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
    Asymmetry,
}

/// One compiled module: a routine for one scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub(crate) routine: Routine,
    pub(crate) dtype: Dtype,
}

impl Kernel {
    /// Every kernel that can be launched on a target.
    pub fn all(target: Target) -> Vec<Self> {
        use Routine::*;
        let of_type = |dtype: Dtype| {
            let mut routines = vec![Prepare, Copy, Asymmetry];
            let precisions =
                [Precision::Full].into_iter().chain(dtype.is_single().then_some(Precision::Half));
            let packed = precisions.filter_map(|precision| Operands::packed(dtype, precision, target));
            for operands in packed.chain([Operands::Direct]) {
                routines.extend([Panel(operands), Update(operands)]);
            }
            for conjugated in [false].into_iter().chain(dtype.is_complex().then_some(true)) {
                routines.extend([Solve { conjugated }, Multiply { conjugated }]);
            }
            for order in [Order::ColumnMajor, Order::RowMajor] {
                routines.extend([SolveVector(order), MultiplyVector(order), RowSums(order)]);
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
            Routine::Asymmetry => "matrix/asymmetry.cu",
        }
    }

    /// The name of its function, which is that of its file.
    pub fn name(self) -> &'static str {
        self.file().rsplit(['/', '.']).nth(1).expect("files have a folder and an extension")
    }

    fn operands(self) -> Operands {
        match self.routine {
            Routine::Panel(operands) | Routine::Update(operands) => operands,
            _ => Operands::Direct,
        }
    }

    pub(crate) fn threads(self, target: Target) -> usize {
        match self.routine {
            Routine::Prepare => tile(self.dtype),
            _ if target.is_hopper() && self.operands().planes() > 0 => WORKERS + 32,
            _ => WORKERS,
        }
    }

    /// Its dynamic shared memory. A kernel that needs more does not compile.
    pub fn shared_bytes(self, target: Target) -> usize {
        match self.routine {
            Routine::Prepare | Routine::Copy | Routine::Asymmetry => 0,
            Routine::MultiplyVector(_) | Routine::RowSums(_) => 10 << 10,
            _ if target.is_hopper() && self.operands() != Operands::Direct => 193 << 10,
            _ => PORTABLE_SHARED_BYTES,
        }
    }

    pub(crate) fn options(self, target: Target) -> Vec<String> {
        use Routine::*;
        let plain = matches!(self.routine, Solve { conjugated: false } | Multiply { conjugated: false });
        let row_major = matches!(self.routine, SolveVector(order) | MultiplyVector(order) | RowSums(order) if order == Order::RowMajor);
        let constants = [
            ("COMPLEX", self.dtype.is_complex().into()),
            ("TILE", tile(self.dtype)),
            ("SQUARE", SQUARE),
            ("WORKERS", WORKERS),
            ("THREADS", self.threads(target)),
            ("SHARED_BYTES", self.shared_bytes(target)),
            ("HOPPER", target.is_hopper().into()),
            ("PACKED", (self.operands() != Operands::Direct).into()),
            ("PLANES", self.operands().planes()),
            ("CONJUGATE_RIGHT", (!plain).into()),
            ("COLUMN_MAJOR", (!row_major).into()),
        ];
        let real = if self.dtype.is_single() { "float" } else { "double" };
        let fixed = ["--std=c++20", "--device-as-default-execution-space", "--ptxas-options=--verbose"]
            .map(String::from);
        let chosen = [format!("--gpu-architecture={target}"), format!("-DREAL={real}")];
        fixed
            .into_iter()
            .chain(chosen)
            .chain(constants.map(|(name, value)| format!("-D{name}={value}")))
            .collect()
    }
}
