//! Hashes a check's inputs. As in Git, files are not read again while their sizes, times and inodes stay the same.

use std::fs::{File, Metadata};
use std::hash::BuildHasher;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use exhibit_cas::{Digest, Store, canonical};
use foldhash::quality::FixedState;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::collect::FileStamp;

/// Two edits this close may leave a file with one time. The coarsest file systems count in steps of two seconds.
const CLOCK_GRAIN: Duration = Duration::from_secs(3);

/// The input files of one check.
pub(super) struct Inputs {
    pub files: Vec<InputFile>,
    /// The patterns that match no file.
    pub unmatched: Vec<String>,
    /// The index of the store that keeps their digests, if those are worth keeping.
    pub index_name: Option<String>,
}

#[derive(Clone)]
pub(super) struct InputFile {
    pub name: String,
    pub tracking: Tracking,
    pub path: PathBuf,
    /// What it had when it was listed.
    pub listed_stamp: Option<Stamp>,
}

impl InputFile {
    /// Inputs are hashed in this order.
    pub(super) fn order(&self) -> (&str, bool, &Path) {
        (&self.name, self.is_tracked_source(), &self.path)
    }

    fn is_tracked_source(&self) -> bool {
        self.tracking == Tracking::Source
    }
}

/// What a file is to Git.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tracking {
    Untracked,
    /// It is tracked, and a check writes it.
    Output,
    /// It is tracked, and no check's output.
    Source,
}

/// A hash of the [`FileStamp`] of a file and, if it is a link that leads somewhere, that of its target.
#[derive(Clone, Copy)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub(super) fn at(path: &Path) -> Option<Self> {
        Self::of(path, &path.symlink_metadata().ok()?)
    }

    /// `None` if the file is so new that a further edit might not show in its stamp.
    pub(super) fn of(path: &Path, metadata: &Metadata) -> Option<Self> {
        let mut stamps = [Some(FileStamp::of(metadata)), None];
        if metadata.is_symlink() {
            stamps[1] = path.metadata().ok().as_ref().map(FileStamp::of);
        }
        let settled_before = SystemTime::now().checked_sub(CLOCK_GRAIN)?;
        for stamp in stamps.iter().flatten() {
            if !stamp.is_from_before(settled_before) {
                return None;
            }
        }
        Some(Self(FixedState::default().hash_one(stamps)))
    }
}

type StampOf = fn(&InputFile) -> Option<Stamp>;

/// Digests of the names, contents and modes of some inputs, at one time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct InputDigests {
    pub all: Digest,
    pub tracked: Digest,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The digests of the files as they are now.
    pub(super) fn hash(&self, store: &Store) -> InputDigests {
        self.hash_unless_known(store, |file| Stamp::at(&file.path))
    }

    /// The digests of files that were listed a moment ago, which spares a second look at each.
    pub(super) fn hash_as_listed(&self, store: &Store) -> InputDigests {
        self.hash_unless_known(store, |file| file.listed_stamp)
    }

    fn hash_unless_known(&self, store: &Store, stamp_of: StampOf) -> InputDigests {
        let Some(index_name) = &self.index_name else {
            return self.read_all();
        };
        // The stamps are taken first, so an edit made while the files are read outdates them.
        let Some(stamps) = self.digest_of_stamps(stamp_of) else {
            return self.read_all();
        };
        let index = store.index_file(index_name);
        if let Some(bytes) = index.read()
            && let Ok(known) = serde_json::from_slice::<KnownInputs>(&bytes)
            && known.stamps == stamps
        {
            return known.digests;
        }

        let digests = self.read_all();
        if let Err(error) = index.write(&canonical::to_vec(&KnownInputs { stamps, digests })) {
            tracing::debug!(%error, "the digests of a check's inputs were not kept");
        }
        digests
    }

    /// One digest of all the files' names and stamps, unless one has no stamp.
    fn digest_of_stamps(&self, stamp_of: StampOf) -> Option<Digest> {
        let stamps: Option<Vec<Stamp>> = self.files.par_iter().map(stamp_of).collect();
        let mut bytes = Vec::new();
        for (file, stamp) in self.files.iter().zip(stamps?) {
            bytes.extend(stamp.0.to_le_bytes());
            bytes.push(file.is_tracked_source().into());
            bytes.extend(file.name.as_bytes());
            bytes.push(0);
        }
        Some(Digest::of(&bytes))
    }

    fn read_all(&self) -> InputDigests {
        let all: Vec<HashedFile> = self.files.par_iter().map(HashedFile::read).collect();
        let mut tracked = Vec::new();
        for (file, hashed) in self.files.iter().zip(&all) {
            if file.is_tracked_source() {
                tracked.push(hashed);
            }
        }
        InputDigests {
            all: Digest::of(&canonical::to_vec_presorted(&all)),
            tracked: Digest::of(&canonical::to_vec_presorted(&tracked)),
        }
    }
}

/// What some inputs hashed to when they had these stamps.
#[derive(Serialize, Deserialize)]
struct KnownInputs {
    stamps: Digest,
    digests: InputDigests,
}

/// A file's name, its content if it can be read, and its target if it is a link. Fingerprints hash
/// this as an array, so it is frozen.
#[derive(Serialize)]
struct HashedFile<'a>(&'a str, Option<HashedContent>, Option<String>);

/// The digest of a file's bytes, and whether it is executable.
#[derive(Serialize)]
struct HashedContent(Digest, bool);

impl<'a> HashedFile<'a> {
    fn read(file: &'a InputFile) -> Self {
        let content = HashedContent::read(&file.path);
        let link_target = match file.path.read_link() {
            Ok(target) => Some(target.to_string_lossy().into_owned()),
            Err(_) => None,
        };
        Self(&file.name, content, link_target)
    }
}

impl HashedContent {
    fn read(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() {
            return None;
        }
        let file = File::open(path).ok()?;
        let digest = Digest::of_reader(file).ok()?;
        Some(Self(digest, is_executable(&metadata)))
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    const OWNER_MAY_EXECUTE: u32 = 0o100;
    metadata.mode() & OWNER_MAY_EXECUTE != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
