//! Which pages speak of what a change touched. It looks for words, and understands nothing.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use exhibit_capture::{FileEdit, Git};
use exhibit_cas::Store;
use exhibit_diff::{LineEndings, Noise, compare_text};
use exhibit_evidence::text::{self, file_name};
use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Knowledge, search};
use crate::sides::Sides;
use crate::{Findings, Result};

const MAX_FILES_READ: usize = 40;
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_TERMS: usize = 120;
const MAX_TERM_BYTES: usize = 80;
const MIN_TERM_BYTES: usize = 3;
const MAX_PAGES_PER_TERM: usize = 12;
/// File names that say nothing of what is in the file.
const COMMON_STEMS: [&str; 12] = [
    "__init__",
    "changelog",
    "changes",
    "history",
    "index",
    "lib",
    "main",
    "mod",
    "news",
    "readme",
    "test",
    "utils",
];

/// What a page would quote of code: a name of several words, or a number.
static QUOTABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:\w+_\w+|[A-Za-z][a-z]+[A-Z]\w+|\d+\.\d+|\d{3,})\b")
        .expect("the pattern is valid")
});
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:def|fn|func|function|class|struct|interface) +(\w+)")
        .expect("the pattern is valid")
});

/// The words by which a page might speak of a change.
#[derive(Default)]
pub struct Refresh {
    terms: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct AffectedPage {
    pub path: String,
    /// What it has of the change.
    pub mentions: Vec<String>,
    /// The line that has the first of those.
    pub line: usize,
    pub excerpt: String,
}

impl Refresh {
    /// What changed in behaviour comes first, since only so many terms are looked for.
    pub fn of(
        git: &Git,
        commits: Sides<&str>,
        edits: &[FileEdit],
        findings: Option<&Findings>,
    ) -> Result<Self> {
        let mut refresh = Self::default();
        if let Some(findings) = findings {
            refresh.add_findings(findings);
        }
        for edit in edits.iter().take(MAX_FILES_READ) {
            let former_path = edit.former_path.as_deref().unwrap_or(&edit.path);
            refresh.add_path(former_path);
            let [old, new] = [
                git.read(commits.base, former_path),
                git.read(commits.head, &edit.path),
            ]
            .map(Option::unwrap_or_default);
            if old.len().max(new.len()) <= MAX_FILE_BYTES && !old.contains(&0) {
                refresh.add_edited_lines(&text::decode(&old), &text::decode(&new))?;
            }
        }
        Ok(refresh)
    }

    fn add(&mut self, term: &str) {
        let is_new = !self
            .terms
            .iter()
            .any(|known| known.eq_ignore_ascii_case(term));
        if is_new
            && (MIN_TERM_BYTES..=MAX_TERM_BYTES).contains(&term.len())
            && self.terms.len() < MAX_TERMS
        {
            self.terms.push(term.to_owned());
        }
    }

    fn add_path(&mut self, path: &str) {
        let stem = file_name(path).split('.').next().unwrap_or_default();
        self.add(path);
        if !COMMON_STEMS.contains(&stem.to_lowercase().as_str()) {
            self.add(stem);
        }
    }

    fn add_findings(&mut self, findings: &Findings) {
        for file in findings.files.iter().take(MAX_FILES_READ) {
            self.add_path(&file.name);
            for change in file.json.iter().flatten().take(MAX_FILES_READ) {
                self.add(change.base.as_deref().unwrap_or_default().trim_matches('"'));
                for step in change.pointer.split('/') {
                    self.add(step);
                }
            }
        }
        for case in findings.cases.iter().take(MAX_FILES_READ) {
            self.add(case.name.rsplit(" › ").next().unwrap_or_default());
        }
    }

    /// A page that is out of date quotes the old lines, or names what they were in.
    fn add_edited_lines(&mut self, old: &str, new: &str) -> Result<()> {
        let lines: Vec<&str> = old.lines().collect();
        for edit in compare_text(
            old.as_bytes(),
            new.as_bytes(),
            &Noise::default(),
            LineEndings::Ignored,
        )?
        .edits
        {
            let end = ((edit.base_start + edit.removed) as usize).min(lines.len());
            if let Some(definition) = lines[..end]
                .iter()
                .rev()
                .find_map(|line| DEFINITION.captures(line))
            {
                self.add(&definition[1]);
            }
            for line in lines[..end].iter().skip(edit.base_start as usize) {
                for quotable in QUOTABLE.find_iter(line) {
                    self.add(quotable.as_str());
                }
            }
            if self.terms.len() == MAX_TERMS {
                break;
            }
        }
        Ok(())
    }

    /// The pages of `revision` that have any of the terms, the likeliest first.
    /// A term that one page has says more of that page than a term that many have.
    pub fn pages_in(&self, store: &Store, revision: &Knowledge) -> Result<Vec<AffectedPage>> {
        let mut by_path = BTreeMap::<&str, (f64, AffectedPage)>::new();
        for term in &self.terms {
            let hits = search(store, revision, term, MAX_PAGES_PER_TERM)?;
            let term_weight = 1.0 / hits.len() as f64;
            for hit in hits {
                let (weight, page) = by_path.entry(&hit.page.path).or_insert_with(|| {
                    let page = AffectedPage {
                        path: hit.page.path.clone(),
                        mentions: Vec::new(),
                        line: hit.line,
                        excerpt: hit.snippet,
                    };
                    (0.0, page)
                });
                *weight += term_weight;
                page.mentions.push(term.clone());
            }
        }
        let mut weighed: Vec<_> = by_path.into_values().collect();
        weighed.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        Ok(weighed.into_iter().map(|(_, page)| page).collect())
    }
}
