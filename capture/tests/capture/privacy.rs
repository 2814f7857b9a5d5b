//! Secrets and withheld files stay out of the store.

use std::io::{Cursor, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_capture::{Execution, Options, Run, WithheldReason};
use exhibit_cas::{Digest, Objects};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::scene::{Scene, assert_no_gaps, cases, gaps, roles};

const SECRET: &str = "hunter2/\"<é>&+ 99";

/// Runs a command that touches every file of the scene, with the secret in its environment.
fn run_with_secret(scene: &Scene, script: &str) -> Run {
    let script = format!("touch -c *; {script}");
    let mut execution = Execution::default();
    execution.command = vec!["sh".into(), "-c".into(), script.into(), SECRET.into()];
    execution.directory = Some(scene.folder());
    execution.collect = vec![".".into()];
    execution.env.insert("TOKEN".into(), SECRET.into());
    let mut options = Options::default();
    options.redact_env = vec!["TOKEN".into(), "NEVER_SET".into()];
    exhibit_capture::run(&scene.store, &execution, &options).unwrap()
}

fn zip_of(name: &str, content: &str) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, SimpleFileOptions::default()).unwrap();
    zip.write_all(content.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

/// A Playwright report that holds an attachment as base64.
fn with_body(name: &str, body: &[u8]) -> String {
    let result = format!(
        r#"{{"status": "passed", "attachments": [{{"name": "{name}", "contentType": "text/plain", "body": "{}"}}]}}"#,
        STANDARD.encode(body)
    );
    format!(
        r#"{{"config": {{"rootDir": "/"}}, "suites": [{{"specs": [{{"title": "a", "tests": [{{"status": "expected", "results": [{result}]}}]}}]}}]}}"#
    )
}

#[cfg(unix)]
#[test]
fn a_secret_is_replaced_in_every_form_and_place() {
    let base64_alone = STANDARD.encode(SECRET);
    let base64_after_user = STANDARD.encode(format!("user:{SECRET}"));
    let forms = [
        SECRET,
        &serde_json::to_string(SECRET).unwrap(),
        &serde_json::to_string(SECRET)
            .unwrap()
            .replace('+', "\\u002B"),
        "hunter2%2F%22%3C%C3%A9%3E%26%2B%2099",
        &base64_alone,
        &base64_after_user,
    ];
    let junit = "<testsuite><testcase name='hunter2/&quot;&lt;é&gt;&amp;+ 99'><failure message='hunter2/\"&lt;é>&amp;+ 99'/></testcase></testsuite>";
    // It is too large to be searched whole, and the secret lies across two reads.
    let mut large = vec![b'x'; (65 << 20) + (1 << 18) - 5];
    large.extend(SECRET.as_bytes());
    let scene = Scene::new(&[]);
    scene.write("forms.txt", forms.join("\n"));
    scene.write("junit.xml", junit);
    scene.write("results.json", with_body("note", SECRET.as_bytes()));
    scene.write("large.log", large);
    let run = run_with_secret(
        &scene,
        r#"printf hunt; sleep 0.1; printf %s "${TOKEN#hunt}"; echo "$TOKEN" >&2"#,
    );

    assert_eq!(run.evidence.originals.len(), 7);
    let mut texts = vec![serde_json::to_string(&run).unwrap()];
    for original in &run.evidence.originals {
        texts.push(scene.stored_text(original));
    }
    for text in texts {
        for trace in ["hunter2", &base64_alone[..12], &base64_after_user[8..20]] {
            assert!(!text.contains(trace), "{text:.300}");
        }
    }
    assert_eq!(cases(&run)[1], "failed [REDACTED:TOKEN]");
    let [token, never_set] = &run.evidence.privacy.redacted[..] else {
        panic!("{:?}", run.evidence.privacy.redacted)
    };
    assert!(token.set && token.replacements > 0);
    assert!(!never_set.set && never_set.replacements == 0);
}

#[cfg(unix)]
#[test]
fn what_a_secret_cannot_be_cut_out_of_is_withheld_and_is_a_gap() {
    let as_json = serde_json::to_string(SECRET).unwrap();
    let zip = zip_of("trace.network", &as_json.replace('+', "\\u002B").repeat(50));
    let page = format!(
        "<html><script>data:application/zip;base64,{}</script>",
        STANDARD.encode(&zip)
    );
    let scene = Scene::new(&[]);
    scene.write("trace.zip", zip);
    scene.write("core", format!("\0\0{SECRET}"));
    scene.write("index.html", page);
    scene.write(
        "note.zst",
        zstd::encode_all(SECRET.repeat(50).as_bytes(), 3).unwrap(),
    );

    let run = run_with_secret(&scene, "true");
    assert_eq!(roles(&run), ["log stdout", "log stderr"]);
    assert_eq!(gaps(&run), ["withheld_secret"; 4]);
    for withheld in &run.evidence.privacy.withheld {
        assert_eq!(withheld.reason, WithheldReason::Secret);
    }
}

#[test]
fn a_withheld_attachment_leaves_no_body_and_no_copy_behind() {
    let body = b"Jane Doe, 1 Main Street";
    let scene = Scene::new(&[
        ("results.json", with_body("customer", body).as_bytes()),
        ("data/5f3a.txt", body),
        ("keys/id.pem", b"key"),
        ("kept.txt", b"kept"),
    ]);
    let mut options = Options::default();
    options.withhold = vec!["custom*".into(), "*.pem".into()];
    let run = scene.record_with(&options).unwrap();
    assert_eq!(roles(&run), ["file kept.txt", "report results.json"]);
    assert_no_gaps(&run);
    let report = scene.stored_text(&run.evidence.originals[1]);
    assert_eq!(report, with_body("customer", b""));
    assert_eq!(run.evidence.privacy.withheld.len(), 3);
    let error = scene.store.read(&Digest::of(body)).unwrap_err();
    assert_eq!(error.code(), "missing");
}

#[test]
fn a_report_that_is_withheld_as_an_attachment_leaves_none_of_its_output_behind() {
    let output = "Jane Doe, 1 Main Street";
    let inner = format!(
        "<testsuite><testcase name='a'><system-out>{output}</system-out></testcase></testsuite>"
    );
    let outer = with_body("customer", b"").replace(r#""body": """#, r#""path": "inner.xml""#);
    let scene = Scene::new(&[
        ("results.json", outer.as_bytes()),
        ("inner.xml", inner.as_bytes()),
    ]);
    let mut options = Options::default();
    options.withhold = vec!["custom*".into()];
    let run = scene.record_with(&options).unwrap();
    assert_eq!(roles(&run), ["report results.json"]);
    let stored = scene.store.read(&Digest::of(output.as_bytes()));
    assert_eq!(stored.unwrap_err().code(), "missing");
}
