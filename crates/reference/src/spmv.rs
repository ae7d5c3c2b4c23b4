//! Sparse products, which read each value from where its storage says that it is.

use std::time::Instant;

use ferrolve_core::kernels::{Hardware, Mirror, Product, SpmvKernels, Storage, Values};
use ferrolve_core::{Csr, HACK, Host, Result, Scalar, Segments, View, ViewMut};

use crate::Reference;

/// All that a storage holds, padding included, as (row, column, value).
struct Terms<T> {
    shape: (usize, usize),
    terms: Vec<(usize, usize, T)>,
}

impl SpmvKernels for Reference {
    fn hardware(&self) -> Hardware {
        Hardware {
            name: "reference".into(),
            is_gpu: true,
            cache_bytes: 1 << 20,
            bandwidth: 1e9,
            latency: 1e-7,
            compile_seconds: 0.0,
            variants: 1,
        }
    }

    fn prepare_product<T: Scalar>(
        &self,
        a: &Csr<T>,
        storage: Storage<'_>,
        _variant: usize,
    ) -> Result<Box<dyn Product<T, Host>>> {
        let terms = match storage {
            Storage::Rows | Storage::Balanced => a.triplets().collect(),
            Storage::Diagonals(segments, values) => {
                let remainder = segments.remainder(a)?;
                assert_eq!(remainder.entries.nnz(), segments.left_out, "entries left out");
                let rest = remainder.entries.triplets();
                let mut terms = on_diagonals(a, segments, values);
                terms.extend(rest.map(|(row, col, value)| (remainder.rows[row] as usize, col, value)));
                let kept = terms.iter().filter(|&&(row, col, _)| entry(a, row, col).is_some());
                assert_eq!(kept.count(), a.nnz(), "each entry is stored once");
                terms
            }
        };
        Ok(Box::new(Terms { shape: (a.rows(), a.cols()), terms }))
    }
}

fn entry<T: Scalar>(a: &Csr<T>, row: usize, col: usize) -> Option<T> {
    let (columns, values) = a.row(row);
    columns.binary_search(&(col as u32)).ok().map(|at| values[at])
}

fn on_diagonals<T: Scalar>(a: &Csr<T>, segments: &Segments, values: Values<'_>) -> Vec<(usize, usize, T)> {
    let order = segments.order.clone().unwrap_or_else(|| (0..segments.pattern_of.len() as u32).collect());
    check_promises(a, segments, &order, values);
    let diagonals = segments.diagonals();
    let table = if let Values::Dictionary(words) = values { words.table(a, &diagonals) } else { Vec::new() };
    let stored = |row, col| entry(a, row, col).unwrap_or_default();
    let value = |row: usize, col: usize, offset: i32| match values {
        Values::Mirrored(Mirror::Symmetric) if offset < 0 => stored(col, row),
        Values::Mirrored(Mirror::Hermitian) if offset < 0 => stored(col, row).conjugate(),
        Values::Dictionary(words) => {
            table[words.codes[row] as usize * diagonals.len() + diagonals.partition_point(|&d| d < offset)]
        }
        _ => stored(row, col),
    };
    let mut terms = Vec::new();
    for segment in order.into_iter().map(|segment| segment as usize) {
        for row in segment * segments.height..a.rows().min((segment + 1) * segments.height) {
            for &offset in segments.offsets_of(segment) {
                let col = row.checked_add_signed(offset as isize).filter(|&col| col < a.cols());
                terms.extend(col.map(|col| (row, col, value(row, col, offset))));
            }
        }
    }
    terms
}

fn check_promises<T: Scalar>(a: &Csr<T>, segments: &Segments, order: &[u32], values: Values<'_>) {
    let Segments { height, patterns, pattern_of, .. } = segments;
    assert!(*height >= HACK && height.is_power_of_two(), "segments of {height} rows");
    assert_eq!(pattern_of.len(), a.rows().div_ceil(*height), "segments cover the rows");
    let lists = || (0..patterns.count() as u32).map(|pattern| patterns.get(pattern));
    assert!(lists().all(|list| list.is_sorted_by(|left, right| left < right)), "offsets increase");
    let mut visited = order.to_vec();
    visited.sort_unstable();
    assert!(visited.into_iter().eq(0..pattern_of.len() as u32), "the order has each segment once");
    match values {
        Values::Plain => {}
        Values::Mirrored(mirror) => {
            let offsets = patterns.all();
            assert!(a.rows() == a.cols() && patterns.count() == 1, "a mirror is square, with one pattern");
            assert!(offsets.iter().rev().map(|d| -d).eq(offsets.iter().copied()), "offsets are mirrored");
            assert!(mirror == Mirror::Symmetric || T::DTYPE.is_complex(), "a real matrix is not Hermitian");
        }
        Values::Dictionary(words) => {
            let spelled = |row: usize| {
                let (columns, values) = a.row(row);
                let bits = |value: &T| (value.to_c64().re.to_bits(), value.to_c64().im.to_bits());
                columns.iter().map(move |&col| i64::from(col) - row as i64).zip(values.iter().map(bits))
            };
            assert_eq!(words.codes.len(), a.rows(), "each row has a code");
            for (row, &code) in words.codes.iter().enumerate() {
                let example = words.examples[code as usize] as usize;
                assert!(spelled(row).eq(spelled(example)), "row {row} is the same as row {example}");
            }
        }
    }
}

impl<T: Scalar> Product<T, Host> for Terms<T> {
    fn apply(&self, alpha: T, x: View<'_, T>, beta: T, mut y: ViewMut<'_, T>) -> Result<()> {
        assert_eq!(((y.rows(), x.rows()), y.cols(), x.cols()), (self.shape, 1, 1), "the shapes of y and x");
        let mut sums = vec![T::default(); y.rows()];
        self.terms.iter().for_each(|&(row, col, value)| sums[row] += value * x.at(col, 0));
        for (row, sum) in sums.into_iter().enumerate() {
            y[(row, 0)] = if beta == T::default() { alpha * sum } else { alpha * sum + beta * y[(row, 0)] };
        }
        Ok(())
    }

    fn seconds(&self, x: View<'_, T>, y: ViewMut<'_, T>, _budget: f64) -> Result<f64> {
        let start = Instant::now();
        self.apply(T::from_f64(1.0), x, T::default(), y)?;
        Ok(start.elapsed().as_secs_f64())
    }
}
