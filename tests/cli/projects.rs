//! One store serves many repositories, and an agent sees only its own.

use serde_json::json;

use crate::mcp::Client;
use crate::sandbox::{Sandbox, column, list};

/// Makes the repository `name`, and in it a run of a check and a page of knowledge with that name.
fn add_project(sandbox: &Sandbox, name: &str, remote: Option<&str>) {
    sandbox.write(&format!("{name}/pages/{name}.md"), "# Shipping\n");
    sandbox.write(&format!("{name}/out/run.tap"), "1..1\nok 1 - adds\n");
    sandbox.sh(&format!(
        "cd {name}; git init -q -b main; git add -A; git commit -qm {name}"
    ));
    if let Some(remote) = remote {
        sandbox.sh(&format!("git -C {name} remote add origin {remote}"));
    }
    sandbox.sh(&format!(
        "cd {name}; exhibit record out --check {name}; exhibit knowledge freeze pages"
    ));
}

fn two_projects() -> Sandbox {
    let sandbox = Sandbox::new();
    add_project(&sandbox, "a", Some("https://example.com/acme/a.git"));
    add_project(&sandbox, "b", None);
    sandbox
}

/// The checks of the runs that an agent lists in `directory`, and the pages that it finds.
fn seen_from(sandbox: &Sandbox, directory: &str) -> String {
    let mut client = Client::start(sandbox, &["--path", directory]);
    let runs = client.call("list_runs", json!({}));
    let found = client.call("search_kb", json!({"query": "shipping"}));
    client.end();
    let checks = column(&runs["runs"], "check");
    let pages = column(&found["results"], "path");
    [checks, pages].concat().join(" ")
}

#[test]
fn an_agent_sees_the_runs_and_knowledge_of_its_own_project() {
    let sandbox = two_projects();
    assert_eq!(seen_from(&sandbox, "a"), "a a.md");
    assert_eq!(seen_from(&sandbox, "b"), "b b.md");
    assert_eq!(seen_from(&sandbox, "."), "b a b.md");

    sandbox.ok(&["store", "reindex"]);
    assert_eq!(seen_from(&sandbox, "a"), "a a.md");
}

#[test]
fn worktrees_and_clones_are_one_project() {
    let sandbox = two_projects();
    sandbox.sh("git -C b worktree add -q ../b-worktree
        git clone -q b b-clone
        git clone -q a a-clone
        git -C a-clone remote set-url origin git@example.com:Acme/a.git");
    assert_eq!(seen_from(&sandbox, "b-worktree"), "b b.md");
    assert_eq!(seen_from(&sandbox, "b-clone"), "b b.md");
    assert_eq!(seen_from(&sandbox, "a-clone"), "a a.md");
}

#[test]
fn downloaded_files_join_the_project_of_the_working_directory_or_the_named_one() {
    let sandbox = two_projects();
    sandbox.write("download/run.tap", "1..1\nok 1 - adds\n");
    sandbox.sh("cd b; exhibit record ../download --check fetched --commit HEAD");
    sandbox.sh("exhibit --collection acme/a record download --check named");
    sandbox.sh("exhibit record download --check homeless");
    assert_eq!(seen_from(&sandbox, "a"), "homeless named a a.md");
    assert_eq!(seen_from(&sandbox, "b"), "homeless fetched b b.md");
}

#[test]
fn a_person_lists_the_whole_store_unless_they_name_a_project() {
    let sandbox = two_projects();
    assert_eq!(sandbox.sh("cd a; exhibit runs | grep -c passed"), "2");
    let own = sandbox.sh("cd a; exhibit runs --collection . | grep -c passed");
    assert_eq!(own, "1");
    let named = sandbox.ok(&["runs", "--collection", "acme/a"]);
    assert_eq!(column(&named["runs"], "check"), ["a"]);
    assert_eq!(
        sandbox.fails(&["runs", "--collection", "."]),
        "2 invalid_argument"
    );
}

#[test]
fn a_review_stays_in_its_project_when_it_travels() {
    let sandbox = two_projects();
    sandbox.sh(
        "cd b; id=$(exhibit compare HEAD HEAD --json | sed 's/.*\"id\":\"\\([^\"]*\\)\".*/\\1/')
        exhibit pack $id ../review.tar.zst",
    );
    let sandbox = sandbox.with("EXHIBIT_STORE", "../elsewhere");
    sandbox.ok(&["unpack", "review.tar.zst"]);
    for (directory, count) in [("a", 0), ("b", 1)] {
        let mut client = Client::start(&sandbox, &["--path", directory]);
        let listed = client.call("review_changes", json!({"action": "list"}));
        assert_eq!(list(&listed["reviews"]).len(), count, "{directory}");
        client.end();
    }
}
