//! Gaussian-process regression: chooses a length scale by marginal likelihood, then predicts with error bars.
//!
//! Run it with `cargo run --release -p ferrolve --example gaussian_process`. The equations are those of
//! Rasmussen and Williams, *Gaussian Processes for Machine Learning*, algorithm 2.1.

use std::f64::consts::TAU;

use ferrolve::{Cholesky, Device, Matrix, Result};

const OBSERVATIONS: usize = 2000;
const NOISE_VARIANCE: f64 = 0.01;

fn signal(x: f64) -> f64 {
    x.sin() + 0.3 * (3.0 * x).cos()
}

/// The Matérn 3/2 covariance of the values at two points.
fn covariance(x: f64, y: f64, length: f64) -> f64 {
    let r = 3f64.sqrt() * (x - y).abs() / length;
    (1.0 + r) * (-r).exp()
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

struct Model<'a> {
    sites: &'a [f64],
    length: f64,
    factor: Cholesky<'static, f64>,
    /// K⁻¹ y
    weights: Vec<f64>,
    log_likelihood: f64,
}

impl<'a> Model<'a> {
    fn fit(device: &Device, sites: &'a [f64], values: &[f64], length: f64) -> Result<Self> {
        let n = sites.len();
        let k = Matrix::from_fn(n, n, |i, j| {
            covariance(sites[i], sites[j], length) + if i == j { NOISE_VARIANCE } else { 0.0 }
        })?;
        let factor = device.cholesky(&k)?;
        let weights = factor.solve(values)?.to_vec()?;
        // ln p(y) = −(yᵀ K⁻¹ y + ln det K + n ln 2π) / 2
        let log_likelihood = -0.5 * (dot(values, &weights) + factor.logdet()? + n as f64 * TAU.ln());
        Ok(Self { sites, length, factor, weights, log_likelihood })
    }

    /// The mean and the standard deviation of the signal at `x`.
    fn predict(&self, x: f64) -> Result<(f64, f64)> {
        let k: Vec<f64> = self.sites.iter().map(|&site| covariance(site, x, self.length)).collect();
        // The data explain kᵀ K⁻¹ k = ‖L⁻¹ k‖² of the prior variance, which is 1.
        let whitened = self.factor.solve_l(&k)?.to_vec()?;
        Ok((dot(&k, &self.weights), (1.0 - dot(&whitened, &whitened)).sqrt()))
    }
}

fn main() -> Result<()> {
    let sites: Vec<f64> = (0..OBSERVATIONS).map(|i| 10.0 * i as f64 / OBSERVATIONS as f64).collect();
    // A fast chirp stands in for random noise.
    let noise = |i: usize| (2.0 * NOISE_VARIANCE).sqrt() * ((i * i) as f64).sin();
    let values: Vec<f64> = sites.iter().enumerate().map(|(i, &x)| signal(x) + noise(i)).collect();

    let device = Device::auto();
    let mut models = Vec::new();
    println!("length  log likelihood");
    for length in [0.25, 0.5, 1.0, 2.0, 4.0, 8.0] {
        let model = Model::fit(&device, &sites, &values, length)?;
        println!("{length:6.2}  {:14.1}", model.log_likelihood);
        models.push(model);
    }
    models.sort_by(|a, b| b.log_likelihood.total_cmp(&a.log_likelihood));
    let best = &models[0];
    println!("\nlength {} fits best (factored on {})\n", best.length, best.factor.report().device);

    println!("   x  signal  prediction");
    for x in [2.5, 5.0, 7.5, 10.0, 11.0] {
        let (mean, deviation) = best.predict(x)?;
        println!("{x:4.1}  {:6.3}  {mean:6.3} ± {:.3}", signal(x), 2.0 * deviation);
    }
    Ok(())
}
