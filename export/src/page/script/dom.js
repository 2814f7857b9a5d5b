// Builds elements. Evidence only ever becomes a text node, so none of it can become markup.

/** @typedef {string | Node | false | null | undefined} Child */

const TOAST_MS = 5000;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children Those that are empty are left out.
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) {
    if (child) {
      made.append(child);
    }
  }
  return made;
}

/**
 * @param {string} text
 * @param {?string} key The key that presses it.
 * @param {() => void} action
 */
export function button(text, key, action) {
  const made = element("button", "", text);
  made.type = "button";
  if (key) {
    made.dataset.key = key;
    made.title = `Key: ${key}`;
  }
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {string} address
 * @param {string} className
 * @param {...Child} children
 */
export function link(address, className, ...children) {
  const made = element("a", className, ...children);
  made.href = address;
  return made;
}

/**
 * A sentence in which names stand between backticks.
 * @param {string} text
 */
export function prose(text) {
  const parts = text.split("`");
  const backticksPairUp = parts.length % 2 === 1;
  if (!backticksPairUp) {
    return element("span", "", text);
  }
  return element("span", "", ...parts.map((part, position) => (position % 2 ? element("code", "", part) : part)));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function titled(title, ...children) {
  return element("section", "", element("h2", "", title), ...children);
}

/**
 * @param {string[]} titles
 * @param {string} className
 */
export function table(titles, className = "") {
  const heading = element("tr", "", ...titles.map((title) => element("th", "", title)));
  return element("table", className, element("thead", "", heading), element("tbody", ""));
}

/** @param {number} number */
export function grouped(number) {
  return number.toLocaleString("en");
}

/**
 * A long name without its middle. Its end is what tells it from its neighbours.
 * @param {string} name
 */
export function shortened(name) {
  const letters = [...name];
  if (letters.length <= 110) {
    return name;
  }
  return `${letters.slice(0, 30).join("")}…${letters.slice(-75).join("")}`;
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}
