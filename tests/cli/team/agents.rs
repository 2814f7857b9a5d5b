//! What an agent and a browser get from the server.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Server, review_fee};
use crate::sandbox::{column, list, noise, text};

#[test]
fn an_agent_lists_compares_and_annotates_what_was_pushed_and_others_see_its_work() {
    let server = Server::start(&[]);
    let token = server.token("agent", "write,approve", &[]);
    let ci = server.user(&token);
    let local = review_fee(&ci, "fee 2\n");
    for side in 0..2 {
        ci.ok(&["push", text(&local["runs"][side])]);
    }
    let me = server.call(&token, "get_me", json!({}));
    assert_eq!(
        (&me["name"], &me["scopes"]),
        (&json!("agent"), &json!(["read", "annotate", "write"]))
    );
    let runs = server.call(&token, "list_runs", json!({"check": "unit"}));
    assert_eq!(
        column(&runs["runs"], "run_id"),
        [&local["runs"][1], &local["runs"][0]]
    );
    assert_eq!(
        server.call(&token, "list_runs", json!({"failed_only": true}))["runs"],
        json!([])
    );

    let changes = |arguments| server.call(&token, "review_changes", arguments);
    let review =
        changes(json!({"action": "compare", "base": "a".repeat(40), "head": "b".repeat(40)}));
    let id = text(&review["id"]);
    let brief = changes(json!({"action": "brief"}));
    assert_eq!(brief["url"], format!("{}/reviews/{id}/", server.url));
    let key = list(&brief["groups"])
        .iter()
        .find_map(|group| group["keys"][0].as_str())
        .unwrap();
    assert_eq!(
        changes(json!({"action": "finding", "key": key}))["url"],
        format!("{}findings/{key}", text(&brief["url"]))
    );
    let content =
        json!({"basis":"fresh_review", "verdict": "comment", "comment": "Is the fee meant?"});
    changes(
        json!({"action": "annotate", "id": id, "selectionHash": review["selectionHash"], "content": content}),
    );

    let laptop = server.user(&token);
    laptop.ok(&["export", id, "bundle"]);
    assert!(
        laptop
            .read("bundle/comment.md")
            .contains("Is the fee meant?")
    );
    server
        .user(&server.token("notes", "annotate", &[]))
        .sh(&format!(
            "exhibit annotate {id} --comment Agreed.; exhibit push {id}"
        ));
    assert!(
        changes(json!({"action": "get", "id": id}))
            .to_string()
            .contains("Agreed.")
    );
}

#[test]
fn no_argument_names_a_path_on_the_server() {
    let server = Server::start(&[]);
    let token = server.token("agent", "write", &["--collection", "acme/shop"]);
    server.machine.write("page.md", "secret");
    let path = server.machine.path("page.md");
    let code = |tool, arguments| server.attempt(&token, tool, &arguments).1["code"].clone();
    assert_eq!(
        code(
            "manage_knowledge_uploads",
            json!({"action": "upload", "file_path": path})
        ),
        "not_allowed"
    );
    assert_eq!(
        code(
            "review_changes",
            json!({"action": "compare", "base": path, "head": path})
        ),
        "not_found"
    );
    server.call(
        &token,
        "manage_collections",
        json!({"action": "set_storage", "storage": "repository"}),
    );
    assert_eq!(
        code(
            "manage_flows",
            json!({"action": "create", "name": "a", "source": "command = 'true'"})
        ),
        "not_allowed"
    );
    let context = server.call(&token, "get_context", json!({})).to_string();
    assert!(
        !context.contains(
            server
                .machine
                .path("..")
                .canonicalize()
                .unwrap()
                .to_str()
                .unwrap()
        ),
        "{context}"
    );
}

#[test]
fn a_download_is_a_link_that_needs_the_token_and_output_is_tailed() {
    let server = Server::start(&[]);
    let token = server.token("agent", "write", &[]);
    let ci = server.user(&token);
    ci.write("input.bin", noise(3, 1000));
    let run = ci.ok(&[
        "run",
        "--collect",
        "out",
        "--",
        "sh",
        "-c",
        "mkdir out; cp input.bin out; yes é€ | head -n 5000",
    ])["runId"]
        .clone();
    ci.ok(&["push", text(&run)]);

    let originals = ci.ok(&["ls", text(&run)]);
    let file = list(&originals["originals"])
        .iter()
        .find(|original| original["bytes"] == 1000)
        .unwrap();
    let arguments =
        json!({"run_id": run, "evidence_id": file["blobId"], "include_artifacts": true});
    let evidence = server.call(&token, "get_run_evidence", arguments);
    assert!(evidence["device_path"].is_null());
    let link = server.client.get(text(&evidence["download_url"]));
    assert_eq!(link.try_clone().unwrap().send().unwrap().status(), 401);
    let bytes = link.bearer_auth(&token).send().unwrap().bytes().unwrap();
    assert_eq!(
        evidence["download_sha256"],
        hex::encode(Sha256::digest(bytes))
    );

    let mut output = String::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let page = server.call(&token, "tail_run", json!({"run_id": run, "offset": offset}));
        output.push_str(text(&page["text"]));
        offset = page["next_offset"].clone();
    }
    assert_eq!(output, "é€\n".repeat(5000));
    assert_eq!(
        server.call(&token, "tail_run", json!({"run_id": run, "offset": -6}))["text"],
        "é€\n"
    );
}

