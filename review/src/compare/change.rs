//! What the repository shows of a change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use exhibit_capture::{Config, FileEdit, Git, Project, SourceKind, SourcePatterns, is_code};
use exhibit_cas::Store;
use exhibit_evidence::text;
use foldhash::HashSet;
use rayon::prelude::*;

use crate::Result;
use crate::line_map::{HeadSource, LineMap, Linted};
use crate::publication::{Manifest, Publication};
use crate::sides::{Side, Sides};
use crate::source::{SourceDocument, SourceFile, titles};

/// What a head with uncommitted changes is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Head {
    /// The checkout, as it is now.
    Checkout,
    /// Runs that were made at some other time, of files that are gone.
    Recorded,
}

/// Two commits that the repository has.
pub(super) struct Change<'a> {
    pub git: &'a Git,
    pub commits: Sides<String>,
    /// Whether the head is the files on the disk, which differ from its commit.
    pub is_uncommitted: bool,
    pub configs: Sides<Config>,
    /// Whether the base has an `exhibit.toml` that can be read.
    pub has_base_config: bool,
    /// The files that differ, if Git has the very ones that each side tested.
    pub source: Option<SourceDocument>,
}

impl<'a> Change<'a> {
    /// The change between the sides that have these `publications`, if the repository has both commits.
    pub(super) fn between(
        store: &Store,
        project: &'a Project,
        publications: &Sides<Vec<Arc<Publication>>>,
        head: Head,
    ) -> Result<Option<Self>> {
        let commits = publications.map(|side| {
            let declared = side
                .first()?
                .manifest()
                .app_context
                .revision
                .commit
                .as_deref()?;
            project.git()?.commit(declared)
        });
        let (Some(base), Some(head_commit)) = (commits.base, commits.head) else {
            return Ok(None);
        };
        let is_dirty =
            publications.map(|side| side.iter().any(|run| run.manifest().observed.dirty));
        let commits = Sides {
            base,
            head: head_commit,
        };
        let mut change = Self::of_commits(project, commits, head, is_dirty.head)?;
        if !is_dirty.base && is_dirty.head == change.is_uncommitted {
            let runs: Vec<&Manifest> = publications
                .items()
                .map(|(_, run)| run.manifest())
                .collect();
            change.read_source(store, &runs)?;
        }
        Ok(Some(change))
    }

    /// It has no `source` yet.
    pub(super) fn of_commits(
        project: &'a Project,
        commits: Sides<String>,
        head: Head,
        is_dirty: bool,
    ) -> Result<Self> {
        let is_uncommitted = is_dirty && head == Head::Checkout;
        // A head whose file cannot be read must not look as if it had dropped every check.
        let head_config = match project.config_at(&commits.head) {
            Some(config) if !is_uncommitted => config?,
            // A first one is used before it is committed.
            _ if head == Head::Checkout => project.config()?,
            _ => Config::default(),
        };
        let read = project.config_at(&commits.base);
        let has_base_config = matches!(read, Some(Ok(_)));
        let base_config = match read {
            Some(Ok(config)) => config,
            None => Config::default(),
            // That must not block its own fix. The base is held to the head's checks.
            Some(Err(_)) => {
                let mut config = Config::default();
                config.checks.clone_from(&head_config.checks);
                config
            }
        };
        Ok(Self {
            git: project
                .git()
                .expect("a project with commits has a repository"),
            commits,
            is_uncommitted,
            configs: Sides {
                base: base_config,
                head: head_config,
            },
            has_base_config,
            source: None,
        })
    }

