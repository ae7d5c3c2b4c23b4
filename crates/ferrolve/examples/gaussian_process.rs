//! Fits a Gaussian process to two columns of a table by marginal likelihood, and forecasts with error bars.
//!
//! ```sh
//! cargo run --release -p ferrolve --example gaussian_process -- co2-mm-mlo.csv "Decimal Date" Average
//! ```
//!
//! A column is given by name, or by position from 1. The model is a smooth trend, a cycle whose shape drifts,
//! short irregularities and noise. The equations are those of Rasmussen and Williams, *Gaussian Processes for
//! Machine Learning*, algorithm 2.1 and section 5.4.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};
use std::process::ExitCode;

use ferrolve::io::Table;
use ferrolve::{Cholesky, CholeskyOptions, Device, Matrix};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The hyperparameters, which are all positive. Sizes are in the units of y, and lengths in those of x.
const NAMES: [&str; COUNT] = [
    "trend size",
    "trend length",
    "cycle size",
    "period",
    "cycle smoothness",
    "cycle drift length",
    "irregularity size",
    "irregularity length",
    "noise",
];
const COUNT: usize = 9;
const PERIOD: usize = 3;
const NOISE: usize = 8;
type Parameters = [f64; COUNT];

/// The covariance of the signal at distance `r`, and its derivatives by the parameters' logarithms.
fn covariance(r: f64, parameters: &Parameters) -> (f64, Parameters) {
    let [trend, trend_length, cycle, period, smoothness, drift, irregular, irregular_length, _] = *parameters;
    let t = (r / trend_length).powi(2);
    let trend = trend * trend * (-t / 2.0).exp();

    let (angle, d, sharpness) = (PI * r / period, (r / drift).powi(2), 4.0 / (smoothness * smoothness));
    let (sin, cos) = angle.sin_cos();
    let cycle = cycle * cycle * (-(sharpness * sin * sin + d) / 2.0).exp();

    // Matérn 3/2
    let m = 3f64.sqrt() * r.abs() / irregular_length;
    let decay = irregular * irregular * (-m).exp();
    let irregular = (1.0 + m) * decay;

    let (by_period, by_smoothness) = (cycle * sharpness * sin * cos * angle, cycle * sharpness * sin * sin);
    let derivatives = [
        2.0 * trend,
        trend * t,
        2.0 * cycle,
        by_period,
        by_smoothness,
        cycle * d,
        2.0 * irregular,
        decay * m * m,
        0.0,
    ];
    (trend + cycle + irregular, derivatives)
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

struct Data {
    x: Vec<f64>,
    /// Less their mean.
    y: Vec<f64>,
    mean: f64,
    first: f64,
    last: f64,
}

impl Data {
    fn new(x: &[f64], y: &[f64]) -> Result<Self> {
        let varies = |values: &[f64]| values.iter().any(|&value| value != values[0]);
        if let Some(row) = x.iter().zip(y).position(|(x, y)| !(x.is_finite() && y.is_finite())) {
            return Err(format!("observation {} is not finite: {}, {}", row + 1, x[row], y[row]).into());
        }
        if x.len() < 2 * COUNT || !varies(x) || !varies(y) {
            return Err(format!("each column needs at least {} values, not all equal", 2 * COUNT).into());
        }
        let mean = y.iter().sum::<f64>() / y.len() as f64;
        let (first, last) = x.iter().fold((x[0], x[0]), |(first, last), &x| (first.min(x), last.max(x)));
        Ok(Self { x: x.to_vec(), y: y.iter().map(|y| y - mean).collect(), mean, first, last })
    }

    fn span(&self) -> f64 {
        self.last - self.first
    }
}

/// The process, conditioned on the data.
struct Model<'a> {
    data: &'a Data,
    parameters: Parameters,
    factor: Cholesky<'static, f64>,
    /// α = K⁻¹ y
    weights: Vec<f64>,
    log_likelihood: f64,
}

