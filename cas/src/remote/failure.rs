//! What a failed request means, by the type of its cause and by S3's code.

use std::error::Error as StdError;
use std::{io, iter};

use object_store::Error as RequestError;

use super::refusal::Refusal;
use crate::Error;

/// A server's reply can be a whole page, and a message repeats only this much of it.
const MAX_REASON_CHARS: usize = 600;

const RANGE_NOT_SATISFIABLE: u16 = 416;

/// Whether the status was 416, for a range that the file does not have.
pub(super) fn is_unsatisfiable_range(error: &RequestError) -> bool {
    cause::<Refusal>(error).is_some_and(|refusal| refusal.status == RANGE_NOT_SATISFIABLE)
}

/// Tells a refusal by `remote`, and a fault in how it is named, from a failure to reach it.
pub(super) fn explain(remote: &str, error: &RequestError) -> Error {
    if let Some(Error::Cancelled) = cause(error) {
        return Error::Cancelled;
    }
    if let Some(refusal) = cause(error) {
        return explain_refusal(remote, refusal);
    }
    if let Some(cause) = cause::<io::Error>(error)
        && cause.kind() == io::ErrorKind::PermissionDenied
    {
        return explain_io(remote, cause);
    }
    Error::RemoteUnreachable {
        remote: remote.into(),
        reason: one_short_line(&describe(error)),
    }
}

pub(super) fn explain_io(remote: &str, error: &io::Error) -> Error {
    let remote = remote.to_owned();
    let reason = error.to_string();
    match error.kind() {
        io::ErrorKind::PermissionDenied => Error::RemoteDenied { remote, reason },
        _ => Error::RemoteUnreachable { remote, reason },
    }
}

fn explain_refusal(remote: &str, refusal: &Refusal) -> Error {
    let remote = remote.to_owned();
    let mut reason = one_short_line(&refusal.to_string());
    match (refusal.status, refusal.code.as_str()) {
        (_, "RequestTimeout" | "IncompleteBody" | "BadDigest") => {
            Error::RemoteUnreachable { remote, reason }
        }
        (507, _) | (_, "QuotaExceeded") => Error::DiskFull(remote.into()),
        (301 | 307, _)
        | (_, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException") => {
            let region = match &refusal.region {
                Some(region) => format!("`{}`", one_short_line(region)),
                None => "the bucket's".into(),
            };
            reason = format!("the region is wrong, so set `AWS_REGION` to {region}; {reason}");
            Error::RemoteConfig { remote, reason }
        }
        // With no body, a 400 is likeliest a token that has expired since the request before.
        (401 | 403, _) | (400, "" | "ExpiredToken" | "InvalidToken" | "TokenRefreshRequired") => {
            Error::RemoteDenied { remote, reason }
        }
        _ => Error::RemoteConfig { remote, reason },
    }
}

fn causes(error: &RequestError) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    iter::successors(error.source(), |&cause| cause.source())
}

/// The first cause of `error` that is a `T`.
fn cause<T: StdError + 'static>(error: &RequestError) -> Option<&T> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// The error's message, with its innermost cause unless it says that already.
fn describe(error: &RequestError) -> String {
    let message = error.to_string();
    match causes(error).last().map(ToString::to_string) {
        Some(cause) if !message.contains(&cause) => format!("{message}: {cause}"),
        _ => message,
    }
}

pub(super) fn one_short_line(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").chars().take(MAX_REASON_CHARS).collect()
}
