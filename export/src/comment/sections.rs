//! What each section of the comment says.

use std::collections::{BTreeSet, HashSet};

use exhibit_capture::Kind;
use exhibit_evidence::text::counted;
use exhibit_review::{
    Annotation, Basis, CaseChange, CaseFinding, FileChange, FileFinding, Verdict,
};

use super::authored;
use super::budget::{MAX_LISTED, Section};
use super::markdown::{block, code, code_within, prose};
use crate::bundle::Contents;
use crate::media::{Featured, best_view};

const DETAILED: usize = 8;
const MESSAGE_LINES: usize = 12;
const DIFF_LINES: usize = 16;

/// A section that has a line for each of `items`.
fn list<T>(title: &str, priority: u8, items: &[T], line: impl Fn(&T) -> String) -> Section {
    Section {
        title: title.into(),
        priority,
        lines: items.iter().take(MAX_LISTED).map(line).collect(),
        total: items.len(),
        ..Section::default()
    }
}

/// A section whose first items can have something under their line.
fn detailed<T>(
    title: &str,
    priority: u8,
    items: &[T],
    line: impl Fn(&T) -> String,
    more: impl Fn(&T) -> String,
) -> Section {
    let details = items
        .iter()
        .take(DETAILED)
        .map(|item| {
            format!("{}\n\n{}", line(item), more(item))
                .trim_end()
                .to_owned()
        })
        .collect();
    Section {
        details,
        ..list(title, priority, items, line)
    }
}

pub(super) fn all(contents: &Contents) -> Vec<Section> {
    let (findings, selection) = (contents.findings, contents.review.selection());
    let checks: BTreeSet<&String> = contents
        .review
        .publications()
        .map(|(_, publication)| &publication.manifest().check)
        .collect();
    let names = Names {
        with_check: checks.len() > 1,
    };
    let (case_groups, file_groups) = (findings.case_groups(), findings.file_groups());
    let cases = |wanted: fn(&CaseFinding) -> bool| {
        case_groups
            .iter()
            .filter(|group| wanted(group[0]))
            .collect::<Vec<_>>()
    };
    let (broken, otherwise, fixed) = (
        cases(CaseFinding::is_new_failure),
        cases(|case| case.reason_changed == Some(true)),
        cases(|case| case.change == CaseChange::Fixed),
    );
    let other_cases = cases(|case| {
        !case.is_new_failure()
            && case.reason_changed != Some(true)
            && case.change != CaseChange::Fixed
    });

    let featured: HashSet<&String> = contents
        .media
        .featured
        .iter()
        .flat_map(|one| &one.group)
        .map(|file| &file.key)
        .collect();
    let unfeatured = file_groups.iter().map(|group| {
        group
            .iter()
            .copied()
            .filter(|file| !featured.contains(&file.key))
            .collect::<Vec<_>>()
    });
    let (changed, other_files): (Vec<_>, Vec<_>) = unfeatured
        .filter(|group| !group.is_empty())
        .partition(|group| group[0].change == FileChange::Changed);
    let (images, values): (Vec<_>, Vec<_>) = changed
        .into_iter()
        .partition(|group| group[0].kind == Kind::Image);
    let (shown, new): (Vec<_>, Vec<_>) = contents
        .media
        .featured
        .iter()
        .partition(|one| one.caption.is_some() || one.group[0].change == FileChange::Changed);
    let visuals = |title, priority, shown: &[&Featured], rest: &[Vec<&FileFinding>]| {
        let groups: Vec<_> = shown.iter().map(|one| &one.group).chain(rest).collect();
        let details = shown
            .iter()
            .map(|one| format!("{}\n\n{}", names.file(&one.group), picture(contents, one)))
            .collect();
        Section {
            details,
            ..list(title, priority, &groups, |group| names.file(group))
        }
    };

    let is_config = |code: &str| {
        [
            "check_dropped",
            "check_changed",
            "mask_added",
            "rule_added",
            "threshold_raised",
        ]
        .contains(&code)
    };
    let (config, notes): (Vec<_>, Vec<_>) = findings
        .notes
        .iter()
        .partition(|note| is_config(&note.code));
    let scope = (!selection.scope.label.is_empty())
        .then(|| format!("Covers: {}", prose(&selection.scope.label)));
    let scope: Vec<String> = scope
        .into_iter()
        .chain(exclusions(contents))
        .chain(
            notes
                .iter()
                .map(|note| format!("Note: {}", prose(&note.message))),
        )
        .collect();
    let words: Vec<String> = [&selection.authored.intent, &selection.authored.summary]
        .into_iter()
        .flat_map(|text| authored::blocks(text))
        .collect();
    let folded = |section: Section| Section {
        is_folded: true,
        ..section
    };

    vec![
        list(
            "Gaps: this evidence is missing, and is not a pass",
            0,
            &findings.gaps,
            |gap| {
                format!(
                    "**{}**{}: {}",
                    gap.side,
                    gap.check
                        .as_ref()
                        .map(|check| format!(" {}", code(check)))
                        .unwrap_or_default(),
                    prose(&gap.message)
                )
            },
        ),
        list(
            "What this branch changes about its own review",
            2,
            &config,
            |note| format!("**Note:** {}", prose(&note.message)),
        ),
        detailed(
            "New failures",
            1,
            &broken,
            |group| names.case(group, false),
            |group| failure(group[0]),
        ),
        detailed(
            "Failing for another reason",
            5,
            &otherwise,
            |group| names.case(group, false),
            |group| failure(group[0]),
        ),
        list("Fixed", 8, &fixed, |group| names.case(group, false)),
        visuals("Visual changes", 3, &shown, &images),
        detailed(
            "Changed values",
            4,
            &values,
            |group| names.file(group),
            |group| changes(group[0]),
        ),
        list("Coverage", 7, &findings.coverage, |file| {
            format!("{}: {}", code(&file.path), file.describe())
        }),
        list("Knowledge pages", 12, &findings.knowledge, |page| {
            format!("{}: {}", code(&page.path), page.change)
        }),
        folded(list(
            &other_cases_title(&other_cases),
            11,
            &other_cases,
            |group| names.case(group, true),
        )),
        folded(visuals(
            &format!(
                "New images: {}",
                new.iter().map(|one| one.group.len()).sum::<usize>()
            ),
            14,
            &new,
            &[],
        )),
        folded(list(
            &format!(
                "Files added, moved or removed: {}",
                other_files.iter().map(Vec::len).sum::<usize>()
            ),
            13,
            &other_files,
            |group| names.file(group),
        )),
        Section {
            title: "What the author says".into(),
            priority: 9,
            total: words.len(),
            details: words,
            ..Section::default()
        },
        list("Scope", 6, &scope, String::clone),
        list(
            "Overlooked on purpose",
            6,
            &overlooked(contents),
            String::clone,
        ),
        list(
            "Advisory notes, which approve nothing",
            10,
            contents.annotations,
            |note| annotation(contents, note),
        ),
    ]
}

