//! What the comment and the page say of approvals.

use exhibit_review::approval::{Approvals, Ruling, Standing};
use exhibit_review::outline::{Phrase, Wording};

use super::Telling;
use crate::budget::{MAX_LISTED, Section};
use crate::markdown::{code, code_within, prose};

const MAX_PERSON_BYTES: usize = 60;
/// What awaits approval is cut only after the gaps and the failures are.
const URGENT_PRIORITY: u8 = 2;
const SETTLED_PRIORITY: u8 = 150;

/// What goes after the headline, once a person has decided anything.
pub(super) fn verdict(approvals: &Approvals, words: &Wording) -> Option<String> {
    let count = |decision| approvals.with(decision).len() as u64;
    match (
        count(Some(Ruling::Rejected)),
        count(Some(Ruling::Approved)),
        count(None),
    ) {
        (0, 0, _) => None,
        (0, _, 0) => Some(words.say(Phrase::AllApproved).to_owned()),
        (0, _, waiting) => Some(words.count(Phrase::CountAwaiting, waiting)),
        (rejected, _, _) => Some(words.count(Phrase::CountRejected, rejected)),
    }
}

pub(super) fn sections(telling: &Telling) -> [Section; 4] {
    let listed = |decision, title, priority, is_folded| {
        let standings = telling.contents.approvals.with(decision);
        Section {
            title: telling.words.count(title, standings.len() as u64),
            priority,
            is_folded,
            total: standings.len(),
            lines: standings
                .iter()
                .take(MAX_LISTED)
                .map(|standing| line(telling, standing))
                .collect(),
            ..Section::default()
        }
    };
    let lines = summary(telling);
    [
        listed(
            Some(Ruling::Rejected),
            Phrase::TitleRejected,
            URGENT_PRIORITY,
            false,
        ),
        Section {
            title: telling.words.say(Phrase::TitleApproval).to_owned(),
            priority: URGENT_PRIORITY,
            total: lines.len(),
            lines: lines.iter().map(|line| prose(line)).collect(),
            ..Section::default()
        },
        listed(None, Phrase::TitleAwaiting, SETTLED_PRIORITY, true),
        listed(
            Some(Ruling::Approved),
            Phrase::TitleApproved,
            SETTLED_PRIORITY,
            true,
        ),
    ]
}

/// What awaits approval and how to give it, and how far the approvals can be believed.
pub(super) fn summary(telling: &Telling) -> Vec<String> {
    let (approvals, words) = (telling.contents.approvals, telling.words);
    let mut lines = Vec::new();
    let waiting = approvals.with(None).len() as u64;
    if waiting > 0 {
        let id = telling.contents.review.selection().id.short();
        let flags = if approvals.given.approvers.is_some() {
            " --all --key KEY"
        } else {
            ""
        };
        lines.push(words.count_and_fill(
            Phrase::HowToApprove,
            waiting,
            &[("review", &id), ("flags", flags)],
        ));
    }

    let approved = approvals.with(Some(Ruling::Approved));
    if !approved.is_empty() {
        let phrase = if approvals.given.approvers.is_some() {
            Phrase::ApprovedSigned
        } else {
            Phrase::ApprovedDeclared
        };
        lines.push(words.count(phrase, approved.len() as u64));
    }
    let own = approved
        .iter()
        .filter(|standing| standing.from_branch)
        .count() as u64;
    if own > 0 {
        lines.push(words.count(Phrase::ApprovedInBranch, own));
    }
    if approvals.given.lacks_remote {
        lines.push(words.say(Phrase::DecisionsUnread).to_owned());
    }
    lines
}

fn line(telling: &Telling, standing: &Standing) -> String {
    let mut line = format!("**{}** ({})", code(&standing.name), code(&standing.key));
    if let Some(person) = &standing.by {
        let person = code_within(person, MAX_PERSON_BYTES);
        line = format!(
            "{line} {}",
            telling.words.fill(Phrase::ByPerson, &[("person", &person)])
        );
    }
    match &standing.comment {
        Some(comment) => format!("{line}: {}", prose(comment)),
        None => line,
    }
}
