//! What a bundle holds, and writing one. The same review, notes and options give the same bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use exhibit_cas::{Digest, NewDirectory, Objects, canonical};
use exhibit_review::{Annotation, Findings, Review, Workspace};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::media::Media;
use crate::receipt::{
    self, ENVELOPE, Hashes, Layout, Predicate, RECEIPT, Receipt, Signer, Subject,
};
use crate::{Error, Result, SigningKey};

/// Any change to the comment, the report or the media's names needs a new one.
pub(crate) const TEMPLATE_VERSION: u64 = 1;

pub(crate) const SELECTION: &str = "selection.json";
pub(crate) const FINDINGS: &str = "findings.json";
pub(crate) const ANNOTATIONS: &str = "annotations.json";
pub(crate) const ORIGINALS: &str = "originals.tar.zst";

/// What GitHub takes, and the least that holds a verdict and how to verify it.
const MAX_COMMENT_CHARS: usize = 65_536;
const MIN_COMMENT_CHARS: usize = 1000;

/// How to export.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Whether to add a pack of the originals, from which every finding can be computed again.
    pub originals: bool,
    /// The key to sign the receipt with.
    pub key: Option<SigningKey>,
    /// Where the bundle will be served from, which makes the comment's image links absolute.
    pub media_url: Option<String>,
    /// The most characters that the comment may have. 65,536 by default, and at least 1,000.
    pub max_comment_chars: Option<usize>,
}

/// A bundle that was written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The paths of its files, inside it.
    pub files: Vec<String>,
    /// Its `receipt.json`.
    pub receipt: serde_json::Value,
}

/// A comment, as a bundle would have it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comment {
    /// Its text.
    pub markdown: String,
    /// The paths, inside the bundle, of the images that it shows.
    pub media: Vec<String>,
}

/// The advisory notes on a review.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Annotations {
    /// Oldest first.
    pub annotations: Vec<Annotation>,
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    selection_hash: Digest,
}

/// All that a bundle's files follow from.
pub(crate) struct Contents<'a> {
    pub review: &'a Review,
    pub findings: &'a Findings,
    pub annotations: &'a [Annotation],
    pub layout: &'a Layout,
    pub media: Media<'a>,
}

impl<'a> Contents<'a> {
    pub(crate) fn new(
        review: &'a Review,
        findings: &'a Findings,
        annotations: &'a [Annotation],
        layout: &'a Layout,
    ) -> Self {
        Self {
            review,
            findings,
            annotations,
            layout,
            media: Media::of(review.selection(), findings),
        }
    }

    /// The files that are made from the findings, by name.
    pub(crate) fn rendered(&self) -> [(&'static str, Vec<u8>); 4] {
        let annotations = Annotations {
            annotations: self.annotations.to_vec(),
            format_version: 1,
            selection_hash: self.review.hash(),
        };
        let (comment, report) = rayon::join(
            || crate::comment::render(self),
            || crate::report::render(self),
        );
        [
            ("comment.md", comment.into()),
            ("report.html", report.into()),
            (FINDINGS, self.findings.to_bytes()),
            (ANNOTATIONS, canonical::to_vec(&annotations)),
        ]
    }

    /// The files that are copies of objects, by name.
    pub(crate) fn copied(&self) -> BTreeMap<String, Digest> {
        let selection = self.review.selection();
        let revisions = [selection.knowledge.base, selection.knowledge.head]
            .into_iter()
            .flatten()
            .map(|named| (named.id, named.manifest_hash));
        let manifests = selection
            .runs
            .iter()
            .map(|run| (run.id, run.manifest_hash))
            .chain(revisions)
            .map(|(id, digest)| (format!("manifests/{id}.json"), digest));
        let line_map = selection
            .compare
            .line_map
            .map(|digest| ("line-map.json".to_owned(), digest));
        manifests
            .chain(line_map)
            .chain([(SELECTION.to_owned(), self.review.hash())])
            .chain(self.media.files.clone())
            .collect()
    }
}

impl ExportOptions {
    /// Refuses options that no export could take.
    pub fn validate(&self) -> Result<()> {
        self.layout().validate().map_err(Error::Invalid)
    }

