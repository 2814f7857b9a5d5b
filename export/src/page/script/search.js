// Which rows and findings a filter and a search leave.

import { isAwaiting, rows } from "./data.js";
import { isUnseen } from "./progress.js";

/** @import { Item, Row } from "./types.js" */

/** @type {WeakMap<object, string>} */
const haystacks = new WeakMap();

/**
 * Runners join a suite and a test in many ways, and a reviewer pastes any of them.
 * @param {string} text
 */
function searchable(text) {
  return text.toLowerCase().replace(/\.py(?=::)/g, "").replace(/ ?› ?| > |::|[./#]/g, ".");
}

/**
 * @param {Row} row
 * @param {Item} [item]
 */
function haystackOf(row, item) {
  let haystack = haystacks.get(item ?? row);
  if (haystack === undefined) {
    const parts = [row.section.title, row.entry.label];
    if (item) {
      parts.push(item.key, item.name, item.check ?? "", item.project ?? "", item.text ?? "", item.test ?? "", item.diff ?? "");
      parts.push(...(item.blocks ?? []).map((block) => block.text));
      parts.push(...(item.values ?? []).map((value) => `${value.place} ${value.base} ${value.head}`));
    } else {
      parts.push(row.entry.context, row.entry.text, row.entry.quotation ?? "");
    }
    // A lint's rule is its entry's name.
    parts.push(row.entry.count > 1 && (item?.isTest || item?.originals) ? "" : (row.entry.name ?? ""));
    haystack = searchable(parts.join("\n"));
    haystacks.set(item ?? row, haystack);
  }
  return haystack;
}

/**
 * The rows that are left, each with the id of its first finding that is.
 * @param {string} filter The kind of a section, `awaiting`, `unseen`, or nothing.
 * @param {string} query
 * @returns {{row: Row, id: string}[]}
 */
export function matchingRows(filter, query) {
  const words = searchable(query).split(/\s+/).filter(Boolean);
  /** @type {(row: Row, item?: Item) => boolean} */
  const matches = (row, item) => {
    if (filter === "awaiting" && !(item && isAwaiting(item))) {
      return false;
    }
    return words.every((word) => haystackOf(row, item).includes(word));
  };

  const found = [];
  for (const row of rows) {
    const isLeft = ["", "awaiting", row.section.kind].includes(filter) || (filter === "unseen" && isUnseen(row));
    if (!isLeft) {
      continue;
    }
    const item = row.entry.items.find((candidate) => matches(row, candidate));
    if (item || (row.entry.items.length === 0 && matches(row))) {
      found.push({ row, id: item?.key ?? row.id });
    }
  }
  return found;
}
