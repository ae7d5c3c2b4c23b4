//! Copies to, from and within a device.

use ferrolve_core::{Dtype, Part};
use ferrolve_testkit::{Cases, DTYPES, Storage, Stored, Verdict, Wide, ensure, matrices, wide};

use super::rig::{Rig, Route};

on_devices!(Rig; reference, cpu, gpu; [every_part_and_storage, more_than_the_staging_buffers_hold]);

const PARTS: [Part; 3] = [Part::All, Part::Lower, Part::Upper];
const ROUTES: [Route; 3] = [Route::Copy, Route::Upload, Route::Download];

/// Checks that each route moves `part` exactly, and nothing else.
fn check_routes(
    rig: &Rig,
    cases: &mut Cases,
    dtype: Dtype,
    a: &Wide,
    part: Part,
    storages: [Storage; 2],
    conjugated: bool,
) {
    let [of_source, of_target] = storages;
    let from = Stored::new(dtype, a, Part::All, of_source);
    let expected = wide::map(a, |_, _, value| if conjugated { value.conj() } else { value });
    let expected = Stored::new(dtype, &expected, part, of_target);
    let blank = Stored::new(dtype, &wide::map(a, |_, _, _| 7.0.into()), part, of_target);
    for route in ROUTES {
        let name = format!(
            "{dtype} {:?} {route:?} {part:?} {of_source} to {of_target} conjugated={conjugated}",
            a.shape()
        );
        cases.check(name, || -> Verdict {
            let mut to = blank.clone();
            rig.transfer(route, &from, &mut to, part, conjugated)?;
            ensure!(to == expected, "{} entries differ", count_differences(&to.checked()?, &expected.read()));
            Ok(())
        });
    }
}

fn count_differences(a: &Wide, b: &Wide) -> usize {
    (0..a.ncols()).map(|j| (0..a.nrows()).filter(|&i| a[(i, j)] != b[(i, j)]).count()).sum()
}

fn every_part_and_storage(rig: &Rig, cases: &mut Cases) {
    let mut turn = 0;
    for dtype in DTYPES {
        for (rows, cols) in
            [(0, 0), (0, 3), (3, 0), (1, 1), (1, 40), (40, 1), (32, 32), (33, 70), (70, 33), (260, 260)]
        {
            let a = matrices::random(dtype, rows, cols, 7);
            for part in PARTS {
                for (from, to, conjugated) in
                    [(0, 0, false), (1, 2, false), (2, 5, false), (3, 1, false), (4, 4, true)]
                {
                    let storages = [from, to].map(|offset| Storage::turn(turn + offset));
                    check_routes(rig, cases, dtype, &a, part, storages, conjugated);
                }
            }
            turn += 1;
        }
        turn += 1;
    }
}

/// Each is over 32 MiB, and the second is so in a single column.
fn more_than_the_staging_buffers_hold(rig: &Rig, cases: &mut Cases) {
    let square = matrices::random(Dtype::C64, 1601, 1601, 8);
    for (turn, part) in PARTS.into_iter().enumerate() {
        check_routes(
            rig,
            cases,
            Dtype::C64,
            &square,
            part,
            [Storage::turn(turn), Storage::turn(2 * turn)],
            false,
        );
    }
    let column = matrices::random(Dtype::C64, 2_200_001, 1, 9);
    check_routes(rig, cases, Dtype::C64, &column, Part::All, [Storage::PLAIN; 2], false);
}
