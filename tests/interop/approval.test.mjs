// Approvals and baselines, with real Git, a real browser, a real S3 server and a real terminal.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { seaweed } from "./seaweed.mjs";
import { chromiumOptions, repository, sandbox, shop, startBranch } from "./support.mjs";

let s3;
before(async () => (s3 = await seaweed()));
after(() => s3.close());

const SHOP = {
  ".gitignore": "out\n",
  "exhibit.toml": `[checks.page]
command = "node shoot.cjs"
collect = ["out"]
[compare]
masks = [{ glob = "home.png", x = 0, y = 100, width = 400, height = 40 }]`,
  "button.txt": "blue",
  "notes.txt": "",
  "shoot.cjs": `(async () => {
  const browser = await require("${repository}/tests/interop/node_modules/@playwright/test").chromium.launch(${JSON.stringify(chromiumOptions())});
  const page = await browser.newPage({ viewport: { width: 400, height: 200 } });
  const colour = require("fs").readFileSync("button.txt", "utf8");
  await page.setContent(\`<b style="background: \${colour}">Buy</b><div style="position: fixed; top: 110px">\${Date.now()}</div>\`);
  await page.screenshot({ path: "out/home.png" });
  await browser.close();
})();`,
};

test("a team's week: red, approved, pushed again, changed again, rebased and squashed", async () => {
  const box = sandbox(s3.env("week"));
  await startBranch(box, SHOP);
  await box.sh("exhibit key new ../lead; exhibit key new ../author");

  let jobs = 0;
  /** A job of CI, with a store of its own. It returns the review, which it has pushed. */
  async function job(base = "main") {
    const store = ["--store", `../job-${++jobs}`];
    const gate = ["--fail-on", "unapproved", "--approvers", "../lead.pub"];
    const review = await box.reply(...store, "review", base, "--export", `../bundle-${jobs}`, ...gate);
    assert.equal(review.headline, "1 image changed", JSON.stringify(review));
    await box.exhibit(...store, "push", review.id);
    assert.equal((await box.reply("verify", `../bundle-${jobs}`, ...gate)).exit, review.exit);
    return review;
  }
  const approve = (review, who) => box.exhibit("--store", `../laptop-${who}`, "approve", review.id, "--all", "--key", `../${who}`);

  await box.sh("printf green > button.txt; git commit -qam green");
  const first = await job();
  assert.equal(first.exit, 1);
  await approve(first, "author");
  assert.equal((await job()).exit, 1);
  await approve(first, "lead");
  assert.equal((await job()).exit, 0);

  await box.sh("echo tidy > tidy.txt; git add .; git commit -qm tidy");
  assert.equal((await job()).exit, 0);

  await box.sh("printf red > button.txt; git commit -qam red");
  const second = await job();
  assert.equal(second.exit, 1);
  await approve(second, "lead");

  await box.sh("git checkout -q main; echo news > notes.txt; git commit -qam news; git checkout -q topic; git rebase -q main");
  assert.equal((await job()).exit, 0);
  await box.sh("git checkout -q main; git merge -q --squash topic; git commit -qm squashed");
  assert.equal((await job("HEAD~1")).exit, 0);
  assert.match(box.read(`../bundle-${jobs}/comment.md`), /Approved: 1 image changed[^]*an approver signed that/);
});

test("of two who approve a baseline at once, one gets a conflict and loses nothing", async () => {
  const people = ["base", "head"].map((side) => ({ side, box: sandbox({ ...s3.env("baselines"), EXHIBIT_COLLECTION: "shop" }) }));
  for (const person of people) {
    person.run = (await person.box.exhibit("record", `${shop}/${person.side}`, "--check", "e2e")).runId;
  }
  const approve = ({ box, run }) => box.reply("baseline", "approve", run, "--all");

  // The first is held just before it claims its version, until the second has.
  const release = s3.holdOnce((request) => request.method === "PUT" && request.url.includes("/records/"));
  const slow = approve(people[0]);
  const resume = await release;
  assert.equal((await approve(people[1])).baseline.version, 1);
  resume();
  assert.equal((await slow).code, "conflict");

  assert.equal((await approve(people[0])).baseline.version, 2);
  const { box, run } = people[1];
  assert.equal((await box.reply("baseline", "check", run)).exit, 1);
  await box.exhibit("baseline", "restore", "e2e", "1");
  await box.exhibit("baseline", "check", run);
});

test("in a terminal, approve shows each finding and asks", async () => {
  const box = sandbox();
  for (const name of ["a", "b", "c", "d"]) {
    box.write(`base/${name}.txt`, "490\n");
    box.write(`head/${name}.txt`, `${name} 590\n`);
  }
  const { id } = await box.exhibit("compare", "base", "head");
  const answer = (typed) => box.sh(`printf '${typed}' | script -qec 'exhibit approve ${id}' /dev/null`);
  const counts = async () => (await box.exhibit("compare", "base", "head")).approvals;

  assert.match(await answer("a\\nwhat\\nr\\ntoo dear\\ns\\nq\\n"), /1 of 4: a\.txt[^]*\+a 590[^]*Why\?[^]*4 of 4[^]*Recorded 2 decisions/);
  assert.deepEqual(await counts(), { approved: 1, rejected: 1, awaiting: 2 });
  await answer("A\\n");
  assert.deepEqual(await counts(), { approved: 3, rejected: 1, awaiting: 0 });
});
