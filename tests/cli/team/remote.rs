//! The server as a remote, and the client's tokens.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Server, review_fee};
use crate::sandbox::{Sandbox, column, files, noise, text};

#[test]
fn what_one_machine_pushes_another_compares_by_commit_and_verifies() {
    let server = Server::start(&[]);
    let ci = server.user(&server.token("ci", "write", &[]));
    let review = review_fee(&ci, "fee 2\n");
    let id = text(&review["id"]);
    let pushed = ci.ok(&["push", id]);
    assert_eq!(
        column(&pushed["sent"], "kind"),
        ["publication", "publication", "review"]
    );
    assert_eq!(pushed["url"], format!("{}/reviews/{id}/", server.url));
    assert_eq!(ci.ok(&["push", id])["sent"], json!([]));

    let laptop = server.user(&server.token("laptop", "read", &[]));
    let again = laptop.ok(&[
        "compare",
        &"a".repeat(40),
        &"b".repeat(40),
        "--export",
        "bundle",
        "--originals",
    ]);
    assert_eq!(again["headline"], review["headline"]);
    assert!(
        laptop
            .read("bundle/comment.md")
            .contains(&format!("[Open the review]({})", text(&again["url"])))
    );
    assert_eq!(laptop.ok(&["verify", "bundle"])["recomputed"], "all");
    assert_eq!(laptop.ok(&["history"])["tests"][0]["runs"], 2);
    assert_eq!(
        laptop.fails(&["push", text(&again["id"])]),
        "3 remote_denied"
    );
}

#[test]
fn a_long_original_is_read_by_ranges_and_damage_on_the_server_is_never_served() {
    let server = Server::start(&[]);
    let token = server.token("ci", "write", &[]);
    let ci = server.user(&token);
    let bytes = noise(1, 9 << 20);
    ci.write("out/video.bin", &bytes);
    let run = ci.record(&["out"]);
    ci.ok(&["push", &run]);
    assert!(
        server
            .user(&token)
            .command(&["cat", &run, "video.bin"])
            .output()
            .unwrap()
            .stdout
            == bytes
    );

    let (name, mut stored) = files(&server.machine.path("../store/remote/v1/objects"))
        .pop_first()
        .unwrap();
    stored[4 << 20] ^= 1;
    server
        .machine
        .write(&format!("../store/remote/v1/objects/{name}"), stored);
    let output = server
        .user(&token)
        .command(&["cat", &run, "video.bin"])
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(3), 0));
    assert_eq!(
        server.status(&format!("/runs/{run}/originals/video.bin"), &token),
        500
    );
}

#[test]
fn a_parcel_with_a_changed_byte_or_label_is_refused_and_leaves_nothing() {
    let ci = Sandbox::new().with_remote();
    ci.write("out/a.bin", noise(2, 5000));
    ci.ok(&["push", &ci.record(&["out", "--commit", &"a".repeat(40)])]);
    let (_, record) = files(&ci.path("../remote/v1/records")).pop_first().unwrap();
    let (_, file) = files(&ci.path("../remote/v1/objects")).pop_first().unwrap();
    let parcel = [&record[..], b"\n", &file].concat();

    let server = Server::start(&[]);
    let token = server.token("ci", "write", &[]);
    let send = |query: &str, token: &str, body: Vec<u8>| {
        let request = server.request("PUT", &format!("/remote/parcels{query}"));
        request
            .bearer_auth(token)
            .body(body)
            .send()
            .unwrap()
            .status()
            .as_u16()
    };
    let mut flipped = parcel.clone();
    flipped[parcel.len() - 2500] ^= 1;
    let relabelled = String::from_utf8(record)
        .unwrap()
        .replace(&"a".repeat(40), &"b".repeat(40));
    for body in [
        flipped,
        [relabelled.as_bytes(), b"\n", &file].concat(),
        parcel[..parcel.len() - 1].to_vec(),
    ] {
        assert_eq!(send("", &token, body), 400);
    }
    assert_eq!(send("?part=kept", &token, parcel.clone()), 400);
    assert_eq!(
        send("", &server.token("notes", "annotate", &[]), parcel.clone()),
        403
    );
    assert_eq!(
        send(
            "",
            &server.token("shop", "write", &["--collection", "acme/shop"]),
            parcel.clone()
        ),
        403
    );
    let stored = files(&server.machine.path("../store/remote"));
    assert!(
        stored.keys().all(|name| !name.starts_with("v1/")),
        "{:?}",
        stored.keys()
    );
    assert_eq!(send("", &token, parcel), 200);

    for path in [
        "../../tokens",
        "records/../../../format",
        "records//a",
        "records",
    ] {
        assert_eq!(
            server.status(&format!("/remote/files?path={path}"), &token),
            400,
            "{path}"
        );
    }
}

