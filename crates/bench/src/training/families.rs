//! The generated matrices that selectors are trained and judged on.

use ferrolve::Dtype;

/// A seeded stream of choices.
pub struct Draw(u64);

impl Draw {
    /// SplitMix64.
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ z >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn among<V: Copy>(&mut self, choices: &[V]) -> V {
        choices[(self.uniform() * choices.len() as f64) as usize]
    }

    /// Uniform in the logarithm, to two digits.
    fn between(&mut self, least: f64, most: f64) -> f64 {
        let value = least * (most / least).powf(self.uniform());
        format!("{value:.1e}").parse().unwrap_or(value)
    }

    /// A grid with about `nnz` entries, and one of these (dimensions, points).
    fn grid(&mut self, nnz: f64, shapes: &[(i32, usize)]) -> String {
        let (axes, points) = self.among(shapes);
        let side = (nnz / points as f64).powf(1.0 / f64::from(axes));
        let sides: Vec<_> =
            (0..axes).map(|_| format!("{:.0}", (side * self.between(0.7, 1.4)).max(3.0))).collect();
        format!("stencil:{}:points={points}", sides.join("x"))
    }

    fn graph(&mut self, family: &str, nnz: f64, most_degree: f64) -> String {
        let degree = self.between(3.0, most_degree.min(nnz.sqrt())).round();
        format!("{family}:{:.0}:degree={degree}", nnz / degree)
    }
}

const USUAL: &[(i32, usize)] = &[(1, 3), (2, 5), (2, 5), (2, 9), (3, 7), (3, 7), (3, 27)];
const WIDE: &[(i32, usize)] = &[(2, 25), (2, 49), (3, 27), (3, 125)];
const UNSEEN: &[(i32, usize)] = &[(1, 9), (2, 13), (3, 13), (3, 19)];

type Family = (&'static str, fn(&mut Draw, f64) -> String);

const TRAINING: [Family; 12] = [
    ("stencil", |draw, nnz| draw.grid(nnz, USUAL)),
    ("wide stencil", |draw, nnz| draw.grid(nnz, WIDE)),
    ("coupled stencil", |draw, nnz| {
        let unknowns = draw.among(&[2.0, 3.0, 4.0, 6.0]);
        format!("{}:unknowns={unknowns}", draw.grid(nnz / unknowns / unknowns, USUAL))
    }),
    ("holes", |draw, nnz| format!("{}:holes={}", draw.grid(nnz, USUAL), draw.between(0.02, 0.4))),
    ("broken", |draw, nnz| format!("{}:broken={}", draw.grid(nnz, USUAL), draw.between(0.05, 0.8))),
    ("scatter", |draw, nnz| format!("{}:scatter={}", draw.grid(nnz, USUAL), draw.between(0.002, 4.0))),
    ("dense rows", |draw, nnz| {
        format!("{}:dense-rows={:.0}", draw.grid(nnz, USUAL), draw.between(1.0, 12.0))
    }),
    ("band", |draw, nnz| {
        let (half_width, fill) =
            (draw.between(2.0, (nnz.sqrt() / 3.0).min(200.0)).round(), draw.between(0.2, 1.0));
        format!("band:{:.0}:{half_width}:fill={fill}", nnz / (1.0 + 2.0 * half_width * fill))
    }),
    ("ragged band", |draw, nnz| {
        let (half_width, fill) = (draw.between(8.0, 120.0).round(), draw.between(0.03, 0.3));
        let rows = nnz / (2.0 + 2.0 * half_width * fill);
        format!("band:{rows:.0}:{half_width}:fill={fill}:scatter={}", draw.between(0.05, 3.0))
    }),
    ("mesh", |draw, nnz| draw.graph("mesh", nnz, 100.0)),
    ("mesh with dense rows", |draw, nnz| {
        format!("{}:dense-rows={:.0}", draw.graph("mesh", nnz, 20.0), draw.between(1.0, 8.0))
    }),
    ("power law", |draw, nnz| draw.graph("powerlaw", nnz, 60.0)),
];

/// Kinds of matrix that training never sees.
const HELD_OUT: [Family; 5] = [
    ("blocks", |draw, nnz| {
        let (size, degree) = (draw.among(&[2.0, 3.0, 5.0, 6.0]), draw.among(&[5.0, 7.0, 9.0]));
        format!("blocks:{:.0}:size={size}:degree={degree}", nnz / size / degree)
    }),
    ("periodic", |draw, nnz| format!("{}:periodic=1", draw.grid(nnz, USUAL))),
    ("other stencils", |draw, nnz| draw.grid(nnz, UNSEEN)),
    ("broken with scatter", |draw, nnz| {
        format!(
            "{}:broken={}:scatter={}",
            draw.grid(nnz, USUAL),
            draw.between(0.1, 0.6),
            draw.between(0.005, 0.5)
        )
    }),
    ("coupled with holes", |draw, nnz| {
        format!("{}:unknowns=2:holes={}", draw.grid(nnz / 4.0, USUAL), draw.between(0.05, 0.3))
    }),
];

/// One matrix to time.
pub struct Sample {
    /// `training`, `held-out` or `real`.
    pub set: &'static str,
    pub family: &'static str,
    pub source: std::path::PathBuf,
    pub dtype: Dtype,
}

/// `each` matrices of every training family and half as many of the others, with sizes spread evenly in the
/// logarithm from a thousand entries up to `most_nnz`.
pub fn generated(each: usize, most_nnz: f64) -> Vec<Sample> {
    use Dtype::{C32, C64, F32, F64};
    const LEAST_NNZ: f64 = 1e3;
    let (mut draw, mut samples) = (Draw(0), Vec::new());
    for (set, families, each) in [("training", &TRAINING[..], each), ("held-out", &HELD_OUT, each / 2)] {
        for (&(family, make), step) in
            families.iter().flat_map(|family| (0..each).map(move |step| (family, step)))
        {
            let nnz = LEAST_NNZ * (most_nnz / LEAST_NNZ).powf((step as f64 + draw.uniform()) / each as f64);
            let shape = make(&mut draw, nnz);
            let values = draw.among(&[
                "varying",
                "varying",
                "varying",
                "symmetric",
                "symmetric",
                "constant",
                "piecewise",
            ]);
            let values = if shape.starts_with("powerlaw") { "varying" } else { values };
            let dtype = draw.among(&[F64, F64, F64, F64, F64, F32, F32, F32, C32, C64]);
            let source = format!("gallery:{shape}:values={values}:seed={}", samples.len()).into();
            samples.push(Sample { set, family, source, dtype });
        }
    }
    samples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_names_a_matrix() {
        for sample in generated(40, 1e6) {
            assert!(
                ferrolve::io::Source::open(&sample.source).unwrap().rows() > 0,
                "{}",
                sample.source.display()
            );
        }
    }
}
