//! The profile file: where it is, reading it without trusting it, and adding to it.

pub(crate) mod blocks;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use ferrolve_core::kernels::Hardware;
use ferrolve_cuda::Gpu;
use ferrolve_sparse::Tuned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::blocks::Blocks;
use crate::{Error, ErrorKind, Result};

/// The key that marks a profile, and holds its version. Adding keys needs no new version.
const MARK: &str = "ferrolve_profile";
const VERSION: u64 = 1;
/// No profile is near this size, so a larger file is something else.
const MOST_BYTES: u64 = 16 << 20;

/// The whole file. Keys that this release does not know are kept, here and in each device's entry.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Document {
    ferrolve_profile: u64,
    devices: BTreeMap<String, Entry>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Entry {
    /// Tuning only the CPU, or only a GPU, is no reason to warn the other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gpu: Option<bool>,
    #[serde(default)]
    sparse: Arc<Tuned>,
    #[serde(default, skip_serializing_if = "Blocks::is_empty")]
    dense: Blocks,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// Why a file that exists cannot be used.
#[derive(Debug)]
enum Fault {
    Unreadable(io::Error),
    Damaged(String),
    Alien,
    Newer(u64),
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => write!(f, "cannot be read ({error})"),
            Self::Damaged(how) => write!(f, "is damaged ({how})"),
            Self::Alien => write!(f, "is not a Ferrolve profile"),
            Self::Newer(version) => {
                write!(f, "has version {version}, and this release reads up to {VERSION}")
            }
        }
    }
}

/// An absent file is an empty profile.
fn read(path: &Path) -> Result<Document, Fault> {
    let mut bytes = Vec::new();
    match fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Document::default()),
        outcome => outcome.map_err(Fault::Unreadable)?,
    };
    let damaged = |error: serde_json::Error| Fault::Damaged(error.to_string());
    // Tuning replaces a damaged profile, so a file that shows no sign of being one must not pass for that.
    if !bytes.is_empty() && !String::from_utf8_lossy(&bytes).contains(MARK) {
        return Err(Fault::Alien);
    }
    let json: Value = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map_err(damaged)?;
    let document: Document = match json.get(MARK).ok_or(Fault::Alien)?.as_u64() {
        Some(version) if version > VERSION => return Err(Fault::Newer(version)),
        _ => serde_json::from_value(json).map_err(damaged)?,
    };
    if document.devices.values().all(|entry| entry.sparse.is_plausible() && entry.dense.is_plausible()) {
        Ok(document)
    } else {
        Err(Fault::Damaged("a correction or a block size is out of range".into()))
    }
}

/// What [tuning](crate::tuning::Tuner) has measured, for each kind of device, as it was when the file was read.
///
/// A profile affects speed and rounding, and nothing else. One that is damaged, too new or from other
/// hardware gives a warning in each report, and the defaults. Clones are cheap.
///
/// ```
/// use ferrolve::{Device, tuning::Profile};
///
/// let status = Profile::open("no/such/profile.json").status(&Device::cpu());
/// assert!(!status.is_tuned && status.warning.is_none());
/// ```
#[derive(Clone, Debug)]
pub struct Profile {
    path: Option<PathBuf>,
    contents: Arc<Result<Document, Fault>>,
}

fn users() -> MutexGuard<'static, Option<Profile>> {
    static USERS: Mutex<Option<Profile>> = Mutex::new(None);
    USERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Where the user's profile is kept, if anywhere.
pub(crate) fn user_path() -> Option<PathBuf> {
    match env::var_os("FERROLVE_PROFILE") {
        Some(path) => (!path.is_empty()).then(|| path.into()),
        None => Some(directories::ProjectDirs::from("", "", "ferrolve")?.config_dir().join("profile.json")),
    }
}

impl Profile {
    /// The user's: `ferrolve/profile.json` in their configuration folder, or the file that
    /// `FERROLVE_PROFILE` names, or none if that is empty. A process reads it once, and again after tuning.
    pub fn user() -> Self {
        users().get_or_insert_with(|| user_path().map_or_else(Self::empty, Self::open)).clone()
    }

    /// Reads a file. One that does not exist counts as empty.
    pub fn open(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { contents: Arc::new(read(&path)), path: Some(path) }
    }

    /// No measurements, so that the choice rests on what Ferrolve ships.
    pub fn empty() -> Self {
        Self { path: None, contents: Arc::new(Ok(Document::default())) }
    }

    /// The file that it is kept in, whether or not that exists.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The dense block sizes of a GPU, if it has been tuned.
    pub(crate) fn blocks(&self, gpu: &Gpu) -> Option<&Blocks> {
        Some(&self.contents.as_ref().as_ref().ok()?.devices.get(&gpu.properties().name)?.dense)
    }

    /// The measurements of some hardware; or the defaults, with a warning if a file was of no use.
    pub(crate) fn entry(&self, hardware: &Hardware) -> (Arc<Tuned>, Option<String>) {
        let (fault, remedy) = match &*self.contents {
            Ok(document) => match document.devices.get(&hardware.name) {
                Some(entry) => return (Arc::clone(&entry.sparse), None),
                None if document.devices.values().all(|entry| entry.gpu == Some(!hardware.is_gpu)) => {
                    return Default::default();
                }
                None => (format!("was made on other hardware than {}", hardware.name), "run `ferrolve tune`"),
            },
            Err(fault @ Fault::Damaged(_)) => (fault.to_string(), "run `ferrolve tune`"),
            Err(fault) => (fault.to_string(), ANOTHER_FILE),
        };
        let path = self.path().unwrap_or(Path::new("")).display();
        (Arc::default(), Some(format!("the profile {path} {fault}, so the defaults are used; {remedy}")))
    }
}

const ANOTHER_FILE: &str = "remove it, or name another file in FERROLVE_PROFILE";

/// What is to be kept. A damaged profile starts afresh, but a file that may be of use is not ours to replace.
fn to_keep(path: &Path) -> Result<Document> {
    read(path).or_else(|fault| match fault {
        Fault::Damaged(_) => Ok(Document::default()),
        _ => Err(Error::new(ErrorKind::File, format!("{} {fault}; {ANOTHER_FILE}", path.display()))),
    })
}

/// Makes the profile's folder, and checks that findings could be added.
pub(crate) fn prepare(path: &Path) -> Result<()> {
    to_keep(path)?;
    // A folder that cannot be made is reported by the check.
    let _ = path.parent().map(fs::create_dir_all);
    ferrolve_io::check_bytes_output(path)
}

/// Adds findings, by the name of the hardware and whether it is a GPU, to what the file holds by now, and replaces it in one step.
pub(crate) fn add(path: &Path, findings: BTreeMap<(String, bool), (Tuned, Blocks)>) -> Result<Profile> {
    let mut document = Document { ferrolve_profile: VERSION, ..to_keep(path)? };
    for ((hardware, is_gpu), (sparse, dense)) in findings {
        let entry = document.devices.entry(hardware).or_default();
        entry.gpu = Some(is_gpu);
        Arc::make_mut(&mut entry.sparse).absorb(sparse);
        if !dense.is_empty() {
            entry.dense = dense;
        }
    }
    if let (Err(Fault::Damaged(_)), Ok(bytes)) = (read(path), fs::read(path)) {
        ferrolve_io::write_bytes(path.with_added_extension("damaged"), bytes)?;
    }
    let text = serde_json::to_string_pretty(&document).expect("every key is a string");
    ferrolve_io::write_bytes(path, text + "\n")?;
    let profile = Profile::open(path);
    users().take_if(|cached| cached.path == profile.path);
    Ok(profile)
}
