//! What people read in a terminal.

use std::fs;

use crate::sandbox::{ID, Sandbox, source};

#[test]
fn compare_prints_a_short_summary() {
    let base = source("examples/shop/base");
    let head = source("examples/shop/head");
    let arguments = ["compare", &base, &head, "--id", ID, "--export", "review"];
    let summary = Sandbox::new().transcript(&arguments);

    // The README's last block of text is an excerpt of this summary.
    let readme = fs::read_to_string(source("README.md")).unwrap();
    let (_, from_block) = readme.rsplit_once("```text\n").unwrap();
    let (excerpt, _) = from_block.split_once("```").unwrap();
    assert!(excerpt.lines().count() > 5);
    for line in excerpt.lines() {
        assert!(line.trim() == "…" || summary.contains(line), "{summary}");
    }

    let ending = "Review 11111111 is ready: no evidence is missing\n\
                  28 awaiting approval: exhibit approve 11111111\n\
                  Wrote 49 files; start with review/comment.md\n\
                  --- stderr\n";
    assert!(summary.ends_with(ending), "{summary}");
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
    let transcripts = commands.map(|command| sandbox.transcript(command)).concat();
    let messages = transcripts.replace("--- stdout\n--- stderr\n", "");
    insta::assert_snapshot!(messages, @r"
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
    assert_eq!(sandbox.fails(&["record"]), "2 invalid_argument");
    assert_eq!(
        sandbox.fails(&["record", "out", "--shard", "5/4"]),
        "2 invalid_argument"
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
    insta::assert_snapshot!(sandbox.transcript(&["record", "out", "--id", ID]), @r"
    exit 0
    --- stdout
    Run 11111111 of tests failed: 1 failed, 2 originals
      gap            `junit.xml` is cut short, so the cases after the cut are missing
    --- stderr
    ");
    let shown = sandbox.transcript(&["show", "11111111"]);
    assert!(shown.contains(r"a\u{202e}b\u{8}"));
    assert_eq!(sandbox.ok(&["ls", "11111111"])["resolved_from"], "11111111");
}

#[test]
fn colour_is_only_for_those_who_want_it_and_a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "a line\n".repeat(500_000));
    let run = sandbox.record(&["a.txt"]);

    let has_colour = |variables: &str| {
        let shown = sandbox.sh(&format!("{variables} exhibit show {run}"));
        shown.contains('\x1b')
    };
    assert!(!has_colour(""));
    assert!(has_colour("CLICOLOR_FORCE=1"));
    assert!(!has_colour("CLICOLOR_FORCE=1 NO_COLOR=1"));

    for command in [
        format!("cat {run} a.txt"),
        format!("grep {run} line --limit 99999"),
        "completions zsh".into(),
    ] {
        // `true` closes the pipe. Stderr and the exit code get past it on descriptor 3.
        let piped = format!("{{ exhibit {command} 2>&3; echo $? >&3; }} | true");
        let script = format!("{{ {piped}; }} 3>&1 | grep -v 'there are more'");
        assert_eq!(sandbox.sh(&script), "0");
    }
}

#[test]
fn a_new_failure_comes_with_what_its_runner_said() {
    let sandbox = Sandbox::new();
    for (side, failure) in [
        ("base", ""),
        ("head", r#"<failure message="expected 490, got 590"/>"#),
    ] {
        let report = format!(r#"<testsuite><testcase name="fee">{failure}</testcase></testsuite>"#);
        sandbox.write(&format!("{side}/junit.xml"), report);
    }
    let summary = sandbox.sh("exhibit compare base head");
    assert_eq!(
        summary.lines().nth(2).unwrap().trim(),
        "expected 490, got 590"
    );
}

#[test]
fn forgetting_says_what_goes_what_stays_and_how_to_remove_that_too() {
    let sandbox = Sandbox::new();
    sandbox.write("base/a.txt", "1");
    sandbox.write("head/a.txt", "2");
    let id = sandbox.record(&["head"]);
    let run = &id[..8];
    sandbox.ok(&["compare", "base", run, "--id", ID]);

    assert_eq!(
        sandbox.sh(&format!("exhibit store forget {run}")),
        format!(
            "Forgot run {run}\n\
             The published run {run} stays with its files, since review 11111111 needs it\n\
             To remove what stays, name both it and what needs it in one `exhibit store forget`\n\
             Free the room with `exhibit store gc`"
        )
    );
    sandbox.ok(&["store", "forget", run, ID]);
    assert_eq!(sandbox.fails(&["cat", run, "a.txt"]), "2 not_found");
}
