//! A temporary checkout of one commit, made from what the repository has.

use std::fs;
use std::path::{Path, PathBuf};

use exhibit_evidence::GapCode;

use super::{Git, nul_separated};
use crate::collect::name_of;
use crate::{Error, Gap, Result};

const SUBMODULE_MODE: &str = "160000 commit ";
const LFS_POINTER_START: &str = "version https://git-lfs.github.com/spec/";
const MAX_LFS_POINTER_BYTES: u64 = 1024;

/// Where a repository's files are. A submodule's checkout may be absent.
pub(super) struct Source {
    git_directory: PathBuf,
    checkout: PathBuf,
}

impl Source {
    fn lfs_object(&self, id: &str) -> PathBuf {
        self.git_directory
            .join("lfs/objects")
            .join(&id[..2])
            .join(&id[2..4])
            .join(id)
    }
}

impl Git {
    /// Checks `commit` out in the empty `directory`, as a repository that borrows this one's objects. What
    /// this checkout has and the copy cannot have is added to `gaps`.
    pub(crate) fn copy(&self, commit: &str, directory: &Path, gaps: &mut Vec<Gap>) -> Result<Self> {
        self.fetch_absent_objects(commit)?;
        let copy = self.at(directory.canonicalize().map_err(Error::path(directory))?);
        copy.fill(&self.as_source()?, commit, gaps)?;
        Ok(copy)
    }

    /// The file `path` at `commit` or, without one, on the disk. Of a Git LFS pointer it gives the content, if that is here.
    #[doc(hidden)]
    pub fn content(&self, commit: Option<&str>, path: &str) -> Option<Vec<u8>> {
        let on_disk = self.root.join(path);
        let bytes = match (commit, on_disk.read_link()) {
            (Some(commit), _) => self.read(commit, path)?,
            (None, Ok(target)) => target.into_os_string().into_encoded_bytes(),
            (None, Err(_)) => fs::read(on_disk).ok()?,
        };
        if let Some(id) = lfs_pointer_id(&bytes)
            && let Ok(content) = fs::read(self.as_source().ok()?.lfs_object(&id))
        {
            return Some(content);
        }
        Some(bytes)
    }

    pub(super) fn as_source(&self) -> Result<Source> {
        Ok(Source {
            git_directory: self.git_directory()?,
            checkout: self.root.clone(),
        })
    }

    fn at(&self, root: PathBuf) -> Self {
        Self {
            root,
            environment: self.environment.clone(),
        }
    }

    fn git_directory(&self) -> Result<PathBuf> {
        let path = self.ask(&["rev-parse", "--path-format=absolute", "--git-common-dir"]);
        path.map(PathBuf::from)
            .ok_or_else(|| Error::Git("cannot find the repository's objects".into()))
    }

    /// A partial clone fetches what a command reads, and a diff from nothing reads every file in one go.
    pub(super) fn fetch_absent_objects(&self, commit: &str) -> Result<()> {
        let promisors = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        if self.ask(&["config", "--get-regexp", promisors]).is_none() {
            return Ok(());
        }
        let empty_tree = self
            .ask(&["hash-object", "-t", "tree", "--stdin"])
            .unwrap_or_default();
        match self.run(&["diff-tree", "-r", "--shortstat", &empty_tree, commit]) {
            Ok(_) => Ok(()),
            Err(error) => Err(Error::Git(format!(
                "this partial clone lacks files of `{commit}`, and cannot fetch them: {error}"
            ))),
        }
    }

    /// Makes this empty directory a checkout of `commit`.
    fn fill(&self, source: &Source, commit: &str, gaps: &mut Vec<Gap>) -> Result<()> {
        let format = if commit.len() == 64 { "sha256" } else { "sha1" };
        self.run(&[
            "init",
            "--quiet",
            "--template=",
            &format!("--object-format={format}"),
        ])?;
        let own = self.root.join(".git");
        let alternates = own.join("objects/info/alternates");
        let objects = source.git_directory.join("objects");
        fs::write(&alternates, objects.as_os_str().as_encoded_bytes())
            .map_err(Error::path(&alternates))?;
        fs::create_dir(own.join("info")).map_err(Error::path(&own))?;
        // Most repositories have none of these.
        for name in ["shallow", "info/exclude", "info/attributes"] {
            let _ = fs::copy(source.git_directory.join(name), own.join(name));
        }
        self.run(&["checkout", "--quiet", "--detach", commit])?;

        // Git goes on past a file that it cannot read, and still exits with 0.
        if let Some(absent) = self.list_paths(&["ls-files", "-z", "--deleted"])?.first() {
            let name = name_of(absent, &self.root);
            return Err(Error::Git(format!(
                "the copy of `{commit}` lacks `{name}`, since the repository does not have its content"
            )));
        }
        self.fill_large_files(source, gaps)?;
        self.fill_submodules(source, gaps)
    }

