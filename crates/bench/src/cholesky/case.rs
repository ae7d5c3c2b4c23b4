//! What to measure: cases as they are typed, and the suites that the docs quote.

use ferrolve::{Dtype, Order, Precision, Refine, Triangle};
use ferrolve_dense::cholesky::Schedule;

use crate::Result;

pub const HELP: &str = "\
A case is TASK:DTYPE:N[:OPTION...], and a comma in any field lists alternatives: factor:f32,f64:1024,4096.

Tasks:
  factor   Cholesky in place on the GPU, beside cuSOLVER's Xpotrf on a column-major lower triangle
  solve    a solve with that factor, beside Xpotrs
  system   the checked solve, refined where that pays, beside Xpotrf and Xpotrs
  inverse  the inverse from a factor, beside potri
  batch    many factorizations in place, beside the better of potrfBatched and a loop
  host     Cholesky of a host matrix on the GPU, transfers included, beside faer
  cpu      Cholesky in place on the CPU, beside faer called directly; also cpu-system, cpu-inverse, cpu-batch

Options:
  matern (the default), wishart, scaled or dominant    the matrix
  gaussian, series, nugget=VALUE                       more matrices, for data on the GPU
  half, portable, upper, row-major, no-workspace       our precision, kernels, storage and workspace there
  blocked, panel=TILES, band=TILES, depth=TILES        our schedule and its block sizes there
  rhs=COUNT, refine, direct                            right-hand sides, and how a system is solved
  count=ITEMS, warps=ORDER, narrow=ORDER, wave=ITEMS   a batch, and our kernels for it
  schedule=NAME, block=COLUMNS, threads=COUNT          how we factor a host matrix
  memory=MIB                                           the same on a budget, beside ourselves with none
  mkl                                                  MKL as its peer, from the library in FERROLVE_MKL";

/// About this many entries make a batch, which is several times the largest cache.
const BATCH_ENTRIES: usize = 40_000_000;

const SUITES: [(&str, &[&str]); 10] = [
    (
        "gpu",
        &[
            "factor:f32:256,512,1024,2048,4096,8192,10000,16384,32768,65536",
            "factor:f32:16383,16385",
            "factor:f32:16384:upper,row-major,portable,no-workspace",
            "factor:f32:16384,32768:wishart:half",
            "factor:f64:256,512,1024,2048,4096,8192,10000,16384,32768",
            "factor:f64:16383,16385",
            "factor:f64:16384:upper,portable",
            "factor:c32,c64:8192",
            "solve:f32,f64:16384:rhs=1,rhs=16,rhs=1024",
        ],
    ),
    ("accuracy", &["factor:f32,f64:1024,4096,16384:wishart,matern,series,scaled,dominant"]),
    ("schedule", &["factor:f32:32768:panel=1,panel=4,panel=32:recursive,blocked"]),
    (
        "system",
        &[
            "system:f64:8192,12288,16384,32768",
            "system:f64:16384:rhs=3,rhs=64,direct",
            "system:f64:32768:wishart,dominant",
            "system:f64:16384:gaussian:nugget=1e-4,nugget=1e-5,nugget=1e-6,nugget=1e-8",
            "system:c64:8192",
        ],
    ),
    ("inverse", &["inverse:f32,f64:1024,4096,16384", "inverse:c32,c64:8192"]),
    (
        "batch",
        &[
            "batch:f32,f64:8,12,16,24,32,33,48,64,65,96,128,129,160,161,256,512,1024,2048",
            "batch:f32:32,256:row-major",
        ],
    ),
    ("host", &["host:f32,f64:256,512,1024,2048,4096", "host:f32,f64:10000:mkl"]),
    (
        "hybrid",
        &[
            "host:f32,f64:10000:mkl:schedule=recursive",
            "host:f32,f64:10000:mkl:schedule=streamed:block=512,block=1024,block=2048",
            "host:f32,f64:10000:mkl:schedule=left-looking-cpu-diagonal,schedule=look-ahead-cpu-panel,\
             schedule=right-looking-cpu-diagonal,schedule=right-looking:block=256,block=512,block=1024,threads=1,threads=4",
        ],
    ),
    ("budget", &["host:f64:40000:memory=4096"]),
    (
        "cpu",
        &[
            "cpu:f32,f64:256,1024,4096,8192",
            "cpu:c32,c64:2048",
            "cpu-system:f64:4096,8192",
            "cpu-inverse:f32,f64:4096",
            "cpu-batch:f32:8,32",
            "cpu-batch:f64:8,32,128",
            "cpu-batch:c64:24",
        ],
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    Factor,
    Solve,
    System,
    Inverse,
    Batch,
    Host,
}

/// The gallery's families of these names. The numbers are those of `gpu/oracle.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Matern = 0,
    Dominant = 1,
    Wishart = 2,
    Scaled = 3,
    /// A squared-exponential covariance, which is as ill-conditioned as its nugget lets it be.
    Gaussian = 4,
    /// The Matérn covariance of a time series, whose points are in order.
    Series = 5,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub task: Task,
    pub dtype: Dtype,
    pub n: usize,
    pub family: Family,
    pub precision: Precision,
    pub portable: bool,
    pub triangle: Triangle,
    pub order: Order,
    pub workspace: bool,
    pub schedule: Schedule,
    pub panel: Option<usize>,
    pub band: Option<usize>,
    pub depth: Option<usize>,
    pub rhs: usize,
    pub on_cpu: bool,
    pub nugget: f64,
    pub refine: Refine,
    pub count: usize,
    pub warps: Option<usize>,
    pub narrow: Option<usize>,
    pub wave: Option<usize>,
    pub host_schedule: Option<ferrolve::Schedule>,
    pub block: Option<usize>,
    pub threads: Option<usize>,
    pub memory: Option<usize>,
    pub mkl: bool,
}

