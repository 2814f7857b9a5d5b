//! Which images a bundle has, and what they are called.
//!
//! Those that the comment shows lie in `media/` itself, so that all of that folder's files can be
//! attached to it. The rest, which only the page shows, lie in `media/report/`. A name ends in the
//! start of its content's digest, since forges cache an image by its address.

use std::collections::{BTreeMap, HashMap};

use exhibit_capture::Kind;
use exhibit_cas::Digest;
use exhibit_evidence::text::file_name;
use exhibit_review::{BlobRef, CaseAttachment, FileChange, FileFinding, Findings};

const COMMENT_FOLDER: &str = "media/";
const PAGE_FOLDER: &str = "media/report/";

/// A larger original stays out of the bundle's media.
const MAX_ORIGINAL_BYTES: u64 = 64 << 20;
/// GitHub takes no larger image.
const MAX_POSTED_BYTES: u64 = 10_000_000;
const MAX_SLUG_BYTES: usize = 40;

/// An image that a bundle can have.
#[derive(Clone, Copy)]
pub(crate) struct Image<'a> {
    pub digest: Digest,
    name: &'a str,
    /// Which of its finding's images it is.
    view: &'static str,
    extension: &'static str,
    is_postable: bool,
}

/// The images of a file's finding.
#[derive(Default)]
pub(crate) struct Views<'a> {
    pub base: Option<Image<'a>>,
    pub head: Option<Image<'a>>,
    pub diff: Option<Image<'a>>,
    crop: Option<Image<'a>>,
}

impl<'a> Image<'a> {
    pub(crate) fn of_attachment(attachment: &'a CaseAttachment) -> Option<Self> {
        Self::original(&attachment.name, "failure", &attachment.original)
    }

    fn original(name: &'a str, view: &'static str, blob: &BlobRef) -> Option<Self> {
        let extension = match blob.content_type.as_str() {
            "image/jpeg" => "jpg",
            "image/webp" => "webp",
            _ => "png",
        };
        (blob.bytes <= MAX_ORIGINAL_BYTES).then_some(Self {
            digest: blob.content_hash,
            name,
            view,
            extension,
            is_postable: blob.bytes < MAX_POSTED_BYTES,
        })
    }

    fn drawn(name: &'a str, view: &'static str, digest: Digest) -> Self {
        Self {
            digest,
            name,
            view,
            extension: "png",
            is_postable: true,
        }
    }

    pub(crate) fn if_postable(self) -> Option<Self> {
        self.is_postable.then_some(self)
    }

    fn file_name(&self) -> String {
        let slug = slug(file_name(self.name));
        format!(
            "{slug}-{}-{}.{}",
            self.view,
            self.digest.short(),
            self.extension
        )
    }
}

impl<'a> Views<'a> {
    pub(crate) fn of(file: &'a FileFinding) -> Self {
        if file.kind != Kind::Image || file.uncompared.is_some() {
            return Self::default();
        }
        let original =
            |view, blob: &Option<BlobRef>| Image::original(&file.name, view, blob.as_ref()?);
        let mut views = Self {
            head: original("head", &file.head),
            ..Self::default()
        };
        // A moved file has the same bytes on both sides.
        if file.change != FileChange::Moved {
            views.base = original("base", &file.base);
        }
        if let Some(pictures) = file.pictures {
            views.diff = Some(Image::drawn(&file.name, "diff", pictures.diff));
            views.crop = Some(Image::drawn(&file.name, "change", pictures.crop));
        }
        views
    }

    /// The one that a comment shows.
    pub(crate) fn best(&self) -> Option<Image<'a>> {
        self.crop.or(self.head).or(self.base)?.if_postable()
    }
}

/// Every image of `findings`.
fn images_of(findings: &Findings) -> impl Iterator<Item = Image<'_>> {
    let of_failures = findings
        .cases
        .iter()
        .filter_map(|case| case.failure_images());
    let of_failures = of_failures
        .flat_map(|images| images.captioned())
        .filter_map(|(_, attachment)| Image::of_attachment(attachment));
    let of_files = findings.files.iter().map(Views::of);
    let of_files = of_files.flat_map(|views| [views.base, views.head, views.diff, views.crop]);
    of_failures.chain(of_files.flatten())
}

/// The content of the image that a bundle of `findings` has at `path`.
pub fn image_at(findings: &Findings, path: &str) -> Option<Digest> {
    let (stem, _) = path.rsplit_once('.')?;
    let (_, short) = stem.rsplit_once('-')?;
    images_of(findings)
        .map(|image| image.digest)
        .find(|digest| digest.short() == short)
}

/// The media type of the image at `path` in a bundle.
pub fn media_type_at(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("jpg") => "image/jpeg",
        Some("webp") => "image/webp",
        _ => "image/png",
    }
}

/// The images of a bundle. Equal ones are one file.
pub(crate) struct Media {
    paths: HashMap<Digest, String>,
}

impl Media {
    /// Names the images of `findings`, of which the comment shows `featured`.
    pub(crate) fn new(findings: &Findings, featured: &[Image]) -> Self {
        let mut paths = HashMap::new();
        let featured = featured.iter().map(|image| (COMMENT_FOLDER, *image));
        let all = images_of(findings).map(|image| (PAGE_FOLDER, image));
        for (folder, image) in featured.chain(all) {
            paths
                .entry(image.digest)
                .or_insert_with(|| format!("{folder}{}", image.file_name()));
        }
        Self { paths }
    }

    pub(crate) fn path(&self, image: Image) -> &str {
        &self.paths[&image.digest]
    }

    /// Each file's content, by its path in the bundle.
    pub(crate) fn into_files(self) -> BTreeMap<String, Digest> {
        self.paths
            .into_iter()
            .map(|(digest, path)| (path, digest))
            .collect()
    }

    /// The paths that a comment links to. Its budget may have left some featured images out.
    pub(crate) fn linked_from(self, markdown: &str) -> Vec<String> {
        let paths = self.into_files().into_keys();
        paths
            .filter(|path| !path.starts_with(PAGE_FOLDER) && markdown.contains(path))
            .collect()
    }
}

/// What is portable of a name: lower-case letters and digits, with hyphens between.
pub(crate) fn slug(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !matches!(*word, "" | "png" | "jpg" | "jpeg" | "webp"))
        .collect();
    if words.is_empty() {
        return "image".into();
    }
    let mut slug = words.join("-");
    slug.truncate(MAX_SLUG_BYTES);
    slug
}