    pub(super) fn head_source(&self) -> HeadSource<'_> {
        if self.is_uncommitted {
            HeadSource::Checkout
        } else {
            HeadSource::Commit(&self.commits.head)
        }
    }

    /// The bytes of `file` on one side, if that has it.
    pub(super) fn content(&self, file: &SourceFile, side: Side) -> Option<Vec<u8>> {
        let commit = match side {
            Side::Base => Some(self.commits.base.as_str()),
            Side::Head => self.head_source().commit(),
        };
        self.git.content(commit, file.path_at(side))
    }

    /// Each side's word on which files are tests. A base that has no `exhibit.toml` takes the head's.
    fn patterns(&self) -> Sides<&SourcePatterns> {
        let head = &self.configs.head.source;
        let base = if self.has_base_config {
            &self.configs.base.source
        } else {
            head
        };
        Sides { base, head }
    }

    /// The patterns for what either side calls a test.
    pub(super) fn test_patterns(&self) -> Vec<String> {
        let patterns = self.patterns().map(|side| side.test_patterns());
        let all: BTreeSet<String> = patterns.base.into_iter().chain(patterns.head).collect();
        Vec::from_iter(all)
    }

    /// Lists the files that differ, with the titles that they have of the tests in `runs`.
    pub(super) fn read_source(&mut self, store: &Store, runs: &[&Manifest]) -> Result<()> {
        let originals = runs.iter().flat_map(|run| &run.originals);
        let outputs: BTreeSet<&Path> = originals
            .map(|original| Path::new(&original.path))
            .collect();
        let is_output = |path: &Path| {
            let inside = path.strip_prefix(self.git.root()).unwrap_or(path);
            path.starts_with(store.path()) || outputs.contains(inside)
        };
        let edits = self
            .git
            .edits(&self.commits.base, self.head_source().commit(), &is_output)?;
        let mut source = SourceDocument::new(self.classify(edits)?);

        let holders: Vec<&SourceFile> = source
            .files
            .iter()
            .filter(|file| may_hold_tests(file))
            .collect();
        let mut known = HashSet::default();
        if !holders.is_empty() {
            known.extend(runs.iter().flat_map(|run| &run.cases).map(titles::title));
        }
        let titles_of = |file: &SourceFile, side| {
            let bytes = self.content(file, side)?;
            Some(titles::spelled_in(&text::decode(&bytes), &known))
        };
        let of_both_sides = |file: &SourceFile| {
            let titles = Sides {
                base: titles_of(file, Side::Base),
                head: titles_of(file, Side::Head),
            };
            (file.path.clone(), titles)
        };
        source.titles = holders.into_par_iter().map(of_both_sides).collect();
        source.importers = self.importers(&source)?;
        for (name, check) in &self.configs.head.checks {
            source
                .folders
                .extend(check.working_folder().map(|folder| (name.clone(), folder)));
        }
        self.source = Some(source);
        Ok(())
    }

    /// The unchanged test files that name an edited one, or name one that does.
    fn importers(&self, source: &SourceDocument) -> Result<BTreeSet<String>> {
        let kind_of = self.patterns().base.classifier()?;
        let changed: HashSet<&str> = source
            .files
            .iter()
            .map(|file| file.path_at(Side::Base))
            .collect();
        let edited = source
            .test_files()
            .filter(|file| source.has_titles(file) && source.titles_of(file, Side::Base).is_some());
        let mut latest: Vec<String> = edited
            .map(|file| file.path_at(Side::Base).to_owned())
            .collect();
        // Go imports no test file, and each of Rust's is a program of its own.
        latest.retain(|path| !path.ends_with(".go") && !path.ends_with(".rs"));

        let mut importers = BTreeSet::new();
        while !latest.is_empty() {
            let mut found = self.files_that_name(&latest);
            found.retain(|path| {
                kind_of(path) == SourceKind::Test
                    && !changed.contains(path.as_str())
                    && importers.insert(path.clone())
            });
            latest = found;
        }
        Ok(importers)
    }

    /// The base's files that have the name of one of `paths` as a word, and the same ending.
    fn files_that_name(&self, paths: &[String]) -> Vec<String> {
        let mut stems_by_extension = BTreeMap::<&str, Vec<&str>>::new();
        for path in paths {
            if let Some((stem, extension)) = text::file_name(path).rsplit_once('.') {
                stems_by_extension.entry(extension).or_default().push(stem);
            }
        }
        let mut files = Vec::new();
        for (extension, stems) in stems_by_extension {
            files.extend(
                self.git
                    .files_with_words(&self.commits.base, extension, &stems),
            );
        }
        files
    }

    /// A file is a test or a snapshot if either side says so.
    fn classify(&self, edits: Vec<FileEdit>) -> Result<Vec<SourceFile>> {
        let by_base = self.patterns().base.classifier()?;
        let by_head = self.patterns().head.classifier()?;
        let is_of_tests = |kind| matches!(kind, SourceKind::Test | SourceKind::Snapshot);
        let mut files = Vec::with_capacity(edits.len());
        for edit in edits {
            let mut kind = by_base(&edit.path);
            let kind_by_head = by_head(&edit.path);
            let claimed = !is_of_tests(kind) && is_of_tests(kind_by_head);
            if claimed || kind_by_head == SourceKind::Snapshot {
                kind = kind_by_head;
            }
            files.push(SourceFile {
                added: edit.added,
                claimed,
                deleted: edit.is_deleted,
                from: edit.former_path,
                kind,
                path: edit.path,
                removed: edit.removed,
            });
        }
        Ok(files)
    }

    /// The map of the lines of the files that have coverage at the head or lints, if any do and the source is known.
    pub(super) fn line_map(&self, runs: &Sides<Vec<Arc<Publication>>>) -> Result<Option<LineMap>> {
        let files = runs.head.iter().flat_map(|run| &run.manifest().coverage);
        let mut paths: BTreeSet<&str> = files.map(|file| file.path.as_str()).collect();
        let mut linted = Linted::new();
        for (side, run) in runs.items() {
            for lint in &run.manifest().lints {
                linted
                    .entry(&lint.path)
                    .or_default()
                    .get_mut(side)
                    .extend(lint.line);
            }
        }
        if runs
            .head
            .iter()
            .any(|run| !run.manifest().linters.is_empty())
        {
            let changed = self.source.iter().flat_map(|source| &source.files);
            for file in changed.filter(|file| is_code(&file.path) && !file.deleted) {
                linted.entry(&file.path).or_default();
            }
        }
        paths.extend(linted.keys());
        if paths.is_empty() || self.source.is_none() {
            return Ok(None);
        }
        LineMap::between(
            self.git,
            &self.commits.base,
            self.head_source(),
            &paths,
            &linted,
        )
        .map(Some)
    }
}

/// Rust has tests inside its source files.
fn may_hold_tests(file: &SourceFile) -> bool {
    match file.kind {
        SourceKind::Test => is_code(&file.path) || file.path.ends_with(".bats"),
        SourceKind::Source => file.path.ends_with(".rs"),
        _ => false,
    }
}
