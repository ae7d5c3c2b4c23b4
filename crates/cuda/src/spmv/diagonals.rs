//! A diagonal format in device memory, and the kernel that is compiled for its patterns.

use std::fmt::Write;

use bytemuck::{Pod, Zeroable};
use ferrolve_core::kernels::{Mirror, Values};
use ferrolve_core::{Csr, Error, HACK, Remainder, Result, Scalar, Segments};

use super::csr::{Balanced, CsrArgument, DeviceCsr};
use super::dot::Summing;
use super::format::{Launch, Vectors};
use crate::catalog::{Keeping, Kernel, Routine, Segmenting, WORKERS};
use crate::context::Gpu;
use crate::function::Function;
use crate::launch::Argument;
use crate::memory::Allocation;

/// A row's own thread adds a remainder of up to this many entries. Longer ones take a second launch.
const SHORT_REMAINDER: usize = 32;

/// The twin of `Diagonal` in `spmv/diagonals.cu`: an offset and a slot.
type Diagonal = [i32; 2];

/// The twin of `Segment`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Segment {
    number: u32,
    first_stored: u32,
    list: u32,
    width: i32,
}

/// The twin of `Diagonals`.
#[derive(Default)]
#[repr(C)]
struct DiagonalsArgument {
    values: u64,
    codes: u64,
    lists: u64,
    segments: u64,
    hacks: u64,
    remainder: CsrArgument,
    rows: u32,
    cols: u32,
    width: u32,
    pitch: u32,
}

impl Argument for DiagonalsArgument {}

/// All that decides the kernel.
pub(super) struct Shape<'a> {
    kernel: Kernel,
    segmenting: Segmenting,
    segments: &'a Segments,
    values: Values<'a>,
    /// The patterns that are compiled in.
    codelets: Vec<u32>,
    /// The offset of each column of a dictionary, or each stored diagonal of a mirrored matrix.
    slots: Vec<i32>,
}

/// Hacks to a warp. A thread needs some 64 bytes of loads in flight to keep memory busy, but a small matrix
/// needs every thread that it can get.
fn stack<T: Scalar>(rows: usize, row_bytes: usize, height: usize, variant: usize) -> u8 {
    const BYTES_IN_FLIGHT: usize = 64;
    const LEAST_THREADS: usize = 1 << 17;
    let wanted = BYTES_IN_FLIGHT
        .div_ceil(row_bytes + size_of::<T>())
        .min(rows / LEAST_THREADS)
        .next_power_of_two()
        .min(4);
    let stack = match variant {
        1 => wanted / 2,
        2 => wanted * 2,
        _ => wanted,
    };
    stack.clamp(1, (height / HACK).min(4)) as u8
}

impl<'a> Shape<'a> {
    pub fn new<T: Scalar>(a: &Csr<T>, segments: &'a Segments, values: Values<'a>, variant: usize) -> Self {
        let mean_width = segments.slots() / (segments.pattern_of.len() * segments.height).max(1);
        let (keeping, slots, stored) = match values {
            Values::Plain => (Keeping::Plain, Vec::new(), mean_width),
            Values::Mirrored(mirror) => {
                let keeping =
                    if mirror == Mirror::Hermitian { Keeping::Hermitian } else { Keeping::Symmetric };
                (
                    keeping,
                    segments.diagonals().into_iter().filter(|&offset| offset >= 0).collect(),
                    mean_width.div_ceil(2),
                )
            }
            Values::Dictionary(dictionary) => {
                let keeping =
                    if dictionary.code_bytes() == 1 { Keeping::Dictionary8 } else { Keeping::Dictionary16 };
                (keeping, segments.diagonals(), 0)
            }
        };
        let codelets: Vec<u32> = segments.codelets().into_iter().map(|(pattern, _)| pattern).collect();
        let segmenting = Segmenting {
            keeping,
            height: segments.height as u16,
            stack: stack::<T>(a.rows(), stored * size_of::<T>(), segments.height, variant),
            one_list: segments.patterns.count() == 1 && segments.order.is_none(),
            generic: codelets.len() < segments.patterns.count(),
            remainder: segments.left_out > 0,
            dot: false,
        };
        Self {
            kernel: Kernel { routine: Routine::Diagonals(segmenting), dtype: T::DTYPE },
            segmenting,
            segments,
            values,
            codelets,
            slots,
        }
    }

    fn list(&self, pattern: u32) -> impl Iterator<Item = Diagonal> {
        let slot = |offset: i32| self.slots.partition_point(|&slot| slot < offset) as i32;
        (0..).zip(self.segments.patterns.get(pattern)).map(move |(k, &offset)| match self.values {
            Values::Plain => [offset, k],
            Values::Mirrored(_) => [offset, slot(offset.abs())],
            Values::Dictionary(_) => [offset, slot(offset)],
        })
    }

