// Shows what the address names, and listens to the header and the keys.

import { addressOf, currentPlace, go } from "./address.js";
import { reviewsView, runView, runsView } from "./browse.js";
import { isAwaiting, locate, page, rows } from "./data.js";
import { byId, element, grouped, toast } from "./dom.js";
import { findingView } from "./finding.js";
import { firstListed, openNeighbour, redrawRows, searchBox, showList, startList } from "./list.js";
import { overview } from "./overview.js";
import { forgetSeen, isUnseen, markSeen, recall, remember, rowsNeedingLook } from "./progress.js";
import { readerView } from "./reader.js";

/** @import { Place } from "./address.js" */
/** @import { Item, Row } from "./types.js" */

const THEME_KEY = "exhibit theme";
const mainPane = byId("main");
const smallScreen = matchMedia("(max-width: 760px), (max-height: 480px)");

/** @type {{row: Row, item: Item | undefined} | undefined} */
let opened;
/** @type {string | undefined} */
let shownHash;

/** @param {Place} place */
function viewOf(place) {
  if (opened) {
    return findingView(opened.row, opened.item);
  }
  if (place.finding) {
    const why = page.leftOut ? "It may be among those that are left out." : "It may be of another review.";
    return element("div", "", element("h1", "", "This page has no such finding"), element("p", "", why));
  }
  if (place.view === "list") {
    return element("div", "", element("h1", "", "Nothing matches"));
  }
  /** @type {Record<string, () => HTMLElement>} */
  const liveViews = { text: () => readerView(place), reviews: reviewsView, runs: runsView, run: () => runView(place.run ?? "") };
  if (page.live && place.view && Object.hasOwn(liveViews, place.view)) {
    return /** @type {() => HTMLElement} */ (liveViews[place.view])();
  }
  return overview({ openUnseen, startOver });
}

function showPlace() {
  const place = currentPlace();
  const focused = document.activeElement;
  const isFirst = shownHash === undefined;
  shownHash = location.hash;
  // An address with only a filter or a search is that of the list.
  if (!place.finding && !place.view && (place.filter || place.q)) {
    place.view = "list";
  }
  document.body.dataset.view = place.view ?? "";

  showList();
  // Beside the list, a wide screen has room for its first finding.
  const previewed = place.view === "list" && !smallScreen.matches ? firstListed()?.id : undefined;
  const id = place.finding ?? previewed;
  opened = id ? locate(id) : undefined;
  if (opened && focused !== searchBox) {
    markSeen(opened.row);
  }
  showList(opened?.row);
  showProgress();
  /** @type {HTMLAnchorElement} */ (byId("to-list")).href = addressOf({ view: "list" });
  mainPane.replaceChildren(viewOf(place));
  mainPane.scrollTop = 0;
  if (!isFirst) {
    keepFocus(focused?.id);
  }
}

/**
 * Where the control that had the focus is gone, gives it to its successor or to the heading.
 * @param {string} [id]
 */
function keepFocus(id) {
  const focused = document.activeElement;
  if (focused && focused !== document.body && focused.checkVisibility()) {
    return;
  }
  const candidates = [id && document.getElementById(id), mainPane.querySelector("h1"), document.querySelector(".row"), searchBox];
  const successor = /** @type {HTMLElement} */ (candidates.find((candidate) => candidate && candidate.checkVisibility()));
  if (successor.tagName === "H1") {
    successor.tabIndex = -1;
  }
  successor.focus({ preventScroll: true });
}

function showProgress() {
  const total = rowsNeedingLook.length;
  const seen = total - rowsNeedingLook.filter(isUnseen).length;
  const [bar, words] = byId("progress").children;
  Object.assign(bar ?? {}, { max: total || 1, value: seen, hidden: total === 0 });
  words?.replaceChildren(total > 0 ? `${grouped(seen)} of ${grouped(total)} seen` : "");
}

/** The rows from the open one on, and then those before it. */
function rowsFromHere() {
  const position = opened ? rows.indexOf(opened.row) : 0;
  return [...rows.slice(position), ...rows.slice(0, position)];
}

function openUnseen() {
  const next = rowsFromHere().find(isUnseen);
  if (next) {
    go({ finding: next.id, filter: "", q: "" });
  } else {
    toast("You have seen all that needs a look.");
  }
}

function startOver() {
  forgetSeen();
  redrawRows();
  showPlace();
}

/** @param {Event} event */
function moveOnAfterDecision(event) {
  redrawRows();
  const keys = /** @type {CustomEvent<string[]>} */ (event).detail;
  if (!opened?.item || !keys.includes(opened.item.key)) {
    showProgress();
    return;
  }
  const next = rowsFromHere().flatMap((row) => row.entry.items).find(isAwaiting);
  go({ finding: next?.key ?? "", filter: "", q: "" });
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  remember(THEME_KEY, dataset.theme);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) {
    return;
  }
  const isInList = target === searchBox || target.matches(".row");
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (target === searchBox && ["Enter", "ArrowDown"].includes(event.key)) {
    /** @type {?HTMLElement} */ (document.querySelector(".row"))?.focus();
  } else if (isInList && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    openNeighbour(opened?.row, event.key === "ArrowDown" ? 1 : -1);
  } else if (target.matches("input")) {
    return;
  } else if (event.key === "/") {
    if (!searchBox.checkVisibility()) {
      go({ view: "list" });
    }
    searchBox.focus();
  } else if (control instanceof HTMLElement) {
    // A key that is held down must not approve finding after finding.
    if (!event.repeat || !mainPane.contains(control)) {
      control.click();
    }
  } else {
    return;
  }
  event.preventDefault();
}

document.title = `${page.heading.sign} ${page.title || page.heading.headline}`;
document.documentElement.dataset.theme = recall(THEME_KEY) ?? "";
byId("browse").hidden = !page.live;
byId("previous").addEventListener("click", () => openNeighbour(opened?.row, -1));
byId("next").addEventListener("click", () => openNeighbour(opened?.row, 1));
byId("unseen").addEventListener("click", openUnseen);
byId("theme").addEventListener("click", toggleTheme);
document.addEventListener("keydown", onKey);
addEventListener("decided", moveOnAfterDecision);
addEventListener("reworded", () => {
  if (mainPane.querySelector(".verdict")) {
    showPlace();
  }
});
addEventListener("hashchange", () => {
  if (location.hash !== shownHash) {
    showPlace();
  }
});
startList();
showPlace();
