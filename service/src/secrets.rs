//! What stays out of a run, beyond what `exhibit.toml` declares for its check.

use schemars::JsonSchema;

#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Secrets {
    /// The environment variables whose values are replaced before anything is stored.
    pub redact_env: Vec<String>,
    /// Patterns for the files and attachments to leave out.
    pub withhold: Vec<String>,
}
