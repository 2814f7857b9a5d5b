//! Clients that send too much, too slowly or for too long, and the server's end.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::Server;
use crate::sandbox::{Sandbox, noise, text, wait_until};

impl Server {
    /// Starts a request, and leaves it unfinished.
    fn begin(&self, start: &str, token: &str, rest: &str) -> TcpStream {
        let host = self.url.trim_start_matches("http://");
        let mut stream = TcpStream::connect(host).unwrap();
        write!(
            stream,
            "{start} HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {token}\r\n{rest}"
        )
        .unwrap();
        stream
    }
}

fn status_of(stream: &mut TcpStream) -> String {
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start["HTTP/1.1 ".len()..]).into_owned()
}

#[test]
fn too_long_a_body_is_refused_before_it_is_sent_and_too_slow_a_one_in_time() {
    let server = Server::start(&["--max-upload", "10KB", "--client-timeout", "1s"]);
    let token = server.token("ci", "write", &[]);
    let chunk = format!(
        "transfer-encoding: chunked\r\n\r\n2800\r\n{}\r\n",
        "x".repeat(0x2800)
    );
    let mut streams = [
        (
            "413",
            server.begin("POST /mcp", &token, "content-length: 5000000\r\n\r\n"),
        ),
        (
            "413",
            server.begin("POST /sign-in", "", "content-length: 20000\r\n\r\n"),
        ),
        ("413", server.begin("PUT /remote/parcels", &token, &chunk)),
        (
            "408",
            server.begin("POST /mcp", &token, "content-length: 9\r\n\r\n{"),
        ),
        (
            "408",
            server.begin("PUT /remote/parcels", &token, "content-length: 9\r\n\r\n{"),
        ),
        ("408", server.begin("GET /me", &token, "accept: ")),
    ];
    for (expected, stream) in &mut streams {
        assert_eq!(status_of(stream), *expected);
    }

    let ci = server.user(&token);
    ci.write("out/a.bin", noise(1, 8 << 20));
    let (_, refusal) = ci.attempt(&["push", &ci.record(&["out"])]);
    assert!(
        text(&refusal["message"]).contains("at most 10000 bytes"),
        "{refusal}"
    );
}

#[test]
fn a_full_server_says_so_stays_healthy_and_finishes_its_work_on_sigterm() {
    let mut server = Server::start(&["--max-requests", "1"]);
    let token = server.token("ci", "write", &[]);
    let mut unfinished = server.begin(
        "POST /remote/offers",
        &token,
        "content-length: 2\r\nexpect: 100-continue\r\n\r\n",
    );
    let mut go_on = [0; "HTTP/1.1 100 Continue\r\n\r\n".len()];
    unfinished.read_exact(&mut go_on).unwrap();
    let refusal = server
        .request("GET", "/me?code=private")
        .bearer_auth(&token)
        .send()
        .unwrap();
    assert_eq!(refusal.status(), 429);
    assert_eq!(refusal.headers()["retry-after"], "1");
    assert_eq!(server.status("/health", ""), 200);

    server.machine.sh(&format!("kill {}", server.process.id()));
    wait_until("it is stopping", || {
        server.machine.read("../log").contains("stopping")
    });
    unfinished.write_all(b"{}").unwrap();
    assert_eq!(status_of(&mut unfinished), "400");
    assert!(server.process.wait().unwrap().success());

    let log = server.machine.read("../log");
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["status"] == 429 && line["caller"] == "ci" && line["path"] == "/me")
    );
    assert!(!log.contains("private") && !log.contains(&token));
}

#[test]
fn revoking_a_token_ends_its_download_and_its_upload() {
    let server = Server::start(&[]);
    let token = server.token("ci", "write", &[]);
    let size = 64 << 20;
    server.machine.write("out/long.bin", vec![0; size]);
    let run = server.machine.record(&["out"]);
    let mut download = server.begin(
        &format!("GET /runs/{run}/originals/long.bin"),
        &token,
        "\r\n",
    );
    assert_eq!(status_of(&mut download), "200");
    let mut upload = server.begin(
        "PUT /remote/parcels",
        &token,
        "content-length: 9\r\nexpect: 100-continue\r\n\r\n",
    );
    upload
        .read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()])
        .unwrap();

    server.machine.ok(&["token", "revoke", "ci"]);
    assert_eq!(status_of(&mut upload), "401");
    let mut received = Vec::new();
    let _ = download.read_to_end(&mut received);
    assert!(received.len() < size / 2, "{} bytes", received.len());
}

#[test]
fn it_refuses_to_start_where_tokens_would_travel_in_the_clear() {
    let machine = Sandbox::new();
    for flags in [
        ["--listen", "0.0.0.0:0"],
        ["--url", "http://review.invalid"],
        ["--issuer", "http://id.invalid"],
        ["--allow-origin", "*"],
        ["--remote", "https://review.invalid"],
    ] {
        let mut words = vec!["serve"];
        if flags[0] != "--listen" {
            words.extend(["--listen", "127.0.0.1:0"]);
        }
        assert_eq!(
            machine.fails(&[&words[..], &flags].concat()),
            "2 invalid_argument",
            "{flags:?}"
        );
    }
}
