//! Findings in words, which are the same in a comment, a terminal and a packet.

use std::collections::HashMap;
use std::hash::Hash;

use exhibit_capture::Kind;
use exhibit_evidence::text::{counted, grouped};

use super::{
    CaseChange, CaseFinding, CoverageFinding, FileChange, FileFinding, Findings, LineTotals, Reason,
};

/// Groups `items` that have one key, in the order of each group's first.
fn group<'a, T, K: Eq + Hash>(items: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<Vec<&'a T>> {
    let (mut groups, mut positions) = (Vec::<Vec<&T>>::new(), HashMap::new());
    for item in items {
        let position = *positions.entry(key(item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}

impl Findings {
    /// The cases, with the same change under several projects in one group.
    pub fn case_groups(&self) -> Vec<Vec<&CaseFinding>> {
        let headline = |case: &'_ CaseFinding| {
            case.failure
                .as_ref()
                .and_then(|failure| failure.message.lines().next().map(str::to_owned))
        };
        group(&self.cases, |case| {
            (
                &case.check,
                &case.name,
                case.repeat,
                case.rank(),
                case.head,
                headline(case),
            )
        })
    }

    /// The files, with the same change under several projects in one group. Changed images are the
    /// same change when they have the same name, since each project has its own size of screen.
    pub fn file_groups(&self) -> Vec<Vec<&FileFinding>> {
        let values = |file: &FileFinding| {
            (
                file.json.as_ref().map(|json| format!("{json:?}")),
                file.text
                    .as_ref()
                    .map(|text| (text.preview.clone(), text.added, text.removed)),
            )
        };
        group(&self.files, |file| {
            (
                &file.check,
                &file.case,
                &file.name,
                file.change,
                file.reason,
                values(file),
            )
        })
    }

    /// The verdict, in one line.
    pub fn headline(&self) -> String {
        let cases = |wanted: &dyn Fn(&CaseFinding) -> bool| {
            self.cases.iter().filter(|case| wanted(case)).count()
        };
        let changed = |is_image: bool| {
            self.files
                .iter()
                .filter(|file| {
                    file.change == FileChange::Changed && (file.kind == Kind::Image) == is_image
                })
                .count()
        };
        let of = |change| cases(&|case| case.change == change && !case.is_new_failure());
        let say = |count: usize, noun: &str, rest: &str| {
            (count > 0).then(|| {
                [counted(count, noun), rest.into()]
                    .join(" ")
                    .trim_end()
                    .to_owned()
            })
        };
        let plain = |count: usize, rest: &str| {
            (count > 0).then(|| format!("{} {rest}", grouped(count as u64)))
        };
        let lost: usize = self.coverage.iter().map(|file| file.lost.len()).sum();
        let first = [
            say(cases(&CaseFinding::is_new_failure), "new failure", ""),
            plain(
                cases(&|case| case.reason_changed == Some(true)),
                "failing for another reason",
            ),
            plain(of(CaseChange::Fixed), "fixed"),
            say(changed(true), "image", "changed"),
            say(changed(false), "file", "changed"),
            say(lost, "line", "lost coverage"),
            plain(of(CaseChange::Flaky), "flaky"),
            plain(of(CaseChange::NewlySkipped), "newly skipped"),
            say(of(CaseChange::Removed), "test", "removed"),
        ];
        let lesser = [
            say(of(CaseChange::Added), "test", "added"),
            say(of(CaseChange::NotRun), "test", "not run"),
            say(of(CaseChange::Unskipped), "test", "no longer skipped"),
            say(
                self.files.len() - changed(true) - changed(false),
                "file",
                "added, moved or removed",
            ),
            say(self.coverage.len(), "source file", "with other coverage"),
            say(self.knowledge.len(), "knowledge page", "changed"),
        ];
        let mut parts: Vec<String> = first.into_iter().flatten().collect();
        if parts.is_empty() {
            parts.extend(lesser.into_iter().flatten());
        }
        if parts.is_empty() && self.ready {
            parts.push("No change in behaviour".into());
        }
        parts.extend(plain(
            cases(&|case| case.reason_changed == Some(false)),
            "still failing",
        ));
        match (self.ready, parts.join(", ")) {
            (true, parts) => parts,
            (false, parts) => format!(
                "Evidence is incomplete ({}){}{parts}",
                counted(self.gaps.len(), "gap"),
                if parts.is_empty() { "" } else { ": " }
            ),
        }
    }
}

impl CaseFinding {
    /// What became of it, in a few words.
    pub fn describe(&self) -> &'static str {
        match self.change {
            CaseChange::Added if self.is_new_failure() => "new and failing",
            CaseChange::StillFailing if self.reason_changed == Some(true) => {
                "failing for another reason"
            }
            CaseChange::NewlyFailing => "newly failing",
            CaseChange::StillFailing => "still failing",
            CaseChange::Flaky => "flaky",
            CaseChange::NotRun => "not run",
            CaseChange::NewlySkipped => "newly skipped",
            CaseChange::Removed => "removed",
            CaseChange::Fixed => "fixed",
            CaseChange::Unskipped => "no longer skipped",
            CaseChange::Added => "added",
        }
    }
}

impl FileFinding {
    /// What became of it, in a few words, none of which come from the evidence.
    pub fn describe(&self) -> String {
        let Some(image) = &self.image else {
            return match (&self.text, &self.json, self.reason) {
                (Some(text), ..) if text.line_endings_only => {
                    "only its line endings changed".into()
                }
                (Some(text), ..) if text.encoding_only => "only its encoding changed".into(),
                (Some(text), ..) => format!(
                    "{} added, {} removed",
                    counted(text.added, "line"),
                    grouped(text.removed)
                ),
                (_, Some(json), _) => {
                    format!(
                        "{} changed",
                        counted(self.json_omitted.saturating_add(json.len() as u64), "value")
                    )
                }
                (.., Some(Reason::TestRemoved)) => "removed with its test".into(),
                (.., Some(Reason::TestSkipped)) => "gone, since its test was skipped".into(),
                (.., Some(Reason::NotReached)) => "not reached at the head".into(),
                (.., Some(Reason::Withheld)) => "withheld on one side".into(),
                _ if self.change == FileChange::Changed => "its bytes changed".into(),
                _ => self.change.to_string(),
            };
        };
        let shift = |shift: &exhibit_diff::Shift| {
            format!(
                "{} {} at y = {}",
                counted(shift.rows.unsigned_abs(), "row"),
                if shift.rows > 0 {
                    "inserted"
                } else {
                    "removed"
                },
                shift.y
            )
        };
        let mut parts: Vec<String> = image.shifts.iter().take(3).map(shift).collect();
        parts.extend(
            (image.shifts.len() > 3).then(|| counted(image.shifts.len() - 3, "more shift")),
        );
        let (base, head) = (image.base_size, image.head_size);
        parts.extend(
            (base.width != head.width)
                .then(|| format!("width went from {} to {}", base.width, head.width)),
        );
        let shifted = image.shifts.iter().map(|shift| {
            shift.rows.unsigned_abs().saturating_mul(
                if shift.rows > 0 {
                    head.width
                } else {
                    base.width
                }
                .into(),
            )
        });
        match shifted.fold(image.differing_pixels, u64::saturating_sub) {
            0 => {}
            edited if parts.is_empty() => parts.push(format!(
                "{} changed in {}",
                counted(edited, "pixel"),
                counted(image.regions.len(), "region")
            )),
            edited => parts.push(format!("{} changed", counted(edited, "pixel"))),
        }
        parts.join(", ")
    }
}

impl CoverageFinding {
    /// What became of its coverage, in a few words.
    pub fn describe(&self) -> String {
        let list = |lines: &[u32]| {
            let runs = lines.chunk_by(|a, b| a.checked_add(1) == Some(*b));
            let mut runs: Vec<String> = runs
                .take(13)
                .map(|run| {
                    if let [first, .., last] = run {
                        format!("{first}-{last}")
                    } else {
                        run[0].to_string()
                    }
                })
                .collect();
            runs.iter_mut()
                .skip(12)
                .for_each(|run| *run = "and more".into());
            format!(
                "line{} {}",
                if lines.len() == 1 { "" } else { "s" },
                runs.join(", ")
            )
        };
        let totals = |totals: Option<LineTotals>| {
            totals.map_or("not measured".into(), |totals| {
                format!(
                    "{} of {}",
                    grouped(totals.covered),
                    counted(totals.total, "line")
                )
            })
        };
        let lost = (!self.lost.is_empty()).then(|| format!("{} lost coverage", list(&self.lost)));
        let new = (!self.new_uncovered.is_empty())
            .then(|| format!("new and not covered: {}", list(&self.new_uncovered)));
        if self.mapped {
            Vec::from_iter(lost.into_iter().chain(new)).join("; ")
        } else {
            format!("{} → {}", totals(self.base), totals(self.head))
        }
    }
}
