//! The streamed, out-of-core and hybrid drivers, which need a device with memory of its own.

use ferrolve_core::kernels::{Buffer, DenseKernels, Linked};
use ferrolve_core::{Part, Result, Scalar, ViewMut};
use ferrolve_cpu::Cpu;
use ferrolve_dense::cholesky::{self, Hybrid, OnHost, Rooms, Team};
use ferrolve_testkit::matrices::Family;
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, ensure, ratios, wide, with_scalar};

use super::rig::Rig;

on_devices!(Rig; reference, gpu, gpu_portable; [every_driver_gives_the_factor, every_driver_names_the_first_bad_pivot]);

#[derive(Clone, Copy, Debug)]
enum Driver {
    Streamed,
    /// With room for this share of the matrix.
    OutOfCore(f64),
    Hybrid(Hybrid),
}

const DRIVERS: [Driver; 7] = [
    Driver::Streamed,
    Driver::OutOfCore(0.55),
    Driver::OutOfCore(0.2),
    Driver::Hybrid(Hybrid::LeftLookingCpuDiagonal),
    Driver::Hybrid(Hybrid::LookAheadCpuPanel),
    Driver::Hybrid(Hybrid::RightLookingCpuDiagonal),
    Driver::Hybrid(Hybrid::RightLooking),
];

fn drive<K: DenseKernels + Linked, T: Scalar>(
    kernels: &K,
    a: ViewMut<'_, T>,
    driver: Driver,
    width: usize,
) -> Result<()> {
    let n = a.rows();
    let status = match driver {
        Driver::Streamed => {
            let mut l = kernels.allocate(n, n, a.layout().order())?;
            cholesky::streamed(kernels, &mut OnHost::Overwritten(a), l.view_mut(), width)?
        }
        Driver::OutOfCore(share) => {
            let entries = (((n * n) as f64 * share) as usize).max(n * Rooms::<K, T>::LEAST_COLUMNS);
            cholesky::out_of_core(kernels, a, &mut Rooms::new(kernels, entries)?, width)?
        }
        Driver::Hybrid(hybrid) => {
            let mut l = kernels.upload(a.view(), Part::Lower)?;
            let status = Team { device: kernels, cpu: &Cpu, width, observe: &mut |_| {} }
                .factor(l.view_mut(), hybrid)?;
            kernels.download(l.view(), a, Part::Lower)?;
            status
        }
    };
    cholesky::check(&status, n)
}

fn factor(rig: &Rig, a: &mut Stored, driver: Driver, width: usize) -> Result<()> {
    with_scalar!(a.dtype, T => match rig {
        Rig::Reference(kernels) => drive::<_, T>(kernels, a.view_mut(), driver, width),
        Rig::Gpu(kernels) => drive::<_, T>(kernels, a.view_mut(), driver, width),
        Rig::Cpu(_) => unreachable!("the CPU has no memory of its own"),
    })
}

fn every_driver_gives_the_factor(rig: &Rig, cases: &mut Cases) {
    let mut turn = 0;
    for dtype in DTYPES {
        let (tile, medium) = (rig.tile(dtype), rig.medium());
        for (family, n, width) in [
            (Family::Wishart, 0, 4),
            (Family::Wishart, 1, 4),
            (Family::Wishart, 9, 1),
            (Family::Matern, medium, tile),
            (Family::Scaled, medium, 2 * tile - 3),
        ] {
            let a = family.matrix(dtype, n);
            let allowed = 2.0 * ratios::plain_factor_error(dtype, &a).max(2.0 * dtype.epsilon());
            for driver in DRIVERS {
                turn += 1;
                cases.check(
                    format!("{dtype} n={n} {family:?} width={width} {driver:?} {}", Storage::turn(turn)),
                    || {
                        let mut stored = Stored::new(dtype, &a, Part::Lower, Storage::turn(turn));
                        factor(rig, &mut stored, driver, width)?;
                        let l = stored.checked()?;
                        ratios::check_factor(dtype, &a, &l)?;
                        let error = ratios::scaled_factor_error(&a, &l);
                        ensure!(
                            n == 0 || error <= allowed,
                            "the error is {error:.2e}, where {allowed:.2e} is allowed"
                        );
                        Ok(())
                    },
                );
            }
        }
    }
}

fn every_driver_names_the_first_bad_pivot(rig: &Rig, cases: &mut Cases) {
    for dtype in DTYPES {
        let n = rig.medium();
        let good = Family::Dominant.matrix(dtype, n);
        for (place, value) in [((0, 0), 0.0), ((n / 2, n / 2), -1.0), ((n - 1, 1), f64::NAN)] {
            let a = wide::map(&good, |i, j, entry| {
                if (i, j) == place || (i, j) == (n - 1, n - 1) { value.into() } else { entry }
            });
            for driver in DRIVERS {
                cases.check(format!("{dtype} {value} at {place:?} {driver:?}"), || {
                    let mut stored = Stored::new(dtype, &a, Part::Lower, Storage::PLAIN);
                    let outcome = factor(rig, &mut stored, driver, rig.tile(dtype));
                    ensure!(
                        outcome.as_ref().is_err_and(|error| error.pivot() == Some(place.0 + 1)),
                        "{outcome:?}"
                    );
                    ratios::check_factor(
                        dtype,
                        &wide::leading(&a, place.0),
                        &wide::leading(&stored.checked()?, place.0),
                    )
                });
            }
        }
    }
}
