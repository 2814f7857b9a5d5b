// The action: its scripts as a runner would call them, with the real `gh`, and its steps under `act`.
// GitHub is a stand-in, and so are the actions that it calls for artifacts and the cache.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { github } from "./forges.mjs";
import { repository, sandbox, startBranch, which } from "./support.mjs";

const MERGE = "git checkout -q --detach main; git merge -q --no-ff -m merge topic";

async function pullRequest(t, REMOTE, { lastPoint = "ok 1 - b", baseRevision = "main" } = {}) {
  const artifacts = { zip: null, commit: null };
  const forge = await github(t, {
    "GET /repos/acme/shop/actions/runs": ({ url }) => [200, { workflow_runs: url.searchParams.get("head_sha") === artifacts.commit ? [{ id: 5 }] : [] }],
    "GET /repos/acme/shop/actions/runs/5/artifacts": () => [200, { artifacts: [{ name: "exhibit-pack-base", archive_download_url: "http://api.github.localhost/zip" }] }],
    "GET /zip": () => [200, artifacts.zip, { "content-type": "application/zip" }],
  });
  const gh = { GH_HOST: "github.localhost", GH_TOKEN: "token", HTTP_PROXY: forge.url, HTTPS_PROXY: forge.url, GH_NO_UPDATE_NOTIFIER: "1", GH_TELEMETRY: "0" };
  const box = sandbox({ ...gh, REMOTE, GITHUB_REPOSITORY: "acme/shop", EXHIBIT_STORE: "", CHECK: "e2e $(touch x)" });
  // The pull request puts a key of its own in the place of the base's.
  await box.sh(`git init -q -b main; exhibit key new ../key; exhibit key new ../rogue; cp ../key.pub .; git add .; git commit -qm base
    git commit -qm later --allow-empty; git checkout -qb topic; cp ../rogue.pub key.pub; git commit -qam head; ${MERGE}`);
  artifacts.commit = await box.sh(`git rev-parse ${baseRevision}`);
  /** One job on a machine of its own. Its steps share a temporary folder. */
  const job = async (name, revision) => {
    const RUNNER_TEMP = box.path(`../${name}`);
    fs.mkdirSync(RUNNER_TEMP);
    const own = { RUNNER_TEMP, GITHUB_SHA: await box.sh(`git rev-parse ${revision}`), BUNDLE: `${RUNNER_TEMP}/exhibit-review` };
    Object.assign(own, { GITHUB_OUTPUT: `${RUNNER_TEMP}/output`, GITHUB_STEP_SUMMARY: `${RUNNER_TEMP}/summary` });
    return (script, inputs) => box.sh(`'${repository}/action/${script}.sh'`, { ...own, ...inputs });
  };
  const record = async (name, revision, points, inputs) => {
    box.write("test results/run.tap", points);
    await (await job(name, revision))("record", { PATHS: "test results\n", ...inputs });
  };
  await record("base", baseRevision, "1..2\nnot ok 1 - a\nok 2 - b\n");
  await record("one", "HEAD", "1..1\nnot ok 1 - a\n", { SHARD: "1/2", OUTCOME: "failure" });
  await record("two", "HEAD", `1..1\n${lastPoint}\n`, { SHARD: "2/2" });
  return { box, artifacts, step: await job("review", "HEAD") };
}

test("with a remote it records, signs and gates, with the base's public key", async (t) => {
  const { box, step } = await pullRequest(t, "../remote");
  await step("review", { EXHIBIT_SIGNING_KEY: box.read("../key") });
  assert.equal(box.read("../review/summary"), box.read("../review/exhibit-review/comment.md"));
  await step("gate", { PUBLIC_KEY: "key.pub", FAIL_ON: "new-failures\nlost-tests\nnew-lints", REQUIRE_CHECKS: box.env.CHECK });
  await assert.rejects(step("gate", { FAIL_ON: "failures" }), /1 failing test/);
  await assert.rejects(step("gate", { PUBLIC_KEY: "absent.pub" }), /The base lacks/);
  assert.ok(!fs.existsSync(box.path("x")));

  await box.sh("rm -r ../review/exhibit-review");
  await step("review", { EXHIBIT_SIGNING_KEY: box.read("../rogue") });
  await assert.rejects(step("gate", { PUBLIC_KEY: "key.pub" }), /by the given key/);
});

