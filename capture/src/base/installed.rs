//! Keeps what a package manager installed in a copy, for the next base that has the same lock file.
//!
//! Only `node_modules` is kept, as it is before any build or test, and each copy gets files of its own.
//! An installation that leaves anything else behind is done afresh each time, since that may come from
//! the commit's sources.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use exhibit_cas::{Digest, NewFile, Store, canonical};
use regex::Regex;
use serde_json::Value;

use crate::collect::name_of;
use crate::{Git, tools};

const FOLDER: &str = "prepared";

const LOCK_FILES: [&str; 4] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
];
const SETTINGS_FILES: [&str; 5] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "pnpm-workspace.yaml",
    ".pnpmfile.cjs",
];

/// What installing reads of a `package.json`.
const MANIFEST_FIELDS: &str = "/name /bin /workspaces /packageManager /pnpm /overrides /resolutions /dependencies \
    /devDependencies /optionalDependencies /peerDependencies /scripts/preinstall /scripts/install /scripts/postinstall /scripts/prepare";

/// How the names start that package managers themselves put in `node_modules`, beside packages.
const OWN_ENTRIES: [&str; 6] = [
    ".bin",
    ".package-lock.json",
    ".package-map.json",
    ".pnpm",
    ".modules.yaml",
    ".yarn-",
];

/// A line for the shell that installs packages. Its groups are all up to that, and what comes after.
static INSTALLING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^((?:.*?[;&]\s*)?(?:p?npm (?:ci|install|i)|yarn(?: install)?)(?: +--[\w=-]+)*)\s*(?:&&\s*(.+))?$")
        .expect("the pattern is valid")
});

/// A `setup` command that installs packages, and may then do more.
pub(crate) struct Installation<'a> {
    /// What installs.
    pub command: Vec<OsString>,
    /// What follows, such as a build. It runs in every copy.
    pub afterwards: Option<Vec<OsString>>,
    copy: &'a Git,
    archive: PathBuf,
    budget_bytes: u64,
    /// What the copy had beyond its commit before.
    earlier_additions: Vec<String>,
}

impl<'a> Installation<'a> {
    /// `None` unless `setup`, run in `directory` with the `declared` variables, installs by a lock file.
    pub(crate) fn of(
        setup: &[OsString],
        directory: &Path,
        declared: &BTreeMap<String, String>,
        copy: &'a Git,
        store: &Store,
    ) -> Option<Self> {
        let (command, afterwards) = split(setup)?;
        let earlier_additions = copy.additions().ok()?;
        let budget_bytes = store.options().prepared_bytes;
        if budget_bytes == 0
            || earlier_additions
                .iter()
                .any(|entry| modules_folder(entry).is_some())
        {
            return None;
        }
        let words: Vec<String> = command
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let node = tools::versions(&words, directory, declared, &[]);
        let key = canonical::digest(&(
            words,
            directory.to_string_lossy(),
            declared,
            node,
            recipe(copy)?,
        ));
        Some(Self {
            command,
            afterwards,
            copy,
            archive: store.path().join(FOLDER).join(format!("{}.tar", key.hex())),
            budget_bytes,
            earlier_additions,
        })
    }

    /// Unpacks an earlier installation in the copy, and returns whether there was one.
    pub(crate) fn restore(&self) -> bool {
        let Ok(file) = File::open(&self.archive) else {
            return false;
        };
        let _ = file.set_modified(SystemTime::now());
        let unpacked = tar::Archive::new(BufReader::new(file)).unpack(self.copy.root());
        if let Err(error) = &unpacked {
            tracing::warn!(%error, "the kept dependencies are damaged, and are installed again");
            let _ = fs::remove_file(&self.archive);
            for folder in self.installed_folders().unwrap_or_default() {
                let _ = fs::remove_dir_all(self.copy.root().join(folder));
            }
        }
        unpacked.is_ok()
    }

    /// Keeps what has just been installed. Failing to costs only time.
    pub(crate) fn keep(&self) {
        let Some(folders) = self.installed_folders() else {
            return;
        };
        if let Err(error) = self.write_archive(&folders) {
            tracing::warn!(%error, "the installed dependencies could not be kept");
        }
        if let Some(folder) = self.archive.parent() {
            evict(folder, self.budget_bytes);
        }
    }

    /// The `node_modules` folders, unless installing made anything else.
    fn installed_folders(&self) -> Option<Vec<String>> {
        let mut folders = Vec::new();
        for entry in self.copy.additions().ok()? {
            // Husky installs Git hooks, which no check needs.
            if self.earlier_additions.contains(&entry) || entry.contains(".husky/") {
                continue;
            }
            let folder = modules_folder(&entry)?;
            if has_generated_files(&self.copy.root().join(folder)) {
                return None;
            }
            folders.push(folder.to_owned());
        }
        Some(folders)
    }

