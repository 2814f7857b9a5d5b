//! Advisory notes. They are only ever added, and change nothing about a review's readiness.

use exhibit_capture::RecordKind;
use exhibit_cas::{Digest, Draft, Id, Timestamp, canonical};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::review::{REVIEW_LABEL, Review};
use crate::versioned::parse_versioned;
use crate::{Error, Result};

const MAX_CODE_POINTS: usize = 256;

/// A note on a review.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Annotation {
    /// What it says.
    pub content: AnnotationContent,
    /// When it was first added.
    pub created_at: Timestamp,
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// Its id.
    pub id: Id,
    /// The finding that it is about, if it is about one.
    pub key: Option<String>,
    /// Its review's id.
    pub review_id: Id,
    /// Its review's selection hash.
    pub selection_hash: Digest,
}

/// What a note says.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnnotationContent {
    /// Who is speaking.
    pub basis: Basis,
    /// One line of at most 256 code points, with no whitespace at either end. Empty for `lgtm`.
    pub comment: String,
    /// What sort of note it is.
    pub verdict: Verdict,
}

/// What sort of note it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Verdict {
    /// A remark.
    Comment,
    /// Nothing to remark on. It approves nothing.
    Lgtm,
}

/// Who a note is from, by their own word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Basis {
    /// Somebody who did not write the change.
    FreshReview,
    /// Its author.
    Author,
}

impl AnnotationContent {
    /// Refuses a comment that breaks its rules.
    pub fn validate(&self) -> Result<()> {
        let refuse = |rule: &str| Err(Error::Invalid(format!("`comment` {rule}")));
        let comment = &self.comment;
        if self.verdict == Verdict::Lgtm && !comment.is_empty() {
            return refuse("must be empty when the verdict is `lgtm`");
        }
        if self.verdict == Verdict::Comment && comment.is_empty() {
            return refuse("must not be empty when the verdict is `comment`");
        }
        if comment.chars().count() > MAX_CODE_POINTS {
            return refuse("must have at most 256 code points");
        }
        if comment.contains(is_control_or_line_break) {
            return refuse("must be one line, without control characters");
        }
        if comment.trim() != comment {
            return refuse("must have no whitespace at either end");
        }
        Ok(())
    }
}

fn is_control_or_line_break(character: char) -> bool {
    match character {
        '\t' => false,
        // The line and paragraph separators.
        '\u{2028}' | '\u{2029}' => true,
        _ => character.is_control(),
    }
}

impl Annotation {
    /// A note that is added now.
    pub(crate) fn new(
        review: &Review,
        id: Id,
        content: AnnotationContent,
        key: Option<String>,
    ) -> Self {
        Self {
            content,
            created_at: Timestamp::now(),
            format_version: 1,
            id,
            key,
            review_id: review.selection().id,
            selection_hash: review.hash(),
        }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let note = parse_versioned(bytes, "an annotation", |note: &Self| note.format_version)?;
        note.content.validate()?;
        Ok(note)
    }

    pub(crate) fn draft(&self) -> Draft {
        // A retry repeats everything but the time.
        let request = canonical::digest(&(&self.content, &self.key, self.selection_hash));
        Draft::new(RecordKind::Annotation.key(self.id), canonical::to_vec(self))
            .requested_by(request)
            .needing([RecordKind::Review.key(self.review_id)])
            .labelled(REVIEW_LABEL, [self.review_id])
    }
}

/// Where a remote's index lists the ids of a review's notes.
pub(crate) fn index_folder(review_id: &str) -> Vec<String> {
    vec!["annotations".into(), review_id.into()]
}