test("the gate counts only the approvals of the base's approvers", async (t) => {
  const { box, step } = await pullRequest(t, "../remote", { lastPoint: "not ok 1 - b" });
  const inputs = { APPROVERS_FILE: "key.pub", FAIL_ON: "unapproved" };
  const approveAndReview = async (flags) => {
    await box.sh(`exhibit --remote ../remote approve ../review/exhibit-review --all ${flags}; rm -r ../review/exhibit-review`);
    await step("review", inputs);
  };
  await step("review", inputs);
  await approveAndReview("--key ../rogue");
  await assert.rejects(step("gate", inputs), /1 finding awaiting approval/);
  await approveAndReview("--key ../key");
  await step("gate", inputs);
  await step("gate", { APPROVERS: box.read("../key.pub"), FAIL_ON: "unapproved" });
});

test("a fork, which has no secrets, is reviewed from packs, and an ancestor's stand in for the base's", async (t) => {
  const { box, artifacts, step } = await pullRequest(t, "s3://evidence/shop", { baseRevision: "main~1" });
  await box.sh("python3 -m zipfile -c ../base.zip ../base/exhibit-packs/*; cp -r ../{one,two}/exhibit-packs ../review");
  artifacts.zip = fs.readFileSync(box.path("../base.zip"));
  await assert.rejects(step("review"), /no_runs/);
  await step("review", { BASE_FALLBACK: "3" });
  assert.equal(JSON.parse(box.read("../review/exhibit-review/selection.json")).base.revision.commit, artifacts.commit);
});

test("each kind of credentials keeps the remote in use, and the region is passed on", async () => {
  const box = sandbox({ RUNNER_TEMP: "." });
  const used = (variables) => box.sh(`source '${repository}/action/common.sh' >/dev/null; echo "$EXHIBIT_REMOTE" \${AWS_REGION:-}`, variables);
  assert.equal(await used({ REMOTE: "s3://a", AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: "/v2", REGION: "eu-west-1" }), "s3://a eu-west-1");
  assert.equal(await used({ REMOTE: "https://a.invalid", EXHIBIT_TOKEN: "t" }), "https://a.invalid");
  assert.equal(await used({ REMOTE: "https://a.invalid" }), "");
});

test("it installs a release by its checksum, and otherwise builds away from the checkout's toolchain", async (t) => {
  const box = sandbox({ MODE: "install", RUNNER_OS: "Linux", RUNNER_ARCH: "X64", ACTION_REPOSITORY: "owner/exhibit" });
  const tag = `v${(await box.sh("exhibit --version")).split(" ")[1]}`;
  const name = "exhibit-x86_64-unknown-linux-gnu";
  box.write(`${name}/bin/exhibit`, "the release");
  await box.sh(`tar -czf ${name}.tar.gz ${name}; sha256sum *.tar.gz > SHA256SUMS`);
  const commit = "c".repeat(40);
  const forge = await github(t, {
    [`GET /owner/exhibit/releases/download/${tag}/(.*)`]: (_, file) => [200, fs.readFileSync(box.path(file))],
    "GET /owner/exhibit/info/refs": () => [200, Buffer.from(`${commit}\trefs/tags/${tag}\n`), { "content-type": "text/plain" }],
    "GET /owner/exhibit/HEAD": () => [200, Buffer.from("ref: refs/heads/main\n"), { "content-type": "text/plain" }],
  });
  const run = async (script, variables) => {
    const RUNNER_TEMP = fs.mkdtempSync(box.path("../runner-"));
    const files = { RUNNER_TEMP, GITHUB_PATH: `${RUNNER_TEMP}/path`, GITHUB_OUTPUT: `${RUNNER_TEMP}/output` };
    const command = `'${repository}/action/${script}.sh'; cat ${RUNNER_TEMP}/{output,exhibit/bin/exhibit} 2>/dev/null || true`;
    return box.sh(command, { ...files, PATH: `${box.path("../fakes")}:/usr/bin:/bin`, GITHUB_SERVER_URL: forge.url, ...variables });
  };
  assert.equal(await run("install", { ACTION_REF: tag }), "the release");
  assert.equal(await run("install", { ACTION_REF: commit, CHECKSUM: box.read("SHA256SUMS").slice(0, 64) }), "the release");
  await assert.rejects(run("install", { ACTION_REF: tag, CHECKSUM: "0".repeat(64) }), /checksum/);
  assert.match(await run("install", { ACTION_REF: "d".repeat(40) }), /^build-key=exhibit-Linux-X64-\w{64}$/);
  fs.appendFileSync(box.path(`${name}.tar.gz`), "more");
  await assert.rejects(run("install", { ACTION_REF: tag }), /checksum/);

  // The tests of installing do a real build. This shows where, and with which toolchain, the action starts one.
  box.write("rust-toolchain.toml", '[toolchain]\nchannel = "1.0"\n');
  box.write("../fakes/rustup", "#!/bin/sh\n");
  box.write("../fakes/cargo", '#!/bin/sh\necho "$RUSTUP_TOOLCHAIN $PWD $*"; test -f cas/src/lib.rs\n');
  await box.sh("chmod +x ../fakes/*");
  assert.match(await run("build"), /^1\.\d\d \S+\/runner-\w+\/exhibit-source\S+ install --locked --path \./);
});

