//! One finding, as the page shows it.

use std::collections::HashMap;

use exhibit_capture::Kind;
use exhibit_diff::{Region, contrast};
use exhibit_evidence::text::{clip, clip_middle, grouped, visible};
use exhibit_review::approval::Standing;
use exhibit_review::outline::{self, Detail, Phrase};
use exhibit_review::{BlobRef, CaseFinding, FailureImages, FileFinding, TextChange};

use super::{Telling, entries};
use crate::media::{Image, Views};
use crate::page::{Block, Entry, Images, Item, Original, Picture, ValueChange};

const MAX_NAME_BYTES: usize = 1000;
const MAX_TEXT_BYTES: usize = 20_000;
const MAX_VALUE_BYTES: usize = 400;
/// What the changed values of one file may take.
const MAX_VALUES_BYTES: usize = 100_000;
const MAX_PROJECTS: usize = 8;

pub(super) struct Items<'a> {
    telling: &'a Telling<'a>,
    standings: HashMap<&'a str, &'a Standing>,
    has_several_checks: bool,
}

fn one_line(text: &str) -> String {
    visible(&clip_middle(text, MAX_NAME_BYTES), false)
}

fn lines(text: &str) -> String {
    visible(&clip(text, MAX_TEXT_BYTES), true)
}

impl<'a> Items<'a> {
    pub(super) fn new(telling: &'a Telling) -> Self {
        let standings = telling.contents.approvals.standings.iter();
        let checks: Vec<&str> = telling
            .contents
            .review
            .publications()
            .map(|(_, run)| run.manifest().check.as_str())
            .collect();
        Self {
            telling,
            standings: standings
                .map(|standing| (standing.key.as_str(), standing))
                .collect(),
            has_several_checks: checks.iter().any(|check| *check != checks[0]),
        }
    }

    /// The entry, with its first item.
    pub(super) fn entry(&self, entry: &outline::Entry<'a>) -> Entry<'a> {
        let mut context =
            Vec::from_iter(entry.files().first().and_then(|file| file.case.as_deref()));
        context.extend(
            entry
                .check
                .filter(|_| self.has_several_checks || entry.name.is_none()),
        );
        context.extend(entry.projects.iter().take(MAX_PROJECTS));
        Entry {
            tone: entry.tone,
            label: entry.label,
            name: entry.name.map(one_line),
            context: one_line(&context.join(" · ")),
            text: lines(&entry.text),
            quotation: entry.quotation().map(lines),
            count: entry.count(),
            items: Vec::from_iter(self.item(entry, 0)),
        }
    }

    /// The finding at `position` in `entry`. A gap or a note has none.
    pub(super) fn item(&self, entry: &outline::Entry<'a>, position: usize) -> Option<Item<'a>> {
        let mut item = match &entry.detail {
            Detail::Cases(group) => self.case(group.get(position)?),
            Detail::Files(group) => self.file(group.get(position)?),
            Detail::Expectations(group) => {
                let expectation = group.get(position)?;
                let mut item = named(
                    &expectation.key,
                    &expectation.name,
                    expectation.project.as_deref(),
                );
                self.add_block(&mut item, Phrase::Place, expectation.file.as_deref());
                self.add_block(&mut item, Phrase::Message, Some(&expectation.message));
                item
            }
            Detail::Lints(group) => {
                let lint = group.get(position)?;
                let mut item = named(&lint.key, &lint.place(), None);
                self.add_block(&mut item, Phrase::Message, Some(&lint.message));
                item
            }
            _ => {
                let mut item = named(entry.keys().get(position)?, entry.name?, None);
                item.text = lines(&entry.text);
                if let Detail::Page(page) = entry.detail {
                    self.add_sides(&mut item, &page.path, [&page.base, &page.head]);
                    item.has_diff = true;
                    self.add_diff(&mut item, page.text.as_ref());
                }
                item
            }
        };
        item.check = entry.check.map(one_line);
        if let Some(standing) = self.standings.get(item.key) {
            item.needs_approval = true;
            item.decision = standing.decision;
            item.decided_by = standing.by.as_deref().map(one_line);
            item.decision_comment = standing.comment.as_deref().map(lines);
        }
        Some(item)
    }

    fn add_block(&self, item: &mut Item, title: Phrase, text: Option<&str>) {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            item.blocks.push(Block {
                title: self.telling.words.say(title).trim_end_matches(':'),
                text: lines(text),
            });
        }
    }

    fn picture(&self, caption: Phrase, image: Option<Image>) -> Option<Picture<'a>> {
        Some(Picture {
            caption: self.telling.words.say(caption),
            path: self.telling.gallery.media.path(image?),
        })
    }

    fn case(&self, case: &'a CaseFinding) -> Item<'a> {
        let mut item = named(&case.id, &case.name, case.project.as_deref());
        item.is_test = true;
        item.text = lines(&case.remarks_in(self.telling.words));
        let failure = case.failure.as_deref();
        let place = failure
            .and_then(|failure| failure.location.as_ref())
            .map(ToString::to_string);
        self.add_block(
            &mut item,
            Phrase::Message,
            failure.map(|failure| failure.message.as_str()),
        );
        self.add_block(&mut item, Phrase::AtBase, case.base_message.as_deref());
        self.add_block(&mut item, Phrase::Step, case.step.as_deref());
        self.add_block(&mut item, Phrase::Place, place.as_deref());
        for attachment in &case.attachments {
            let mut original = original(&attachment.name, &attachment.original);
            original.attempt = attachment.attempt;
            item.originals.push(original);
        }
        let mut images = Images::default();
        for (caption, attachment) in case
            .failure_images()
            .map(FailureImages::captioned)
            .unwrap_or_default()
        {
            let slot = match caption {
                Phrase::Expected => &mut images.base,
                Phrase::Difference => &mut images.diff,
                _ => &mut images.head,
            };
            *slot = self.picture(caption, Image::of_attachment(attachment));
        }
        item.images = images.unless_empty();
        item
    }

    fn add_sides(&self, item: &mut Item<'a>, name: &str, blobs: [&'a Option<BlobRef>; 2]) {
        for (side, blob) in [Phrase::BaseOriginal, Phrase::HeadOriginal]
            .into_iter()
            .zip(blobs)
        {
            if let Some(blob) = blob {
                let mut original = original(name, blob);
                original.side = Some(self.telling.words.say(side));
                item.originals.push(original);
            }
        }
    }

