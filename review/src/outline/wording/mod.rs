//! Words as data. Each template from 2 on is one file, which rewords the one before it.

mod phrase;

use std::collections::HashMap;
use std::sync::LazyLock;

use exhibit_evidence::text::grouped;
use serde::Deserialize;

pub use phrase::Phrase;

/// Each template's version and file, oldest first.
const FILES: &[(u64, &str)] = &[(2, include_str!("2.toml"))];

static WORDINGS: LazyLock<Vec<Wording>> = LazyLock::new(|| layered(FILES));

impl Phrase {
    /// Its key in a wording file.
    pub(super) fn name(self) -> &'static str {
        self.into()
    }
}

/// The words of one template.
pub struct Wording {
    pub template: u64,
    phrases: HashMap<Phrase, Forms>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Forms {
    Any(String),
    OneOrOther(String, String),
}

fn layered(files: &[(u64, &str)]) -> Vec<Wording> {
    let mut wordings = Vec::new();
    let mut phrases = HashMap::new();
    for (template, file) in files {
        let changed: HashMap<Phrase, Forms> =
            toml::from_str(file).expect("a wording file is valid");
        phrases.extend(changed);
        wordings.push(Wording {
            template: *template,
            phrases: phrases.clone(),
        });
    }
    wordings
}

impl Wording {
    pub fn newest() -> &'static Self {
        WORDINGS.last().expect("there is a wording")
    }

    /// The words of the template `version`, if this release has them.
    pub fn of_template(version: u64) -> Option<&'static Self> {
        WORDINGS.iter().find(|wording| wording.template == version)
    }

    /// A phrase that has no blanks.
    pub fn say(&self, phrase: Phrase) -> &str {
        self.form(phrase, 1)
    }

    /// A phrase with each `{name}` replaced by its value.
    pub fn fill(&self, phrase: Phrase, values: &[(&str, &str)]) -> String {
        fill_blanks(self.say(phrase), values)
    }

    /// The form of a phrase that fits `count`, with `{count}` filled in.
    pub fn count(&self, phrase: Phrase, count: u64) -> String {
        self.count_and_fill(phrase, count, &[])
    }

    pub fn count_and_fill(&self, phrase: Phrase, count: u64, values: &[(&str, &str)]) -> String {
        let form = self.form(phrase, count).replace("{count}", &grouped(count));
        fill_blanks(&form, values)
    }

    fn form(&self, phrase: Phrase, count: u64) -> &str {
        // A phrase that is newer than a template is in none of that template's bundles.
        let forms = self
            .phrases
            .get(&phrase)
            .unwrap_or_else(|| &Self::newest().phrases[&phrase]);
        match forms {
            Forms::OneOrOther(one, _) if count == 1 => one,
            Forms::Any(text) | Forms::OneOrOther(_, text) => text,
        }
    }
}

/// It makes one pass, so that braces in a value, which may be evidence, are never taken for a blank.
fn fill_blanks(form: &str, values: &[(&str, &str)]) -> String {
    let mut text = String::new();
    let mut rest = form;
    while let Some((before, after_brace)) = rest.split_once('{')
        && let Some((name, after)) = after_brace.split_once('}')
    {
        text.push_str(before);
        let value = values.iter().find(|(known, _)| *known == name);
        debug_assert!(value.is_some(), "`{form}` was given no `{name}`");
        text.push_str(value.map_or("", |(_, value)| value));
        rest = after;
    }
    text.push_str(rest);
    text
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn the_newest_wording_has_every_phrase() {
        for phrase in Phrase::iter() {
            assert!(
                Wording::newest().phrases.contains_key(&phrase),
                "{phrase:?}"
            );
        }
    }

    #[test]
    fn a_later_file_rewords_its_own_template_and_no_earlier_one() {
        let wordings = layered(&[FILES[0], (3, "fixed = 'mended'")]);
        assert_eq!(wordings[0].say(Phrase::Fixed), "fixed");
        assert_eq!(wordings[1].say(Phrase::Fixed), "mended");
        assert_eq!(
            wordings[1].count(Phrase::CountRemoved, 1200),
            "1,200 tests removed"
        );
    }

    #[test]
    fn braces_in_a_value_stay_text() {
        let values = [("change", "{project} {count}"), ("project", "{change}")];
        assert_eq!(
            Wording::newest().fill(Phrase::OnProject, &values),
            "{project} {count} on `{change}`"
        );
    }
}
