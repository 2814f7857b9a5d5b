//! Tells a file that moved from one that was removed and another that was added.

use std::collections::{HashMap, VecDeque};

use exhibit_cas::Digest;

use super::model::{FileChange, FileFinding, Reason};

/// A file moves only within its scope.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum MoveScope<'a> {
    /// The files that belong to no test.
    Loose,
    /// The attachments of the test at this position among the pairs.
    Test(usize),
    /// The attachments of this name whose tests only one side has, as when a test was renamed.
    RenamedTest {
        project: Option<&'a str>,
        name: String,
    },
}

/// A finding, and where its file may have moved.
pub(super) struct ScopedFinding<'a> {
    pub scope: MoveScope<'a>,
    pub file: FileFinding,
}

/// Makes one finding of each removal and addition of the same bytes in the same scope.
pub(super) fn join(mut findings: Vec<ScopedFinding>) -> Vec<FileFinding> {
    let mut removals = HashMap::<(MoveScope, Digest), VecDeque<usize>>::new();
    for (position, finding) in findings.iter().enumerate() {
        if let Some(hash) = removed_content(&finding.file) {
            let key = (finding.scope.clone(), hash);
            removals.entry(key).or_default().push_back(position);
        }
    }
    if removals.is_empty() {
        return findings.into_iter().map(|finding| finding.file).collect();
    }

    for position in 0..findings.len() {
        let Some(hash) = added_content(&findings[position].file) else {
            continue;
        };
        let key = (findings[position].scope.clone(), hash);
        let Some(origin) = removals.get_mut(&key).and_then(VecDeque::pop_front) else {
            continue;
        };
        let base = findings[origin].file.base.take();
        let former_name = findings[origin].file.name.clone();
        let moved = &mut findings[position].file;
        moved.change = FileChange::Moved;
        moved.base = base;
        moved.from = Some(former_name);
    }

    // A removal that gave its original to a move is left with none.
    findings
        .into_iter()
        .map(|finding| finding.file)
        .filter(|file| file.base.is_some() || file.head.is_some())
        .collect()
}

/// The hash of a removed file that may have moved.
fn removed_content(file: &FileFinding) -> Option<Digest> {
    let blob = file.base.as_ref()?;
    // All empty files are alike, and any other reason already says where the file went.
    let may_have_moved = blob.bytes > 0 && matches!(file.reason, None | Some(Reason::TestRemoved));
    if file.change != FileChange::Removed || !may_have_moved {
        return None;
    }
    Some(blob.content_hash)
}

fn added_content(file: &FileFinding) -> Option<Digest> {
    if file.change != FileChange::Added {
        return None;
    }
    file.head.as_ref().map(|blob| blob.content_hash)
}