#[test]
fn a_cookie_opens_only_the_page_and_only_the_page_writes_with_it() {
    let server = Server::start(&[
        "--url",
        "https://review.example",
        "--allow-origin",
        "https://app.example",
    ]);
    let token = server.token("Ann", "approve", &[]);
    let id = review_fee(&server.machine, "fee 2\n")["id"].clone();
    let sign_in = |origin, next| {
        let request = server.request("POST", "/sign-in").header("origin", origin);
        request
            .form(&[("token", token.as_str()), ("next", next)])
            .send()
            .unwrap()
    };
    assert_eq!(sign_in("https://app.example", "/").status(), 403);
    for next in [
        "//evil.example",
        "@evil.example",
        ".evil.example",
        "https://evil.example",
    ] {
        let location = sign_in("https://review.example", next).headers()["location"].clone();
        assert!(
            location
                .to_str()
                .unwrap()
                .starts_with("https://review.example/"),
            "{next}"
        );
    }
    let set = sign_in("https://review.example", "/").headers()["set-cookie"]
        .to_str()
        .unwrap()
        .to_owned();
    let (cookie, attributes) = set.split_once("; ").unwrap();
    assert!(cookie.starts_with("__Host-"));
    assert_eq!(attributes, "Path=/; HttpOnly; SameSite=Lax; Secure");

    let status = |request: reqwest::blocking::RequestBuilder| {
        request.header("cookie", cookie).send().unwrap().status()
    };
    assert_eq!(status(server.request("GET", "/me")), 200);
    assert_eq!(
        status(server.request("GET", "/me").header("host", "evil.example")),
        403
    );
    assert_eq!(status(server.mcp("tools/list", &json!({}))), 401);
    assert_eq!(
        status(server.request("GET", "/remote/lists?path=index/history")),
        401
    );
    let decide = || {
        let request = server.request("POST", &format!("/reviews/{}/decisions", text(&id)));
        request.json(&json!({"keys": [], "decision": "approved"}))
    };
    assert_eq!(status(decide()), 403);
    assert_eq!(
        status(decide().header("origin", "https://app.example")),
        403
    );
    assert_eq!(
        status(decide().header("origin", "https://review.example")),
        400
    );
}

#[test]
fn only_an_allowed_origins_scripts_may_call_and_never_with_a_cookie() {
    let server = Server::start(&["--allow-origin", "https://app.example"]);
    let token = server.token("agent", "read", &[]);
    for (origin, expected) in [
        ("https://app.example", 200),
        ("https://app.example:8443", 403),
        ("null", 403),
    ] {
        let response = server
            .mcp("tools/list", &json!({}))
            .bearer_auth(&token)
            .header("origin", origin)
            .send()
            .unwrap();
        assert_eq!(response.status(), expected, "{origin}");
        assert_eq!(
            response
                .headers()
                .contains_key("access-control-allow-origin"),
            expected == 200
        );
        assert!(
            !response
                .headers()
                .contains_key("access-control-allow-credentials")
        );
    }
}

#[test]
fn a_confined_token_reads_what_is_of_no_project_writes_none_of_it_and_lists_only_what_it_can_open()
{
    let server = Server::start(&[]);
    let ci = server.user(&server.token("ci", "write", &[]));
    let review = review_fee(&ci, "fee 2\n");
    let id = text(&review["id"]);
    ci.ok(&["push", id]);
    let [base, head] = ["other", "shop"].map(|name| ci.record(&["out", "--collection", name]));
    ci.ok(&["push", text(&ci.ok(&["compare", &base, &head])["id"])]);

    let token = server.token("shop", "write,approve", &["--collection", "shop"]);
    let changes = |arguments| server.attempt(&token, "review_changes", &arguments).1;
    assert_eq!(
        column(&changes(json!({"action": "list"}))["reviews"], "id"),
        [id]
    );
    assert_eq!(
        server.status(&format!("/reviews/{}/", &id[..8]), &token),
        303
    );

    let compare =
        json!({"action": "compare", "base": review["runs"][0], "head": review["runs"][1]});
    assert_eq!(changes(compare)["code"], "not_allowed");
    let content = json!({"basis": "author", "verdict": "lgtm", "comment": ""});
    let note = json!({"action": "annotate", "id": id, "selectionHash": review["selectionHash"], "content": content});
    assert_eq!(changes(note)["code"], "not_allowed");
    let key = changes(json!({"action": "approvals", "id": id}))["approvals"][0]["key"].clone();
    let deciding = server
        .request("POST", &format!("/reviews/{id}/decisions"))
        .bearer_auth(&token);
    assert_eq!(
        deciding
            .json(&json!({"keys": [key], "decision": "approved"}))
            .send()
            .unwrap()
            .status(),
        403
    );
}
