//! The document that names a base and a head by hash.

use exhibit_capture::{Comparison, Mask, NamePattern, Quarantine, Rule, Tolerance};
use exhibit_cas::{Digest, Id, Timestamp, canonical};
use exhibit_evidence::{NameError, text, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::publication::{CheckDescriptor, Revision, Trust};
use crate::sides::{Side, Sides};
use crate::{Error, Result};

pub(crate) const VERSION: u64 = 2;
const MAX_BYTES: usize = 16 << 20;

/// What a review is of.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Selection {
    /// Always 2.
    #[schemars(range(min = 2, max = 2))]
    pub format_version: u64,
    pub(crate) kind: Kind,
    /// Who vouches for the app, the repository and the revisions.
    pub app_context_trust: Trust,
    /// The review's id.
    pub id: Id,
    /// The team that it is published for.
    pub team_id: String,
    /// What its author calls it.
    pub title: String,
    /// The app's name.
    pub app: String,
    /// Its repository.
    pub repository: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// What it covers.
    pub scope: Scope,
    /// What its author says of the change.
    pub authored: Authored,
    /// The side before the change.
    pub base: SelectionSide,
    /// The side after it.
    pub head: SelectionSide,
    /// The publications of both sides.
    pub runs: Vec<RunRef>,
    /// The publications that stand for neither side.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplements: Vec<Supplement>,
    /// Each side's knowledge revision.
    #[serde(default)]
    pub knowledge: Sides<Option<KnowledgeRef>>,
    /// The visuals to show, in order. By default the findings decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub media: Option<Vec<Media>>,
    /// How originals are compared.
    #[serde(default, skip_serializing_if = "is_default")]
    pub compare: CompareSettings,
    /// Checks that are a gap on a side that lacks them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub expected_checks: Vec<String>,
    /// What the head's `exhibit.toml` lets through that the base's did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub config_changes: Vec<ConfigChange>,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) enum Kind {
    #[serde(rename = "change_review")]
    ChangeReview,
}

/// What a review covers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Scope {
    /// What is in it.
    pub label: String,
    /// What is not.
    pub exclusions: Vec<String>,
}

/// An author's own words, in Markdown.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Authored {
    /// What the change is for.
    pub intent: String,
    /// What it does.
    pub summary: String,
}

/// What one side is declared to be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SelectionSide {
    /// The revision that each of its publications declares.
    pub revision: Revision,
    /// Each publication's `descriptor.check`, unchanged.
    pub checks: Vec<CheckDescriptor>,
}

/// Names a publication.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct RunRef {
    /// Its side.
    pub side: Side,
    /// Its check's key.
    pub key: String,
    /// Its id.
    pub id: Id,
    /// The hash of its manifest.
    pub manifest_hash: Digest,
}

/// Names a publication that says more of the change than the two sides' own do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Supplement {
    /// What it is.
    pub kind: SupplementKind,
    /// Whose tests it ran, whose snapshots it has, or whose run it repeats.
    pub side: Side,
    /// Its id.
    pub id: Id,
    /// The hash of its manifest.
    pub manifest_hash: Digest,
}

/// What a [`Supplement`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SupplementKind {
    /// A run of one side's tests on the other side's code.
    CrossRun,
    /// One side's snapshot files that differ, as Git has them.
    Snapshots,
    /// Another run of one side, with the same inputs.
    Repeat,
}

/// Names a knowledge revision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct KnowledgeRef {
    /// Its id.
    pub id: Id,
    /// The hash of its manifest.
    pub manifest_hash: Digest,
}

/// A visual to show.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Media {
    /// The key of an image's finding.
    pub key: String,
    /// What to say of it.
    #[serde(default)]
    pub caption: String,
}

/// How originals are compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct CompareSettings {
    /// The edition of the findings. Without it, a store takes its newest, and keeps that.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub method: Option<u64>,
    /// Rectangles of images to overlook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub masks: Vec<Mask>,
    /// From 0 to 1: how far colours may differ. Without it, images are compared exactly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// Text to overlook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// How much metrics may change. The first whose pattern matches holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Tolerance>,
    /// The object that maps the base's line numbers to the head's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_map: Option<Digest>,
    /// The object that lists the paths that differ between the two commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Digest>,
    /// The object that says what comparing showed of each file with other bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contents: Option<Digest>,
    /// The checks whose changed tests ought to have been cross-run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub crossed_checks: Vec<String>,
    /// Patterns for the test files, whose own coverage does not count.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// The checks in which repeats of one name are attempts at one test.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retried_checks: Vec<String>,
    /// Whether each side is one file, so that the two are paired whatever their names.
    #[serde(skip_serializing_if = "is_default")]
    pub single_file: bool,
    /// The object that has the window of the base's history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Digest>,
    /// Whether the base's `exhibit.toml` lets a known flake pass the gate `new-failures`.
    #[serde(skip_serializing_if = "is_default")]
    pub excuse_flaky: bool,
    /// The quarantines of the base's `exhibit.toml`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quarantine: Vec<Quarantined>,
    /// The true base, if it had no runs and an ancestor's stand in for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
    /// The flows that the head ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flows: Vec<FlowUse>,
    /// A sentence on each flow that did not run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flows_left_out: Vec<String>,
}

