//! The manual is true: its reference matches the code, and its examples run.

use crate::sandbox::{Sandbox, files, source};

#[test]
fn generated_pages_and_schemas_match_the_code() {
    let sandbox = Sandbox::new();
    sandbox.sh("exhibit reference .");
    for (name, bytes) in files(&sandbox.path("")) {
        assert!(
            std::fs::read(source(&name)).is_ok_and(|known| known == bytes),
            "{name} has drifted; run `cargo run -- reference .`"
        );
    }
    assert_eq!(
        files(&sandbox.path("schemas")).len(),
        files(source("schemas").as_ref()).len()
    );
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect()
}

/// A page's `sh` blocks run in order, beside a copy of `examples`. Blocks that need more are `console`.
#[test]
fn the_examples_of_each_guide_run() {
    for name in ["authors", "ci", "evidence", "findings", "formats"] {
        let (sandbox, page) = (
            Sandbox::new(),
            std::fs::read_to_string(source(&format!("docs/{name}.md"))).unwrap(),
        );
        assert!(!blocks(&page, "sh").is_empty(), "{name}");
        sandbox.copy(source("examples"), "examples");
        sandbox.sh(&blocks(&page, "sh").concat());
    }
}

#[test]
fn each_configuration_and_report_in_the_manual_is_sound() {
    let pages: Vec<String> = files(source("docs").as_ref())
        .into_iter()
        .filter(|(name, _)| name.ends_with(".md"))
        .map(|(_, page)| String::from_utf8(page).unwrap())
        .collect();
    let configurations: Vec<_> = pages
        .iter()
        .flat_map(|page| blocks(page, "toml"))
        .filter(|block| !block.contains("mcp_servers"))
        .collect();
    assert!(!configurations.is_empty());
    configurations
        .iter()
        .for_each(|block| drop(exhibit_capture::Config::parse(block.as_bytes()).unwrap()));

    let (sandbox, report) = (
        Sandbox::new(),
        pages
            .iter()
            .flat_map(|page| blocks(page, "json"))
            .find(|block| block.contains("exhibit-report"))
            .unwrap(),
    );
    sandbox.write("out/report.json", report);
    assert_eq!(sandbox.ok(&["record", "out"])["counts"]["total"], 1);
    assert!(jsonschema::is_valid(
        &sandbox.read_json(&source("schemas/report.schema.json")),
        &sandbox.read_json("out/report.json")
    ));
}
