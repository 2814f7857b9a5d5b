//! What stays out of a run. A check's declared secrets stay out however its files are recorded.

use exhibit_capture::Check;
use schemars::JsonSchema;

#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Secrets {
    /// The environment variables whose values are replaced before anything is stored.
    pub redact_env: Vec<String>,
    /// Patterns for the files and attachments to leave out.
    pub withhold: Vec<String>,
}

impl Secrets {
    /// Adds what `exhibit.toml` declares for a check.
    pub(crate) fn add_declared(&mut self, check: &Check) {
        add_new(&mut self.redact_env, &check.redact_env);
        add_new(&mut self.withhold, &check.withhold);
    }
}

fn add_new(known: &mut Vec<String>, more: &[String]) {
    for entry in more {
        if !known.contains(entry) {
            known.push(entry.clone());
        }
    }
}
