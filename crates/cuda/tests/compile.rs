//! Compiles every kernel for each kind of card, and holds it to that card's resources. No GPU is needed.

use ferrolve_core::pass::{Combination, Formula, Pass, Register, Slot};
use ferrolve_cuda::{Kernel, Nvrtc, PORTABLE_SHARED_BYTES, Target, pass_codelets};
use ferrolve_testkit::{Cases, Verdict, ensure, needs};
use rayon::prelude::*;

/// The kernels whose speed is the library's.
const HOT: [&str; 33] = [
    "pass",
    "assemble",
    "eliminate",
    "sweep",
    "refactor",
    "substitute",
    "chase",
    "multiply_out",
    "reduce_items",
    "iterate_items",
    "rotate_items",
    "divide_items",
    "reflect_items",
    "jacobi",
    "lu_leaf",
    "qr_leaf",
    "ldl_leaf",
    "few",
    "pack",
    "product",
    "shares",
    "small",
    "medium",
    "tiled",
    "rows",
    "balanced",
    "diagonals",
    "panel",
    "update",
    "solve",
    "solve_vector",
    "multiply",
    "multiply_vector",
];
const HOPPER_SHARED_BYTES: usize = 227 << 10;

/// The sum of the numbers that stand before `unit` in the assembler's report.
fn total(log: &str, unit: &str) -> usize {
    let number_before = |at: usize| log[..at].split_whitespace().next_back()?.parse::<usize>().ok();
    log.match_indices(unit).map(|(at, _)| number_before(at).expect("a number precedes its unit")).sum()
}

fn check(kernel: Kernel, target: Target, log: &str) -> Verdict {
    ensure!(
        log.contains("bytes spill stores") && log.contains("registers"),
        "no report from ptxas in: {log}"
    );
    // ptxas files the serializing of `wgmma` under information, but it costs most of the speed.
    let complaint = log.lines().find(|line| line.contains("warning") || line.contains("Performance Loss"));
    ensure!(complaint.is_none(), "{}", complaint.unwrap_or_default());

    let shared = total(log, "bytes smem") + kernel.shared_bytes(target);
    let most = if target.is_hopper() { HOPPER_SHARED_BYTES } else { PORTABLE_SHARED_BYTES };
    ensure!(shared <= most, "it needs {shared} bytes of shared memory, and may have {most}");

    // An array that is indexed by a loop which was not unrolled goes to the stack, and counts as no spill.
    let spilled = total(log, "bytes spill stores").max(total(log, "bytes stack frame"));
    ensure!(spilled == 0 || !HOT.contains(&kernel.name()), "it spills {spilled} bytes of registers");
    Ok(())
}

/// Texts that stand for those which a kernel is given at run time.
fn codelets(kernel: Kernel) -> Vec<String> {
    if kernel.name() != "pass" {
        // A five-point stencil, and an empty pattern.
        return vec!["CODELET(0,D(-64,2),D(-1,1),D(0,0),D(1,1),D(64,2))CODELET(1,)".into()];
    }
    // The widest passes, which are GMRES's, and one with every kind of part.
    let (w, group, [r, s]) = (Slot(0), 1..Pass::MOST_VECTORS, [0, 1].map(Register::free));
    let sums = group.clone().fold(Pass::new(), |pass, i| pass.sum(Register::free(i), Slot(i), w));
    let rest = group.fold(Combination::from(w), |rest, i| rest - Register::free(i) * Slot(i));
    let all = Pass::step()
        .guard(Formula::size(r) - 1.0, 2)
        .set(w, (r * s / Formula::root(s) * w).weighted(Slot(1)));
    let passes = [sums, Pass::new().set(w, rest).sum(r, w, w), all.keep(s, r / s).log(r).sum(r, w, w)];
    passes.iter().map(|pass| pass_codelets(pass, Pass::MOST_VECTORS)).collect()
}

fn compile_all(capability: (i32, i32)) {
    let Some(nvrtc) = needs::present("nvrtc", Nvrtc::get()) else { return };
    let target = Target { capability, portable: false };
    let outcomes: Vec<_> = Kernel::all(target)
        .into_par_iter()
        .flat_map(|kernel| codelets(kernel).into_par_iter().map(move |text| (kernel, text)))
        .map(|(kernel, text)| (kernel, nvrtc.compile(kernel, &text, target)))
        .collect();
    Cases::run(|cases| {
        for (kernel, outcome) in outcomes {
            cases.check(format!("{target} {kernel:?}"), || {
                let compiled = outcome.as_ref().map_err(Clone::clone)?;
                ensure!(compiled.cubin.starts_with(b"\x7fELF"), "the output is no cubin");
                check(kernel, target, &compiled.log)
            });
        }
    });
}

#[test]
fn every_kernel_fits_sm_80() {
    compile_all((8, 0));
}

#[test]
fn every_kernel_fits_sm_90a() {
    compile_all((9, 0));
}

#[test]
fn every_kernel_fits_sm_120() {
    compile_all((12, 0));
}

/// A renamed kernel would otherwise escape the check on spills.
#[test]
fn the_hot_kernels_exist() {
    let kernels = Kernel::all(Target { capability: (8, 0), portable: false });
    for name in HOT {
        assert!(kernels.iter().any(|kernel| kernel.name() == name), "there is no kernel named {name}");
    }
}
