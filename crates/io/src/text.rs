//! What the text formats share: decoding, lines, and formatting on all threads.

use std::io::{self, Read, Write};
use std::ops::Range;

use rayon::prelude::*;

/// The bytes of a text file, less its byte-order mark, and as UTF-8 if that mark said otherwise.
pub fn decoded(file: impl Read + Send) -> impl Read + Send {
    encoding_rs_io::DecodeReaderBytes::new(file)
}

/// The first line of `text`, and what follows its LF, CRLF or CR.
#[inline]
pub fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    let (line, rest) = text.split_at(text.iter().position(is_line_end).unwrap_or(text.len()));
    (line, rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or(rest))
}

#[inline]
pub fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Appends a run of items to a buffer.
type FormatRun<'a> = dyn Fn(Range<usize>, &mut Vec<u8>) -> io::Result<()> + Sync + 'a;

/// Writes the items `0..count` in order, formatting them on all threads.
pub fn write_parallel(out: &mut dyn Write, count: usize, format: &FormatRun<'_>) -> io::Result<()> {
    const RUN: usize = 1 << 14;
    let mut buffers = vec![Vec::new(); 4 * rayon::current_num_threads()];
    for first in (0..count).step_by(RUN * buffers.len()) {
        buffers.par_iter_mut().enumerate().try_for_each(|(run, buffer)| {
            let start = count.min(first + run * RUN);
            buffer.clear();
            format(start..count.min(start + RUN), buffer)
        })?;
        buffers.iter().try_for_each(|buffer| out.write_all(buffer))?;
    }
    Ok(())
}
