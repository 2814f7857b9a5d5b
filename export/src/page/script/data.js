// The review, as the page was given it.

/** @import { Item, Page, Row } from "./types.js" */

/** @type {Page} */
export const page = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {Row[]} */
export const rows = page.sections.flatMap((section) =>
  section.entries.map((entry, position) => ({
    id: entry.items[0]?.key ?? `${section.kind}-${position + 1}`,
    section,
    entry,
  })),
);

/**
 * The row that has this id or holds the finding with this key, with the finding to show.
 * @param {string} id
 * @returns {{row: Row, item: Item | undefined} | undefined}
 */
export function locate(id) {
  for (const row of rows) {
    const item = row.entry.items.find((candidate) => candidate.key === id);
    if (item || row.id === id) {
      return { row, item };
    }
  }
  return undefined;
}

/** @param {Item} item */
export function isAwaiting(item) {
  return item.needsApproval === true && !item.decision;
}

const embeddedText = document.getElementById("images")?.textContent ?? "";
export const isSingleFile = embeddedText !== "";

/** @type {Record<string, string> | undefined} */
let embeddedImages;

/** @param {string} path */
export function imageAddress(path) {
  embeddedImages ??= JSON.parse(embeddedText || "{}");
  return embeddedImages?.[path] ?? path;
}
