//! Frozen folders of Markdown pages: what a team knew at one revision.

use std::io::Read;
use std::path::Path;

use exhibit_cas::{Digest, Draft, Id, Objects, Query, RecordKey, canonical};
use exhibit_evidence::text;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, KnowledgeRef, Result, Subject, Workspace};

pub(crate) const KIND: &str = "knowledge";
const MAX_PAGE_BYTES: u64 = 256 * 1024;
const MAX_PAGES: usize = 10_000;

/// What a knowledge revision holds.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct KnowledgeManifest {
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// Its id.
    pub id: Id,
    kind: Kind,
    /// Its pages, in the order of their paths.
    pub pages: Vec<KnowledgePage>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
enum Kind {
    #[serde(rename = "knowledge_revision")]
    Revision,
}

/// One page, kept byte for byte.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct KnowledgePage {
    /// Its length.
    pub bytes: u64,
    /// The hash of its bytes.
    pub content_hash: Digest,
    /// Its path in the folder.
    pub path: String,
    /// Its first heading, or else its path.
    pub title: String,
}

/// A [`KnowledgeManifest`] with the exact bytes that its hash is of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Knowledge {
    /// What it holds.
    pub manifest: KnowledgeManifest,
    /// The bytes of that.
    pub bytes: Vec<u8>,
}

impl Knowledge {
    pub(crate) fn parse(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self {
            manifest: crate::parse_versioned(
                &bytes,
                "a knowledge revision",
                |manifest: &KnowledgeManifest| manifest.format_version,
            )?,
            bytes,
        })
    }

    /// What a selection names it by.
    pub fn reference(&self) -> KnowledgeRef {
        KnowledgeRef {
            id: self.manifest.id,
            manifest_hash: Digest::of(&self.bytes),
        }
    }

    /// The page at `path`.
    pub fn page(&self, path: &str) -> Result<&KnowledgePage> {
        let page = self.manifest.pages.iter().find(|page| page.path == path);
        page.ok_or_else(|| {
            Error::NotFound(format!(
                "the knowledge revision `{}` has no page `{path}`",
                self.manifest.id
            ))
        })
    }

    pub(crate) fn draft(&self) -> Draft {
        Draft::new(RecordKey::new(KIND, self.manifest.id), self.bytes.clone())
            .holding(self.manifest.pages.iter().map(|page| page.content_hash))
    }
}

fn first_heading(page: &str) -> Option<String> {
    let events = Parser::new_ext(
        page.trim_start_matches('\u{feff}'),
        Options::ENABLE_YAML_STYLE_METADATA_BLOCKS,
    );
    let heading = events
        .skip_while(|event| !matches!(event, Event::Start(Tag::Heading { .. })))
        .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let title: String = heading
        .filter_map(|event| {
            if let Event::Text(text) | Event::Code(text) = event {
                Some(text.into_string())
            } else {
                None
            }
        })
        .collect();
    Some(text::clip(&title, 200).into_owned()).filter(|title| !title.is_empty())
}

impl Workspace {
    /// Freezes the Markdown pages under `directory`. Repeating an `id` with the same pages gives the same revision.
    pub fn freeze_knowledge(&self, directory: &Path, id: Id) -> Result<Knowledge> {
        let unreadable = |path: &Path, cause| {
            Error::from(exhibit_capture::Error::Path {
                path: path.into(),
                cause,
            })
        };
        std::fs::read_dir(directory).map_err(|cause| unreadable(directory, cause))?;
        let (writer, mut pages) = (self.store.writer()?, Vec::new());
        for entry in walkdir::WalkDir::new(directory)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry.map_err(|error| unreadable(directory, error.into()))?;
            let is_markdown = entry.path().extension().is_some_and(|extension| {
                extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown")
            });
            if !is_markdown || entry.file_type().is_dir() {
                continue;
            }
            let parts = entry
                .path()
                .strip_prefix(directory)
                .unwrap_or(entry.path())
                .iter()
                .map(|part| part.to_string_lossy());
            let (mut path, mut bytes) = (parts.collect::<Vec<_>>().join("/"), Vec::new());
            text::compose(&mut path);
            if !entry.file_type().is_file() {
                return Err(Error::Invalid(format!(
                    "the page `{path}` is not a regular file"
                )));
            }
            std::fs::File::open(entry.path())
                .and_then(|file| file.take(MAX_PAGE_BYTES + 1).read_to_end(&mut bytes))
                .map_err(|cause| unreadable(entry.path(), cause))?;
            let limits = [
                ("knowledge_page_bytes", MAX_PAGE_BYTES, bytes.len()),
                ("knowledge_pages", MAX_PAGES as u64, pages.len() + 1),
            ];
            if let Some((name, limit, _)) = limits
                .into_iter()
                .find(|(_, limit, found)| *found as u64 > *limit)
            {
                return Err(exhibit_capture::Error::Limit {
                    name,
                    limit,
                    what: format!("`{path}`"),
                }
                .into());
            }
            let page = std::str::from_utf8(&bytes)
                .map_err(|_| Error::Invalid(format!("the page `{path}` is not UTF-8")))?;
            pages.push(KnowledgePage {
                bytes: bytes.len() as u64,
                content_hash: writer.put(&bytes)?,
                title: first_heading(page).unwrap_or_else(|| path.clone()),
                path,
            });
        }
        if pages.is_empty() {
            return Err(Error::Invalid(format!(
                "`{}` holds no Markdown pages",
                directory.display()
            )));
        }
        pages.sort_by(|a, b| a.path.cmp(&b.path));
        let manifest = KnowledgeManifest {
            format_version: 1,
            id,
            kind: Kind::Revision,
            pages,
        };
        let knowledge = Knowledge {
            bytes: canonical::to_vec(&manifest),
            manifest,
        };
        writer.commit(vec![knowledge.draft()])?;
        Ok(knowledge)
    }

    /// The pages that have every word of `query`, best first, each with its best line's number and text.
    pub fn search_knowledge<'a>(
        &self,
        revision: &'a Knowledge,
        query: &str,
    ) -> Result<Vec<(&'a KnowledgePage, usize, String)>> {
        let (query, mut found) = (query.to_lowercase(), Vec::new());
        let hits = |text: &str| {
            query
                .split_whitespace()
                .filter(|word| text.to_lowercase().contains(word))
                .count()
        };
        for page in &revision.manifest.pages {
            let text = String::from_utf8_lossy(&self.store.read(&page.content_hash)?)
                .trim_start_matches('\u{feff}')
                .to_owned();
            if hits(&format!("{}\n{text}", page.path)) == query.split_whitespace().count() {
                let (number, line) = (1..)
                    .zip(text.lines())
                    .min_by_key(|(_, line)| std::cmp::Reverse(hits(line)))
                    .unwrap_or((1, ""));
                found.push((
                    (hits(&page.title), text.lines().map(hits).sum::<usize>()),
                    (page, number, line.to_owned()),
                ));
            }
        }
        found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        Ok(found.into_iter().map(|(_, result)| result).collect())
    }

    /// The knowledge revision whose id starts with `prefix`, or else the newest one.
    pub fn knowledge(&self, prefix: Option<&str>) -> Result<Knowledge> {
        let record = match prefix {
            Some(prefix) => self.store.record(&RecordKey::new(
                KIND,
                self.resolve(prefix, &[Subject::Knowledge])?.id,
            ))?,
            None => self
                .store
                .list(&Query::new(KIND).page(0, 1))?
                .pop()
                .ok_or_else(|| Error::NotFound("no knowledge revision has been frozen".into()))?,
        };
        Knowledge::parse(self.store.read(&record.manifest)?)
    }
}
