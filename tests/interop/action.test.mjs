// The action's scripts as a runner would call them, with the real `gh` against a stand-in for GitHub's API.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { listen, repository, sandbox } from "./support.mjs";

async function github(t) {
  const state = { comments: [{ id: 1, user: { type: "User" }, body: "<!-- exhibit:review -->" }], zip: null };
  const server = http.createServer(async (request, response) => {
    const route = `${request.method} ${new URL(request.url).pathname.replace("/repos/acme/shop", "")}`;
    const download = "http://api.github.localhost/repos/acme/shop/zip";
    const replies = {
      "GET /issues/7/comments": () => state.comments,
      "POST /issues/7/comments": async () => state.comments.push({ id: 2, user: { type: "Bot" }, ...(await json(request)) }),
      "PATCH /issues/comments/2": async () => Object.assign(state.comments[1], await json(request)),
      "GET /actions/runs": () => ({ workflow_runs: [{ id: 5 }] }),
      "GET /actions/runs/5/artifacts": () => ({ artifacts: [{ name: "exhibit-pack-base", archive_download_url: download }] }),
    };
    response.writeHead(route === "GET /zip" || replies[route] ? 200 : 404, { "content-type": `application/${route === "GET /zip" ? "zip" : "json"}` });
    response.end(route === "GET /zip" ? state.zip : JSON.stringify((await replies[route]?.()) ?? {}));
  });
  t.after(() => server.close());
  const proxy = `http://127.0.0.1:${await listen(server)}`;
  const env = { GH_HOST: "github.localhost", GH_TOKEN: "token", HTTP_PROXY: proxy, HTTPS_PROXY: proxy, GH_NO_UPDATE_NOTIFIER: "1", GH_TELEMETRY: "0" };
  return { state, env };
}

async function pullRequest(t, REMOTE, lastPoint = "ok 1 - b") {
  const { state, env } = await github(t);
  const box = sandbox({ ...env, REMOTE, GITHUB_REPOSITORY: "acme/shop", EXHIBIT_STORE: "", CHECK: "e2e $(touch x)", PULL_REQUEST: "7" });
  await box.sh(`git init -q -b main; git commit -qm base --allow-empty; git checkout -qb pr; git commit -qm head --allow-empty
    git checkout -q --detach main; git merge -q --no-ff -m merge pr; exhibit key new ../key`);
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
  await record("base", "main", "1..2\nnot ok 1 - a\nok 2 - b\n");
  await record("one", "HEAD", "1..1\nnot ok 1 - a\n", { SHARD: "1/2", OUTCOME: "failure" });
  await record("two", "HEAD", `1..1\n${lastPoint}\n`, { SHARD: "2/2" });
  return { box, state, step: await job("review", "HEAD") };
}

test("with a remote it records, signs, gates, summarises and keeps one comment", async (t) => {
  const { box, state, step } = await pullRequest(t, "../remote");
  await step("install", { MODE: "review" });
  await step("review", { EXHIBIT_SIGNING_KEY: box.read("../key") });
  await step("comment");
  await step("comment");
  const comment = box.read("../review/exhibit-review/comment.md");
  assert.deepEqual([state.comments.slice(1).map(({ body }) => body), box.read("../review/summary")], [[comment], comment]);
  await step("gate", { PUBLIC_KEY: "../key.pub", FAIL_ON: "new-failures\ngaps", REQUIRE_CHECKS: box.env.CHECK });
  await assert.rejects(step("gate", { FAIL_ON: "failures" }), /1 failing test/);
  assert.ok(!fs.existsSync(box.path("x")));
});

test("the gate counts only the approvals of the keys that the workflow gives", async (t) => {
  const { box, step } = await pullRequest(t, "../remote", "not ok 1 - b");
  const inputs = { APPROVERS: box.read("../key.pub"), FAIL_ON: "unapproved" };
  const approveAndReview = async (flags) => {
    await box.sh(`exhibit --remote ../remote approve ../review/exhibit-review --all ${flags}; rm -r ../review/exhibit-review`);
    await step("review", inputs);
  };
  await step("review", inputs);
  await approveAndReview("");
  await assert.rejects(step("gate", inputs), /1 finding awaiting approval/);
  await approveAndReview("--key ../key");
  await step("gate", inputs);
});

test("a fork, which has no secrets, is reviewed from packs", async (t) => {
  const { box, state, step } = await pullRequest(t, "s3://evidence/shop");
  await box.sh("python3 -m zipfile -c ../base.zip ../base/exhibit-packs/*; cp -r ../{one,two}/exhibit-packs ../review");
  state.zip = fs.readFileSync(box.path("../base.zip"));
  await step("review");
  await step("gate", { FAIL_ON: "new-failures" });
  assert.match(box.read("../review/summary"), /Same results in \d+ tests, 1 still failing/);
});

test("actionlint accepts the example workflow, and the action's inputs as it uses them", async () => {
  const box = sandbox();
  await box.sh(`git init -q; mkdir -p .github/{workflows,exhibit}; cp '${repository}/action.yml' .github/exhibit
    cp '${repository}/examples/github/tests.yml' .github/workflows; actionlint`);
  await assert.rejects(box.sh("sed -i s/mode:/mood:/ .github/workflows/tests.yml; actionlint"), /mood/);
});
