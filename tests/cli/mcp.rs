//! The MCP server, spoken to line by line. `tests/interop` has the official clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::branch::{project, ran};
use crate::sandbox::{Sandbox, column, noise, text, wait_until};

struct Client {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    /// A client of the stateless revision, which sends no `initialize`.
    fn start(sandbox: &Sandbox, more: &[&str]) -> Self {
        let mut child = sandbox
            .command(&[&["mcp"], more].concat())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            replies: BufReader::new(child.stdout.take().unwrap()),
            child,
        }
    }

    fn send(&mut self, id: u32, method: &str, mut params: Value) {
        params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
        writeln!(
            self.child.stdin.as_ref().unwrap(),
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        )
        .unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.replies.by_ref().lines().next().unwrap().unwrap()).unwrap()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(1, method, params);
        self.receive()["result"].take()
    }

    /// The JSON of a result, which must be small, and be an error exactly if it is a failure.
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let reply = text(&result["content"][0]["text"]);
        assert!(
            reply.len() < 10_000 && result.get("structuredContent").is_none(),
            "{tool} {arguments} gave {} bytes",
            reply.len()
        );
        let reply: Value = serde_json::from_str(reply).unwrap();
        assert_eq!(result["isError"] == true, reply["ok"] == false);
        reply
    }

    fn end(mut self) {
        drop(self.child.stdin.take());
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
    }
}

fn on(review: &Value, mut arguments: Value) -> Value {
    (arguments["id"], arguments["selectionHash"]) =
        (review["id"].clone(), review["selectionHash"].clone());
    arguments
}

#[test]
fn hosts_can_take_every_tool_and_a_bad_line_ends_nothing() {
    let sandbox = Sandbox::new();
    Client::start(&sandbox, &[]).end();
    let mut client = Client::start(&sandbox, &[]);
    assert!(
        (200..1600)
            .contains(&text(&client.request("server/discover", json!({}))["instructions"]).len())
    );
    client
        .child
        .stdin
        .as_ref()
        .unwrap()
        .write_all(b"{not json\n\xff\xfe\n")
        .unwrap();
    for tool in client.request("tools/list", json!({}))["tools"]
        .as_array()
        .unwrap()
    {
        let schema = &tool["inputSchema"];
        assert!(
            schema["type"] == "object"
                && ["oneOf", "anyOf", "allOf"]
                    .iter()
                    .all(|keyword| schema.get(keyword).is_none())
                && text(&tool["description"]).len() < 2000
        );
        assert_eq!(
            tool["annotations"]["readOnlyHint"] == false,
            ["review_changes", "manage_execution"].contains(&text(&tool["name"]))
        );
    }
    let wrong = [
        ("list_runs", json!({"status": "green"}), "timed_out"),
        ("list_runs", json!({"limt": 1}), "`limit`"),
        (
            "review_changes",
            json!({"action": "approve"}),
            "review_packet",
        ),
        ("get_run", json!({}), "run_id"),
    ];
    for (tool, arguments, named) in wrong {
        let failure = client.call(tool, arguments);
        assert!(
            failure["code"] == "invalid_argument" && text(&failure["message"]).contains(named),
            "{failure}"
        );
    }
    let hit = client.call("get_guide", json!({"query": "signature proves"}))["hits"][0].take();
    assert!(
        text(
            &client.call(
                "get_guide",
                json!({"topic": hit["topic"], "offset": hit["offset"]})
            )["text"]
        )
        .to_lowercase()
        .contains("signature")
    );
    sandbox.write("exhibit.toml", "[checks.a]\nneeds = ['b']");
    assert_eq!(
        client.call("get_context", json!({}))["errors"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    client.end();
}

#[test]
fn half_an_emoji_a_repeated_field_and_a_late_retry_are_all_answered() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "1");
    let mut client = Client::start(&sandbox, &[]);
    let record = json!({"action": "record", "paths": ["a.txt"], "request_id": "one"});
    let first = client.call("manage_execution", record.clone());
    sandbox.sh("rm a.txt");
    assert_eq!(client.call("manage_execution", record), first);

    let meta = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;
    let arguments = r#"{"action":"publish","selection":{"formatVersion":2,"title":"\ud83d \\ud83d","title":""}}"#;
    let request = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"review_changes","arguments":{arguments},{meta}}}}}"#
    );
    writeln!(client.child.stdin.as_ref().unwrap(), "{request}").unwrap();
    assert!(
        client
            .receive()
            .to_string()
            .contains("duplicate field `title`")
    );
    client.end();
}

