// What we write, as stock tools read it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { repository, sandbox, shop } from "./support.mjs";

test("b3sum gives the selection hash, each manifest's and each original's", async () => {
  const box = sandbox();
  const { selectionHash } = await box.exhibit("compare", `${shop}/base`, `${shop}/head`, "--export", "review");
  const b3sum = async (name) => `blake3:${await box.sh(`b3sum --no-names '${name}'`)}`;
  assert.equal(await b3sum("review/selection.json"), selectionHash);
  for (const { id, manifestHash } of JSON.parse(box.read("review/selection.json")).runs) {
    assert.equal(await b3sum(`review/manifests/${id}.json`), manifestHash);
  }
  await box.sh(`cd review; jq -r '.subject[] | .digest.sha256 + "  " + .name' receipt.json | sha256sum --check`);
});

test("tar lists a pack, and zstd restores each of its objects under its name", async () => {
  const box = sandbox();
  box.write("out/large.log", "a line\n".repeat(200_000));
  box.write("out/noise.bin", randomBytes(700_000));
  await box.exhibit("pack", (await box.exhibit("record", "out")).runId, "a.tar.zst");
  const [index, ...objects] = (await box.sh("tar --zstd -xvf a.tar.zst")).split("\n");
  assert.deepEqual([index, objects.length], ["index.cbor", 4]);
  for (const name of objects) assert.equal(`objects/${await box.sh(`zstd -dc ${name} | b3sum --no-names`)}.zst`, name);
});

test("patch turns the base into the head", async () => {
  const box = sandbox();
  const lines = Array.from({ length: 9000 }, (_, number) => `line ${number}\n`);
  const edited = lines.flatMap((line, number) => [[], [line, "new\n"], ["😀\r\n"]][number % 97] ?? [line]);
  const pairs = [[lines.join(""), edited.join("")], ["a\nb", "a\nb\n"], ["", "a"], ["a\n", ""], ["a\r\nb\r\n", "a\nb\n"]];
  pairs.forEach((pair, number) => ["base", "head"].forEach((side, at) => box.write(`${side}/${number} x.txt`, pair[at])));
  const { id } = await box.exhibit("compare", "base", "head");
  for (const { key } of (await box.exhibit("show", id, "--full")).findings.files) {
    await box.sh(`exhibit diff ${id} ${key} | patch --binary --fuzz=0 -p1 -d base`);
  }
  await box.sh("diff -r base head");
});

test("cosign accepts the envelope, with our keys and with OpenSSL's", async () => {
  const box = sandbox();
  await box.sh("exhibit key new ours; openssl genpkey -algorithm ed25519 -out theirs; openssl pkey -in theirs -pubout -out theirs.pub");
  assert.equal(await box.sh("openssl pkey -in ours -pubout"), box.read("ours.pub").trim());
  box.write("out/a.txt", "a");
  const manual = /```console\n(\$ jq [^`]*cosign[^`]*)```/.exec(box.read(`${repository}/docs/ci.md`))[1].replace(/^\$ /gm, "");
  for (const [key, other] of [["ours", "theirs"], ["theirs", "ours"]]) {
    await box.sh(`exhibit compare out out --export ${key}-review`, { EXHIBIT_SIGNING_KEY: box.read(key) });
    assert.equal((await box.exhibit("verify", `${key}-review`, "--key", `${key}.pub`)).signature, "verified");
    const cosign = async (publicKey, file) => {
      const command = manual.replaceAll("review/", `${key}-review/`).replace("ci.key.pub", `${publicKey}.pub`);
      return await box.attempt("bash", ["-ec", command.replace(/\S+\/comment.md/, file)]);
    };
    const accepted = await cosign(key, `${key}-review/comment.md`);
    assert.equal(accepted.exit, 0, accepted.stderr);
    assert.deepEqual([(await cosign(other, `${key}-review/comment.md`)).exit, (await cosign(key, "out/a.txt")).exit], [1, 1]);
  }
});

test("bash takes the completions, and man the pages", async () => {
  const box = sandbox();
  assert.equal(await box.sh("source <(exhibit completions bash); COMP_WORDS=(exhibit ver) COMP_CWORD=1; _exhibit exhibit ver exhibit; echo $COMPREPLY"), "verify");
  assert.match(await box.sh("exhibit man pages; man -l pages/exhibit-compare.1"), /fail-on/);
});
