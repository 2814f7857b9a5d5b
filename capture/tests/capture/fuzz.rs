//! Mutated reports. `EXHIBIT_FUZZ_ROUNDS` sets how many rounds there are, each of 100 reports.

use std::fs;
use std::path::Path;

use exhibit_capture::{Run, Status};
use fastrand::Rng;
use walkdir::WalkDir;

use crate::samples::SAMPLES;
use crate::scene::{Scene, record_file};

const DEFAULT_ROUNDS: u64 = 10;
const REPORTS_PER_ROUND: usize = 100;
const MAX_SEED_BYTES: usize = 12_000;

/// What means something to one reader or another.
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

/// A report to mutate, and its run as it stands.
struct Seed {
    bytes: Vec<u8>,
    run: Run,
}

impl Seed {
    fn new(bytes: Vec<u8>) -> Self {
        let run = record_file("report", &bytes);
        Self { bytes, run }
    }
}

/// What real runners wrote, and our own small reports.
fn seeds() -> Vec<Seed> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut seeds = Vec::new();
    for folder in ["examples/shop/head", "tests/fixtures/shop"] {
        let entries = WalkDir::new(repository.join(folder)).sort_by_file_name();
        for entry in entries.into_iter().filter_map(Result::ok) {
            if is_report(&entry.file_name().to_string_lossy()) {
                let mut bytes = fs::read(entry.path()).unwrap();
                bytes.truncate(MAX_SEED_BYTES);
                seeds.push(Seed::new(bytes));
            }
        }
    }
    // The real ones have few formats, so ours are drawn more often.
    for _ in 0..3 {
        seeds.extend(SAMPLES.map(|sample| Seed::new(sample.text.into())));
    }
    seeds
}

fn is_report(name: &str) -> bool {
    let endings = [".xml", ".lcov", "results.json", "report.json"];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// Replaces some of `bytes` with a random byte, a piece of a seed or a token.
fn mutate(bytes: &mut Vec<u8>, seeds: &[Seed], random: &mut Rng) {
    let other = &random.choice(seeds).unwrap().bytes;
    let start = random.usize(..=bytes.len());
    let inserted = match random.u8(..4) {
        0 => vec![random.u8(..)],
        1 => {
            let rest = &other[random.usize(..other.len())..];
            rest[..random.usize(..80).min(rest.len())].to_vec()
        }
        _ => random.choice(TOKENS).unwrap().as_bytes().to_vec(),
    };
    let removed_bytes = match random.usize(..13) {
        0..4 => 0,
        4..8 => 1,
        8..12 => 20,
        _ => bytes.len(),
    };
    let end = bytes.len().min(start + removed_bytes);
    bytes.splice(start..end, inserted);
}

/// Whether `text`, a mutation of a failing report, is one that is known to give a `run` that passes.
fn is_known_pass(run: &Run, text: &str) -> bool {
    // Where the mark of its format is damaged, it is taken for some other file.
    let Some(report) = run.evidence.reports.first() else {
        return true;
    };
    // With the failing line rewritten, it may be a sound report of a pass.
    report.format == "tap" && !text.contains("\nnot ok 2 ")
}

/// Records `bytes` as a run of their own, since one failure in a run would hide any other's loss.
fn judge(scene: &Scene, name: &str, bytes: &[u8], seed: &Seed) {
    scene.write(name, bytes);
    let run = scene.record();
    fs::remove_file(scene.path(name)).unwrap();

    let text = String::from_utf8_lossy(bytes);
    let originals = &run.evidence.originals;
    let is_kept = originals.iter().any(|original| original.path == name);
    assert!(is_kept, "`{name}` is lost: {text:?}");
    if seed.run.status == Status::Failed && run.status == Status::Passed {
        assert!(is_known_pass(&run, &text), "`{name}` passes: {text:?}");
    }
}

#[test]
fn no_mutation_makes_a_reader_panic_lose_the_file_or_pass_in_a_new_way() {
    let rounds = match std::env::var("EXHIBIT_FUZZ_ROUNDS") {
        Ok(rounds) => rounds.parse().unwrap(),
        Err(_) => DEFAULT_ROUNDS,
    };
    let seeds = seeds();
    for round in 0..rounds {
        println!("round {round}");
        let mut random = Rng::with_seed(round);
        let scene = Scene::new(&[]);
        for number in 0..REPORTS_PER_ROUND {
            let seed = random.choice(&seeds).unwrap();
            let mut bytes = seed.bytes.clone();
            for _ in 0..random.usize(1..6) {
                mutate(&mut bytes, &seeds, &mut random);
            }
            let extension = ["xml", "json", "tap"][number % 3];
            let name = format!("{number}-report.{extension}");
            judge(&scene, &name, &bytes, seed);
        }
    }
}
