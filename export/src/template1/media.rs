//! Which images a bundle has, and what they are called.
//!
//! Those that the comment shows lie in `media/` itself, so that all of that folder's files can be
//! attached to it. The rest, which only the report shows, lie in `media/report/`.

use std::collections::{BTreeMap, HashMap, HashSet};

use exhibit_capture::Kind;
use exhibit_cas::Digest;
use exhibit_review::{BlobRef, FileChange, FileFinding, Findings};

use crate::media::slug;

const COMMENT_FOLDER: &str = "media/";
const REPORT_FOLDER: &str = "media/report/";

/// A larger original stays out of the bundle's media.
const MAX_ORIGINAL_BYTES: u64 = 64 << 20;

/// One of the images that a finding can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum View {
    Base,
    Head,
    Diff,
    Crop,
}

impl View {
    const ALL: [Self; 4] = [Self::Base, Self::Head, Self::Diff, Self::Crop];

    /// The view of a finding that the comment shows.
    pub(super) fn best_of(file: &FileFinding) -> Self {
        if file.pictures.is_some() {
            Self::Crop
        } else if file.head.is_some() {
            Self::Head
        } else {
            Self::Base
        }
    }

    /// The last word of its file's name.
    fn suffix(self) -> &'static str {
        match self {
            Self::Base => "base",
            Self::Head => "head",
            Self::Diff => "diff",
            Self::Crop => "change",
        }
    }
}

/// The images of a bundle.
#[derive(Default)]
pub(super) struct Media<'a> {
    /// Each file's content, by its path in the bundle.
    pub files: BTreeMap<String, Digest>,
    /// Each file's path, by its finding's key and its view.
    paths: HashMap<(&'a str, View), String>,
}

impl<'a> Media<'a> {
    /// Names the images of `findings`, of which the comment shows `featured`.
    pub(super) fn new(
        findings: &'a Findings,
        featured: impl IntoIterator<Item = &'a FileFinding>,
    ) -> Self {
        let featured_keys: HashSet<&String> = featured.into_iter().map(|file| &file.key).collect();
        let mut media = Self::default();
        for file in findings.files.iter().filter(|file| is_viewable(file)) {
            for view in View::ALL {
                let Some(image) = Image::of(file, view) else {
                    continue;
                };
                let folder = if view == View::best_of(file) && featured_keys.contains(&file.key) {
                    COMMENT_FOLDER
                } else {
                    REPORT_FOLDER
                };
                let path = format!(
                    "{folder}{}-{}.{}",
                    stem(file),
                    view.suffix(),
                    image.extension
                );
                media.files.insert(path.clone(), image.digest);
                media.paths.insert((&file.key, view), path);
            }
        }
        media
    }

    /// The path of a view of `file`, if the bundle has it.
    pub(super) fn path(&self, file: &'a FileFinding, view: View) -> Option<&str> {
        self.paths
            .get(&(file.key.as_str(), view))
            .map(String::as_str)
    }

    /// The paths that a comment links to. Its budget may have left some featured images out.
    pub(super) fn linked_from(self, markdown: &str) -> Vec<String> {
        self.files
            .into_keys()
            .filter(|path| !path.starts_with(REPORT_FOLDER) && markdown.contains(path))
            .collect()
    }
}

/// Whether it is an image that can be shown.
pub(super) fn is_viewable(file: &FileFinding) -> bool {
    file.kind == Kind::Image && file.uncompared.is_none()
}

struct Image {
    digest: Digest,
    extension: &'static str,
}

impl Image {
    fn of(file: &FileFinding, view: View) -> Option<Self> {
        match view {
            // A moved file has the same bytes on both sides.
            View::Base if file.change == FileChange::Moved => None,
            View::Base => Self::original(file.base.as_ref()?),
            View::Head => Self::original(file.head.as_ref()?),
            View::Diff => Some(Self::png(file.pictures?.diff)),
            View::Crop => Some(Self::png(file.pictures?.crop)),
        }
    }

    fn original(blob: &BlobRef) -> Option<Self> {
        if blob.bytes > MAX_ORIGINAL_BYTES {
            return None;
        }
        let extension = match blob.content_type.as_str() {
            "image/jpeg" => "jpg",
            "image/webp" => "webp",
            _ => "png",
        };
        Some(Self {
            digest: blob.content_hash,
            extension,
        })
    }

    fn png(digest: Digest) -> Self {
        Self {
            digest,
            extension: "png",
        }
    }
}

/// How the names of a finding's files start: its own name for people, then its key to tell it apart.
fn stem(file: &FileFinding) -> String {
    let last_part = file.name.rsplit('/').next().unwrap_or_default();
    format!("{}-{}", slug(last_part), slug(&file.key))
}
