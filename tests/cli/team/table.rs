//! Every route and action, against every scope and collection. One that has no row here fails.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Server;
use crate::sandbox::{column, files, list, text};

const SCOPES: [&str; 4] = ["read", "annotate", "write", "approve"];
const OWN: &str = "acme/shop";
const OTHER: &str = "acme/other";

/// What it takes. `open` needs nothing, and no scope gives `never`.
fn suffices(scope: &str, needed: &str) -> bool {
    matches!((scope, needed), (_, "read") | ("write", "annotate")) || scope == needed
}

/// A server that has a review of the shop in `acme/shop`.
struct World {
    server: Server,
    /// What to put for each `$NAME`.
    names: BTreeMap<&'static str, String>,
    /// Each token, after its scope and its collection.
    tokens: Vec<(&'static str, Option<&'static str>, String)>,
}

impl World {
    fn new() -> Self {
        let server = Server::start(&[]);
        let user = server
            .user(&server.token("ci", "write", &[]))
            .with("EXHIBIT_COLLECTION", OWN);
        let review = user.compare_shop(&["--export", "../bundle"]);
        user.ok(&["push", text(&review["id"])]);
        user.write("pages/fees.md", "# Fees\n");
        user.ok(&[
            "push",
            text(&user.ok(&["knowledge", "freeze", "pages"])["id"]),
        ]);

        let findings = user.read_json("../bundle/findings.json");
        let changed_text = list(&findings["files"])
            .iter()
            .find(|file| file["text"].is_object())
            .unwrap();
        let run = &user.read_json("../bundle/selection.json")["runs"][1]["id"];
        let paths: Vec<String> = files(&server.machine.path("../store/remote/v1"))
            .into_keys()
            .collect();
        let path_in = |folder| {
            paths
                .iter()
                .find(|path| path.starts_with(folder) && path.contains(text(run)))
                .unwrap()
        };
        let media = list(&review["files"])
            .iter()
            .find_map(|name| text(name).strip_prefix("media/"))
            .unwrap();
        let names = BTreeMap::from([
            ("$REVIEW", text(&review["id"]).to_owned()),
            ("$HASH", text(&review["selectionHash"]).to_owned()),
            ("$RUN", text(run).to_owned()),
            ("$KEY", text(&changed_text["key"]).to_owned()),
            ("$MEDIA", format!("media/{media}")),
            ("$RECORD", path_in("records/").clone()),
            ("$FILE", path_in("objects/").clone()),
            ("$FOLDER", text(run)[..8].to_owned()),
            (
                "$BODY",
                server
                    .machine
                    .read(&format!("../store/remote/v1/{}", path_in("records/"))),
            ),
        ]);

        let mut tokens = Vec::new();
        for scope in SCOPES {
            tokens.push((scope, None, server.token(scope, scope, &[])));
            for collection in [OWN, OTHER] {
                let token = server.token(
                    &format!("{scope} {collection}"),
                    scope,
                    &["--collection", collection],
                );
                tokens.push((scope, Some(collection), token));
            }
        }
        Self {
            server,
            names,
            tokens,
        }
    }

    fn fill(&self, template: &str) -> String {
        let mut filled = template.to_owned();
        for (name, value) in &self.names {
            filled = filled.replace(name, value);
        }
        filled
    }

    /// Whether `reply` tells of the shop, beyond what was `asked`.
    fn tells_of_shop(&self, reply: &str, asked: &str) -> bool {
        let ids = [&self.names["$REVIEW"], &self.names["$RUN"]];
        ids.iter()
            .any(|id| reply.contains(*id) && !asked.contains(*id))
            || reply.contains("checkout.spec")
    }
}

