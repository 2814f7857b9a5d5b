//! What differs between two sides.
//!
//! Findings depend on the selection and the originals alone: never on the clock, the locale, the
//! thread count or the checkout. What a released [`Method`] gives never changes, so a corrected rule
//! is a branch on the method.

mod absences;
mod attachments;
mod broken_base;
mod cases;
mod check;
pub(crate) mod conditions;
mod contents;
pub(crate) mod coverage;
mod cross_run;
pub(crate) mod durations;
mod expectations;
mod files;
mod frozen;
mod gaps;
pub(crate) mod key;
mod leftovers;
mod lints;
mod listing;
mod masks;
mod metrics;
mod model;
mod moved_tests;
mod moves;
pub(crate) mod notes;
mod outcomes;
mod pages;
mod pairing;
mod parameters;
mod precedents;
mod reach;
mod repeats;
mod replay;
mod snapshots;
mod stable_names;
mod unread;
mod versions;

use exhibit_capture::{Counts, RecordKind};
use exhibit_cas::{Cancellation, Digest, Document, Draft, Objects, RecordKey, canonical};

pub use attachments::FailureImages;
pub use contents::Picture;
pub use lints::{LintChange, LintFinding};
pub use metrics::{MetricFinding, MetricVerdict, Uncertainty};
pub use model::*;
pub use pages::page_diff;

use crate::Result;
use crate::method::Method;
use crate::review::{REVIEW_LABEL, Review};
use crate::sides::{Side, Sides};
use crate::source::SourceDocument;
use check::Check;
use contents::{ContentComparer, ContentVerdict};
use masks::MaskTally;
use pairing::PairedCases;
use precedents::Precedents;
use replay::Claims;

/// Fills in how each file differs, and says for each whether it does.
type CompareContents<'a> = &'a dyn Fn(&mut [FileFinding]) -> Result<Vec<ContentVerdict>>;

/// Making findings.
impl Findings {
    /// The version of the newest method by which this release makes findings.
    pub const METHOD_VERSION: u64 = Method::NEWEST.version();

    /// Computes a review's findings from its originals. Each picture goes to `keep`, which names it.
    pub fn compute(
        review: &Review,
        objects: &dyn Objects,
        keep: &(dyn Fn(Picture) -> Result<Digest> + Sync),
    ) -> Result<Self> {
        let method = review.pinned_method().unwrap_or(Method::NEWEST);
        Self::compute_by(method, review, objects, keep)
    }

    /// As [`compute`](Self::compute), by the given method.
    #[doc(hidden)]
    pub fn compute_by(
        method: Method,
        review: &Review,
        objects: &dyn Objects,
        keep: &(dyn Fn(Picture) -> Result<Digest> + Sync),
    ) -> Result<Self> {
        let comparer = ContentComparer::new(method, review, objects, keep)?;
        let mut findings = Self::build(method, review, &|files| comparer.compare_all(files))?;
        if method > Method::One {
            pages::add_diffs(&mut findings.knowledge, objects)?;
        }
        findings.held_to(review)
    }

    /// Computes a review's findings from its manifests alone. What only the originals could show of a
    /// file is taken from the `claimed` findings, where it is possible at all.
    pub fn replay(review: &Review, claimed: &Self) -> Result<Self> {
        let method = review
            .pinned_method()
            .or(Method::of_version(claimed.method_version));
        Self::replay_by(method.unwrap_or(Method::NEWEST), review, claimed)?.held_to(review)
    }

    /// As [`replay`](Self::replay), by the given method. They may [contradict](Self::contradict) the selection.
    #[doc(hidden)]
    pub fn replay_by(method: Method, review: &Review, claimed: &Self) -> Result<Self> {
        let claims = Claims::new(method, review, claimed);
        let mut findings = Self::build(method, review, &|files| {
            Ok(files.iter_mut().map(|file| claims.apply(file)).collect())
        })?;
        if method > Method::One {
            for (page, claim) in findings.knowledge.iter_mut().zip(&claimed.knowledge) {
                page.text.clone_from(&claim.text);
            }
        }
        Ok(findings)
    }

