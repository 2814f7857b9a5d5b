//! The findings about files, attachments and knowledge pages.

use exhibit_capture::{CaseStatus, Kind, Original};
use exhibit_cas::{Digest, Id};
use exhibit_diff::{DataFormat, ImageDiff, JsonChange, Silencer};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::selection::is_default;
use crate::sides::{Side, Sides};

/// A file or attachment that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FileFinding {
    /// The base's original.
    pub base: Option<BlobRef>,
    /// The name of the test that attached it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// How that test ended at the head.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case_status: Option<CaseStatus>,
    /// What changed.
    pub change: FileChange,
    /// Its check.
    pub check: String,
    /// If it was read, the hash of what remains of both sides after masks, rules and noise. An approval is bound to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Digest>,
    /// The form of data that it was read as, unless that is JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<DataFormat>,
    /// The name that a moved file had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The head's original.
    pub head: Option<BlobRef>,
    /// How an image changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageDiff>,
    /// How a JSON document or other data changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<Vec<JsonChange>>,
    /// How many changes `json` leaves out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub json_omitted: u64,
    /// Names it on both sides and in every review.
    pub key: String,
    /// How it was compared.
    pub kind: Kind,
    /// A short hash for each change in an image, starting with its regions'. The same change elsewhere has the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<String>,
    /// How many differing pixels each of the selection's masks hid in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked_pixels: Vec<u64>,
    /// The attachment's name, or the file's path.
    pub name: String,
    /// Whether it differs only in what also differs between runs of the base.
    #[serde(default, skip_serializing_if = "is_default")]
    pub noise: bool,
    /// The other contents that each side's repeats have for it.
    #[serde(skip)]
    pub(in crate::findings) other_versions: Sides<Vec<BlobRef>>,
    /// The pictures of a changed image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pictures: Option<Pictures>,
    /// Its test's project.
    pub project: Option<String>,
    /// Why one side lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Whether the rows that both sides have are in another order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reordered: bool,
    /// What would overlook its noise for good. Unless all of it is noise, its changes leave that out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub silencers: Vec<Silencer>,
    /// In a file of several snapshots, the first 100 that differ, with the changed ones first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<SnapshotChange>,
    /// How a text changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextChange>,
    /// Why an image was compared by hash alone. It is a gap too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncompared: Option<Uncompared>,
    /// What each side's runs of the same inputs had for it, if either had several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub versions: Option<Sides<Versions>>,
}

/// One snapshot among those that a file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SnapshotChange {
    /// What changed.
    pub change: FileChange,
    /// What its runner calls it.
    pub name: String,
}

/// A file in one side's runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Versions {
    /// How many contents they had for it, by their bytes.
    pub distinct: u32,
    /// How many runs had it.
    pub runs: u32,
}

/// What became of a file.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum FileChange {
    /// Its content differs.
    Changed,
    /// Only the head has it.
    Added,
    /// Only the base has it.
    Removed,
    /// The same bytes have a new name.
    Moved,
}

impl FileChange {
    /// What became of a file that has these originals, unless they are the same.
    pub(in crate::findings) fn between(blobs: &Sides<Option<BlobRef>>) -> Option<Self> {
        match (&blobs.base, &blobs.head) {
            (None, None) => None,
            (None, Some(_)) => Some(Self::Added),
            (Some(_), None) => Some(Self::Removed),
            (Some(base), Some(head)) if base.content_hash == head.content_hash => None,
            (Some(_), Some(_)) => Some(Self::Changed),
        }
    }
}

/// Why one side lacks a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Reason {
    /// Its test is gone.
    TestRemoved,
    /// Its test was skipped.
    TestSkipped,
    /// Its test failed first, or did not run.
    NotReached,
    /// It was kept out of the run.
    Withheld,
}

/// Names an original.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BlobRef {
    /// Its id within its source.
    pub blob_id: String,
    /// Its length.
    pub bytes: u64,
    /// The hash of its bytes.
    pub content_hash: Digest,
    /// Its media type.
    pub content_type: String,
    /// The publication or knowledge revision that has it.
    pub source_id: Id,
}

impl BlobRef {
    pub(in crate::findings) fn new(source_id: Id, original: &Original) -> Self {
        Self {
            blob_id: original.blob_id.clone(),
            bytes: original.bytes,
            content_hash: original.content_hash,
            content_type: original.content_type.clone(),
            source_id,
        }
    }
}

/// The PNG files that show how an image changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Pictures {
    /// The change, before and after.
    pub crop: Digest,
    /// The whole head, with what changed marked.
    pub diff: Digest,
}

/// How a text changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TextChange {
    /// How many lines were added.
    pub added: u64,
    /// Whether nothing changed but its encoding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub encoding_only: bool,
    /// Whether nothing changed but how its lines end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub line_endings_only: bool,
    /// An excerpt of its unified diff, with a `…` for each cut.
    pub preview: String,
    /// How many lines were removed.
    pub removed: u64,
}

/// Why an image has no pixels to compare.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Uncompared {
    /// The code of its gap.
    pub code: String,
    /// What is wrong with it.
    pub reason: String,
    /// Whose image it is.
    pub side: Side,
}

/// A file with other bytes and the same content: another encoding, or changes that masks and rules hide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Equivalent {
    /// The key that its finding would have.
    pub key: String,
    /// How many differing pixels each of the selection's masks hid in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masked_pixels: Vec<u64>,
    /// The attachment's name, or the file's path.
    pub name: String,
}

/// What a mask did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MaskUse {
    /// How many differing pixels it hid.
    pub hidden_pixels: u64,
    /// How many images its pattern matched.
    pub images: u64,
    /// The mask, as `GLOB:X,Y,W,H`.
    pub mask: String,
}

/// A knowledge page that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PageFinding {
    /// The base's page.
    pub base: Option<BlobRef>,
    /// What changed.
    pub change: FileChange,
    /// The head's page.
    pub head: Option<BlobRef>,
    /// Names it in every review.
    pub key: String,
    /// Its path.
    pub path: String,
    /// How its text changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<TextChange>,
}
