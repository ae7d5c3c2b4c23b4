//! Runs every case of a test and reports the failures together, since their pattern locates a fault.

use std::env;
use std::error::Error;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The outcome of one case.
pub type Verdict<T = ()> = Result<T, Box<dyn Error>>;

/// Fails the case, with a formatted message, unless the condition holds. A comparison with NaN does not.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)+).into()),
        }
    };
}

/// The cases of one test.
pub struct Cases {
    count: usize,
    /// Only one case in this many is run.
    thinning: usize,
    failures: Vec<String>,
}

impl Cases {
    const MOST_SHOWN: usize = 24;

    /// Runs the cases that `test` checks. Panics if one of them failed, or if there were none.
    ///
    /// For tools that make kernels very slow, `FERROLVE_ONE_CASE_IN` leaves all but every so-manieth out.
    #[track_caller]
    pub fn run(test: impl FnOnce(&mut Self)) {
        let thinning =
            env::var("FERROLVE_ONE_CASE_IN").map_or(1, |text| text.parse().expect("a whole number"));
        let mut cases = Self { count: 0, thinning, failures: Vec::new() };
        test(&mut cases);
        let Self { count, failures, .. } = cases;
        assert!(count > 0, "the test has no cases");
        // An even sample shows more of the pattern than the first few would.
        let step = failures.len().div_ceil(Self::MOST_SHOWN).max(1);
        let shown: Vec<&str> = failures.iter().step_by(step).map(String::as_str).collect();
        assert!(failures.is_empty(), "{} of {count} cases failed:\n{}", failures.len(), shown.join("\n"));
    }

    /// Lets a test that has said it was skipped do without cases.
    pub fn skip(&mut self) {
        self.count += 1;
    }

    /// Runs one case, and records its error or panic under `name`.
    pub fn check(&mut self, name: impl Display, mut case: impl FnMut() -> Verdict) {
        self.record(&name, &mut case);
    }

    fn record(&mut self, name: &dyn Display, case: &mut dyn FnMut() -> Verdict) {
        self.count += 1;
        if !(self.count - 1).is_multiple_of(self.thinning) {
            return;
        }
        if let Err(why) = catch_unwind(AssertUnwindSafe(case)).unwrap_or_else(|_| Err("panicked".into())) {
            self.failures.push(format!("  {name}: {why}"));
        }
    }
}
