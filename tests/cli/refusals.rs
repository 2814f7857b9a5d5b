//! Each of S3's refusals has the error that says what to do. A stand-in on the loopback address gives them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use crate::sandbox::{Sandbox, text};

/// Starts a server that gives one answer to everything, and returns its address.
fn server_that_answers(status: u16, code: &str, message: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let body = format!(
        "<?xml version=\"1.0\"?><Error><Code>{code}</Code><Message>{message}</Message></Error>"
    );
    let response = format!(
        "HTTP/1.1 {status} No\r\nx-amz-bucket-region: eu-west-3\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = stream.unwrap();
            let mut lines = BufReader::new(&stream).lines();
            while !lines.next().unwrap().unwrap().is_empty() {}
            stream.write_all(response.as_bytes()).unwrap();
        }
    });
    address
}

#[test]
fn a_refusal_is_classified_by_its_status_and_code_and_never_by_its_words() {
    let answers = [
        (
            400,
            "ExpiredToken",
            "The provided token has expired.",
            "remote_denied",
            "ExpiredToken",
        ),
        (
            403,
            "AccessDenied",
            "Access Denied",
            "remote_denied",
            "AccessDenied",
        ),
        (
            403,
            "SignatureDoesNotMatch",
            "NoSuchBucket",
            "remote_denied",
            "SignatureDoesNotMatch",
        ),
        (
            404,
            "NoSuchBucket",
            "403 Forbidden",
            "invalid_remote",
            "NoSuchBucket",
        ),
        (
            301,
            "PermanentRedirect",
            "",
            "invalid_remote",
            "`AWS_REGION` to `eu-west-3`",
        ),
        (
            400,
            "AuthorizationHeaderMalformed",
            "",
            "invalid_remote",
            "`AWS_REGION` to `eu-west-3`",
        ),
        (507, "XMinioStorageFull", "", "disk_full", "s3://bucket"),
        (
            503,
            "SlowDown",
            "403 Forbidden",
            "remote_unreachable",
            "SlowDown",
        ),
    ];
    for (status, code, words, expected, mention) in answers {
        let sandbox = Sandbox::new()
            .with("EXHIBIT_REMOTE", "s3://bucket")
            .with(
                "AWS_ENDPOINT_URL",
                &server_that_answers(status, code, words),
            )
            .with("AWS_ACCESS_KEY_ID", "key")
            .with("AWS_SECRET_ACCESS_KEY", "secret");
        sandbox.write("a.txt", "a");
        let run = sandbox.record(&["a.txt"]);
        for command in [["pull", &"a".repeat(40)], ["push", &run]] {
            let (_, reply) = sandbox.attempt(&command);
            assert_eq!(reply["code"], expected, "{command:?} {code}: {reply}");
            assert!(text(&reply["message"]).contains(mention), "{reply}");
        }
    }
}
