// A verifier of a bundle's hashes, signature and test findings, written from `docs/formats.md` alone.
import { execFileSync } from "node:child_process";
import { createHash, verify } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { blake3 } from "@noble/hashes/blake3.js";

const PAYLOAD_TYPE = "application/vnd.in-toto+json";

const blake3Hex = (bytes) => Buffer.from(blake3(bytes)).toString("hex");

function ensure(holds, problem) {
  if (!holds) throw new Error(problem);
}

/** Throws unless the bundle is sound and `publicKey` signed it. Returns how many test findings it worked out. */
export function verifyBundle(directory, publicKey) {
  const read = (name) => fs.readFileSync(path.join(directory, name));
  const receipt = JSON.parse(read("receipt.json"));
  checkFiles(directory, receipt);
  checkSignature(read("receipt.json"), JSON.parse(read("receipt.dsse.json")), publicKey);

  const selectionHash = `blake3:${blake3Hex(read("selection.json"))}`;
  const findings = JSON.parse(read("findings.json"));
  ensure(receipt.predicate.selectionHash === selectionHash, "the receipt is of another selection");
  ensure(findings.selectionHash === selectionHash, "the findings are of another selection");

  const selection = JSON.parse(read("selection.json"));
  for (const supplement of selection.supplements ?? []) readManifest(directory, supplement);
  const runs = selection.runs.map((run) => ({ side: run.side, manifest: readManifest(directory, run) }));

  const expected = changesOf(pairTests(runs));
  const claimed = findings.cases.map(({ id, change, base, head }) => describe(id, change, base, head));
  ensure(expected.sort().join("\n") === claimed.sort().join("\n"), "the test findings do not follow from the manifests");
  return expected.length;
}

function checkFiles(directory, receipt) {
  const unlisted = new Set();
  for (const name of fs.readdirSync(directory, { recursive: true })) {
    if (!fs.lstatSync(path.join(directory, name)).isDirectory()) unlisted.add(name);
  }
  for (const { name, digest } of receipt.subject) {
    ensure(unlisted.delete(name), `${name} is missing`);
    const bytes = fs.readFileSync(path.join(directory, name));
    const sha256 = createHash("sha256").update(bytes).digest("hex");
    ensure(digest.blake3 === blake3Hex(bytes) && digest.sha256 === sha256, `${name} has changed`);
  }
  unlisted.delete("receipt.json");
  unlisted.delete("receipt.dsse.json");
  ensure(unlisted.size === 0, `${[...unlisted]} is not in the receipt`);
}

/** The bytes that the envelope of `receipt` signs. */
export function signedForm(receipt) {
  return Buffer.concat([Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${receipt.length} `), receipt]);
}

function checkSignature(receipt, envelope, publicKey) {
  ensure(envelope.payloadType === PAYLOAD_TYPE, "the envelope is of another type");
  ensure(receipt.equals(Buffer.from(envelope.payload, "base64")), "the envelope is of another receipt");
  const signature = Buffer.from(envelope.signatures[0].sig, "base64");
  ensure(verify(null, signedForm(receipt), publicKey, signature), "that key did not sign the receipt");
}

function readManifest(directory, { id, manifestHash }) {
  const plain = path.join(directory, "manifests", `${id}.json`);
  const bytes = fs.existsSync(plain)
    ? fs.readFileSync(plain)
    : execFileSync("zstd", ["-dc", `${plain}.zst`], { maxBuffer: 1 << 30 });
  ensure(manifestHash === `blake3:${blake3Hex(bytes)}`, `the selection names another manifest ${id}`);
  return JSON.parse(bytes);
}

/** Each test, with its status on each side that has it. */
function pairTests(runs) {
  const tests = new Map();
  for (const { side, manifest } of runs) {
    for (const { placeholder, project = null, suite, name, file = null, status } of manifest.cases) {
      if (placeholder) continue;
      const title = [manifest.check, project, suite, name];
      const identityAt = (repeat) => JSON.stringify([title, file, repeat]);
      let repeat = 0;
      while (tests.get(identityAt(repeat))?.[side]) repeat += 1;
      tests.set(identityAt(repeat), { ...tests.get(identityAt(repeat)), title, file, repeat, [side]: status });
    }
  }
  return [...tests.values()];
}

function changesOf(tests) {
  const filesByTitle = new Map();
  for (const { title, file } of tests) {
    const files = filesByTitle.get(JSON.stringify(title)) ?? new Set();
    filesByTitle.set(JSON.stringify(title), files.add(file));
  }

  const changes = [];
  for (const { title, file, repeat, base, head } of tests) {
    const change = changeOf(base, head);
    if (!change) continue;
    let parts = ["case", ...title, repeat];
    if (file !== null && filesByTitle.get(JSON.stringify(title)).size > 1) parts = [parts, file];
    // Of lists, strings and whole numbers, JSON.stringify writes the RFC 8785 form.
    const key = blake3Hex(Buffer.from(JSON.stringify(parts))).slice(0, 16);
    changes.push(describe(key, change, base, head));
  }
  return changes;
}

function changeOf(base, head) {
  if (!base) return "added";
  if (!head) return "removed";
  if (head === "failed") return base === "failed" ? "still_failing" : "newly_failing";
  if (head === "skipped") return base === "skipped" ? null : "newly_skipped";
  if (head === "flaky") return "flaky";
  if (base === "failed") return "fixed";
  if (base === "skipped") return "unskipped";
  return null;
}

function describe(key, change, base, head) {
  return `${key} ${change} ${base ?? "absent"} ${head ?? "absent"}`;
}
