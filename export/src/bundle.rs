//! What a bundle holds, and writing one. The same review, notes, decisions and options give the same bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use exhibit_cas::{Digest, NewDirectory, Object, Objects, Store, canonical};
use exhibit_review::approval::Approvals;
use exhibit_review::{Annotation, Method, Review, Workspace};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contents::{Comment, Contents, Layout};
use crate::receipt::{self, ENVELOPE, Hashes, Predicate, RECEIPT, Receipt, Signer, Subject};
use crate::template::Template;
use crate::{Error, Result, SigningKey, page};

pub(crate) const SELECTION: &str = "selection.json";
pub(crate) const FINDINGS: &str = "findings.json";
pub(crate) const ANNOTATIONS: &str = "annotations.json";
pub(crate) const APPROVALS: &str = "approvals.json";
pub(crate) const ORIGINALS: &str = "originals.tar.zst";
const COMMENT: &str = "comment.md";
pub(crate) const REPORT: &str = "report.html";

/// The most that GitHub takes.
const DEFAULT_COMMENT_CHARS: usize = 65_536;

/// How the name of a compressed manifest ends.
pub(crate) const COMPRESSED: &str = ".json.zst";
/// Higher levels gain a few percent on a manifest, for several times the time.
const MANIFEST_LEVEL: i32 = 6;

const WRITE_BUFFER_BYTES: usize = 256 << 10;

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
    /// Whether `report.html` holds its own images, up to 30 MB of them, and so needs no other file.
    pub single_file: bool,
    /// Whether each manifest is a `.json.zst`, which `zstd -d` restores.
    pub compact: bool,
    /// The review's page on a team server, for the comment to link.
    #[doc(hidden)]
    pub page_url: Option<String>,
}

