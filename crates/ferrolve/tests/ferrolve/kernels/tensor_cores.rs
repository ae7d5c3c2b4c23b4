//! The accuracy of factors from FP16 products, and the GPU's slower path without their workspace.

use ferrolve_core::kernels::Precision;
use ferrolve_core::{Dtype, Part};
use ferrolve_testkit::matrices::Family;
use ferrolve_testkit::{Cases, DTYPES, SINGLES, Storage, Stored, Verdict, Wide, ensure, ratios};

use super::factor::factored;
use super::rig::{Method, Rig};

const FAMILIES: [Family; 4] = [Family::Wishart, Family::Matern, Family::Scaled, Family::Dominant];

fn error_of(rig: &Rig, dtype: Dtype, a: &Wide, method: Method) -> Verdict<f64> {
    Ok(ratios::scaled_factor_error(a, &factored(rig, dtype, a, Storage::PLAIN, method)?.read()))
}

/// Requires at most twice the error of faer's factor in the same type.
fn check_against_plain(dtype: Dtype, a: &Wide, error: f64) -> Verdict {
    let plain = ratios::plain_factor_error(dtype, a);
    ensure!(error <= 2.0 * plain, "the error is {error:.2e}, and a plain factor's {plain:.2e}");
    Ok(())
}

mod accuracy {
    use super::*;

    on_devices!(Rig; reference, gpu, gpu_portable; [split_products_match_plain_fp32, half_has_fp16_accuracy]);

    fn split_products_match_plain_fp32(rig: &Rig, cases: &mut Cases) {
        let n = rig.medium();
        for dtype in SINGLES {
            for family in FAMILIES {
                let a = family.matrix(dtype, n);
                for width in [1, 32] {
                    cases.check(format!("{dtype} n={n} {family:?} panel={width}"), || {
                        check_against_plain(
                            dtype,
                            &a,
                            error_of(&rig.with_panel(width), dtype, &a, Method::default())?,
                        )
                    });
                }
            }
        }
    }

    fn half_has_fp16_accuracy(rig: &Rig, cases: &mut Cases) {
        let (n, half) = (rig.medium(), Method { precision: Precision::Half, ..Method::default() });
        for dtype in DTYPES {
            let epsilon = dtype.epsilon();
            let expected = if dtype.is_single() {
                100.0 * epsilon..0.5f64.powi(11)
            } else {
                0.0..ratios::LIMIT * epsilon
            };
            for (family, width) in [(Family::Wishart, 32), (Family::Scaled, 2)] {
                cases.check(format!("{dtype} n={n} {family:?} panel={width}"), || {
                    let error = error_of(&rig.with_panel(width), dtype, &family.matrix(dtype, n), half)?;
                    ensure!(expected.contains(&error), "the error is {error:.2e}, outside {expected:?}");
                    Ok(())
                });
            }
        }
    }
}

mod workspace {
    use super::*;

    on_devices!(Rig; gpu, gpu_portable; [the_stated_size_is_enough, a_small_one_is_slower_but_as_accurate]);

    fn stated_bytes(rig: &Rig, dtype: Dtype, n: usize, precision: Precision) -> usize {
        let Rig::Gpu(gpu) = rig else { unreachable!("only a GPU has a workspace") };
        gpu.cholesky_workspace_bytes(dtype, n, precision)
    }

    fn the_stated_size_is_enough(rig: &Rig, cases: &mut Cases) {
        let (rig, n) = (rig.with_panel(2), rig.medium());
        for dtype in DTYPES {
            let a = Family::Wishart.matrix(dtype, n);
            for precision in [Precision::Full, Precision::Half] {
                let own = Method { precision, ..Method::default() };
                let lent = Method { lent: Some(stated_bytes(&rig, dtype, n, precision)), ..own };
                cases.check(format!("{dtype} n={n} {precision}"), || {
                    let factor = |method| factored(&rig, dtype, &a, Storage::PLAIN, method);
                    ensure!(factor(lent)? == factor(own)?, "the factor depends on whose workspace it is");
                    Ok(())
                });
            }
        }
    }

    fn a_small_one_is_slower_but_as_accurate(rig: &Rig, cases: &mut Cases) {
        let n = rig.medium();
        // Double precision has a packed copy to do without only on Hopper.
        let is_hopper = matches!(rig, Rig::Gpu(gpu) if gpu.target.is_hopper());
        for dtype in DTYPES.into_iter().filter(|dtype| dtype.is_single() || is_hopper) {
            let kernels = if dtype.is_single() { "TF32" } else { "FP64" };
            let nearly = stated_bytes(rig, dtype, n, Precision::Full) - size_of::<f64>();
            for (turn, family) in FAMILIES.into_iter().enumerate() {
                let a = family.matrix(dtype, n);
                for (bytes, width) in [(8, 2), (nearly, 32)] {
                    let storage = Storage::turn(turn + width / 2);
                    cases.check(
                        format!("{dtype} n={n} {storage} {family:?} lent={bytes} panel={width}"),
                        || {
                            let mut l = Stored::new(dtype, &a, Part::Lower, storage);
                            let outcome = rig
                                .with_panel(width)
                                .factor(&mut l, Method { lent: Some(bytes), ..Method::default() })?;
                            ensure!(
                                outcome.fallback.is_some() && outcome.kernels.contains(kernels),
                                "{outcome:?}"
                            );
                            outcome.status?;
                            check_against_plain(dtype, &a, ratios::scaled_factor_error(&a, &l.checked()?))
                        },
                    );
                }
            }
        }
    }
}
