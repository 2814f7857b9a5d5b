//! Mutated reports. `EXHIBIT_FUZZ_ROUNDS` sets how many rounds there are, each of 100 reports.

use exhibit_capture::Status;

use super::*;

const TOKENS: &[&str] = &[
    "<",
    ">",
    "</",
    "/>",
    "&",
    "&#",
    "&#xD800;",
    "<![CDATA[",
    "]]>",
    "<!--",
    "<?xml encoding='utf-16'?>",
    "\"",
    "'",
    "=",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\\",
    "\\u",
    "\\ud83d",
    "null",
    "-1",
    "1e999",
    "4294967295",
    "99999999999999999999",
    "\n",
    "\r",
    "\0",
    "\x1b[",
    "é",
    "😀",
    " › ",
    "\u{feff}",
    "../",
    "[[ATTACHMENT|",
    "-retry255",
    "<testcase>",
    "<testsuite tests='9'>",
    "<rerunFailure/>",
    "1..",
    "    ok 1",
    "# Subtest: ",
    "  ---\n",
    "SF:",
    "DA:",
    "\"retries\":",
    "\"attachments\":[{}],",
];

/// Our own small reports, and what real runners wrote.
fn seeds() -> Vec<Vec<u8>> {
    let repository = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap();
    let entries = ["examples/shop/head", "tests/fixtures/shop"]
        .iter()
        .flat_map(|folder| walkdir::WalkDir::new(repository.join(folder)).sort_by_file_name())
        .flatten();
    let is_report = |name: &str| {
        [".xml", ".lcov", "results.json", "report.json"]
            .iter()
            .any(|end| name.ends_with(end))
    };
    let real = entries
        .filter(|entry| is_report(&entry.file_name().to_string_lossy()))
        .map(|entry| std::fs::read(entry.path()).unwrap());
    real.map(|bytes| bytes[..bytes.len().min(12_000)].to_vec())
        .chain(
            super::formats::REPORTS
                .repeat(3)
                .iter()
                .map(|(_, report)| report.as_bytes().to_vec()),
        )
        .collect()
}

#[test]
fn no_mutation_makes_a_reader_panic_or_lose_the_file() {
    let (seeds, rounds) = (
        seeds(),
        std::env::var("EXHIBIT_FUZZ_ROUNDS").map_or(10, |rounds| rounds.parse().unwrap()),
    );
    for round in 0..rounds {
        let (mut random, scene) = (fastrand::Rng::with_seed(round), Scene::new(&[]));
        println!("round {round}");
        for number in 0..100 {
            let mut bytes = random.choice(&seeds).unwrap().clone();
            for _ in 0..random.usize(1..6) {
                let (other, at) = (random.choice(&seeds).unwrap(), random.usize(..=bytes.len()));
                let new = match random.u8(..4) {
                    0 => vec![random.u8(..)],
                    1 => other[random.usize(..other.len())..]
                        .iter()
                        .take(random.usize(..80))
                        .copied()
                        .collect(),
                    _ => random.choice(TOKENS).unwrap().as_bytes().to_vec(),
                };
                bytes.splice(
                    at..bytes
                        .len()
                        .min(at + [0, 1, 20, usize::MAX / 2][random.usize(..13) / 4]),
                    new,
                );
            }
            std::fs::write(
                scene.path(&format!(
                    "{number}-report.{}",
                    ["xml", "json", "tap"][number % 3]
                )),
                bytes,
            )
            .unwrap();
        }
        let Run {
            evidence, status, ..
        } = scene.record();
        let paths: std::collections::HashSet<_> = evidence
            .originals
            .iter()
            .map(|original| &original.path)
            .filter(|path| !path.contains('#'))
            .collect();
        assert_eq!((paths.len(), status), (100, Status::Failed));
    }
}
