use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_capture::{Execution, WithheldReason};

use super::*;

const SECRET: &str = "hunter2/\"<é>&+ 99";

/// Runs a command that touches every file of the scene, with the secret in its environment.
fn run_with_secret(scene: &Scene, script: &str) -> Run {
    let (mut execution, mut options) = (Execution::default(), Options::default());
    execution.command = ["sh", "-c", &format!("touch -c *; {script}"), SECRET]
        .map(Into::into)
        .into();
    (execution.directory, execution.collect, execution.env) = (
        Some(scene.path("")),
        vec![".".into()],
        [("TOKEN".into(), SECRET.into())].into(),
    );
    options.redact_env = vec!["TOKEN".into(), "NEVER_SET".into()];
    exhibit_capture::run(&scene.store, &execution, &options).unwrap()
}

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
    let forms = [
        SECRET.to_owned(),
        serde_json::to_string(SECRET).unwrap(),
        "hunter2%2F%22%3C%C3%A9%3E%26%2B%2099".into(),
        STANDARD.encode(SECRET),
        STANDARD.encode(format!("user:{SECRET}")),
    ];
    let junit = "<testsuite><testcase name='hunter2/&quot;&lt;é&gt;&amp;+ 99'><failure message='hunter2/\"&lt;é>&amp;+ 99'/></testcase></testsuite>";
    let large = [vec![b'x'; (65 << 20) + (1 << 18) - 5], SECRET.into()].concat();
    let files = [
        ("forms.txt", forms.join("\n").into_bytes()),
        ("junit.xml", junit.into()),
        ("results.json", with_body("note", SECRET.as_bytes()).into()),
        ("large.log", large),
    ];
    let scene = Scene::new(&files.each_ref().map(|(name, bytes)| (*name, &bytes[..])));
    let run = run_with_secret(
        &scene,
        r#"printf hunt; sleep 0.1; printf %s "${TOKEN#hunt}"; echo "$TOKEN" >&2"#,
    );

    assert_eq!(run.evidence.originals.len(), 7);
    let texts = run
        .evidence
        .originals
        .iter()
        .map(|original| scene.text(original));
    for text in texts.chain([serde_json::to_string(&run).unwrap()]) {
        assert!(
            !text.contains("hunter2")
                && !text.contains(&forms[3][..12])
                && !text.contains(&forms[4][8..20]),
            "{text:.300}"
        );
    }
    assert_eq!(cases(&run)[1], "failed [REDACTED:TOKEN]");
    assert_eq!(
        run.evidence
            .privacy
            .redacted
            .iter()
            .map(|secret| (secret.set, secret.replacements > 0))
            .collect::<Vec<_>>(),
        [(true, true), (false, false)]
    );
}

#[cfg(unix)]
#[test]
fn what_a_secret_cannot_be_cut_out_of_is_withheld_and_is_a_gap() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("trace.network", zip::write::SimpleFileOptions::default())
        .unwrap();
    zip.write_all(
        serde_json::to_string(SECRET)
            .unwrap()
            .replace('+', "\\u002B")
            .repeat(50)
            .as_bytes(),
    )
    .unwrap();
    let (zip, binary) = (
        zip.finish().unwrap().into_inner(),
        [b"\0\0", SECRET.as_bytes()].concat(),
    );
    let page = format!(
        "<html><script>data:application/zip;base64,{}</script>",
        STANDARD.encode(&zip)
    );
    let odd_escape = serde_json::to_string(SECRET)
        .unwrap()
        .replace('h', "\\u0068");
    let run = run_with_secret(
        &Scene::new(&[
            ("trace.zip", &zip),
            ("core", &binary),
            ("index.html", page.as_bytes()),
            ("odd.json", odd_escape.as_bytes()),
        ]),
        "true",
    );
    assert_eq!(
        (roles(&run), gaps(&run.evidence)),
        (
            vec!["log stdout".into(), "log stderr".into()],
            vec!["withheld_secret"; 4]
        )
    );
    assert!(
        run.evidence
            .privacy
            .withheld
            .iter()
            .all(|item| item.reason == WithheldReason::Secret)
    );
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
    assert_eq!(
        (roles(&run), gaps(&run.evidence)),
        (
            vec!["file kept.txt".into(), "report results.json".into()],
            vec![]
        )
    );
    assert_eq!(
        scene.text(&run.evidence.originals[1]),
        with_body("customer", b"")
    );
    assert_eq!(run.evidence.privacy.withheld.len(), 3);
    assert_eq!(
        scene
            .store
            .read(&exhibit_cas::Digest::of(body))
            .unwrap_err()
            .code(),
        "missing"
    );
}
