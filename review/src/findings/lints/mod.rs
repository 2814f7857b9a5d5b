//! Which lints came, went or were silenced.

mod finding;
mod matching;
mod placed;

use std::collections::BTreeSet;

use exhibit_capture::Gap;
use exhibit_evidence::GapCode;
use exhibit_evidence::text::counted;
use foldhash::{HashMap, HashSet};

pub use finding::{LintChange, LintFinding};

use super::check::Check;
use super::key::stable_key;
use super::model::{Findings, Note, ReviewGap};
use crate::line_map::LineMap;
use crate::path_matcher::ends_with_path;
use crate::review::Review;
use crate::sides::{Side, Sides};
use placed::Placed;

/// The rules under which linters say that a file does not parse. They then report nothing else of it.
const SYNTAX_RULES: [&str; 5] = ["", "invalid-syntax", "E999", "syntax-error", "parse"];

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

        for tool in linters.head.difference(&linters.base) {
            let mut lints = check.runs.head.iter().flat_map(|run| &run.lints);
            if !check.runs.base.is_empty() && lints.any(|lint| lint.tool == **tool) {
                let message = format!(
                    "the base's `{}` has no report of `{tool}`, so all its lints are new",
                    check.name
                );
                self.notes.push(Note::new("new_linter", message));
            }
        }

        self.add_changed_lints(check, &linters.head, line_map);
    }

    /// Only the head's `linters` can have fixed any.
    fn add_changed_lints(
        &mut self,
        check: &Check,
        linters: &BTreeSet<&String>,
        line_map: Option<&LineMap>,
    ) {
        let lints = check
            .runs
            .map(|runs| runs.iter().flat_map(|run| &run.lints).collect::<Vec<_>>());
        let is_head_whole = check
            .runs
            .head
            .iter()
            .all(|run| run.gaps.is_empty() && !run.partial);
        let mut earlier_namesakes = HashMap::<_, u32>::default();
        let syntax_errors = lints
            .head
            .iter()
            .filter(|lint| SYNTAX_RULES.contains(&lint.rule.as_str()));
        let unparsed: HashSet<&String> = syntax_errors.map(|lint| &lint.path).collect();
        let placed = placed::place(&lints, line_map);
        for (change, Placed { lint, source, .. }) in changes(&placed) {
            let was_linted =
                is_head_whole && linters.contains(&lint.tool) && !unparsed.contains(&lint.path);
            if change == LintChange::Fixed && !was_linted {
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
                source: source.map(str::to_owned),
                tool: lint.tool.clone(),
            });
        }
    }

    /// Most linters never report a lint that comes with its own suppression, so only the source shows that.
    pub(super) fn note_unexplained_suppressions(&mut self, review: &Review) {
        let (Some(line_map), Some(source)) = (&review.line_map, &review.source) else {
            return;
        };
        let suppressed = self
            .lints
            .iter()
            .filter(|lint| lint.change == LintChange::Suppressed);
        let explained: HashSet<&String> = suppressed.map(|lint| &lint.path).collect();
        let mut places = Vec::new();
        for file in &source.files {
            if let Some(edits) = line_map.changed.get(&file.path)
                && !explained
                    .iter()
                    .any(|path| ends_with_path(&file.path, path))
            {
                places.extend(
                    edits
                        .suppressions
                        .iter()
                        .map(|(line, _)| format!("`{}:{line}`", file.path)),
                );
            }
        }
        if let Some(first) = places.first() {
            let count = counted(places.len(), "suppression");
            let message = format!(
                "this change adds {count} of lints that the base did not have, the first at {first}"
            );
            self.notes.push(Note::new("new_suppressions", message));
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

fn changes<'p, 'a>(lints: &'p Sides<Vec<Placed<'a>>>) -> Vec<(LintChange, &'p Placed<'a>)> {
    let partners = matching::pair(lints);
    let mut changes = Vec::new();
    // A lint that the head's report suppresses may not have paired with the one that it was.
    let mut newly_suppressed = HashSet::default();
    for (placed, partner) in lints.head.iter().zip(&partners) {
        let is_suppressed = placed.lint.suppressed;
        if partner.is_some_and(|position| lints.base[position].lint.suppressed == is_suppressed) {
            continue;
        }
        if is_suppressed && partner.is_none() {
            newly_suppressed.insert((placed.scope(), &placed.lint.message));
        }
        changes.push((
            if is_suppressed {
                LintChange::Suppressed
            } else {
                LintChange::New
            },
            placed,
        ));
    }

    let kept: HashSet<usize> = partners.into_iter().flatten().collect();
    for (position, placed) in lints.base.iter().enumerate() {
        let is_told = newly_suppressed.contains(&(placed.scope(), &placed.lint.message));
        if placed.lint.suppressed || kept.contains(&position) || is_told {
            continue;
        }
        changes.push((
            if placed.is_silent {
                LintChange::Suppressed
            } else {
                LintChange::Fixed
            },
            placed,
        ));
    }
    changes
}