    fn fill_submodules(&self, source: &Source, gaps: &mut Vec<Gap>) -> Result<()> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(());
        }
        let tree = self.run(&["ls-tree", "-r", "-z", "HEAD"])?;
        for entry in nul_separated(&tree) {
            let entry = String::from_utf8_lossy(entry);
            let Some((commit, path)) = entry
                .strip_prefix(SUBMODULE_MODE)
                .and_then(|rest| rest.split_once('\t'))
            else {
                continue;
            };
            let checkout = source.checkout.join(path);
            let git_directory = if checkout.join(".git").exists() {
                self.at(checkout.clone()).git_directory()?
            } else if checkout.is_dir() && is_empty(&checkout) {
                // The head's tests run without it too.
                continue;
            } else {
                source.git_directory.join("modules").join(path)
            };
            let inner = Source {
                git_directory,
                checkout,
            };
            if self
                .at(self.root.join(path))
                .fill(&inner, commit, gaps)
                .is_err()
            {
                let message = format!(
                    "the copy of the base lacks the submodule `{path}`; fetch its commit `{commit}` into that submodule"
                );
                gaps.push(Gap::of(GapCode::IncompleteCopy, message));
            }
        }
        Ok(())
    }

    /// Puts the content of each Git LFS file in the place of its pointer.
    pub(super) fn fill_large_files(&self, source: &Source, gaps: &mut Vec<Gap>) -> Result<()> {
        let mut filled = Vec::new();
        for path in self.list_paths(&["ls-files", "-z", ":(attr:filter=lfs)"])? {
            let Some(id) = lfs_object_id(&path) else {
                continue;
            };
            let name = name_of(&path, &self.root);
            if let Ok(mut content) = fs::File::open(source.lfs_object(&id)) {
                let mut file = fs::File::create(&path).map_err(Error::path(&path))?;
                std::io::copy(&mut content, &mut file).map_err(Error::path(&path))?;
                filled.push(name);
            } else if lfs_object_id(&source.checkout.join(&name)).is_none() {
                let message = format!(
                    "the copy of the base has only a pointer for `{name}`; run `git lfs fetch` for the base"
                );
                gaps.push(Gap::of(GapCode::IncompleteCopy, message));
            }
        }
        // Without the filter, Git would take the content for an edit.
        for names in filled.chunks(100) {
            let mut arguments = vec!["update-index", "--assume-unchanged", "--"];
            arguments.extend(names.iter().map(String::as_str));
            self.run(&arguments)?;
        }
        Ok(())
    }

    /// The entries of `git status`, with each ignored or untracked folder as one.
    pub(crate) fn additions(&self) -> Result<Vec<String>> {
        let status = self.run(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored=matching",
        ])?;
        let entries = nul_separated(&status);
        Ok(entries
            .map(|entry| String::from_utf8_lossy(entry).into_owned())
            .collect())
    }
}

fn is_empty(directory: &Path) -> bool {
    fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_none())
}

/// The hash that the file at `path` points to, if it is a pointer.
fn lfs_object_id(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_LFS_POINTER_BYTES {
        return None;
    }
    lfs_pointer_id(&fs::read(path).ok()?)
}

fn lfs_pointer_id(bytes: &[u8]) -> Option<String> {
    let fields = str::from_utf8(bytes.strip_prefix(LFS_POINTER_START.as_bytes())?).ok()?;
    let id = fields
        .lines()
        .find_map(|line| line.strip_prefix("oid sha256:"))?;
    let is_hash = id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| id.to_owned())
}
