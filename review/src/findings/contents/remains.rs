//! Hashes what remains of a text or of data after rules and noise. An approval is bound to that.

use exhibit_capture::{Kind, Rule};
use exhibit_cas::{Digest, canonical};
use exhibit_diff::{DataFormat, Noise, Silencer, json_content, text_content};

use super::texts::{IN_MEMORY_BYTES, decode_losslessly};
use super::{ContentComparer, data};
use crate::encoding::utf8_reader;
use crate::findings::model::{BlobRef, FileFinding};
use crate::sides::Sides;
use crate::{Error, Result};

/// What is overlooked in one file.
struct Overlooked {
    noise: Noise,
    pointers: Vec<String>,
}

impl ContentComparer<'_> {
    pub(super) fn remains_of_texts(&self, file: &FileFinding) -> Result<Digest> {
        let overlooked = self.overlooked_in(file)?;
        let of = |blob: &Option<BlobRef>| match blob {
            Some(blob) => self.remains_of(file, blob, &overlooked).map(Some),
            None => Ok(None),
        };
        Ok(canonical::digest(&(of(&file.base)?, of(&file.head)?)))
    }

    fn overlooked_in(&self, file: &FileFinding) -> Result<Overlooked> {
        let mut rules = self.rules.to_vec();
        let mut pointers = self.pointers.clone();
        for silencer in &file.silencers {
            match silencer {
                Silencer::Rule(name) => rules.push(Rule::BuiltIn(name.clone())),
                Silencer::Pattern(pattern) => rules.push(Rule::Custom {
                    name: String::new(),
                    pattern: pattern.clone(),
                }),
                Silencer::Pointer(pointer) => pointers.push(pointer.clone()),
                _ => {}
            }
        }
        let noise = if rules.len() == self.rules.len() {
            self.noise.clone()
        } else {
            rules
                .iter()
                .map(Rule::regex)
                .collect::<Result<_, _>>()
                .map_err(Error::InvalidSelection)?
        };
        Ok(Overlooked { noise, pointers })
    }

    fn remains_of(
        &self,
        file: &FileFinding,
        blob: &BlobRef,
        overlooked: &Overlooked,
    ) -> Result<String> {
        let Overlooked { noise, pointers } = overlooked;
        if blob.bytes > IN_MEMORY_BYTES {
            // Reading so much again is worth it only where something can be taken out.
            if self.rules.is_empty() {
                return Ok(blob.content_hash.hex());
            }
            let lines = utf8_reader(&self.objects.open(&blob.content_hash)?)?;
            return Ok(text_content(self.cancellation.reader(lines), noise)?);
        }

        let bytes = self.objects.read(&blob.content_hash)?;
        let Some(text) = decode_losslessly(&bytes) else {
            return Ok(text_content(&bytes[..], noise)?);
        };
        // A table is converted to only the rows that differ, so its lines stand for it.
        let is_read_as_data = |format: &DataFormat| match format {
            DataFormat::Table => false,
            DataFormat::JsonLines => file.kind != Kind::Json || file.format.is_some(),
            _ => true,
        };
        let format = data::format_of(
            file,
            Sides {
                base: &text,
                head: &text,
            },
        )
        .filter(is_read_as_data);
        let values = match format.and_then(|format| format.convert(&text, &text, noise)) {
            Some(converted) => json_content(&converted.head, noise, pointers),
            None if file.kind == Kind::Json => json_content(&text, noise, pointers),
            None => None,
        };
        match values {
            Some(hash) => Ok(hash),
            None => Ok(text_content(text.as_bytes(), noise)?),
        }
    }
}
