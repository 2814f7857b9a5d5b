// What the page opens on: the verdict, and the ways to what is behind it.

import { addressOf } from "./address.js";
import { page } from "./data.js";
import { button, element, grouped, link, prose, titled } from "./dom.js";
import { isUnseen, rowsNeedingLook } from "./progress.js";

/** @import { Section } from "./types.js" */

const MAX_LINES = 20;

/** @type {Record<string, string>} */
const VERDICT_TONES = {
  broken: "bad",
  rejected: "bad",
  incomplete: "warning",
  approved: "good",
  harmless: "good",
  unchanged: "good",
};

/** @param {Section} section */
function sectionAddress(section) {
  return addressOf({ view: "list", filter: section.kind, q: "" });
}

/** @param {Section} section */
function countCard(section) {
  const count = element("strong", "", grouped(section.count));
  return element("li", section.entries[0]?.tone ?? "plain", link(sectionAddress(section), "", count, section.title));
}

/**
 * A section whose entries are sentences, as gaps and notes are.
 * @param {Section} section
 */
function sentencesOf(section) {
  const list = element("ul", "lines");
  for (const entry of section.entries.slice(0, MAX_LINES)) {
    const label = element("span", `label ${entry.tone}`, [entry.label, entry.context].filter(Boolean).join(" · "));
    list.append(element("li", "", label, " ", prose(entry.text)));
  }
  if (section.count > MAX_LINES || section.entries.some((entry) => entry.quotation)) {
    list.append(element("li", "", link(sectionAddress(section), "", "See all of this")));
  }
  return titled(section.title, list);
}

/** @param {{openUnseen: () => void, startOver: () => void}} actions */
function verdictCard(actions) {
  const { verdict, sign, headline } = page.heading;
  const card = element("div", `verdict ${VERDICT_TONES[verdict] ?? "change"}`);
  card.append(element("p", "small quiet", page.title), element("h1", "", `${sign} ${headline}`));
  for (const side of page.sides.filter(({ commit, tests }) => commit || tests)) {
    const commit = side.commit && element("code", "", side.commit);
    card.append(element("p", "", element("strong", "", `${side.name} `), commit, side.tests && ` ${side.tests}`));
  }
  const unseen = rowsNeedingLook.filter(isUnseen).length;
  if (unseen > 0) {
    const start = button(`Look at ${grouped(unseen)} unseen`, null, actions.openUnseen);
    start.className = "primary";
    card.append(start);
  } else if (rowsNeedingLook.length > 0) {
    card.append(button("All seen. Start over", null, actions.startOver));
  }
  return card;
}

function notesOfPeople() {
  const list = element("ul", "lines");
  for (const note of page.notes) {
    const subject = note.key && link(addressOf({ finding: note.key }), "", note.subject ?? note.key);
    list.append(element("li", "authored", element("strong", "", note.who), subject && " on ", subject, `: ${note.text}`));
  }
  return titled("Advisory notes, which approve nothing", list);
}

/** @param {{openUnseen: () => void, startOver: () => void}} actions */
export function overview(actions) {
  const gaps = page.sections.find((section) => section.kind === "gaps");
  const cards = page.sections.filter((section) => section.entries.some((entry) => entry.items.length > 0)).map(countCard);
  const said = [page.intent, page.summary, page.scope && `Covers: ${page.scope}`].filter(Boolean);
  const keys = `Keys: j and k move, n goes to the next unseen, / searches, o comes back here.`;
  return element(
    "div",
    "",
    verdictCard(actions),
    page.leftOut && element("p", "notice", prose(page.leftOut)),
    said.length > 0 && titled("What the author says", ...said.map((text) => element("p", "authored", prose(text)))),
    gaps && sentencesOf(gaps),
    cards.length > 0 && titled("Findings", element("ul", "counts", ...cards)),
    page.noGaps && titled("Gaps", element("p", "", page.noGaps)),
    ...page.sections.filter((section) => section.isDisclosure).map(sentencesOf),
    page.heading.approval.length > 0 && titled("Approval", ...page.heading.approval.map((line) => element("p", "", prose(line)))),
    page.notes.length > 0 && notesOfPeople(),
    page.id && titled("Selection", element("p", "small quiet", page.selectionHash), element("p", "small quiet", keys)),
  );
}