    /// The findings that need no original. Every file with other bytes is taken to differ.
    pub(crate) fn of_manifests(method: Method, review: &Review) -> Result<Self> {
        Self::build(method, review, &|files| {
            Ok(files.iter().map(|_| ContentVerdict::Differs).collect())
        })
    }
    fn build(method: Method, review: &Review, compare_contents: CompareContents) -> Result<Self> {
        let mut findings = Self::empty(method, review);
        let mut masks = MaskTally::new(&review.selection().compare.masks)?;

        findings.gaps = gaps::of_sides(review);
        let checks = check::group(method, review);
        let precedents = Precedents::of(review)?;
        findings.counts = Sides {
            base: count_cases(&checks, Side::Base),
            head: count_cases(&checks, Side::Head),
        };
        let mut candidates = Vec::new();
        for check in &checks {
            Cancellation::current().check()?;
            let paired = findings.add_cases(check, review, &precedents);
            let mut files = files::pair(check, &paired, &review.selection().compare, &mut masks);
            if method > Method::One {
                versions::add(check, review, &mut files)?;
                findings.add_lints(check, review.line_map.as_ref());
            }
            candidates.extend(files);
        }
        if method > Method::One {
            let snapshots = findings.add_snapshots(method, review, &candidates, &mut masks);
            candidates.extend(snapshots);
            findings.add_metrics(&checks, review)?;
            findings.note_unexplained_suppressions(review);
        }
        let verdicts = compare_contents(&mut candidates)?;
        for (file, verdict) in candidates.into_iter().zip(verdicts) {
            masks.count_hidden_pixels(&file);
            findings.add_file(file, verdict);
        }
        findings.sort_by_importance();
        findings.coverage = coverage::compare(method, review)?;
        findings.knowledge = pages::compare(review);
        findings.masks = masks.into_uses();
        findings.notes.extend(notes::of(
            method,
            review,
            &findings.masks,
            &findings.coverage,
        ));
        if method > Method::One {
            findings.reach = reach::of(review, &findings.coverage)?;
            findings
                .notes
                .extend(conditions::of_review(review, &findings.cases));
            findings.notes.extend(precedents.notes(&findings.cases));
        }
        findings.ready = findings.gaps.is_empty();
        Ok(findings)
    }

    fn empty(method: Method, review: &Review) -> Self {
        Self {
            cases: Vec::new(),
            counts: Sides::default(),
            coverage: Vec::new(),
            durations: Vec::new(),
            equivalent: Vec::new(),
            expectations: Vec::new(),
            files: Vec::new(),
            format_version: 1,
            gaps: Vec::new(),
            knowledge: Vec::new(),
            linted: false,
            lints: Vec::new(),
            masks: Vec::new(),
            method_version: method.version(),
            metrics: Vec::new(),
            notes: Vec::new(),
            reach: None,
            ready: false,
            selection_hash: review.hash(),
            source: review.source.as_ref().map(SourceDocument::changes),
            unchanged_metrics: 0,
        }
    }

    /// Adds the cases of `check`, with their gaps and notes.
    fn add_cases<'a>(
        &mut self,
        check: &'a Check,
        review: &'a Review,
        precedents: &Precedents,
    ) -> PairedCases<'a> {
        let mut paired = PairedCases::exactly(check);
        if check.method > Method::One {
            leftovers::pair(&mut paired, check);
            if let Some(source) = &review.source {
                paired.locate_in(source, check.name);
                moved_tests::pair(&mut paired, source);
            }
            paired.note_telling_files();
            self.notes.extend(notes::of_repeats(check, &paired.pairs));
            self.notes.extend(paired.add_repeats(check, review));
            paired.recount(&mut self.counts);
            self.durations.extend(durations::slower_tests(
                check.name,
                &paired.pairs,
                precedents,
            ));
        }
        let doubts = absences::mark_unrun(&mut paired.pairs, check, review);
        let first_case = self.cases.len();
        let mut attachments = attachments::of_failures(check, &paired);
        for (position, pair) in paired.pairs.iter().enumerate() {
            let Some(mut finding) = pair.finding(check) else {
                continue;
            };
            if check.method > Method::One {
                finding.attachments = attachments.remove(&position).unwrap_or_default();
            }
            if check.method > Method::One
                && let Some(note) = precedents.apply(pair.case, &mut finding)
                && !self.notes.contains(&note)
            {
                self.notes.push(note);
            }
            self.cases.push(finding);
        }

        let cases = &self.cases[first_case..];
        let mut gaps = gaps::of_check(check, review.selection(), cases, doubts);
        if check.method > Method::One {
            self.notes.extend(broken_base::excuse(check, &mut gaps));
            self.notes
                .extend(conditions::of_check(check, review, cases));
            self.add_expectations(check, &paired, review);
        }
        self.gaps.extend(gaps);
        self.notes.extend(check.unread.note(check.name));
        paired
    }

    fn add_file(&mut self, file: FileFinding, verdict: ContentVerdict) {
        if let Some(gap) = gaps::of_file(&file) {
            self.gaps.push(gap);
        }
        match verdict {
            ContentVerdict::Same => self.equivalent.push(Equivalent {
                key: file.key,
                masked_pixels: file.masked_pixels,
                name: file.name,
            }),
            ContentVerdict::Differs => self.files.push(file),
        }
    }

    /// Puts what a reviewer needs first at the top of each list.
    fn sort_by_importance(&mut self) {
        self.cases.sort_by(|a, b| case_order(a).cmp(&case_order(b)));
        self.files.sort_by(|a, b| file_order(a).cmp(&file_order(b)));
        self.lints.sort_by_key(|lint| lint.change);
        self.durations
            .sort_by_key(|test| std::cmp::Reverse(test.head_ms - test.base_ms));
        self.expectations
            .sort_by(|a, b| expectation_order(a).cmp(&expectation_order(b)));
    }
}

