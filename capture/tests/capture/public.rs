//! Other people's reports, read where they lie.

use std::path::PathBuf;

use exhibit_capture::{Options, record};
use serde_json::Value;

use crate::scene::Scene;

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn every_public_report_gives_its_expected_counts() {
    let corpus = PathBuf::from(std::env::var_os("EXHIBIT_PUBLIC_CORPUS").unwrap());
    let listing = std::fs::read(corpus.join("expected.json")).unwrap();
    let listing: Value = serde_json::from_slice(&listing).unwrap();
    let files = listing["files"].as_object().unwrap();
    assert!(files.len() > 50);

    let scene = Scene::new(&[]);
    for (name, expected) in files {
        let run = record(&scene.store, &[corpus.join(name)], &Options::default()).unwrap();
        let counts = run.evidence.counts;
        let expected = |field: &str| expected[field].as_u64().unwrap_or(0);
        assert_eq!(counts.total, expected("tests"), "{name}");
        // That file counts flaky tests among the passed ones, and we count them apart.
        assert_eq!(counts.passed + counts.flaky, expected("passed"), "{name}");
        assert_eq!(counts.failed, expected("failed"), "{name}");
        assert_eq!(counts.skipped, expected("skipped"), "{name}");
        assert_eq!(counts.flaky, expected("flaky"), "{name}");
    }
}

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn the_public_report_of_jacoco_gives_its_own_totals() {
    let corpus = PathBuf::from(std::env::var_os("EXHIBIT_PUBLIC_CORPUS").unwrap());
    let scene = Scene::new(&[]);
    let run = record(
        &scene.store,
        &[corpus.join("other/jacoco.xml")],
        &Options::default(),
    )
    .unwrap();
    let files = &run.evidence.coverage;
    let count = |ranges: &[(u32, u32)]| {
        ranges
            .iter()
            .map(|(first, last)| last - first + 1)
            .sum::<u32>()
    };
    assert_eq!(
        files.iter().map(|file| count(&file.covered)).sum::<u32>(),
        294
    );
    assert_eq!(
        files.iter().map(|file| count(&file.uncovered)).sum::<u32>(),
        29
    );
    let ways: String = files
        .iter()
        .flat_map(|file| &file.branches)
        .map(|(_, ways)| ways.as_str())
        .collect();
    assert_eq!((ways.matches('1').count(), ways.len()), (109, 116));
}

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn the_public_reports_of_nunit_and_xunit_are_read_whole() {
    let corpus = PathBuf::from(std::env::var_os("EXHIBIT_PUBLIC_CORPUS").unwrap());
    let scene = Scene::new(&[]);
    for (name, counts) in [
        ("nunit3-dotnet.xml", "3 passed, 5 failed, 1 skipped"),
        ("nunit3-sample.xml", "12 passed, 2 failed, 4 skipped"),
        ("xunit-net.xml", "13 passed, 1 failed, 1 skipped"),
    ] {
        let run = record(
            &scene.store,
            &[corpus.join("other").join(name)],
            &Options::default(),
        )
        .unwrap();
        assert_eq!(run.evidence.counts.to_string(), counts, "{name}");
        assert_eq!(run.evidence.gaps, [], "{name}");
    }
}
