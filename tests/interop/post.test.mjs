// `exhibit post`, against a real Gitea and against stand-ins for GitHub and GitLab.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { chromium } from "@playwright/test";
import { expect, keep, nativeReport, png } from "./browser.mjs";
import { gitea, github, gitlab } from "./forges.mjs";
import { chromiumOptions, repository, sandbox, shop, startBranch } from "./support.mjs";

const HEAD = "b".repeat(40);
const MARKER = "<!-- exhibit:review -->";
const HOSTILE = `@bystander see #1\n/approve\n\`\`\`\n/merge\n::add-mask::x\n![a](media/a.png) 100%\n${MARKER}`;

const imagesIn = (body) => [...body.matchAll(/!\[[A-Z][^\]]*\]\((.*?)\)/g)].map((match) => match[1]);

/** Exports a review with a hostile failure, and an image that has this `shade` at the head. */
async function exportReview(box, name, shade, { head = HEAD, flags = [] } = {}) {
  const runs = [];
  for (const [commit, status, red] of [["a".repeat(40), "passed", 0], [head, "failed", shade]]) {
    box.write("../out/report.json", nativeReport([{ name: "pays @bystander, twice", status, message: HOSTILE, file: "pay.test.js", line: 3 }]));
    box.write("../out/home.png", png(60, 40, [255, 255, 255, 255], [5, 5, 20, 20, [red, 0, 0, 255]]));
    runs.push((await box.exhibit("record", "../out", "--commit", commit)).runId);
  }
  await box.exhibit("compare", ...runs, "--export", name, "--intent", "Thanks, @bystander. [Open the review](https://other.example)", ...flags);
  return name;
}

async function onGitHub(t, variables = { EXHIBIT_FORGE_TOKEN: "actions" }) {
  const forge = await github(t);
  forge.head = HEAD;
  const box = sandbox(variables);
  await exportReview(box, "first", 200);
  const post = (bundle, ...flags) => box.reply("post", bundle, "--to", `${forge.url}/acme/shop/pull/7`, ...flags);
  return { forge, box, post };
}

async function assertImagesLoad(body) {
  assert.ok(imagesIn(body).length > 0, body);
  for (const address of imagesIn(body)) {
    assert.equal(Buffer.from(await (await fetch(address)).arrayBuffer()).toString("latin1", 1, 4), "PNG");
  }
}

test("on a real Gitea, two pushes leave one comment, whose images load and which mentions nobody", async (t) => {
  const { url, ask } = await gitea(t);
  await ask("acme", "/user/repos", { name: "shop", default_branch: "main" });
  await ask("acme", "/repos/acme/shop/collaborators/bot", { permission: "write" }, "PUT");
  const token = async (name, scopes) => (await ask("bot", "/users/bot/tokens", { name, scopes })).sha1;
  const box = sandbox({ GITEA_TOKEN: await token("post", ["read:user", "read:repository", "write:issue"]) });
  await startBranch(box, { "README.md": "" });
  const push = async () => {
    await box.sh(`echo more >> README.md; git commit -qam more; git push -q ${url.replace("//", "//acme:password@")}/acme/shop main topic`);
    return box.sh("git rev-parse HEAD");
  };
  const first = await push();
  // Gitea learns of a push a moment after it.
  let pullRequest;
  await expect(async () => (pullRequest = await ask("acme", "/repos/acme/shop/pulls", { base: "main", head: "topic", title: "Raise the fee" }))).toPass({ timeout: 20_000 });
  await ask("acme", "/repos/acme/shop/issues/1/comments", { body: `Not the bot's\n\n${MARKER}` });
  const post = (bundle) => box.reply("post", bundle, "--to", pullRequest.html_url);

  const record = async (side, commit) => (await box.exhibit("record", `${shop}/${side}`, "--commit", commit)).runId;
  await box.exhibit("compare", await record("base", "a".repeat(40)), await record("head", first), "--export", "../first");
  const created = await post("../first");
  assert.deepEqual([created.state, created.warnings, created.images > 5], ["created", [], true]);
  const browser = await chromium.launch(chromiumOptions());
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 2400 } });
  const comment = page.locator(`#${new URL(created.url).hash.slice(1)}`);
  const assertShown = async (count) => {
    await page.goto(pullRequest.html_url);
    await expect(comment.locator(".markup img")).toHaveCount(count);
    for (const image of await comment.locator(".markup img").all()) {
      await image.scrollIntoViewIfNeeded();
      await expect.poll(() => image.evaluate((element) => element.naturalWidth)).toBeGreaterThan(0);
    }
  };
  await assertShown(created.images);
  await keep(page, "gitea");

  const second = await push();
  await expect.poll(async () => (await ask("acme", "/repos/acme/shop/pulls/1")).head.sha).toBe(second);
  assert.equal((await post("../first")).code, "stale_review");
  const updated = await post(await exportReview(box, "../second", 200, { head: second }));
  assert.deepEqual([updated.state, updated.url, updated.warnings], ["updated", created.url, []]);
  await assertShown(1);
  await expect(comment).toContainText("@bystander");
  await keep(page, "gitea-hostile");
  const links = comment.locator(".markup a[href$=bystander], .markup a.ref-issue");
  assert.deepEqual(await links.evaluateAll((all) => all.map((link) => link.parentElement.outerHTML)), []);
  const comments = await ask("acme", "/repos/acme/shop/issues/1/comments");
  assert.deepEqual(comments.map(({ user, assets }) => [user.login, assets.length]), [["acme", 0], ["bot", 1]]);

  // A real mention does arrive, so one from the comment would have by then.
  await ask("acme", "/repos/acme/shop/issues", { title: "Control", body: "@bystander" });
  await expect.poll(async () => (await ask("bystander", "/notifications")).map(({ subject }) => subject.title)).toEqual(["Control"]);

  await Promise.all([1, 2, 3].map(() => box.reply("post", "../second", "--to", pullRequest.html_url, "--name", "raced")));
  assert.equal((await ask("acme", "/repos/acme/shop/issues/1/comments")).length, 3);

  box.env.GITEA_TOKEN = await token("weak", ["read:user", "read:repository", "read:issue"]);
  assert.match((await post(await exportReview(box, "../third", 100, { head: second }))).message, /403.*needs the scope `write:issue`/);
});

