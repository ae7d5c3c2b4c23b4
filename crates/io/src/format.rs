//! Which format a file name stands for.

use std::path::Path;

use ferrolve_core::Result;

use crate::bad;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Market {
        gzip: bool,
    },
    Npy,
    Npz,
    /// The delimiter is the one to write; reading finds it in the file.
    Table {
        delimiter: char,
    },
}

const EXTENSIONS: [(&str, Format); 9] = [
    (".mtx", Format::Market { gzip: false }),
    (".mtx.gz", Format::Market { gzip: true }),
    (".mm", Format::Market { gzip: false }),
    (".mm.gz", Format::Market { gzip: true }),
    (".npy", Format::Npy),
    (".npz", Format::Npz),
    (".csv", Format::Table { delimiter: ',' }),
    (".tsv", Format::Table { delimiter: '\t' }),
    (".txt", Format::Table { delimiter: ' ' }),
];

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().to_ascii_lowercase();
        EXTENSIONS.iter().find(|known| name.ends_with(known.0)).map(|known| known.1).ok_or_else(|| {
            let known = EXTENSIONS.map(|known| known.0).join(", ");
            bad(format_args!("the extension names no known format; use one of {known}"))
        })
    }
}
