//! What holds for every tool: its schema, bad requests, calls side by side and the size of a reply.

use exhibit_cas::Store;
use serde_json::{Value, json};

use super::client::{Client, meta};
use crate::sandbox::{Sandbox, column, list, text};

fn assert_hosts_can_take(tool: &Value) {
    let name = text(&tool["name"]);
    let schema = &tool["inputSchema"];
    assert_eq!(schema["type"], "object", "{name}");
    for keyword in ["oneOf", "anyOf", "allOf"] {
        assert!(schema.get(keyword).is_none(), "{name}");
    }
    assert!(text(&tool["description"]).len() < 2000, "{name}");

    let writes = name == "review_changes" || name.starts_with("manage_");
    assert_eq!(
        tool["annotations"]["readOnlyHint"] == false,
        writes,
        "{name}"
    );
}

#[test]
fn hosts_can_take_every_tool_and_a_bad_line_ends_nothing() {
    let sandbox = Sandbox::new();
    Client::start(&sandbox, &[]).end();

    let mut client = Client::start(&sandbox, &[]);
    let discovered = client.request("server/discover", json!({}));
    assert!((200..1600).contains(&text(&discovered["instructions"]).len()));

    client.send_line("{not json");
    client.send_line(b"\xff\xfe");
    let listed = client.request("tools/list", json!({}));
    for tool in list(&listed["tools"]) {
        assert_hosts_can_take(tool);
    }

    // Each failure names what would have been right.
    let wrong_calls = [
        ("list_runs", json!({"status": "green"}), "timed_out"),
        ("list_runs", json!({"limt": 1}), "`limit`"),
        (
            "review_changes",
            json!({"action": "approve"}),
            "review_packet",
        ),
        ("get_run", json!({}), "run_id"),
    ];
    for (tool, arguments, named) in wrong_calls {
        let failure = client.call(tool, arguments);
        assert_eq!(failure["code"], "invalid_argument", "{failure}");
        assert!(text(&failure["message"]).contains(named), "{failure}");
    }

    let found = client.call("get_guide", json!({"query": "signature proves"}));
    let hit = &found["hits"][0];
    let page = client.call(
        "get_guide",
        json!({"topic": hit["topic"], "offset": hit["offset"]}),
    );
    assert!(text(&page["text"]).to_lowercase().contains("signature"));

    sandbox.write("exhibit.toml", "[checks.a]\nneeds = ['b']");
    let context = client.call("get_context", json!({}));
    assert_eq!(list(&context["errors"]).len(), 2);
    client.end();
}

#[test]
fn half_an_emoji_a_repeated_field_and_a_late_retry_are_all_answered() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "1");
    let mut client = Client::start(&sandbox, &[]);
    let record = json!({"action": "record", "paths": ["a.txt"], "request_id": "one"});
    let first = client.manage(record.clone());
    sandbox.sh("rm a.txt");
    assert_eq!(client.manage(record), first);

    // A `Value` can hold neither a lone surrogate nor a repeated field, so this is written as text.
    let selection = r#"{"formatVersion":2,"title":"\ud83d \\ud83d","title":""}"#;
    let arguments = format!(r#"{{"action":"publish","selection":{selection}}}"#);
    let meta = meta();
    let params = format!(r#"{{"name":"review_changes","arguments":{arguments},"_meta":{meta}}}"#);
    client.send_line(format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#
    ));
    let reply = client.receive().to_string();
    assert!(reply.contains("duplicate field `title`"));
    client.end();
}

#[test]
fn a_slow_call_blocks_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "1");
    let mut client = Client::start(&sandbox, &[]);
    client.call("list_runs", json!({}));

    // Recording waits for as long as a collector holds the store.
    let store = Store::open(&sandbox.path("../store")).unwrap();
    let collector = store.collector().unwrap();
    let record = json!({"action": "record", "paths": ["a.txt"]});
    client.send(
        2,
        "tools/call",
        json!({"name": "manage_execution", "arguments": record}),
    );
    assert_eq!(client.call("list_runs", json!({}))["runs"], json!([]));

    drop(collector);
    assert_eq!(client.receive()["id"], 2);
    client.end();
}

/// Writes a run of 25 cases that has `long` wherever it can. Each case attaches one file that
/// differs between the sides, and one that is missing.
fn write_wordy_run(sandbox: &Sandbox, side: &str, status: &str, long: &str) {
    let mut body = json!({});
    for n in 0..9 {
        body[format!("{n}{long}")] = format!("{side}{long}").into();
    }
    sandbox.write(&format!("{side}/body.json"), body.to_string());

    let steps = vec![json!({"title": long, "status": status}); 20];
    let mut cases = Vec::new();
    for n in 0..25 {
        cases.push(json!({
            "name": format!("{n}{long}"),
            "project": long,
            "status": status,
            "message": long,
            "file": long,
            "steps": steps,
            "attachments": [{"name": long, "path": "body.json"}, {"name": long, "path": long}],
        }));
    }
    let report = json!({"format": "exhibit-report", "formatVersion": 1, "cases": cases});
    sandbox.write(&format!("{side}/report.json"), report.to_string());
}

/// The items of every page of a review's packet.
fn whole_packet(client: &mut Client, review: &Value) -> Value {
    let mut items = Vec::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let mut page = client.call_on(review, json!({"action": "review_packet", "offset": offset}));
        items.extend_from_slice(list(&page["items"]));
        offset = page["nextOffset"].take();
    }
    Value::Array(items)
}

/// [`Client::call`] checks the size of each reply.
#[test]
fn no_reply_is_large_whatever_the_run() {
    let sandbox = Sandbox::new();
    let long = "\"\\\u{1}😀".repeat(500);
    write_wordy_run(&sandbox, "base", "passed", &long);
    write_wordy_run(&sandbox, "head", "failed", &long);
    let review = sandbox.ok(&[
        "compare", "base", "head", "--title", &long, "--intent", &long,
    ]);

    let mut client = Client::start(&sandbox, &[]);
    let summary = client.call_on(&review, json!({"action": "get"}));
    let run = &summary["sources"][1]["sourceId"];
    let items = whole_packet(&mut client, &review);
    assert_eq!(
        column(&items, "type"),
        [["gap"; 25], ["gap"; 25], ["case"; 25], ["file"; 25]].concat()
    );

    let mut replies = vec![client.call("review_changes", json!({"action": "list"}))];
    for arguments in [
        json!({"action": "search", "pattern": "😀"}),
        json!({"action": "prepare_comment"}),
        json!({"action": "brief"}),
        json!({"action": "brief", "kinds": ["gaps", "values"]}),
        json!({"action": "finding", "key": items[50]["key"]}),
        json!({"action": "finding", "key": items[99]["key"]}),
        json!({"action": "text_changes", "key": items[99]["key"]}),
        json!({"action": "file", "sourceId": run, "blobId": "manifest"}),
    ] {
        replies.push(client.call_on(&review, arguments));
    }
    let in_full = json!({"run_id": run, "detail": "full", "include_tail": true});
    replies.push(client.call("get_run", in_full));
    let with_artifacts = json!({"run_id": run, "include_artifacts": true});
    replies.push(client.call("get_run_evidence", with_artifacts));
    replies.push(client.manage(json!({"action": "status", "run_id": run})));
    for section in ["cases", "steps", "artifacts"] {
        let status =
            json!({"action": "status", "run_id": run, "details": true, "section": section});
        replies.push(client.manage(status));
    }
    for reply in replies {
        assert!(reply["untrusted"].is_string(), "{reply}");
    }
    client.end();
}
