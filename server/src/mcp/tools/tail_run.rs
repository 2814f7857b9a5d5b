//! `tail_run`.

use exhibit_capture::{Role, Status};
use exhibit_cas::{ErrorCode, Id};
use exhibit_service::operations::{GetRun, OpenOriginal};
use exhibit_service::{Failure, Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::run_views::original_ref;
use crate::mcp::brief::json_bytes;
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};

const PAGE_BYTES: usize = 8000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct TailRun {
    /// A run.
    run_id: String,
    /// `stdout` by default.
    stream: Option<Stream>,
    /// In bytes. Below 0, from the end.
    offset: Option<i64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Stream {
    Stdout,
    Stderr,
}

#[derive(Serialize)]
struct Tail {
    run_id: Id,
    status: Status,
    offset: u64,
    text: String,
    /// Null once all is given.
    next_offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

impl Tool for TailRun {
    const NAME: &str = "tail_run";
    const ABOUT: &str = "A run's output from an offset.";

    fn offers() -> Offers {
        Offers::One(OpenOriginal::ACCESS)
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let opened = session.call(GetRun { id: self.run_id })?;
        let run = opened.publication.manifest();
        let mut tail = Tail {
            run_id: run.id,
            status: run.status,
            offset: 0,
            text: String::new(),
            next_offset: None,
            note: None,
        };
        let name: &str = self.stream.unwrap_or(Stream::Stdout).into();
        let Some(log) = run
            .originals
            .iter()
            .find(|log| log.role == Role::Log && log.path == name)
        else {
            if run.status == Status::Running {
                tail.next_offset = Some(0);
                tail.note = Some("output is given once it is hashed, when the run ends");
            } else {
                tail.note =
                    Some("the run has no such output; `get_run_evidence` lists what it has");
            }
            return Ok(Reply::new(tail));
        };

        tail.offset = match self.offset.unwrap_or(0) {
            back @ ..0 => log.bytes.saturating_sub(back.unsigned_abs()),
            forward => forward.unsigned_abs(),
        };
        if tail.offset > log.bytes {
            let message = format!("`offset` is past the end, which is at {}", log.bytes);
            return Err(Failure::new(ErrorCode::InvalidOffset, message));
        }
        let original = original_ref(run, log);
        let object = session
            .call(OpenOriginal {
                original,
                max_bytes: None,
            })?
            .object;
        let bytes = object.read_at(tail.offset, PAGE_BYTES + 1)?;
        let taken = fitting_start(&bytes);
        let end = tail.offset + taken.len() as u64;
        tail.text = String::from_utf8_lossy(taken).into_owned();
        tail.next_offset = (end < log.bytes).then_some(end);
        Ok(Reply::untrusted(tail))
    }
}

/// As much of `bytes` as fits a result once it is escaped, ending between two characters.
fn fitting_start(bytes: &[u8]) -> &[u8] {
    let mut length = bytes.len().min(PAGE_BYTES);
    while json_bytes(&String::from_utf8_lossy(&bytes[..length])) > PAGE_BYTES + PAGE_BYTES / 8 {
        length = length * 3 / 4;
    }
    let is_inside_character = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xC0 == 0x80);
    let boundary = (length.saturating_sub(3)..=length)
        .rev()
        .find(|at| !is_inside_character(at));
    &bytes[..boundary.unwrap_or(length)]
}
