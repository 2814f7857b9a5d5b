//! Ranks, groups and words the findings, once, for the comment, the page, the terminal and MCP.
//!
//! A renderer walks the sections in order. It can show any entry from its label, name and text alone,
//! and looks at the detail only to add something, such as a picture.

mod case_causes;
mod cases;
mod causes;
mod chance;
mod coverage;
mod data;
mod disclosures;
mod entry;
mod expectations;
mod file_causes;
mod files;
mod first_headline;
mod headline;
mod knowledge;
mod lints;
mod messages;
mod metrics;
mod topic;
mod verdict;
mod wording;

pub use entry::{Detail, Entry, Tone};
pub use messages::gist;
pub use topic::Prominence;
pub use verdict::Verdict;
pub use wording::{Phrase, Wording};

use crate::{CaseFinding, CoverageFinding, FileFinding, Findings, Review};
use topic::{Material, Topic};

/// The topics, with what a reviewer needs first at the top.
const TOPICS: &[Topic] = &[
    disclosures::GAPS,
    cases::NEW_FAILURES,
    cases::OTHER_REASON,
    expectations::REWRITTEN,
    expectations::UNVERIFIED,
    cases::REMOVED,
    cases::NEWLY_SKIPPED,
    disclosures::OWN_REVIEW,
    disclosures::NOTES,
    metrics::WORSE,
    lints::NEW,
    lints::SUPPRESSED,
    files::IMAGES,
    files::VALUES,
    files::REMOVED,
    files::ADDED,
    coverage::COVERAGE,
    cases::STILL_FAILING,
    cases::FLAKY,
    cases::EXCUSED,
    cases::NOT_RUN,
    cases::FIXED,
    expectations::PROVES,
    metrics::BETTER,
    metrics::INCONCLUSIVE,
    chance::SLOWER,
    cases::KNOWN_FLAKES,
    cases::UNSKIPPED,
    cases::ADDED,
    expectations::PASSES_BEFORE,
    cases::MOVED,
    lints::FIXED,
    files::LOST_WITH_TESTS,
    files::MOVED,
    files::NOISE,
    knowledge::PAGES,
    disclosures::FLOWS,
    disclosures::OVERLOOKED,
    disclosures::EXCLUSIONS,
    disclosures::FORMAT_NOTES,
];

/// A review, as it is told.
pub struct Outline<'a> {
    /// The verdict, in one line.
    pub headline: String,
    /// Those that have an entry.
    pub sections: Vec<Section<'a>>,
}

/// The entries of one topic.
pub struct Section<'a> {
    /// Names its topic in every review, as `new_failures`.
    pub kind: &'static str,
    pub title: String,
    /// How many findings its entries stand for.
    pub count: usize,
    pub prominence: Prominence,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Outline<'a> {
    /// The outline in the newest words.
    pub fn of(review: &'a Review, findings: &'a Findings) -> Self {
        Self::worded(review, findings, Wording::newest())
    }

    pub fn worded(review: &'a Review, findings: &'a Findings, words: &'a Wording) -> Self {
        let material = Material {
            selection: review.selection(),
            findings,
            words,
        };
        let mut sections = Vec::new();
        for topic in TOPICS {
            let entries = (topic.entries)(material);
            let count: usize = entries.iter().map(Entry::count).sum();
            if count > 0 {
                sections.push(Section {
                    kind: topic.kind(),
                    title: words.say(topic.title).to_owned(),
                    count,
                    prominence: topic.prominence,
                    entries,
                });
            }
        }
        Self {
            headline: headline::of(TOPICS, findings, words),
            sections,
        }
    }

    /// The kind of each section that an outline may have.
    pub fn kinds() -> Vec<&'static str> {
        TOPICS.iter().map(Topic::kind).collect()
    }

    /// Every entry, the most important first.
    pub fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.sections.iter().flat_map(|section| &section.entries)
    }
}

impl Findings {
    /// The verdict, in one line.
    pub fn headline(&self) -> String {
        headline::of(TOPICS, self, Wording::newest())
    }

    /// The cases, with the same change under several projects in one group.
    pub fn case_groups(&self) -> Vec<Vec<&CaseFinding>> {
        cases::groups(self.cases.iter())
    }

    /// The files, with the same change under several projects in one group. Changed images are the
    /// same change when they have the same name, since each project has its own size of screen.
    pub fn file_groups(&self) -> Vec<Vec<&FileFinding>> {
        files::groups(self.files.iter())
    }
}

impl CaseFinding {
    /// What became of it, in a few words.
    pub fn describe(&self) -> &'static str {
        cases::describe(self, Wording::newest())
    }

    /// What its label leaves unsaid.
    #[doc(hidden)]
    pub fn remarks_in(&self, words: &Wording) -> String {
        cases::remarks(self, words).join(", ")
    }
}

impl FileFinding {
    /// What became of it, in a few words, none of which come from the evidence.
    pub fn describe(&self) -> String {
        files::describe(self, Wording::newest())
    }

    /// All that its entry would say of it alone.
    #[doc(hidden)]
    pub fn remarks_in(&self, words: &Wording) -> String {
        files::tell(self, words)
    }
}

impl CoverageFinding {
    /// What became of its coverage, in a few words.
    pub fn describe(&self) -> String {
        coverage::describe(self, Wording::newest())
    }
}
