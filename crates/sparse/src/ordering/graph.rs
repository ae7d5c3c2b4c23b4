//! The graphs of symmetric patterns.

use ferrolve_core::{Part, Result};

use super::lists::{Lists, NONE, check_pattern, check_size, filled, sort_tail, zeros};

/// An undirected graph without loops, with sorted neighbours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph(pub(super) Lists);

impl Graph {
    /// The graph of B + Bᵀ, where B is `part` of a square pattern in compressed rows, which need not be sorted.
    pub fn new(row_offsets: &[usize], columns: &[u32], part: Part) -> Result<Self> {
        let len = check_pattern(row_offsets, columns, row_offsets.len().saturating_sub(1))?;
        let (lower, upper) = (part != Part::Upper, part != Part::Lower);
        let row = |i: usize| {
            let is_read = move |&j: &u32| (lower && j < i as u32) || (upper && j > i as u32);
            columns[row_offsets[i]..row_offsets[i + 1]].iter().copied().filter(is_read)
        };
        let mirrored = Lists::transposed(len, len, row)?;
        let lists = Lists::build(len, 2 * mirrored.entries.len() / len.max(1) + 1, |vertex, neighbours| {
            let start = neighbours.len();
            neighbours.extend(row(vertex));
            if neighbours[start..] != *mirrored.of(vertex) {
                neighbours.extend_from_slice(mirrored.of(vertex));
            }
            sort_tail(neighbours, start);
        });
        lists.map(Self)
    }

    /// The graph of AᵀA, from the rows and the columns of A.
    pub(super) fn of_columns<'a>(row: impl Fn(usize) -> &'a [u32], columns: &Lists) -> Result<Self> {
        let len = columns.len();
        let visit_edges = |visit: &mut dyn FnMut(usize, usize) -> Result<()>| {
            let mut seen_from = filled(len, NONE)?;
            for from in 0..len {
                seen_from[from] = from as u32;
                for &to in columns.of(from).iter().flat_map(|&i| row(i as usize)) {
                    if std::mem::replace(&mut seen_from[to as usize], from as u32) != from as u32 {
                        visit(from, to as usize)?;
                    }
                }
            }
            Result::Ok(())
        };
        let (mut offsets, mut total) = (zeros::<u32>(len + 1)?, 0);
        visit_edges(&mut |_, to| {
            offsets[to + 1] += 1;
            total += 1;
            check_size(total).map_err(|error| error.during("the graph of AᵀA, which amd does without"))
        })?;
        offsets.iter_mut().fold(0, |start, offset| start + std::mem::replace(offset, start));
        let mut entries = zeros(total)?;
        visit_edges(&mut |from, to| {
            entries[offsets[to + 1] as usize] = from as u32;
            offsets[to + 1] += 1;
            Ok(())
        })?;
        Ok(Self(Lists { offsets, entries }))
    }

    /// The number of vertices.
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The vertices that share an edge with `vertex`, in rising order.
    #[inline]
    pub fn neighbours(&self, vertex: usize) -> &[u32] {
        self.0.of(vertex)
    }
}

/// The number of entries above which a row, among `len` columns, is set aside as dense.
pub(super) fn dense_above(len: usize) -> usize {
    (10 * len.isqrt()).max(16)
}