impl<'a> Model<'a> {
    fn new(device: &Device, data: &'a Data, parameters: Parameters) -> Result<Self> {
        let (Data { x, y, .. }, n) = (data, data.x.len());
        // Only the lower triangle is read.
        let k = Matrix::from_fn(n, n, |i, j| {
            let noise = if i == j { parameters[NOISE].powi(2) } else { 0.0 };
            if i < j { 0.0 } else { covariance(x[i] - x[j], &parameters).0 + noise }
        })?;
        // The search may try so little noise that rounding makes K indefinite.
        let factor = device.cholesky_with(&k, &CholeskyOptions::new().jitter())?;
        let weights = factor.solve(y)?.to_vec()?;
        // ln p(y) = −(yᵀ α + ln det K + n ln 2π) / 2
        let log_likelihood = -0.5 * (dot(y, &weights) + factor.logdet()? + n as f64 * TAU.ln());
        Ok(Self { data, parameters, factor, weights, log_likelihood })
    }

    /// ∂ ln p / ∂ ln θ = tr((α αᵀ − K⁻¹) ∂K/∂ ln θ) / 2, for each parameter θ.
    fn gradient(&self) -> Result<Parameters> {
        let (x, alpha, inverse) = (&self.data.x, &self.weights, self.factor.inverse()?.to_vec()?);
        let mut gradient = [0.0; COUNT];
        for (j, column) in inverse.chunks(x.len()).enumerate() {
            for i in j..x.len() {
                // An entry below the diagonal stands for its mirror image too.
                let weight = (alpha[i] * alpha[j] - column[i]) * if i == j { 0.5 } else { 1.0 };
                let derivatives = covariance(x[i] - x[j], &self.parameters).1;
                gradient = from_fn(|p| gradient[p] + weight * derivatives[p]);
            }
            gradient[NOISE] += (alpha[j] * alpha[j] - column[j]) * self.parameters[NOISE].powi(2);
        }
        Ok(gradient)
    }

    /// The mean and the standard deviation of an observation at `x`.
    fn predict(&self, x: f64) -> Result<(f64, f64)> {
        let k: Vec<f64> = self.data.x.iter().map(|site| covariance(site - x, &self.parameters).0).collect();
        // The data explain kᵀ K⁻¹ k = ‖L⁻¹ k‖² of the prior variance.
        let whitened = self.factor.solve_l(&k)?.to_vec()?;
        let signal = (covariance(0.0, &self.parameters).0 - dot(&whitened, &whitened)).max(0.0);
        let noise = self.parameters[NOISE].powi(2) + self.factor.report().jitter;
        Ok((self.data.mean + dot(&k, &self.weights), (signal + noise).sqrt()))
    }
}

/// A start for the search. The likelihood has many peaks in the period, so that comes from the periodogram
/// of what a trend alone leaves.
fn first_guess<'a>(device: &Device, data: &'a Data) -> Result<Model<'a>> {
    let root_mean_square = |values: &[f64]| (dot(values, values) / values.len() as f64).sqrt();
    let (size, span) = (root_mean_square(&data.y), data.span());
    let trend = Model::new(device, data, [size, span / 4.0, 0.0, span, 1.0, span, 0.0, span, size / 10.0])?;
    // y − (K − σ² I) α = σ² α
    let residuals: Vec<f64> =
        trend.weights.iter().map(|alpha| alpha * trend.parameters[NOISE].powi(2)).collect();
    let power = |period: f64| {
        let sum = |wave: fn(f64) -> f64| -> f64 {
            data.x.iter().zip(&residuals).map(|(x, r)| r * wave(TAU * (x - data.first) / period)).sum()
        };
        sum(f64::sin).hypot(sum(f64::cos))
    };
    // From three cycles in the span to one in two observations, in eighths of a cycle.
    let periods = (24..4 * data.x.len()).map(|eighths| 8.0 * span / eighths as f64);
    let peak = periods.map(|period| (power(period), period)).max_by(|a, b| a.0.total_cmp(&b.0));
    let (period, rest) = (peak.map_or(span, |peak| peak.1), root_mean_square(&residuals));
    Model::new(device, data, [size, span / 2.0, rest, period, 1.0, span, rest / 3.0, period, rest / 3.0])
}

