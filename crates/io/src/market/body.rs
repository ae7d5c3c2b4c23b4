//! The entries of a Matrix Market file, parsed on all threads, each of which reads its own blocks in turn.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ferrolve_core::{Result, Scalar, c64};
use rayon::prelude::*;

use super::blocks::{Blocks, ROOM_PER_ENTRY, SPARE_ROOM};
use super::header::{Field, Header};
use crate::number::{self, quoted};
use crate::{bad_line, decimal, text};

/// Hands `store` every entry that `parse` makes of a line, in runs and in the file's order.
pub fn read<E: Send>(
    blocks: Blocks,
    header: &Header,
    parse: impl Fn(&mut Cursor<'_>) -> Result<E, String> + Sync,
    store: impl FnMut(&[E]) -> Result<()> + Send,
) -> Result<()> {
    let promised = header.entries;
    let blocks = Mutex::new(blocks);
    let progress = Mutex::new(Progress {
        waiting: BTreeMap::new(),
        next: 0,
        lines: header.lines,
        entries: 0,
        bytes: 0,
        store,
    });
    let numbered = std::iter::from_fn(|| locked(&blocks).next().transpose()).enumerate();
    numbered.par_bridge().try_for_each(|(number, block)| {
        let run = parse_block(block.as_deref().unwrap_or(&[]), usize::MAX, &parse);
        let mut accepted = Vec::new();
        let mut progress = locked(&progress);
        progress.waiting.insert(number, (block, run));
        while let Some(block) = progress.accept_next(promised, &parse)? {
            accepted.push(block);
        }
        drop(progress);
        accepted.into_iter().for_each(|block| locked(&blocks).recycle(block));
        Result::Ok(())
    })?;
    let Progress { lines, entries, .. } = *locked(&progress);
    if entries < promised {
        let cause =
            format!("the file ends after {entries} of the {promised} entries that its header promises");
        return Err(bad_line(lines, cause));
    }
    Ok(())
}

/// A panic on another thread reaches the caller through rayon.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lines, or the cause of a failure to read them, which keeps its place so that its line can be named.
type Block = Result<Vec<u8>, String>;

/// Puts parsed blocks back in the file's order, and counts what those before the `next` one held.
struct Progress<E, S> {
    waiting: BTreeMap<usize, (Block, Run<E>)>,
    next: usize,
    lines: usize,
    entries: usize,
    bytes: u64,
    store: S,
}

impl<E, S: FnMut(&[E]) -> Result<()>> Progress<E, S> {
    /// Checks and stores the next block if it is there, and returns its buffer. No block follows one that fails.
    fn accept_next(
        &mut self,
        promised: usize,
        parse: &impl Fn(&mut Cursor<'_>) -> Result<E, String>,
    ) -> Result<Option<Vec<u8>>> {
        let Some((block, mut run)) = self.waiting.remove(&self.next) else { return Ok(None) };
        let block = block.map_err(|cause| bad_line(self.lines + 1, cause))?;
        if run.entries.len() > promised - self.entries {
            // Only now is it known which entry of the block is the first too many.
            run = parse_block(&block, promised - self.entries, parse);
        }
        self.lines += run.lines;
        self.entries += run.entries.len();
        self.bytes += block.len() as u64;
        if let Some(cause) = run.fault {
            return Err(bad_line(self.lines, cause));
        }
        if self.bytes > SPARE_ROOM + ROOM_PER_ENTRY * self.entries as u64 {
            let cause = format!("over {} MiB of the file are comments or blank", SPARE_ROOM >> 20);
            return Err(bad_line(self.lines, cause));
        }
        (self.store)(&run.entries)?;
        self.next += 1;
        Ok(Some(block))
    }
}

/// The entries of a block, up to the first fault, which is on the last line counted.
struct Run<E> {
    entries: Vec<E>,
    lines: usize,
    fault: Option<String>,
}

fn parse_block<E>(
    block: &[u8],
    room: usize,
    parse: &impl Fn(&mut Cursor<'_>) -> Result<E, String>,
) -> Run<E> {
    // Sized from the first lines, so that a run is seldom moved.
    let sample = &block[..block.len().min(4096)];
    let expected = sample.iter().filter(|&&byte| byte == b'\n').count() * block.len() / sample.len().max(1);
    let mut run = Run { entries: Vec::with_capacity(expected + expected / 8), lines: 0, fault: None };
    let mut cursor = Cursor(block);
    while !cursor.0.is_empty() {
        run.lines += 1;
        if !cursor.at_line_end() {
            let surplus = || Err("there are more entries than the header promises".into());
            let entry = if run.entries.len() < room { (*parse)(&mut cursor) } else { surplus() };
            match entry {
                Ok(entry) if cursor.at_line_end() => run.entries.push(entry),
                Ok(_) => {
                    run.fault = Some(format!("{} follows a complete entry", quoted(first_word(cursor.0))))
                }
                Err(cause) => run.fault = Some(cause),
            }
            if run.fault.is_some() {
                break;
            }
        }
        cursor.0 = cursor.0.strip_prefix(b"\n").unwrap_or_else(|| text::split_line(cursor.0).1);
    }
    run
}

/// The unread rest of a block.
pub struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    /// An index from 1 to `size`, returned from 0.
    #[inline(always)]
    pub fn index(&mut self, what: &str, size: usize) -> Result<u32, String> {
        /// More digits than any index has, and too few to overflow.
        const MOST_DIGITS: usize = 19;
        self.skip_spaces();
        let (mut index, mut len) =
            self.0.first_chunk().map_or((0, 0), |&bytes| decimal::leading_digits(bytes));
        while let Some(digit @ b'0'..=b'9') = self.0.get(len).filter(|_| len < MOST_DIGITS) {
            (index, len) = (index * 10 + u64::from(digit - b'0'), len + 1);
        }
        if (1..=size as u64).contains(&index) && self.take_word(len) {
            return Ok((index - 1) as u32);
        }
        Err(refuse(self.0, what, |word| format!("{} is not a {what} from 1 to {size}", quoted(word))))
    }

    #[inline(always)]
    pub fn value<T: Scalar>(&mut self, field: Field) -> Result<T, String> {
        number::narrow(match field {
            Field::Real => c64::new(self.real("value")?, 0.0),
            Field::Complex => c64::new(self.real("value")?, self.real("imaginary part")?),
            Field::Pattern => c64::ONE,
            Field::PatternWithValues => self.real("value").map(|_| c64::ONE)?,
        })
    }

    #[inline(always)]
    fn real(&mut self, what: &str) -> Result<f64, String> {
        self.skip_spaces();
        match number::prefix(self.0) {
            Some((value, len)) if self.take_word(len) => Ok(value),
            _ => Err(refuse(self.0, what, number::refusal)),
        }
    }

    /// Steps over `len` bytes, if a word ends there.
    #[inline(always)]
    fn take_word(&mut self, len: usize) -> bool {
        let ends = self.0.get(len).is_none_or(u8::is_ascii_whitespace);
        if ends {
            self.0 = &self.0[len..];
        }
        ends
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.0 {
            self.0 = rest;
        }
    }

    /// Whether the line has nothing left but a comment.
    #[inline(always)]
    fn at_line_end(&mut self) -> bool {
        self.skip_spaces();
        matches!(self.0.first(), None | Some(b'\n' | b'\r' | b'%'))
    }
}

fn first_word(text: &[u8]) -> &[u8] {
    text.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

/// Takes the text and not the cursor, which can then stay in registers.
#[cold]
fn refuse(text: &[u8], what: &str, why: impl FnOnce(&[u8]) -> String) -> String {
    match first_word(text) {
        [] => format!("the {what} is missing"),
        word => why(word),
    }
}