    fn write_archive(&self, folders: &[String]) -> io::Result<()> {
        let mut file = NewFile::create(&self.archive, 0o600).map_err(io::Error::other)?;
        let mut archive = tar::Builder::new(BufWriter::new(&mut file));
        archive.follow_symlinks(false);
        for folder in folders {
            archive.append_dir_all(folder, self.copy.root().join(folder))?;
        }
        archive
            .into_inner()?
            .into_inner()
            .map_err(io::IntoInnerError::into_error)?;
        file.finish().map_err(io::Error::other)
    }
}

/// The part of `setup` that installs, and the rest.
fn split(setup: &[OsString]) -> Option<(Vec<OsString>, Option<Vec<OsString>>)> {
    let words: Vec<&str> = setup
        .iter()
        .map(|word| word.to_str())
        .collect::<Option<_>>()?;
    let [shell, flag @ ("-c" | "/C"), line] = words[..] else {
        let is_plain = INSTALLING.captures(&words.join(" "))?.get(2).is_none();
        return is_plain.then(|| (setup.to_vec(), None));
    };
    let parts = INSTALLING.captures(line.trim())?;
    let in_shell = |line: &str| vec![shell.into(), flag.into(), line.into()];
    let Some(rest) = parts.get(2) else {
        return Some((setup.to_vec(), None));
    };
    // The rest runs in another shell, so the first part must leave nothing in its own.
    let keeps_state = ["cd ", "export ", ". ", "source ", "(", "{", "||"]
        .iter()
        .any(|sign| parts[1].contains(sign));
    if keeps_state {
        return None;
    }
    Some((in_shell(&parts[1]), Some(in_shell(rest.as_str()))))
}

/// The folder in an entry of `git status`, if that is a new `node_modules`.
fn modules_folder(entry: &str) -> Option<&str> {
    let path = entry
        .strip_prefix("!! ")
        .or(entry.strip_prefix("?? "))?
        .strip_suffix('/')?;
    Path::new(path).ends_with("node_modules").then_some(path)
}

/// Whether a script has written there, as Prisma writes `.prisma` from the project's schema.
fn has_generated_files(modules: &Path) -> bool {
    fs::read_dir(modules)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_package = name.starts_with('@')
                || entry.path().is_symlink()
                || entry.path().join("package.json").exists();
            let is_own = OWN_ENTRIES.iter().any(|own| name.starts_with(own));
            !is_own && (name.starts_with('.') || !is_package)
        })
}

/// The digest of each file that decides what is installed. `None` if no lock file does.
fn recipe(copy: &Git) -> Option<BTreeMap<String, Digest>> {
    let mut digests = BTreeMap::new();
    let mut is_locked = false;
    for path in copy.tracked().ok()? {
        let name = name_of(&path, copy.root());
        let file_name = name.rsplit('/').next().unwrap_or_default();
        let digest = if file_name == "package.json" {
            // A fixture's may not be JSON at all.
            let manifest: Value =
                serde_json::from_slice(&fs::read(&path).ok()?).unwrap_or_default();
            let fields: Vec<_> = MANIFEST_FIELDS
                .split_whitespace()
                .map(|field| manifest.pointer(field))
                .collect();
            canonical::digest(&fields)
        } else if LOCK_FILES.contains(&file_name) {
            let lock = fs::read_to_string(&path).ok()?;
            // npm links a local package. The others copy it, so its source would be kept.
            if !file_name.ends_with(".json") && lock.contains("@file:") {
                return None;
            }
            is_locked = true;
            Digest::of(lock.as_bytes())
        } else if SETTINGS_FILES.contains(&file_name)
            || file_name.ends_with(".patch")
            || file_name.ends_with(".prisma")
        {
            Digest::of(&fs::read(&path).ok()?)
        } else {
            continue;
        };
        digests.insert(name, digest);
    }
    is_locked.then_some(digests)
}

/// Removes the least recently used archives, until the rest fit the budget.
fn evict(folder: &Path, budget_bytes: u64) {
    let mut archives = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "tar")
            && let Ok(metadata) = entry.metadata()
        {
            archives.push((
                Reverse(metadata.modified().ok()),
                metadata.len(),
                entry.path(),
            ));
        }
    }
    archives.sort();
    let mut room = budget_bytes;
    for (_, size_bytes, path) in archives {
        match room.checked_sub(size_bytes) {
            Some(left) => room = left,
            None => drop(fs::remove_file(path)),
        }
    }
}
