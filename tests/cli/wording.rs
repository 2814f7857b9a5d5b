//! What people read in a terminal.

use crate::sandbox::{Sandbox, source};

#[test]
fn compare_prints_a_short_summary() {
    let [base, head] = ["base", "head"].map(|side| source(&format!("examples/shop/{side}")));
    let arguments = [
        "compare",
        &base,
        &head,
        "--id",
        "11111111-2222-4333-8444-555555555555",
        "--export",
        "review",
    ];
    let summary = Sandbox::new().transcript(&arguments);
    let readme = std::fs::read_to_string(source("README.md")).unwrap();
    let shown = readme
        .split("```text\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    assert!(
        shown.lines().count() > 5
            && shown
                .lines()
                .all(|line| line.trim() == "…" || summary.contains(line)),
        "{summary}"
    );
    assert!(summary.ends_with("Review 11111111 is ready: no evidence is missing\nWrote 40 files; start with review/comment.md\n--- stderr\n"), "{summary}");
}

#[test]
fn bad_input_gets_one_message_with_a_hint_and_leaves_the_store_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a.txt", "1");
    sandbox.write("junit.xml", "Segmentation fault");
    sandbox.write("selection.json", r#"{"formatVersion": 1}"#);
    let commands: [&[&str]; 8] = [
        &["record", "junit.xml"],
        &["record", "out", "gone"],
        &["compare", "out", "gone"],
        &["compare", "out", "out", "--export", "out"],
        &["compare", "out", "out", "--threshold", "2"],
        &["show", "deadbeef"],
        &["publish", "selection.json"],
        &["verify", "out", "--key", "selection.json"],
    ];
    insta::assert_snapshot!(commands.map(|command| sandbox.transcript(command).replace("--- stdout\n--- stderr\n", "")).concat(), @r"
    exit 2
    error: `junit.xml` is named or begins like a report, and cannot be read as one
    hint: check the runner's reporter, or record the file's directory to keep it with a gap
    exit 2
    error: cannot read `gone`: No such file or directory (os error 2)
    hint: check the path, and that you may read it
    exit 2
    error: `gone` is not a path, a run's id or a Git revision
    hint: check the spelling; `exhibit runs`, `reviews` and `ls` list what there is
    exit 2
    error: `out` already exists
    hint: choose a path that does not exist yet; nothing is ever overwritten
    exit 2
    error: the threshold 2 is not from 0 to 1
    hint: correct the argument; `--help` or the tool's schema describes each one
    exit 2
    error: no review or run or knowledge revision has the id `deadbeef`
    hint: check the spelling; `exhibit runs`, `reviews` and `ls` list what there is
    exit 2
    error: the selection is refused: `formatVersion` must be 2
    hint: build the selection from each publication's descriptor, or let `compare` write it
    exit 2
    error: the key is not an Ed25519 public key in SPKI PEM
    hint: make a key pair with `exhibit key new FILE`; sign with `FILE`, and verify with `FILE.pub`
    ");
    assert_eq!(sandbox.ok(&["store", "check"])["objects"], 0);
    assert_eq!(
        [
            sandbox.fails(&["record"]),
            sandbox.fails(&["record", "out", "--shard", "5/4"])
        ],
        ["2 invalid_argument"; 2]
    );
}

#[test]
fn a_broken_report_among_good_files_is_kept_and_is_a_gap() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "out/junit.xml",
        "<testsuite><testcase name='a\u{202e}\x1b]0;title\x07b\x08'><failure/></testcase><testc",
    );
    sandbox.write("out/a.txt", "1");
    let id = "11111111-2222-4333-8444-555555555555";
    insta::assert_snapshot!(sandbox.transcript(&["record", "out", "--id", id]), @r"
    exit 0
    --- stdout
    Run 11111111 of tests failed: 1 failed, 2 originals
      gap            `junit.xml` is cut short, so the cases after the cut are missing
    --- stderr
    ");
    assert!(
        sandbox
            .transcript(&["show", "11111111"])
            .contains(r"a\u{202e}b\u{8}")
    );
    assert_eq!(sandbox.ok(&["ls", "11111111"])["resolved_from"], "11111111");
}

#[test]
fn colour_is_only_for_those_who_want_it_and_a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "a line\n".repeat(500_000));
    let run = sandbox.record(&["a.txt"]);
    let has_colour = |variables: &str| {
        sandbox
            .sh(&format!("{variables} exhibit show {run}"))
            .contains('\x1b')
    };
    assert_eq!(
        ["", "CLICOLOR_FORCE=1", "CLICOLOR_FORCE=1 NO_COLOR=1"].map(has_colour),
        [false, true, false]
    );
    for command in [
        format!("cat {run} a.txt"),
        format!("grep {run} line --limit 99999"),
        "completions zsh".into(),
    ] {
        assert_eq!(
            sandbox.sh(&format!(
                "{{ {{ exhibit {command} 2>&3; echo $? >&3; }} | true; }} 3>&1 | grep -v 'there are more'"
            )),
            "0"
        );
    }
}
