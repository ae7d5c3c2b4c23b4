//! Results as rows of a Markdown table, and the means of a class.

use std::fmt::Write;

use serde::Serialize;

pub const HEADER: &str = "\
| matrix                                   |       nnz | format           |  ours, µs | of copy | peer     |  peer, µs | speed | set-up, ms | peer's, ms | break-even |
|------------------------------------------|----------:|------------------|----------:|--------:|----------|----------:|------:|-----------:|-----------:|-----------:|";

/// One way to multiply, which has passed its check.
#[derive(Serialize)]
pub struct Timed {
    pub name: String,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Row {
    pub matrix: String,
    pub nnz: usize,
    /// What one of our products moves.
    pub bytes: usize,
    pub ours: Timed,
    /// Our formats that were asked for by name.
    pub others: Vec<Timed>,
    pub peers: Vec<Timed>,
    pub set_up: f64,
    pub peer_set_up: f64,
}

impl Row {
    fn peer(&self) -> &Timed {
        self.peers.iter().min_by(|left, right| left.seconds.total_cmp(&right.seconds)).expect("a peer ran")
    }

    pub fn speed(&self) -> f64 {
        self.peer().seconds / self.ours.seconds
    }

    fn percent_of(&self, ceiling: f64) -> f64 {
        100.0 * self.bytes as f64 / self.ours.seconds / ceiling
    }

    /// The products after which our set-up has paid for itself.
    fn break_even(&self) -> String {
        match self.peer().seconds - self.ours.seconds {
            saved if saved > 0.0 => {
                format!("{:.0}", ((self.set_up - self.peer_set_up).max(0.0) / saved).ceil())
            }
            _ => "never".into(),
        }
    }

    pub fn line(&self, ceiling: f64) -> String {
        let (Self { matrix, nnz, ours, .. }, peer) = (self, self.peer());
        let mut line = format!(
            "| {matrix:40} | {nnz:9} | {:16} | {:9.2} | {:6.0}% | {:8} | {:9.2} | {:5.2} | {:10.2} | {:10.2} | {:>10} |",
            ours.name,
            ours.seconds * 1e6,
            self.percent_of(ceiling),
            peer.name,
            peer.seconds * 1e6,
            self.speed(),
            self.set_up * 1e3,
            self.peer_set_up * 1e3,
            self.break_even()
        );
        for Timed { name, seconds } in &self.others {
            let _ = write!(line, " {name} {:.2}", seconds * 1e6);
        }
        line
    }
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

pub fn means(rows: &[Row], ceiling: f64) -> String {
    let losses = rows.iter().filter(|row| row.speed() < 1.0).count();
    format!(
        "geometric mean: speed {:.2}, {:.0}% of copy; slower on {losses} of {}",
        geometric_mean(rows.iter().map(Row::speed)),
        geometric_mean(rows.iter().map(|row| row.percent_of(ceiling))),
        rows.len()
    )
}
