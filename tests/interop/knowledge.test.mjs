// The manual's walkthroughs through the official client, and races between two stores on a real S3 server.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { connect } from "./agent.mjs";
import { seaweed } from "./seaweed.mjs";
import { repository, sandbox, startBranch } from "./support.mjs";

async function shop(variables) {
  const box = sandbox(variables);
  await startBranch(box, { "shop.py": "SHIPPING_FEE = 490\n\ndef total(cents):\n    return cents + SHIPPING_FEE\n" }, ":");
  await box.sh("sed -i s/490/590/ shop.py; git commit -qam raise");
  return box;
}

/** Asserts that `actual` has all of `expected`. A `$name` takes its value where it first comes. */
function match(actual, expected, values) {
  if (typeof expected === "object") {
    assert.ok(actual, `nothing is there for ${JSON.stringify(expected)}`);
    for (const [key, inner] of Object.entries(expected)) {
      match(actual[key], inner, values);
    }
  } else if (/^\$\w+$/.test(expected)) {
    assert.ok(actual);
    values[expected.slice(1)] ??= actual;
    assert.equal(actual, values[expected.slice(1)]);
  } else {
    assert.equal(actual, expected);
  }
}

for (const page of ["knowledge", "flows"]) {
  test(`the walkthrough of ${page} works as it is written, and leaves the checkout alone`, async (t) => {
    const box = await shop();
    const checkout = () => box.sh("find . -type f ! -path ./.git/index | sort | xargs sha256sum");
    const before = await checkout();
    const { call } = await connect(t, box, "--allow-exec");
    const values = {};
    let reply;
    const blocks = fs.readFileSync(`${repository}/docs/${page}.md`, "utf8").matchAll(/^```(mcp|sh)\n(.*?)\n```/gms);
    for (const [, language, block] of blocks) {
      if (language === "sh") {
        await box.sh(block, values);
        continue;
      }
      for (const line of block.split("\n")) {
        const [, tool, json] = line.match(/^(\S+) (.*)/);
        if (tool === "→") {
          assert.doesNotThrow(() => match(reply, JSON.parse(json), values), `${line}\n${JSON.stringify(reply)}`);
        } else {
          reply = await call(tool, JSON.parse(json.replace(/"\$(\w+)"/g, (_, name) => JSON.stringify(values[name]))));
        }
      }
    }
    assert.ok(Object.keys(values).length >= 3);
    assert.equal(await checkout(), before);
  });
}

test("of two stores that move a head at once, one gets a conflict and loses nothing", async (t) => {
  const s3 = await seaweed();
  t.after(() => s3.close());
  const box = await shop(s3.env("heads"));
  const [first, second] = ["first", "second"].map((name) => (...words) => box.reply("--store", `../${name}`, ...words));
  /** Holds the first store's claim back until the second has made its own. */
  async function race(kind, slow, quick) {
    const held = s3.holdOnce(({ method, url }) => method === "PUT" && url.endsWith(`.${kind}.json`));
    const losing = slow();
    const release = await held;
    assert.equal((await quick()).exit, 0);
    release();
    assert.equal((await losing).code, "conflict");
  }

  const revisions = [];
  for (const [number, store] of [first, second].entries()) {
    box.write("../page.md", `# Page ${number}`);
    box.write(`../${number}.toml`, `command = 'echo ${number}'`);
    await store("knowledge", "upload", "add", "../page.md", "--id", "u");
    await store("knowledge", "draft", "create", "d");
    await store("knowledge", "draft", "put", "d", "a.md", "u");
    revisions.push((await store("knowledge", "draft", "publish", "d")).revision_id);
  }
  await race("knowledge_root", () => first("knowledge", "select-root", revisions[0]), () => second("knowledge", "select-root", revisions[1]));
  assert.equal((await first("knowledge", "read", "a.md")).page.text.data, "# Page 1");
  assert.equal((await first("knowledge", "select-root", revisions[0], "--expected", revisions[1])).state, "selected");
  assert.equal((await second("knowledge", "read", "a.md")).page.text.data, "# Page 0");

  box.write("../probe.toml", "command = 'true'");
  await first("flows", "create", "probe", "../probe.toml");
  const save = (store, number) => () => store("flows", "save", "probe", `../${number}.toml`, "--base-version", "1");
  await race("flow", save(first, 0), save(second, 1));
  const { source, version, trusted } = await first("flows", "read", "probe");
  assert.deepEqual([source, version, trusted], ["command = 'echo 1'", 2, false]);
});
