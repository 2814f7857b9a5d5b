//! What the tools do, and what each profile refuses.

use std::fs;

use image::RgbImage;
use serde_json::{Value, json};

use super::client::Client;
use crate::branch::{project, ran};
use crate::sandbox::{Sandbox, column, list, noise, text, wait_until};

#[test]
fn no_profile_leaves_the_project_and_a_reviewer_only_reads_and_annotates() {
    let sandbox = project();
    sandbox.sh("echo private > ../outside; ln -s ../outside link");
    let review = sandbox.ok(&["compare", "docs.txt", "build.txt"]);

    let mut author = Client::start(&sandbox, &[]);
    for path in ["../outside", "link", ".git/config"] {
        let record = json!({"action": "record", "paths": [path]});
        assert_eq!(author.manage(record)["code"], "outside_root");
    }
    for directory in [json!("relative"), json!(sandbox.path("inside"))] {
        let export = json!({"action": "export_comment", "outputDirectory": directory});
        assert_eq!(author.call_on(&review, export)["code"], "invalid_argument");
    }
    let apply = json!({"action": "apply"});
    assert_eq!(author.manage(apply)["code"], "not_allowed");
    let of_another_head = json!({"action": "prepare_comment", "headCommit": "0123456789"});
    assert_eq!(
        author.call_on(&review, of_another_head)["code"],
        "stale_review"
    );
    author.end();

    let mut reviewer = Client::start(&sandbox, &["--profile", "reviewer"]);
    let tools = reviewer.request("tools/list", json!({}));
    assert!(!tools.to_string().contains("export_comment"));
    for (tool, action) in [
        ("review_changes", "compare"),
        ("review_changes", "publish"),
        ("review_changes", "export_comment"),
        ("manage_execution", "record"),
        ("manage_execution", "taint"),
    ] {
        let refusal = reviewer.call(tool, json!({"action": action}));
        assert_eq!(refusal["code"], "not_allowed");
    }
    let content = json!({"verdict": "lgtm", "comment": "", "basis": "fresh_review"});
    let annotate = json!({"action": "annotate", "content": content});
    assert_eq!(reviewer.call_on(&review, annotate)["state"], "annotated");
    reviewer.end();
}

#[test]
fn apply_returns_at_once_runs_once_and_can_be_cancelled() {
    let sandbox = project();
    sandbox.write(
        "exhibit.toml",
        "[checks.slow]\ncommand = 'echo slow >> ~/ran; echo so far; touch ~/started; sleep 100'",
    );
    let mut client = Client::start(&sandbox, &["--allow-exec"]);
    let plan = client.manage(json!({"action": "plan"}));
    let apply = json!({"action": "apply", "request_id": "one", "fingerprint": plan["fingerprint"]});
    let started = client.manage(apply.clone());
    let run = text(&started["checks"][0]["run_id"]);

    wait_until("the check started", || sandbox.path("../started").exists());
    assert_eq!(client.manage(apply)["state"], "running");
    let as_source = client.manage(json!({"action": "review_source", "run_id": run}));
    assert_eq!(as_source["reason"], "nonterminal");

    client.manage(json!({"action": "cancel", "request_id": "one"}));
    wait_until("it was cancelled", || {
        sandbox.ok(&["show", run])["status"] == "cancelled"
    });
    let cancelled = client.call("get_run", json!({"run_id": run, "include_tail": true}));
    assert_eq!(cancelled["tail"]["stdout"], "so far\n");
    assert_eq!(ran(&sandbox), "slow");
    client.end();
}

/// Records a run with a huge file, a tall image, a withheld image and coverage. Returns its id.
fn record_varied_run(sandbox: &Sandbox) -> String {
    sandbox.write("out/huge.bin", [noise(1, 10), vec![0; 32 << 20]].concat());
    sandbox.write(
        "out/lcov.info",
        "SF:a.py\nDA:1,1\nDA:2,0\nDA:3,0\nend_of_record\n",
    );
    sandbox.write("out/secret.png", "");
    RgbImage::new(100, 5000)
        .save(sandbox.path("out/tall.png"))
        .unwrap();
    sandbox.record(&["out", "--withhold", "secret*"])
}

/// The arguments of `get_run_evidence` that ask for all of one original.
fn download(run: &str, name: &str) -> Value {
    json!({
        "run_id": run,
        "evidence_id": name,
        "include_artifacts": true,
        "include_mask_matches": true,
        "region": null,
    })
}

