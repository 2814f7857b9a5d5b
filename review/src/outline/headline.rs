//! The verdict, in one line.

use super::topic::{Mention, Place, Topic};
use super::wording::{Phrase, Wording};
use crate::Findings;
use crate::findings::conditions::SAME_RUN;

pub(super) fn of(topics: &[Topic], findings: &Findings, words: &Wording) -> String {
    let mut mentions: Vec<&Mention> = topics.iter().flat_map(|topic| topic.mentions).collect();
    mentions.sort_by_key(|mention| mention.place);

    let mut leading = Vec::new();
    let mut lesser = Vec::new();
    let mut trailing = Vec::new();
    for mention in mentions {
        let count = (mention.count)(findings);
        if count == 0 {
            continue;
        }
        let part = words.count(mention.phrase, count as u64);
        match mention.place {
            Place::Leading(_) => leading.push(part),
            Place::Lesser(_) => lesser.push(part),
            Place::Trailing => trailing.push(part),
        }
    }

    let mut parts = if leading.is_empty() { lesser } else { leading };
    if findings.notes.iter().any(|note| note.code == SAME_RUN) {
        parts.insert(0, words.say(Phrase::SameRun).to_owned());
    }
    if parts.is_empty() && findings.ready {
        parts.push(words.say(Phrase::NoChange).to_owned());
    }
    parts.extend(trailing);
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