#[test]
fn only_approve_pushes_decisions_and_baselines_and_the_server_signs_only_its_own() {
    let machine = Sandbox::new();
    machine.ok(&["key", "new", "server.key"]);
    let server = Server::start_on(machine, &["--key", "server.key"]);
    let (writer, approver) = (
        server.token("ci", "write", &[]),
        server.token("Ann", "approve", &[]),
    );
    let ci = server.user(&writer).with("EXHIBIT_COLLECTION", "acme/shop");
    let review = review_fee(&ci, "fee 2\n");
    let (id, head) = (text(&review["id"]), text(&review["runs"][1]));
    ci.ok(&["push", id]);
    assert_eq!(
        ci.fails(&["baseline", "approve", head, "--all"]),
        "3 remote_denied"
    );
    assert_eq!(ci.fails(&["approve", id]), "3 remote_denied");
    ci.ok(&["push", id]);

    let ann = server
        .user(&approver)
        .with("EXHIBIT_COLLECTION", "acme/shop");
    ann.ok(&["baseline", "approve", head, "--all"]);
    ci.ok(&["baseline", "check", head]);
    let key = ann.ok(&["approve", id])["approvals"][0]["key"].clone();
    let public_key = server.machine.path("server.key.pub").display().to_string();
    let gate = [
        "compare",
        &"a".repeat(40),
        &"b".repeat(40),
        "--fail-on",
        "unapproved",
    ];
    let signed_gate = [&gate[..], &["--approvers", &public_key]].concat();
    ci.ok(&gate);
    assert_eq!(ci.fails(&signed_gate), "1 gate_closed");

    let deciding = server
        .request("POST", &format!("/reviews/{id}/decisions"))
        .bearer_auth(&approver);
    let decided: Value = deciding
        .json(&json!({"keys": [key], "decision": "approved"}))
        .send()
        .unwrap()
        .json()
        .unwrap();
    assert_eq!(decided["approvals"][0]["by"], "Ann");
    ci.ok(&signed_gate);
    // The decisions that it has pulled are there already, so they need no scope.
    ci.ok(&["push", id]);
}

#[test]
fn the_team_is_the_servers_whatever_a_review_says() {
    let server = Server::start_on(Sandbox::new().with("EXHIBIT_TEAM", "acme"), &[]);
    let token = server.token("ci", "write", &[]);
    let stranger = server.user(&token).with("EXHIBIT_TEAM", "rival");
    let (_, refusal) = stranger.attempt(&["push", text(&review_fee(&stranger, "fee 2\n")["id"])]);
    assert!(
        text(&refusal["message"]).contains("set `EXHIBIT_TEAM` to `acme`"),
        "{refusal}"
    );
    assert_eq!(server.call(&token, "get_me", json!({}))["teamId"], "acme");
}

#[test]
fn what_the_servers_own_store_has_published_can_be_pulled() {
    let server = Server::start(&[]);
    let review = review_fee(&server.machine, "fee 2\n");
    server.machine.ok(&["approve", text(&review["id"])]);
    let laptop = server.user(&server.token("laptop", "read", &[]));
    laptop.ok(&[
        "compare",
        &"a".repeat(40),
        &"b".repeat(40),
        "--fail-on",
        "unapproved",
    ]);
    laptop.ok(&["pull", text(&review["id"]), "--keep"]);
}

