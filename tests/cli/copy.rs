//! What the temporary copy of the base has, and what it must not take from the head.

use serde_json::Value;

use crate::sandbox::{Sandbox, column, files};

/// Passes if `data/value` says `good`.
const CHECK: &str = r#"[checks.a]
command = 'mkdir -p out; { echo 1..1; grep -q good data/value || printf "not "; echo ok 1 - value; } > out/a.tap'
collect = ["out"]
"#;

fn repository(more_config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("exhibit.toml", format!("{CHECK}{more_config}"));
    sandbox.sh(
        "git config --global protocol.file.allow always; git init -qb main; echo out > .gitignore",
    );
    sandbox
}

fn commit_and_branch(sandbox: &Sandbox) {
    sandbox.sh("git add -A; git commit -qm base; git checkout -qb topic");
}

fn review(sandbox: &Sandbox, edit: &str) -> Value {
    sandbox.sh(&format!("{edit}; git add -A; git commit -qm head"));
    sandbox.ok(&["review"])
}

#[test]
fn a_partial_clone_fetches_the_bases_files_or_refuses() {
    let sandbox = repository("");
    sandbox.write("data/value", "good");
    commit_and_branch(&sandbox);
    sandbox
        .sh("echo bad > data/value; git commit -qam head; git config uploadpack.allowFilter true");
    for (name, filter) in [
        ("blobless", "blob:none"),
        ("treeless", "tree:0"),
        ("cut-off", "blob:none"),
    ] {
        sandbox.sh(&format!(
            "git clone -q --filter={filter} file://$PWD ../{name}"
        ));
    }
    let review_in = |clone| {
        sandbox.sh(&format!(
            "cd ../{clone}; exhibit --store ../{clone}-store review origin/main 2>&1 || true"
        ))
    };
    assert!(review_in("blobless").contains("\n1 new failure"));
    assert!(review_in("treeless").contains("\n1 new failure"));

    sandbox.sh("git -C ../cut-off remote set-url origin file:///gone");
    assert!(review_in("cut-off").contains("this partial clone lacks files"));
}

#[test]
fn a_copy_that_lacks_a_file_is_refused() {
    let sandbox = repository("");
    sandbox.write("data/value", "good");
    commit_and_branch(&sandbox);
    sandbox.sh("echo bad > data/value; git commit -qam head; rm .git/objects/$(git rev-parse main:data/value | sed 's|..|&/|')");
    assert_eq!(sandbox.fails(&["review"]), "2 git_failed");
}

#[test]
fn a_submodule_is_at_the_bases_commit_or_is_a_gap() {
    let sandbox = repository("");
    sandbox.sh("git init -qb main ../data; cd ../data; echo good > value; git add value; git commit -qm good");
    sandbox.sh("git submodule -q add ../data data");
    commit_and_branch(&sandbox);
    let reply = review(
        &sandbox,
        "cd data; echo bad > value; git commit -qam bad; cd ..",
    );
    assert_eq!(reply["headline"], "1 new failure");

    sandbox.sh("rm .git/modules/data/objects/$(git rev-parse main:data | sed 's|..|&/|'); echo $(git rev-parse topic:data) > .git/modules/data/shallow");
    let again = sandbox.ok(&["review", "--rerun-base"]);
    assert_eq!(column(&again["gaps"], "code"), ["incomplete_copy"]);
}

#[test]
fn an_ignored_file_is_copied_when_named_and_its_absence_is_suspected() {
    let sandbox = repository("");
    sandbox.sh("echo data >> .gitignore; mkdir data; echo good hunter2 > data/value");
    commit_and_branch(&sandbox);
    let without = review(&sandbox, "echo hello > README.md");
    assert_eq!(without["headline"], "1 fixed");
    assert!(column(&without["notes"], "code").contains(&"no_source_changed"));

    sandbox.sh("echo \"copy = ['data/val*']\" >> exhibit.toml; git commit -qam copy");
    let with = sandbox.ok(&["review", "--export", "../review", "--originals"]);
    assert_eq!(with["headline"], "Same result in 1 test");
    assert_eq!(
        sandbox.ok(&["grep", with["id"].as_str().unwrap(), "hunter2"])["matches"],
        serde_json::json!([])
    );
}

#[test]
fn the_copys_path_is_no_difference() {
    let sandbox = repository("");
    let command = r#"mkdir -p out; pwd > out/where.txt; basename "$PWD" > out/name.txt; yes "$PWD/x" | head -50000 > out/long.txt; pwd | sed "s|/|\\\\/|g; s|.*|\"&\"|" > out/a.json"#;
    sandbox.write(
        "exhibit.toml",
        format!("[checks.a]\ncommand = '''{command}'''\ncollect = ['out']"),
    );
    commit_and_branch(&sandbox);
    assert_eq!(
        review(&sandbox, "touch new")["headline"],
        "Same files on both sides, and no tests"
    );
    let temporary = files(&sandbox.path(".."));
    assert!(!temporary.keys().any(|name| name.contains("exhibit-base-")));
}

#[test]
fn an_import_path_into_the_heads_sources_is_pointed_at_the_copy() {
    let sandbox = repository("");
    sandbox.write(
        "exhibit.toml",
        CHECK.replace("data/value", "$NODE_PATH/value"),
    );
    sandbox.sh("mkdir data out; echo good > data/value");
    commit_and_branch(&sandbox);
    let data = sandbox.path("data");
    let sandbox = sandbox.with("NODE_PATH", data.to_str().unwrap());
    assert_eq!(
        review(&sandbox, "echo bad > data/value")["headline"],
        "1 new failure"
    );
}

#[test]
fn a_trace_into_the_head_is_a_gap_and_a_mention_or_an_ignored_file_is_not() {
    for (printed, is_gap) in [
        ("at $HEAD/data/value:3:1", true),
        ("File \\\"$HEAD/data/value\\\", line 3", true),
        ("$(realpath --relative-to=. $HEAD/data/value):3: in f", true),
        ("using $HEAD/data/value", false),
        ("at $HEAD/out/ignored:3:1", false),
    ] {
        let sandbox = repository("");
        sandbox.write("data/value", "good");
        sandbox.write("out/ignored", "");
        sandbox.write(
            "exhibit.toml",
            format!("[checks.a]\ncommand = 'echo \"{printed}\"'"),
        );
        commit_and_branch(&sandbox);
        let head = sandbox.path("").canonicalize().unwrap();
        let reply = review(&sandbox.with("HEAD", head.to_str().unwrap()), "touch new");
        assert_eq!(
            column(&reply["gaps"], "code") == ["base_loaded_head"],
            is_gap,
            "{printed}: {reply}"
        );
    }
}