impl Case {
    fn parse(name: &str) -> Result<Self> {
        let unknown = |word: &str| format!("`{word}` in `{name}` is not understood; see --help");
        let fields: Vec<_> = name.split(':').collect();
        let [task, dtype, n, options @ ..] = &fields[..] else { return Err(unknown(name).into()) };
        let count =
            |word: &str| word.parse().ok().filter(|&count: &usize| count > 0).ok_or_else(|| unknown(word));
        let mut case = Self {
            name: name.into(),
            task: match *task {
                "factor" | "cpu" => Task::Factor,
                "solve" => Task::Solve,
                "system" | "cpu-system" => Task::System,
                "inverse" | "cpu-inverse" => Task::Inverse,
                "batch" | "cpu-batch" => Task::Batch,
                "host" => Task::Host,
                _ => return Err(unknown(task).into()),
            },
            dtype: [Dtype::F32, Dtype::F64, Dtype::C32, Dtype::C64]
                .into_iter()
                .find(|known| known.to_string() == *dtype)
                .ok_or_else(|| unknown(dtype))?,
            n: count(n)?,
            family: Family::Matern,
            precision: Precision::Full,
            portable: false,
            triangle: Triangle::Lower,
            order: Order::ColumnMajor,
            workspace: true,
            schedule: Schedule::Recursive,
            panel: None,
            band: None,
            depth: None,
            rhs: 1,
            on_cpu: task.starts_with("cpu"),
            nugget: 1e-2,
            refine: Refine::Auto,
            count: (BATCH_ENTRIES / count(n)?.saturating_pow(2)).clamp(8, 200_000),
            warps: None,
            narrow: None,
            wave: None,
            host_schedule: None,
            block: None,
            threads: None,
            memory: None,
            mkl: false,
        };
        let on_gpu = !case.on_cpu && case.task != Task::Host;
        for option in options {
            match option.split_once('=').unwrap_or((option, "")) {
                ("matern", "") => case.family = Family::Matern,
                ("dominant", "") => case.family = Family::Dominant,
                ("wishart", "") => case.family = Family::Wishart,
                ("scaled", "") => case.family = Family::Scaled,
                ("refine", "") if case.task == Task::System => case.refine = Refine::Always,
                ("direct", "") if case.task == Task::System => case.refine = Refine::Never,
                ("count", items) if case.task == Task::Batch => case.count = count(items)?,
                ("schedule", name) if case.task == Task::Host => case.host_schedule = Some(name.parse()?),
                ("block", columns) if case.task == Task::Host => case.block = Some(count(columns)?),
                ("threads", threads) if case.task == Task::Host => case.threads = Some(count(threads)?),
                ("memory", mib) if case.task == Task::Host => case.memory = Some(count(mib)? << 20),
                ("mkl", "") if case.task == Task::Host => case.mkl = true,
                _ if !on_gpu => {
                    return Err(format!("`{option}` does not apply to `{name}`; see --help").into());
                }
                ("series", "") => case.family = Family::Series,
                ("gaussian", "") => case.family = Family::Gaussian,
                ("nugget", value) => case.nugget = value.parse().map_err(|_| unknown(option))?,
                ("warps", order) => case.warps = Some(count(order)?),
                ("narrow", order) => case.narrow = Some(count(order)?),
                ("wave", items) => case.wave = Some(count(items)?),
                ("half", "") => case.precision = Precision::Half,
                ("portable", "") => case.portable = true,
                ("upper", "") => case.triangle = Triangle::Upper,
                ("row-major", "") => case.order = Order::RowMajor,
                ("no-workspace", "") => case.workspace = false,
                ("recursive", "") => case.schedule = Schedule::Recursive,
                ("blocked", "") => case.schedule = Schedule::Blocked,
                ("panel", tiles) => case.panel = Some(count(tiles)?),
                ("band", tiles) => case.band = Some(count(tiles)?),
                ("depth", tiles) => case.depth = Some(count(tiles)?),
                ("rhs", columns) => case.rhs = count(columns)?,
                _ => return Err(unknown(option).into()),
            }
        }
        Ok(case)
    }

