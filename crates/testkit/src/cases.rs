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
    /// Cases are dealt to so many `shares` in turn, and only those of this one, counted from 1, are run.
    share: usize,
    shares: usize,
    failures: Vec<String>,
}

fn parse_share(text: &str) -> Option<(usize, usize)> {
    let (share, shares) = text.split_once('/')?;
    let (share, shares) = (share.parse().ok()?, shares.parse().ok()?);
    (1..=shares).contains(&share).then_some((share, shares))
}

impl Cases {
    const MOST_SHOWN: usize = 24;

    /// Runs the cases that `test` checks. Panics if one of them failed, or if there were none.
    ///
    /// For tools that make kernels very slow, `FERROLVE_SHARE=2/7` runs every seventh from the second on.
    #[track_caller]
    pub fn run(test: impl FnOnce(&mut Self)) {
        let (share, shares) = env::var("FERROLVE_SHARE").map_or((1, 1), |text| {
            parse_share(&text).unwrap_or_else(|| panic!("FERROLVE_SHARE is `{text}`, and should be like 2/7"))
        });
        let mut cases = Self { count: 0, share, shares, failures: Vec::new() };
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
        if (self.count - 1) % self.shares + 1 != self.share {
            return;
        }
        if let Err(why) = catch_unwind(AssertUnwindSafe(case)).unwrap_or_else(|_| Err("panicked".into())) {
            self.failures.push(format!("  {name}: {why}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shares_run_each_case_once() {
        let mut ran = Vec::new();
        for text in ["1/3", "2/3", "3/3"] {
            let (share, shares) = parse_share(text).unwrap();
            let mut cases = Cases { count: 0, share, shares, failures: Vec::new() };
            for number in 0..7 {
                cases.check(number, || {
                    ran.push(number);
                    Ok(())
                });
            }
        }
        assert_eq!(ran, [0, 3, 6, 1, 4, 2, 5]);
        assert_eq!(["0/3", "4/3", "3", "1/0"].map(parse_share), [None; 4]);
    }
}
