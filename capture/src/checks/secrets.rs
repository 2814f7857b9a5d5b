//! The secrets that checks declare, which stay out of all that is recorded or written in their project.

use super::Config;
use crate::privacy::{MIN_SECRET_BYTES, Redactor, Secret};
use crate::{Environment, Error, Options, Original, Privacy, Result, pattern};

/// The values that a request and a project's checks keep out.
#[doc(hidden)]
pub struct Secrets {
    redactor: Redactor,
    environment: Environment,
}

impl Secrets {
    /// Those of the `named` variables, and of all that `config` declares.
    pub(crate) fn new(
        named: &[String],
        config: &Config,
        environment: &Environment,
    ) -> Result<Self> {
        let value_of = |variable: &String| {
            let value = environment.raw_variable(variable).unwrap_or_default();
            Secret {
                variable: variable.clone(),
                value: value.to_string_lossy().into_owned(),
            }
        };
        let mut secrets: Vec<Secret> = named.iter().map(value_of).collect();
        for variable in config.checks.values().flat_map(|check| &check.redact_env) {
            let secret = value_of(variable);
            // A shorter one stops its own check, and must stop nothing else.
            if secret.value.trim().len() >= MIN_SECRET_BYTES {
                secrets.push(secret);
            }
        }
        Ok(Self {
            redactor: Redactor::new(secrets)?,
            environment: environment.clone(),
        })
    }

    pub fn redact(&self, text: &mut String) {
        self.redactor.redact_text(text);
    }

    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.redactor.finds(bytes)
    }

    /// In words, what a recorded run may have that `redact_env` and `withhold` would have kept out.
    pub fn exposure(
        &self,
        redact_env: &[String],
        withhold: &[String],
        privacy: &Privacy,
        originals: &[Original],
    ) -> Result<Option<String>> {
        for variable in redact_env {
            let mut redacted = privacy.redacted.iter();
            let is_redacted = redacted.any(|known| known.variable == *variable);
            if !is_redacted && self.environment.variable(variable).is_some() {
                return Ok(Some(format!("was recorded without redacting `{variable}`")));
            }
        }
        let patterns = pattern::for_names(withhold).map_err(Error::Invalid)?;
        for original in originals {
            let name = original.name.as_ref().unwrap_or(&original.path);
            if patterns.is_match(name) || patterns.is_match(&original.path) {
                return Ok(Some(format!("already holds `{name}`")));
            }
        }
        Ok(None)
    }
}

impl Options {
    /// Adds the secrets and patterns that `config` declares for its check, which stay out however it is recorded.
    #[doc(hidden)]
    pub fn add_declared_secrets(&mut self, config: &Config) {
        let name = self.check.as_deref().unwrap_or(Self::DEFAULT_CHECK);
        let Some(check) = config.checks.get(name) else {
            return;
        };
        for (ours, declared) in [
            (&mut self.redact_env, &check.redact_env),
            (&mut self.withhold, &check.withhold),
        ] {
            for entry in declared {
                if !ours.contains(entry) {
                    ours.push(entry.clone());
                }
            }
        }
    }
}