impl ExportOptions {
    /// Refuses options that no export could take.
    pub fn validate(&self) -> Result<()> {
        self.layout().validate().map_err(Error::Invalid)
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout {
            originals: self.originals,
            single_file: self.single_file,
            compact: self.compact,
            page_url: self.page_url.clone(),
            media_url: self.media_url.clone(),
            max_comment_chars: self.max_comment_chars.unwrap_or(DEFAULT_COMMENT_CHARS),
        }
    }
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

fn approvals_of(workspace: &Workspace, review: &Review) -> Result<Approvals> {
    let findings = workspace.findings(review)?;
    Ok(Approvals::new(
        review,
        &findings,
        workspace.decisions(review, &findings)?,
    ))
}

/// The comment that exporting would write now.
pub fn comment(workspace: &Workspace, review: &Review, options: &ExportOptions) -> Result<Comment> {
    options.validate()?;
    let findings = workspace.findings(review)?;
    let annotations = workspace.annotations(review.selection().id)?;
    let template = Template::for_export(findings.method_version);
    Ok(template.comment(&Contents {
        review,
        findings: &findings,
        annotations: &annotations,
        approvals: &approvals_of(workspace, review)?,
        layout: &options.layout(),
    }))
}

/// Writes a review's bundle to `directory`, which appears whole or not at all, and must not exist.
pub fn export(
    workspace: &Workspace,
    review: &Review,
    directory: &Path,
    options: &ExportOptions,
) -> Result<Exported> {
    options.validate()?;
    export_approved(
        workspace,
        review,
        &approvals_of(workspace, review)?,
        directory,
        options,
    )
}

/// As [`export`], with the given `approvals`.
pub fn export_approved(
    workspace: &Workspace,
    review: &Review,
    approvals: &Approvals,
    directory: &Path,
    options: &ExportOptions,
) -> Result<Exported> {
    options.validate()?;
    let writer = Writer::create(directory)?;
    let findings = workspace.findings(review)?;
    let annotations = workspace.annotations(review.selection().id)?;
    let contents = Contents {
        review,
        findings: &findings,
        annotations: &annotations,
        approvals,
        layout: &options.layout(),
    };

    let template = Template::for_export(findings.method_version);
    if options.single_file && !template.takes_any_shell() {
        return Err(Error::Invalid(
            "the page of a review by method 1 cannot hold its images; compare its runs again"
                .into(),
        ));
    }
    let subjects = write_subjects(&writer, workspace.store(), template, &contents)?;
    let mut files: Vec<String> = subjects
        .iter()
        .map(|subject| subject.name.clone())
        .collect();

    let predicate = Predicate {
        id: review.selection().id,
        selection_hash: review.hash(),
        method_version: findings.method_version,
        template_version: template.version(),
        options: options.layout(),
        signed_by: options.key.as_ref().map(|key| Signer::of(&key.public())),
    };
    let receipt = Receipt::new(subjects, predicate);
    let receipt_bytes = canonical::to_vec(&receipt);
    writer.write(RECEIPT, &receipt_bytes)?;
    files.push(RECEIPT.into());
    if let Some(key) = &options.key {
        writer.write(ENVELOPE, &receipt::seal(&receipt_bytes, key))?;
        files.push(ENVELOPE.into());
    }

    writer.finish()?;
    Ok(Exported {
        files,
        receipt: serde_json::to_value(&receipt).expect("a receipt is plain data"),
    })
}

/// Writes every file that the receipt lists, and returns them in its order.
fn write_subjects(
    writer: &Writer,
    store: &Store,
    template: Template,
    contents: &Contents,
) -> Result<Vec<Subject>> {
    let mut rendered = template.render(contents);
    if contents.layout.single_file {
        rendered.report = page::with_images(
            &rendered.report,
            &rendered.shown_on_page,
            |path, max_bytes| {
                let object = store.open(&rendered.media[path])?;
                if object.size() > max_bytes {
                    return Ok(None);
                }
                object.read_at(0, usize::MAX).map(Some)
            },
        )?;
    }

    let copied = copied_files(contents, rendered.media);
    let digests: Vec<Digest> = copied.values().copied().collect();
    let copy = |(name, digest): (&String, &Digest)| writer.copy(name, &store.open(digest)?);
    let mut subjects: Vec<Subject> = if store.prefetch_all(&digests)? {
        copied.par_iter().map(copy).collect::<Result<_>>()?
    } else {
        copied.iter().map(copy).collect::<Result<_>>()?
    };

    for (name, object) in generated_files(contents, rendered.comment, rendered.report) {
        subjects.push(writer.copy(name, &object)?);
    }
    if contents.layout.originals {
        subjects.push(writer.pack(ORIGINALS, store, contents.review)?);
    }
    subjects.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(subjects)
}

/// The files that are copies of objects, by name: `media`, and the review's hashed documents.
pub(crate) fn copied_files(
    contents: &Contents,
    media: BTreeMap<String, Digest>,
) -> BTreeMap<String, Digest> {
    let review = contents.review;
    let selection = review.selection();
    let ending = if contents.layout.compact {
        COMPRESSED
    } else {
        ".json"
    };
    let mut files = media;
    for (id, manifest_hash) in selection.named_publications() {
        files.insert(format!("manifests/{id}{ending}"), manifest_hash);
    }
    let revisions = [selection.knowledge.base, selection.knowledge.head];
    for revision in revisions.into_iter().flatten() {
        files.insert(
            format!("manifests/{}{ending}", revision.id),
            revision.manifest_hash,
        );
    }
    for (name, digest) in selection.compare.documents() {
        files.insert(name.into(), digest);
    }
    files.insert(SELECTION.into(), review.hash());
    files
}

/// The files that are made from the findings, the notes and the decisions, by name.
pub(crate) fn generated_files(
    contents: &Contents,
    comment: String,
    report: String,
) -> Vec<(&'static str, Object)> {
    let annotations = Annotations {
        annotations: contents.annotations.to_vec(),
        format_version: 1,
        selection_hash: contents.review.hash(),
    };
    let mut files = vec![
        (COMMENT, Object::in_memory(comment.into_bytes())),
        (REPORT, Object::in_memory(report.into_bytes())),
        (FINDINGS, contents.findings.to_document().open()),
        (
            ANNOTATIONS,
            Object::in_memory(canonical::to_vec(&annotations)),
        ),
    ];
    if contents.findings.method_version > Method::One.version() {
        let decisions = canonical::to_vec(&contents.approvals.given);
        files.push((APPROVALS, Object::in_memory(decisions)));
    }
    files
}

/// Writes the files of a bundle that is not yet in its place, and hashes each.
struct Writer<'a> {
    staged: NewDirectory,
    /// Where the bundle will be, which is the path that an error names.
    target: &'a Path,
}

impl<'a> Writer<'a> {
    fn create(target: &'a Path) -> Result<Self> {
        let staged = NewDirectory::create(target)?;
        Ok(Self { staged, target })
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<Subject> {
        self.write_with(name, |file| file.write_all(bytes))
    }

    fn copy(&self, name: &str, object: &Object) -> Result<Subject> {
        self.write_with(name, |file| {
            if name.ends_with(COMPRESSED) {
                return zstd::stream::copy_encode(object.reader(), file, MANIFEST_LEVEL);
            }
            io::copy(&mut object.reader(), file)?;
            Ok(())
        })
    }

    fn pack(&self, name: &str, store: &Store, review: &Review) -> Result<Subject> {
        let target = self.target.join(name);
        self.write_with(name, |file| {
            store
                .pack(&[review.key()], file, &target)
                .map_err(io::Error::other)
        })
    }

    /// An error of the store's that `fill` wraps in an [`io::Error`] comes out as itself.
    fn write_with(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Subject> {
        let digest = create_and_hash(&self.staged.path().join(name), fill)
            .map_err(exhibit_cas::Error::io("write", &self.target.join(name)))?;
        Ok(Subject {
            name: name.into(),
            digest,
        })
    }

    fn finish(self) -> Result<()> {
        Ok(self.staged.finish()?)
    }
}

fn create_and_hash(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Hashes> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    let mut file = BufWriter::with_capacity(WRITE_BUFFER_BYTES, File::create_new(path)?);
    fill(&mut file)?;
    file.flush()?;
    drop(file);
    Hashes::of_file(path)
}
