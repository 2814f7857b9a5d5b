//! The manual is true: its reference matches the code, and its examples run.

use std::fs;

use exhibit_capture::Config;

use crate::sandbox::{Sandbox, files, source};

#[test]
fn generated_pages_and_schemas_match_the_code() {
    let sandbox = Sandbox::new();
    sandbox.sh("exhibit reference .");
    for (name, bytes) in files(&sandbox.path("")) {
        assert!(
            fs::read(source(&name)).is_ok_and(|known| known == bytes),
            "{name} has drifted; run `cargo run -- reference .`"
        );
    }
    assert_eq!(
        files(&sandbox.path("schemas")).len(),
        files(source("schemas").as_ref()).len()
    );
}

/// The text of each fenced block of `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect()
}

/// A page's `sh` blocks run in order, beside a copy of `examples`. Blocks that need more are `console`.
#[test]
fn the_examples_of_each_guide_run() {
    for name in [
        "authors", "ci", "evidence", "findings", "flakes", "formats", "posting",
    ] {
        let page = fs::read_to_string(source(&format!("docs/{name}.md"))).unwrap();
        let examples = blocks(&page, "sh");
        assert!(!examples.is_empty(), "{name}");

        let sandbox = Sandbox::new();
        sandbox.copy(source("examples"), "examples");
        sandbox.sh(&examples.concat());
    }
}

/// The blocks of `language` in every page of the manual.
fn blocks_in_manual(language: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (name, bytes) in files(source("docs").as_ref()) {
        if name.ends_with(".md") {
            let page = String::from_utf8(bytes).unwrap();
            found.extend(blocks(&page, language).into_iter().map(str::to_owned));
        }
    }
    found
}

#[test]
fn each_configuration_in_the_manual_is_sound() {
    let mut configurations = blocks_in_manual("toml");
    // That one configures an MCP host, and not this program.
    configurations.retain(|block| !block.contains("mcp_servers"));
    assert!(!configurations.is_empty());
    for configuration in configurations {
        Config::parse(configuration.as_bytes()).unwrap();
    }
}

#[test]
fn the_report_in_the_manual_is_sound() {
    let documents = blocks_in_manual("json");
    let report = documents
        .iter()
        .find(|block| block.contains("exhibit-report"))
        .unwrap();

    let sandbox = Sandbox::new();
    sandbox.write("out/report.json", report);
    assert_eq!(sandbox.ok(&["record", "out"])["counts"]["total"], 1);

    let schema = sandbox.read_json(&source("schemas/report.schema.json"));
    assert!(jsonschema::is_valid(
        &schema,
        &sandbox.read_json("out/report.json")
    ));
}
