// The project's reviews and runs, on a live page.

import { addressOf } from "./address.js";
import { page } from "./data.js";
import { button, element, link, prose, table, titled } from "./dom.js";
import { originalLine } from "./evidence.js";
import { ask, attempt, serverAddress } from "./server.js";

/** @import { Child } from "./dom.js" */

/** @typedef {{passed: number, failed: number, flaky: number, skipped: number}} Counts */
/** @typedef {{id: string, title: string, baseCommit: ?string, headCommit: ?string, createdAt: string}} ReviewSummary */
/** @typedef {{runId: string, check: string, status: string, counts: Counts, commit: ?string, startedAt: string}} RunSummary */
/** @typedef {{blobId: string, path: string, name?: string, contentType: string, bytes: number}} StoredOriginal */

/**
 * A list that the server gives a page at a time.
 * @template Member
 * @param {string[]} path Its last part names the list in the reply.
 * @param {HTMLElement} list
 * @param {(member: Member) => void} add
 */
function pagedList(path, list, add) {
  let offset = 0;
  const load = async () => {
    const reply = await ask(serverAddress(path, { offset: String(offset) }));
    for (const member of reply[path.at(-1) ?? ""]) {
      add(member);
    }
    offset = reply.nextOffset;
    more.hidden = offset === null;
  };
  const more = button("Show more", null, () => attempt(whole, load));
  const whole = element("div", "", list, element("div", "actions", more));
  more.hidden = true;
  attempt(whole, load);
  return whole;
}

/**
 * @template Member
 * @param {string} name
 * @param {string[]} titles
 * @param {(member: Member) => Child[]} cellsOf
 */
function pagedTable(name, titles, cellsOf) {
  const made = table(titles);
  return pagedList([name], made, (/** @type {Member} */ member) => {
    made.tBodies[0]?.append(element("tr", "", ...cellsOf(member).map((cell) => element("td", "", cell))));
  });
}

/** @param {?string} commit */
function commitCell(commit) {
  return commit && element("code", "", commit.slice(0, 12));
}

/** @param {Counts} counts */
function countsInWords(counts) {
  const outcomes = /** @type {const} */ (["passed", "failed", "flaky", "skipped"]);
  return outcomes.filter((outcome) => counts[outcome] > 0).map((outcome) => `${counts[outcome]} ${outcome}`).join(", ");
}

export function reviewsView() {
  const list = pagedTable("reviews", ["Review", "Base", "Head", "Made"], (/** @type {ReviewSummary} */ review) => [
    link(`${page.live}reviews/${encodeURIComponent(review.id)}/`, "", review.title || review.id),
    commitCell(review.baseCommit),
    commitCell(review.headCommit),
    new Date(review.createdAt).toLocaleString(),
  ]);
  return element("div", "", element("h1", "", "Reviews"), list);
}

export function runsView() {
  const list = pagedTable("runs", ["Check", "Status", "Tests", "Commit", "Started"], (/** @type {RunSummary} */ run) => [
    link(addressOf({ view: "run", run: run.runId }), "", run.check),
    element("span", `label ${run.status === "passed" ? "good" : "bad"}`, run.status),
    countsInWords(run.counts),
    commitCell(run.commit),
    new Date(run.startedAt).toLocaleString(),
  ]);
  return element("div", "", element("h1", "", "Runs"), list);
}

/** @param {string} id */
export function runView(id) {
  const facts = element("div", "");
  attempt(facts, async () => {
    /** @type {RunSummary & {gaps: {message: string}[], failures: {suite: string[], name: string, failure?: {message: string}}[]}} */
    const run = await ask(serverAddress(["runs", id]));
    facts.append(element("p", "", `${run.check} ${run.status}. ${countsInWords(run.counts)} `, commitCell(run.commit)));
    facts.append(...run.gaps.map((gap) => element("p", "notice", prose(gap.message))));
    for (const { suite, name, failure } of run.failures) {
      facts.append(titled([...suite, name].join(" › "), failure?.message && element("pre", "", failure.message)));
    }
    if (run.counts.failed + run.counts.flaky > run.failures.length) {
      facts.append(element("p", "notice", prose(`These are its first failures. \`exhibit show ${id} --full\` lists all.`)));
    }
  });
  const list = element("ul", "lines");
  const originals = pagedList(["runs", id, "originals"], list, (/** @type {StoredOriginal} */ original) => {
    const isText = /^text\/|json|xml|yaml|toml/.test(original.contentType);
    list.append(originalLine({ ...original, name: original.path, sourceId: id, isText }));
  });
  return element("div", "", element("h1", "", `Run ${id.slice(0, 8)}`), facts, titled("Originals", originals));
}