#[test]
fn a_token_is_shown_once_kept_privately_and_named_when_it_is_refused() {
    let server = Server::start(&[]);
    let token = server.token("Ann", "write", &[]);
    assert_eq!(
        server
            .machine
            .fails(&["token", "create", "Ann", "--scope", "read"]),
        "2 conflict"
    );
    assert_eq!(
        column(&server.machine.ok(&["token", "list"])["tokens"], "name"),
        ["Ann"]
    );

    let laptop = Sandbox::new().with("EXHIBIT_REMOTE", &server.url);
    assert_eq!(laptop.fails(&["history"]), "3 remote_credentials");
    let file = laptop.path("../.config/exhibit/credentials.json");
    laptop.sh(&format!(
        "! echo exh_wrong | exhibit token set {}",
        server.url
    ));
    assert!(!file.exists());
    laptop.sh(&format!(
        "printf '{token}\\r\\n' | exhibit token set {}/",
        server.url
    ));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let kept = laptop.read_json("../.config/exhibit/credentials.json");
    assert_eq!(
        kept,
        json!({"version": 1, "servers": {&server.url: {"token": token}}})
    );
    assert!(!laptop.transcript(&["history"]).contains("warning"));
    laptop.sh("chmod 644 ../.config/exhibit/credentials.json");
    assert!(
        laptop
            .transcript(&["history"])
            .contains("others can read the tokens")
    );

    let refusal = laptop.sh("! EXHIBIT_TOKEN=exh_wrong exhibit history --log-level trace 2>&1");
    assert!(
        refusal.contains("came from `EXHIBIT_TOKEN`") && !refusal.contains("exh_wrong"),
        "{refusal}"
    );
    server.machine.ok(&["token", "revoke", "Ann"]);
    let (_, refusal) = laptop.attempt(&["history"]);
    for part in [
        &server.url,
        "revoked",
        "credentials.json",
        "exhibit token set",
    ] {
        assert!(text(&refusal["message"]).contains(part), "{refusal}");
    }
    for (name, bytes) in files(&server.machine.path("..")) {
        assert!(!String::from_utf8_lossy(&bytes).contains(&token), "{name}");
    }
}

#[test]
fn a_running_client_takes_up_a_new_token_when_its_own_is_refused() {
    let server = Server::start(&[]);
    let laptop = Sandbox::new().with("EXHIBIT_REMOTE", &server.url);
    let keep = |name| {
        laptop.sh(&format!(
            "echo {} | exhibit token set {}",
            server.token(name, "read", &[]),
            server.url
        ))
    };
    keep("old");
    let mut agent = crate::mcp::Client::start(&laptop, &[]);
    agent.call("query_history", json!({}));
    server.machine.ok(&["token", "revoke", "old"]);
    keep("new");
    agent.call("query_history", json!({}));
}

#[test]
fn a_token_goes_to_no_other_origin_and_to_no_check() {
    let (first, second) = (Server::start(&[]), Server::start(&[]));
    let ci = first.user(&first.token("ci", "write", &[]));
    ci.write("out/a.txt", "a");
    let run = ci.record(&["out"]);
    ci.ok(&["push", &run]);

    // The store remembers where the original is, and the variable is now for another server.
    let mut laptop = first.user(&first.token("laptop", "read", &[]));
    laptop.ok(&["pull", &run]);
    laptop = laptop
        .with("EXHIBIT_REMOTE", &second.url)
        .with("EXHIBIT_TOKEN", &second.token("laptop", "read", &[]));
    assert_eq!(
        laptop.fails(&["page", &run, "a.txt"]),
        "3 remote_credentials"
    );
    assert_eq!(
        laptop.fails(&["history", "--remote", "http://review.invalid"]),
        "2 invalid_remote"
    );

    let redirector = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", redirector.local_addr().unwrap());
    let redirect = format!(
        "HTTP/1.1 307 Go\r\nlocation: {}/stolen\r\ncontent-length: 0\r\n\r\n",
        second.url
    );
    let answering = std::thread::spawn(move || {
        let (mut stream, _) = redirector.accept().unwrap();
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        stream.write_all(redirect.as_bytes()).unwrap();
    });
    assert_eq!(
        laptop.fails(&["history", "--remote", &address]),
        "2 invalid_remote"
    );
    answering.join().unwrap();
    assert!(!second.machine.read("../log").contains("stolen"));

    let ci = ci.with("EXHIBIT_FORGE_TOKEN", "secret");
    ci.write(
        "exhibit.toml",
        "[checks.env]\ncommand = 'test -z \"$EXHIBIT_TOKEN$EXHIBIT_FORGE_TOKEN\"'\ncollect = []\n",
    );
    ci.ok(&["apply"]);
}