#[test]
fn a_slow_call_blocks_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "1");
    let mut client = Client::start(&sandbox, &[]);
    client.call("list_runs", json!({}));
    let store = exhibit_cas::Store::open(&sandbox.path("../store")).unwrap();
    let collecting = store.collector().unwrap();
    client.send(
        2,
        "tools/call",
        json!({"name": "manage_execution", "arguments": {"action": "record", "paths": ["a.txt"]}}),
    );
    assert_eq!(client.call("list_runs", json!({}))["runs"], json!([]));
    drop(collecting);
    assert_eq!(client.receive()["id"], 2);
    client.end();
}

#[test]
fn no_reply_is_large_whatever_the_run() {
    let (sandbox, long) = (Sandbox::new(), "\"\\\u{1}😀".repeat(500));
    for (side, status) in [("base", "passed"), ("head", "failed")] {
        let steps: Vec<Value> = (0..20)
            .map(|_| json!({"title": long, "status": status}))
            .collect();
        let body = json!(
            (0..9)
                .map(|n| (format!("{n}{long}"), format!("{side}{long}")))
                .collect::<std::collections::BTreeMap<_, _>>()
        );
        sandbox.write(&format!("{side}/body.json"), body.to_string());
        let attachments =
            json!([{"name": long, "path": "body.json"}, {"name": long, "path": long}]);
        let case = |n| json!({"name": format!("{n}{long}"), "project": long, "status": status, "message": long, "file": long, "steps": steps, "attachments": attachments});
        sandbox.write(
            &format!("{side}/report.json"),
            json!({"format": "exhibit-report", "formatVersion": 1, "cases": (0..25).map(case).collect::<Vec<_>>()})
                .to_string(),
        );
    }
    let review = sandbox.ok(&[
        "compare", "base", "head", "--title", &long, "--intent", &long,
    ]);
    let mut client = Client::start(&sandbox, &[]);
    let run = client.call("review_changes", on(&review, json!({"action": "get"})))["sources"][1]["sourceId"].take();
    let (mut items, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let mut page = client.call(
            "review_changes",
            on(
                &review,
                json!({"action": "review_packet", "offset": offset}),
            ),
        );
        items.append(page["items"].as_array_mut().unwrap());
        offset = page["nextOffset"].take();
    }
    assert_eq!(
        column(&json!(items), "type"),
        [["gap"; 25], ["gap"; 25], ["case"; 25], ["file"; 25]].concat()
    );
    let calls = [
        ("review_changes", json!({"action": "list"})),
        (
            "review_changes",
            on(&review, json!({"action": "search", "pattern": "😀"})),
        ),
        (
            "review_changes",
            on(&review, json!({"action": "prepare_comment"})),
        ),
        (
            "review_changes",
            on(
                &review,
                json!({"action": "text_changes", "key": items[99]["key"]}),
            ),
        ),
        (
            "review_changes",
            on(
                &review,
                json!({"action": "file", "sourceId": run, "blobId": "manifest"}),
            ),
        ),
        (
            "get_run",
            json!({"run_id": run, "detail": "full", "include_tail": true}),
        ),
        (
            "get_run_evidence",
            json!({"run_id": run, "include_artifacts": true}),
        ),
    ];
    let sections = ["cases", "steps", "artifacts"].map(|section| {
        (
            "manage_execution",
            json!({"action": "status", "run_id": run, "details": true, "section": section}),
        )
    });
    for (tool, arguments) in calls.into_iter().chain(sections) {
        assert!(client.call(tool, arguments)["untrusted"].is_string());
    }
    client.end();
}

#[test]
fn no_profile_leaves_the_project_and_a_reviewer_only_reads_and_annotates() {
    let sandbox = project();
    sandbox.sh("echo private > ../outside; ln -s ../outside link");
    let review = sandbox.ok(&["compare", "docs.txt", "build.txt"]);
    let mut author = Client::start(&sandbox, &[]);
    for path in ["../outside", "link", ".git/config"] {
        assert_eq!(
            author.call(
                "manage_execution",
                json!({"action": "record", "paths": [path]})
            )["code"],
            "outside_root"
        );
    }
    for directory in [json!("relative"), json!(sandbox.path("inside"))] {
        assert_eq!(
            author.call(
                "review_changes",
                on(
                    &review,
                    json!({"action": "export_comment", "outputDirectory": directory})
                )
            )["code"],
            "invalid_argument"
        );
    }
    assert_eq!(
        author.call("manage_execution", json!({"action": "apply"}))["code"],
        "not_allowed"
    );
    assert_eq!(
        author.call(
            "review_changes",
            on(
                &review,
                json!({"action": "prepare_comment", "headCommit": "0123456789"})
            )
        )["code"],
        "stale_review"
    );
    author.end();

    let mut reviewer = Client::start(&sandbox, &["--profile", "reviewer"]);
    assert!(
        !reviewer
            .request("tools/list", json!({}))
            .to_string()
            .contains("export_comment")
    );
    for (tool, action) in [
        ("review_changes", "compare"),
        ("review_changes", "publish"),
        ("review_changes", "export_comment"),
        ("manage_execution", "record"),
        ("manage_execution", "taint"),
    ] {
        assert_eq!(
            reviewer.call(tool, json!({"action": action}))["code"],
            "not_allowed"
        );
    }
    let note = json!({"action": "annotate", "content": {"verdict": "lgtm", "comment": "", "basis": "fresh_review"}});
    assert_eq!(
        reviewer.call("review_changes", on(&review, note))["state"],
        "annotated"
    );
    reviewer.end();
}