/// Climbs the likelihood by BFGS, in the logarithms of the parameters.
fn optimize<'a>(device: &Device, mut model: Model<'a>) -> Result<Model<'a>> {
    const MOST_STEPS: usize = 100;
    const NEGLIGIBLE_GAIN: f64 = 1e-3;
    // H approximates the inverse of minus the Hessian. A change of the period adds up over all cycles.
    let cycles = model.data.span() / model.parameters[PERIOD];
    let variance = |p| if p == PERIOD { 0.05 / (cycles * cycles) } else { 0.05 };
    let mut h: [Parameters; COUNT] = from_fn(|i| from_fn(|j| if i == j { variance(i) } else { 0.0 }));
    let mut gradient = model.gradient()?;
    for _ in 0..MOST_STEPS {
        let direction = h.map(|row| dot(&row, &gradient));
        let longest = direction.iter().fold(1.0, |longest, d| d.abs().max(longest));
        let mut step = direction.map(|d| d / longest);
        model = loop {
            let promised = dot(&step, &gradient);
            if promised < NEGLIGIBLE_GAIN {
                return Ok(model);
            }
            let trial = Model::new(device, model.data, from_fn(|p| model.parameters[p] * step[p].exp()))?;
            if trial.log_likelihood > model.log_likelihood + 1e-4 * promised {
                break trial;
            }
            step = step.map(|s| s / 3.0);
        };
        let before = std::mem::replace(&mut gradient, model.gradient()?);
        let change: Parameters = from_fn(|p| before[p] - gradient[p]);
        let (curvature, image) = (dot(&step, &change), h.map(|row| dot(&row, &change)));
        if curvature > 0.0 {
            let scale = 1.0 + dot(&change, &image) / curvature;
            let update =
                |i: usize, j: usize| scale * step[i] * step[j] - step[i] * image[j] - image[i] * step[j];
            h = from_fn(|i| from_fn(|j| h[i][j] + update(i, j) / curvature));
        }
    }
    eprintln!("warning: the likelihood was still rising after {MOST_STEPS} steps");
    Ok(model)
}

/// The column with this name, or at this position from 1.
fn column(table: &Table, which: &str) -> Result<Vec<f64>> {
    let by_number = |error| which.parse::<usize>().ok().and_then(|number| number.checked_sub(1)).ok_or(error);
    Ok(table.column(table.position(which).or_else(by_number)?)?)
}