/// Says what is in the fold, since a removed or skipped test must not hide there.
fn other_cases_title(groups: &[&Vec<&CaseFinding>]) -> String {
    let kinds = groups
        .chunk_by(|a, b| a[0].change == b[0].change)
        .map(|same| {
            format!(
                "{} {}",
                same.iter().map(|group| group.len()).sum::<usize>(),
                same[0][0].describe()
            )
        });
    format!("Other tests: {}", kinds.collect::<Vec<_>>().join(", "))
}

struct Names {
    with_check: bool,
}

impl Names {
    fn context<'a>(
        &self,
        check: &str,
        projects: impl Iterator<Item = &'a Option<String>>,
    ) -> String {
        let projects: Vec<&String> = projects.flatten().collect();
        let named = self
            .with_check
            .then_some(check)
            .into_iter()
            .chain(projects.iter().take(4).map(|project| project.as_str()))
            .map(|name| code_within(name, 60));
        let all: Vec<String> = named
            .chain((projects.len() > 4).then(|| format!("{} more", projects.len() - 4)))
            .collect();
        if all.is_empty() {
            String::new()
        } else {
            format!(" ({})", all.join(", "))
        }
    }

    fn case(&self, group: &[&CaseFinding], with_change: bool) -> String {
        let case = group[0];
        let place = case
            .failure
            .as_ref()
            .and_then(|failure| failure.location.as_ref())
            .map(|place| format!(" at {}", code(&place.to_string())));
        let change = (with_change || case.change == CaseChange::Added)
            .then(|| format!(": {}", case.describe()));
        // A line that starts with a long run of backticks could be taken for a fence, so none does.
        format!(
            "**{}**{}{}{}",
            code(&case.name),
            self.context(&case.check, group.iter().map(|case| &case.project)),
            place.unwrap_or_default(),
            change.unwrap_or_default()
        )
    }

    fn file(&self, group: &[&FileFinding]) -> String {
        let file = group[0];
        let owner = file
            .case
            .as_ref()
            .map(|case| format!(" in {}", code(case)))
            .unwrap_or_default();
        let from = file
            .from
            .as_ref()
            .map(|from| format!(" from {}", code(from)))
            .unwrap_or_default();
        let is_uniform = group
            .iter()
            .all(|other| other.describe() == file.describe());
        let whose = file
            .project
            .as_ref()
            .filter(|_| !is_uniform)
            .map(|project| format!(" on {}", code_within(project, 60)))
            .unwrap_or_default();
        format!(
            "**{}**{owner}{}: {}{whose}{from}",
            code(&file.name),
            self.context(&file.check, group.iter().map(|file| &file.project)),
            file.describe()
        )
    }
}