#[test]
fn apply_returns_at_once_runs_once_and_can_be_cancelled() {
    let sandbox = project();
    sandbox.write(
        "exhibit.toml",
        "[checks.slow]\ncommand = 'echo slow >> ~/ran; echo so far; touch ~/started; sleep 100'",
    );
    let mut client = Client::start(&sandbox, &["--allow-exec"]);
    let apply = json!({"action": "apply", "request_id": "one", "fingerprint": client.call("manage_execution", json!({"action": "plan"}))["fingerprint"]});
    let run = client.call("manage_execution", apply.clone())["checks"][0]["run_id"].take();
    wait_until("the check started", || sandbox.path("../started").exists());
    assert_eq!(client.call("manage_execution", apply)["state"], "running");
    assert_eq!(
        client.call(
            "manage_execution",
            json!({"action": "review_source", "run_id": run})
        )["reason"],
        "nonterminal"
    );
    client.call(
        "manage_execution",
        json!({"action": "cancel", "request_id": "one"}),
    );
    wait_until("it was cancelled", || {
        sandbox.ok(&["show", text(&run)])["status"] == "cancelled"
    });
    assert_eq!(
        (
            &client.call("get_run", json!({"run_id": run, "include_tail": true}))["tail"]["stdout"],
            ran(&sandbox)
        ),
        (&json!("so far\n"), "slow".into())
    );
    client.end();
}

#[test]
fn images_downloads_coverage_and_knowledge_are_served() {
    let sandbox = Sandbox::new();
    sandbox.write("out/huge.bin", [noise(1, 10), vec![0; 32 << 20]].concat());
    sandbox.write(
        "out/lcov.info",
        "SF:a.py\nDA:1,1\nDA:2,0\nDA:3,0\nend_of_record\n",
    );
    sandbox.write("out/secret.png", "");
    sandbox.write("pages/prices.md", "# Prices\n\nShipping costs 590 cents.");
    image::RgbImage::new(100, 5000)
        .save(sandbox.path("out/tall.png"))
        .unwrap();
    let (run, revision) = (
        sandbox.record(&["out", "--withhold", "secret*"]),
        sandbox.ok(&["knowledge", "freeze", "pages"])["id"].take(),
    );
    let mut client = Client::start(&sandbox, &[]);
    let mut read = |name: &str, more: Value| {
        let arguments = json!({"run_id": run, "evidence_id": name, "include_artifacts": more["all"] != false, "region": more["region"], "include_mask_matches": true});
        client.call("get_run_evidence", arguments)
    };
    let tall = read("tall.png", json!({}));
    assert_eq!(
        json!([
            tall["scaled"],
            tall["preview"]["height"],
            tall["mask_matches"]["status"]
        ]),
        json!([true, 2000, "not_recorded"])
    );
    assert!(
        std::fs::read(text(&tall["device_path"])).unwrap()
            == std::fs::read(sandbox.path("out/tall.png")).unwrap()
    );
    assert_eq!(
        read(
            "tall.png",
            json!({"region": {"x": 0, "y": 4000, "width": 100, "height": 900}})
        )["scaled"],
        false
    );
    let refusals = [
        read("huge.bin", json!({})),
        read("secret.png", json!({})),
        read("lcov.info", json!({"all": false})),
    ];
    assert_eq!(
        column(&json!(refusals), "code"),
        ["too_large", "withheld", "include_artifacts_required"]
    );

    assert_eq!(
        client.call("query_code_coverage", json!({"action": "list"}))["documents"][0]["covered"],
        1
    );
    assert_eq!(
        client.call(
            "query_code_coverage",
            json!({"action": "gaps", "run_id": run})
        )["gaps"][0]["uncovered"],
        json!([[2, 3]])
    );
    assert_eq!(
        client.call(
            "query_code_coverage",
            json!({"action": "compare", "base": run, "head": run})
        )["coverage"],
        json!([])
    );
    let found = client.call("search_kb", json!({"query": "SHIPPING cents"}));
    assert_eq!(
        json!([found["revision_id"], found["results"][0]["line"]]),
        json!([revision, 3])
    );
    assert_eq!(
        client.call(
            "get_kb_page",
            json!({"path": "prices.md", "revision_id": revision})
        )["text"]["data"],
        sandbox.read("pages/prices.md")
    );
    client.end();
}
