//! Choosing a device, sharing one between threads, and running out of its memory.

use std::{ptr, thread};

use ferrolve::{CholeskyOptions, Device, Dtype, Environment, ErrorKind, MatrixRef, Workspace};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, Verdict, ensure, ratios};

use super::support::{Autoregression, Devices, Residence, assert_invalid, refused, use_up, widen};

on_devices!(Devices; cpu, auto, gpu; [threads_share_a_device_and_a_factor, it_works_after_a_job_too_large]);

#[test]
fn devices_are_opened_by_name() {
    for (name, shown) in [("cpu", "cpu"), ("CPU", "cpu"), ("auto", "auto")] {
        assert_eq!(name.parse::<Device>().unwrap().to_string(), shown);
    }
    assert_eq!(Device::default().to_string(), "auto");
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:0 "] {
        assert_invalid(name.parse::<Device>(), "use auto, cpu, cuda or cuda:N");
    }
    assert_eq!("cuda:4096".parse::<Device>().unwrap_err().kind(), ErrorKind::DeviceUnavailable);
}

#[test]
fn the_environment_agrees_with_what_opens() {
    let found = Environment::probe();
    assert!(found.threads >= 1);
    assert_eq!(found.gpus.first().is_some_and(|gpu| gpu.device.is_ok()), Device::cuda(0).is_ok());
}

#[test]
fn the_cpu_has_no_stream_and_no_workspace() {
    let cpu = Device::cpu();
    // SAFETY: the null stream is always alive.
    assert_invalid(unsafe { cpu.on_stream(ptr::null_mut()) }, "not a cuda device");
    // SAFETY: so is each thread's own.
    assert_invalid(unsafe { cpu.on_stream(ptr::without_provenance_mut(2)) }, "cudaStreamPerThread");
    assert_eq!(cpu.cholesky_workspace_bytes::<f32>(1000, &CholeskyOptions::new()), 0);
}

fn threads_share_a_device_and_a_factor(device: &Device, cases: &mut Cases) {
    let a = Family::Wishart.matrix(Dtype::F32, 384);
    cases.check("6 threads", || {
        let input = Residence::Uploaded.put::<f32>(device, &a)?;
        let shared = device.cholesky(&input)?;
        let work = |seed: u64| -> Verdict {
            let b = matrices::random(Dtype::F32, 384, seed as usize, seed);
            let rhs = Residence::Host.put(device, &b)?;
            for _ in 0..5 {
                let x = shared.solve(&rhs)?;
                ratios::check_solve(Dtype::F32, &a, &widen(x.view())?, &b)?;
                ensure!(device.cholesky(&input)?.solve(&rhs)?.to_vec()? == x.to_vec()?, "the bits differ");
            }
            Ok(())
        };
        let outcomes = thread::scope(|scope| {
            let threads =
                [1, 2, 3, 4, 5, 6].map(|seed| scope.spawn(move || work(seed).map_err(|why| why.to_string())));
            threads.map(|thread| thread.join().unwrap())
        });
        Ok(outcomes.into_iter().collect::<Result<(), _>>()?)
    });
}

fn it_works_after_a_job_too_large(device: &Device, cases: &mut Cases) {
    for n in [1 << 22, 1 << 40] {
        cases.check(format!("n={n}"), || {
            // Strides of zero make a matrix of any size out of one value.
            let vast = MatrixRef::from_strided(&[1.0f32], (n, n), (0, 0))?;
            refused(device.cholesky(vast), ErrorKind::OutOfMemory, "cholesky: ")?;
            refused(device.upload(vast), ErrorKind::OutOfMemory, "upload: ")?;
            device.release_memory()?;
            let process = Autoregression { n: 200, rho: 0.5 };
            process.check_logdet(device.cholesky(&process.matrix::<f32>()?)?.logdet()?)?;
            Ok(device.synchronize()?)
        });
    }
}

mod gpu_is_full {
    use super::*;

