//! Failures as callers see them: a stable code, a message, the next step, and an exit code.

use serde_json::{Value, json};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// The exit codes, which are public API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    /// A verification or a gate said no.
    Denied = 1,
    /// Wrong usage, or refused input.
    Refused = 2,
    /// The store or a remote failed.
    Broken = 3,
}

use Exit::{Broken, Denied, Refused};

/// Every code, with its exit code and its hint. The manual's list is made from this one.
pub(crate) const CODES: &[(&str, Exit, &str)] = &[
    (
        "verification_failed",
        Denied,
        "do not trust it; export it again from its review",
    ),
    (
        "gate_closed",
        Denied,
        "read the findings with `exhibit show`, or in the bundle's comment",
    ),
    (
        "checks_failed",
        Denied,
        "see why with `exhibit show` and the run's id",
    ),
    (
        "damage_found",
        Denied,
        "record the files again to repair them, or drop their records with `exhibit store forget`",
    ),
    (
        "invalid_argument",
        Refused,
        "correct the argument; `--help` or the tool's schema describes each one",
    ),
    (
        "invalid_path",
        Refused,
        "check the path, and that you may read it",
    ),
    (
        "invalid_report",
        Refused,
        "check the runner's reporter, or record the file's directory to keep it with a gap",
    ),
    (
        "outside_root",
        Refused,
        "give a `--root` that holds every path; over MCP, stay inside the project",
    ),
    (
        "not_found",
        Refused,
        "check the spelling; `exhibit runs`, `reviews` and `ls` list what there is",
    ),
    ("ambiguous_id", Refused, "give more of the id"),
    (
        "conflict",
        Refused,
        "an id names one request for good, so use a new id for other content",
    ),
    (
        "output_exists",
        Refused,
        "choose a path that does not exist yet; nothing is ever overwritten",
    ),
    (
        "limit_exceeded",
        Refused,
        "split the input; the manual's page on limits has each one",
    ),
    (
        "invalid_offset",
        Refused,
        "start at 0, and follow `nextOffset`",
    ),
    (
        "invalid_selection",
        Refused,
        "build the selection from each publication's descriptor, or let `compare` write it",
    ),
    (
        "invalid_document",
        Refused,
        "have its author share it again",
    ),
    ("invalid_pack", Refused, "fetch or write the pack again"),
    (
        "invalid_key",
        Refused,
        "make a key pair with `exhibit key new FILE`; sign with `FILE`, and verify with `FILE.pub`",
    ),
    (
        "invalid_config",
        Refused,
        "fix those lines of `exhibit.toml`",
    ),
    (
        "nonterminal",
        Refused,
        "wait for the run to end, or cancel it",
    ),
    (
        "source_changed",
        Refused,
        "call `review_source` again, and pass its `expected` back unchanged",
    ),
    (
        "manifest_mismatch",
        Refused,
        "pass the `manifest_hash` that `prepare_review` returned",
    ),
    (
        "selection_mismatch",
        Refused,
        "pass the `selectionHash` that `compare`, `publish` or `list` returned",
    ),
    (
        "stale_review",
        Refused,
        "record the present head, and compare again",
    ),
    (
        "withheld",
        Refused,
        "it was never stored, so it cannot be read",
    ),
    (
        "no_runs",
        Refused,
        "record a run at that commit, name a dirty run by its id, or let `exhibit review` run the checks",
    ),
    ("no_checks", Refused, "write one with `exhibit init`"),
    ("unknown_check", Refused, "name a check of `exhibit.toml`"),
    (
        "plan_changed",
        Refused,
        "plan again, and apply the new fingerprint",
    ),
    (
        "no_base",
        Refused,
        "name the base, as in `exhibit review origin/main`",
    ),
    (
        "shallow_clone",
        Refused,
        "run `git fetch --unshallow`, or check out with `fetch-depth: 0`",
    ),
    (
        "same_commit",
        Refused,
        "switch to your branch, or name an earlier base, as in `exhibit review HEAD~1`",
    ),
    (
        "cancelled",
        Refused,
        "run it again; checks that passed are reused",
    ),
    (
        "git_failed",
        Refused,
        "check that `git` is installed, and works in this directory",
    ),
    (
        "no_remote",
        Refused,
        "set `EXHIBIT_REMOTE` or `--remote` to `s3://bucket/prefix` or a directory",
    ),
    (
        "invalid_remote",
        Refused,
        "name the remote as `s3://bucket/prefix` or a directory, and check the `AWS_*` variables",
    ),
    (
        "include_artifacts_required",
        Refused,
        "call again with `include_artifacts: true`",
    ),
    (
        "too_large",
        Refused,
        "page it with the `file` action of `review_changes`, or with `exhibit page`",
    ),
    (
        "not_allowed",
        Refused,
        "a person must start the server with `--profile author`, and with `--allow-exec` to run checks",
    ),
    (
        "missing",
        Broken,
        "record the file again, or pull or unpack it from where it still is",
    ),
    (
        "corrupt",
        Broken,
        "`exhibit store check` lists all damage; record a file again to repair it, or delete a remote's file and push again",
    ),
    (
        "store_full",
        Broken,
        "free room with `exhibit store forget --older-than 30d` and `exhibit store gc`, or raise `EXHIBIT_STORE_BYTES`",
    ),
    (
        "store_busy",
        Broken,
        "try again when the other process is done",
    ),
    (
        "store_damaged",
        Broken,
        "restore the store from a backup, or move it aside to start a new one",
    ),
    ("newer_format", Broken, "upgrade `exhibit`"),
    (
        "not_a_store",
        Broken,
        "point `--store` or `EXHIBIT_STORE` at a store, or at a new or empty directory",
    ),
    (
        "read_only",
        Broken,
        "make it writable, or choose another place",
    ),
    (
        "disk_full",
        Broken,
        "free some space and run the command again; nothing was lost",
    ),
    (
        "io_error",
        Broken,
        "check the path and its permissions, and run the command again",
    ),
    (
        "remote_credentials",
        Broken,
        "set `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or `EXHIBIT_INSTANCE_CREDENTIALS=1` to use this machine's role",
    ),
    (
        "remote_denied",
        Broken,
        "check the credentials, and what they may do in the bucket",
    ),
    (
        "remote_unreachable",
        Broken,
        "check the endpoint and the network, and run the command again; that is always safe",
    ),
    (
        "internal",
        Broken,
        "this is a bug in `exhibit`; please report it",
    ),
];

#[derive(Debug)]
pub(crate) struct Failure {
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        debug_assert!(
            CODES.iter().any(|(known, ..)| *known == code),
            "`{code}` has no hint"
        );
        Self {
            code,
            message: message.into(),
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new("invalid_argument", message)
    }

    fn entry(&self) -> &(&str, Exit, &str) {
        CODES
            .iter()
            .find(|(code, ..)| *code == self.code)
            .unwrap_or(&CODES[CODES.len() - 1])
    }

    pub(crate) fn exit(&self) -> Exit {
        self.entry().1
    }

    pub(crate) fn hint(&self) -> &str {
        self.entry().2
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({"ok": false, "code": self.code, "message": exhibit_evidence::text::clip(&self.message, 4000), "hint": self.hint()})
    }
}

macro_rules! from_coded {
    ($($error:ty),+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(error.code(), error.to_string())
            }
        }
    )+};
}

from_coded!(
    exhibit_cas::Error,
    exhibit_capture::Error,
    exhibit_review::Error,
    exhibit_export::Error
);
