//! What the comment and the page say of approvals.

use exhibit_review::approval::{Ruling, Standing};
use exhibit_review::outline::Phrase;

use super::Telling;
use crate::budget::{MAX_LISTED, Section};
use crate::markdown::{code, code_within, prose};

const MAX_PERSON_BYTES: usize = 60;
/// What awaits approval is cut only after the gaps and the failures are.
const URGENT_PRIORITY: u8 = 2;
const SETTLED_PRIORITY: u8 = 150;

/// What goes after the headline while a person has decided some findings and not others.
pub(super) fn progress(telling: &Telling) -> Option<String> {
    let approvals = telling.contents.approvals;
    let waiting = approvals.with(None).len();
    let is_under_way = waiting > 0 && waiting < approvals.standings.len();
    is_under_way.then(|| telling.words.count(Phrase::CountAwaiting, waiting as u64))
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
