//! What stays out of a run. A check's declared secrets stay out however its files are recorded.

use exhibit_capture::Project;
use schemars::JsonSchema;

use crate::failure::Result;

#[derive(Clone, Debug, Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Secrets {
    /// The environment variables whose values are replaced before anything is stored.
    pub redact_env: Vec<String>,
    /// Patterns for the files and attachments to leave out.
    pub withhold: Vec<String>,
}

impl Secrets {
    /// Adds what the project's `exhibit.toml` declares for `check`.
    pub(crate) fn add_declared(&mut self, project: &Project, check: &str) -> Result<()> {
        if let Some(declared) = project.config()?.checks.remove(check) {
            add_new(&mut self.redact_env, declared.redact_env);
            add_new(&mut self.withhold, declared.withhold);
        }
        Ok(())
    }
}

fn add_new(known: &mut Vec<String>, more: Vec<String>) {
    for entry in more {
        if !known.contains(&entry) {
            known.push(entry);
        }
    }
}
