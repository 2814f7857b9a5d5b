use serde_json::{Value, json};

use super::compare;
use crate::chance::assert_says;
use crate::sandbox::{column, text};

fn pointers(findings: &Value) -> Vec<&str> {
    column(&findings["files"][0]["json"], "pointer")
}

#[test]
fn json_lines_yaml_and_toml_are_compared_by_pointer() {
    let documents = [
        (
            "a.jsonl",
            "{\"a\":1}\n{\"fee\":490,\"b\":2}\n",
            "{\"a\": 1}\r\n{\"b\":2,\"fee\":490}",
            "/1/fee",
        ),
        (
            "a.log",
            "{\"a\":1}\n{\"fee\":490}\n",
            "{ \"a\":1}\n\n{\"fee\":490}\n",
            "/1/fee",
        ),
        (
            "a.yaml",
            "shop:\n  fee: 490\n  tags: [a]\n",
            "# prices\nshop: {tags: ['a'], fee: 490}\n",
            "/shop/fee",
        ),
        (
            "a.toml",
            "[shop]\nfee = 490\nopen = 2026-01-02\n",
            "shop = { open = 2026-01-02, fee = 490 }\n",
            "/shop/fee",
        ),
    ];
    for (name, base, restyled, pointer) in documents {
        assert_eq!(
            compare(name, base, restyled).1["files"],
            json!([]),
            "{name}"
        );
        assert_eq!(
            pointers(&compare(name, base, restyled.replace("490", "590")).1),
            [pointer],
            "{name}"
        );
    }
}

#[test]
fn what_does_not_parse_or_would_not_fit_is_compared_as_text() {
    let mut bomb = String::from("a0: &a0 [x, x]\n");
    for level in 1..40 {
        bomb.push_str(&format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    }
    let deep = format!("a = {}{}\n", "[".repeat(100_000), "]".repeat(100_000));
    let documents = [
        ("a.yaml", "a: [1\n"),
        ("a.yaml", &bomb),
        ("a.yaml", &deep),
        ("a.toml", &deep),
        ("a.csv", "a,b\n1\n"),
        ("a.jsonl", "{\n"),
    ];
    for (name, document) in documents {
        let (_, findings) = compare(name, document, format!("{document}]\n"));
        assert_eq!(findings["files"][0]["text"]["added"], 1, "{name}");
    }
}

const ORDERS: &str = "id,item,cents\n7,\"tea, green\",490\n8,jam,300\n";

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{ORDERS}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let saved: [&[u8]; 4] = [
        b"\xef\xbb\xbfid;item;cents\r\n7;tea, green;490\r\n8;jam;300\r\n",
        b"id\titem\tcents\n7\ttea, green\t490\n8\t\"jam\"\t300",
        b"sep=;\nid;item;cents\n7;tea, green;490\n8;jam;300\n",
        &utf16,
    ];
    for document in saved {
        assert_eq!(
            compare("orders.csv", ORDERS, document).1["files"],
            json!([])
        );
    }
}

#[test]
fn rows_pair_by_their_key_and_another_order_is_said_once() {
    let (sandbox, findings) = compare(
        "orders.csv",
        ORDERS,
        "id,item,cents\n8,jam,300\n7,\"tea, green\",490\n",
    );
    assert_eq!(
        (
            &findings["files"][0]["reordered"],
            pointers(&findings).len()
        ),
        (&json!(true), 0)
    );
    assert_says(&sandbox.comment(), "same rows, other order");

    let (sandbox, findings) = compare(
        "orders.csv",
        ORDERS,
        "id,item,cents,paid\n9,oil,1,no\n7,\"tea, green\",590,yes\n",
    );
    assert!(pointers(&findings).contains(&"/7/cents"));
    assert_says(
        &sandbox.comment(),
        "1 row changed, 1 row added, 1 row removed, 1 column added",
    );
}

fn har(started: &str, requests: &[(&str, u32, &str)]) -> String {
    let mut entries = Vec::new();
    for (url, status, body) in requests {
        let headers =
            json!([{"name": "Authorization", "value": format!("Bearer hunter2-{started}")}]);
        entries.push(json!({
            "startedDateTime": started,
            "time": started.len(),
            "request": {"method": "GET", "url": format!("https://shop.test{url}"), "headers": headers},
            "response": {"status": status, "headers": headers, "content": {"text": body}},
        }));
    }
    serde_json::to_string_pretty(
        &json!({"log": {"creator": {"name": "browser"}, "entries": entries}}),
    )
    .unwrap()
}

#[test]
fn a_log_of_requests_is_compared_by_request_and_never_shows_a_header() {
    let requests = [
        ("/cart", 200, "{\"fee\":490}"),
        ("/old", 200, ""),
        ("/pay", 200, "ok"),
    ];
    let base = har("noon", &requests);
    assert_eq!(
        compare("network.har", &base, har("midnight", &requests)).1["files"],
        json!([])
    );

    let head = har(
        "midnight",
        &[
            ("/pay", 500, "ok"),
            ("/cart", 200, "{\"fee\":590}"),
            ("/new", 200, ""),
        ],
    );
    let (sandbox, findings) = compare("network.har", &base, &head);
    assert_says(
        &sandbox.comment(),
        "2 requests changed, 1 request added, 1 request removed",
    );
    assert_says(
        &sandbox.comment(),
        "`GET https://shop.test/pay › status`: `200` → `500`",
    );
    let diff = sandbox.transcript(&[
        "diff",
        text(&findings["id"]),
        text(&findings["files"][0]["key"]),
    ]);
    assert!(diff.contains("590") && !diff.contains("hunter2"), "{diff}");

    for (name, head) in [
        ("network.har", &head[..]),
        ("network.json", &head),
        ("cut.har", &head[..head.len() - 9]),
    ] {
        let (sandbox, findings) = compare(name, &base, head);
        assert_eq!(column(&findings["files"], "name"), [name]);
        assert_eq!(
            sandbox.sh("grep -rl hunter2 ../review || true"),
            "",
            "{name}"
        );
    }
}

#[test]
fn a_redirect_a_form_and_a_type_count_and_base64_does_not() {
    let log = |form: &Value, response: &Value| {
        let request = json!({"method": "POST", "url": "https://shop.test/", "postData": {"text": "", "params": form}});
        json!({"log": {"creator": {}, "entries": [{"request": request, "response": response}]}})
            .to_string()
    };
    let form =
        |value| json!([{"name": "q", "value": value}, {"name": "password", "value": "hunter2"}]);
    let base = log(
        &form("1"),
        &json!({"status": 302, "redirectURL": "/home", "content": {"text": "{\"a\":1}"}}),
    );

    let encoded = json!({"status": 302, "redirectURL": "/home", "content": {"text": "eyJhIjoxfQ==", "encoding": "base64"}});
    assert_eq!(
        compare("a.har", &base, log(&form("1"), &encoded)).1["files"],
        json!([])
    );

    let other = json!({"status": 302, "redirectURL": "/login", "content": {"size": 9, "mimeType": "text/html"}});
    let (_, findings) = compare("a.har", &base, log(&form("2"), &other));
    let changed: Vec<&str> = pointers(&findings)
        .iter()
        .filter_map(|pointer| pointer.rsplit('/').next())
        .collect();
    assert_eq!(changed, ["body", "redirect", "sent", "type"]);
    assert!(!findings.to_string().contains("hunter2"));
}
