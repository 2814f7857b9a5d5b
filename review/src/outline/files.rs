//! Files and attachments in the outline.

use exhibit_capture::Kind;
use exhibit_diff::{ImageDiff, Move};
use exhibit_evidence::text::grouped;

use super::entry::{Detail, Entry, Tone, distinct, group_by};
use super::file_causes::Sharing;
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::{Phrase, Wording};
use super::{chance, data};
use crate::{FileChange, FileFinding, Findings, Reason, SnapshotChange, TextChange};

const MAX_SHIFTS: usize = 3;
const MAX_SNAPSHOTS: usize = 3;

pub(super) const IMAGES: Topic = Topic {
    title: Phrase::TitleImages,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(40),
        phrase: Phrase::CountImages,
        count: |findings| count(findings, is_changed_image),
    }],
    entries: |material| entries(material, is_changed_image),
};

pub(super) const VALUES: Topic = Topic {
    title: Phrase::TitleValues,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(50),
        phrase: Phrase::CountFiles,
        count: |findings| count(findings, is_changed_value),
    }],
    entries: |material| entries(material, is_changed_value),
};

pub(super) const REMOVED: Topic = Topic {
    title: Phrase::TitleRemovedFiles,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Removal(55, Phrase::CountAddedFiles),
        phrase: Phrase::CountRemovedFiles,
        count: |findings| count(findings, is_removed),
    }],
    entries: |material| entries(material, is_removed),
};

pub(super) const ADDED: Topic = Topic {
    title: Phrase::TitleAddedFiles,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Lesser(40),
        phrase: Phrase::CountAddedFiles,
        count: |findings| count(findings, |file| file.change == FileChange::Added),
    }],
    entries: |material| entries(material, |file| file.change == FileChange::Added),
};

pub(super) const MOVED: Topic = Topic {
    title: Phrase::TitleMovedFiles,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Lesser(42),
        phrase: Phrase::CountMovedFiles,
        count: |findings| count(findings, |file| file.change == FileChange::Moved),
    }],
    entries: |material| entries(material, |file| file.change == FileChange::Moved),
};

/// What became of their tests is told already.
pub(super) const LOST_WITH_TESTS: Topic = Topic {
    title: Phrase::TitleLostWithTests,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Lesser(44),
        phrase: Phrase::CountRemovedFiles,
        count: |findings| count(findings, is_lost_with_test),
    }],
    entries: |material| entries(material, is_lost_with_test),
};

pub(super) const NOISE: Topic = Topic {
    title: Phrase::TitleNoise,
    prominence: Prominence::Folded,
    mentions: &[],
    entries: |material| entries(material, |file| file.noise),
};

fn is_changed_image(file: &FileFinding) -> bool {
    file.change == FileChange::Changed && file.kind == Kind::Image && !file.noise
}

fn is_changed_value(file: &FileFinding) -> bool {
    file.change == FileChange::Changed && file.kind != Kind::Image && !file.noise
}

fn is_lost_with_test(file: &FileFinding) -> bool {
    matches!(
        file.reason,
        Some(Reason::TestRemoved | Reason::TestSkipped | Reason::NotReached)
    )
}

fn is_removed(file: &FileFinding) -> bool {
    file.change == FileChange::Removed && !is_lost_with_test(file)
}

fn count(findings: &Findings, is_wanted: fn(&FileFinding) -> bool) -> usize {
    findings.files.iter().filter(|file| is_wanted(file)).count()
}

pub(super) fn groups<'a>(
    files: impl Iterator<Item = &'a FileFinding>,
) -> Vec<Vec<&'a FileFinding>> {
    group_by(files, |file| {
        let values = file
            .json
            .iter()
            .flatten()
            .map(|change| (&change.pointer, &change.base, &change.head));
        let lines = file
            .text
            .as_ref()
            .map(|text| (&text.preview, text.added, text.removed));
        (
            &file.check,
            &file.case,
            &file.name,
            file.change,
            file.reason,
            values.collect::<Vec<_>>(),
            lines,
        )
    })
}

