//! A review in one call, and one finding in another.

use std::io::Cursor;

use image::{ImageFormat, RgbImage};
use serde_json::{Value, json};

use super::client::Client;
use crate::chance::{assert_says, repository};
use crate::sandbox::{Sandbox, column, list, noise, text};

fn brief(client: &mut Client) -> Value {
    let (brief, bytes, _) = client.call_for_images("review_changes", json!({"action": "brief"}));
    assert!(
        bytes < 6000 && brief["nextOffset"].is_null(),
        "{bytes} bytes: {brief}"
    );
    brief
}

fn group<'a>(brief: &'a Value, part: &str) -> &'a Value {
    let mut groups = list(&brief["groups"]).iter();
    groups
        .find(|group| text(&group["summary"]).contains(part))
        .unwrap_or_else(|| panic!("no `{part}` in {brief}"))
}

fn finding(client: &mut Client, group: &Value) -> (Value, Vec<Vec<u8>>) {
    let (reply, _, images) = client.call_for_images(
        "review_changes",
        json!({"action": "finding", "key": group["keys"][0]}),
    );
    (reply, images)
}

#[test]
fn the_shop_takes_one_call_and_its_product_page_one_small_picture() {
    let sandbox = Sandbox::new();
    let review = sandbox.compare_shop(&["--intent", "Raise shipping"]);
    sandbox.ok(&[
        "annotate",
        text(&review["id"]),
        "--comment",
        "Is 5.90 meant?",
    ]);
    let mut client = Client::start(&sandbox, &["--profile", "reviewer"]);
    let brief = brief(&mut client);
    assert_eq!(brief["headline"], review["headline"]);
    assert_eq!(
        (&brief["intent"], &brief["awaitingApproval"]),
        (&json!("Raise shipping"), &json!(28))
    );
    assert_eq!(brief["notes"][0]["comment"], "Is 5.90 meant?");
    for part in [
        "Received: \"€30.00\" at e2e/cart.spec.js:15",
        "/shipping/cents 490 → 590",
        "+Shipping  5.90",
        "64 rows inserted",
    ] {
        group(&brief, part);
    }
    let kinds = column(&brief["groups"], "kind");
    let place = |kind| kinds.iter().position(|own| *own == kind).unwrap();
    assert!(
        place("removed") < place("still_failing")
            && place("newly_skipped") < place("still_failing")
    );

    let (page, pictures) = finding(&mut client, group(&brief, "product-page"));
    assert_eq!(
        (&page["caseStatus"], &page["approval"]["decision"]),
        (&json!("passed"), &json!("awaiting"))
    );
    let [picture] = &pictures[..] else {
        panic!("{page}")
    };
    assert!(
        picture.len() * 4 / 3 < 80_000 && image::load_from_memory(picture).unwrap().width() < 1280
    );

    let (failure, pictures) = finding(&mut client, group(&brief, "discount"));
    assert_says(text(&failure["trace"]), "Call log:");
    assert_eq!(pictures.len(), 1);
    let mut opening = failure["attachments"][0].clone();
    opening.as_object_mut().unwrap().remove("name");
    opening["action"] = "file".into();
    assert_eq!(client.call_on(&review, opening)["verified"], "full");
    client.end();
}

#[test]
fn a_hundred_thousand_tests_take_one_call_and_kinds_pages_the_rest() {
    let sandbox = Sandbox::new();
    for (side, first) in [("base", 0), ("head", 500)] {
        let mut report = String::from("<testsuite>");
        for n in first..first + 100_000 {
            let failure = match n {
                _ if side == "base" || n % 100 != 0 => String::new(),
                77_700 => "<failure message='the ledger does not balance'/>".to_owned(),
                _ => format!("<failure message='expected 200, got {n}'/>"),
            };
            report.push_str(&format!(
                "<testcase classname='suite{}' name='t{n}'>{failure}</testcase>",
                n / 50
            ));
        }
        sandbox.write(&format!("{side}/junit.xml"), report + "</testsuite>");
    }
    sandbox.ok(&["compare", "base", "head"]);
    let mut client = Client::start(&sandbox, &[]);
    let brief = brief(&mut client);
    assert_says(
        text(&brief["groups"][0]["summary"]),
        "the ledger does not balance",
    );
    let counted = |groups: &[Value], kind: &str| -> u64 {
        let own = groups.iter().filter(|group| group["kind"] == kind);
        own.map(|group| group["count"].as_u64().unwrap()).sum()
    };
    for (kind, count) in [("new_failures", 1000), ("removed", 500), ("added", 495)] {
        assert_eq!(counted(list(&brief["groups"]), kind), count, "{brief}");
    }

    let mut removed = Vec::new();
    let mut offset = json!(0);
    while !offset.is_null() {
        let mut page = client.call(
            "review_changes",
            json!({"action": "brief", "kinds": ["removed"], "offset": offset}),
        );
        removed.extend_from_slice(list(&page["groups"]));
        offset = page["nextOffset"].take();
    }
    assert_eq!(removed.len(), 500);
    let refusal = client.call(
        "review_changes",
        json!({"action": "brief", "kinds": ["gone"]}),
    );
    assert_says(text(&refusal["message"]), "new_failures, removed");
    client.end();
}

