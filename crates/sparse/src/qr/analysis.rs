//! The fronts of a sparse QR factorization, which follow from the pattern alone.
//!
//! R has at most the pattern of the Cholesky factor of Aᴴ A. Each supernode of that factor gets a dense front, of
//! the rows of A that start in its columns and of the rows that its children leave over (Matstoms 1994; Amestoy,
//! Duff and Puglisi 1996).

use std::ops::Range;

use ferrolve_core::{Csr, Dtype, Error, Part, Result, Scalar, memory};

use crate::ordering::{self, Elimination, Graph, Ordering, order_columns};

const WHAT: &str = "the analysis of a sparse QR factorization";

/// The pattern of one front. Its columns are numbered by their places in the order of elimination.
#[derive(Clone, Debug, Default)]
pub(super) struct Front {
    /// How many of its first columns it eliminates.
    pub pivots: usize,
    /// Where its columns are, in `Analysis::front_columns`. They rise.
    pub columns: Range<usize>,
    /// The rows of A that start here.
    pub rows: Vec<u32>,
    pub children: Vec<u32>,
}

/// The order of the columns and the size of the factors, for every matrix of one pattern.
///
/// Sizes are those for values in general position. A dependent column leaves a row over for later fronts, which
/// changes them a little.
#[derive(Clone, Debug)]
pub struct Analysis {
    ordering: Ordering,
    order: Vec<u32>,
    pub(super) row_offsets: Vec<usize>,
    columns: Vec<u32>,
    /// Children come before their parents.
    pub(super) fronts: Vec<Front>,
    pub(super) front_columns: Vec<u32>,
    /// For each of `front_columns` that is no pivot, which column of the parent it is.
    pub(super) in_parent: Vec<u32>,
    /// For each entry of A, which column of its front it is in.
    pub(super) in_front: Vec<u32>,
    /// The fronts by their height in the tree. Those of one level are independent.
    pub(super) levels: Vec<Vec<u32>>,
    sizes: Sizes,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sizes {
    entries: u64,
    /// The entries of the Householder vectors.
    reflectors: u64,
    /// The entries of the largest front.
    front: u64,
    products: f64,
}

impl Analysis {
    /// Analyzes a pattern in compressed rows, of `shape` rows and columns. `None` chooses the ordering.
    pub fn new(
        shape: (usize, usize),
        row_offsets: &[usize],
        columns: &[u32],
        ordering: Option<Ordering>,
    ) -> Result<Self> {
        /// What the lists below take for each row, column and entry, at most.
        const BYTES: [u128; 3] = [32, 200, 16];
        let (rows, cols) = shape;
        if row_offsets.len().checked_sub(1) != Some(rows) {
            return Err(Error::invalid(format!("{rows} rows need one offset each and one more")));
        }
        memory::check(
            [rows, cols, columns.len()].iter().zip(BYTES).map(|(&n, each)| n as u128 * each).sum(),
            WHAT,
        )?;
        let (ordering, first_order) = order_columns(row_offsets, columns, cols, ordering)?;
        let tree = column_tree(row_offsets, &renumbered(columns, &first_order), cols)?;
        let order: Vec<u32> = tree.order.iter().map(|&place| first_order[place as usize]).collect();
        let fronts = supernodes(&tree);
        let front_columns = memory::zeros(fronts.last().map_or(0, |last| last.columns.end) as u128, WHAT)?;
        let mut analysis = Self {
            ordering,
            in_front: renumbered(columns, &order),
            order,
            row_offsets: row_offsets.to_vec(),
            columns: columns.to_vec(),
            fronts,
            in_parent: memory::zeros(front_columns.len() as u128, WHAT)?,
            front_columns,
            levels: Vec::new(),
            sizes: Sizes::default(),
        };
        analysis.link(&tree.parents);
        analysis.list_columns();
        analysis.sizes = analysis.measure();
        Ok(analysis)
    }

    /// [`new`](Self::new), for the pattern of a matrix.
    pub fn of<T: Scalar>(a: &Csr<T>, ordering: Option<Ordering>) -> Result<Self> {
        Self::new((a.rows(), a.cols()), a.row_offsets(), a.columns(), ordering)
    }

    /// The rows and the columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.row_offsets.len() - 1, self.order.len())
    }

    /// The method that ordered the columns.
    pub fn ordering(&self) -> Ordering {
        self.ordering
    }

