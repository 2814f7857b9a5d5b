//! `exhibit serve`, with personal tokens. The issuer and the bucket are in the interop tests.

mod agents;
mod limits;
mod remote;
mod table;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, text};

pub(crate) struct Server {
    pub machine: Sandbox,
    process: Child,
    pub url: String,
    client: Client,
}

pub(crate) fn http_client() -> Client {
    exhibit_cas::http::prepare_tls();
    let builder = Client::builder().no_proxy().tls_certs_only([]);
    builder
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}

impl Server {
    pub(crate) fn start(flags: &[&str]) -> Self {
        Self::start_on(Sandbox::new(), flags)
    }

    fn start_on(machine: Sandbox, flags: &[&str]) -> Self {
        let mut process = machine
            .command(&["serve", "--json", "--listen", "127.0.0.1:0"])
            .args(flags)
            .stdout(Stdio::piped())
            .stderr(File::create(machine.path("../log")).unwrap())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let listening: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(listening["ok"], true, "{listening}");
        Self {
            machine,
            process,
            url: format!("http://{}", text(&listening["listen"])),
            client: http_client(),
        }
    }

    pub(crate) fn token(&self, name: &str, scope: &str, more: &[&str]) -> String {
        let created = self
            .machine
            .ok(&[&["token", "create", name, "--scope", scope], more].concat());
        text(&created["token"]).to_owned()
    }

    /// Another machine, which has this server as its remote.
    pub(crate) fn user(&self, token: &str) -> Sandbox {
        Sandbox::new()
            .with("EXHIBIT_REMOTE", &self.url)
            .with("EXHIBIT_TOKEN", token)
    }

    fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.client
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
    }

    fn status(&self, path: &str, token: &str) -> u16 {
        self.request("GET", path)
            .bearer_auth(token)
            .send()
            .unwrap()
            .status()
            .as_u16()
    }

    fn mcp(&self, method: &str, params: &Value) -> RequestBuilder {
        self.request("POST", "/mcp")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-11-25")
            .json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    /// The HTTP status, and the tool's reply or else the refusal.
    fn attempt(&self, token: &str, tool: &str, arguments: &Value) -> (u16, Value) {
        let request = self.mcp("tools/call", &json!({"name": tool, "arguments": arguments}));
        let response = request.bearer_auth(token).send().unwrap();
        let status = response.status().as_u16();
        let body: Value = response.json().unwrap();
        match body["result"]["content"][0]["text"].as_str() {
            Some(reply) => (status, serde_json::from_str(reply).unwrap()),
            None => (status, body),
        }
    }

    fn call(&self, token: &str, tool: &str, arguments: Value) -> Value {
        let (status, reply) = self.attempt(token, tool, &arguments);
        assert!(
            status == 200 && reply["ok"] != false,
            "{arguments}: {status} {reply}"
        );
        reply
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Records two runs whose `fee.txt` differs, at made-up commits, and returns their review.
fn review_fee(user: &Sandbox, head_text: &str) -> Value {
    let mut runs = Vec::new();
    for (commit, fee) in [("a", "fee 1\n"), ("b", head_text)] {
        user.write("out/fee.txt", fee);
        user.write(
            "out/junit.xml",
            r#"<testsuite><testcase name="charges"/></testsuite>"#,
        );
        runs.push(user.record(&["out", "--check", "unit", "--commit", &commit.repeat(40)]));
    }
    let mut review = user.ok(&["compare", &runs[0], &runs[1]]);
    review["runs"] = runs.into();
    review
}