/// The version of a flow that a check ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FlowUse {
    /// Its check.
    pub check: String,
    /// Its id.
    pub id: Id,
    /// Its name.
    pub name: String,
    /// Its keys and files, as TOML.
    pub source: String,
    /// Null for a source that was edited by hand in the repository.
    pub version: Option<u64>,
}

/// Tests whose failures fail no gate for a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Quarantined {
    /// Why they are set aside.
    pub reason: String,
    /// A pattern for a test's title or its full name.
    pub test: String,
    /// The first day, in UTC, on which they count again.
    #[schemars(extend("format" = "date"))]
    pub until: String,
}

impl From<Quarantine> for Quarantined {
    fn from(declared: Quarantine) -> Self {
        Self {
            reason: declared.reason,
            test: declared.test,
            until: declared.until,
        }
    }
}

/// A base that had no runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fallback {
    /// Its commit.
    pub base: String,
    /// How many commits before it the runs were made.
    pub commits: u32,
    /// How many files differ between the two.
    pub files: u64,
    /// The first few of those.
    pub paths: Vec<String>,
}

/// A difference between the two sides' `exhibit.toml` that a reviewer should know of.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ConfigChange {
    /// What happened.
    pub change: ConfigChangeKind,
    /// To which check, mask, rule, threshold or key.
    pub subject: String,
}

/// What happened in `exhibit.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum ConfigChangeKind {
    CheckDropped,
    CheckChanged,
    MaskAdded,
    RuleAdded,
    ThresholdRaised,
    SourceChanged,
    QuarantineAdded,
    FlakesExcused,
    TolerancesChanged,
}

/// A selection as it was read.
pub(crate) struct ParsedSelection {
    pub selection: Selection,
    /// Its RFC 8785 text: exactly what was given, with no defaults added.
    pub text: Vec<u8>,
}

impl Selection {
    pub(crate) fn parse(bytes: &[u8]) -> Result<ParsedSelection> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::Store(exhibit_cas::Error::Limit {
                name: "selection_bytes",
                limit: MAX_BYTES as u64,
            }));
        }
        let decoded = text::decode(bytes);
        let given: serde_json::Value =
            canonical::from_slice(decoded.as_bytes()).map_err(Error::InvalidSelection)?;
        let version = given.get("formatVersion");
        if !version.is_some_and(|version| *version == VERSION) {
            return Err(Error::InvalidSelection(format!(
                "`formatVersion` must be {VERSION}"
            )));
        }
        let selection: Self =
            canonical::from_slice(decoded.as_bytes()).map_err(Error::InvalidSelection)?;
        selection.compare.validate()?;
        Ok(ParsedSelection {
            selection,
            text: canonical::to_vec(&given),
        })
    }

    /// The id and the manifest's hash of each publication that it names: its runs, and then its supplements.
    #[doc(hidden)]
    pub fn named_publications(&self) -> Vec<(Id, Digest)> {
        let runs = self.runs.iter().map(|run| (run.id, run.manifest_hash));
        let supplements = self
            .supplements
            .iter()
            .map(|named| (named.id, named.manifest_hash));
        runs.chain(supplements).collect()
    }

    /// What `side` is declared to be.
    pub fn side(&self, side: Side) -> &SelectionSide {
        match side {
            Side::Base => &self.base,
            Side::Head => &self.head,
        }
    }
}

impl CompareSettings {
    /// The objects that they name, each after its name in a bundle.
    #[doc(hidden)]
    pub fn documents(&self) -> Vec<(&'static str, Digest)> {
        let named = [
            ("line-map.json", self.line_map),
            ("source.json", self.source),
            ("contents.json", self.contents),
            ("history.json", self.history),
        ];
        named
            .into_iter()
            .filter_map(|(name, digest)| Some((name, digest?)))
            .collect()
    }
    /// Holds them to the rules that `exhibit.toml` has for the same settings.
    fn validate(&self) -> Result<()> {
        if let Err(error) = NamePattern::any_of(&self.tests) {
            return Err(Error::InvalidSelection(format!("`compare.tests`: {error}")));
        }
        for entry in &self.quarantine {
            if let Err(error) = entry.test.parse::<NamePattern>() {
                return Err(Error::InvalidSelection(format!(
                    "`compare.quarantine`: {error}"
                )));
            }
        }
        let mut comparison = Comparison::default();
        comparison.masks = self.masks.clone();
        comparison.rules = self.rules.clone();
        comparison.threshold = self.threshold;
        comparison.metrics = self.metrics.clone();
        comparison
            .validate()
            .map_err(|reason| Error::InvalidSelection(format!("`compare`: {reason}")))
    }
}
