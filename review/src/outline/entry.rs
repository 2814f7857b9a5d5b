//! One line of the outline.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};

use exhibit_capture::Rule;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::case_causes;
use crate::{
    CaseFinding, CoverageFinding, Expectation, ExpectationChange, FileFinding, FlowUse,
    LintFinding, MaskUse, MetricFinding, Note, PageFinding, ReviewGap,
};

/// A finding, or several with one cause. Any text but the label may be evidence.
pub struct Entry<'a> {
    pub tone: Tone,
    /// What it is, in two or three words.
    pub label: &'a str,
    /// The test, file or page that it is about.
    pub name: Option<&'a str>,
    pub check: Option<&'a str>,
    pub projects: Vec<&'a str>,
    /// What there is to say beyond the label, if anything. Names in it are between backticks.
    pub text: String,
    pub detail: Detail<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// This change broke it.
    Bad,
    Warning,
    Good,
    /// It differs, and only a person can say whether that is good.
    Change,
    Plain,
}

/// What an entry was made from.
pub enum Detail<'a> {
    Gap(&'a ReviewGap),
    Cases(Vec<&'a CaseFinding>),
    Expectations(Vec<&'a Expectation>),
    Files(Vec<&'a FileFinding>),
    Coverage(&'a CoverageFinding),
    /// How many changed lines are untested, in all.
    Reach,
    Metric(&'a MetricFinding),
    Lints(Vec<&'a LintFinding>),
    Page(&'a PageFinding),
    Note(&'a Note),
    Flow(&'a FlowUse),
    Mask(&'a MaskUse),
    Rule(&'a Rule),
    Threshold(f64),
    Equivalent,
    Exclusion(&'a str),
    /// A finding whose entry says all that there is. A new kind can start as this.
    Plain {
        kind: &'static str,
        key: &'a str,
    },
}

impl<'a> Entry<'a> {
    pub(super) fn new(tone: Tone, label: &'a str, text: String, detail: Detail<'a>) -> Self {
        Self {
            tone,
            label,
            name: None,
            check: None,
            projects: Vec::new(),
            text,
            detail,
        }
    }

    /// How many findings it stands for.
    pub fn count(&self) -> usize {
        match &self.detail {
            Detail::Cases(group) => group.len(),
            Detail::Expectations(group) => group.len(),
            Detail::Files(group) => group.len(),
            Detail::Lints(group) => group.len(),
            _ => 1,
        }
    }

    /// The keys of its findings. A gap or a note has none.
    pub fn keys(&self) -> Vec<&'a str> {
        match &self.detail {
            Detail::Cases(group) => group.iter().map(|case| case.id.as_str()).collect(),
            Detail::Expectations(group) => group.iter().map(|one| one.key.as_str()).collect(),
            Detail::Files(group) => group.iter().map(|file| file.key.as_str()).collect(),
            Detail::Lints(group) => group.iter().map(|lint| lint.key.as_str()).collect(),
            Detail::Coverage(file) => vec![&file.key],
            Detail::Metric(metric) => vec![&metric.key],
            Detail::Page(page) => vec![&page.key],
            Detail::Plain { key, .. } => vec![key],
            Detail::Gap(_)
            | Detail::Reach
            | Detail::Note(_)
            | Detail::Flow(_)
            | Detail::Mask(_)
            | Detail::Rule(_)
            | Detail::Threshold(_)
            | Detail::Equivalent
            | Detail::Exclusion(_) => Vec::new(),
        }
    }

    /// Of its tests, one for each message that is not the first one's. The rarest comes first.
    pub fn other_failures(&self) -> Vec<&'a CaseFinding> {
        match &self.detail {
            Detail::Cases(group) if group.len() > 1 => case_causes::with_other_reasons(group),
            _ => Vec::new(),
        }
    }

    /// What a runner or a compiler wrote, where that goes on past the entry's text.
    pub fn quotation(&self) -> Option<&'a str> {
        match &self.detail {
            Detail::Flow(flow) => Some(flow.source.trim_end()),
            Detail::Gap(gap) => Some(gap.message.split_once('\n')?.1.trim_matches('\n')),
            Detail::Expectations(group) if group[0].change == ExpectationChange::Unverified => {
                Some(&group[0].message)
            }
            _ => None,
        }
    }

    /// Its files, if it is about files.
    pub fn files(&self) -> &[&'a FileFinding] {
        match &self.detail {
            Detail::Files(group) => group,
            _ => &[],
        }
    }
}

/// Groups the `items` that have one key, in the order of each group's first.
pub(super) fn group_by<'a, T, K: Eq + Hash>(
    items: impl Iterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<Vec<&'a T>> {
    let items = Vec::from_iter(items);
    let mut groups: Vec<Vec<&T>> = Vec::new();
    // A key is large, so the table has only each group's position, and takes the key from its first item.
    let mut positions = HashTable::with_capacity(items.len());
    let hasher = RandomState::default();
    for item in items {
        let own_key = key(item);
        let key_at = |position: &usize| key(groups[*position][0]);
        let entry = positions.entry(
            hasher.hash_one(&own_key),
            |position| key_at(position) == own_key,
            |position| hasher.hash_one(key_at(position)),
        );
        let position = *entry.or_insert(groups.len()).get();
        match groups.get_mut(position) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// `names` in their order, each once.
pub(super) fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
