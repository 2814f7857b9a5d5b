// The list of findings, with its search and its filter.

import { addressOf, currentPlace, go } from "./address.js";
import { isAwaiting, page, rows } from "./data.js";
import { byId, element, grouped, link, prose, shortened } from "./dom.js";
import { isUnseen } from "./progress.js";
import { matchingRows } from "./search.js";

/** @import { Row } from "./types.js" */

/** Rows are added as they are scrolled to, so that any number opens at once. */
const BATCH_ROWS = 150;

const listBox = byId("list");
export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const filterBox = /** @type {HTMLSelectElement} */ (byId("filter"));

/** @type {{row: Row, id: string}[]} */
let listed = [];
/** @type {Map<Row, HTMLAnchorElement>} */
const rowLinks = new Map();
/** The filter and the search that `listed` is of. */
let listedFor = "none yet";

/** @param {Row} row */
function stateOf(row) {
  const { items } = row.entry;
  if (items.some((item) => item.decision === "rejected")) {
    return element("span", "label bad", " · rejected");
  }
  const isApproved = items.some((item) => item.decision) && !items.some(isAwaiting);
  return isApproved && element("span", "label good", " · approved");
}

/** @param {Row} row */
function drawRow(row) {
  const { entry } = row;
  const anchor = rowLinks.get(row);
  const facts = [entry.count > 1 ? `${grouped(entry.count)} findings` : "", shortened(entry.context)].filter(Boolean);
  anchor?.classList.toggle("unseen", isUnseen(row));
  anchor?.replaceChildren(
    element("span", "name", entry.name ? shortened(entry.name) : prose(entry.text)),
    element(
      "span",
      "small quiet",
      element("span", "label", entry.label),
      stateOf(row),
      ...facts.map((fact) => ` · ${fact}`),
    ),
  );
}

/** @param {number} count */
function listUpTo(count) {
  for (const { row, id } of listed.slice(rowLinks.size, count)) {
    if (listed[rowLinks.size - 1]?.row.section !== row.section) {
      listBox.append(element("h2", "", `${row.section.title} · ${grouped(row.section.count)}`));
    }
    const anchor = link(addressOf({ finding: id }), `row ${row.entry.tone}`);
    rowLinks.set(row, anchor);
    drawRow(row);
    listBox.append(anchor);
  }
}

/**
 * Shows the rows that the address asks for.
 * @param {Row} [current] The one that is open.
 */
export function showList(current) {
  const { filter = "", q = "" } = currentPlace();
  if (listedFor !== `${filter} ${q}`) {
    listedFor = `${filter} ${q}`;
    listed = matchingRows(filter, q);
    searchBox.value = q;
    filterBox.value = filter;
    rowLinks.clear();
    listBox.replaceChildren();
    listBox.scrollTop = 0;
    const leftOut = page.leftOut ? ". More are left out: see the overview" : "";
    byId("count").textContent = `${grouped(listed.length)} of ${grouped(rows.length)} shown${leftOut}`;
  }
  listUpTo(listed.findIndex(({ row }) => row === current) + BATCH_ROWS);
  listBox.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const anchor = current && rowLinks.get(current);
  if (current && anchor) {
    drawRow(current);
    anchor.setAttribute("aria-current", "true");
    anchor.scrollIntoView({ block: "nearest" });
    if (listBox.contains(document.activeElement)) {
      anchor.focus();
    }
  }
}

export function redrawRows() {
  for (const row of rowLinks.keys()) {
    drawRow(row);
  }
}

/**
 * Opens the row that is `distance` rows from `current`, or the first.
 * @param {Row | undefined} current
 * @param {number} distance
 */
export function openNeighbour(current, distance) {
  const position = listed.findIndex(({ row }) => row === current);
  const neighbour = listed[position < 0 ? 0 : position + distance];
  if (neighbour) {
    go({ finding: neighbour.id });
  }
}

export function startList() {
  filterBox.append(new Option("All findings", ""), new Option("Not seen yet", "unseen"));
  if (rows.some((row) => row.entry.items[0]?.needsApproval)) {
    filterBox.append(new Option("Awaiting approval", "awaiting"));
  }
  for (const section of page.sections) {
    filterBox.append(new Option(`${section.title} (${grouped(section.count)})`, section.kind));
  }
  const choose = () => go({ view: "list", filter: filterBox.value, q: searchBox.value }, { replace: true });
  searchBox.addEventListener("input", choose);
  filterBox.addEventListener("change", choose);
  listBox.addEventListener("scroll", () => {
    if (listBox.scrollTop + 2 * listBox.clientHeight > listBox.scrollHeight) {
      listUpTo(rowLinks.size + BATCH_ROWS);
    }
  });
}

export function firstListed() {
  return listed[0];
}
