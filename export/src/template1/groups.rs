//! Gathers the same change under several projects, so that the comment says it once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use exhibit_capture::CaseStatus;
use exhibit_diff::JsonChange;
use exhibit_review::{CaseChange, CaseFinding, FileChange, FileFinding, Findings, Reason};

use super::wording::fails_as_before;

/// Findings that are the same change. It is never empty.
pub(super) struct Group<'a, T> {
    members: Vec<&'a T>,
}

pub(super) type CaseGroup<'a> = Group<'a, CaseFinding>;
pub(super) type FileGroup<'a> = Group<'a, FileFinding>;

impl<'a, T> Group<'a, T> {
    pub(super) fn of(finding: &'a T) -> Self {
        Self {
            members: vec![finding],
        }
    }

    /// The finding that stands for all.
    pub(super) fn first(&self) -> &'a T {
        self.members[0]
    }

    pub(super) fn members(&self) -> &[&'a T] {
        &self.members
    }

    /// The other members, if there are any.
    pub(super) fn without(mut self, is_unwanted: impl Fn(&T) -> bool) -> Option<Self> {
        self.members.retain(|member| !is_unwanted(member));
        if self.members.is_empty() {
            None
        } else {
            Some(self)
        }
    }
}

pub(super) fn case_groups(findings: &Findings) -> Vec<CaseGroup<'_>> {
    group_by(&findings.cases, CaseKey::of)
}

pub(super) fn file_groups(findings: &Findings) -> Vec<FileGroup<'_>> {
    group_by(&findings.files, FileKey::of)
}

/// Groups the findings that have one key, in the order of each group's first.
fn group_by<'a, T, K: Eq + Hash>(findings: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<Group<'a, T>> {
    let mut groups: Vec<Group<T>> = Vec::new();
    let mut positions: HashMap<K, usize> = HashMap::new();
    for finding in findings {
        match positions.entry(key(finding)) {
            Entry::Occupied(position) => groups[*position.get()].members.push(finding),
            Entry::Vacant(position) => {
                position.insert(groups.len());
                groups.push(Group::of(finding));
            }
        }
    }
    groups
}

/// What the cases of a group share.
#[derive(PartialEq, Eq, Hash)]
struct CaseKey<'a> {
    check: &'a str,
    name: &'a str,
    repeat: u32,
    change: CaseChange,
    head: Option<CaseStatus>,
    is_new_failure: bool,
    fails_as_before: bool,
    first_line_of_failure: Option<&'a str>,
}

impl<'a> CaseKey<'a> {
    fn of(case: &'a CaseFinding) -> Self {
        let failure = case.failure.as_ref();
        Self {
            check: &case.check,
            name: &case.name,
            repeat: case.repeat,
            change: case.change,
            head: case.head,
            is_new_failure: case.is_new_failure(),
            fails_as_before: fails_as_before(case),
            first_line_of_failure: failure.and_then(|failure| failure.message.lines().next()),
        }
    }
}

/// What the files of a group share. How an image changed is no part of it, since each project has
/// its own size of screen.
#[derive(PartialEq, Eq, Hash)]
struct FileKey<'a> {
    check: &'a str,
    case: Option<&'a str>,
    name: &'a str,
    change: FileChange,
    reason: Option<Reason>,
    json: Option<Vec<ValueKey<'a>>>,
    text: Option<TextKey<'a>>,
}

#[derive(PartialEq, Eq, Hash)]
struct ValueKey<'a> {
    pointer: &'a str,
    base: Option<&'a str>,
    head: Option<&'a str>,
}

#[derive(PartialEq, Eq, Hash)]
struct TextKey<'a> {
    preview: &'a str,
    added: u64,
    removed: u64,
}

impl<'a> FileKey<'a> {
    fn of(file: &'a FileFinding) -> Self {
        let json = file
            .json
            .as_ref()
            .map(|changes| changes.iter().map(ValueKey::of).collect());
        let text = file.text.as_ref().map(|text| TextKey {
            preview: &text.preview,
            added: text.added,
            removed: text.removed,
        });
        Self {
            check: &file.check,
            case: file.case.as_deref(),
            name: &file.name,
            change: file.change,
            reason: file.reason,
            json,
            text,
        }
    }
}

impl<'a> ValueKey<'a> {
    fn of(change: &'a JsonChange) -> Self {
        Self {
            pointer: &change.pointer,
            base: change.base.as_deref(),
            head: change.head.as_deref(),
        }
    }
}