test("on GitHub it finds its own comment by marker, name and author, across pages", async (t) => {
  const { forge, box, post } = await onGitHub(t);
  const chatter = () => forge.comments.push(...Array.from({ length: 120 }, (_, at) => ({ id: forge.comments.length + at + 1, user: { login: "other" }, body: MARKER })));
  chatter();
  assert.equal((await post("first")).url, `${forge.url}/acme/shop/pull/7#issuecomment-121`);
  assert.equal((await post("first", "--name", "e2e")).state, "created");
  chatter();
  const earlier = forge.comments[120].body;
  assert.equal((await post(await exportReview(box, "second", 100))).state, "updated");
  assert.notEqual(forge.comments[120].body, earlier);
  assert.ok(forge.comments[121].body.endsWith("<!-- exhibit:review:e2e -->") && forge.comments[120].body.includes("![a](media/a.png)"));
  await assertImagesLoad(forge.comments[120].body);
  await assertImagesLoad(forge.comments[121].body);

  box.env.EXHIBIT_FORGE_TOKEN = "personal";
  assert.deepEqual([(await post("first")).state, (await post("second")).state, forge.comments.length], ["created", "updated", 243]);
});

test("images outlast a race for their branch, old branches go, and none is ever posted broken", async (t) => {
  const { forge, box, post } = await onGitHub(t);
  const month = (daysAgo) => `heads/exhibit-images/${new Date(Date.now() - daysAgo * 864e5).toISOString().slice(0, 7)}`;
  const kept = [month(89), "heads/exhibit-images/1-by-hand", "heads/main"];
  [...kept, month(125)].forEach((name) => forge.refs.set(name, "0"));
  const names = ["a", "b", "c"];
  const bundles = [];
  for (const [at, name] of names.entries()) {
    bundles.push(await exportReview(box, name, 100 + at));
  }
  forge.faults.push([/PATCH .*git\/refs/, [422, { message: "Update is not a fast forward" }]]);
  await Promise.all(bundles.map((bundle) => post(bundle, "--name", bundle)));
  assert.deepEqual([...forge.refs.keys()], [...kept, month(0)]);
  for (const { body } of forge.comments) {
    await assertImagesLoad(body);
  }

  forge.faults.push([/git\/blobs/, [403, { message: "Resource not accessible by integration" }]]);
  const without = await post("first", "--page-url", "https://ci.example/page");
  assert.match(without.warnings[0], /`contents: write`/);
  assert.deepEqual(imagesIn(forge.comments[3].body), []);
  assert.match(forge.comments[3].body, /could not be posted.*\(https:\/\/ci.example\/page\)/);

  const host = await github(t, { "GET /served/(.*)": (_, path) => [200, fs.readFileSync(box.path(`served/${path}`))] });
  for (const [name, origin] of [["served", host.url], ["absent", forge.url]]) {
    await post(await exportReview(box, name, 50, { flags: ["--media-url", `${host.url}/${name}`] }));
    assert.ok(imagesIn(forge.comments[3].body)[0].startsWith(origin));
    await assertImagesLoad(forge.comments[3].body);
  }
  assert.ok(host.requests.every(({ token }) => !token));
});