fn case_order(case: &CaseFinding) -> impl Ord {
    (case.rank(), &case.check, &case.name, &case.project)
}

fn expectation_order(expectation: &Expectation) -> impl Ord {
    (
        expectation.change,
        &expectation.check,
        &expectation.name,
        &expectation.project,
    )
}

fn file_order(file: &FileFinding) -> impl Ord {
    let place = (&file.check, &file.case, &file.name, &file.project);
    (file.noise, file.change, file.kind, place)
}

fn count_cases(checks: &[Check], side: Side) -> Counts {
    let listings = checks.iter().flat_map(|check| check.listings.get(side));
    listings.flat_map(|listing| listing.cases.iter()).collect()
}

/// Storing and reading findings.
impl Findings {
    /// Their RFC 8785 text.
    pub fn to_bytes(&self) -> Vec<u8> {
        if self.has_floats() {
            canonical::to_vec(self)
        } else {
            canonical::to_vec_presorted(self)
        }
    }

    /// The same bytes, in little memory.
    #[doc(hidden)]
    pub fn to_document(&self) -> Document {
        Document::of(self, self.has_floats())
    }

    fn has_floats(&self) -> bool {
        !self.metrics.is_empty()
    }

    /// The key of the record of a review's findings by one method.
    pub(crate) fn record_key(review: &Review, method_version: u64) -> RecordKey {
        RecordKind::Findings.key(format!("{}-{}", review.hash().hex(), method_version))
    }

    /// Their record. `document` is what [`to_document`](Self::to_document) gave.
    pub(crate) fn draft(&self, review: &Review, document: Document) -> Draft {
        let pictures = self
            .files
            .iter()
            .filter_map(|file| file.pictures)
            .flat_map(|pictures| [pictures.crop, pictures.diff]);
        Draft::of_document(Self::record_key(review, self.method_version), document)
            .requested_by(review.hash())
            .holding(pictures)
            .needing([review.key()])
            .labelled(REVIEW_LABEL, [review.selection().id])
    }

    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.cases.iter().any(|case| case.id == key)
            || self
                .expectations
                .iter()
                .any(|expectation| expectation.key == key)
            || self.files.iter().any(|file| file.key == key)
            || self.coverage.iter().any(|file| file.key == key)
            || self.durations.iter().any(|test| test.key == key)
            || self.knowledge.iter().any(|page| page.key == key)
            || self.metrics.iter().any(|metric| metric.key == key)
            || self.lints.iter().any(|lint| lint.key == key)
    }

    /// How many things differ. Noise is none of them, nor an inconclusive metric, nor a test that is in quarantine or
    /// fails as it did before.
    pub fn change_count(&self) -> usize {
        let cases = self
            .cases
            .iter()
            .filter(|case| !case.fails_as_before() && !case.is_quarantined());
        cases.count()
            + self.expectations.len()
            + self.files.iter().filter(|file| !file.noise).count()
            + self.coverage.len()
            + self.knowledge.len()
            + self.lints.len()
            + (self.metrics.len() - self.count_metrics(MetricVerdict::Inconclusive))
    }
}