fn entries(material: Material<'_>, is_wanted: fn(&FileFinding) -> bool) -> Vec<Entry<'_>> {
    let words = material.words;
    let mut entries = Vec::new();
    let files = &material.findings.files;
    let sharing = Sharing::of(files);
    for cause in sharing.causes(groups(files.iter().filter(|file| is_wanted(file)))) {
        let shared = sharing.remarks(&cause, words);
        let group = cause.members;
        let file = group[0];
        let label = match file.change {
            FileChange::Changed if file.noise => Phrase::LabelNoise,
            FileChange::Changed => Phrase::LabelFileChanged,
            FileChange::Added => Phrase::LabelFileAdded,
            FileChange::Removed => Phrase::LabelFileRemoved,
            FileChange::Moved => Phrase::LabelFileMoved,
        };
        let mut parts = remarks(&group, words);
        parts.extend(shared);
        entries.push(Entry {
            tone: if file.noise {
                Tone::Plain
            } else {
                Tone::Change
            },
            label: words.say(label),
            name: Some(&file.name),
            check: Some(&file.check),
            projects: distinct(group.iter().filter_map(|file| file.project.as_deref())),
            text: parts.join("; "),
            detail: Detail::Files(group),
        });
    }
    entries
}

/// What there is to say of one file by itself.
pub(super) fn tell(file: &FileFinding, words: &Wording) -> String {
    remarks(&[file], words).join("; ")
}

/// What the label leaves unsaid.
fn remarks(group: &[&FileFinding], words: &Wording) -> Vec<String> {
    let mut remarks = vec![describe_group(group, words)];
    remarks.retain(|change| change != words.say(phrase_of(group[0].change)));
    remarks.extend(chance::remarks_on_files(group, words));
    remarks
}

/// Describes the group's first file, and names its project if the others changed in another way.
fn describe_group(group: &[&FileFinding], words: &Wording) -> String {
    let file = group[0];
    if let Some(name) = &file.from {
        return words.fill(Phrase::MovedFrom, &[("name", name)]);
    }
    if !file.snapshots.is_empty() {
        return describe_snapshots(&file.snapshots, words);
    }
    let change = describe(file, words);
    let is_uniform = group[1..]
        .iter()
        .filter(|other| (&other.name, &other.case) == (&file.name, &file.case))
        .all(|other| describe(other, words) == change);
    match &file.project {
        Some(project) if !is_uniform => words.fill(
            Phrase::OnProject,
            &[("change", &change), ("project", project)],
        ),
        _ => change,
    }
}

fn describe_snapshots(snapshots: &[SnapshotChange], words: &Wording) -> String {
    let mut parts = Vec::new();
    for snapshot in snapshots.iter().take(MAX_SNAPSHOTS) {
        let name = snapshot.name.replace('`', "'");
        let change = words.say(phrase_of(snapshot.change));
        parts.push(words.fill(
            Phrase::SnapshotChange,
            &[("name", &name), ("change", change)],
        ));
    }
    if snapshots.len() > MAX_SNAPSHOTS {
        parts.push(words.say(Phrase::AndMore).to_owned());
    }
    parts.join(", ")
}

pub(super) fn describe(file: &FileFinding, words: &Wording) -> String {
    if let Some(image) = &file.image {
        return describe_image(image, words);
    }
    if let Some(text) = &file.text {
        return describe_text(text, words);
    }
    if let Some(listed) = &file.json {
        return data::describe(file, listed, words);
    }
    let phrase = match file.reason {
        Some(Reason::TestRemoved) => Phrase::RemovedWithTest,
        Some(Reason::TestSkipped) => Phrase::GoneWithSkip,
        Some(Reason::NotReached) => Phrase::NotReached,
        Some(Reason::Withheld) => Phrase::Withheld,
        None if file.change == FileChange::Changed => Phrase::BytesChanged,
        None => phrase_of(file.change),
    };
    words.say(phrase).to_owned()
}

pub(super) fn phrase_of(change: FileChange) -> Phrase {
    match change {
        FileChange::Changed => Phrase::Changed,
        FileChange::Added => Phrase::Added,
        FileChange::Removed => Phrase::Removed,
        FileChange::Moved => Phrase::Moved,
    }
}

fn describe_text(text: &TextChange, words: &Wording) -> String {
    if text.line_endings_only {
        return words.say(Phrase::OnlyLineEndings).to_owned();
    }
    if text.encoding_only {
        return words.say(Phrase::OnlyEncoding).to_owned();
    }
    words.count_and_fill(
        Phrase::LinesChanged,
        text.added,
        &[("removed", &grouped(text.removed))],
    )
}

fn describe_image(image: &ImageDiff, words: &Wording) -> String {
    let mut parts = Vec::new();
    for shift in image.shifts.iter().take(MAX_SHIFTS) {
        let phrase = if shift.rows > 0 {
            Phrase::RowsInserted
        } else {
            Phrase::RowsRemoved
        };
        parts.push(words.count_and_fill(
            phrase,
            shift.rows.unsigned_abs(),
            &[("y", &shift.y.to_string())],
        ));
    }
    if image.shifts.len() > MAX_SHIFTS {
        parts.push(words.count(Phrase::MoreShifts, (image.shifts.len() - MAX_SHIFTS) as u64));
    }
    for moved in image.moves.iter().take(MAX_SHIFTS) {
        parts.push(describe_move(moved, words));
    }
    if image.base_size.width != image.head_size.width {
        let base = image.base_size.width.to_string();
        let head = image.head_size.width.to_string();
        parts.push(words.fill(Phrase::WidthChanged, &[("base", &base), ("head", &head)]));
    }

    let pixels = pixels_outside_shifts(image);
    if pixels > 0 {
        let mut change = words.count(Phrase::PixelsChanged, pixels);
        if parts.is_empty() {
            change = words.count_and_fill(
                Phrase::InRegions,
                image.regions.len() as u64,
                &[("change", &change)],
            );
        }
        parts.push(change);
    }
    if let Some(colour) = &image.colour {
        parts.push(words.fill(
            Phrase::ColourChanged,
            &[("base", &colour.base), ("head", &colour.head)],
        ));
    }
    parts.join(", ")
}

fn describe_move(moved: &Move, words: &Wording) -> String {
    let mut ways = Vec::new();
    for (distance, forwards, backwards) in [
        (moved.dx, Phrase::Right, Phrase::Left),
        (moved.dy, Phrase::Down, Phrase::Up),
    ] {
        if distance != 0 {
            ways.push(words.count(
                if distance > 0 { forwards } else { backwards },
                distance.unsigned_abs(),
            ));
        }
    }
    let area = moved.area;
    let values = [
        ("x", &*area.x.to_string()),
        ("y", &*area.y.to_string()),
        ("ways", &*ways.join(" and ")),
    ];
    words.fill(Phrase::ContentMoved, &values)
}

fn pixels_outside_shifts(image: &ImageDiff) -> u64 {
    let mut pixels = image.differing_pixels;
    for shift in &image.shifts {
        let size = if shift.rows > 0 {
            image.head_size
        } else {
            image.base_size
        };
        pixels = pixels.saturating_sub(shift.rows.unsigned_abs().saturating_mul(size.width.into()));
    }
    pixels
}