test("a lost reply makes no second comment, limits are waited for, and refusals name their cure", async (t) => {
  const { forge, box, post } = await onGitHub(t);
  const creation = /POST .*comments/;
  const limited = [403, { message: "API rate limit exceeded" }, { "x-ratelimit-remaining": 0, "x-ratelimit-reset": Math.floor(Date.now() / 1000) }];
  forge.faults.push([/pulls/, limited], [creation, [429, {}, { "retry-after": 2 }]], [creation, [502, {}]], [creation, "drop"]);
  assert.deepEqual([(await post("first")).state, forge.comments.length, forge.faults], ["created", 1, []]);
  const [refused, again] = forge.requests.filter(({ line }) => creation.test(line));
  assert.ok(again.at - refused.at >= 2000);

  const refusals = [
    [[403, { message: "Resource not accessible by integration" }], "3 forge_denied", /`pull-requests: write`/],
    [[401, { message: "Bad credentials" }], "3 forge_denied", /`EXHIBIT_FORGE_TOKEN`/],
    [[422, { message: "Validation Failed", errors: [{ message: "issue is locked" }] }], "2 forge_refused", /issue is locked/],
    [[429, {}, { "retry-after": 3600 }], "3 forge_unreachable", /3600 seconds/],
    [[301, {}, { location: `${forge.url}/moved` }], "2 forge_refused", /redirect/],
  ];
  for (const [fault, outcome, message] of refusals) {
    forge.faults.push([creation, fault]);
    const reply = await post("first", "--name", "other");
    assert.equal(`${reply.exit} ${reply.code}`, outcome);
    assert.match(reply.message, message);
  }

  const many = Array.from({ length: 400 }, (_, at) => ({ name: `t${at}`, status: "failed", message: `${"abcdefghij"[at % 10]}${at.toString(36)}z `.repeat(100) }));
  box.write("../many/report.json", nativeReport(many));
  const { runId } = await box.exhibit("record", "../many", "--commit", HEAD);
  await box.exhibit("compare", "../out", runId, "--export", "long", "--max-comment-chars", "500000", "--summary", "word ".repeat(3000));
  assert.equal((await post("long")).state, "updated");

  forge.requests.length = 0;
  fs.appendFileSync(box.path("first/comment.md"), "All is well");
  assert.deepEqual([(await post("first")).code, (await post("long", "--dry-run")).state, forge.requests], ["verification_failed", "dry_run", []]);
  forge.head = "c".repeat(40);
  assert.equal((await post("long")).code, "stale_review");
  assert.ok(forge.requests.every(({ line }) => /^GET|graphql/.test(line)));
});

test("a forge's usual variable goes only to its own forge", async (t) => {
  const { forge, box, post } = await onGitHub(t, { GITHUB_TOKEN: "public", GH_ENTERPRISE_TOKEN: "enterprise", GITLAB_TOKEN: "lab" });
  assert.match((await post("first")).message, /no token.*`GITHUB_TOKEN` is not sent there/);
  assert.equal((await box.reply("post", "first", "--to", `${forge.url}/a/b/-/merge_requests/7`)).code, "forge_denied");
  assert.equal((await box.reply("post", "first", "--to", `${forge.url}/a/b/pulls/7`)).code, "forge_denied");
  assert.deepEqual(forge.requests, []);
  box.env.GH_HOST = forge.url;
  await post("first");
  assert.deepEqual(new Set(forge.requests.map(({ token }) => token)), new Set(["enterprise"]));
});

