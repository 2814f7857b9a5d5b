//! What each error code means for a caller: the exit code, and the next step.

use exhibit_cas::ErrorCode;

/// The exit codes, which are public API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// A verification or a gate said no.
    Denied = 1,
    /// Wrong usage, or refused input.
    Refused = 2,
    /// The store or a remote failed.
    Broken = 3,
}

pub fn exit_for(code: ErrorCode) -> Exit {
    match code {
        ErrorCode::VerificationFailed
        | ErrorCode::GateClosed
        | ErrorCode::ChecksFailed
        | ErrorCode::DamageFound => Exit::Denied,
        ErrorCode::InvalidArgument
        | ErrorCode::InvalidPath
        | ErrorCode::InvalidReport
        | ErrorCode::OutsideRoot
        | ErrorCode::NotFound
        | ErrorCode::AmbiguousId
        | ErrorCode::Conflict
        | ErrorCode::OutputExists
        | ErrorCode::LimitExceeded
        | ErrorCode::InvalidOffset
        | ErrorCode::InvalidSelection
        | ErrorCode::InvalidDocument
        | ErrorCode::InvalidPack
        | ErrorCode::InvalidKey
        | ErrorCode::InvalidConfig
        | ErrorCode::Nonterminal
        | ErrorCode::SourceChanged
        | ErrorCode::ManifestMismatch
        | ErrorCode::SelectionMismatch
        | ErrorCode::StaleReview
        | ErrorCode::Withheld
        | ErrorCode::NoRuns
        | ErrorCode::NoChecks
        | ErrorCode::UnknownCheck
        | ErrorCode::PlanChanged
        | ErrorCode::NoBase
        | ErrorCode::ShallowClone
        | ErrorCode::SameCommit
        | ErrorCode::Cancelled
        | ErrorCode::GitFailed
        | ErrorCode::NoRemote
        | ErrorCode::InvalidRemote
        | ErrorCode::IncludeArtifactsRequired
        | ErrorCode::TooLarge
        | ErrorCode::ForgeRefused
        | ErrorCode::NotAllowed => Exit::Refused,
        ErrorCode::Missing
        | ErrorCode::Corrupt
        | ErrorCode::StoreFull
        | ErrorCode::StoreBusy
        | ErrorCode::StoreDamaged
        | ErrorCode::NewerFormat
        | ErrorCode::NotAStore
        | ErrorCode::ReadOnly
        | ErrorCode::DiskFull
        | ErrorCode::IoError
        | ErrorCode::RemoteCredentials
        | ErrorCode::RemoteDenied
        | ErrorCode::RemoteUnreachable
        | ErrorCode::ForgeDenied
        | ErrorCode::ForgeUnreachable
        | ErrorCode::Internal => Exit::Broken,
    }
}

