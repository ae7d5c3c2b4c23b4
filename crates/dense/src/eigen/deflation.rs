//! What a merge of divide and conquer does on the host: sorting D + ρ z zᵀ into poles, and eigenpairs that are known already.
//!
//! Rotations that deflate are never applied. A run of them leaves vectors that are multiples of z but for their last
//! entry, and each is described in closed form.

use std::ops::Range;

use bytemuck::Zeroable;
use ferrolve_core::kernels::{MergeColumn, MergeRow, Pole, Root};

/// Rows that share a pole.
struct Group {
    value: f64,
    /// That of their part of z.
    length: f64,
    first_rank: usize,
}

/// One merge, before its secular equation is solved.
pub struct Deflated {
    rows: Vec<MergeRow>,
    /// The group of each row that has one.
    memberships: Vec<Option<usize>>,
    groups: Vec<Group>,
    known: Vec<MergeColumn>,
    /// Where its poles are, in the list of all.
    poles: Range<usize>,
}

impl Deflated {
    /// Adds the poles of D + ρ z zᵀ to a list. ρ is not negative. Each deflation changes the matrix by about `tolerance`.
    pub fn new(d: &[f64], z: &[f64], rho: f64, tolerance: f64, poles: &mut Vec<Pole>) -> Self {
        let mut order = Vec::from_iter(0..d.len());
        order.sort_by(|&i, &j| d[i].total_cmp(&d[j]));
        let (mut rows, mut memberships) = (vec![MergeRow::zeroed(); d.len()], vec![None; d.len()]);
        let (mut groups, mut known) = (Vec::<Group>::new(), Vec::new());
        for (rank, row) in order.into_iter().enumerate() {
            let (d, z, last) = (d[row], z[row], rank as f64);
            let alone = MergeColumn { origin: d, first: last, last, at_last: 1.0, ..Zeroable::zeroed() };
            rows[row].rank = last;
            if rho * z.abs() <= tolerance {
                known.push(alone);
                continue;
            }
            // The rotation that would move the last group's part of z to this row.
            let joined = groups.last_mut().and_then(|group| {
                let (length, gap) = (group.length.hypot(z), d - group.value);
                let (cosine, sine) = (z / length, group.length / length);
                ((gap * cosine * sine).abs() <= tolerance).then(|| {
                    let (origin, first) = (group.value + gap * sine * sine, group.first_rank as f64);
                    known.push(MergeColumn {
                        origin,
                        first,
                        before: cosine / group.length,
                        at_last: -sine,
                        ..alone
                    });
                    (group.value, group.length) = (group.value + gap * cosine * cosine, length);
                })
            });
            if joined.is_none() {
                groups.push(Group { value: d, length: z.abs(), first_rank: rank });
            }
            (rows[row].z, memberships[row]) = (z, Some(groups.len() - 1));
        }
        let own = poles.len()..poles.len() + groups.len();
        let (first, end) = (own.start as f64, own.end as f64);
        poles.extend(groups.iter().map(|group| Pole {
            value: group.value,
            weight: rho * group.length.powi(2),
            first,
            end,
        }));
        Self { rows, memberships, groups, known, poles: own }
    }

    /// Its rows, and its eigenvectors in the order of their values, given the roots of the whole list.
    pub fn solved(self, roots: &[Root]) -> (Vec<MergeRow>, Vec<MergeColumn>) {
        let Self { mut rows, memberships, groups, known: mut columns, poles } = self;
        let roots = &roots[poles];
        for (row, group) in rows.iter_mut().zip(memberships) {
            if let Some(group) = group {
                (row.pole, row.component) =
                    (groups[group].value, roots[group].component * row.z / groups[group].length);
            }
        }
        let column =
            |&Root { origin, offset, scale, .. }| MergeColumn { origin, offset, scale, ..Zeroable::zeroed() };
        columns.extend(roots.iter().map(column));
        columns.sort_by(|a, b| (a.origin + a.offset).total_cmp(&(b.origin + b.offset)));
        (rows, columns)
    }
}