test("in Actions it finds the pull request and annotates, and a fork's review is labelled", async (t) => {
  const { forge, box } = await onGitHub(t, { GITHUB_TOKEN: "actions" });
  const ci = { GITHUB_ACTIONS: "true", GITHUB_SERVER_URL: forge.url, GITHUB_REPOSITORY: "acme/shop", GITHUB_EVENT_PATH: box.path("event.json") };
  box.write("event.json", JSON.stringify({ pull_request: { number: 7 } }));
  const [annotation, ...rest] = (await box.sh("exhibit post first", ci)).split("\n");
  assert.match(annotation, /^::error file=pay.test.js,.*title=New failure%3A pays @bystander%2C twice::.*%0A::add-mask::x%0A.*100%25/);
  assert.equal(rest.length, 1);
  assert.equal(await box.sh("exhibit post first --dry-run", ci), annotation);

  box.write("../out/new.png", Buffer.concat([png(9, 9, [0, 0, 0, 255]).subarray(0, 40), Buffer.from("<script>")]));
  await exportReview(box, "fork", 9, { flags: ["--media-url", `${forge.url}/tracker`] });
  const run = { head_sha: HEAD, head_branch: "topic", head_repository: { full_name: "stranger/shop" }, pull_requests: [] };
  box.write("event.json", JSON.stringify({ workflow_run: run }));
  assert.doesNotMatch(await box.sh("exhibit post fork", ci), /::/);
  assert.ok(forge.comments.length === 1 && forge.comments[0].body.startsWith("> **Unsigned.**"));
  assert.ok(forge.comments[0].body.includes("`[Open the review](https://other.example)`"));
  assert.equal(imagesIn(forge.comments[0].body).length, 1);
  await assertImagesLoad(forge.comments[0].body);
  assert.ok(!forge.requests.some(({ line }) => line.includes("tracker")));
  assert.ok(![...forge.objects.values()].some(({ content }) => content && atob(content).includes("<script>")));

  box.write("event.json", JSON.stringify({ workflow_run: { ...run, head_sha: "c".repeat(40) } }));
  await assert.rejects(box.sh("exhibit post fork", ci), /head of no open pull request/);
});

test("on GitLab it uploads once, obeys no line of evidence, and survives a limit and a lost reply", async (t) => {
  const forge = await gitlab(t);
  forge.head = HEAD;
  const box = sandbox({ GITLAB_TOKEN: "bot", CI_SERVER_URL: forge.url, CI_MERGE_REQUEST_PROJECT_URL: `${forge.url}/acme/web/shop`, CI_MERGE_REQUEST_IID: "7" });
  await exportReview(box, "first", 200);
  forge.faults.push([/uploads/, [429, Buffer.from("Retry later"), { "retry-after": 1 }]], [/POST .*notes/, "drop"]);
  assert.equal((await box.exhibit("post", "first")).url, `${forge.url}/acme/web/shop/-/merge_requests/7#note_1`);
  forge.comments.push(...Array.from({ length: 150 }, (_, at) => ({ id: at + 2, author: { username: "other" }, body: MARKER })));
  assert.equal((await box.exhibit("post", "first", "--page-url", "https://ci.example/page")).state, "updated");
  assert.deepEqual([forge.comments.length, forge.obeyed, imagesIn(forge.comments[0].body)], [151, [], [...forge.uploads.keys()]]);
  assert.match(forge.comments[0].body, /\n \/approve\n/);

  for (const [fault, message] of [[[403, { message: "403 Forbidden" }], /the scope `api`/], [[422, { message: { note: ["is too long"] } }], /is too long/]]) {
    forge.faults.push([/PUT/, fault]);
    assert.match((await box.reply("post", "first")).message, message);
  }
});

test("the GitLab example's commands post a comment, and report a failure, a lint and untested lines", async (t) => {
  const forge = await gitlab(t);
  const box = sandbox();
  await startBranch(box, {
    ".gitignore": "out\n__pycache__\n.*_cache\n.coverage\n",
    "exhibit.toml": `[checks.unit]\ncommand = "ruff check --exit-zero --select F --output-format sarif -o out/ruff.sarif; pytest --junitxml out/junit.xml --cov . --cov-report lcov:out/lcov.info"\ncollect = ["out"]\n`,
    "shop.py": "def fee():\n    return 490\n",
    "test_shop.py": "from shop import fee\n\n\ndef test_fee():\n    assert fee() == 490\n",
  });
  box.write("shop.py", "import os\n\n\ndef fee():\n    return 590\n\n\ndef tax():\n    rate = 2\n    return rate\n");
  forge.head = await box.sh("git commit -qam raise; git rev-parse HEAD");
  const ci = { GITLAB_CI: "true", CI_MERGE_REQUEST_PROJECT_URL: `${forge.url}/acme/web/shop`, CI_MERGE_REQUEST_IID: "7", CI_MERGE_REQUEST_DIFF_BASE_SHA: await box.sh("git rev-parse main") };
  const [review, post] = box.read(`${repository}/examples/gitlab/.gitlab-ci.yml`).match(/(?<=script: ).*/g);
  await assert.rejects(box.sh(review, ci), /1 new failure/);
  await box.sh(post, { ...ci, EXHIBIT_FORGE_TOKEN: "bot" });
  assert.match(forge.comments[0].body, /1 new failure/);
  const report = JSON.parse(box.read("gl-code-quality-report.json"));
  assert.deepEqual(report.map(({ severity, location: { path, lines } }) => `${severity} ${path} ${lines.begin}-${lines.end}`), ["critical test_shop.py 5-5", "minor shop.py 1-1", "info shop.py 9-10"]);
  assert.equal(new Set(report.map(({ fingerprint }) => fingerprint)).size, 3);
});
