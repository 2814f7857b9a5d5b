//! Compares two documents of JSON Lines, YAML or TOML, two tables or two logs of requests, by their structure.

use exhibit_diff::{Converted, DataFormat, is_har};
use exhibit_evidence::content_type::extension;

use super::{ContentComparer, ContentVerdict};
use crate::findings::model::FileFinding;
use crate::sides::Sides;

/// The form that the name or the content type of `file` gives it.
pub(super) fn declared_format(file: &FileFinding) -> Option<DataFormat> {
    let content_type = file.head.as_ref().map_or("", |blob| &blob.content_type);
    let subtype = content_type.rsplit(['/', '+']).next().unwrap_or_default();
    [&extension(&file.name), subtype]
        .into_iter()
        .find_map(|name| match name.trim_start_matches("x-") {
            "jsonl" | "ndjson" => Some(DataFormat::JsonLines),
            "yaml" | "yml" => Some(DataFormat::Yaml),
            "toml" => Some(DataFormat::Toml),
            "csv" | "tsv" | "tab-separated-values" => Some(DataFormat::Table),
            "har" => Some(DataFormat::Har),
            _ => None,
        })
}

/// The form to try `texts` in, if they are not plain JSON.
pub(super) fn format_of(file: &FileFinding, texts: Sides<&str>) -> Option<DataFormat> {
    if is_har(texts.base) || is_har(texts.head) {
        return Some(DataFormat::Har);
    }
    let are_records = [texts.base, texts.head]
        .iter()
        .all(|text| text.trim_start().starts_with('{'));
    declared_format(file).or(are_records.then_some(DataFormat::JsonLines))
}

fn documents(converted: &Converted) -> Sides<&str> {
    Sides {
        base: &converted.base,
        head: &converted.head,
    }
}

impl ContentComparer<'_> {
    /// `variants` are the base's other versions. It is `None` unless both `texts` read in this `format`.
    pub(super) fn compare_data(
        &self,
        file: &mut FileFinding,
        format: DataFormat,
        texts: Sides<&str>,
        variants: &[String],
    ) -> Option<ContentVerdict> {
        let converted = format.convert(texts.base, texts.head, &self.noise)?;
        let variants: Vec<Converted> = variants
            .iter()
            .filter_map(|variant| format.convert(texts.base, variant, &self.noise))
            .collect();
        let pairs: Vec<Sides<&str>> = variants.iter().map(documents).collect();
        let verdict = self.compare_values(file, documents(&converted), &pairs)?;
        if verdict == ContentVerdict::Same && !converted.is_reordered {
            return Some(verdict);
        }

        file.format = Some(format);
        file.reordered = converted.is_reordered;
        if verdict == ContentVerdict::Same || file.noise {
            file.json.get_or_insert_default();
            file.noise = !file.reordered || variants.iter().any(|variant| variant.is_reordered);
        }
        Some(ContentVerdict::Differs)
    }
}