    fn layout(&self) -> Layout {
        Layout {
            originals: self.originals,
            media_url: self.media_url.clone(),
            max_comment_chars: self.max_comment_chars.unwrap_or(MAX_COMMENT_CHARS),
        }
    }
}

impl Layout {
    pub(crate) fn validate(&self) -> Result<(), String> {
        let is_plain = |url: &str| {
            url.len() <= 1000
                && url
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-._~:/%+=,@!".contains(&byte))
        };
        match &self.media_url {
            Some(url)
                if !(is_plain(url)
                    && ["https://", "http://"]
                        .iter()
                        .any(|scheme| url.starts_with(scheme))) =>
            {
                Err(format!(
                    "`{url}` is not an http or https URL of a folder, with special characters percent-encoded"
                ))
            }
            _ if !(MIN_COMMENT_CHARS..=1 << 30).contains(&self.max_comment_chars) => Err(format!(
                "a comment's budget must be from {MIN_COMMENT_CHARS} to 2^30 characters"
            )),
            _ => Ok(()),
        }
    }
}

/// The comment that exporting would write now.
pub fn comment(workspace: &Workspace, review: &Review, options: &ExportOptions) -> Result<Comment> {
    options.validate()?;
    let (findings, annotations, layout) = (
        workspace.findings(review)?,
        workspace.annotations(review.selection().id)?,
        options.layout(),
    );
    let contents = Contents::new(review, &findings, &annotations, &layout);
    let markdown = crate::comment::render(&contents);
    Ok(Comment {
        media: contents
            .media
            .files
            .into_keys()
            .filter(|path| !path.starts_with("media/report/") && markdown.contains(path))
            .collect(),
        markdown,
    })
}

/// Writes a review's bundle to `directory`, which appears whole or not at all, and must not exist.
pub fn export(
    workspace: &Workspace,
    review: &Review,
    directory: &Path,
    options: &ExportOptions,
) -> Result<Exported> {
    options.validate()?;
    let (store, layout) = (workspace.store(), options.layout());
    let output = NewDirectory::create(directory)?;
    let (findings, annotations) = (
        workspace.findings(review)?,
        workspace.annotations(review.selection().id)?,
    );
    let contents = Contents::new(review, &findings, &annotations, &layout);
    let write = |name: &str, fill: &dyn Fn(&mut dyn Write) -> io::Result<()>| -> Result<Subject> {
        let path = output.path().join(name);
        let written = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| {
                let mut file = BufWriter::with_capacity(1 << 18, File::create_new(&path)?);
                fill(&mut file).and_then(|()| file.flush())
            });
        let digest = written
            .and_then(|()| Hashes::of_file(&path))
            .map_err(exhibit_cas::Error::io("write", &directory.join(name)))?;
        Ok(Subject {
            name: name.into(),
            digest,
        })
    };

    let copied = contents.copied();
    store.prefetch(&copied.values().copied().collect::<Vec<_>>())?;
    let copy = |(name, digest): (&String, &Digest)| {
        write(name, &|file| {
            io::copy(
                &mut store.open(digest).map_err(io::Error::other)?.reader(),
                file,
            )
            .map(drop)
        })
    };
    let mut subjects: Vec<Subject> = copied.par_iter().map(copy).collect::<Result<_>>()?;
    for (name, bytes) in contents.rendered() {
        subjects.push(write(name, &|file| file.write_all(&bytes))?);
    }
    if options.originals {
        subjects.push(write(ORIGINALS, &|file| {
            store
                .pack(&[review.key()], file, &directory.join(ORIGINALS))
                .map_err(io::Error::other)
        })?);
    }
    subjects.sort_by(|a, b| a.name.cmp(&b.name));

    let mut files: Vec<String> = subjects
        .iter()
        .map(|subject| subject.name.clone())
        .collect();
    let signed_by = options.key.as_ref().map(|key| Signer::of(&key.public()));
    let (id, selection_hash, method_version) = (
        review.selection().id,
        review.hash(),
        findings.method_version,
    );
    let receipt = Receipt::new(
        subjects,
        Predicate {
            id,
            selection_hash,
            method_version,
            template_version: TEMPLATE_VERSION,
            options: layout.clone(),
            signed_by,
        },
    );
    let bytes = canonical::to_vec(&receipt);
    files.push(write(RECEIPT, &|file| file.write_all(&bytes))?.name);
    if let Some(key) = &options.key {
        files.push(
            write(ENVELOPE, &|file| {
                file.write_all(&receipt::seal(&bytes, key))
            })?
            .name,
        );
    }
    output.finish()?;
    Ok(Exported {
        files,
        receipt: serde_json::json!(receipt),
    })
}