    /// The order in which the columns are eliminated: `order[new] = old`.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The entries of R, with the zeros that fronts are padded with.
    pub fn entries(&self) -> u64 {
        self.sizes.entries
    }

    /// The multiply-adds of a factorization.
    pub fn products(&self) -> f64 {
        self.sizes.products
    }

    /// About the most memory that a factorization takes: Q, R by fronts and by rows, the largest front and what its
    /// children leave it, and two copies of A. Single precision takes as much as double, which it is computed in.
    pub fn bytes(&self, dtype: Dtype) -> u128 {
        let value = if dtype.is_complex() { Dtype::C64 } else { Dtype::F64 }.bytes() as u128;
        let Sizes { entries, reflectors, front, .. } = self.sizes;
        let sparse = 2 * (u128::from(entries) + self.columns.len() as u128);
        (value + size_of::<u32>() as u128) * sparse + value * (u128::from(reflectors) + 2 * u128::from(front))
    }

    /// Refuses any pattern but the analyzed one.
    pub(super) fn check_pattern<T: Scalar>(&self, a: &Csr<T>) -> Result<()> {
        let (rows, cols) = self.shape();
        if (a.rows(), a.cols()) != (rows, cols) {
            let given = format!("{} x {}", a.rows(), a.cols());
            return Err(Error::invalid(format!(
                "the matrix is {given}, but the analysis is for {rows} x {cols}"
            )));
        }
        let differing = (0..rows).find(|&row| *a.row(row).0 != self.columns[self.entries_of(row as u32)]);
        differing.map_or(Ok(()), |row| {
            Err(Error::invalid(format!("row {} does not have the analyzed pattern; analyze again", row + 1)))
        })
    }

    pub(super) fn entries_of(&self, row: u32) -> Range<usize> {
        self.row_offsets[row as usize]..self.row_offsets[row as usize + 1]
    }

    /// The column of its front in which a row of A starts.
    pub(super) fn lead(&self, row: u32) -> u32 {
        self.in_front[self.entries_of(row)].iter().copied().fold(u32::MAX, u32::min)
    }

    /// Which column of its parent each column of a front is, from the first that is no pivot.
    pub(super) fn passed_on(&self, front: u32) -> &[u32] {
        let front = &self.fronts[front as usize];
        &self.in_parent[front.columns.clone()][front.pivots..]
    }

    /// Gives each front its rows, its children and its level.
    fn link(&mut self, parents: &[u32]) {
        let owners = (0..).zip(&self.fronts).flat_map(|(number, front)| vec![number; front.pivots]);
        let owners: Vec<usize> = owners.collect();
        for row in 0..self.shape().0 as u32 {
            if let Some(&owner) = owners.get(self.lead(row) as usize) {
                self.fronts[owner].rows.push(row);
            }
        }
        let (mut heights, mut end) = (vec![0; self.fronts.len()], 0);
        for number in 0..self.fronts.len() {
            end += self.fronts[number].pivots;
            self.levels.resize(self.levels.len().max(heights[number] + 1), Vec::new());
            self.levels[heights[number]].push(number as u32);
            if let Some(&parent) = owners.get(parents[end - 1] as usize) {
                self.fronts[parent].children.push(number as u32);
                heights[parent] = heights[parent].max(heights[number] + 1);
            }
        }
    }

    /// Lists the columns of each front, and renumbers by them those of its rows and of its children.
    fn list_columns(&mut self) {
        let cols = self.order.len();
        let (mut seen_by, mut places) = (vec![usize::MAX; cols], vec![0; cols]);
        let (mut list, mut first) = (Vec::new(), 0);
        for (number, front) in self.fronts.iter().enumerate() {
            let rows = front
                .rows
                .iter()
                .map(|&row| self.row_offsets[row as usize]..self.row_offsets[row as usize + 1]);
            let children = front.children.iter().map(|&child| &self.fronts[child as usize]);
            let children = children.map(|child| child.columns.start + child.pivots..child.columns.end);
            let of_rows = rows.clone().flatten().map(|entry| self.in_front[entry]);
            let of_children = children.clone().flatten().map(|entry| self.front_columns[entry]);
            let all = (first..first + front.pivots as u32).chain(of_rows).chain(of_children);
            list.clear();
            list.extend(all.filter(|&col| std::mem::replace(&mut seen_by[col as usize], number) != number));
            list.sort_unstable();
            self.front_columns[front.columns.clone()].copy_from_slice(&list);
            list.iter().zip(0..).for_each(|(&col, place)| places[col as usize] = place);
            rows.flatten().for_each(|entry| self.in_front[entry] = places[self.in_front[entry] as usize]);
            children
                .flatten()
                .for_each(|entry| self.in_parent[entry] = places[self.front_columns[entry] as usize]);
            first += front.pivots as u32;
        }
    }