#[test]
fn images_downloads_coverage_and_knowledge_are_served() {
    let sandbox = Sandbox::new();
    let run = record_varied_run(&sandbox);
    sandbox.write("pages/prices.md", "# Prices\n\nShipping costs 590 cents.");
    let revision = sandbox.ok(&["knowledge", "freeze", "pages"])["id"].take();
    let mut client = Client::start(&sandbox, &[]);

    let tall = client.call("get_run_evidence", download(&run, "tall.png"));
    assert_eq!(tall["scaled"], true);
    assert_eq!(tall["preview"]["height"], 2000);
    assert_eq!(tall["mask_matches"]["status"], "not_recorded");
    let downloaded = fs::read(text(&tall["device_path"])).unwrap();
    assert!(downloaded == fs::read(sandbox.path("out/tall.png")).unwrap());

    let mut part = download(&run, "tall.png");
    part["region"] = json!({"x": 0, "y": 4000, "width": 100, "height": 900});
    assert_eq!(client.call("get_run_evidence", part)["scaled"], false);

    let mut without_artifacts = download(&run, "lcov.info");
    without_artifacts["include_artifacts"] = false.into();
    for (arguments, code) in [
        (download(&run, "huge.bin"), "too_large"),
        (download(&run, "secret.png"), "withheld"),
        (without_artifacts, "include_artifacts_required"),
    ] {
        assert_eq!(client.call("get_run_evidence", arguments)["code"], code);
    }

    let mut query_coverage = |arguments| client.call("query_code_coverage", arguments);
    let listed = query_coverage(json!({"action": "list"}));
    assert_eq!(listed["documents"][0]["covered"], 1);
    let gaps = query_coverage(json!({"action": "gaps", "run_id": run}));
    assert_eq!(gaps["gaps"][0]["uncovered"], json!([[2, 3]]));
    let compared = query_coverage(json!({"action": "compare", "base": run, "head": run}));
    assert_eq!(compared["coverage"], json!([]));

    let found = client.call("search_kb", json!({"query": "SHIPPING cents"}));
    assert_eq!(found["revision_id"], revision);
    assert_eq!(found["results"][0]["line"], 3);
    let page = client.call(
        "get_kb_page",
        json!({"path": "prices.md", "revision_id": revision}),
    );
    assert_eq!(page["text"]["data"], sandbox.read("pages/prices.md"));
    client.end();
}

#[test]
fn a_file_named_manifest_is_served_as_that_file() {
    let sandbox = Sandbox::new();
    sandbox.write("out/manifest", "the project's own\n");
    let run = sandbox.record(&["out"]);
    let mut client = Client::start(&sandbox, &[]);
    let reply = client.call("get_run_evidence", download(&run, "manifest"));
    assert!(reply.to_string().contains("the project's own"), "{reply}");
    assert!(!reply.to_string().contains("run_publication"), "{reply}");
    client.end();
}

#[test]
fn gaps_that_do_not_fit_are_counted_and_the_list_keeps_its_type() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir out; for n in $(seq 30); do ln -s gone out/link-$n; done; echo a > out/a");
    let run = sandbox.record(&["out"]);
    let mut client = Client::start(&sandbox, &[]);
    let reply = client.call("get_run", json!({"run_id": run}));
    let listed = column(&reply["gaps"], "code").len();
    assert_eq!(reply["gapsOmitted"], 30 - listed, "{reply}");
    client.end();
}

/// Each action that a profile's list of tools leaves out is refused, whatever else its call says.
#[test]
fn what_a_reviewer_is_not_offered_is_refused() {
    let sandbox = project();
    let offered = |client: &mut Client| {
        let mut pairs = Vec::new();
        for tool in list(&client.request("tools/list", json!({}))["tools"]) {
            let actions = &tool["inputSchema"]["properties"]["action"]["enum"];
            for action in actions.as_array().into_iter().flatten() {
                pairs.push((text(&tool["name"]).to_owned(), action.clone()));
            }
        }
        pairs
    };
    let mut executor = Client::start(&sandbox, &["--allow-exec"]);
    let mut forbidden = offered(&mut executor);
    executor.end();

    let mut reviewer = Client::start(&sandbox, &["--profile", "reviewer"]);
    let allowed = offered(&mut reviewer);
    forbidden.retain(|pair| !allowed.contains(pair));
    assert!(forbidden.len() >= 9, "{forbidden:?}");
    for (tool, action) in forbidden {
        let refusal = reviewer.call(&tool, json!({"action": action}));
        assert_eq!(refusal["code"], "not_allowed", "{tool} {action}");
    }
    for action in [json!("unheard_of"), json!(null), json!(["apply"])] {
        let refusal = reviewer.manage(json!({"action": action}));
        assert_eq!(refusal["code"], "invalid_argument");
    }
    reviewer.end();
}
