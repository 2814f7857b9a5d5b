//! The comment's sections: their order, and which findings go in each.

use std::collections::HashSet;

use exhibit_capture::Kind;
use exhibit_review::{CaseChange, ConfigChangeKind, FileChange, Findings, Note};

use super::entries::{self, Lines};
use super::featured::{Featured, Gallery};
use super::groups::{CaseGroup, FileGroup, case_groups, file_groups};
use super::wording::{describe_case, describe_coverage, fails_for_another_reason};
use crate::budget::{MAX_LISTED, Section};
use crate::contents::Contents;
use crate::markdown::{authored, code, prose};

/// So many items of a section can have details under their line.
const MAX_DETAILED: usize = 8;

/// The order in which sections get room, which is not the order in which they are read.
#[derive(Clone, Copy)]
enum Priority {
    Gaps,
    NewFailures,
    ConfigChanges,
    VisualChanges,
    ChangedValues,
    OtherReasons,
    Scope,
    Coverage,
    Fixed,
    Authored,
    Annotations,
    OtherTests,
    Knowledge,
    OtherFiles,
    NewImages,
}

/// Every section, empty or not, in the order in which they are read.
pub(super) fn all(contents: &Contents, gallery: &Gallery) -> Vec<Section> {
    let findings = contents.findings;
    let case_groups = case_groups(findings);
    let sections = Sections {
        contents,
        gallery,
        lines: Lines::new(contents.review),
        cases: Cases::sort(&case_groups),
        files: Files::sort(findings, &gallery.featured),
    };
    vec![
        gaps(findings),
        config_changes(findings),
        sections.new_failures(),
        sections.failing_for_another_reason(),
        sections.fixed(),
        sections.visual_changes(),
        sections.changed_values(),
        coverage(findings),
        knowledge(findings),
        folded(sections.other_tests()),
        folded(sections.new_images()),
        folded(sections.other_files()),
        author_says(contents),
        scope(contents),
        overlooked(contents),
        annotations(contents),
    ]
}

/// The groups of cases, by section.
#[derive(Default)]
struct Cases<'a> {
    new_failures: Vec<&'a CaseGroup<'a>>,
    other_reasons: Vec<&'a CaseGroup<'a>>,
    fixed: Vec<&'a CaseGroup<'a>>,
    others: Vec<&'a CaseGroup<'a>>,
}

impl<'a> Cases<'a> {
    fn sort(groups: &'a [CaseGroup<'a>]) -> Self {
        let mut cases = Self::default();
        for group in groups {
            let case = group.first();
            if case.is_new_failure() {
                cases.new_failures.push(group);
            } else if fails_for_another_reason(case) {
                cases.other_reasons.push(group);
            } else if case.change == CaseChange::Fixed {
                cases.fixed.push(group);
            } else {
                cases.others.push(group);
            }
        }
        cases
    }
}

/// The groups of files, by section.
#[derive(Default)]
struct Files<'a> {
    /// The featured images that changed, or that the author chose.
    featured_changes: Vec<&'a Featured<'a>>,
    featured_new: Vec<&'a Featured<'a>>,
    /// The changed images that are not featured.
    changed_images: Vec<FileGroup<'a>>,
    changed_values: Vec<FileGroup<'a>>,
    others: Vec<FileGroup<'a>>,
}

impl<'a> Files<'a> {
    fn sort(findings: &'a Findings, featured: &'a [Featured<'a>]) -> Self {
        let mut files = Self::default();
        let mut featured_keys = HashSet::new();
        for image in featured {
            featured_keys.extend(image.group.members().iter().map(|file| &file.key));
            if image.caption.is_some() || image.group.first().change == FileChange::Changed {
                files.featured_changes.push(image);
            } else {
                files.featured_new.push(image);
            }
        }
        for group in file_groups(findings) {
            let Some(group) = group.without(|file| featured_keys.contains(&file.key)) else {
                continue;
            };
            let file = group.first();
            match (file.change, file.kind) {
                (FileChange::Changed, Kind::Image) => files.changed_images.push(group),
                (FileChange::Changed, _) => files.changed_values.push(group),
                _ => files.others.push(group),
            }
        }
        files
    }
}

/// Makes the sections of cases and files.
struct Sections<'a> {
    contents: &'a Contents<'a>,
    gallery: &'a Gallery<'a>,
    lines: Lines,
    cases: Cases<'a>,
    files: Files<'a>,
}