/// A route, a request for it, the scope that it needs, and its status for the shop's collection and for another.
const ROUTES: &[(&str, &str, &str, u16, u16)] = &[
    ("GET /health", "", "open", 200, 200),
    (
        "GET /.well-known/oauth-protected-resource",
        "",
        "open",
        404,
        404,
    ),
    (
        "GET /.well-known/oauth-protected-resource/mcp",
        "",
        "open",
        404,
        404,
    ),
    ("GET /sign-in", "", "open", 200, 200),
    ("POST /sign-in", "/sign-in token=exh_0", "open", 401, 401),
    (
        "GET /sign-in/callback",
        "/sign-in/callback?state=1&code=2",
        "open",
        401,
        401,
    ),
    ("POST /sign-out", "", "open", 303, 303),
    ("GET /me", "", "read", 200, 200),
    (
        "POST /mcp",
        r#"/mcp {"jsonrpc":"2.0","id":1,"method":"tools/list"}"#,
        "read",
        200,
        200,
    ),
    (
        "GET /remote/lists",
        "/remote/lists?path=records/$FOLDER",
        "read",
        200,
        200,
    ),
    (
        "GET /remote/sizes",
        "/remote/sizes?path=$FILE",
        "read",
        200,
        404,
    ),
    (
        "GET /remote/files",
        "/remote/files?path=$RECORD",
        "read",
        200,
        404,
    ),
    (
        "GET /remote/ranges",
        "/remote/ranges?path=$FILE&start=0&length=9",
        "read",
        200,
        404,
    ),
    (
        "POST /remote/offers",
        "/remote/offers $BODY",
        "any write",
        200,
        0,
    ),
    (
        "PUT /remote/parcels",
        "/remote/parcels nonsense",
        "any write",
        400,
        400,
    ),
    ("GET /", "", "read", 303, 200),
    ("GET /browse", "", "read", 200, 200),
    ("GET /history", "", "read", 200, 200),
    ("GET /reviews", "", "read", 200, 200),
    ("GET /reviews/{id}", "/reviews/$REVIEW", "read", 303, 404),
    ("GET /reviews/{id}/", "/reviews/$REVIEW/", "read", 200, 404),
    (
        "GET /reviews/{id}/findings/{key}",
        "/reviews/$REVIEW/findings/$KEY",
        "read",
        303,
        303,
    ),
    (
        "GET /reviews/{id}/heading",
        "/reviews/$REVIEW/heading",
        "read",
        200,
        404,
    ),
    (
        "GET /reviews/{id}/media/{*path}",
        "/reviews/$REVIEW/$MEDIA",
        "read",
        200,
        404,
    ),
    (
        "POST /reviews/{id}/decisions",
        r#"/reviews/$REVIEW/decisions {"keys":["$KEY"],"decision":"approved"}"#,
        "approve",
        200,
        404,
    ),
    (
        "GET /reviews/{id}/diffs/{key}/text",
        "/reviews/$REVIEW/diffs/$KEY/text",
        "read",
        200,
        404,
    ),
    (
        "GET /reviews/{id}/diffs/{key}/lines",
        "/reviews/$REVIEW/diffs/$KEY/lines?query=e",
        "read",
        200,
        404,
    ),
    ("GET /runs", "", "read", 200, 200),
    ("GET /runs/{id}", "/runs/$RUN", "read", 200, 404),
    ("GET /runs/{id}/", "/runs/$RUN/", "read", 303, 303),
    (
        "GET /runs/{id}/originals",
        "/runs/$RUN/originals",
        "read",
        200,
        404,
    ),
    (
        "GET /runs/{id}/originals/{blob}",
        "/runs/$RUN/originals/manifest",
        "read",
        200,
        404,
    ),
    (
        "GET /runs/{id}/originals/{blob}/text",
        "/runs/$RUN/originals/manifest/text",
        "read",
        200,
        404,
    ),
    (
        "GET /runs/{id}/originals/{blob}/lines",
        "/runs/$RUN/originals/manifest/lines?query=e",
        "read",
        200,
        404,
    ),
];

