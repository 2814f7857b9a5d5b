//! What a host needs of the tools' list, of errors and of older revisions of the protocol.

use serde_json::{Value, json};

use super::client::Client;
use crate::chance::{assert_says, repository};
use crate::sandbox::{Sandbox, list, text};

fn assert_is_portable(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    for keyword in ["oneOf", "anyOf", "allOf", "$ref", "format", "const"] {
        assert!(schema.get(keyword).is_none(), "{schema}");
    }
    let properties = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.values());
    for inner in properties.chain(schema.get("items")) {
        assert_is_portable(inner);
    }
}

#[test]
fn the_list_of_tools_is_small_and_every_schema_is_portable() {
    let sandbox = Sandbox::new();
    for (flags, max_bytes) in [
        (&["--profile", "reviewer"][..], 12_000),
        (&["--allow-exec"], 24_000),
    ] {
        let mut client = Client::start(&sandbox, flags);
        let listed = client.request("tools/list", json!({}));
        assert!(
            listed.to_string().len() < max_bytes,
            "{} bytes",
            listed.to_string().len()
        );
        for tool in list(&listed["tools"]) {
            assert_is_portable(&tool["inputSchema"]);
        }

        let context = client.request("tools/call", json!({"name": "get_context"}));
        jsonschema::validate(
            &listed["tools"][0]["outputSchema"],
            &context["structuredContent"],
        )
        .unwrap();
        for (name, part) in [
            ("review", "`brief`"),
            ("repair", "`review`"),
            ("author", "`publish`"),
        ] {
            assert_says(
                text(&client.call("load_skill", json!({"name": name}))["text"]),
                part,
            );
        }
        client.end();
    }
}

#[test]
fn an_unused_argument_gets_a_warning_and_an_error_names_its_rule() {
    let sandbox = repository("");
    let review = sandbox.compare_shop(&[]);
    let mut client = Client::start(&sandbox, &[]);
    let packet = client.call_on(
        &review,
        json!({"action": "review_packet", "key": "a", "offset": 0, "line": null}),
    );
    assert_eq!(
        packet["warnings"],
        json!(["`key` was not used by `review_packet`; it is for finding, text_changes, annotate"])
    );
    assert_says(
        &client.call("get_guide", json!({"topic": "ci", "query": "gate"}))["warnings"].to_string(),
        "`topic`",
    );

    let path = client.call(
        "review_changes",
        json!({"action": "compare", "base": "exhibit.toml", "head": "HEAD"}),
    );
    assert_says(
        text(&path["message"]),
        "`record` action of `manage_execution`",
    );
    let checkout = sandbox.path("").canonicalize().unwrap();
    let inside = client.call_on(
        &review,
        json!({"action": "export_comment", "outputDirectory": checkout.join("out")}),
    );
    assert_says(
        text(&inside["message"]),
        &format!("the checkout `{}`", checkout.display()),
    );
    assert!(!inside.to_string().contains("--help"));
    let unpinned =
        json!({"action": "export_comment", "id": review["id"], "outputDirectory": "/out"});
    assert_says(
        text(&client.call("review_changes", unpinned)["message"]),
        "`selectionHash` is required",
    );

    client.send(1, "tools/call", json!({"name": "approve"}));
    assert_eq!(client.receive()["error"]["code"], -32602);
    client.end();
}

#[test]
fn the_revision_with_batches_gets_them_and_nothing_newer() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, &[]);
    let request = |id: u32, method: &str, params: Value| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let hello = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    client.send_line(request(1, "initialize", hello).to_string());
    assert_eq!(client.receive()["result"]["protocolVersion"], "2025-03-26");

    let initialised = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let context = request(3, "tools/call", json!({"name": "get_context"}));
    client.send_line(
        json!([initialised, request(2, "tools/list", json!({})), context, 7]).to_string(),
    );
    let responses = client.receive();
    let mut ids: Vec<Option<u64>> = list(&responses)
        .iter()
        .map(|response| response["id"].as_u64())
        .collect();
    ids.sort_unstable();
    assert_eq!(ids, [None, Some(2), Some(3)]);
    for newer in ["outputSchema", "structuredContent"] {
        assert!(!responses.to_string().contains(newer));
    }
    client.send_line("[]");
    assert_eq!(client.receive()["error"]["code"], -32600);
    client.end();
}
