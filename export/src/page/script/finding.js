// One finding, with all its evidence.

import { addressOf, go } from "./address.js";
import { page } from "./data.js";
import { decisionControls } from "./decision.js";
import { element, grouped, link, prose, shortened, titled } from "./dom.js";
import { diffLine, originalLine, valuesTable } from "./evidence.js";
import { historyOf } from "./history.js";
import { Viewer } from "./viewer.js";

/** @import { Entry, Item, Row } from "./types.js" */

/** A browser is slow to open a longer menu. Search finds the others. */
const MAX_CHOICES = 500;

/**
 * The menu of the findings that have one cause.
 * @param {Entry} entry
 * @param {Item} current
 */
function memberMenu(entry, current) {
  const menu = element("select", "");
  Object.assign(menu, { id: "members", ariaLabel: "Findings with this cause" });
  const choices = new Set([...entry.items.slice(0, MAX_CHOICES), current]);
  for (const item of choices) {
    const name = [shortened(item.name), item.project, item.decision].filter(Boolean).join(" · ");
    const position = `${grouped(entry.items.indexOf(item) + 1)} of ${grouped(entry.count)}`;
    menu.append(new Option(`${position}: ${name}`, item.key, false, item === current));
  }
  if (choices.size < entry.count) {
    const more = new Option(`and ${grouped(entry.count - choices.size)} more, which are not listed here`);
    more.disabled = true;
    menu.append(more);
  }
  menu.addEventListener("change", () => go({ finding: menu.value }, { replace: true }));
  return menu;
}

/** @param {Item} item */
function evidenceOf(item) {
  const notes = page.notes.filter((note) => note.key === item.key);
  const wholeDiff = addressOf({ view: "text", diff: item.key, name: item.name });
  return [
    ...notes.map((note) => element("p", "notice authored", `${note.who}: ${note.text}`)),
    item.leftOut && element("p", "notice", prose(item.leftOut)),
    page.live && item.hasDiff && element("p", "", link(wholeDiff, "", "Read the whole diff")),
    ...(item.blocks ?? []).map(({ title, text }) => titled(title, element("pre", "", text))),
    item.images && new Viewer(item.images).element,
    item.diff && titled("Changed lines", element("pre", "", ...item.diff.trimEnd().split("\n").map(diffLine))),
    item.values && titled("Changed values", valuesTable(item.values)),
    item.originals && titled(item.isTest ? "Attachments" : "Originals", element("ul", "lines", ...item.originals.map(originalLine))),
    page.live && item.isTest && historyOf(item),
  ];
}

/**
 * @param {Row} row
 * @param {Item | undefined} item
 */
export function findingView({ entry }, item) {
  if (!item) {
    return element(
      "div",
      entry.tone,
      element("p", "label", [entry.label, entry.context].filter(Boolean).join(" · ")),
      element("h1", "", prose(entry.text)),
      entry.quotation && titled("Message", element("pre", "", entry.quotation)),
    );
  }
  const context = [item.check, item.project].filter(Boolean).map((fact) => ` · ${fact}`);
  // The entry's words are of its first finding, and name the others.
  const text = item === entry.items[0] ? entry.text : item.text;
  const controls = [entry.count > 1 && memberMenu(entry, item), ...(item.needsApproval ? decisionControls(entry, item) : [])];
  return element(
    "div",
    "",
    element("p", "small quiet", element("span", `label ${entry.tone}`, entry.label), ...context),
    element("h1", "", item.name),
    item.test && element("p", "", prose(item.test)),
    text && element("p", "", prose(text)),
    controls.some(Boolean) && element("div", "actions", ...controls),
    ...evidenceOf(item),
  );
}
