// Which rows the reviewer has seen. The browser keeps that for each selection.

import { page, rows } from "./data.js";

/** @import { Row } from "./types.js" */

const SEEN_KEY = `exhibit seen ${page.selectionHash}`;

/** @param {string} key */
export function recall(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    // A sandboxed page has no storage.
    return null;
  }
}

/**
 * @param {string} key
 * @param {string} value
 */
export function remember(key, value) {
  try {
    localStorage.setItem(key, value);
  } catch {
    // Then it lasts until the page is closed.
  }
}

const seenIds = new Set(recall(SEEN_KEY)?.split(" "));

export const rowsNeedingLook = rows.filter((row) => row.section.needsLook || row.entry.items[0]?.needsApproval);
const idsNeedingLook = new Set(rowsNeedingLook.map((row) => row.id));

/** @param {Row} row */
export function isUnseen(row) {
  const { items } = row.entry;
  const isDecided = items.length > 0 && items.every((item) => item.decision);
  return idsNeedingLook.has(row.id) && !seenIds.has(row.id) && !isDecided;
}

/** @param {Row} row */
export function markSeen(row) {
  seenIds.add(row.id);
  remember(SEEN_KEY, [...seenIds].join(" "));
}

export function forgetSeen() {
  seenIds.clear();
  remember(SEEN_KEY, "");
}
