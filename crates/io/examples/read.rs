//! Times the reading of a matrix: `read INPUT [OUTPUT]` prints the seconds, and writes what it read.

use std::process::ExitCode;
use std::time::Instant;

use ferrolve_core::{Error, Result, Scalar, c64};
use ferrolve_io::{Source, write_dense, write_sparse};

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let input = arguments.next().ok_or_else(|| Error::invalid("usage: read INPUT [OUTPUT]"))?;
    let start = Instant::now();
    let source = Source::open(input)?;
    source.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    let read = if source.dtype().is_complex() { read::<c64> } else { read::<f64> };
    read(source, start, arguments.next())
}

fn read<T: Scalar>(source: Source, start: Instant, output: Option<String>) -> Result<()> {
    let report = || println!("{}", start.elapsed().as_secs_f64());
    if source.is_sparse() {
        let matrix = source.sparse::<T>()?;
        report();
        output.map_or(Ok(()), |path| write_sparse(path, &matrix))
    } else {
        let matrix = source.dense::<T>()?;
        report();
        output.map_or(Ok(()), |path| write_dense(path, matrix.view()))
    }
}