#[test]
fn a_failure_comes_with_its_trace_its_output_and_its_history() {
    let sandbox = repository("");
    sandbox.run_pay("");
    sandbox.advance();
    let failure = "<failure message='no fee'>no fee\n  at charge (shop.js:7)</failure><system-out>charging 0</system-out>";
    sandbox.write(
        "out/junit.xml",
        format!("<testsuite><testcase name='pay'>{failure}</testcase></testsuite>"),
    );
    let run = sandbox.record(&["out"]);
    let mut client = Client::start(&sandbox, &[]);
    let compare = json!({"action": "compare", "base": "HEAD~1", "head": "HEAD", "masks": ["a.png:0,0,5,5"], "rules": ["uuids", "port: :\\d+"]});
    client.call("review_changes", compare);
    let brief = brief(&mut client);
    group(&brief, "`port: :\\d+` quiets text");
    group(&brief, "a.png:0,0,5,5");

    let (pay, _) = finding(&mut client, group(&brief, "no fee"));
    assert_says(text(&pay["trace"]), "at charge (shop.js:7)");
    assert_eq!(
        (&pay["output"], &pay["history"]["recent"]),
        (&json!(["charging 0"]), &json!("FP")),
        "{pay}"
    );
    assert_eq!(
        client.manage(json!({"action": "status"}))["runs"][0]["run_id"],
        run
    );
    client.end();
}

#[test]
fn no_reply_of_images_passes_a_megabyte_and_no_preview_outgrows_its_original() {
    let sandbox = Sandbox::new();
    let png = |image: RgbImage| {
        let mut file = Cursor::new(Vec::new());
        image.write_to(&mut file, ImageFormat::Png).unwrap();
        file.into_inner()
    };
    let noisy = |side: u32| {
        png(RgbImage::from_raw(side, side, noise(1, (side * side * 3) as usize)).unwrap())
    };
    let striped = png(RgbImage::from_fn(1280, 6000, |x, y| {
        image::Rgb([if (x / 7 + y / 11) % 3 == 0 { 0 } else { 255 }; 3])
    }));
    sandbox.write("out/noisy.png", noisy(700));
    sandbox.write("out/huge.png", noisy(3400));
    sandbox.write("out/tall.png", &striped);
    let cases: Vec<Value> = (0..4)
        .map(|n| json!({"name": format!("t{n}"), "status": "failed", "attachments": [{"name": "screenshot", "path": "noisy.png"}]}))
        .collect();
    sandbox.write(
        "out/report.json",
        json!({"format": "exhibit-report", "formatVersion": 1, "cases": cases}).to_string(),
    );
    let run = sandbox.record(&["out"]);
    let mut client = Client::start(&sandbox, &[]);

    let mut images = |tool, mut arguments: Value| {
        arguments["run_id"] = run.clone().into();
        let (reply, _, images) = client.call_for_images(tool, arguments);
        (reply, images)
    };
    assert_eq!(images("get_run", json!({})).1.len(), 4);
    let (one, none) = images("get_run", json!({"case": "T2", "include_images": false}));
    assert_eq!(
        (column(&one["failures"], "name"), none.len()),
        (vec!["t2"], 0)
    );
    let (huge, previews) = images("get_run_evidence", json!({"evidence_id": "huge.png"}));
    assert!(
        huge["bytes"].as_u64() > Some(32 << 20) && previews.len() == 1,
        "{huge}"
    );
    let (_, previews) = images("get_run_evidence", json!({"evidence_id": "tall.png"}));
    assert!(previews[0].len() <= 30_000.max(striped.len() * 5 / 4));
    client.end();
}
