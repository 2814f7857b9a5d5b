//! Temporary files to record, and short forms of a run to compare.

use std::fs;
use std::path::PathBuf;

use exhibit_capture::{Options, Original, Result, Run, record};
use exhibit_cas::{Objects, Store};
use tempfile::TempDir;

/// A folder of files and a store, both temporary.
pub(crate) struct Scene {
    pub directory: TempDir,
    pub store: Store,
}

impl Scene {
    pub(crate) fn new(files: &[(&str, &[u8])]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(&directory.path().join("store")).unwrap();
        let scene = Self { directory, store };
        fs::create_dir(scene.folder()).unwrap();
        for (name, bytes) in files {
            scene.write(name, bytes);
        }
        scene
    }

    /// The folder that is recorded.
    pub(crate) fn folder(&self) -> PathBuf {
        self.directory.path().join("out")
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(crate) fn record_with(&self, options: &Options) -> Result<Run> {
        record(&self.store, &[self.folder()], options)
    }

    pub(crate) fn record(&self) -> Run {
        self.record_with(&Options::default()).unwrap()
    }

    pub(crate) fn stored_text(&self, original: &Original) -> String {
        let bytes = self.store.read(&original.content_hash).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Records a folder that holds only this file.
pub(crate) fn record_file(name: &str, content: impl AsRef<[u8]>) -> Run {
    Scene::new(&[(name, content.as_ref())]).record()
}

/// Each case as `status label`.
pub(crate) fn cases(run: &Run) -> Vec<String> {
    let cases = run.evidence.cases.iter();
    cases
        .map(|case| format!("{} {}", case.status, case.label()))
        .collect()
}

/// Each gap's code.
pub(crate) fn gaps(run: &Run) -> Vec<&str> {
    let gaps = run.evidence.gaps.iter();
    gaps.map(|gap| gap.code.as_str()).collect()
}

/// Each original as `role path`.
pub(crate) fn roles(run: &Run) -> Vec<String> {
    let originals = run.evidence.originals.iter();
    originals
        .map(|original| format!("{} {}", original.role, original.path))
        .collect()
}

#[track_caller]
pub(crate) fn assert_no_gaps(run: &Run) {
    assert_eq!(run.evidence.gaps, []);
}