#[test]
fn every_route_needs_its_scope_and_keeps_to_the_collection() {
    let world = World::new();
    let server = &world.server;
    let expired = server.token("expired", "write", &["--expires", "0s"]);
    let revoked = server.token("revoked", "write", &[]);
    server.machine.ok(&["token", "revoke", "revoked"]);

    for route in exhibit_server::routes() {
        let name = format!("{} {}", route.method, route.path);
        let row = ROUTES.iter().find(|row| row.0 == name);
        let (_, example, needed, own_status, other_status) =
            *row.unwrap_or_else(|| panic!("{name} has no row"));
        let example = world.fill(if example.is_empty() {
            route.path
        } else {
            example
        });
        let (path, body) = example.split_once(' ').unwrap_or((&example, ""));
        let send = |token: Option<&str>| {
            let content_type = if body.starts_with('{') {
                "application/json"
            } else {
                "application/x-www-form-urlencoded"
            };
            let mut request = server
                .request(route.method, path)
                .header("origin", &server.url)
                .header("accept", "application/json, text/event-stream")
                .header("content-type", content_type)
                .body(body.to_owned());
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            let response = request.send().unwrap();
            (response.status().as_u16(), response.text().unwrap())
        };

        for token in [None, Some("exh_0"), Some(&expired), Some(&revoked)] {
            let expected = if needed == "open" { own_status } else { 401 };
            assert_eq!(send(token).0, expected, "{name} with {token:?}");
        }
        for (scope, collection, token) in &world.tokens {
            let is_allowed = match needed {
                "open" => true,
                "any write" => *scope != "read",
                needed => suffices(scope, needed),
            };
            let is_other = *collection == Some(OTHER);
            let expected = match (is_allowed, is_other, other_status) {
                (false, ..) => 403,
                (true, false, _) => own_status,
                // A record that it cannot see is one that it would have to send.
                (true, true, 0) if *scope != "write" => 403,
                (true, true, 0) => 200,
                (true, true, status) => status,
            };
            let (status, reply) = send(Some(token));
            assert_eq!(
                status, expected,
                "{name} with {scope} in {collection:?}: {reply}"
            );
            assert!(
                !is_other || !world.tells_of_shop(&reply, &example),
                "{name}: {reply}"
            );
        }
    }
    assert_eq!(server.status("/no/such/route", "exh_0"), 401);
}

const REVIEW: &str = r#""id":"$REVIEW","selectionHash":"$HASH""#;

