use fastrand::Rng;
use serde_json::{Value, json};

use super::compare;
use crate::chance::{assert_says, repository};
use crate::sandbox::{Sandbox, column, list};

/// Go's report of each `(name, samples)`, in `ns/op`.
fn benchmarks(all: &[(&str, &[f64])]) -> String {
    let mut report = String::from("goos: linux\npkg: example.test/shop\n");
    for (name, samples) in all {
        for sample in *samples {
            report.push_str(&format!("Benchmark{name}-2 \t 1000 \t {sample} ns/op\n"));
        }
    }
    report + "PASS\n"
}

fn around(value: f64, count: u32) -> Vec<f64> {
    (0..count)
        .map(|step| value + f64::from(step) * value / 1000.0)
        .collect()
}

fn native(metrics: &Value) -> String {
    json!({"format": "exhibit-report", "formatVersion": 1, "cases": [], "metrics": metrics})
        .to_string()
}

#[test]
fn a_significant_change_past_the_tolerance_has_a_verdict_and_the_rest_are_counted() {
    let steady = around(1000.0, 10);
    let base = benchmarks(&[("Parse", &steady), ("Print", &steady), ("Sort", &steady)]);
    let head = benchmarks(&[
        ("Parse", &around(1300.0, 10)),
        ("Print", &around(700.0, 10)),
        ("Sort", &around(1030.0, 10)),
    ]);
    let (sandbox, findings) = compare("bench.txt", base, head);

    assert_eq!(findings["headline"], "1 metric worse, 1 metric better");
    assert_eq!(column(&findings["metrics"], "verdict"), ["worse", "better"]);
    assert_eq!(findings["metrics"][0]["base"], 1004.5);
    assert_eq!(
        (&findings["unchangedMetrics"], &findings["files"]),
        (&json!(1), &json!([]))
    );
    assert_says(
        &sandbox.comment(),
        "`1 µs/op → 1.31 µs/op (+30.0%)`, `p < 0.001` on 10 and 10 samples",
    );
    assert!(!sandbox.passes("regressions") && sandbox.passes("new-failures"));

    let problems = sandbox.problems_of_forgery("findings.json", |findings| {
        findings["metrics"][0]["verdict"] = json!("better");
    });
    assert_says(&problems, "findings.json");
}

#[test]
fn too_few_samples_are_inconclusive_and_the_number_that_is_named_settles_it() {
    let with_samples = |count| {
        let report = |value| benchmarks(&[("Parse", &around(value, count))]);
        compare("bench.txt", report(1000.0), report(1500.0))
    };
    for count in [1, 3] {
        let (sandbox, findings) = with_samples(count);
        assert_eq!(
            findings["headline"],
            "No certain change, 1 metric inconclusive"
        );
        assert_eq!(findings["metrics"][0]["p"].is_null(), count == 1);
        assert_says(&sandbox.comment(), "4 samples a side would settle");
        assert!(sandbox.passes("regressions") && sandbox.passes("changes"));
    }
    assert_eq!(with_samples(4).1["metrics"][0]["verdict"], "worse");
}

#[test]
fn a_unit_says_which_way_is_better_and_whether_one_number_is_enough() {
    let report = |rate, bytes, widgets| {
        format!("pkg: a\nBenchmarkCopy-2 10 {rate} MB/s {bytes} B/op {widgets} widgets\n").repeat(5)
    };
    let (_, findings) = compare("bench.txt", report(100, 0, 1), report(50, 16, 2));
    assert_eq!(
        column(&findings["metrics"], "unit"),
        ["B/op", "MB/s", "widgets"]
    );
    assert_eq!(
        column(&findings["metrics"], "verdict"),
        ["worse", "worse", "inconclusive"]
    );

    let score = |better, value| {
        native(
            &json!([{"name": "score", "unit": "points", "better": better, "samples": [value], "exact": true}]),
        )
    };
    let (_, findings) = compare("report.json", score("higher", 100), score("lower", 95));
    assert_eq!(column(&findings["metrics"], "verdict"), ["worse"]);
}

#[test]
fn metrics_that_vanish_are_never_a_pass() {
    let steady = around(1000.0, 5);
    let both = benchmarks(&[("Parse", &steady), ("Sort", &steady)]);
    let (_, findings) = compare("bench.txt", &both, benchmarks(&[("Parse", &steady)]));
    assert_eq!(column(&findings["notes"], "code"), ["metrics_removed"]);

    let (sandbox, findings) = compare("bench.txt", &both, "nothing was built\n");
    assert_eq!(column(&findings["gaps"], "code"), ["missing_metrics"]);
    assert!(!sandbox.passes("regressions"));
}

#[test]
fn a_lone_timing_is_held_to_the_changes_between_the_commits_before_it() {
    let sandbox = repository("");
    let commit = |value| sandbox.commit_with("bench.txt", benchmarks(&[("Parse", &[value])]));
    let mut base = String::new();
    for value in [1000.0, 1080.0, 1010.0, 1070.0, 990.0, 1060.0, 1000.0] {
        base = commit(value);
    }

    let usual = commit(1075.0);
    assert_eq!(sandbox.findings(&[&base, &usual])["unchangedMetrics"], 1);
    let slow = commit(1400.0);
    assert_eq!(
        sandbox.findings(&[&base, &slow])["metrics"][0]["verdict"],
        "worse"
    );
    assert_says(
        &sandbox.comment(),
        "between the base's commits it stays within",
    );
}

