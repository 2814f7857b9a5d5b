//! How line numbers moved between two commits. It holds no source, so a bundle can carry it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use exhibit_capture::Git;
use exhibit_diff::{Edit, LineEndings, Noise, compare_text};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Result, Sides};

/// The edits to each source file that the head's coverage names.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LineMap {
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// The files that changed, by their paths in the head's coverage.
    pub changed: BTreeMap<String, FileEdits>,
    /// The files that the repository does not have.
    pub unknown: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FileEdits {
    /// The file's path at the base, unless it is new.
    pub base_path: Option<String>,
    pub edits: Vec<Edit>,
}

/// Finds which of some paths another one means, when the two come from different machines or folders.
pub(crate) struct PathMatcher<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> PathMatcher<'a> {
    pub(crate) fn new(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        paths.into_iter().for_each(|path| {
            by_name
                .entry(path.rsplit('/').next().unwrap_or(path))
                .or_default()
                .push(path)
        });
        Self(by_name)
    }

    /// The path itself, or else the only one that shares the longest ending with it.
    pub(crate) fn find(&self, path: &str) -> Option<&'a str> {
        let namesakes = self.0.get(path.rsplit('/').next()?)?;
        let shared = |other: &str| {
            if other == path {
                usize::MAX
            } else {
                other
                    .rsplit('/')
                    .zip(path.rsplit('/'))
                    .take_while(|(a, b)| a == b)
                    .count()
            }
        };
        let most = namesakes.iter().map(|other| shared(other)).max()?;
        let mut best = namesakes.iter().filter(|other| shared(other) == most);
        best.next().filter(|_| best.next().is_none()).copied()
    }
}

impl LineMap {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        crate::parse_versioned(bytes, "the line map", |map: &Self| map.format_version)
    }

    /// Maps the files `covered` between two `commits` or, with `uncommitted`, up to the files on disk.
    pub(crate) fn between(
        git: &Git,
        commits: Sides<&str>,
        uncommitted: bool,
        covered: &BTreeSet<&str>,
    ) -> Result<Self> {
        let head = (!uncommitted).then_some(commits.head);
        let files = git.files_at(head)?;
        let matcher = PathMatcher::new(files.iter().map(String::as_str));
        let changes: HashMap<String, Option<String>> = git
            .changes(commits.base, head)?
            .into_iter()
            .filter_map(|(base, head)| Some((head?, base)))
            .collect();
        let ends_in = |long: &str, short: &str| {
            long.strip_suffix(short)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let locate = |path: &str| {
            matcher
                .find(path)
                .filter(|found| ends_in(found, path) || ends_in(path, found))
        };
        let edits = |path: &&str| -> Option<Result<(String, FileEdits)>> {
            let found = locate(path).filter(|found| uncommitted || changes.contains_key(*found))?;
            let before = changes
                .get(found)
                .map_or(Some(found), Option::as_deref)
                .and_then(|before| Some((before, git.read(commits.base, before)?)));
            let head = if uncommitted {
                std::fs::read(git.root().join(found)).ok()
            } else {
                git.read(commits.head, found)
            }?;
            let (base_path, base) = before
                .map(|(before, source)| {
                    (
                        if before == found { *path } else { before }.to_owned(),
                        source,
                    )
                })
                .unzip();
            match compare_text(
                &base.unwrap_or_default()[..],
                &head[..],
                &Noise::default(),
                LineEndings::Ignored,
            ) {
                Ok(diff) if diff.edits.is_empty() && base_path.as_deref() == Some(path) => None,
                Ok(diff) => Some(Ok((
                    (*path).to_owned(),
                    FileEdits {
                        base_path,
                        edits: diff.edits,
                    },
                ))),
                Err(error) => Some(Err(error.into())),
            }
        };
        let unknown = covered
            .iter()
            .filter(|path| locate(path).is_none())
            .map(|path| (*path).to_owned())
            .collect();
        Ok(Self {
            format_version: 1,
            changed: covered
                .par_iter()
                .filter_map(edits)
                .collect::<Result<_>>()?,
            unknown,
        })
    }
}
