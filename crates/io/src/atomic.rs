//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A temporary file beside its target, which vanishes unless it is committed.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<Self> {
        // Renaming onto a symbolic link would replace the link, not the file that it names.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let existing = match fs::metadata(&target) {
            Ok(old) if !old.is_file() => return Err(io::Error::other("this exists, and is not a file")),
            Ok(old) if old.permissions().readonly() => return Err(io::Error::other("the file is read-only")),
            Ok(old) => Some(old.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let folder = target.parent().unwrap_or(&target);
        // Opened by hand, because `tempfile` would make the file private instead of following the umask.
        let file = tempfile::Builder::new()
            .prefix(".ferrolve-")
            .make_in(folder, |name| File::create_new(name))
            .map_err(|error| io::Error::other(format!("cannot write in {}: {error}", folder.display())))?;
        if let Some(permissions) = existing {
            file.as_file().set_permissions(permissions)?;
        }
        Ok(Self { file, target })
    }

    /// Fills the file, and only then gives it the target's name.
    pub fn commit(self, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 20, self.file.as_file());
        fill(&mut out)?;
        // Without this a crash could leave the new name on a file whose contents never reached the disk.
        out.into_inner()?.sync_all()?;
        self.file.persist(&self.target)?;
        Ok(())
    }
}
