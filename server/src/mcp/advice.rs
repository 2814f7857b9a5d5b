//! The next step after a failure, as a tool call. An agent has no shell to take the command line's advice to.

use exhibit_cas::ErrorCode;
use exhibit_service::hint_for;

pub(super) fn next_call(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::InvalidArgument => {
            "correct that and call again; `load_skill` shows the calls in use"
        }
        ErrorCode::NotFound => {
            "`list_runs`, and `review_changes` with `list` or `brief`, give the ids and keys that there are"
        }
        ErrorCode::OutsideRoot => "call again with paths inside the project",
        ErrorCode::InvalidPath => "call again with a path that exists, from the project's root",
        ErrorCode::Conflict => "an id names one request for good, so call again with a new one",
        ErrorCode::OutputExists => "call again with an `outputDirectory` that does not exist yet",
        ErrorCode::LimitExceeded => {
            "split the input; `get_guide` with the topic `limits` has each limit"
        }
        ErrorCode::InvalidSelection => {
            "`review_changes` with `compare` writes a selection for you; `load_skill` with `author` shows one"
        }
        ErrorCode::InvalidConfig => "mend `exhibit.toml`; `get_context` lists every fault in it",
        ErrorCode::Nonterminal => {
            "call `manage_execution` with `status` and `wait_seconds`, or with `cancel`"
        }
        ErrorCode::StaleReview => {
            "call `review_changes` with `review` or `compare`, for the head as it is now"
        }
        ErrorCode::NoRuns => {
            "`review_changes` with `review` runs both sides; or name runs from `list_runs` by their ids"
        }
        ErrorCode::NoChecks => {
            "declare a check in `exhibit.toml`; `get_guide` with the topic `configuration` says how"
        }
        ErrorCode::UnknownCheck => "`get_context` lists the checks",
        ErrorCode::PlanChanged => {
            "call `manage_execution` with `plan`, then `apply` with its `fingerprint` and a new `request_id`"
        }
        ErrorCode::NoBase => {
            "call `review` again with a `base`, such as `origin/main`, and a new `request_id`"
        }
        ErrorCode::SameCommit => {
            "make your change first, or give `review` an earlier `base` and a new `request_id`; \
             to run the checks as they are, call `manage_execution` with `plan` and then `apply`"
        }
        ErrorCode::Cancelled => "call again with a new `request_id`; checks that passed are reused",
        ErrorCode::TooLarge => "page it with the `file` action of `review_changes`",
        ErrorCode::Corrupt | ErrorCode::Missing => {
            "say that this evidence is lost; `manage_execution` with `taint` has its check run again"
        }
        ErrorCode::StoreFull
        | ErrorCode::StoreDamaged
        | ErrorCode::NotAStore
        | ErrorCode::NewerFormat => "no tool mends the store, so tell a person",
        ErrorCode::NoRemote
        | ErrorCode::InvalidRemote
        | ErrorCode::RemoteCredentials
        | ErrorCode::RemoteDenied => "no tool sets up the remote, so tell a person",
        ErrorCode::RemoteUnreachable | ErrorCode::IoError | ErrorCode::DiskFull => {
            "call again, which is always safe; if it lasts, tell a person"
        }
        _ => hint_for(code),
    }
}