    /// Only integers go into the source.
    fn text(&self) -> String {
        let mut text = String::new();
        for (number, &pattern) in self.codelets.iter().enumerate() {
            let list: Vec<_> =
                self.list(pattern).map(|[offset, slot]| format!("D({offset},{slot})")).collect();
            let _ = write!(text, "CODELET({number},{})", list.join(","));
        }
        text
    }

    pub fn function(&self, gpu: &Gpu) -> Result<Function> {
        gpu.function(self.kernel, &self.text())
    }

    /// The offsets whose values a segment stores.
    fn stored(&self, segment: usize) -> &[i32] {
        match self.values {
            Values::Plain => self.segments.offsets_of(segment),
            Values::Mirrored(_) => &self.slots,
            Values::Dictionary(_) => &[],
        }
    }

    /// For each segment, and for the end, how many stored diagonals come before it.
    fn firsts(&self) -> Result<Vec<u32>> {
        let mut total = 0;
        let ends = (0..self.segments.pattern_of.len()).map(|segment| {
            total += self.stored(segment).len();
            u32::try_from(total)
        });
        [Ok(0)]
            .into_iter()
            .chain(ends)
            .collect::<Result<_, _>>()
            .map_err(|_| Error::invalid("the segments have 2^32 or more diagonals"))
    }

    /// Segment after segment, and within each diagonal after diagonal: one stream for memory to follow.
    fn upload_values<T: Scalar>(&self, gpu: &Gpu, a: &Csr<T>, firsts: &[u32]) -> Result<Allocation> {
        let height = self.segments.height;
        gpu.upload_with(firsts[firsts.len() - 1] as usize * height, |start, mut out: &mut [T]| {
            let mut diagonal = start / height;
            let mut segment = firsts.partition_point(|&first| first as usize <= diagonal) - 1;
            while !out.is_empty() {
                let offsets = &self.stored(segment)[diagonal - firsts[segment] as usize..];
                let offsets = &offsets[..offsets.len().min(out.len() / height)];
                let (tile, rest) = out.split_at_mut(offsets.len() * height);
                tile.fill(T::default());
                a.spread(segment * height..(segment + 1) * height, offsets, tile, height);
                (out, diagonal, segment) = (rest, diagonal + offsets.len(), segment + 1);
            }
        })
    }

    fn upload_directory(&self, gpu: &Gpu, firsts: &[u32]) -> Result<Allocation> {
        let Segments { patterns, pattern_of, order, .. } = self.segments;
        gpu.upload_with(
            if self.segmenting.one_list { 0 } else { pattern_of.len() },
            |start, out: &mut [Segment]| {
                for (place, out) in (start..).zip(out) {
                    let number = order.as_ref().map_or(place, |order| order[place] as usize);
                    let list = patterns.span(pattern_of[number]);
                    let codelet = self.codelets.iter().position(|&pattern| pattern == pattern_of[number]);
                    let width = codelet.map_or(list.len() as i32, |codelet| !(codelet as i32));
                    *out = Segment {
                        number: number as u32,
                        first_stored: firsts[number],
                        list: list.start as u32,
                        width,
                    };
                }
            },
        )
    }
}

/// Codes for whole segments. Rows past the last get code 0.
fn upload_codes<Code: Pod + Send>(
    gpu: &Gpu,
    codes: &[u16],
    len: usize,
    narrow: impl Fn(u16) -> Code + Sync,
) -> Result<Allocation> {
    gpu.upload_with(len, |start, out: &mut [Code]| {
        let codes = codes.get(start..).unwrap_or_default();
        let (filled, padding) = out.split_at_mut(out.len().min(codes.len()));
        filled.iter_mut().zip(codes).for_each(|(out, &code)| *out = narrow(code));
        padding.fill(narrow(0));
    })
}

/// The rows of a remainder whose length `keep` accepts.
fn select<T: Scalar>(remainder: &Remainder<T>, keep: impl Fn(usize) -> bool) -> Result<Remainder<T>> {
    let (mut rows, mut row_offsets, mut columns, mut values) = (Vec::new(), vec![0], Vec::new(), Vec::new());
    for (i, &row) in remainder.rows.iter().enumerate() {
        let entries = remainder.entries.row(i);
        if keep(entries.0.len()) {
            rows.push(row);
            columns.extend_from_slice(entries.0);
            values.extend_from_slice(entries.1);
            row_offsets.push(columns.len());
        }
    }
    Ok(Remainder {
        entries: Csr::new(rows.len(), remainder.entries.cols(), row_offsets, columns, values)?,
        rows,
    })
}