    /// LAPACK's count of real operations.
    pub fn flops(&self) -> f64 {
        let n = self.n as f64;
        let (factor, solve) = (n * n * n / 3.0, 2.0 * n * n * self.rhs as f64);
        let real = match self.task {
            Task::Factor | Task::Host => factor,
            Task::Solve => solve,
            Task::System => factor + solve,
            Task::Inverse => 2.0 * factor,
            Task::Batch => factor * self.count as f64,
        };
        real * if self.dtype.is_complex() { 4.0 } else { 1.0 }
    }
}

/// Every combination of the alternatives in a pattern, the last field varying fastest.
fn combinations(pattern: &str) -> Vec<String> {
    let Some((head, last)) = pattern.rsplit_once(':') else {
        return pattern.split(',').map(String::from).collect();
    };
    combinations(head)
        .iter()
        .flat_map(|head| last.split(',').map(move |last| format!("{head}:{last}")))
        .collect()
}

/// The cases that suites and patterns stand for.
pub fn expand(words: &[String]) -> Result<Vec<Case>> {
    let patterns = words.iter().flat_map(|word| match SUITES.iter().find(|(name, _)| name == word) {
        Some((_, patterns)) => patterns.to_vec(),
        None => vec![word.as_str()],
    });
    patterns.flat_map(combinations).map(|name| Case::parse(&name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_and_suites_expand_and_mistakes_are_named() {
        let names: Vec<_> = expand(&["factor:f32,c64:8:panel=1,half".into()])
            .unwrap()
            .into_iter()
            .map(|case| case.name)
            .collect();
        assert_eq!(
            names,
            ["factor:f32:8:panel=1", "factor:f32:8:half", "factor:c64:8:panel=1", "factor:c64:8:half"]
        );
        for (suite, _) in SUITES {
            assert!(expand(&[suite.into()]).unwrap().len() > usize::from(suite != "budget"));
        }
        assert!(expand(&["factor:f16:8".into()]).unwrap_err().to_string().contains("`f16`"));
    }
}
