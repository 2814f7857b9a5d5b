//! Random secrets, in every disguise, in every kind of file that is read.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{shows, store_contents};
use crate::mcp::Client;
use crate::sandbox::{Sandbox, column, files, text};

/// The letters and digits at each end of a secret. No disguise but base64 changes the last ones.
const END_CHARS: usize = 12;

const AWKWARD: [&str; 12] = [
    "'", "\"", "\\", " ", "/", "&", "<", "%", "+", "é", "ж", "🔑",
];

fn random_secret(random: &mut Rng) -> String {
    let mut middle = AWKWARD;
    random.shuffle(&mut middle);
    let mut end = || -> String { (0..END_CHARS).map(|_| random.alphanumeric()).collect() };
    format!("{}{}{}", end(), middle[..6].concat(), end())
}

fn coloured(text: &str) -> String {
    format!(
        "{}\x1b[1;31m{}\x1b[m\x1b[K{}",
        &text[..3],
        &text[3..7],
        &text[7..]
    )
}

/// As Python's `json.dumps` has it, without the quotes.
fn in_ascii_json(text: &str) -> String {
    let mut escaped = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'"' | b'\\')) => escaped.extend(['\\', byte.into()]),
            Ok(byte @ b' '..=b'~') => escaped.push(byte.into()),
            _ => escaped.push_str(&format!("\\u{unit:04x}")),
        }
    }
    escaped
}

fn in_xml(text: &str) -> String {
    escape_others(text, |character| format!("&#{};", u32::from(character)))
}

fn in_url(text: &str) -> String {
    escape_others(text, |character| {
        let bytes = character.to_string().into_bytes();
        bytes.iter().map(|byte| format!("%{byte:02X}")).collect()
    })
}

/// Escapes all but ASCII's letters and digits.
fn escape_others(text: &str, escape: fn(char) -> String) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_ascii_alphanumeric() {
            escaped.push(character);
        } else {
            escaped.push_str(&escape(character));
        }
    }
    escaped
}

/// As Python's `b'…'` has it, without the quotes.
fn in_bytes_literal(text: &str) -> String {
    text.as_bytes().escape_ascii().to_string()
}