fn failure(case: &CaseFinding) -> String {
    let step = case
        .step
        .as_ref()
        .map(|step| format!("In the step {}:\n\n", code(step)))
        .unwrap_or_default();
    let message = case
        .failure
        .as_ref()
        .filter(|failure| !failure.message.is_empty())
        .map(|failure| block("text", &failure.message, MESSAGE_LINES));
    let before = case.base_message.as_ref().map(|message| {
        format!(
            "\n\nAt the base:\n\n{}",
            block("text", message, MESSAGE_LINES / 2)
        )
    });
    [
        step,
        message.unwrap_or_default(),
        before.unwrap_or_default(),
    ]
    .concat()
}

fn picture(contents: &Contents, featured: &Featured) -> String {
    let file = featured.group[0];
    let root = contents
        .layout
        .media_url
        .as_ref()
        .map(|url| format!("{}/", url.trim_end_matches('/')))
        .unwrap_or_default();
    let description = if file.pictures.is_some() {
        "Before and after"
    } else {
        "The image"
    };
    let image = contents
        .media
        .path(&file.key, best_view(file))
        .map(|path| format!("![{description}]({root}{path})"));
    let caption = featured
        .caption
        .filter(|caption| !caption.is_empty())
        .map(|caption| format!("\n\n**Caption:** {}", prose(caption)));
    image.unwrap_or_default() + &caption.unwrap_or_default()
}

fn changes(file: &FileFinding) -> String {
    let value = |value: &Option<String>| {
        value
            .as_deref()
            .map_or("absent".into(), |value| code_within(value, 120))
    };
    match (&file.json, &file.text) {
        (Some(json), _) => {
            let lines = json.iter().take(DETAILED).map(|change| {
                format!(
                    "- {}: {} → {}\n",
                    code(if change.pointer.is_empty() {
                        "(root)"
                    } else {
                        &change.pointer
                    }),
                    value(&change.base),
                    value(&change.head)
                )
            });
            let more = file
                .json_omitted
                .saturating_add(json.len().saturating_sub(DETAILED) as u64);
            lines
                .chain((more > 0).then(|| format!("- and {}", counted(more, "more change"))))
                .collect()
        }
        (_, Some(text)) if !text.preview.is_empty() => block("diff", &text.preview, DIFF_LINES),
        _ => String::new(),
    }
}

pub(super) fn exclusions(contents: &Contents) -> Vec<String> {
    contents
        .review
        .selection()
        .scope
        .exclusions
        .iter()
        .map(|exclusion| format!("Excluded: {}", prose(exclusion)))
        .collect()
}

/// The masks, rules and threshold in force, and what they hid.
pub(super) fn overlooked(contents: &Contents) -> Vec<String> {
    let (findings, settings) = (contents.findings, &contents.review.selection().compare);
    let masks = findings.masks.iter().map(|mask| {
        format!(
            "The mask {} hid {} in {}",
            code(&mask.mask),
            counted(mask.hidden_pixels, "differing pixel"),
            counted(mask.images, "image")
        )
    });
    let rules = settings
        .rules
        .iter()
        .map(|rule| format!("The rule {} quiets text", code(&rule.to_string())));
    let threshold = settings.threshold.map(|threshold| {
        format!("Images are compared with the threshold {threshold}, and without anti-aliasing")
    });
    let same = (!findings.equivalent.is_empty()).then(|| {
        format!(
            "Other bytes with the same compared content: {}",
            counted(findings.equivalent.len(), "file")
        )
    });
    masks.chain(rules).chain(threshold).chain(same).collect()
}

fn annotation(contents: &Contents, note: &Annotation) -> String {
    let who = if note.content.basis == Basis::Author {
        "The author"
    } else {
        "A reviewer"
    };
    let cases = contents
        .findings
        .cases
        .iter()
        .map(|case| (&case.id, &case.name));
    let subject = note.key.as_ref().and_then(|key| {
        cases
            .chain(
                contents
                    .findings
                    .files
                    .iter()
                    .map(|file| (&file.key, &file.name)),
            )
            .find(|(own, _)| *own == key)
    });
    let said = if note.content.verdict == Verdict::Lgtm {
        "looks good to me".into()
    } else {
        prose(&note.content.comment)
    };
    format!(
        "**{who}**{}: {said}",
        subject
            .map(|(_, name)| format!(" on {}", code(name)))
            .unwrap_or_default()
    )
}
