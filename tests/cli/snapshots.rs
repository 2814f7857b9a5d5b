//! Snapshot files, as Git has them.

use image::{Rgb, RgbImage};
use serde_json::json;

use crate::cross::{commit, review, shop};
use crate::sandbox::{Sandbox, column, files, text};

const SNAP: &str = "tests/__snapshots__/cart.test.js.snap";
const SHOT: &str = "e2e/cart.spec.ts-snapshots/cart-linux.png";

fn write_snapshots(sandbox: &Sandbox, fee: u8) {
    sandbox.write(
        SNAP,
        format!(
            "// Jest Snapshot v1\n\nexports[`fee 1`] = `\n{fee}\n`;\n\nexports[`tax 1`] = `20`;\n"
        ),
    );
    sandbox.write(SHOT, "");
    RgbImage::from_pixel(4, 4, Rgb([fee, 0, 0]))
        .save(sandbox.path(SHOT))
        .unwrap();
}

fn shop_with_snapshots(more: &str) -> Sandbox {
    let sandbox = shop().with("TOKEN", "sk_live_9fQ2x7");
    write_snapshots(&sandbox, 49);
    commit(&sandbox, &[more]);
    sandbox.sh("git branch -f main");
    sandbox
}

#[test]
fn an_updated_snapshot_is_compared_like_any_file_and_named() {
    let sandbox = shop_with_snapshots("true");
    write_snapshots(&sandbox, 59);
    sandbox.sh(&format!(
        r"printf '\nexports[`total 1`] = `79`;\n' >> {SNAP}"
    ));
    let dirty = review(&sandbox, &[]);
    assert_eq!(dirty["headline"], "1 image changed, 1 file changed");
    assert_eq!(column(&dirty["files"], "name"), [SHOT, SNAP]);
    assert_eq!(column(&dirty["files"], "check"), ["snapshots"; 2]);
    assert_eq!(dirty["files"][0]["image"]["differingPixels"], 16);
    let inside =
        json!([{"change": "changed", "name": "fee 1"}, {"change": "added", "name": "total 1"}]);
    assert_eq!(dirty["files"][1]["snapshots"], inside);
    assert!(
        sandbox
            .read("../review/comment.md")
            .contains("snapshot `fee 1` changed")
    );

    commit(&sandbox, &["true"]);
    let compared = sandbox.ok(&[
        "compare",
        "main",
        "topic",
        "--export",
        "../whole",
        "--originals",
    ]);
    assert_eq!(compared["headline"], dirty["headline"]);
    assert_eq!(sandbox.ok(&["verify", "../whole"])["recomputed"], "all");
    let diff = sandbox.sh(&format!(
        "exhibit diff {} {}",
        text(&compared["id"]),
        text(&dirty["files"][1]["key"])
    ));
    assert!(diff.contains("-49\n+59"), "{diff}");
}

#[test]
fn each_tools_snapshots_are_found_and_no_source_is() {
    let paths = [
        "a/__image_snapshots__/b.txt",
        "a/b.approved.txt",
        "a/snapshots/crate__b.snap",
        "a/testdata/b.golden",
        "tests/__snapshots__/test_b.ambr",
    ];
    let write_all = |sandbox: &Sandbox, content: &str| {
        for path in paths.iter().chain(&["src/snapshots/mod.rs"]) {
            sandbox.write(path, format!("# name: test_b\n  {content}\n# ---\n"));
        }
    };
    let sandbox = shop();
    write_all(&sandbox, "old");
    commit(&sandbox, &["true"]);
    sandbox.sh("git branch -f main");
    write_all(&sandbox, "new");
    let findings = review(&sandbox, &[]);
    assert_eq!(column(&findings["files"], "name"), paths);
    assert_eq!(findings["files"][4]["snapshots"][0]["name"], "test_b");
}

#[test]
fn a_renamed_snapshot_is_moved_or_else_compared() {
    let sandbox = shop_with_snapshots("seq 20 > a.golden; seq 30 50 > b.golden");
    commit(
        &sandbox,
        &["mv a.golden c.golden; mv b.golden d.golden; echo 51 >> d.golden"],
    );
    let findings = review(&sandbox, &[]);
    assert_eq!(column(&findings["files"], "name"), ["d.golden", "c.golden"]);
    assert_eq!(column(&findings["files"], "change"), ["changed", "moved"]);
}

#[test]
fn one_that_a_run_collected_too_appears_once() {
    let sandbox = shop_with_snapshots("sed -i \"s/'out'/'out', 'e2e'/\" exhibit.toml");
    write_snapshots(&sandbox, 59);
    let findings = review(&sandbox, &[]);
    assert_eq!(column(&findings["files"], "name"), [SHOT, SNAP]);
    assert_eq!(column(&findings["files"], "check"), ["unit", "snapshots"]);
}

#[test]
fn what_any_check_keeps_out_stays_out() {
    let sandbox = shop_with_snapshots(
        r#"printf "redact_env = ['TOKEN']\nwithhold = ['*.png']\n" >> exhibit.toml"#,
    );
    write_snapshots(&sandbox, 59);
    commit(&sandbox, &[&format!("echo $TOKEN >> {SNAP}")]);
    let findings = review(&sandbox, &[]);
    assert_eq!(column(&findings["files"], "name"), [SNAP]);
    assert!(column(&findings["notes"], "code").contains(&"withheld"));
    assert!(
        sandbox
            .read("../review/comment.md")
            .contains("[REDACTED:TOKEN]")
    );
    for (name, bytes) in files(&sandbox.path("../review")) {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("sk_live"),
            "{name}"
        );
    }
}