impl Sections<'_> {
    fn new_failures(&self) -> Section {
        self.failures(
            "New failures",
            Priority::NewFailures,
            &self.cases.new_failures,
        )
    }

    fn failing_for_another_reason(&self) -> Section {
        let title = "Failing for another reason";
        self.failures(title, Priority::OtherReasons, &self.cases.other_reasons)
    }

    fn failures(&self, title: &str, priority: Priority, groups: &[&CaseGroup]) -> Section {
        let section = list(title, priority, groups, |group| self.lines.case(group));
        let details = groups.iter().map(|group| entries::failure(group.first()));
        with_details(section, details)
    }

    fn fixed(&self) -> Section {
        list("Fixed", Priority::Fixed, &self.cases.fixed, |group| {
            self.lines.case(group)
        })
    }

    /// Its title says what is in the fold, since a removed or skipped test must not hide there.
    fn other_tests(&self) -> Section {
        let groups = &self.cases.others;
        let mut tallies = Vec::new();
        for alike in groups.chunk_by(|a, b| a.first().change == b.first().change) {
            let count: usize = alike.iter().map(|group| group.members().len()).sum();
            tallies.push(format!("{count} {}", describe_case(alike[0].first())));
        }
        let title = format!("Other tests: {}", tallies.join(", "));
        list(&title, Priority::OtherTests, groups, |group| {
            self.lines.case_with_change(group)
        })
    }

    fn visual_changes(&self) -> Section {
        let featured = &self.files.featured_changes;
        let rest = &self.files.changed_images;
        self.images("Visual changes", Priority::VisualChanges, featured, rest)
    }

    fn new_images(&self) -> Section {
        let featured = &self.files.featured_new;
        let count: usize = featured
            .iter()
            .map(|image| image.group.members().len())
            .sum();
        self.images(
            &format!("New images: {count}"),
            Priority::NewImages,
            featured,
            &[],
        )
    }

    /// A section that shows each of `featured`, and then lists the `rest`.
    fn images(
        &self,
        title: &str,
        priority: Priority,
        featured: &[&Featured],
        rest: &[FileGroup],
    ) -> Section {
        let groups: Vec<&FileGroup> = featured
            .iter()
            .map(|image| &image.group)
            .chain(rest)
            .collect();
        let mut section = list(title, priority, &groups, |group| self.lines.file(group));
        for image in featured {
            let line = self.lines.file(&image.group);
            let picture = entries::picture(image, &self.gallery.media, self.contents.layout);
            section.details.push(format!("{line}\n\n{picture}"));
        }
        section
    }

    fn changed_values(&self) -> Section {
        let groups = &self.files.changed_values;
        let section = list("Changed values", Priority::ChangedValues, groups, |group| {
            self.lines.file(group)
        });
        let details = groups
            .iter()
            .map(|group| entries::changed_values(group.first()));
        with_details(section, details)
    }

    fn other_files(&self) -> Section {
        let groups = &self.files.others;
        let count: usize = groups.iter().map(|group| group.members().len()).sum();
        let title = format!("Files added, moved or removed: {count}");
        list(&title, Priority::OtherFiles, groups, |group| {
            self.lines.file(group)
        })
    }
}

fn gaps(findings: &Findings) -> Section {
    let title = "Gaps: this evidence is missing, and is not a pass";
    list(title, Priority::Gaps, &findings.gaps, entries::gap)
}

fn is_config_change(note: &Note) -> bool {
    note.code.parse::<ConfigChangeKind>().is_ok()
}

fn config_changes(findings: &Findings) -> Section {
    let title = "What this branch changes about its own review";
    let notes: Vec<&Note> = findings
        .notes
        .iter()
        .filter(|note| is_config_change(note))
        .collect();
    list(title, Priority::ConfigChanges, &notes, |note| {
        format!("**Note:** {}", prose(&note.message))
    })
}

fn coverage(findings: &Findings) -> Section {
    list("Coverage", Priority::Coverage, &findings.coverage, |file| {
        format!("{}: {}", code(&file.path), describe_coverage(file))
    })
}

fn knowledge(findings: &Findings) -> Section {
    list(
        "Knowledge pages",
        Priority::Knowledge,
        &findings.knowledge,
        |page| format!("{}: {}", code(&page.path), page.change),
    )
}

fn author_says(contents: &Contents) -> Section {
    let words = &contents.review.selection().authored;
    let mut blocks = authored::blocks(&words.intent);
    blocks.extend(authored::blocks(&words.summary));
    Section {
        title: "What the author says".into(),
        priority: Priority::Authored as u8,
        total: blocks.len(),
        details: blocks,
        ..Section::default()
    }
}

fn scope(contents: &Contents) -> Section {
    let label = &contents.review.selection().scope.label;
    let mut lines = Vec::new();
    if !label.is_empty() {
        lines.push(format!("Covers: {}", prose(label)));
    }
    lines.extend(entries::exclusions(contents));
    for note in &contents.findings.notes {
        if !is_config_change(note) {
            lines.push(entries::note(note));
        }
    }
    list("Scope", Priority::Scope, &lines, String::clone)
}

fn overlooked(contents: &Contents) -> Section {
    let lines = entries::overlooked(contents);
    list(
        "Overlooked on purpose",
        Priority::Scope,
        &lines,
        String::clone,
    )
}

fn annotations(contents: &Contents) -> Section {
    let title = "Advisory notes, which approve nothing";
    list(
        title,
        Priority::Annotations,
        contents.annotations,
        |annotation| entries::annotation(annotation, contents.findings),
    )
}

/// A section that has a line for each of `items`.
fn list<T>(title: &str, priority: Priority, items: &[T], line: impl Fn(&T) -> String) -> Section {
    Section {
        title: title.into(),
        priority: priority as u8,
        lines: items.iter().take(MAX_LISTED).map(line).collect(),
        total: items.len(),
        ..Section::default()
    }
}

/// Lets the first items of a list be shown in full: each one's line, with its details under it.
fn with_details(mut section: Section, details: impl Iterator<Item = String>) -> Section {
    for (line, detail) in section.lines.iter().zip(details).take(MAX_DETAILED) {
        let in_full = format!("{line}\n\n{detail}");
        section.details.push(in_full.trim_end().to_owned());
    }
    section
}

fn folded(section: Section) -> Section {
    Section {
        is_folded: true,
        ..section
    }
}
