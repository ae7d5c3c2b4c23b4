//! `doctor` and `--device`, with a GPU and without.

use std::process::Command;
use std::{fs, thread};

use ferrolve::Device;
use ferrolve_testkit::needs;

use crate::harness::{Folder, Run, number, text};

#[test]
fn asking_for_a_missing_gpu_is_status_2() {
    let folder = Folder::new();
    for args in ["solve a.csv", "factor a.csv --method cholesky", "convert a.csv a.npy", "doctor"] {
        let report = folder.run_without_gpu(&format!("{args} --device cuda --json")).exits(2).json();
        assert_eq!(report["error_kind"], "device_unavailable", "{args}");
    }
    folder.run_without_gpu("doctor --device cuda").exits(2).prints("driver");
}

#[test]
#[cfg(target_os = "linux")]
fn auto_says_why_it_passed_over_a_gpu_only_if_there_is_one() {
    const OLD_DRIVER: &str = r#"
        #[no_mangle] extern "C" fn cuDriverGetVersion(version: &mut i32) -> i32 { *version = 12040; 0 }
        #[no_mangle] extern "C" fn cuInit(_: u32) -> i32 { std::env::var("INIT_STATUS").unwrap().parse().unwrap() }
    "#;
    const NO_DEVICE: &str = "100";
    let folder = Folder::new();
    folder.put("cuda.rs", OLD_DRIVER);
    let mut rustc = Command::new("rustc");
    rustc.args(["--crate-type", "cdylib", "-o"]).args([folder.path("libcuda.so"), folder.path("cuda.rs")]);
    let Some(status) = needs::present("rustc", rustc.status()) else { return };
    assert!(status.success());
    fs::copy(folder.path("libcuda.so"), folder.path("libcuda.so.1")).unwrap();

    for (n, init_status, is_told) in [(3500, "0", true), (3500, NO_DEVICE, false), (1000, "0", false)] {
        let mut command = folder.command(&format!("solve gallery:dominant:{n} --threads 1 --json"));
        command.env("LD_LIBRARY_PATH", folder.path("")).env("INIT_STATUS", init_status);
        let report = Run::of(&mut command).exits(0).json();
        let reason = report["fallback"].as_str().map(|reason| reason.contains("supports CUDA 12.4"));
        assert!(report["device"] == "cpu" && reason == is_told.then_some(true), "{report}");
    }
}

#[test]
fn doctor_is_content_with_a_cpu() {
    let folder = Folder::new();
    folder
        .run_without_gpu("doctor")
        .succeeds_quietly()
        .prints("unavailable")
        .prints("works")
        .prints("on the CPU");

    let report = folder.run_without_gpu("doctor --threads 3 --dtype c64 --json").succeeds_quietly().json();
    let [cpu] = &report["devices"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(cpu["usable"] == true && cpu["threads"] == 3 && cpu["dtype"] == "c64", "{report}");
    assert!(number(&cpu["backward_error"]) < 1e-14 && report["driver"]["error"].is_string(), "{report}");
}

#[test]
fn doctor_says_how_to_get_nvrtc() {
    let folder = Folder::new();
    Run::of(folder.command("doctor").env("FERROLVE_NVRTC", folder.path("absent")))
        .exits(0)
        .prints("pip install");
}

#[test]
fn doctor_tries_the_cache_and_leaves_nothing() {
    let folder = Folder::new();
    for (cache, writable) in [("new/kernels", true), ("a.csv/kernels", false)] {
        let mut command = folder.command("doctor --json");
        let report =
            Run::of(command.env("FERROLVE_CACHE", cache).env("CUDA_VISIBLE_DEVICES", "-1")).exits(0).json();
        assert!(report["cache"]["path"] == cache && report["cache"]["writable"] == writable, "{report}");
    }
    assert_eq!(folder.names(), ["a.csv", "b.csv"]);
}

#[test]
fn doctor_proves_the_gpu() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let report = Folder::new().run("doctor --device cuda --json").succeeds_quietly().json();
    let gpu = &report["devices"][1];
    assert!(gpu["device"] == "cuda:0" && text(&gpu["kernels"]).contains("split FP16"), "{report}");
}

#[test]
fn the_gpu_agrees_with_the_cpu_to_the_precision_that_is_asked_for() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let folder = Folder::new();
    let factor = |options: &str| {
        let args = format!("factor gallery:dominant:1000 --method cholesky -o l.npz --json {options}");
        folder.run(&args).succeeds_quietly().json()
    };
    let exact = number(&factor("--device cpu")["logdet"]);
    for (dtype, precision, limit) in [("f64", "full", 1e-13), ("f32", "full", 1e-6), ("f32", "half", 1e-3)] {
        let report = factor(&format!("--device cuda --dtype {dtype} --precision {precision}"));
        assert_eq!([&report["device"], &report["precision"]], ["cuda:0", precision]);
        assert!((number(&report["logdet"]) / exact - 1.0).abs() < limit, "{report}");
    }
}

#[test]
fn the_gpu_works_with_a_cache_that_is_cold_shared_damaged_or_unwritable() {
    let Some(_) = needs::present("gpu", Device::cuda(0)) else { return };
    let folder = &Folder::new();
    let solve = |cache: &str, output: &str| {
        let mut command = folder.command(&format!("solve gallery:matern:700 --device cuda -o {output}"));
        Run::of(command.env("FERROLVE_CACHE", cache)).succeeds_quietly();
        folder.bytes(output)
    };
    let [first, second] = thread::scope(|scope| {
        ["x.npy", "y.npy"]
            .map(|output| scope.spawn(move || solve("kernels", output)))
            .map(|run| run.join().unwrap())
    });

    let files =
        Vec::from_iter(fs::read_dir(folder.path("kernels")).unwrap().map(|file| file.unwrap().path()));
    let sound = Vec::from_iter(files.iter().map(|file| fs::read(file).unwrap()));
    assert!(files.len() > 2, "{files:?}");
    for (index, (file, mut bytes)) in files.iter().zip(sound.clone()).enumerate() {
        match index % 3 {
            0 => bytes.clear(),
            1 => bytes.truncate(bytes.len() / 2),
            _ => bytes[1000] ^= 1,
        }
        fs::write(file, bytes).unwrap();
    }
    let mended = solve("kernels", "x.npy");
    assert!(files.iter().map(|file| fs::read(file).unwrap()).eq(sound), "the cache is still damaged");
    assert!([second, mended, solve("a.csv/kernels", "x.npy")].iter().all(|x| *x == first));
}