/** An action that runs `script`. Each path must be given, lest an empty one be taken for the root. */
function standIn(script) {
  const names = ["name", "path", "pattern"];
  const env = Object.fromEntries(names.map((name) => [name.toUpperCase().replace("PATH", "PLACE"), `\${{ inputs.${name} }}`]));
  return JSON.stringify({
    name: "stand-in",
    inputs: Object.fromEntries(names.map((name) => [name, { description: name, default: "" }])),
    outputs: { "artifact-url": { value: "https://artifacts.example/1" } },
    runs: { using: "composite", steps: [{ shell: "bash", env, run: `: "\${PLACE:?}" "\${ARTIFACTS:?}"; ${script}` }] },
  });
}
const STAND_INS = {
  "upload-artifact": standIn('to="$ARTIFACTS/${NAME:-page}"; mkdir -p "$to"; [ -f "$PLACE" ] || PLACE="$PLACE/."; cp -r "$PLACE" "$to"'),
  "download-artifact": standIn('mkdir -p "$PLACE"; cp -r "$ARTIFACTS"/${PATTERN:-$NAME/.} "$PLACE"'),
  "cache/restore": standIn("false"),
  "cache/save": standIn("false"),
};

/** Runs a workflow's jobs on this machine, in the checkout of `box`. */
async function act(box, forge, workflow, eventName, event) {
  await box.sh(`mkdir -p ../actions/exhibit ../artifacts; cp -r '${repository}'/action{,.yml} ../actions/exhibit`);
  Object.entries(STAND_INS).forEach(([name, text]) => box.write(`../actions/${name}/action.yml`, text));
  box.write("../workflow.yml", workflow);
  box.write("../event.json", JSON.stringify({ repository: { full_name: "acme/shop", default_branch: "main" }, ...event }));
  const flags = [eventName, "-W", "../workflow.yml", "-e", "../event.json", "-P", "ubuntu-latest=-self-hosted", "-s", "GITHUB_TOKEN=actions"];
  flags.push("--container-daemon-socket", "-", "--no-cache-server", "--action-offline-mode", "--use-gitignore=false");
  for (const [, owner, name, ref] of (workflow + box.read(`${repository}/action.yml`)).matchAll(/uses: (\w+)\/([\w-]+)\S*@(\w+)/g)) {
    flags.push("--local-repository", `${owner}/${name}@${ref}=${box.path(`../actions/${name}`)}`);
  }
  const variables = { GITHUB_SERVER_URL: forge.url, GITHUB_REPOSITORY: "acme/shop", ARTIFACTS: box.path("../artifacts"), EXHIBIT_STORE: "" };
  flags.push(...Object.entries(variables).flatMap((pair) => ["--env", pair.join("=")]));
  const { exit, stdout, stderr } = await box.attempt(which("act"), flags, { ACT_DISABLE_VERSION_CHECK: "1" });
  return { exit, log: (stdout + stderr).replace(/.*(LocalRepositoryCache| Pre ).*\n/g, "") };
}

