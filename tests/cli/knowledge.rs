//! Keeping knowledge pages current: retries, races, refusals and sharing.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::chance::{assert_says, repository};
use crate::mcp::Client;
use crate::sandbox::{Sandbox, column, files, list, text};

const UPLOADS: &str = "manage_knowledge_uploads";
const DRAFTS: &str = "manage_knowledge_drafts";

/// Publishes `pages` over `base`, and returns the revision.
fn publish(sandbox: &Sandbox, base: Option<&str>, pages: &[(&str, &str)]) -> String {
    let mut create = vec!["knowledge", "draft", "create"];
    create.extend(base.iter().flat_map(|base| ["--base", base]));
    let draft = sandbox.ok(&create);
    let draft = text(&draft["draft_id"]);
    for (path, content) in pages {
        sandbox.write("../page.md", content);
        let upload = sandbox.ok(&["knowledge", "upload", "add", "../page.md"]);
        sandbox.ok(&[
            "knowledge",
            "draft",
            "put",
            draft,
            path,
            text(&upload["upload_id"]),
        ]);
    }
    text(&sandbox.ok(&["knowledge", "draft", "publish", draft])["revision_id"]).to_owned()
}

fn root(sandbox: &Sandbox) -> Value {
    sandbox.ok(&["knowledge", "draft", "list"])["root_revision_id"].take()
}

#[test]
fn an_upload_is_exact_and_safe_to_repeat_across_a_restart() {
    let sandbox = repository("");
    let before = files(&sandbox.path(""));
    let content = "\u{feff}# Fees\r\n\r\n490\r\n";
    let upload =
        json!({"action": "upload", "content": content, "upload_id": "u", "operation_id": "o"});
    let first = Client::start(&sandbox, &[]).call(UPLOADS, upload.clone());
    assert_eq!(
        first["content_hash"],
        format!("blake3:{}", blake3::hash(content.as_bytes()))
    );

    let mut client = Client::start(&sandbox, &[]);
    assert_eq!(client.call(UPLOADS, upload), first);
    for operation in ["o", "another"] {
        let other = json!({"action": "upload", "content": "x", "upload_id": "u", "operation_id": operation});
        assert_eq!(client.call(UPLOADS, other)["code"], "conflict");
    }
    assert_eq!(
        client.call(UPLOADS, json!({"action": "verify", "upload_id": "u"}))["state"],
        "verified"
    );

    let long =
        json!({"action": "upload", "content": "x".repeat(256 * 1024 + 1), "upload_id": "long"});
    assert_eq!(client.call(UPLOADS, long)["code"], "limit_exceeded");
    let verified = client.call(UPLOADS, json!({"action": "verify", "upload_id": "long"}));
    assert_eq!(verified["rejection"]["code"], "incomplete");
    assert_says(text(&verified["rejection"]["message"]), "was rejected");

    client.call(DRAFTS, json!({"action": "create", "draft_id": "d"}));
    client.call(
        DRAFTS,
        json!({"action": "put", "draft_id": "d", "path": "a.md", "upload_id": "u"}),
    );
    let published = client.call(DRAFTS, json!({"action": "publish", "draft_id": "d"}));
    assert_eq!(
        client.call(DRAFTS, json!({"action": "publish", "draft_id": "d"})),
        published
    );
    assert_eq!(client.call("search_kb", json!({}))["code"], "not_found");

    let edit =
        json!({"action": "prepare_edit", "path": "a.md", "revision_id": published["revision_id"]});
    let copy = client.call(UPLOADS, edit);
    assert_eq!(
        fs::read_to_string(text(&copy["file_path"])).unwrap(),
        content
    );
    assert_eq!(files(&sandbox.path("")), before);
}

#[test]
fn an_agent_uploads_no_secret_and_no_file_from_outside() {
    let config = "[checks.a]\ncommand = 'true'\nredact_env = ['TOKEN']";
    let sandbox = repository(config).with("TOKEN", "hunter2hunter2");
    sandbox.write("../outside.md", "# Private");
    sandbox.write("inside.md", "# Ours");
    sandbox.write("latin.md", b"caf\xe9");
    sandbox.sh("ln -s ../outside.md link.md");
    let mut client = Client::start(&sandbox, &[]);
    let cases = [
        (json!({"file_path": "../outside.md"}), json!("outside_root")),
        (json!({"file_path": "link.md"}), json!("outside_root")),
        (json!({"file_path": ".git/HEAD"}), json!("outside_root")),
        (json!({"file_path": "latin.md"}), json!("invalid_argument")),
        (
            json!({"content": "it is hunter2hunter2"}),
            json!("invalid_argument"),
        ),
        (
            json!({"content": "a", "file_path": "inside.md"}),
            json!("invalid_argument"),
        ),
        (json!({"file_path": "inside.md"}), Value::Null),
    ];
    for (mut arguments, code) in cases {
        arguments["action"] = "upload".into();
        assert_eq!(
            client.call(UPLOADS, arguments.clone())["code"],
            code,
            "{arguments}"
        );
    }
    for path in ["../a.md", "/a.md", "a.txt"] {
        let refused = client.call(UPLOADS, json!({"action": "prepare_edit", "path": path}));
        assert_eq!(refused["code"], "invalid_argument");
    }
}

