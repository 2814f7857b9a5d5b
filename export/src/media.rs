//! Which images a bundle has, and what they are called.
//!
//! Those that the comment shows lie in `media/` itself, so that all of that folder's files can be
//! attached to it. The rest, which only the report shows, lie in `media/report/`.

use std::collections::{BTreeMap, HashMap};

use exhibit_capture::Kind;
use exhibit_cas::Digest;
use exhibit_review::{BlobRef, FileChange, FileFinding, Findings, Selection};

/// The most that `gh pr comment --attach` takes.
const MAX_IN_COMMENT: usize = 50;

/// Without a choice by its author, a comment shows this many changed images and this many new ones.
const CHANGED_BY_DEFAULT: usize = 12;
const ADDED_BY_DEFAULT: usize = 4;
const MAX_ORIGINAL_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum View {
    Base,
    Head,
    Diff,
    Crop,
}

/// An image finding that the comment shows, with the same change under other projects.
pub(crate) struct Featured<'a> {
    pub group: Vec<&'a FileFinding>,
    pub caption: Option<&'a str>,
}

pub(crate) struct Media<'a> {
    pub featured: Vec<Featured<'a>>,
    /// Each file's content, by its path in the bundle.
    pub files: BTreeMap<String, Digest>,
    paths: HashMap<(&'a str, View), String>,
}

/// The view of a finding that the comment shows.
pub(crate) fn best_view(file: &FileFinding) -> View {
    match (file.pictures, &file.head) {
        (Some(_), _) => View::Crop,
        (None, Some(_)) => View::Head,
        (None, None) => View::Base,
    }
}

impl<'a> Media<'a> {
    pub(crate) fn of(selection: &'a Selection, findings: &'a Findings) -> Self {
        let is_shown = |file: &FileFinding| file.kind == Kind::Image && file.uncompared.is_none();
        let mut featured: Vec<Featured> = match &selection.media {
            Some(chosen) => {
                let find = |key: &String| {
                    findings
                        .files
                        .iter()
                        .find(|file| file.key == *key && is_shown(file))
                };
                chosen
                    .iter()
                    .take(MAX_IN_COMMENT)
                    .filter_map(|media| {
                        Some(Featured {
                            group: vec![find(&media.key)?],
                            caption: Some(&media.caption),
                        })
                    })
                    .collect()
            }
            None => {
                let groups = findings.file_groups();
                let first = |change, count| {
                    groups
                        .iter()
                        .filter(move |group| is_shown(group[0]) && group[0].change == change)
                        .take(count)
                };
                let shown = first(FileChange::Changed, CHANGED_BY_DEFAULT)
                    .chain(first(FileChange::Added, ADDED_BY_DEFAULT));
                shown
                    .map(|group| Featured {
                        group: group.clone(),
                        caption: None,
                    })
                    .collect()
            }
        };
        let mut seen = std::collections::HashSet::new();
        featured.retain(|one| seen.insert(&one.group[0].key));

        let (mut files, mut paths) = (BTreeMap::new(), HashMap::new());
        for file in findings.files.iter().filter(|file| is_shown(file)) {
            let original = |blob: &Option<BlobRef>| {
                let blob = blob
                    .as_ref()
                    .filter(|blob| blob.bytes <= MAX_ORIGINAL_BYTES)?;
                Some((
                    blob.content_hash,
                    match blob.content_type.as_str() {
                        "image/jpeg" => "jpg",
                        "image/webp" => "webp",
                        _ => "png",
                    },
                ))
            };
            let views = [
                (
                    View::Base,
                    "base",
                    original(&file.base).filter(|_| file.change != FileChange::Moved),
                ),
                (View::Head, "head", original(&file.head)),
                (
                    View::Diff,
                    "diff",
                    file.pictures.map(|pictures| (pictures.diff, "png")),
                ),
                (
                    View::Crop,
                    "change",
                    file.pictures.map(|pictures| (pictures.crop, "png")),
                ),
            ];
            for (view, word, (digest, extension)) in views
                .into_iter()
                .filter_map(|(view, word, content)| Some((view, word, content?)))
            {
                let folder = if view == best_view(file) && seen.contains(&file.key) {
                    "media"
                } else {
                    "media/report"
                };
                let path = format!(
                    "{folder}/{}-{}-{word}.{extension}",
                    slug(file.name.rsplit('/').next().unwrap_or_default()),
                    slug(&file.key)
                );
                files.insert(path.clone(), digest);
                paths.insert((file.key.as_str(), view), path);
            }
        }
        Self {
            featured,
            files,
            paths,
        }
    }

    pub(crate) fn path(&self, key: &'a str, view: View) -> Option<&String> {
        self.paths.get(&(key, view))
    }
}

/// What is portable of a name: lower-case letters and digits, with hyphens between.
fn slug(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !matches!(*word, "" | "png" | "jpg" | "jpeg" | "webp"));
    let slug: String = words
        .collect::<Vec<_>>()
        .join("-")
        .chars()
        .take(40)
        .collect();
    if slug.is_empty() {
        "image".into()
    } else {
        slug
    }
}