/// A tool or action, the scope that it needs, and arguments with which it reads or writes the shop's records.
const ACTIONS: &[(&str, &str, &str)] = &[
    ("get_context", "read", ""),
    ("get_me", "read", ""),
    ("get_guide", "read", ""),
    ("load_skill", "read", ""),
    ("review_changes brief", "read", REVIEW),
    (
        "review_changes finding",
        "read",
        r#""id":"$REVIEW","key":"$KEY""#,
    ),
    ("review_changes review", "never", ""),
    ("review_changes list", "read", ""),
    (
        "review_changes compare",
        "write",
        r#""base":"$RUN","head":"$RUN","id":"$FOLDER-0000-4000-8000-000000000000""#,
    ),
    ("review_changes prepare_walkthrough", "read", ""),
    ("review_changes publish", "write", ""),
    ("review_changes get", "read", REVIEW),
    ("review_changes review_packet", "read", REVIEW),
    (
        "review_changes text_changes",
        "read",
        r#""id":"$REVIEW","key":"$KEY""#,
    ),
    (
        "review_changes file",
        "read",
        r#""id":"$REVIEW","sourceId":"$RUN","blobId":"manifest""#,
    ),
    (
        "review_changes search",
        "read",
        r#""id":"$REVIEW","pattern":"e""#,
    ),
    (
        "review_changes annotate",
        "annotate",
        r#""id":"$REVIEW","selectionHash":"$HASH","content":{"basis":"fresh_review","verdict":"lgtm","comment":""}"#,
    ),
    ("review_changes approvals", "read", REVIEW),
    ("review_changes prepare_comment", "read", REVIEW),
    ("review_changes export_comment", "never", ""),
    ("list_runs", "read", ""),
    (
        "get_run",
        "read",
        r#""run_id":"$RUN","include_images":false"#,
    ),
    ("get_run_evidence", "read", r#""run_id":"$RUN""#),
    ("tail_run", "read", r#""run_id":"$RUN""#),
    ("manage_execution status", "read", r#""run_id":"$RUN""#),
    ("manage_execution run", "read", r#""run_id":"$RUN""#),
    ("manage_execution review_source", "read", ""),
    ("manage_execution review_publication", "read", ""),
    ("manage_execution plan", "never", ""),
    ("manage_execution record", "never", ""),
    ("manage_execution prepare_review", "write", ""),
    ("manage_execution publish_review", "write", ""),
    ("manage_execution taint", "never", ""),
    ("manage_execution cancel", "never", ""),
    ("manage_execution apply", "never", ""),
    ("query_code_coverage list", "read", ""),
    ("query_code_coverage gaps", "read", ""),
    ("query_code_coverage compare", "read", ""),
    ("query_history", "read", ""),
    ("search_kb", "read", r#""app":"acme/shop""#),
    (
        "get_kb_page",
        "read",
        r#""app":"acme/shop","path":"fees.md""#,
    ),
    ("prepare_knowledge_refresh", "never", ""),
    ("manage_knowledge_uploads prepare_edit", "never", ""),
    (
        "manage_knowledge_uploads upload",
        "write",
        r#""app":"acme/shop","content":"x","upload_id":"u""#,
    ),
    (
        "manage_knowledge_uploads verify",
        "write",
        r#""app":"acme/shop","upload_id":"u""#,
    ),
    ("manage_knowledge_uploads delete", "write", ""),
    ("manage_knowledge_uploads root_operation", "write", ""),
    (
        "manage_knowledge_drafts create",
        "write",
        r#""app":"acme/shop""#,
    ),
    ("manage_knowledge_drafts put", "write", ""),
    ("manage_knowledge_drafts remove", "write", ""),
    ("manage_knowledge_drafts diff", "write", ""),
    (
        "manage_knowledge_drafts list",
        "write",
        r#""app":"acme/shop""#,
    ),
    ("manage_knowledge_drafts discard", "write", ""),
    ("manage_knowledge_drafts publish", "write", ""),
    ("manage_knowledge_drafts select_root", "write", ""),
    (
        "manage_collections create",
        "write",
        r#""repository":"acme/shop""#,
    ),
    ("manage_collections list", "write", ""),
    ("manage_collections select", "never", ""),
    ("manage_collections set_storage", "write", ""),
    (
        "manage_flows create",
        "write",
        r#""app":"acme/shop","name":"a","source":"command = 'true'","request_id":"a""#,
    ),
    ("manage_flows list", "write", r#""app":"acme/shop""#),
    ("manage_flows save", "write", ""),
    ("manage_flows move_preview", "never", ""),
    ("manage_flows move_stage", "never", ""),
    ("manage_flows move_commit", "never", ""),
    ("manage_flows move_inspect", "never", ""),
    ("manage_flows move_cancel", "never", ""),
    (
        "get_flow_source",
        "write",
        r#""app":"acme/shop","flow_id":"a""#,
    ),
];

#[test]
fn every_action_needs_its_scope_and_keeps_to_the_collection() {
    let world = World::new();
    for (tool, action) in exhibit_server::tool_actions() {
        let name = action.map_or(tool.to_owned(), |action| format!("{tool} {action}"));
        let row = ACTIONS.iter().find(|row| row.0 == name);
        let (_, needed, about_shop) = *row.unwrap_or_else(|| panic!("{name} has no row"));
        let mut arguments: Value =
            serde_json::from_str(&format!("{{{}}}", world.fill(about_shop))).unwrap();
        if let Some(action) = action {
            arguments["action"] = action.into();
        }

        for (scope, collection, token) in &world.tokens {
            let (status, reply) = world.server.attempt(token, tool, &arguments);
            let context = format!("{name} with {scope} in {collection:?}: {status} {reply}");
            if needed == "never" || !suffices(scope, needed) {
                assert_eq!(reply["code"], "not_allowed", "{context}");
                assert_eq!(
                    status,
                    if needed == "never" { 200 } else { 403 },
                    "{context}"
                );
            } else if about_shop.is_empty() {
                assert!(status == 200 && reply["code"] != "not_allowed", "{context}");
            } else {
                assert_eq!(
                    reply["ok"] == false,
                    *collection == Some(OTHER),
                    "{context}"
                );
            }
            let is_other = *collection == Some(OTHER);
            assert!(
                !is_other || !world.tells_of_shop(&reply.to_string(), &arguments.to_string()),
                "{context}"
            );
        }
    }

    for (scope, _, token) in &world.tokens {
        let listed: Value = world
            .server
            .mcp("tools/list", &json!({}))
            .bearer_auth(token)
            .send()
            .unwrap()
            .json()
            .unwrap();
        let tools = column(&listed["result"]["tools"], "name");
        assert_eq!(tools.contains(&"manage_flows"), *scope == "write");
        assert!(!listed.to_string().contains("export_comment"));
    }
}
