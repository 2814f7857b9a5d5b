//! Makes the strings of a manifest fit to share: no secrets, no local paths, no endless messages.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use exhibit_cas::Digest;
use exhibit_evidence::{Lint, text};
use foldhash::{HashMap, HashMapExt};

use crate::privacy::Redactor;
use crate::{Case, Failure, Gap};

const MESSAGE_BYTES: usize = 2000;
const GAPS_PER_CODE: usize = 100;

/// A directory no longer than `C:\` starts too many paths to be taken out of them.
const MIN_DIRECTORY_BYTES: usize = 4;

pub(crate) struct Tidier<'a> {
    redactor: &'a Redactor,
    /// Longest first.
    directories: Vec<LocalDirectory>,
}

/// A directory whose name is not to be shared.
struct LocalDirectory {
    /// Its path, with a separator at the end.
    prefix: String,
    replacement: &'static str,
}

impl LocalDirectory {
    fn new(path: &Path, replacement: &'static str) -> Option<Self> {
        let path = path.to_string_lossy();
        if path.len() < MIN_DIRECTORY_BYTES {
            return None;
        }
        let separator = if path.contains('\\') { '\\' } else { '/' };
        let prefix = format!("{}{separator}", path.trim_end_matches(separator));
        Some(Self {
            prefix,
            replacement,
        })
    }

    /// Replaces it wherever it starts a path in `text`.
    fn replace_in(&self, text: &mut String) {
        let mut starts = Vec::new();
        for (start, _) in text.match_indices(self.prefix.as_str()) {
            let is_inside_path = text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '.');
            if !is_inside_path {
                starts.push(start);
            }
        }
        for start in starts.into_iter().rev() {
            text.replace_range(start..start + self.prefix.len(), self.replacement);
        }
    }
}

impl<'a> Tidier<'a> {
    /// Paths are made relative to `projects`, and `home` becomes `~`.
    pub(crate) fn new(redactor: &'a Redactor, projects: &[&Path], home: Option<&Path>) -> Self {
        let mut directories: Vec<LocalDirectory> = projects
            .iter()
            .filter_map(|project| LocalDirectory::new(project, ""))
            .collect();
        if let Some(home) = home
            && let Some(directory) = LocalDirectory::new(home, "~/")
        {
            directories.push(directory);
        }
        directories.sort_by_key(|directory| Reverse(directory.prefix.len()));
        Self {
            redactor,
            directories,
        }
    }

    pub(crate) fn tidy_name(&self, name: &mut String) {
        self.redactor.redact_text(name);
        let redacted_bytes = name.len();
        if name.contains(['/', '\\']) {
            // They are chosen before any is replaced, since a replacement can spell another.
            let mentioned: Vec<&LocalDirectory> = self
                .directories
                .iter()
                .filter(|directory| name.contains(directory.prefix.as_str()))
                .collect();
            for directory in mentioned {
                directory.replace_in(name);
            }
        }
        text::compose(name);
        // Taking a part out, or composing accents, can put a secret together.
        if name.len() != redacted_bytes {
            self.redactor.redact_text(name);
        }
    }

    fn tidy_message(&self, message: &mut String) {
        self.tidy_name(message);
        if message.len() > MESSAGE_BYTES {
            *message = text::clip(message, MESSAGE_BYTES).into_owned();
        }
    }

    pub(super) fn tidy_case(&self, case: &mut Case) {
        self.tidy_name(&mut case.name);
        for suite in &mut case.suite {
            self.tidy_name(suite);
        }
        if let Some(project) = &mut case.project {
            self.tidy_name(project);
        }
        if let Some(file) = &mut case.file {
            self.tidy_name(file);
            *file = file.replace('\\', "/");
        }
        if let Some(note) = &mut case.note {
            self.tidy_message(note);
        }
        for step in &mut case.steps {
            self.tidy_message(&mut step.title);
        }
        for attempt in &mut case.attempts {
            if let Some(failure) = &mut attempt.failure {
                self.tidy_failure(failure);
            }
        }
        if let Some(failure) = &mut case.failure {
            self.tidy_failure(failure);
        }
    }

    pub(super) fn tidy_lint(&self, lint: &mut Lint) {
        for text in [
            &mut lint.path,
            &mut lint.rule,
            &mut lint.tool,
            &mut lint.message,
        ] {
            self.tidy_message(text);
        }
        // It may be a piece of the source.
        if let Some(fingerprint) = &mut lint.fingerprint {
            self.tidy_name(fingerprint);
            *fingerprint = Digest::of(fingerprint.as_bytes()).short();
        }
    }
    fn tidy_failure(&self, failure: &mut Failure) {
        self.tidy_message(&mut failure.message);
        if let Some(location) = &mut failure.location {
            self.tidy_name(&mut location.file);
            location.file = location.file.replace('\\', "/");
        }
    }

    /// Keeps the first gaps of each kind, and counts the rest.
    pub(super) fn tidy_gaps(&self, gaps: Vec<Gap>) -> Vec<Gap> {
        let mut kept = Vec::new();
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for mut gap in gaps {
            let count = counts.entry(gap.code.clone()).or_default();
            *count += 1;
            if *count <= GAPS_PER_CODE {
                self.tidy_message(&mut gap.message);
                kept.push(gap);
            }
        }
        for (code, count) in counts {
            if count > GAPS_PER_CODE {
                let message = format!("{} more of this kind are not listed", count - GAPS_PER_CODE);
                kept.push(Gap::new(&code, message));
            }
        }
        kept
    }
}

/// Numbers the cases that would otherwise have one identity.
pub(super) fn number_repeats(cases: &mut [Case]) {
    let mut times_seen = HashMap::with_capacity(cases.len());
    for case in cases {
        let identity = (&case.project, &case.suite, &case.name);
        let earlier = times_seen.entry(identity).or_insert(0);
        case.repeat = *earlier;
        *earlier += 1;
    }
}