/** A pull request that changes a fee and its test together, as GitHub checks it out. */
async function feeProject(t) {
  const forge = await github(t);
  const box = sandbox();
  await box.sh(`cp '${repository}'/examples/fee/base/*.py .`);
  const config = `[checks.unit]\ncommand = 'pytest --junitxml out/junit.xml "$@"'\ncollect = ["out"]\ncross = true\n`;
  await startBranch(box, { ".gitignore": "out\n__pycache__\n.pytest_cache\n", "exhibit.toml": config });
  forge.head = await box.sh(`cp '${repository}'/examples/fee/head/*.py .; git commit -qam raise; git rev-parse HEAD; ${MERGE}`);
  const event = (source) => ({ number: 7, pull_request: { number: 7, base: { ref: "main" }, head: { ref: "topic", sha: forge.head, repo: { full_name: source } } } });
  return { forge, box, event };
}

test("under act, the simplest workflow posts the review", async (t) => {
  const { forge, box, event } = await feeProject(t);
  const workflow = box.read(`${repository}/examples/github/review.yml`);
  assert.ok(workflow.trimEnd().split("\n").length < 15 && box.read(`${repository}/docs/ci.md`).includes(workflow));
  const { exit, log } = await act(box, forge, workflow, "pull_request", event("acme/shop"));
  assert.equal(exit, 0, log);
  assert.match(forge.comments[0].body, /1 test rewritten/);
});

test("under act, the action records, cross-runs, gates and posts, and a fork's comment comes from the second workflow", async (t) => {
  const { forge, box, event } = await feeProject(t);
  const checkout = { uses: box.read(`${repository}/examples/github/review.yml`).match(/actions\/checkout@\w+/)[0] };
  const action = (inputs) => ({ uses: `OWNER/exhibit@${"0".repeat(40)}`, with: { remote: box.path("../remote"), check: "unit", ...inputs } });
  const job = (needs, ...steps) => ({ "runs-on": "ubuntu-latest", needs, steps: [checkout, ...steps] });
  await box.sh("git checkout -q main; exhibit push --remote ../remote $(exhibit run --check unit --collect out --json -- pytest --junitxml out/junit.xml | jq -r .runId); git checkout -q -");
  const jobs = {
    record: job([], { run: "pytest --junitxml out/junit.xml" }, action({ mode: "record", paths: "out" })),
    cross: job(["record"], action({ mode: "cross" })),
    review: job(["cross"], action({ mode: "review", "fail-on": "rewritten-tests" })),
  };
  const workflow = JSON.stringify({ on: "pull_request", jobs }, null, 1).replace(/"uses": "(.*?)"/g, "uses: $1 ");
  const own = await act(box, forge, workflow, "pull_request", event("acme/shop"));
  assert.ok(own.exit === 1 && /problem .*rewritten/.test(own.log), own.log);
  assert.match(forge.comments[0].body, /its old version fails[^]*\[Open the review\]\(https:\/\/artifacts.example\/1\)/);
  assert.match(fs.readdirSync(box.path("../artifacts/page"))[0], /^exhibit-review-\w+\.html$/);

  forge.comments.length = 0;
  const run = { id: 5, event: "pull_request", head_sha: forge.head, head_branch: "topic", head_repository: { full_name: "stranger/shop" } };
  const second = await act(box, forge, box.read(`${repository}/examples/github/forks.yml`), "workflow_run", { workflow_run: run });
  assert.equal(second.exit, 0, second.log);
  assert.match(forge.comments[0].body, /^> \*\*Unsigned[^]*1 test rewritten/);
});

test("actionlint accepts the example workflows, and the action's inputs as they use them", async () => {
  const box = sandbox();
  await box.sh(`git init -q; mkdir -p .github/{workflows,exhibit}; cp '${repository}/action.yml' .github/exhibit
    cp '${repository}'/examples/github/*.yml .github/workflows; actionlint
    sed -i 's,OWNER/exhibit@.*,./.github/exhibit,' .github/workflows/*; actionlint`);
  await assert.rejects(box.sh("sed -i s/mode:/mood:/ .github/workflows/tests.yml; actionlint"), /mood/);
});