    #[test]
    fn a_matrix_that_does_not_fit_is_factored_out_of_core() -> Verdict {
        let Some(gpu) = Devices::gpu() else { return Ok(()) };
        let _alone = crate::GPU_MEMORY.write();
        let process = Autoregression { n: 12000, rho: 0.99 };
        let (host, left_free) = (process.matrix::<f64>()?, Workspace::new(&gpu, 600 << 20)?);
        let held = use_up(&gpu, 24)?;
        drop(left_free);
        let outcome = gpu.cholesky(&host);
        drop(held);
        gpu.release_memory()?;
        let factor = outcome?;
        let report = factor.report();
        ensure!(
            report.schedule == Some(ferrolve::Schedule::OutOfCore) && report.fallback.is_some(),
            "{report:?}"
        );
        process.check_logdet(factor.logdet()?)
    }

    #[test]
    fn sparse_factors_that_auto_placed_move_to_the_cpu() -> Verdict {
        let Some(gpu) = Devices::gpu() else { return Ok(()) };
        let _alone = crate::GPU_MEMORY.write();
        let a = crate::sparse::support::gallery::<f64>("poisson2d:400");
        let (b, auto) = (vec![1.0; a.rows()], Device::auto());
        let (cholesky, lu) =
            (auto.analyze_cholesky(&a, &Default::default())?, auto.analyze_lu(&a, &Default::default())?);
        let (first, first_lu) = (cholesky.factor(&a)?, lu.factor(&a)?);
        ensure!(
            [&first.report().device, &first_lu.report().device] == ["cuda:0"; 2],
            "{first:?} {first_lu:?} stayed"
        );
        let exact = first.solve(&b)?;
        ensure!(exact.view().is_on_host(), "x is not where b was");

        let held = use_up(&gpu, 24)?;
        let (second, second_lu) = (cholesky.factor(&a), lu.factor(&a));
        drop(held);
        gpu.release_memory()?;
        let (second, second_lu, b) = (second?, second_lu?, gpu.upload(&b)?);
        for (report, x) in [(second.report(), second.solve(&b)?), (second_lu.report(), second_lu.solve(&b)?)]
        {
            ensure!(
                report.device == "cpu" && report.fallback.is_some() && !x.view().is_on_host(),
                "{report:?}"
            );
            ensure!((x.get(80_200, 0)? / exact.get(80_200, 0)? - 1.0).abs() < 1e-9, "the solutions differ");
        }
        Ok(())
    }

    #[test]
    fn work_takes_a_slower_path_and_says_so() -> Verdict {
        let Some(gpu) = Devices::gpu() else { return Ok(()) };
        let _alone = crate::GPU_MEMORY.write();
        let (process, options) = (Autoregression { n: 6144, rho: 0.99 }, CholeskyOptions::new());
        let host = process.matrix::<f32>()?;
        let mut resident = gpu.upload(&host)?;
        // Loading a kernel takes memory too, so those of the slower path run once beforehand.
        let mut small = Workspace::new(&gpu, 8)?;
        gpu.cholesky_in_place(&mut resident, &options, Some(&mut small))?.finish()?.logdet()?;
        resident.view_mut().copy_from(&host)?;

        let held = use_up(&gpu, 24)?;
        refused(gpu.cholesky(&host), ErrorKind::OutOfMemory, "is needed on cuda:0")?;
        let in_place = gpu.cholesky_in_place(&mut resident, &options, None)?.finish()?;
        let placed = Device::auto().cholesky(&host)?;
        drop(held);
        gpu.release_memory()?;

        for (factor, device, is_slower) in
            [(in_place, "cuda:0", true), (placed, "cpu", true), (gpu.cholesky(&host)?, "cuda:0", false)]
        {
            let report = factor.report();
            ensure!(report.device == device && report.fallback.is_some() == is_slower, "{report:?}");
            process.check_logdet(factor.logdet()?)?;
        }
        Ok(())
    }
}