fn disguises(secret: &str) -> Vec<String> {
    let escapings: [fn(&str) -> String; 5] =
        [in_ascii_json, in_xml, in_url, in_bytes_literal, |text| {
            text.escape_default().to_string()
        }];
    let plain_forms = [
        secret.to_owned(),
        secret.replace('\'', r"'\''"),
        secret.replace('\'', r#"'"'"'"#),
        secret.replace('"', "\"\""),
        secret.replace('é', "e\u{301}"),
        coloured(secret),
    ];
    let mut all = plain_forms.to_vec();
    for escape in escapings {
        all.extend(plain_forms.iter().map(|form| escape(form)));
        all.extend(escapings.map(|inner| escape(&inner(secret))));
    }
    all.push(STANDARD.encode(secret));
    all
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(to_bytes)
        .collect()
}

/// Writes a file of each kind into `folder`, with `words` wherever that kind has room for some.
fn write_files(sandbox: &Sandbox, folder: &str, words: &str) {
    let in_markup = in_xml(words);
    let junit = format!(
        "<testsuite><testcase name='{in_markup}'><failure message='{in_markup}'>{in_markup}</failure></testcase></testsuite>"
    );
    let attachment = json!({"name": "note", "body": STANDARD.encode(words)});
    let case =
        json!({"name": "a", "status": "failed", "message": words, "attachments": [attachment]});
    let native =
        json!({"format": "exhibit-report", "formatVersion": 1, "cases": [case]}).to_string();
    let kinds: [(&str, Vec<u8>); 12] = [
        ("note.txt", format!("key={words}\r\n").into()),
        ("little.txt", utf16(words, u16::to_le_bytes)),
        ("big.txt", utf16(words, u16::to_be_bytes)),
        ("data.json", json!({"key": words}).to_string().into()),
        ("run.tap", format!("1..1\nnot ok 1 - a\n# {words}\n").into()),
        ("wide.xml", utf16(&junit, u16::to_le_bytes)),
        ("junit.xml.gz", gzip(junit.as_bytes())),
        ("junit.xml", junit.into()),
        (
            "native.json.zst",
            zstd::encode_all(native.as_bytes(), 1).unwrap(),
        ),
        ("native.json", native.into()),
        ("note.txt.gz", gzip(words.as_bytes())),
        ("core", format!("\0\0\x01{words}").into()),
    ];
    for (name, bytes) in kinds {
        sandbox.write(&format!("{folder}/{name}"), bytes);
    }
}

/// All that a run of the folder `head` leaves anywhere, and all that is said of it.
fn everything_after(sandbox: &Sandbox, flags: &str) -> Vec<Vec<u8>> {
    let base = sandbox.sh(&format!("exhibit record base {flags} --json"));
    let script =
        "find head -type f -exec touch {} +; cat head/*/note.txt; cat head/*/data.json >&2";
    let echo = sandbox.sh(&format!(
        "exhibit run {flags} --collect head -- sh -c '{script}' 2>&1"
    ));
    let listed = sandbox.ok(&["runs"]);
    let [head_id, base_id] = column(&listed["runs"], "runId")[..] else {
        panic!("{listed}");
    };
    let review = sandbox.ok(&[
        "compare",
        base_id,
        head_id,
        "--export",
        "review",
        "--originals",
    ]);
    let shown = sandbox.transcript(&["show", text(&review["id"])]);
    sandbox.ok(&[
        "--store",
        "../unpacked",
        "unpack",
        "review/originals.tar.zst",
    ]);

    let mut client = Client::start(sandbox, &[]);
    let packet = client.call_on(&review, json!({"action": "prepare_comment"}));
    let run = client.call("get_run", json!({"run_id": head_id, "include_tail": true}));
    client.end();

    let mut contents = store_contents(sandbox, "../store");
    contents.extend(store_contents(sandbox, "../unpacked"));
    contents.extend(files(&sandbox.path("review")).into_values());
    contents.extend([base, echo, shown].map(String::into_bytes));
    contents.extend([review, packet, run].map(|reply| reply.to_string().into_bytes()));
    // A stored archive would hide what it holds from the search.
    for bytes in contents.clone() {
        let mut decoder = flate2::write::GzDecoder::new(Vec::new());
        if decoder.write_all(&bytes).is_ok() {
            contents.extend(decoder.finish());
        }
        contents.extend(zstd::decode_all(&bytes[..]));
    }
    contents
}

fn scene(secret: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("TOKEN", secret);
    sandbox.write("base/note.txt", "old");
    for (index, disguise) in disguises(secret).iter().enumerate() {
        write_files(&sandbox, &format!("head/{index}"), disguise);
    }
    sandbox
}

/// What would be left of `secret` if any disguise were missed: as text, and at each of base64's three offsets.
fn traces(secret: &str) -> Vec<String> {
    let end = &secret[secret.len() - END_CHARS..];
    let mut traces = vec![end.to_owned()];
    for offset in 0..3 {
        traces.push(STANDARD.encode(&end[offset..offset + 9]));
    }
    traces
}

#[test]
fn no_disguise_of_a_secret_is_stored_exported_or_served() {
    let mut random = Rng::with_seed(16);
    for _ in 0..4 {
        let secret = random_secret(&mut random);
        let contents = everything_after(&scene(&secret), "--redact-env TOKEN");
        for trace in traces(&secret) {
            assert!(!shows(&contents, &trace), "{trace} of {secret}");
        }
    }
}

#[test]
fn the_search_finds_a_secret_that_nobody_named() {
    let secret = random_secret(&mut Rng::with_seed(16));
    let contents = everything_after(&scene(&secret), "");
    for trace in traces(&secret) {
        assert!(shows(&contents, &trace), "{trace} of {secret}");
    }
}