#[expect(clippy::too_many_lines, reason = "it is one table")]
pub fn hint_for(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::VerificationFailed => "do not trust it; export it again from its review",
        ErrorCode::GateClosed => {
            "read the findings with `exhibit show` and the review's id, or in the bundle's comment"
        }
        ErrorCode::ChecksFailed => "see why with `exhibit show` and the run's id",
        ErrorCode::DamageFound => {
            "record the files again to repair them, or drop their records with `exhibit store forget`"
        }
        ErrorCode::InvalidArgument => {
            "correct the argument; `--help` or the tool's schema describes each one"
        }
        ErrorCode::InvalidPath => "check the path, and that you may read it",
        ErrorCode::InvalidReport => {
            "check the runner's reporter, or record the file's directory to keep it with a gap"
        }
        ErrorCode::OutsideRoot => {
            "give a `--root` that holds every path; over MCP, stay inside the project"
        }
        ErrorCode::NotFound => {
            "check the spelling; `exhibit runs`, `reviews` and `ls` list what there is"
        }
        ErrorCode::AmbiguousId => "give more of the id",
        ErrorCode::Conflict => {
            "an id names one request for good, so use a new id for other content; if somebody else was first, start again from what they left"
        }
        ErrorCode::OutputExists => {
            "choose a path that does not exist yet; nothing is ever overwritten"
        }
        ErrorCode::LimitExceeded => "split the input; the manual's page on limits has each one",
        ErrorCode::InvalidOffset => "start at 0, and follow `nextOffset`",
        ErrorCode::InvalidSelection => {
            "build the selection from each publication's descriptor, or let `compare` write it"
        }
        ErrorCode::InvalidDocument => "have its author share it again",
        ErrorCode::InvalidPack => "fetch or write the pack again",
        ErrorCode::InvalidKey => {
            "make a key pair with `exhibit key new FILE`; sign with `FILE`, and verify with `FILE.pub`"
        }
        ErrorCode::InvalidConfig => "fix those lines of `exhibit.toml`",
        ErrorCode::Nonterminal => "wait for the run to end, or cancel it",
        ErrorCode::SourceChanged => {
            "call `review_source` again, and pass its `expected` back unchanged"
        }
        ErrorCode::ManifestMismatch => "pass the `manifest_hash` that `prepare_review` returned",
        ErrorCode::SelectionMismatch => {
            "pass the `selectionHash` that `compare`, `publish` or `list` returned"
        }
        ErrorCode::StaleReview => "record the present head, and compare again",
        ErrorCode::Withheld => "it was never stored, so it cannot be read",
        ErrorCode::NoRuns => {
            "record a run at that commit, name a dirty run by its id, try `--base-fallback 10`, or let `exhibit review` run the checks"
        }
        ErrorCode::NoChecks => "write one with `exhibit init`",
        ErrorCode::UnknownCheck => "name a check of `exhibit.toml`",
        ErrorCode::PlanChanged => "plan again, and apply the new fingerprint",
        ErrorCode::NoBase => "name the base, as in `exhibit review origin/main`",
        ErrorCode::ShallowClone => {
            "run `git fetch --unshallow`, or check out with `fetch-depth: 0`"
        }
        ErrorCode::SameCommit => {
            "switch to your branch, or name an earlier base, as in `exhibit review HEAD~1`"
        }
        ErrorCode::Cancelled => "run it again; checks that passed are reused",
        ErrorCode::GitFailed => {
            "do what Git says, and check that `git` is installed and works in this directory"
        }
        ErrorCode::NoRemote => {
            "set `EXHIBIT_REMOTE` or `--remote` to `s3://bucket/prefix`, a team server's address or a directory"
        }
        ErrorCode::InvalidRemote => {
            "name the remote as `s3://bucket/prefix`, `https://host` or a directory, and check the `AWS_*` variables"
        }
        ErrorCode::IncludeArtifactsRequired => "call again with `include_artifacts: true`",
        ErrorCode::TooLarge => {
            "page it with the `file` action of `review_changes`, or with `exhibit page`"
        }
        ErrorCode::NotAllowed => {
            "a person must start `exhibit mcp` with `--profile author`, and with `--allow-exec` to run checks; on a team server, ask its operator for the scope"
        }
        ErrorCode::Missing => "record the file again, or pull or unpack it from where it still is",
        ErrorCode::Corrupt => {
            "`exhibit store check` lists all damage; record a file again to repair it, or delete a remote's file and push again"
        }
        ErrorCode::StoreFull => {
            "free room with `exhibit store forget --older-than 30d` and `exhibit store gc`, or raise `EXHIBIT_STORE_BYTES`"
        }
        ErrorCode::StoreBusy => "try again when the other process is done",
        ErrorCode::StoreDamaged => {
            "restore the store from a backup, or move it aside to start a new one"
        }
        ErrorCode::NewerFormat => "upgrade `exhibit`",
        ErrorCode::NotAStore => {
            "point `--store` or `EXHIBIT_STORE` at a store, or at a new or empty directory"
        }
        ErrorCode::ReadOnly => "make it writable, or choose another place",
        ErrorCode::DiskFull => "free some space and run the command again; nothing was lost",
        ErrorCode::IoError => "check the path and its permissions, and run the command again",
        ErrorCode::RemoteCredentials => {
            "for a team server, set `EXHIBIT_TOKEN` or run `exhibit token set URL`; for a bucket, set `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, as `aws configure export-credentials` gives them for a profile, or `EXHIBIT_INSTANCE_CREDENTIALS=1` to use this machine's role"
        }
        ErrorCode::RemoteDenied => {
            "check the credentials, and what they may do in the bucket or on the server"
        }
        ErrorCode::RemoteUnreachable => {
            "check the endpoint and the network, and run the command again; that is always safe"
        }
        ErrorCode::ForgeDenied => {
            "set `EXHIBIT_FORGE_TOKEN` to a token that may read the pull request and comment on it"
        }
        ErrorCode::ForgeRefused => "correct what the forge names, and post again",
        ErrorCode::ForgeUnreachable => "post again later; that never makes a second comment",
        ErrorCode::Internal => "this is a bug in `exhibit`; please report it",
    }
}
