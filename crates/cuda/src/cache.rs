//! Cubins on disk, so that a kernel is compiled once per machine.
//!
//! A file is named by the hash of all that went into it, starts with the hash of its cubin, and
//! appears by rename. A cache that is missing, read-only or damaged therefore only costs time.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use ferrolve_core::Result;
use sha2::{Digest, Sha256};

use crate::catalog::{Kernel, Target};
use crate::nvrtc::Nvrtc;
use crate::sources::SOURCES;

/// Where compiled kernels are kept: `FERROLVE_CACHE`, or the user's cache folder.
pub fn cache_folder() -> Option<PathBuf> {
    let standard = || Some(directories::ProjectDirs::from("", "", "ferrolve")?.cache_dir().join("kernels"));
    env::var_os("FERROLVE_CACHE").map(PathBuf::from).or_else(standard)
}

/// The machine code of a kernel, from the cache in `folder` if it is there.
pub fn cubin(kernel: Kernel, codelets: &str, target: Target, folder: Option<&Path>) -> Result<Vec<u8>> {
    let nvrtc = Nvrtc::get()?;
    let mut key =
        Sha256::new_with_prefix(format!("{:?} {:?}", nvrtc.version, kernel.options(target, codelets)));
    SOURCES.iter().for_each(|(_, text)| key.update(text));
    let path = folder.map(|folder| folder.join(format!("{}-{:.32x}", kernel.name(), key.finalize())));
    if let Some(cubin) = path.as_deref().and_then(read) {
        return Ok(cubin);
    }
    let cubin = nvrtc.compile(kernel, codelets, target)?.cubin;
    if let Some((folder, path)) = folder.zip(path) {
        let _ = write(folder, &path, &cubin);
    }
    Ok(cubin)
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(path).ok()?;
    let (checksum, cubin) = bytes.split_at_checked(Sha256::output_size())?;
    (Sha256::digest(cubin)[..] == *checksum).then(|| cubin.to_vec())
}

fn write(folder: &Path, path: &Path, cubin: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&Sha256::digest(cubin))?;
    file.write_all(cubin)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use ferrolve_core::Dtype;
    use ferrolve_testkit::needs;

    use super::*;
    use crate::catalog::Routine;

    #[test]
    fn a_cache_is_used_and_a_damaged_or_unwritable_one_is_survived() {
        let Some(_) = needs::present("nvrtc", Nvrtc::get()) else { return };
        let folder = tempfile::tempdir().unwrap();
        let target = Target { capability: (8, 0), portable: true };
        let get = |folder: &Path| {
            cubin(Kernel { routine: Routine::Prepare, dtype: Dtype::F32 }, "", target, Some(folder)).unwrap()
        };

        let fresh = get(folder.path());
        let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        assert_eq!(read(&file).unwrap(), fresh);

        write(folder.path(), &file, b"stand-in").unwrap();
        assert_eq!(get(folder.path()), b"stand-in");

        fs::write(&file, &fs::read(&file).unwrap()[..35]).unwrap();
        assert_eq!(get(folder.path()), fresh);
        assert_eq!(read(&file).unwrap(), fresh);

        assert_eq!(get(&file.join("not a folder")), fresh);
    }
}
