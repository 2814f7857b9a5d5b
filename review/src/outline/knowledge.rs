//! Knowledge pages in the outline.

use super::entry::{Detail, Entry, Tone};
use super::files::phrase_of;
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::Phrase;

pub(super) const PAGES: Topic = Topic {
    title: Phrase::TitleKnowledge,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Lesser(60),
        phrase: Phrase::CountPages,
        count: |findings| findings.knowledge.len(),
    }],
    entries,
};

fn entries(material: Material<'_>) -> Vec<Entry<'_>> {
    let words = material.words;
    let mut entries = Vec::new();
    for page in &material.findings.knowledge {
        let change = words.say(phrase_of(page.change)).to_owned();
        let mut entry = Entry::new(
            Tone::Change,
            words.say(Phrase::LabelPage),
            change,
            Detail::Page(page),
        );
        entry.name = Some(&page.path);
        entries.push(entry);
    }
    entries
}
