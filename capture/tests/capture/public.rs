//! Other people's reports, read where they lie.

use super::*;

#[test]
#[ignore = "needs the public corpus: set EXHIBIT_PUBLIC_CORPUS to its folder"]
fn every_public_report_gives_its_expected_counts() {
    let corpus = std::path::PathBuf::from(std::env::var_os("EXHIBIT_PUBLIC_CORPUS").unwrap());
    let expected: serde_json::Value =
        serde_json::from_slice(&std::fs::read(corpus.join("expected.json")).unwrap()).unwrap();
    let (scene, files) = (Scene::new(&[]), expected["files"].as_object().unwrap());
    assert!(files.len() > 50);
    for (name, expected) in files {
        let counts = record(&scene.store, &[corpus.join(name)], &Options::default())
            .unwrap()
            .evidence
            .counts;
        // That file counts flaky tests among the passed ones, and we count them apart.
        let ours = [
            counts.total,
            counts.passed + counts.flaky,
            counts.failed,
            counts.skipped,
            counts.flaky,
        ];
        assert_eq!(
            ours,
            ["tests", "passed", "failed", "skipped", "flaky"]
                .map(|field| expected[field].as_u64().unwrap_or(0)),
            "{name}"
        );
    }
}
