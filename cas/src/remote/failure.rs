//! Reading what a failed request means. `object_store` gives some of that only as text.

use std::error::Error as StdError;

use object_store::Error as RequestError;

use crate::Error;

/// A server's reply can be a whole page, and a message repeats only this much of it.
const MAX_REASON_CHARS: usize = 600;

/// Listings report a refusal as a generic error, so the status has to be read from the text.
const REFUSALS: [&str; 3] = ["403 Forbidden", "401 Unauthorized", "Permission denied"];

/// Whether the file is not there, as opposed to its whole bucket.
pub(super) fn is_absent_file(error: &RequestError) -> bool {
    matches!(error, RequestError::NotFound { .. }) && !error.to_string().contains("NoSuchBucket")
}

/// Whether the status was 416, for a range that the file does not have.
pub(super) fn is_unsatisfiable_range(error: &Error) -> bool {
    error.to_string().contains("416 ")
}

/// Tells a refusal by `remote` from a failure to reach it.
pub(super) fn explain(remote: &str, error: &RequestError) -> Error {
    let description = describe(error);
    let has_refusal_type = matches!(
        error,
        RequestError::PermissionDenied { .. } | RequestError::Unauthenticated { .. }
    );
    let has_refusal_text = REFUSALS.iter().any(|status| description.contains(status));

    let remote = remote.to_owned();
    let reason = one_short_line(&description);
    if has_refusal_type || has_refusal_text {
        Error::RemoteDenied { remote, reason }
    } else {
        Error::RemoteUnreachable { remote, reason }
    }
}

/// The error's message, with its innermost cause unless it says that already.
fn describe(error: &dyn StdError) -> String {
    let mut innermost = error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }
    let message = error.to_string();
    let cause = innermost.to_string();
    if message.contains(&cause) {
        message
    } else {
        format!("{message}: {cause}")
    }
}

fn one_short_line(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").chars().take(MAX_REASON_CHARS).collect()
}
