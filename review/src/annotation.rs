//! Advisory notes. They are only ever added, and change nothing about a review's readiness.

use exhibit_cas::{Digest, Draft, Id, Objects, Query, RecordKey, Timestamp, canonical};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Error, Result, Review, Workspace, review};

pub(crate) const KIND: &str = "annotation";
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
        let comment = &self.comment;
        let rule = match self.verdict {
            Verdict::Lgtm if !comment.is_empty() => "must be empty when the verdict is `lgtm`",
            Verdict::Comment if comment.is_empty() => {
                "must not be empty when the verdict is `comment`"
            }
            _ if comment.chars().count() > MAX_CODE_POINTS => "must have at most 256 code points",
            _ if comment.contains(|c: char| {
                (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}')
            }) =>
            {
                "must be one line, without control characters"
            }
            _ if comment.trim() != comment => "must have no whitespace at either end",
            _ => return Ok(()),
        };
        Err(Error::Invalid(format!("`comment` {rule}")))
    }
}

impl Annotation {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let annotation = crate::parse_versioned(bytes, "an annotation", |annotation: &Self| {
            annotation.format_version
        })?;
        annotation.content.validate().map(|()| annotation)
    }

    pub(crate) fn draft(&self) -> Draft {
        Draft::new(RecordKey::new(KIND, self.id), canonical::to_vec(self))
            .requested_by(canonical::digest(&(
                &self.content,
                &self.key,
                self.selection_hash,
            )))
            .needing([RecordKey::new(review::KIND, self.review_id)])
            .labelled("review", [self.review_id])
    }
}

impl Workspace {
    /// Adds a note to a review, or to its finding `key`. Repeating an `id` returns the first note.
    pub fn annotate(
        &self,
        review: &Review,
        id: Id,
        content: AnnotationContent,
        key: Option<String>,
    ) -> Result<Annotation> {
        content.validate()?;
        if let Some(key) = key
            .as_ref()
            .map(|key| {
                self.findings(review)
                    .map(|findings| (!findings.has_key(key)).then_some(key))
            })
            .transpose()?
            .flatten()
        {
            return Err(Error::NotFound(format!(
                "the review has no finding with the key `{key}`"
            )));
        }
        let annotation = Annotation {
            content,
            created_at: Timestamp::now(),
            format_version: 1,
            id,
            key,
            review_id: review.selection().id,
            selection_hash: review.hash(),
        };
        Annotation::parse(
            &self
                .store
                .read(&self.store.commit(annotation.draft())?.manifest)?,
        )
    }

    /// The notes on the review `id`, oldest first.
    pub fn annotations(&self, id: Id) -> Result<Vec<Annotation>> {
        let records = self.store.list(&Query::new(KIND).labelled("review", id))?;
        let mut notes = records
            .iter()
            .map(|record| Annotation::parse(&self.store.read(&record.manifest)?))
            .collect::<Result<Vec<_>>>()?;
        notes.sort_by_key(|note| (note.created_at, note.id));
        Ok(notes)
    }
}
