//! The files that one command writes.

use std::path::{self, Path};

use ferrolve::io;

use crate::failure::{Failure, Result};

/// Refuses a matrix file that could not be written, or that is named for two results.
pub fn check<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let mut taken = Vec::new();
    for path in paths {
        io::check_output(path)?;
        let place = path::absolute(path).unwrap_or_else(|_| path.into());
        if taken.contains(&place) {
            return Err(Failure::invalid(format!(
                "{}: this file is named for two results, and can hold only one",
                path.display()
            )));
        }
        taken.push(place);
    }
    Ok(())
}
