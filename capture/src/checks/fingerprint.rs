//! The digest under which a check's run is reused.
//!
//! Stores hold these digests, so the hashed form is frozen, and shares no `Serialize` with the
//! public [`Check`]. A later field must be left out at its default, with `skip_serializing_if`, or
//! every fingerprint would change and no stored run would be reused.

use std::collections::BTreeMap;

use exhibit_cas::{Digest, canonical};
use serde::Serialize;

use super::{Check, CommandLine};
use crate::Repeats;

/// All that a check's result depends on.
pub(super) struct FingerprintParts<'a> {
    pub project_key: &'a str,
    pub name: &'a str,
    pub check: &'a Check,
    /// The digest of its input files.
    pub inputs: Digest,
    /// The fingerprints of the checks that it needs, in the plan's order.
    pub needs: Vec<Digest>,
    /// The id of its newest taint.
    pub taint: Option<&'a str>,
}

impl FingerprintParts<'_> {
    /// Hashes an array of the parts, in this order.
    pub(super) fn digest(&self) -> Digest {
        canonical::digest(&(
            self.project_key,
            self.name,
            HashedCheck::of(self.check),
            self.inputs,
            &self.needs,
            self.taint,
        ))
    }
}

/// The fields of the first release are hashed even at their defaults. Any that is added must not be.
#[derive(Serialize)]
struct HashedCheck<'a> {
    collect: &'a [String],
    command: Option<HashedCommand<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    copy: &'a [String],
    directory: Option<&'a str>,
    env: &'a BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Digest>,
    inputs: &'a [String],
    needs: &'a [String],
    redact_env: &'a [String],
    #[serde(skip_serializing_if = "Repeats::is_separate")]
    repeats: Repeats,
    setup: Option<HashedCommand<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    sizes: &'a [String],
    timeout: Option<&'a str>,
    withhold: &'a [String],
}

impl<'a> HashedCheck<'a> {
    fn of(check: &'a Check) -> Self {
        // Every field is named, so that a new one does not compile until it is placed.
        let Check {
            command,
            directory,
            collect,
            inputs,
            sizes,
            needs,
            timeout,
            setup,
            copy,
            env,
            redact_env,
            withhold,
            repeats,
            flow,
            // These ask for other runs, and change nothing of this one.
            cross: _,
            confirm: _,
        } = check;
        Self {
            collect,
            command: command.as_ref().map(HashedCommand::of),
            copy,
            directory: directory.as_deref(),
            files: flow.as_ref().map(|flow| flow.files_digest()),
            env,
            inputs,
            needs,
            redact_env,
            repeats: *repeats,
            setup: setup.as_ref().map(HashedCommand::of),
            sizes,
            timeout: timeout.as_deref(),
            withhold,
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum HashedCommand<'a> {
    Shell(&'a str),
    Words(&'a [String]),
}

impl<'a> HashedCommand<'a> {
    fn of(command: &'a CommandLine) -> Self {
        match command {
            CommandLine::Shell(line) => Self::Shell(line),
            CommandLine::Words(words) => Self::Words(words),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashed_form_of_a_check_is_frozen() {
        let check = Check {
            command: Some(CommandLine::Shell("make".into())),
            setup: Some(CommandLine::Words(vec!["npm".into(), "ci".into()])),
            env: BTreeMap::from([("A".into(), "1".into())]),
            ..Check::default()
        };
        let inputs = Digest::of(b"inputs");
        let need = Digest::of(b"need");
        let parts = FingerprintParts {
            project_key: "acme/shop",
            name: "unit",
            check: &check,
            inputs,
            needs: vec![need],
            taint: None,
        };
        let declaration = concat!(
            r#"{"collect":[],"command":"make","directory":null,"env":{"A":"1"},"inputs":[],"#,
            r#""needs":[],"redact_env":[],"setup":["npm","ci"],"timeout":null,"withhold":[]}"#
        );
        let hashed = format!(r#"["acme/shop","unit",{declaration},"{inputs}",["{need}"],null]"#);
        assert_eq!(parts.digest(), Digest::of(hashed.as_bytes()));
    }
}
