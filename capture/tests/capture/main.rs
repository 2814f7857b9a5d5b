//! Evidence as it really comes.

mod config;
mod files;
mod formats;
mod fuzz;
mod privacy;
mod public;

use exhibit_capture::{Evidence, Options, Original, Run, record};
use exhibit_cas::{Objects, Store};

/// A folder of files and a store, both temporary.
struct Scene {
    directory: tempfile::TempDir,
    store: Store,
}

impl Scene {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let scene = Self {
            store: Store::open(&directory.path().join("store")).unwrap(),
            directory,
        };
        std::fs::create_dir(scene.path("")).unwrap();
        for (name, bytes) in files {
            std::fs::create_dir_all(scene.path(name).parent().unwrap())
                .and_then(|()| std::fs::write(scene.path(name), bytes))
                .unwrap();
        }
        scene
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.directory.path().join("out").join(name)
    }

    fn record_with(&self, options: &Options) -> exhibit_capture::Result<Run> {
        record(&self.store, &[self.path("")], options)
    }

    fn record(&self) -> Run {
        self.record_with(&Options::default()).unwrap()
    }

    fn text(&self, original: &Original) -> String {
        String::from_utf8_lossy(&self.store.read(&original.content_hash).unwrap()).into_owned()
    }
}

fn read(name: &str, report: impl AsRef<[u8]>) -> Run {
    Scene::new(&[(name, report.as_ref())]).record()
}

/// Each case as `status label`.
fn cases(run: &Run) -> Vec<String> {
    run.evidence
        .cases
        .iter()
        .map(|case| format!("{} {}", case.status, case.label()))
        .collect()
}

fn gaps(Evidence { gaps, .. }: &Evidence) -> Vec<&str> {
    gaps.iter().map(|gap| gap.code.as_str()).collect()
}

fn roles(run: &Run) -> Vec<String> {
    run.evidence
        .originals
        .iter()
        .map(|original| format!("{} {}", original.role, original.path))
        .collect()
}