#[test]
fn sizes_are_measured_and_not_kept_and_a_new_tolerance_is_disclosed() {
    let config = "[checks.build]\ncommand = 'mkdir -p out; cp app.js out/app-$(cksum < app.js | cut -c1-6).js'\nsizes = ['out/*.js']\n";
    let sandbox = repository(config);
    sandbox.write("app.js", "x".repeat(1000));
    sandbox.sh("git add .; git commit -qm app; git checkout -qb topic");
    sandbox.write("app.js", "x".repeat(1200));
    sandbox.advance();

    let (exit, reply) = sandbox.attempt(&[
        "review",
        "--fail-on",
        "regressions",
        "--export",
        "../review",
    ]);
    assert_eq!(exit, 1, "{reply}");
    assert_says(
        &sandbox.comment(),
        "**`out/*.js`**: `1 kB → 1.2 kB (+20.0%)`",
    );
    assert_eq!(
        sandbox.read_json("../review/findings.json")["files"],
        json!([])
    );

    sandbox.write(
        "exhibit.toml",
        format!("[compare]\nmetrics = [{{ glob = 'out/*', tolerance = 0.25 }}]\n{config}"),
    );
    sandbox.advance();
    sandbox.sh("rm -r ../review");
    sandbox.ok(&[
        "review",
        "--fail-on",
        "regressions",
        "--export",
        "../review",
    ]);
    assert_says(
        &sandbox.comment(),
        "changes how much metrics may differ to `[out/*: 0.25]`",
    );
}

#[test]
fn confirm_times_both_sides_in_turn() {
    let sandbox = repository("[checks.bench]\ncommand = 'sh bench.sh'\nconfirm = 3\n");
    let script = |name, value| {
        format!(
            "echo {name} >> ~/order; echo \"BenchmarkParse-2 100 $(({value} + $(wc -l < ~/order))) ns/op\""
        )
    };
    sandbox.write("bench.sh", script("base", 1000));
    sandbox.sh("git add .; git commit -qm bench; git checkout -qb topic");
    sandbox.write("bench.sh", script("head", 2000));
    sandbox.advance();

    sandbox.ok(&["review", "--export", "../review"]);
    let metric = &sandbox.read_json("../review/findings.json")["metrics"][0];
    assert_eq!(
        (&metric["verdict"], &metric["samples"]),
        (&json!("worse"), &json!({"base": 4, "head": 4}))
    );
    assert_eq!(
        sandbox.sh("tail -6 ~/order | xargs"),
        "base head base head base head"
    );
    sandbox.ok(&["verify", "../review"]);
}

#[test]
fn two_machines_are_named_as_a_cause() {
    let report = |cpu, value| {
        format!(
            "cpu: {cpu}\n{}",
            benchmarks(&[("Parse", &around(value, 10))])
        )
    };
    let (_, findings) = compare(
        "bench.txt",
        report("large", 1000.0),
        report("small", 2000.0),
    );
    assert_eq!(column(&findings["notes"], "code"), ["machines_differ"]);
}

/// Ten samples of each of 50 benchmarks with 3% of noise. The first `slow_count` take a fifth longer.
fn noisy_run(random: &mut Rng, slow_count: usize) -> String {
    let mut metrics = Vec::new();
    for number in 0..50 {
        let mean = if number < slow_count { 1200.0 } else { 1000.0 };
        let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let samples: Vec<f64> = (0..10).map(|_| mean * (1.0 + 0.03 * normal())).collect();
        metrics.push(json!({"name": format!("b{number}"), "unit": "ns", "better": "lower", "samples": samples}));
    }
    native(&json!(metrics))
}

#[test]
fn in_a_simulation_noise_seldom_alarms_and_regressions_are_found() {
    const REVIEWS: usize = 60;

    let sandbox = Sandbox::new();
    let mut random = Rng::with_seed(19);
    let mut decided = |slow_count| {
        sandbox.write("base/report.json", noisy_run(&mut random, 0));
        sandbox.write("head/report.json", noisy_run(&mut random, slow_count));
        let reply = sandbox.ok(&["compare", "base", "head"]);
        let shown = sandbox.ok(&["show", reply["id"].as_str().unwrap(), "--full"]);
        let mut metrics = shown["findings"]
            .get("metrics")
            .map_or(&[][..], list)
            .to_vec();
        metrics.retain(|metric| metric["verdict"] != "inconclusive");
        metrics
    };

    let alarms = (0..REVIEWS).filter(|_| !decided(0).is_empty()).count();
    let is_found = |metric: &Value| metric["name"] == "b0" && metric["verdict"] == "worse";
    let found = (0..REVIEWS)
        .filter(|_| decided(1).iter().any(is_found))
        .count();
    println!("{alarms} alarms and {found} regressions found, each in {REVIEWS} reviews");
    assert!(alarms * 100 <= REVIEWS * 5);
    assert!(found * 100 >= REVIEWS * 95);
}
