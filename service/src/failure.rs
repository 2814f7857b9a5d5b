//! Failures as callers see them: a stable code, a message and the next step.

use std::fmt;

use exhibit_cas::ErrorCode;
use exhibit_evidence::text::clip;
use serde::Serialize;

use crate::advice::hint_for;

const MAX_MESSAGE_BYTES: usize = 4000;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Failure {
    pub code: ErrorCode,
    pub message: String,
}

/// A failure as JSON.
#[derive(Serialize)]
pub struct FailureReply {
    ok: bool,
    code: &'static str,
    message: String,
    hint: &'static str,
}

impl Failure {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub fn reply(&self) -> FailureReply {
        self.reply_with(hint_for(self.code))
    }

    pub fn reply_with(&self, hint: &'static str) -> FailureReply {
        FailureReply {
            ok: false,
            code: self.code.into(),
            message: clip(&self.message, MAX_MESSAGE_BYTES).into_owned(),
            hint,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

macro_rules! from_library_errors {
    ($($error:ty),+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(error.kind(), error.to_string())
            }
        }
    )+};
}

from_library_errors!(
    exhibit_cas::Error,
    exhibit_capture::Error,
    exhibit_review::Error,
    exhibit_export::Error,
    exhibit_export::post::Error
);