#[test]
fn only_unused_staging_can_be_deleted() {
    let sandbox = repository("");
    sandbox.sh("for id in unused dropped kept; do echo \"# $id\" > ../p.md; exhibit knowledge upload add ../p.md --id $id; done
        for id in dropped kept; do exhibit knowledge draft create $id; exhibit knowledge draft put $id a.md $id; done
        exhibit knowledge draft publish kept");
    let delete = |id| ["knowledge", "upload", "delete", id];
    sandbox.ok(&delete("unused"));
    assert_eq!(
        sandbox.ok(&["knowledge", "upload", "verify", "unused"])["state"],
        "rejected"
    );
    assert_eq!(sandbox.fails(&delete("dropped")), "2 conflict");
    sandbox.ok(&["knowledge", "draft", "discard", "dropped"]);
    sandbox.ok(&delete("dropped"));
    assert_eq!(sandbox.fails(&delete("kept")), "2 conflict");
    sandbox.sh("exhibit store gc; exhibit store check");
}

#[test]
fn of_processes_that_select_a_root_at_once_one_wins() {
    let sandbox = repository("");
    let revisions: Vec<String> = (0..6)
        .map(|n| publish(&sandbox, None, &[("a.md", &format!("# {n}"))]))
        .collect();
    let start = |revision: &String| {
        let mut command = sandbox.command(&[
            "--json",
            "knowledge",
            "select-root",
            revision,
            "--id",
            revision,
        ]);
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    let racers: Vec<_> = revisions.iter().map(start).collect();
    let mut winners = Vec::new();
    for (revision, racer) in revisions.iter().zip(racers) {
        let reply: Value =
            serde_json::from_slice(&racer.wait_with_output().unwrap().stdout).unwrap();
        let outcome = sandbox.ok(&["knowledge", "root-operation", revision]);
        if reply["ok"] == true {
            assert_eq!(outcome["state"], "selected");
            winners.push(revision.as_str());
        } else {
            assert_eq!(reply["code"], "conflict");
            assert_eq!(outcome["rejection"]["code"], "conflict");
            sandbox.ok(&["knowledge", "read", "a.md", "--revision", revision]);
        }
    }
    assert_eq!(winners, [text(&root(&sandbox))]);
    assert_eq!(
        sandbox.ok(&["knowledge", "root-operation", "never"])["state"],
        "unconfirmed"
    );
}

#[test]
fn another_store_reads_the_root_from_the_remote_and_other_projects_do_not() {
    let sandbox = repository("").with_remote();
    let revision = publish(&sandbox, None, &[("fees.md", "# Fees\n490")]);
    sandbox.ok(&["knowledge", "select-root", &revision]);
    sandbox.ok(&["collections", "create", "Shop"]);

    let elsewhere = sandbox.with("EXHIBIT_STORE", "../other");
    assert_eq!(
        elsewhere.sh("exhibit knowledge read fees.md"),
        "# Fees\n490"
    );
    assert!(
        elsewhere.ok(&["--collection", "x", "knowledge", "draft", "list"])["root_revision_id"]
            .is_null()
    );

    elsewhere.sh("rm -rf .git");
    let mut client = Client::start(&elsewhere, &[]);
    assert_eq!(
        client.call(DRAFTS, json!({"action": "list"}))["code"],
        "invalid_argument"
    );
    assert_eq!(
        client.call(DRAFTS, json!({"action": "list", "app": "shop"}))["root_revision_id"],
        revision
    );
    client.call(
        "manage_collections",
        json!({"action": "select", "app": "Shop"}),
    );
    assert_eq!(
        client.call("search_kb", json!({"query": "490"}))["revision_id"],
        revision
    );
    assert_eq!(root(&elsewhere), revision);
}

#[test]
fn search_ranks_a_title_over_a_mention_and_names_the_heading() {
    let sandbox = repository("");
    let pages = [
        (
            "a.md",
            "# Cart\n\n## Totals\n\nThe total has the Shipping too.\n",
        ),
        ("b.md", "# Shipping\n\nIt costs 490.\n"),
        ("c.md", "# Tax\n"),
    ];
    let revision = publish(&sandbox, None, &pages);
    let search = |words: &str| {
        sandbox.ok(&["knowledge", "search", words, "--revision", &revision])["hits"].take()
    };
    let hits = search("shipping");
    assert_eq!(column(&hits, "path"), ["b.md", "a.md"]);
    assert_eq!(
        (&hits[1]["heading"], &hits[1]["line"]),
        (&json!("Totals"), &json!(5))
    );
    assert_eq!(column(&search("ship it 490"), "path"), ["b.md"]);
    assert!(list(&search("\" OR NEAR(tax *")).is_empty());

    sandbox.sh("rm -r ../store/index");
    assert_eq!(search("shipping"), hits);
}

#[test]
fn search_ranks_words_side_by_side_over_the_same_words_apart() {
    let sandbox = repository("");
    let pages = [
        ("a.md", "# A\nUsage: one line, or a line more.\n"),
        ("b.md", "# B\nThis sets the text of the usage line.\n"),
        ("c.md", "# C\nA line on usage.\n"),
    ];
    let revision = publish(&sandbox, None, &pages);
    let found = sandbox.ok(&["knowledge", "search", "usage line", "--revision", &revision]);
    assert_eq!(list(&found["hits"]).len(), 3);
    assert_eq!(found["hits"][0]["path"], "b.md");
}

#[test]
fn a_copy_to_edit_starts_as_the_page_that_the_project_reads() {
    let sandbox = repository("");
    let copy_of = |path: &str| {
        let prepared = sandbox.ok(&["knowledge", "edit", path]);
        fs::read_to_string(text(&prepared["file_path"])).unwrap()
    };
    assert_eq!(copy_of("fees.md"), "");

    sandbox.write("../pages/fees.md", "# Frozen\n");
    sandbox.ok(&["knowledge", "freeze", "../pages"]);
    assert_eq!(copy_of("fees.md"), "# Frozen\n");

    let revision = publish(&sandbox, None, &[("fees.md", "# Selected\n")]);
    sandbox.ok(&["knowledge", "select-root", &revision]);
    assert_eq!(copy_of("fees.md"), "# Selected\n");
    assert_eq!(copy_of("new.md"), "");
}

#[test]
fn a_refresh_reads_the_root_and_puts_the_page_with_a_rare_term_first() {
    let sandbox = repository("");
    sandbox.sh("echo 'FLAT_FEE = 490' > checkout.py; git add .; git commit -qm fee
        echo 'FLAT_FEE = 590' > checkout.py; echo raised > CHANGES.md; git add .; git commit -qm raise");
    let pages = [
        ("a.md", "# A\nThe checkout has three steps.\n"),
        ("b.md", "# B\nThe checkout needs an address.\n"),
        ("c.md", "# C\nNothing changes here.\n"),
        ("d.md", "# D\nShipping costs 490.\n"),
    ];
    let revision = publish(&sandbox, None, &pages);
    sandbox.ok(&["knowledge", "select-root", &revision]);
    let task = sandbox.ok(&["knowledge", "refresh", "HEAD~1", "HEAD"]);
    assert_eq!(column(&task["pages"], "path"), ["d.md", "a.md", "b.md"]);

    let first = json!({"base_ref": "HEAD~1", "candidate_ref": "HEAD", "uninitialized": true});
    let refused = Client::start(&sandbox, &[]).call("prepare_knowledge_refresh", first);
    assert_eq!(refused["code"], "conflict");
}

#[test]
fn a_review_shows_the_diffs_of_its_pages() {
    let sandbox = repository("");
    let base = publish(
        &sandbox,
        None,
        &[("fees.md", "# Fees\n490\n"), ("tax.md", "# Tax\n")],
    );
    let head = publish(&sandbox, Some(&base), &[("fees.md", "# Fees\n590\n")]);
    let run = sandbox.run_pay("");
    let findings = sandbox.findings(&[
        &run,
        &run,
        "--base-knowledge",
        &base,
        "--head-knowledge",
        &head,
    ]);
    assert_eq!(column(&findings["knowledge"], "path"), ["fees.md"]);
    assert_says(&sandbox.comment(), "-490\n");
}

#[test]
fn a_knowledge_maintainer_cannot_delete_record_export_or_run() {
    let sandbox = repository("");
    let mut client = Client::start(&sandbox, &["--profile", "knowledge-maintainer"]);
    let upload = client.call(UPLOADS, json!({"action": "upload", "content": "# A"}));
    let refused = [
        (
            UPLOADS,
            json!({"action": "delete", "upload_id": upload["upload_id"], "operation_id": "d"}),
        ),
        (
            "manage_execution",
            json!({"action": "record", "paths": ["."]}),
        ),
        ("manage_execution", json!({"action": "apply"})),
        ("review_changes", json!({"action": "export_comment"})),
        (
            "manage_flows",
            json!({"action": "create", "name": "a", "source": "command = 'true'"}),
        ),
    ];
    for (tool, arguments) in refused {
        assert_eq!(
            client.call(tool, arguments.clone())["code"],
            "not_allowed",
            "{arguments}"
        );
    }
    assert_eq!(
        client.call("get_context", json!({}))["profile"],
        "knowledge-maintainer"
    );
    for name in ["knowledge-corpus", "flow-authoring"] {
        assert_says(
            text(&client.call("load_skill", json!({"name": name}))["text"]),
            "```mcp",
        );
    }
}
