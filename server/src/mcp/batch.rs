//! JSON-RPC batches, which the protocol's revision 2025-03-26 requires of a server and the SDK does not take.

use std::collections::HashSet;

use rmcp::RoleServer;
use rmcp::model::{JsonRpcMessage, RequestId};
use rmcp::service::RxJsonRpcMessage;
use serde::Deserialize;
use serde_json::value::RawValue;

const INVALID_REQUEST: &str =
    r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Invalid Request"}}"#;

/// The batches that still wait for a response.
#[derive(Default)]
pub(super) struct Batches(Vec<Batch>);

#[derive(Default)]
struct Batch {
    waiting: HashSet<RequestId>,
    responses: Vec<String>,
}

/// What becomes of a line of input.
#[derive(Default)]
pub(super) struct Split {
    /// Each a line, for the SDK.
    pub messages: Vec<Vec<u8>>,
    /// Lines that can be written at once.
    pub answers: Vec<String>,
}

impl Batches {
    pub(super) fn split(&mut self, line: &[u8]) -> Split {
        let mut split = Split::default();
        match serde_json::from_slice::<Vec<&RawValue>>(line) {
            Err(_) => split.messages.push(line.to_vec()),
            Ok(members) if members.is_empty() => split.answers.push(INVALID_REQUEST.to_owned()),
            Ok(members) => split.messages = self.open(&members),
        }
        // A cancelled request gets no response, so its batch must not wait for one.
        for id in split
            .messages
            .iter()
            .filter_map(|message| cancelled_by(message))
        {
            for batch in &mut self.0 {
                batch.waiting.remove(&id);
            }
        }
        split.answers.extend(self.take_complete());
        split
    }

    fn open(&mut self, members: &[&RawValue]) -> Vec<Vec<u8>> {
        let mut batch = Batch::default();
        let mut messages = Vec::new();
        for member in members {
            match serde_json::from_str::<RxJsonRpcMessage<RoleServer>>(member.get()) {
                Ok(JsonRpcMessage::Request(request)) => {
                    batch.waiting.insert(request.id);
                }
                Ok(_) => {}
                Err(_) => {
                    batch.responses.push(INVALID_REQUEST.to_owned());
                    continue;
                }
            }
            messages.push(format!("{}\n", member.get()).into_bytes());
        }
        self.0.push(batch);
        messages
    }

    /// The lines to write for the message `json`, which answers the request `id` if it has one.
    pub(super) fn answer(&mut self, id: Option<&RequestId>, json: String) -> Vec<String> {
        for batch in &mut self.0 {
            if id.is_some_and(|id| batch.waiting.remove(id)) {
                batch.responses.push(json);
                return self.take_complete();
            }
        }
        vec![json]
    }

    fn take_complete(&mut self) -> Vec<String> {
        let complete = self.0.extract_if(.., |batch| batch.waiting.is_empty());
        let answered = complete.filter(|batch| !batch.responses.is_empty());
        answered
            .map(|batch| format!("[{}]", batch.responses.join(",")))
            .collect()
    }
}

fn cancelled_by(message: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Notification {
        method: String,
        params: Cancelled,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Cancelled {
        request_id: RequestId,
    }

    let notification: Notification = serde_json::from_slice(message).ok()?;
    (notification.method == "notifications/cancelled").then_some(notification.params.request_id)
}
