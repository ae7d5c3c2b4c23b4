//! What to measure: cases as they are typed, and the suites that the docs quote.

use ferrolve::{Dtype, Order, Precision, Triangle};
use ferrolve_dense::cholesky::Schedule;

use crate::Result;

pub const HELP: &str = "\
A case is TASK:DTYPE:N[:OPTION...], and a comma in any field lists alternatives: factor:f32,f64:1024,4096.

Tasks:
  factor   Cholesky in place on the GPU, beside cuSOLVER's Xpotrf on a column-major lower triangle
  solve    a solve with that factor, beside Xpotrs
  host     Cholesky of a host matrix on the GPU, transfers included, beside faer
  cpu      Cholesky in place on the CPU, beside faer called directly

Options:
  matern (the default), wishart, scaled or dominant    the matrix
  half, portable, upper, row-major, no-workspace       our precision, kernels, storage and workspace
  blocked, panel=TILES, band=TILES, depth=TILES        our schedule and its block sizes
  rhs=COUNT                                            right-hand sides";

const SUITES: [(&str, &[&str]); 5] = [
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
    ("accuracy", &["factor:f32:1024,4096,16384:wishart,matern,scaled,dominant"]),
    ("schedule", &["factor:f32:32768:panel=1,panel=4,panel=32:recursive,blocked"]),
    ("host", &["host:f32,f64:256,512,1024,2048,4096,10000"]),
    ("cpu", &["cpu:f32,f64:256,1024,4096,8192", "cpu:c32,c64:2048"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    Factor,
    Solve,
    Host,
    Cpu,
}

/// The gallery's families of these names. The numbers are those of `gpu/oracle.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Matern = 0,
    Dominant = 1,
    Wishart = 2,
    Scaled = 3,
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
                "factor" => Task::Factor,
                "solve" => Task::Solve,
                "host" => Task::Host,
                "cpu" => Task::Cpu,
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
        };
        let on_gpu = matches!(case.task, Task::Factor | Task::Solve);
        for option in options {
            match option.split_once('=').unwrap_or((option, "")) {
                ("matern", "") => case.family = Family::Matern,
                ("dominant", "") => case.family = Family::Dominant,
                ("wishart", "") => case.family = Family::Wishart,
                ("scaled", "") => case.family = Family::Scaled,
                _ if !on_gpu => {
                    return Err(format!("`{option}` in `{name}` applies only to factor and solve").into());
                }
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
        let real = if self.task == Task::Solve { 2.0 * n * n * self.rhs as f64 } else { n * n * n / 3.0 };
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
            assert!(expand(&[suite.into()]).unwrap().len() > 1);
        }
        assert!(expand(&["factor:f16:8".into()]).unwrap_err().to_string().contains("`f16`"));
    }
}
