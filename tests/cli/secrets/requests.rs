//! Each way to name a secret is honoured, or refused.

use serde_json::json;

use super::{shows, store_contents};
use crate::mcp::Client;
use crate::sandbox::{Sandbox, files, text};

const SECRET: &str = "sk_live_9fQ2x7LmZp41Kd";

const DECLARING: &str =
    "[checks.tests]\ncommand = 'true'\nredact_env = ['TOKEN']\nwithhold = ['*.har']";

/// The folder `head` has the secret, and a file to withhold.
fn scene() -> Sandbox {
    let sandbox = Sandbox::new().with("TOKEN", SECRET);
    sandbox.write("base/note.txt", "old\n");
    sandbox.write("head/note.txt", format!("token {SECRET}\n"));
    sandbox.write("head/session.har", "cookie-value\n");
    sandbox
}

#[test]
fn a_run_that_did_not_keep_a_secret_out_is_not_compared_as_if_it_had() {
    let sandbox = scene();
    let base = sandbox.record(&["base", "--commit", &"a".repeat(40)]);
    let head = sandbox.record(&["head", "--commit", &"b".repeat(40)]);
    for sides in [[base, head], ["a".repeat(40), "b".repeat(40)]] {
        for flag in ["--redact-env=TOKEN", "--withhold=*.har"] {
            let command = ["compare", &sides[0], &sides[1], flag, "--export", "review"];
            assert_eq!(sandbox.fails(&command), "2 invalid_argument");
            assert!(!sandbox.path("review").exists());
        }
    }

    let flags = ["--redact-env=TOKEN", "--withhold=*.har"];
    let base = sandbox.record(&["base", flags[0], flags[1]]);
    let head = sandbox.record(&["head", flags[0], flags[1]]);
    sandbox.ok(&["compare", &base, &head, flags[0], flags[1]]);
}

#[test]
fn a_flag_for_a_bundle_is_refused_where_none_is_exported() {
    let sandbox = scene();
    sandbox.sh("exhibit key new key");
    for flag in [
        "--originals",
        "--key=key",
        "--media-url=https://example.com",
        "--max-comment-chars=9000",
    ] {
        assert_eq!(
            sandbox.fails(&["compare", "base", "head", flag]),
            "2 invalid_argument"
        );
    }
}

#[test]
fn what_an_author_writes_is_redacted() {
    let sandbox = scene();
    let reply = sandbox.sh(
        r#"exhibit compare base head --redact-env TOKEN --export review --json \
            --title "t $TOKEN" --intent "i $TOKEN" --summary "s $TOKEN" --exclusion "e $TOKEN""#,
    );
    let mut contents = store_contents(&sandbox, "../store");
    contents.extend(files(&sandbox.path("review")).into_values());
    contents.push(reply.into_bytes());
    assert!(!shows(&contents, SECRET));
    assert_eq!(
        sandbox
            .read("review/selection.json")
            .matches("[REDACTED:TOKEN]")
            .count(),
        4
    );
}

#[test]
fn declared_secrets_stay_out_however_files_and_words_come_in() {
    let sandbox = scene();
    sandbox.write("exhibit.toml", DECLARING);
    let run = sandbox.record(&["head"]);
    assert_eq!(
        sandbox.sh(&format!("exhibit cat {run} note.txt")),
        "token [REDACTED:TOKEN]"
    );
    let review = sandbox.ok(&[
        "compare", "base", "head", "--intent", SECRET, "--export", "review",
    ]);
    sandbox.ok(&["annotate", text(&review["id"]), "--comment", SECRET]);

    let mut client = Client::start(&sandbox, &[]);
    let recorded = client.manage(json!({"action": "record", "paths": ["head"]}));
    assert_eq!(recorded["status"], "passed", "{recorded}");
    client.end();

    // A selection is hashed as it is given.
    let selection = sandbox.read("review/selection.json");
    sandbox.write(
        "selection.json",
        selection.replace("[REDACTED:TOKEN]", SECRET),
    );
    assert_eq!(
        sandbox.fails(&["publish", "selection.json"]),
        "2 invalid_selection"
    );

    let contents = store_contents(&sandbox, "../store");
    assert!(!shows(&contents, SECRET));
    assert!(!shows(&contents, "cookie-value"));
}
