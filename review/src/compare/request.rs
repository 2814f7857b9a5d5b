//! The record of a request to compare, which tells its retry from a conflict once newer runs exist.
//!
//! Stores keep the request's digest, so the same request must give the same bytes in every release.
//! The structs here are therefore frozen, and apart from the public options. Never rename or drop
//! a field. A later field must be left out at its default, with `skip_serializing_if`, or every
//! retry of an older request becomes a conflict. The types of their fields belong to the stored
//! formats of selections and runs, which keep the same rule.

use std::path::Path;

use exhibit_capture::{Mask, RecordKind, Repeats, Rule, Shard, Status};
use exhibit_cas::{Draft, Id, canonical};
use serde::Serialize;

use super::options::CompareOptions;
use crate::review::REVIEW_LABEL;
use crate::selection::{Authored, KnowledgeRef, Scope};
use crate::sides::Sides;

/// What is hashed of [`CompareOptions`].
#[derive(Serialize)]
struct FrozenOptions<'a> {
    id: Option<Id>,
    title: Option<&'a str>,
    authored: &'a Authored,
    scope: &'a Scope,
    masks: &'a [Mask],
    threshold: Option<f64>,
    knowledge: Sides<Option<KnowledgeRef>>,
    expected_checks: &'a [String],
    recording: FrozenRecording<'a>,
    #[serde(skip_serializing_if = "Repeats::is_separate")]
    repeats: Repeats,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    rules: &'a [Rule],
}

/// What is hashed of [`exhibit_capture::Options`].
#[derive(Serialize)]
struct FrozenRecording<'a> {
    check: Option<&'a str>,
    id: Option<Id>,
    root: Option<&'a Path>,
    commit: Option<&'a str>,
    detached: bool,
    status: Option<Status>,
    shard: Option<Shard>,
    partial: bool,
    redact_env: &'a [String],
    withhold: &'a [String],
}

impl<'a> FrozenOptions<'a> {
    fn of(options: &'a CompareOptions) -> Self {
        // Each field is named, so that a new option does not compile until it has a place here.
        let CompareOptions {
            id,
            title,
            authored,
            scope,
            masks,
            threshold,
            knowledge,
            expected_checks,
            recording,
            repeats,
            rules,
            // Only the review of a branch has these, and it keeps no request.
            rerun_base: _,
            cross: _,
            confirm: _,
            base_fallback: _,
        } = options;
        Self {
            id: *id,
            title: title.as_deref(),
            authored,
            scope,
            masks,
            threshold: *threshold,
            knowledge: *knowledge,
            expected_checks,
            recording: FrozenRecording::of(recording),
            repeats: *repeats,
            rules,
        }
    }
}

impl<'a> FrozenRecording<'a> {
    fn of(options: &'a exhibit_capture::Options) -> Self {
        Self {
            check: options.check.as_deref(),
            id: options.id,
            root: options.root.as_deref(),
            commit: options.commit.as_deref(),
            detached: options.detached,
            status: options.status,
            shard: options.shard,
            partial: options.partial,
            redact_env: &options.redact_env,
            withhold: &options.withhold,
        }
    }
}

/// The record of the request for the review `id`, whose sides were `given` in these words.
pub(super) fn draft(id: Id, given: Sides<&str>, options: &CompareOptions) -> Draft {
    let request = canonical::digest(&(given.base, given.head, FrozenOptions::of(options)));
    Draft::new(RecordKind::Comparison.key(id), canonical::to_vec(&request))
        .needing([RecordKind::Review.key(id)])
        .labelled(REVIEW_LABEL, [id])
}

#[cfg(test)]
mod tests {
    use exhibit_cas::Digest;

    use super::*;

    const ID: &str = "aaaaaaaa-0000-4000-8000-000000000001";

    /// The hash of the manifest of the request's record.
    fn manifest_hash(options: &CompareOptions) -> String {
        let given = Sides {
            base: "main",
            head: "HEAD",
        };
        let draft = draft(ID.parse().unwrap(), given, options);
        draft.record().manifest.hex()
    }

    #[test]
    fn a_request_with_no_options_hashes_as_stores_have_it() {
        assert_eq!(
            manifest_hash(&CompareOptions::default()),
            "28f6da45d9e3e9c6665c76f8f73459f3e4d82051cf8269b50678183147e59347"
        );
    }

    #[test]
    fn a_request_with_every_option_hashes_as_stores_have_it() {
        let mut options = CompareOptions {
            id: ID.parse().ok(),
            title: Some("title".into()),
            masks: vec!["*.png:1,2,3,4".parse().unwrap()],
            threshold: Some(0.25),
            expected_checks: vec!["e2e".into()],
            ..CompareOptions::default()
        };
        options.authored.intent = "intent".into();
        options.authored.summary = "summary".into();
        options.scope.label = "label".into();
        options.scope.exclusions = vec!["exclusion".into()];
        options.knowledge.head = Some(KnowledgeRef {
            id: ID.parse().unwrap(),
            manifest_hash: Digest::of(b""),
        });
        let recording = &mut options.recording;
        recording.check = Some("check".into());
        recording.id = ID.parse().ok();
        recording.root = Some("root".into());
        recording.commit = Some("commit".into());
        recording.detached = true;
        recording.status = Some(Status::Failed);
        recording.shard = "1/2".parse().ok();
        recording.partial = true;
        recording.redact_env = vec!["TOKEN".into()];
        recording.withhold = vec!["*.har".into()];
        assert_eq!(
            manifest_hash(&options),
            "3288f30de32c103ac97ed75cd4813da121113d9e75dcd184dc2777d40e72c131"
        );
    }
}
