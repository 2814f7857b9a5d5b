//! The verdict, in one line.

use exhibit_capture::SourceKind;

use super::coverage::untested;
use super::first_headline;
use super::topic::{Mention, Place, Topic};
use super::wording::{Phrase, Wording};
use crate::findings::conditions::SAME_RUN;
use crate::{Findings, Method};

/// How many things a headline names.
const MAX_PARTS: usize = 3;

/// The counts that are not zero, in words and by their place.
#[derive(Default)]
struct Parts {
    leading: Vec<String>,
    lesser: Vec<String>,
    beside: Vec<String>,
    trailing: Vec<String>,
}

impl Parts {
    fn of(topics: &[Topic], findings: &Findings, words: &Wording) -> Self {
        let mut mentions: Vec<&Mention> = topics.iter().flat_map(|topic| topic.mentions).collect();
        mentions.sort_by_key(|mention| mention.place.order());
        let mut parts = Self::default();
        for mention in &mentions {
            let count = (mention.count)(findings);
            if count == 0 {
                continue;
            }
            let mut part = words.count(mention.phrase, count as u64);
            if let Place::Removal(_, additions) = mention.place
                && let Some(opposite) = mentions.iter().find(|other| other.phrase == additions)
                && let added @ 1.. = (opposite.count)(findings)
            {
                part = words.count_and_fill(
                    Phrase::RemovedAndAdded,
                    added as u64,
                    &[("removed", &part)],
                );
            }
            match mention.place {
                Place::Leading(_) | Place::Removal(..) => parts.leading.push(part),
                Place::Lesser(_) => parts.lesser.push(part),
                Place::Beside => parts.beside.push(part),
                Place::Trailing => parts.trailing.push(part),
            }
        }
        parts
    }
}

pub(super) fn of(topics: &[Topic], findings: &Findings, words: &Wording) -> String {
    if findings.method_version == Method::One.version() {
        return first_headline::of(findings);
    }
    let Parts {
        leading,
        lesser,
        beside,
        trailing,
    } = Parts::of(topics, findings, words);
    let is_quiet = leading.is_empty();
    let mut parts = if is_quiet { lesser } else { leading };
    parts.extend(beside);
    if is_quiet && !parts.is_empty() {
        parts.extend(untested(findings, words));
    }
    if findings.notes.iter().any(|note| note.code == SAME_RUN) {
        parts.insert(0, words.say(Phrase::SameRun).to_owned());
    }
    if parts.is_empty() && findings.ready {
        let mut sentences = vec![
            [vec![sameness(findings, words)], trailing]
                .concat()
                .join(", "),
        ];
        sentences.extend(change_in_git(findings, words));
        return sentences.join(". ");
    }
    parts.extend(trailing);
    if parts.len() > MAX_PARTS {
        parts.truncate(MAX_PARTS);
        parts.push(words.say(Phrase::AndMore).to_owned());
    }
    if findings.ready {
        return parts.join(", ");
    }

    let incomplete = words.count(Phrase::Incomplete, findings.gaps.len() as u64);
    if parts.is_empty() {
        incomplete
    } else {
        format!("{incomplete}: {}", parts.join(", "))
    }
}

/// What was compared, where nothing differs.
fn sameness(findings: &Findings, words: &Wording) -> String {
    let counts = findings.counts.head;
    let metrics = words.count(Phrase::UnchangedMetrics, findings.unchanged_metrics);
    match (counts.total - counts.skipped, findings.unchanged_metrics) {
        (0, 0) if !findings.metrics.is_empty() => words.say(Phrase::NoCertainChange).to_owned(),
        (0, 0) if findings.linted => words.say(Phrase::SameLints).to_owned(),
        (0, 0) => words.say(Phrase::SameOutput).to_owned(),
        (0, _) => metrics,
        (ran, 0) => words.count(Phrase::SameResults, ran),
        (ran, _) => format!("{}, {metrics}", words.count(Phrase::SameResults, ran)),
    }
}

/// What code changed, and whether the tests reach it. Of docs there is nothing to say.
fn change_in_git(findings: &Findings, words: &Wording) -> Option<String> {
    let files = &findings.source.as_ref()?.files;
    let count_of = |kind| files.iter().filter(|file| file.kind == kind).count() as u64;
    let changed = match (count_of(SourceKind::Source), count_of(SourceKind::Test)) {
        (0, 0) => return None,
        (0, tests) => return Some(words.count(Phrase::TestFilesChanged, tests)),
        (sources, _) => words.count(Phrase::SourceFilesChanged, sources),
    };

    let mut clauses = vec![changed];
    if let Some(reach) = findings.reach {
        if reach.measured_files == 0 {
            clauses.push(words.say(Phrase::ReachUnknown).to_owned());
        } else if let Some(lines) = untested(findings, words) {
            clauses.push(lines);
        } else if reach.unmeasured_files == 0 {
            clauses.push(words.say(Phrase::AllLinesRun).to_owned());
        }
        if reach.measured_files > 0 && reach.unmeasured_files > 0 {
            clauses.push(words.count(Phrase::FilesUnmeasured, reach.unmeasured_files));
        }
    }
    Some(clauses.join("; "))
}
