//! A base without runs, and the ancestors whose runs may stand in for them.

use exhibit_capture::Git;

use crate::Result;
use crate::selection::Fallback;

const MAX_PATHS: usize = 5;

/// A commit before a base.
pub(super) struct Ancestor {
    pub commit: String,
    /// 1 for the base's first parent.
    distance: u32,
}

/// At most `count` of the commits before `base`, the nearest first.
pub(super) fn ancestors(git: &Git, base: &str, count: u32) -> Vec<Ancestor> {
    let mut ancestors = Vec::new();
    for (distance, commit) in (0..).zip(git.lineage(base, count as usize + 1)).skip(1) {
        ancestors.push(Ancestor { commit, distance });
    }
    ancestors
}

impl Ancestor {
    /// What a review must say if this stands in for `base`.
    pub(super) fn standing_in_for(&self, git: &Git, base: &str) -> Result<Fallback> {
        let changes = git.changes(&self.commit, Some(base))?;
        let files = changes.len() as u64;
        let paths = changes
            .into_iter()
            .filter_map(|(before, after)| after.or(before));
        Ok(Fallback {
            base: base.to_owned(),
            commits: self.distance,
            files,
            paths: paths.take(MAX_PATHS).collect(),
        })
    }
}
