//! What a run produced, as manifests hold it.
//!
//! Fields are declared in the order that RFC 8785 sorts their JSON names, so that a large manifest is
//! canonical as it is written. See `exhibit_cas::canonical::to_vec_presorted`.

use exhibit_cas::Digest;
use exhibit_evidence::{
    Case, Counts, FileCoverage, Gap, Kind, Lint, MaskMatch, Metric, ReportSource, Role,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Everything that a run has to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Its tests, in the order of their reports.
    pub cases: Vec<Case>,
    /// Its cases, counted.
    pub counts: Counts,
    /// Line coverage, merged over its coverage reports.
    pub coverage: Vec<FileCoverage>,
    /// What its linters exit with for its lints, other than 1.
    #[serde(skip)]
    pub(crate) exit_codes_of_lints: Vec<i32>,
    /// What is missing or incomplete.
    pub gaps: Vec<Gap>,
    /// The linters that ran, whether or not they complained.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub linters: Vec<String>,
    /// What they complained of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lints: Vec<Lint>,
    /// If it timed anything, a hash that tells its machine from others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// What it measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
    /// Its files and attachments.
    pub originals: Vec<Original>,
    /// What was kept out.
    pub privacy: Privacy,
    /// The reports that its cases came from.
    pub reports: Vec<ReportSource>,
}

/// A file that a run produced, kept byte for byte.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Original {
    /// Which earlier attempt of its case made it, counting from 1. Absent for the last attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// Names it within its run.
    pub blob_id: String,
    /// Its length.
    pub bytes: u64,
    /// The position in `cases` of the case that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<usize>,
    /// The hash of its bytes.
    pub content_hash: Digest,
    /// Its media type.
    pub content_type: String,
    /// What its producer saw of the elements that it masked, if it recorded that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mask_matches: Option<Vec<MaskMatch>>,
    /// What its case calls it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its path under the run's root. One that lay inside a report has that report's path, `#`, and
    /// its case and name.
    pub path: String,
    /// What it is to the run.
    pub role: Role,
}

impl Original {
    /// How it is compared and paged.
    pub fn kind(&self) -> Kind {
        Kind::of(&self.content_type)
    }
}

/// What was kept out of a run. It never holds a secret's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Privacy {
    /// The variables whose values were replaced.
    pub redacted: Vec<Redaction>,
    /// The files and attachments that were not stored.
    pub withheld: Vec<Withheld>,
}

/// What became of one secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Redaction {
    /// How often its value was replaced.
    pub replacements: u64,
    /// Whether the variable had a value at all.
    pub set: bool,
    /// The variable's name.
    pub variable: String,
}

/// A file or attachment that was not stored. Its fields are those of an [`Original`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are documented on `Original`")]
pub struct Withheld {
    pub blob_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub path: String,
    /// Why it was not stored.
    pub reason: WithheldReason,
    pub role: Role,
}

/// Why something was not stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WithheldReason {
    /// A pattern asked for that.
    Pattern,
    /// It holds a secret that cannot be cut out of it, or could not be searched for one.
    Secret,
}
