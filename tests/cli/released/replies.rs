//! Commands and tools answer as they did, and retries under released ids are still retries.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{assert_holds, kept_list, released_project, words};
use crate::sandbox::{Sandbox, text};

/// The result of one request to a new server.
fn ask(sandbox: &Sandbox, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let mut command = sandbox.command(&["mcp", "--allow-exec"]);
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();

    let mut line = String::new();
    BufReader::new(server.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    assert!(server.wait().unwrap().success());
    serde_json::from_str::<Value>(&line).unwrap()["result"].take()
}

#[test]
fn every_command_and_action_answers_as_it_did() {
    let sandbox = released_project();
    let home = sandbox.path("..").canonicalize().unwrap();
    for step in kept_list("transcript.json") {
        if let Some(script) = step["shell"].as_str() {
            sandbox.sh(script);
        }
        if step["command"].is_array() {
            let command = words(&step["command"]);
            let (exit, reply) = sandbox.attempt(&command);
            assert_eq!(exit, step["exit"], "{command:?}: {reply}");
            assert_holds(&step["reply"], &reply, &command.join(" "));
            continue;
        }

        let arguments = step["arguments"]
            .to_string()
            .replace("$HOME", home.to_str().unwrap());
        let place = format!("{} {arguments}", step["tool"]);
        let arguments: Value = serde_json::from_str(&arguments).unwrap();
        let result = ask(
            &sandbox,
            "tools/call",
            json!({"name": step["tool"], "arguments": arguments}),
        );
        let content = result["content"].as_array().unwrap();
        let reply: Value = serde_json::from_str(text(&content[0]["text"])).unwrap();
        if step["arguments"]["title"] == "Again" {
            // This follows a taint, which that release wrongly kept from reaching the base.
            assert_eq!(reply["changes"]["cases"], 15, "{reply}");
            assert_eq!(reply["changes"]["files"], step["reply"]["changes"]["files"]);
            continue;
        }
        assert_holds(&step["reply"], &reply, &place);
        assert_eq!(content.len() - 1, step["images"], "{place}");
    }
}

#[test]
fn every_tool_still_has_its_arguments_and_actions_and_requires_no_more() {
    let listed = ask(&Sandbox::new(), "tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap();
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    for released in kept_list("tools.json") {
        let name = &released["name"];
        let tool = tools.iter().find(|tool| tool["name"] == *name).unwrap();
        let before = &released["inputSchema"];
        let now = &tool["inputSchema"];

        for argument in before["properties"].as_object().unwrap().keys() {
            assert!(
                now["properties"].get(argument).is_some(),
                "{name} has lost `{argument}`"
            );
        }
        for action in items(&before["properties"]["action"]["enum"]) {
            assert!(
                items(&now["properties"]["action"]["enum"]).contains(&action),
                "{name} has lost {action}"
            );
        }
        for argument in items(&now["required"]) {
            assert!(
                items(&before["required"]).contains(&argument),
                "{name} now requires {argument}"
            );
        }
    }
}
