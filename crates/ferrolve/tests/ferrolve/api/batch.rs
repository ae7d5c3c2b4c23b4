//! Batches, as a caller has them.

use ferrolve::{BatchOptions, Device, Dtype, ErrorKind, Matrix, MatrixRef, Order, Scalar, Triangle};
use ferrolve_testkit::matrices::{self, Family};
use ferrolve_testkit::{Cases, DTYPES, Verdict, Wide, ensure, ratios, wide, with_scalar};

use super::factor::only;
use super::support::{Devices, Residence, beside, refused, widen};

on_devices!(Devices; cpu, auto, gpu; [an_item_is_as_it_would_be_alone, any_count_works, shapes_are_checked]);

const COUNT: usize = 3;

/// Copies of a matrix, of which the k-th is multiplied by 4ᵏ.
fn stacked(a: &Wide) -> Wide {
    wide::from_fn(COUNT * a.nrows(), a.ncols(), |i, j| {
        a[(i % a.nrows(), j)] * 4f64.powi((i / a.nrows()) as i32)
    })
}

fn check<T: Scalar>(device: &Device, residence: Residence, triangle: Triangle, in_place: bool) -> Verdict {
    let n = 11;
    let (a, b) = (Family::Wishart.matrix(T::DTYPE, n), matrices::random(T::DTYPE, n, 2, 1));
    let (options, mut given) =
        (BatchOptions::new().triangle(triangle), residence.put::<T>(device, &stacked(&only(triangle, &a)))?);
    let alone = device.cholesky(&residence.put::<T>(device, &a)?)?;
    let rhs = residence.put::<T>(device, &stacked(&b))?;
    let batch = match in_place {
        true => device.cholesky_batch_in_place(&mut given, &options)?,
        false => device.cholesky_batch_with(&given, &options)?,
    };
    ensure!((batch.count(), batch.rows()) == (COUNT, n) && batch.failures()?.is_empty(), "{batch:?}");
    let (l, x, logdets) = (beside(&rhs, batch.l()?)?, beside(&rhs, batch.solve(&rhs)?)?, batch.logdet()?);
    // Side by side, each item gets the same B, and so a smaller X.
    let mut across = residence.put::<T>(device, &wide::from_fn(n, 2 * COUNT, |i, j| b[(i, j % 2)]))?;
    batch.solve_in_place(&mut across)?;
    let across = widen(across.view())?;
    for (item, logdet) in logdets.into_iter().enumerate() {
        let part = |whole: &Wide, scale: f64| {
            wide::from_fn(n, whole.ncols(), |i, j| whole[(item * n + i, j)] * scale)
        };
        let scale = 2f64.powi(item as i32);
        ratios::check_factor(T::DTYPE, &a, &part(&l, 1.0 / scale))?;
        ratios::check_solve(T::DTYPE, &a, &part(&x, 1.0), &b)?;
        ratios::check_solve(
            T::DTYPE,
            &a,
            &wide::from_fn(n, 2, |i, j| across[(i, 2 * item + j)] * scale * scale),
            &b,
        )?;
        let difference = logdet - alone.logdet()? - 2.0 * n as f64 * scale.ln();
        ensure!(
            difference.abs() < 1e3 * T::DTYPE.epsilon(),
            "the logdet of item {item} is off by {difference:e}"
        );
    }
    Ok(())
}

fn an_item_is_as_it_would_be_alone(device: &Device, cases: &mut Cases) {
    for (dtype, residence) in
        DTYPES.into_iter().flat_map(|dtype| Residence::BOTH.map(|residence| (dtype, residence)))
    {
        for (triangle, in_place) in
            [Triangle::Lower, Triangle::Upper].into_iter().flat_map(|read| [(read, false), (read, true)])
        {
            cases.check(
                format!("{dtype} {residence:?} {triangle:?} in_place={in_place}"),
                || with_scalar!(dtype, T => check::<T>(device, residence, triangle, in_place)),
            );
        }
    }
}

fn any_count_works(device: &Device, cases: &mut Cases) {
    cases.check("3,000,000 of order 2, the last but one singular", || {
        let count = 3_000_000;
        let mut values = [4.0f32, 2.0, 2.0, 10.0].repeat(count);
        values[4 * (count - 2)..][..4].fill(1.0);
        let batch = device.cholesky_batch(MatrixRef::from_slice(&values, 2 * count, 2, Order::RowMajor)?)?;
        let failures = batch.failures()?;
        let [(item, error)] = &failures[..] else {
            return Err(format!("{} failures", failures.len()).into());
        };
        ensure!(
            (*item, error.kind(), error.pivot()) == (count - 2, ErrorKind::NotPositiveDefinite, Some(2)),
            "{error}"
        );
        let x = batch.solve(&[8.0, 22.0].repeat(count))?.to_vec()?;
        let wrong: Vec<usize> = (0..count).filter(|item| x[2 * item..][..2] != [1.0, 2.0]).take(3).collect();
        ensure!(wrong == [count - 2], "items {wrong:?} are wrong");
        Ok(())
    });
    cases.check("70,000 identities", || {
        let (n, count) = (10, 70_000);
        let batch = device.cholesky_batch(&Matrix::from_fn(n, n * count, |i, j| f64::from(i == j % n))?)?;
        let is_right = batch.solve(&vec![1.0; n * count])?.to_vec()?.iter().all(|&x| x == 1.0);
        ensure!(is_right && batch.logdet()? == vec![0.0; count], "an item is wrong");
        Ok(())
    });
    for (rows, cols) in [(0, 0), (0, 5), (5, 0)] {
        cases.check(format!("none, as {rows} x {cols}"), || {
            let batch = device.cholesky_batch(&Matrix::<f64>::zeros(rows, cols)?)?;
            let is_empty = batch.count() == 0 && batch.logdet()?.is_empty() && batch.failures()?.is_empty();
            ensure!(is_empty && batch.solve(&Matrix::zeros(0, 1)?)?.rows() == 0, "{batch:?}");
            let l = batch.l()?;
            ensure!((l.rows(), l.cols()) == (rows, cols), "{l:?}");
            Ok(())
        });
    }
}

fn shapes_are_checked(device: &Device, cases: &mut Cases) {
    cases.check("A and B", || {
        refused(
            device.cholesky_batch(&Matrix::<f32>::zeros(7, 3)?),
            ErrorKind::InvalidArgument,
            "7 x 3 matrix is no batch",
        )?;
        let a = Residence::Host.put::<f32>(device, &stacked(&Family::Wishart.matrix(Dtype::F32, 2)))?;
        refused(device.cholesky_batch(&a)?.solve(&[1.0, 2.0]), ErrorKind::InvalidArgument, "need 6 rows")
            .map(drop)
    });
}
