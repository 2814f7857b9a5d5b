// Pages and searches a whole log or diff, on a live page.

import { page } from "./data.js";
import { button, element, grouped } from "./dom.js";
import { diffLine } from "./evidence.js";
import { ask, attempt, serverAddress } from "./server.js";

/** @import { Place } from "./address.js" */

const PAGES_AT_ONCE = 8;
/** How much is shown before a match, in the units of the text's offsets. */
const LEAD = 400;
// eslint-disable-next-line no-control-regex
const COLOUR_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

class Reader {
  #lines = element("pre", "");
  #more = button("Show more", null, () => attempt(this.element, () => this.#readOn()));
  #start = button("From the start", null, () => this.openAt(0));
  #text = "";
  #isMidway = false;
  /** @type {?number} */
  #next = 0;
  /** Tells a reply that is still wanted from one that is not. */
  #turn = 0;
  #query = "";

  element = element("div", "", element("div", "actions", this.#start), this.#lines, element("div", "actions", this.#more));

  /**
   * @param {string[]} path
   * @param {boolean} isDiff
   */
  constructor(path, isDiff) {
    this.path = path;
    this.isDiff = isDiff;
  }

  /**
   * @param {number} offset
   * @param {string} query What to mark.
   */
  async openAt(offset, query = "") {
    this.#text = "";
    this.#query = query.toLowerCase();
    this.#next = Math.max(0, offset - LEAD);
    this.#isMidway = this.#next > 0;
    this.#start.hidden = !this.#isMidway;
    await attempt(this.element, () => this.#readOn(offset));
    this.#lines.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} [fallback] Where to start if the next offset is inside a character. */
  async #readOn(fallback) {
    const turn = ++this.#turn;
    /** @param {number} offset */
    const read = (offset) => ask(serverAddress([...this.path, "text"], { offset: String(offset) }));
    for (let count = 0; count < PAGES_AT_ONCE && this.#next !== null; count++) {
      const reading = read(this.#next);
      /** @type {{text: {data: string, nextOffset: ?number}}} */
      const { text } = await (count === 0 && fallback ? reading.catch(() => read(fallback)) : reading);
      if (turn !== this.#turn) {
        return;
      }
      this.#text += text.data;
      this.#next = text.nextOffset;
    }
    this.#draw();
  }

  #draw() {
    const lines = this.#text.replace(COLOUR_CODES, "").split(/\r?\n/);
    this.#lines.replaceChildren();
    for (const [position, text] of lines.entries()) {
      const line = position === 0 && this.#isMidway ? `…${text}` : text;
      const drawn = this.isDiff ? diffLine(line) : element("span", "", line);
      const start = this.#query ? line.toLowerCase().indexOf(this.#query) : -1;
      if (start >= 0) {
        const end = start + this.#query.length;
        drawn.replaceChildren(line.slice(0, start), element("mark", "", line.slice(start, end)), line.slice(end));
      }
      this.#lines.append(drawn);
    }
    this.#more.textContent = this.#next === null ? "That is the end" : "Show more";
    this.#more.ariaDisabled = String(this.#next === null);
  }
}

/** @param {Place} place */
export function readerView({ run = "", blob = "", diff, name = "" }) {
  const reader = new Reader(diff ? ["reviews", page.id, "diffs", diff] : ["runs", run, "originals", blob], Boolean(diff));
  reader.openAt(0);

  const query = element("input", "");
  query.type = "search";
  query.ariaLabel = query.placeholder = "Search all of it";
  const hits = element("div", "hits");
  const search = () => {
    const words = query.value;
    hits.replaceChildren();
    attempt(hits, async () => {
      /** @type {{lines: {line: number, offset: number, text: string}[], hasMore: boolean}} */
      const { lines, hasMore } = await ask(serverAddress([...reader.path, "lines"], { query: words }));
      const count = `Lines with it: ${hasMore ? "more than " : ""}${grouped(lines.length)}`;
      const choices = lines.map(({ line, offset, text }) => button(`${line}: ${text}`, null, () => reader.openAt(offset, words)));
      hits.replaceChildren(element("p", "small quiet", count), ...choices);
      if (lines[0]) {
        await reader.openAt(lines[0].offset, words);
      }
    });
  };
  query.addEventListener("keydown", (event) => {
    if (event.key === "Enter") {
      search();
    }
  });
  const controls = element("div", "actions", button("Back", null, () => history.back()), query, button("Search", null, search));
  return element("div", "", element("h1", "", name), controls, hits, reader.element);
}
