//! A client of the stateless revision, which sends no `initialize`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, list, text};

const MAX_REPLY_BYTES: usize = 10_000;

pub(crate) struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

/// What every request has in its `_meta`.
pub(super) fn meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

impl Client {
    pub(crate) fn start(sandbox: &Sandbox, more: &[&str]) -> Self {
        let mut server = sandbox
            .command(&["mcp"])
            .args(more)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        Self { server, replies }
    }

    pub(crate) fn send_line(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.server.stdin.as_mut().unwrap();
        stdin.write_all(line.as_ref()).unwrap();
        stdin.write_all(b"\n").unwrap();
    }

    pub(crate) fn send(&mut self, id: u32, method: &str, mut params: Value) {
        params["_meta"] = meta();
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.send_line(request.to_string());
    }

    pub(crate) fn receive(&mut self) -> Value {
        let line = self.replies.next().unwrap().unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(1, method, params);
        self.receive()["result"].take()
    }

    /// The JSON of a result, which must be small, and be an error exactly if it is a failure.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(
            result.get("structuredContent").is_some(),
            tool == "get_context",
            "{tool} {arguments}"
        );
        let reply = text(&result["content"][0]["text"]);
        assert!(
            reply.len() < MAX_REPLY_BYTES,
            "{tool} {arguments} gave {} bytes",
            reply.len()
        );

        let reply: Value = serde_json::from_str(reply).unwrap();
        assert_eq!(result["isError"] == true, reply["ok"] == false);
        reply
    }

    /// The JSON of a result, how many bytes that takes, and the result's images.
    pub(crate) fn call_for_images(
        &mut self,
        tool: &str,
        arguments: Value,
    ) -> (Value, usize, Vec<Vec<u8>>) {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(result.to_string().len() < 1_000_000, "{tool} {arguments}");
        let (first, images) = list(&result["content"]).split_first().unwrap();
        let reply = text(&first["text"]);
        let images = images
            .iter()
            .map(|image| STANDARD.decode(text(&image["data"])).unwrap());
        (
            serde_json::from_str(reply).unwrap(),
            reply.len(),
            images.collect(),
        )
    }

    /// Calls `review_changes` on `review`.
    pub(crate) fn call_on(&mut self, review: &Value, mut arguments: Value) -> Value {
        arguments["id"] = review["id"].clone();
        arguments["selectionHash"] = review["selectionHash"].clone();
        self.call("review_changes", arguments)
    }

    /// Calls `manage_execution`.
    pub(crate) fn manage(&mut self, arguments: Value) -> Value {
        self.call("manage_execution", arguments)
    }

    /// Closes the server's input, on which it must exit cleanly.
    pub(crate) fn end(mut self) {
        self.server.stdin = None;
        assert_eq!(self.server.wait().unwrap().code(), Some(0));
    }
}