    fn file(&self, file: &'a FileFinding) -> Item<'a> {
        let words = self.telling.words;
        let mut item = named(&file.key, &file.name, file.project.as_deref());
        item.text = lines(&file.remarks_in(words));
        item.test = entries::test_of(file, words, |case| {
            format!("`{}`", one_line(case).replace('`', "'"))
        });
        item.has_diff = matches!(file.kind, Kind::Text | Kind::Json);
        self.add_sides(&mut item, &file.name, [&file.base, &file.head]);

        self.add_diff(&mut item, file.text.as_ref());
        if file.json.is_some() {
            self.add_values(&mut item, file, &self.diff_command(&file.key));
        }

        let views = Views::of(file);
        let images = Images {
            base: self.picture(Phrase::Base, views.base),
            head: self.picture(Phrase::Head, views.head),
            diff: self.picture(Phrase::DiffLegend, views.diff),
            regions: file.image.as_ref().map_or(&[], |image| &image.regions),
            places: places_of_change(file),
        };
        item.images = images.unless_empty();
        if file.kind == Kind::Image
            && file.uncompared.is_none()
            && file.head.is_some()
            && views.head.is_none()
        {
            item.left_out = Some(words.say(Phrase::ImageLeftOut).to_owned());
        }
        item
    }

    fn diff_command(&self, key: &str) -> String {
        format!(
            "exhibit diff {} {key}",
            self.telling.contents.review.selection().id.short()
        )
    }

    fn add_diff(&self, item: &mut Item, text: Option<&TextChange>) {
        if let Some(text) = text {
            item.diff = visible(&text.preview, true);
            item.left_out = self.lines_left_out(text, &self.diff_command(item.key));
        }
    }

    fn lines_left_out(&self, text: &TextChange, command: &str) -> Option<String> {
        let words = self.telling.words;
        let shown = |sign| {
            text.preview
                .lines()
                .filter(|line| line.starts_with(sign))
                .count() as u64
        };
        let removed = text.removed.saturating_sub(shown('-'));
        let added = text.added.saturating_sub(shown('+'));
        if removed + added > 0 {
            let values = [
                ("removed", &*grouped(removed)),
                ("added", &*grouped(added)),
                ("command", command),
            ];
            return Some(words.fill(Phrase::LinesLeftOut, &values));
        }
        text.preview
            .contains('…')
            .then(|| words.fill(Phrase::LinesShortened, &[("command", command)]))
    }

    fn add_values(&self, item: &mut Item, file: &FileFinding, command: &str) {
        let words = self.telling.words;
        let listed = file.json.as_deref().unwrap_or_default();
        let mut used_bytes = 0;
        let mut is_shortened = false;
        for change in listed {
            if used_bytes > MAX_VALUES_BYTES {
                break;
            }
            let mut values = [change.base.clone(), change.head.clone()];
            if let [Some(base), Some(head)] = &values {
                values = contrast(base, head, MAX_VALUE_BYTES).map(Some);
            }
            let place = one_line(&file.place_of(change));
            used_bytes += place.len() + values.iter().flatten().map(String::len).sum::<usize>();
            is_shortened |= values.iter().flatten().any(|value| value.contains('…'));
            let [base, head] = values.map(|value| value.map(|text| visible(&text, false)));
            item.values.push(ValueChange { place, base, head });
        }
        let unlisted = file
            .json_omitted
            .saturating_add((listed.len() - item.values.len()) as u64);
        if unlisted > 0 {
            item.left_out = Some(words.count_and_fill(
                Phrase::ValuesLeftOut,
                unlisted,
                &[("command", command)],
            ));
        } else if is_shortened {
            item.left_out = Some(words.fill(Phrase::ValuesShortened, &[("command", command)]));
        }
    }
}

fn named<'a>(key: &'a str, name: &str, project: Option<&str>) -> Item<'a> {
    Item {
        key,
        name: one_line(name),
        project: project.map(one_line),
        ..Item::default()
    }
}

fn original<'a>(name: &str, blob: &'a BlobRef) -> Original<'a> {
    Original {
        name: one_line(name),
        side: None,
        attempt: None,
        source_id: blob.source_id,
        blob_id: &blob.blob_id,
        content_type: one_line(&blob.content_type),
        is_text: matches!(Kind::of(&blob.content_type), Kind::Text | Kind::Json),
        bytes: blob.bytes,
    }
}

/// Where to look in a changed image, from the top down.
fn places_of_change(file: &FileFinding) -> Vec<Region> {
    let Some(image) = &file.image else {
        return Vec::new();
    };
    let mut places = image.regions.clone();
    places.extend(image.moves.iter().map(|moved| moved.area));
    for removal in image.shifts.iter().filter(|shift| shift.rows < 0) {
        places.push(Region {
            x: 0,
            y: removal.y,
            width: image.base_size.width,
            height: removal.rows.unsigned_abs() as u32,
        });
    }
    places.sort_by_key(|place| (place.y, place.x));
    places
}
