//! Which lints came, went or were silenced.

mod finding;
mod matching;

use std::collections::BTreeSet;

use exhibit_capture::Gap;
use exhibit_diff::{line_in_base, lines_in_head};
use exhibit_evidence::{GapCode, Lint};
use foldhash::{HashMap, HashSet};

pub use finding::{LintChange, LintFinding};

use super::check::Check;
use super::key::stable_key;
use super::model::{Findings, Note, ReviewGap};
use crate::line_map::LineMap;
use crate::sides::{Side, Sides};
use crate::suppressions::OPEN_END;

impl Findings {
    pub(super) fn add_lints(&mut self, check: &Check, line_map: Option<&LineMap>) {
        // A note says so where an older release left one side's reports unread.
        if check.runs.head.is_empty()
            || check.unread.has_any(Side::Base)
            || check.unread.has_any(Side::Head)
        {
            return;
        }
        let linters = check.runs.map(|runs| {
            runs.iter()
                .flat_map(|run| &run.linters)
                .collect::<BTreeSet<_>>()
        });
        self.linted |= !linters.head.is_empty();
        for tool in linters.base.difference(&linters.head) {
            let gap = Gap::of(
                GapCode::MissingLints,
                format!("the base has a report of `{tool}`, and the head has none"),
            );
            self.gaps
                .push(ReviewGap::new(Side::Head, Some(check.name), gap));
        }

        let lints = check
            .runs
            .map(|runs| runs.iter().flat_map(|run| &run.lints).collect::<Vec<_>>());
        for tool in linters.head.difference(&linters.base) {
            if !check.runs.base.is_empty() && lints.head.iter().any(|lint| lint.tool == **tool) {
                let message = format!(
                    "the base's `{}` has no report of `{tool}`, so all its lints are new",
                    check.name
                );
                self.notes.push(Note::new("new_linter", message));
            }
        }

        let is_head_whole = check
            .runs
            .head
            .iter()
            .all(|run| run.gaps.is_empty() && !run.partial);
        let mut earlier_namesakes = HashMap::<_, u32>::default();
        for (change, lint) in changes(&lints, line_map) {
            if change == LintChange::Fixed && !(is_head_whole && linters.head.contains(&lint.tool))
            {
                continue;
            }
            let identity = (
                check.name,
                &lint.tool,
                &lint.rule,
                &lint.path,
                &lint.message,
                change,
            );
            let key = stable_key(&("lint", identity, earlier_namesakes.get(&identity)));
            *earlier_namesakes.entry(identity).or_default() += 1;
            self.lints.push(LintFinding {
                change,
                check: check.name.to_owned(),
                key,
                line: lint.line,
                message: lint.message.clone(),
                path: lint.path.clone(),
                rule: lint.rule.clone(),
                tool: lint.tool.clone(),
            });
        }
    }

    /// How many lints have this `change`.
    pub(crate) fn count_lints(&self, change: LintChange) -> usize {
        self.lints
            .iter()
            .filter(|lint| lint.change == change)
            .count()
    }
}

fn changes<'a>(
    lints: &Sides<Vec<&'a Lint>>,
    line_map: Option<&LineMap>,
) -> Vec<(LintChange, &'a Lint)> {
    let partners = matching::pair(lints, line_map);
    let mut changes = Vec::new();
    // A lint that the head's report suppresses may not have paired with the one that it was.
    let mut newly_suppressed = HashSet::default();
    for (lint, partner) in lints.head.iter().zip(&partners) {
        let was_suppressed = partner.map(|position| lints.base[position].suppressed);
        if was_suppressed == Some(lint.suppressed) {
            continue;
        }
        if lint.suppressed && partner.is_none() {
            newly_suppressed.insert((&lint.tool, &lint.rule, &lint.path, &lint.message));
        }
        changes.push((
            if lint.suppressed {
                LintChange::Suppressed
            } else {
                LintChange::New
            },
            *lint,
        ));
    }

    let kept: HashSet<usize> = partners.into_iter().flatten().collect();
    for (position, lint) in lints.base.iter().enumerate() {
        if lint.suppressed
            || kept.contains(&position)
            || newly_suppressed.contains(&(&lint.tool, &lint.rule, &lint.path, &lint.message))
        {
            continue;
        }
        changes.push((
            if is_silenced(lint, line_map) {
                LintChange::Suppressed
            } else {
                LintChange::Fixed
            },
            *lint,
        ));
    }
    changes
}

/// Whether the head added a suppression where this lint of the base was.
fn is_silenced(lint: &Lint, line_map: Option<&LineMap>) -> bool {
    let (Some(file), Some(line)) = (
        line_map.and_then(|map| map.changed.get(&lint.path)),
        lint.line,
    ) else {
        return false;
    };
    let lines = lines_in_head(line, &file.edits);
    let first_line = u32::try_from(*lines.start()).unwrap_or(OPEN_END);
    let is_untouched = line_in_base(first_line, &file.edits) == Some(line.into());
    file.suppressions.iter().any(|&(first, last)| {
        // One for a block may be for any rule, so it explains only a lint whose line was not edited.
        lines.contains(&first.into()) || (last == OPEN_END && is_untouched && first <= first_line)
    })
}
