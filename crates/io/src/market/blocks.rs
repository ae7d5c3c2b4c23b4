//! A text file, gzipped or not, as a stream of blocks of whole lines.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use ferrolve_core::Result;
use flate2::bufread::MultiGzDecoder;

use crate::{bad, text};

/// Small enough to stay in cache from reading to parsing, and the longest that a line may be.
const BLOCK: usize = 256 << 10;

/// The room for comments and blank lines. With [`ROOM_PER_ENTRY`] it ends a stream that holds nothing else.
pub const SPARE_ROOM: u64 = 64 << 20;
/// The format's own limit on a line.
pub const ROOM_PER_ENTRY: u64 = 1024;

pub struct Blocks {
    stream: Box<dyn Read + Send>,
    gzip: bool,
    /// Text that has been read and belongs to the next block.
    pending: Vec<u8>,
    /// Buffers to use again: fresh ones cost a page fault for every 4 KiB.
    spare: Vec<Vec<u8>>,
}

impl Blocks {
    pub fn new(file: File) -> Result<Self> {
        let mut file = BufReader::with_capacity(32 << 10, file);
        // Browsers unpack a download and keep its name, so the contents decide.
        let gzip = file.fill_buf().map_err(bad)?.starts_with(&[0x1f, 0x8b]);
        let bytes: Box<dyn Read + Send> =
            if gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        Ok(Self { stream: Box::new(text::decoded(bytes)), gzip, pending: Vec::new(), spare: Vec::new() })
    }

    /// The most text that a file of `len` bytes can hold. Deflate expands at most 1032 times.
    pub fn most_text_in(&self, len: u64) -> u64 {
        len.saturating_mul(if self.gzip { 1032 } else { 1 })
    }

    /// The next lines, or nothing at the end of the file. The error is a cause, without a line number.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>, String> {
        let mut block = self.spare.pop().unwrap_or_else(|| Vec::with_capacity(BLOCK));
        block.clear();
        block.append(&mut self.pending);
        let wanted = BLOCK - block.len();
        self.stream.by_ref().take(wanted as u64).read_to_end(&mut block).map_err(|error| {
            if self.gzip {
                format!("the gzip data is damaged or cut short ({error})")
            } else {
                error.to_string()
            }
        })?;
        if block.len() == BLOCK {
            // A CR at the very end may be half of a CRLF.
            let certain = block.strip_suffix(b"\r").unwrap_or(&block);
            let end = certain.iter().rposition(text::is_line_end);
            let end = end.ok_or_else(|| format!("the line is longer than {} KiB", BLOCK >> 10))?;
            self.pending.extend(block.drain(end + 1..));
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    }

    pub fn recycle(&mut self, block: Vec<u8>) {
        self.spare.push(block);
    }

    /// Returns the unused end of the last block to the stream.
    pub fn put_back(&mut self, lines: &[u8]) {
        self.pending.splice(..0, lines.iter().copied());
    }
}