    /// Follows the rows through a factorization in which nothing cancels.
    fn measure(&self) -> Sizes {
        let (mut sizes, mut left_over) = (Sizes::default(), vec![Vec::new(); self.fronts.len()]);
        for (number, front) in self.fronts.iter().enumerate() {
            let mut leads: Vec<u32> = front.rows.iter().map(|&row| self.lead(row)).collect();
            front
                .children
                .iter()
                .for_each(|&child| leads.extend(std::mem::take(&mut left_over[child as usize])));
            let (cols, mut done) = (front.columns.len(), 0);
            sizes.front = sizes.front.max(leads.len() as u64 * cols as u64);
            for (col, stair) in staircase(&leads, cols).into_iter().enumerate() {
                let (height, width) = ((stair - done) as u64, (cols - col) as u64);
                if height == 0 {
                    continue;
                }
                done += 1;
                sizes.reflectors += height;
                sizes.products += 2.0 * ((height - 1) * width) as f64;
                match col.checked_sub(front.pivots) {
                    None => sizes.entries += width,
                    Some(later) => left_over[number].push(self.passed_on(number as u32)[later]),
                }
            }
        }
        sizes
    }
}

/// For each column, how many rows start in it or before it, given the column in which each starts.
pub(super) fn staircase(leads: &[u32], cols: usize) -> Vec<usize> {
    let mut stairs = vec![0; cols];
    leads.iter().for_each(|&lead| stairs[lead as usize] += 1);
    (1..cols).for_each(|col| stairs[col] += stairs[col - 1]);
    stairs
}

/// The place of each of `columns` in `order`.
fn renumbered(columns: &[u32], order: &[u32]) -> Vec<u32> {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&old, new)| places[old as usize] = new);
    columns.iter().map(|&col| places[col as usize]).collect()
}

/// The elimination of Aᴴ A. Joining only the first column of each row to its others gives the same factor as
/// joining them all (Gilbert, Li, Ng and Peyton 2001), from a graph that is no larger than A.
fn column_tree(row_offsets: &[usize], columns: &[u32], cols: usize) -> Result<Elimination> {
    let rows = row_offsets.windows(2).map(|ends| &columns[ends[0]..ends[1]]);
    let rows = rows.filter_map(|row| Some((*row.iter().min()? as usize, row)));
    let mut offsets = vec![0; cols + 1];
    rows.clone().for_each(|(first, row)| offsets[first + 1] += row.len());
    offsets.iter_mut().fold(0, |start, offset| start + std::mem::replace(offset, start));
    let mut joined = vec![0; columns.len()];
    for (first, row) in rows {
        joined[offsets[first + 1]..][..row.len()].copy_from_slice(row);
        offsets[first + 1] += row.len();
    }
    ordering::order(&Graph::new(&offsets, &joined, Part::Upper)?, Some(Ordering::Natural), 0.0)
}

/// Gathers chains of columns into fronts, as long as few of the entries in their rows of R are padding.
fn supernodes(Elimination { parents, counts, .. }: &Elimination) -> Vec<Front> {
    /// One in so many entries may be padding.
    const SHARE: u64 = 8;
    /// So many zeros cost less than a front does.
    const FREE: u64 = 32;
    let (mut fronts, mut entries, mut padding) = (Vec::<Front>::new(), 0, 0);
    for (col, &count) in counts.iter().enumerate() {
        if let Some(last) = fronts.last_mut().filter(|_| parents[col - 1] as usize == col) {
            let added = count + 1 - counts[col - 1];
            padding += last.pivots as u64 * u64::from(added);
            entries += u64::from(count);
            if added == 0 || padding <= FREE.max(entries / SHARE) {
                last.pivots += 1;
                last.columns.end += added as usize;
                continue;
            }
        }
        let start = fronts.last().map_or(0, |last| last.columns.end);
        fronts.push(Front { pivots: 1, columns: start..start + count as usize, ..Front::default() });
        (entries, padding) = (count.into(), 0);
    }
    fronts
}
