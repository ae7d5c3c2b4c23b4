//! How a GPU cuts a batch up, which must not show in the results.

use ferrolve_core::kernels::{Backend, Buffer, EigenKernels, Outcome};
use ferrolve_core::{Arrangement, HostMatrix, Items, ItemsMut, Order, Part, Result, Scalar};
use ferrolve_cuda::Gpu;
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, wide, with_scalar};

use super::checks::{check_pairs, hermitian, hermitian_types};
use crate::kernels::rig::Rig;

on_devices!(Rig; gpu; [many_waves_and_rounds_change_no_bit, the_largest_items_are_right]);

/// The outcomes, values and vectors.
type Found<T> = (Vec<Outcome>, Vec<<T as Scalar>::Real>, Vec<T>);

/// For items that are side by side.
fn decompose<T: Scalar>(gpu: &Gpu, items: &[Wide]) -> Result<Found<T>> {
    let (n, count, side_by_side) = (items[0].nrows(), items.len(), Arrangement::SideBySide);
    let a = HostMatrix::from_fn(n, n * count, |i, j| T::from_c64(items[j / n][(i, j % n)]))?;
    let (a, mut values) = (gpu.upload(a.view(), Part::All)?, gpu.zeros(n, count, Order::ColumnMajor)?);
    let mut vectors = gpu.zeros(n, n * count, Order::ColumnMajor)?;
    let (from, to) =
        (Items::new(a.view(), count, side_by_side), ItemsMut::new(vectors.view_mut(), count, side_by_side));
    let outcomes = gpu.decompose_items(from, values.view_mut(), to)?;
    Ok((outcomes, gpu.to_host(values.view())?.into_vec(), gpu.to_host(vectors.view())?.into_vec()))
}

fn check_item<T: Scalar>(a: &Wide, (_, values, vectors): &Found<T>, item: usize) -> Verdict {
    let n = a.nrows();
    let values: Vec<f64> = values[n * item..][..n].iter().map(|&value| value.to_c64().re).collect();
    check_pairs(T::DTYPE, a, &values, &wide::from_fn(n, n, |i, j| vectors[i + n * (n * item + j)].to_c64()))
}

/// In c64 fewer than a warp of their rows fit in shared memory.
fn the_largest_items_are_right(rig: &Rig, cases: &mut Cases) {
    let (&Rig::Gpu(mut gpu), n) = (rig, 512) else { unreachable!() };
    for (dtype, divides) in DTYPES.into_iter().flat_map(|dtype| [(dtype, false), (dtype, true)]) {
        gpu.profile.divides_items = Some(divides);
        cases.check(format!("{dtype} {divides}"), || {
            let items =
                [1, 2].map(|seed| hermitian(dtype, &ferrolve_testkit::matrices::random(dtype, n, n, seed)));
            with_scalar!(dtype, T => check_item::<T>(&items[1], &decompose::<T>(&gpu, &items)?, 1))
        });
    }
}

fn many_waves_and_rounds_change_no_bit(rig: &Rig, cases: &mut Cases) {
    let &Rig::Gpu(mut gpu) = rig else { unreachable!() };
    for dtype in DTYPES {
        for (n, divides) in [(5, false), (33, false), (1, true), (5, true), (33, true)] {
            gpu.profile.divides_items = Some(divides);
            cases.check(format!("{dtype} {n} {divides}"), || {
                let items: Vec<Wide> = hermitian_types(dtype, n).into_iter().map(|(_, a)| a).collect();
                let mut cramped = gpu;
                (cramped.profile.short_rounds, cramped.profile.most_packed_bytes) =
                    (true, 5 * n * n * dtype.bytes());
                with_scalar!(dtype, T => {
                    let usual = decompose::<T>(&gpu, &items)?;
                    ensure!(usual.0.iter().all(|&outcome| outcome == Outcome::Found), "{:?}", usual.0);
                    ensure!(decompose::<T>(&cramped, &items)? == usual, "the results differ");
                    items.iter().enumerate().try_for_each(|(item, a)| check_item::<T>(a, &usual, item))
                })
            });
        }
    }
}
