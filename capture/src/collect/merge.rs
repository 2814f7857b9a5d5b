//! Makes one list of cases from all of a run's reports.
//!
//! A poorer format's case gives way only to the one case of a richer format that it matches. Where
//! that is in doubt both stay, since counting a failure twice is better than losing it.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::formats::{Format, Report, Reported};
use crate::{Case, CaseStatus, Gap, ReportSource, Role};

/// Past this many cases that end in the same words, none is matched by its words.
const MAX_NAMESAKES: usize = 256;

pub(super) struct Source {
    pub name: String,
    pub format: Format,
    pub report: Report,
}

/// A case, and the position of the report that its attachments came from.
pub(super) struct Merged {
    pub reported: Reported,
    pub source: usize,
}

/// Takes the cases out of `sources`, which are in order of format.
pub(super) fn merge(
    sources: &mut [Source],
    gaps: &mut Vec<Gap>,
) -> (Vec<Merged>, Vec<ReportSource>) {
    let (mut merged, mut used) = (Vec::<Merged>::new(), Vec::new());
    let (mut richer, mut format) = (Richer::default(), None);
    for (position, source) in sources
        .iter_mut()
        .enumerate()
        .filter(|(_, source)| source.format.role() == Role::Report)
    {
        if format.replace(source.format) != Some(source.format) {
            richer = Richer::of(&merged);
        }
        let (cases, before) = (std::mem::take(&mut source.report.cases), merged.len());
        let had_cases = !cases.is_empty();
        merged.reserve(cases.len());
        for reported in cases {
            let Some(known) = richer.claim(&reported.case).map(|index| &mut merged[index]) else {
                merged.push(Merged {
                    reported,
                    source: position,
                });
                continue;
            };
            if (known.reported.case.status == CaseStatus::Failed)
                != (reported.case.status == CaseStatus::Failed)
            {
                let message = format!(
                    "`{}` disagrees with a richer report on whether `{}` passed",
                    source.name,
                    reported.case.full_name()
                );
                gaps.push(Gap::of(crate::GapCode::ReportsDisagree, message));
            }
            if known.reported.attached.is_empty() {
                (known.reported.attached, known.source) = (reported.attached, position);
            }
        }
        let is_covered = had_cases && merged.len() == before;
        if let Some(claim) = source
            .report
            .overclaim
            .take()
            .filter(|claim| !is_covered || claim.tests > before as u64)
        {
            source.report.gaps.push(claim.gap);
        }
        if !is_covered && source.format != Format::Broken {
            used.push(source.report.source(source.format, source.name.clone()));
        }
    }
    (merged, used)
}

/// The cases of richer formats, each of which one case of the present format may claim.
#[derive(Default)]
struct Richer {
    by_identity: HashMap<(Option<String>, String), VecDeque<usize>>,
    by_last_word: HashMap<String, Vec<usize>>,
    cases: Vec<Option<(Option<String>, Vec<String>)>>,
}

/// Formats split a test's name into suites differently, and agree on its words.
fn words(case: &Case) -> Vec<String> {
    case.full_name()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

impl Richer {
    fn of(merged: &[Merged]) -> Self {
        let mut richer = Self::default();
        for (index, case) in merged.iter().map(|known| &known.reported.case).enumerate() {
            let words = words(case);
            richer
                .by_identity
                .entry((case.project.clone(), case.full_name()))
                .or_default()
                .push_back(index);
            richer
                .by_last_word
                .entry(words.last().cloned().unwrap_or_default())
                .or_default()
                .push(index);
            richer.cases.push(Some((case.project.clone(), words)));
        }
        richer
    }

    fn claim(&mut self, case: &Case) -> Option<usize> {
        if self.cases.is_empty() {
            return None;
        }
        if let Some(same) = self
            .by_identity
            .get_mut(&(case.project.clone(), case.full_name()))
        {
            return std::iter::from_fn(|| same.pop_front())
                .find(|index| self.cases[*index].take().is_some());
        }
        let ours = words(case);
        let namesakes = self
            .by_last_word
            .get(ours.last()?)
            .filter(|namesakes| namesakes.len() <= MAX_NAMESAKES)?;
        let mut fitting = namesakes.iter().copied().filter(|index| {
            self.cases[*index]
                .as_ref()
                .is_some_and(|(project, theirs)| {
                    (*project == case.project || project.is_none() || case.project.is_none())
                        && (theirs.ends_with(&ours) || ours.ends_with(theirs))
                })
        });
        let index = fitting.next().filter(|_| fitting.next().is_none())?;
        self.cases[index].take().map(|_| index)
    }
}
