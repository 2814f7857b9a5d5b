// A newcomer can follow the tutorial, and a stranger can write a verifier from the page on formats.
import assert from "node:assert/strict";
import { createHash, sign } from "node:crypto";
import { test } from "node:test";
import { blake3 } from "@noble/hashes/blake3.js";
import { repository, sandbox, shop } from "./support.mjs";
import { signedForm, verifyBundle } from "./verifier.mjs";

test("each step of the tutorial prints what it says", async () => {
  const box = sandbox();
  const blocks = [...box.read(`${repository}/docs/tutorial.md`).matchAll(/```(sh|text)\n(.*?)```/gs)];
  const commands = blocks.map(([, language, text]) => (language === "sh" ? `echo @step\n${text}` : ""));
  const printed = (await box.sh(commands.join(""), { TMPDIR: box.cwd })).split("@step").slice(1);

  let step = -1;
  let checked = 0;
  for (const [, language, text] of blocks) {
    if (language === "sh") {
      step += 1;
      continue;
    }
    assert.ok(printed[step].includes(text.trimEnd()), `${text} is not in:\n${printed[step]}`);
    checked += 1;
  }
  assert.equal(checked, 7);
});

async function signedBundle(base, head, ...flags) {
  const box = sandbox();
  await box.sh("exhibit key new ci.key; exhibit key new other.key");
  await box.exhibit("compare", base, head, "--export", "review", "--key", "ci.key", ...flags);
  return { box, verify: (key = "ci.key.pub") => verifyBundle(box.path("review"), box.read(key)) };
}

test("the independent verifier works out the test findings of real runners", async () => {
  const fixtures = `${repository}/tests/fixtures`;
  const others = ["shop/pytest", "shop/nextest", "shop/vitest", "field/same-name-other-file"];
  for (const folder of [shop, ...others.map((name) => `${fixtures}/${name}`)]) {
    for (const flags of [[], ["--compact"]]) {
      const { verify } = await signedBundle(`${folder}/base`, `${folder}/head`, ...flags);
      assert.ok(verify() > 0, folder);
    }
  }
});

test("it agrees on every pair of statuses, and on names that repeat", async () => {
  const statuses = ["absent", "passed", "failed", "skipped", "flaky"];
  const cases = { base: [], head: [] };
  for (const base of statuses) {
    for (const head of statuses) {
      for (const [side, status] of Object.entries({ base, head })) {
        const one = { name: `${base} → "${head}"`, suite: ["é"], status };
        if (status !== "absent") cases[side].push(one, one);
      }
    }
  }
  const box = sandbox();
  for (const side of ["base", "head"]) {
    box.write(`${side}/report.json`, JSON.stringify({ format: "exhibit-report", formatVersion: 1, cases: cases[side] }));
  }
  const { verify } = await signedBundle(box.path("base"), box.path("head"));
  // Of the 25 pairs, four are no change: absent, passed or skipped twice, and a flake that passes.
  assert.equal(verify(), 2 * 21);
});

test("it refuses another key, a changed file, a stray file, and a signed lie about a test", async () => {
  const { box, verify } = await signedBundle(`${shop}/base`, `${shop}/head`);
  assert.throws(() => verify("other.key.pub"), /did not sign/);

  const lie = box.read("review/findings.json").replace('"newly_failing"', '"still_failing"');
  box.write("review/findings.json", lie);
  assert.throws(verify, /findings.json has changed/);

  const receipt = JSON.parse(box.read("review/receipt.json"));
  receipt.subject.find(({ name }) => name === "findings.json").digest = {
    blake3: Buffer.from(blake3(Buffer.from(lie))).toString("hex"),
    sha256: createHash("sha256").update(lie).digest("hex"),
  };
  const payload = Buffer.from(JSON.stringify(receipt));
  box.write("review/receipt.json", payload);
  assert.throws(verify, /of another receipt/);

  const envelope = JSON.parse(box.read("review/receipt.dsse.json"));
  envelope.payload = payload.toString("base64");
  envelope.signatures[0].sig = sign(null, signedForm(payload), box.read("ci.key")).toString("base64");
  box.write("review/receipt.dsse.json", JSON.stringify(envelope));
  assert.throws(verify, /do not follow from the manifests/);

  box.write("review/media/stray.png", "");
  assert.throws(verify, /is not in the receipt/);
});