fn run(args: &[String]) -> Result<()> {
    let [path, x, y] = args else {
        return Err(
            "usage: gaussian_process TABLE.csv X Y, with columns by name or by position from 1".into()
        );
    };
    let table = Table::open(path)?;
    table.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    let (device, data) = (Device::auto(), Data::new(&column(&table, x)?, &column(&table, y)?)?);
    let start = first_guess(&device, &data)?;
    let before = start.log_likelihood;
    let model = optimize(&device, start)?;

    let report = model.factor.report();
    println!(
        "{} observations, factored on {} with jitter {:.1e}",
        table.rows(),
        report.device,
        report.jitter
    );
    println!("log likelihood {:.2}, from {before:.2} at the first guess\n", model.log_likelihood);
    NAMES.iter().zip(model.parameters).for_each(|(name, value)| println!("{name:20} {value:12.5}"));
    println!("\n{:>12} {:>12}   two standard deviations", "x", "forecast");
    for quarter in 1..=8 {
        let x = data.last + f64::from(quarter) * model.parameters[PERIOD] / 4.0;
        let (mean, deviation) = model.predict(x)?;
        println!("{x:12.3} {mean:12.3} ± {:.3}", 2.0 * deviation);
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(&std::env::args().skip(1).collect::<Vec<_>>());
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use ferrolve_testkit::needs;

    use super::*;

    /// Fits all but the last rows. Gives the parameters, the gain in likelihood and the forecast's RMS error.
    fn hold_out(table: &Table, [x, y]: [&str; 2], held: usize) -> Result<(Parameters, f64, f64)> {
        let (x, y, kept) = (column(table, x)?, column(table, y)?, table.rows() - held);
        let (device, data) = (Device::auto(), Data::new(&x[..kept], &y[..kept])?);
        let start = first_guess(&device, &data)?;
        let before = start.log_likelihood;
        let model = optimize(&device, start)?;
        let mut squares = 0.0;
        for (&x, y) in x.iter().zip(y).skip(kept) {
            let (mean, deviation) = model.predict(x)?;
            assert!((y - mean).abs() < 4.0 * deviation, "{y} at {x}, but {mean} ± {deviation} was forecast");
            squares += (y - mean).powi(2);
        }
        Ok((model.parameters, model.log_likelihood - before, (squares / held as f64).sqrt()))
    }

    #[test]
    fn the_period_and_the_noise_of_a_generated_table_are_found() -> Result<()> {
        let row = |i: u32| {
            // A fast chirp stands in for noise of deviation 0.1.
            let (x, noise) = (f64::from(i) / 2.0, 0.02f64.sqrt() * f64::from(i * i).sin());
            format!("{x},site {},{}\n", i % 3, 50.0 + 1e-3 * x * x + 2.0 * (TAU * x / 7.0).sin() + noise)
        };
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, "day,place,level\n".to_owned() + &(0..260).map(row).collect::<String>())?;
        let (parameters, gain, error) = hold_out(&Table::open(&file)?, ["1", "level"], 20)?;
        assert!(
            (parameters[PERIOD] - 7.0).abs() < 0.01 && (parameters[NOISE] - 0.1).abs() < 0.02,
            "{parameters:?}"
        );
        assert!(gain > 50.0 && error < 0.2, "{gain}, {error}");

        let run_on = |y: &str| run(&[&file.path().display().to_string(), "day", y].map(String::from));
        assert!(run_on("3").is_ok() && ["place", "height", "0", "4"].iter().all(|y| run_on(y).is_err()));
        Ok(())
    }

    #[test]
    fn mauna_loa_has_a_period_of_one_year_and_is_forecast_for_two() -> Result<()> {
        let Some(data) = needs::data() else { return Ok(()) };
        let table = Table::open(data.join("tables/co2-mm-mlo.csv"))?;
        assert!(table.warnings().concat().contains("6 names for 7 columns"));
        let (parameters, gain, error) = hold_out(&table, ["Decimal Date", "3"], 24)?;
        assert!((parameters[PERIOD] - 1.0).abs() < 0.002 && parameters[NOISE] < 0.3, "{parameters:?}");
        assert!(gain > 100.0 && error < 1.5, "{gain}, {error} ppm");
        Ok(())
    }

    #[test]
    fn the_gradient_matches_differences() -> Result<()> {
        let x: Vec<f64> = (0..40).map(|i| f64::from(i).powf(1.1) / 4.0).collect();
        let data = Data::new(&x, &x.iter().map(|x| x + (3.0 * x).sin()).collect::<Vec<_>>())?;
        let at = |p: usize, shift: f64| {
            let mut parameters = [3.0, 6.0, 1.0, 2.0, 1.2, 9.0, 0.4, 0.7, 0.3];
            parameters[p] *= shift.exp();
            Model::new(&Device::cpu(), &data, parameters)
        };
        for (p, derivative) in at(0, 0.0)?.gradient()?.into_iter().enumerate() {
            let difference = (at(p, 1e-6)?.log_likelihood - at(p, -1e-6)?.log_likelihood) / 2e-6;
            assert!((derivative - difference).abs() < 1e-5, "{}: {derivative}, {difference}", NAMES[p]);
        }
        Ok(())
    }
}
