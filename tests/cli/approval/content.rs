//! What a decision is bound to.

use serde_json::json;

use super::{CLOCK_MASK, page, png};
use crate::chance::{junit, repository};
use crate::sandbox::{Sandbox, list};

/// Approves the first pair of files, and says for each later pair whether that still holds.
fn carries<T: AsRef<[u8]>>(config: &str, name: &str, pairs: &[[T; 2]]) -> Vec<bool> {
    let sandbox = repository(config);
    let first = sandbox.review_of(name, &pairs[0][0], &pairs[0][1]);
    assert!(!sandbox.passes("unapproved"), "{first}");
    sandbox.approve(&first, &[]);

    let mut verdicts = Vec::new();
    for [base, head] in &pairs[1..] {
        sandbox.review_of(name, base, head);
        verdicts.push(sandbox.passes("unapproved"));
    }
    verdicts
}

#[test]
fn an_image_is_its_pixels_outside_the_masks_even_below_a_shift() {
    let shot = |banner, button, clock| png(&page(banner, button, clock));
    let mut with_trailer = shot(8, 200, 2);
    with_trailer.extend(b"another encoder");
    let pairs = [
        [shot(0, 100, 1), shot(8, 200, 2)],
        [shot(0, 100, 3), shot(8, 200, 4)],
        [shot(0, 100, 1), with_trailer],
        [shot(0, 100, 1), shot(8, 201, 2)],
        [shot(0, 101, 1), shot(8, 200, 2)],
    ];
    assert_eq!(
        carries(CLOCK_MASK, "home.png", &pairs),
        [true, true, false, false]
    );
}

#[test]
fn a_text_is_its_lines_after_the_rules() {
    let pairs = [
        ["10:00:00 fee 490\n", "10:00:01 fee 590\n"],
        ["11:30:00 fee 490\n", "\u{feff}11:30:09 fee 590\r\n"],
        ["10:00:00 fee 490\n", "10:00:01 fee 690\n"],
    ];
    assert_eq!(
        carries("[compare]\nrules = ['timestamps']\n", "a.txt", &pairs),
        [true, false]
    );
}

#[test]
fn json_is_its_values_even_past_those_that_a_finding_lists() {
    let document = |ms: u32, fee: u32, last: u32| {
        let mut fees = vec![fee; 1500];
        fees.push(last);
        json!({"ms": ms, "fees": fees}).to_string()
    };
    let pairs = [
        [document(1, 490, 1), document(2, 590, 2)],
        [document(3, 490, 1), document(4, 590, 2).replace(',', ", ")],
        [document(1, 490, 1), document(2, 590, 3)],
    ];
    assert_eq!(
        carries(
            "[compare]\nrules = [{ pointer = '/ms' }]\n",
            "a.json",
            &pairs
        ),
        [true, false]
    );
}

#[test]
fn a_failure_is_its_reason() {
    let run = |message| junit(&[("pay", message)]);
    let pairs = [
        [run(""), run("refused by localhost:4001")],
        [run(""), run("refused by localhost:5002")],
        [run(""), run("the card was charged twice")],
    ];
    assert_eq!(carries("", "junit.xml", &pairs), [true, false]);
}

#[test]
fn a_metric_is_approved_up_to_the_change_that_was_seen() {
    let run = |bytes| format!("BenchmarkParse-2 10 {bytes} B/op\n");
    let pairs = [
        [run(100), run(130)],
        [run(100), run(120)],
        [run(200), run(260)],
        [run(100), run(131)],
    ];
    assert_eq!(carries("", "bench.txt", &pairs), [true, true, false]);
}

#[test]
fn a_masked_clock_voids_the_approval_of_neither_an_added_image_nor_a_removed_one() {
    let sandbox = repository(CLOCK_MASK);
    let review = |clock| {
        let base = sandbox.run_with(&[("old.png", &png(&page(0, 1, clock)))]);
        let head = sandbox.run_with(&[("new.png", &png(&page(0, 2, clock)))]);
        sandbox.findings(&[&base, &head])
    };
    assert_eq!(
        list(&sandbox.approve(&review(1), &[])["approvals"]).len(),
        2
    );
    review(2);
    assert!(sandbox.passes("unapproved"));
}

#[test]
fn noise_that_the_base_shows_voids_no_approval() {
    let sandbox = repository("");
    let log = |time: u32, fee: u32| format!("started at 10:00:{time}\nfee {fee}\n");
    let review = |time| {
        let base = sandbox.advance();
        for second in [time, time + 1] {
            sandbox.run_with(&[("a.txt", log(second, 490).as_bytes())]);
        }
        let head = sandbox.advance();
        sandbox.run_with(&[("a.txt", log(time + 2, 590).as_bytes())]);
        sandbox.findings(&[&base, &head])
    };
    sandbox.approve(&review(10), &[]);
    review(20);
    assert!(sandbox.passes("unapproved"));
}

#[test]
fn only_what_a_reviewer_must_accept_needs_approval() {
    let sandbox = Sandbox::new();
    let review = sandbox.review_of(
        "junit.xml",
        junit(&[("pay", "no"), ("cart", "")]),
        junit(&[("pay", ""), ("cart", ""), ("new", "")]),
    );
    assert!(sandbox.passes("unapproved") && !sandbox.passes("changes"));
    let key = review["cases"][0]["id"].as_str().unwrap();
    assert_eq!(
        sandbox.fails(&["approve", review["id"].as_str().unwrap(), key]),
        "2 invalid_argument"
    );
}