/// For each of `count` hacks, which of its rows are listed, and how many listed rows come before them.
fn hacks(listed: &[u32], count: usize) -> Vec<[u32; 2]> {
    let mut hacks = vec![[0; 2]; count];
    for (i, &row) in listed.iter().enumerate().rev() {
        let hack = &mut hacks[row as usize / HACK];
        *hack = [hack[0] | 1 << (row as usize % HACK), i as u32];
    }
    hacks
}

pub(super) struct Diagonals {
    function: Function,
    blocks: usize,
    argument: DiagonalsArgument,
    long_rows: Option<Balanced>,
    summing: Option<Summing>,
    /// What `argument` points to.
    _memory: (Vec<Allocation>, Option<DeviceCsr>),
}

impl Diagonals {
    pub fn new<T: Scalar>(
        gpu: &Gpu,
        a: &Csr<T>,
        segments: &Segments,
        values: Values<'_>,
        variant: usize,
    ) -> Result<Self> {
        let shape = Shape::new(a, segments, values, variant);
        let (firsts, padded_rows) = (shape.firsts()?, segments.pattern_of.len() * segments.height);
        let mut memory = Vec::new();
        let mut keep = |allocation: Allocation| memory.push_mut(allocation).address;

        let width = segments.patterns.all().len() as u32;
        let pitch = if values == Values::Plain { width } else { shape.slots.len() as u32 };
        let mut argument = DiagonalsArgument {
            rows: a.rows() as u32,
            cols: a.cols() as u32,
            width,
            pitch,
            ..Default::default()
        };
        if let Values::Dictionary(dictionary) = values {
            argument.values = keep(gpu.upload_slice(&dictionary.table(a, &shape.slots))?);
            argument.codes = keep(match dictionary.code_bytes() {
                1 => upload_codes(gpu, &dictionary.codes, padded_rows, |code| code as u8)?,
                _ => upload_codes(gpu, &dictionary.codes, padded_rows, |code| code)?,
            });
        } else {
            argument.values = keep(shape.upload_values(gpu, a, &firsts)?);
        }
        argument.segments = keep(shape.upload_directory(gpu, &firsts)?);
        if shape.segmenting.generic {
            let lists: Vec<Diagonal> =
                (0..segments.patterns.count() as u32).flat_map(|pattern| shape.list(pattern)).collect();
            argument.lists = keep(gpu.upload_slice(&lists)?);
        }

        let (mut short_rows, mut long_rows) = (None, None);
        if shape.segmenting.remainder {
            let mut remainder = segments.remainder(a)?;
            if remainder.entries.row_offsets().windows(2).any(|ends| ends[1] - ends[0] > SHORT_REMAINDER) {
                let long = select(&remainder, |entries| entries > SHORT_REMAINDER)?;
                long_rows = Some(Balanced::new(gpu, &long.entries, Some(&long.rows))?);
                remainder = select(&remainder, |entries| entries <= SHORT_REMAINDER)?;
            }
            argument.hacks = keep(gpu.upload_slice(&hacks(&remainder.rows, padded_rows / HACK))?);
            argument.remainder = short_rows.insert(DeviceCsr::new(gpu, &remainder.entries)?).argument();
        }

        let blocks = padded_rows.div_ceil(WORKERS * usize::from(shape.segmenting.stack));
        let with_dot = Kernel::of::<T>(Routine::Diagonals(Segmenting { dot: true, ..shape.segmenting }));
        Ok(Self {
            function: shape.function(gpu)?,
            blocks,
            argument,
            summing: Summing::new(with_dot, shape.text(), blocks).filter(|_| long_rows.is_none()),
            long_rows,
            _memory: (memory, short_rows),
        })
    }
}

impl<T: Scalar> Launch<T> for Diagonals {
    unsafe fn launch(&self, gpu: &Gpu, vectors: Vectors<T>) -> Result<()> {
        // SAFETY: every array covers whole segments, the kernel checks columns against x's length and rows
        // against y's, and the caller vouches for the vectors.
        unsafe {
            gpu.launch_function(self.function, self.blocks, [&self.argument, &vectors, &0u64, &0u64])?;
            let added = Vectors::new(vectors.alpha, vectors.x, T::from_f64(1.0), vectors.y);
            self.long_rows.as_ref().map_or(Ok(()), |rows| rows.launch(gpu, added))
        }
    }

    unsafe fn launch_with_dots(&self, gpu: &Gpu, vectors: Vectors<T>, dots: u64) -> Option<Result<()>> {
        // SAFETY: as above, and the mail has room for each block's sums.
        Some(self.summing.as_ref()?.get(gpu).and_then(|(function, mail)| unsafe {
            gpu.launch_function(function, self.blocks, [&self.argument, &vectors, &dots, &mail])
        }))
    }
}
