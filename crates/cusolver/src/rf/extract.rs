//! Handing out cusolverRf's factors, in arrays that the handle keeps.

use ferrolve::{Device, SparseMatrix};

use super::arrays::Arrays;
use super::settings::Settings;
use super::state::with_system;
use super::system::System;
use crate::arrays::{as_floats, put};
use crate::call::{Fault, Outcome, Status};
use crate::export::export;
use crate::handles::Handle;

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    L,
    U,
    Bundled,
    BundledOnDevice,
}

/// Where the number of entries and the addresses of the arrays go.
type Outputs = (*mut i32, *mut *mut i32, *mut *mut i32, *mut *mut f64);

/// Brings the arrays of some pieces up to date.
fn update(system: &mut System, pieces: &[Piece], stores_ones: bool) -> Outcome {
    if system.factors()?.pivots() != system.pivots {
        return Err(Fault::Refused(
            Status::ZERO_PIVOT,
            "P and Q would not do, so the factors have other pivots",
        ));
    }
    let (l, u) = system.factors()?.factors()?;
    for &piece in pieces {
        let lower = l
            .triplets()
            .filter(|(row, col, _)| piece != Piece::U && (row > col || piece == Piece::L && stores_ones));
        let m = SparseMatrix::from_triplets(
            (l.rows(), l.rows()),
            lower.chain(u.triplets().filter(|_| piece != Piece::L)),
        )?;
        i32::try_from(m.nnz())
            .map_err(|_| Fault::Refused(Status::NOT_SUPPORTED, "the factors have over 2^31 entries"))?;
        let device = if piece == Piece::BundledOnDevice { system.queue.device() } else { Device::cpu() };
        let keep = |indices: Vec<i32>| device.upload(&as_floats(&indices));
        match &mut system.extracts.arrays[piece as usize] {
            // The pivots and the pattern of A fix that of the factors.
            Some(kept) if kept.values.rows() == m.nnz() => kept.values.view_mut().copy_from(m.values())?,
            place => {
                *place = Some(Arrays {
                    offsets: keep(m.row_offsets().iter().map(|&offset| offset as i32).collect())?,
                    indices: keep(m.columns().iter().map(|&column| column as i32).collect())?,
                    values: device.upload(m.values())?,
                })
            }
        }
        device.synchronize()?;
    }
    Ok(())
}

/// The factors on the device are no copy to the caller, and so follow each refactorization.
pub fn refresh(system: &mut System) -> Outcome {
    let is_held = system.extracts.arrays[Piece::BundledOnDevice as usize].is_some();
    if is_held { update(system, &[Piece::BundledOnDevice], false) } else { Ok(()) }
}

fn extract(system: &mut System, settings: Settings, wanted: &[(Piece, Outputs)]) -> Outcome {
    if system.is_transposed || settings.has_ones_in_u() {
        return Err(Fault::Refused(
            Status::NOT_SUPPORTED,
            "factors are handed out only in rows, with the ones in L",
        ));
    }
    system.extracts.are_wanted = true;
    update(system, &wanted.iter().map(|(piece, _)| *piece).collect::<Vec<_>>(), settings.stores_ones())?;
    for &(piece, (nnz, offsets, indices, values)) in wanted {
        let kept = system.extracts.arrays[piece as usize].as_mut().expect("it has just been updated");
        put(nnz, kept.values.rows() as i32, "nnz")?;
        put(offsets, kept.offsets.view_mut().as_mut_ptr().cast(), "offsets")?;
        put(indices, kept.indices.view_mut().as_mut_ptr().cast(), "indices")?;
        put(values, kept.values.view_mut().as_mut_ptr(), "values")?;
    }
    Ok(())
}

macro_rules! export_bundled {
    ($symbol:literal, $piece:ident) => {
        export!($symbol, (handle: Handle, nnz: *mut i32, offsets: *mut *mut i32, indices: *mut *mut i32, values: *mut *mut f64)
            |_call| with_system(handle, |system, settings| extract(system, settings, &[(Piece::$piece, (nnz, offsets, indices, values))])));
    };
}

export_bundled!("cusolverRfExtractBundledFactorsHost", Bundled);
export_bundled!("cusolverRfAccessBundledFactorsDevice", BundledOnDevice);
export!("cusolverRfExtractSplitFactorsHost", (handle: Handle,
    nnz_l: *mut i32, offsets_l: *mut *mut i32, indices_l: *mut *mut i32, values_l: *mut *mut f64,
    nnz_u: *mut i32, offsets_u: *mut *mut i32, indices_u: *mut *mut i32, values_u: *mut *mut f64)
|_call| {
    let pieces = [(Piece::L, (nnz_l, offsets_l, indices_l, values_l)), (Piece::U, (nnz_u, offsets_u, indices_u, values_u))];
    with_system(handle, |system, settings| extract(system, settings, &pieces))
});
