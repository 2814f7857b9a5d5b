// Evidence is only ever set as `textContent`, so none of it can become markup.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Region
 * @typedef {{base: ?string, head: ?string, diff: ?string, regions: Region[]}} Images
 * @typedef {object} Item
 * @property {string} group
 * @property {string} tone
 * @property {string} name
 * @property {string} context
 * @property {string} label
 * @property {[string, string][]} [blocks]
 * @property {string} [diff]
 * @property {(?string)[][]} [values]
 * @property {Images} [images]
 */

const VIEWS = ["Side by side", "Slider", "Blink", "Diff"];
const ZOOMS = [0, 1, 2, 4, 8]; // 0 fits the window.
const BATCH = 200; // Rows are added as they are scrolled to, so thousands of findings open at once.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {[string, string, string[], Item[]]} */
const [title, headline, facts, items] = JSON.parse(byId("data").textContent ?? "");
const haystacks = items.map((item) =>
  [item.name, item.context, item.label, item.diff, item.blocks, item.values].flat(2).join("\n").toLowerCase(),
);
const search = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("list");
const state = { group: "All", shown: items, at: 0, view: 0, zoom: 0, regions: true };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {?boolean} pressed
 * @param {() => void} action
 */
function button(text, pressed, action) {
  const made = element("button", "", text);
  made.ariaPressed = pressed === null ? null : String(pressed);
  made.addEventListener("click", action);
  return made;
}

function applyFilters() {
  const words = search.value.toLowerCase().split(/\s+/);
  const matching = items.filter((_, at) => words.every((word) => haystacks[at]?.includes(word)));
  /** @param {string} group */
  const inGroup = (group) => matching.filter((item) => group === "All" || item.group === group);
  const groups = ["All", ...new Set(items.map((item) => item.group))];
  byId("filters").replaceChildren(
    ...groups.map((group) =>
      button(`${group} ${inGroup(group).length}`, group === state.group, () => {
        state.group = group;
        applyFilters();
      }),
    ),
  );
  state.shown = inGroup(state.group);
  byId("count").textContent = `${state.shown.length} of ${items.length} shown`;
  list.replaceChildren();
  select(0);
}

/** @param {number} count */
function listUpTo(count) {
  for (const item of state.shown.slice(list.children.length, count)) {
    const at = list.children.length;
    const label = element("div", `label ${item.tone}`, item.label);
    const row = element("li", "", element("div", "", item.name), label, element("div", "context", item.context));
    Object.assign(row, { id: `finding-${at}`, role: "option", ariaSelected: "false" });
    row.addEventListener("click", () => select(at));
    list.append(row);
  }
}

/** @param {number} at */
function select(at) {
  list.children[state.at]?.setAttribute("aria-selected", "false");
  state.at = Math.max(0, Math.min(at, state.shown.length - 1));
  listUpTo(state.at + BATCH);
  list.children[state.at]?.setAttribute("aria-selected", "true");
  list.children[state.at]?.scrollIntoView({ block: "nearest" });
  list.setAttribute("aria-activedescendant", `finding-${state.at}`);
  showDetail();
}

/** @param {Partial<typeof state>} change */
function update(change) {
  Object.assign(state, change);
  state.zoom = Math.max(0, Math.min(state.zoom, ZOOMS.length - 1));
  showDetail();
}

function showDetail() {
  const item = state.shown[state.at];
  const detail = byId("detail");
  if (!item) {
    detail.replaceChildren(element("p", "plain", items.length ? "Nothing matches." : "Nothing differs."));
    return;
  }
  detail.replaceChildren(
    element("h2", "", item.name),
    element("p", "context", item.context),
    element("p", `label ${item.tone}`, item.label),
    ...(item.images ? viewer(item.images) : []),
    ...(item.diff ? [element("h3", "", "Changed lines"), diffOf(item.diff)] : []),
    ...(item.values ? [element("h3", "", "Changed values"), tableOf(item.values)] : []),
    ...(item.blocks ?? []).flatMap(([heading, text]) => [element("h3", "", heading), element("pre", "", text)]),
  );
}

/** @param {string} diff */
function diffOf(diff) {
  /** @type {Record<string, string>} */
  const tones = { "+": "good", "-": "bad", "@": "plain" };
  return element("pre", "", ...diff.split("\n").map((line) => element("span", tones[line.charAt(0)] ?? "", line)));
}

/** @param {(?string)[][]} values */
function tableOf(values) {
  const heading = element("tr", "", ...["Pointer", "Base", "Head"].map((name) => element("th", "", name)));
  /** @param {(?string)[]} cells */
  const row = (cells) =>
    element("tr", "", ...cells.map((cell, at) => element("td", ["", "bad", "good"][at] ?? "", cell ?? "(absent)")));
  return element("table", "", heading, ...values.map(row));
}

/**
 * Images that lie over one another at one scale, with regions marked on them.
 * @param {string} caption
 * @param {string[]} sources
 * @param {Region[]} regions
 * @param {number} columns How many figures share the width.
 */
function figure(caption, sources, regions, columns) {
  const images = sources.map((src) => Object.assign(element("img", ""), { src, alt: caption }));
  const frame = element("div", "frame", ...images);
  Promise.allSettled(images.map((image) => image.decode())).then(() => {
    const room = (byId("detail").clientWidth - 48) / columns - 12;
    const scale = ZOOMS[state.zoom] || Math.min(1, room / Math.max(...images.map((image) => image.naturalWidth)));
    images.forEach((image) => (image.style.width = `${image.naturalWidth * scale}px`));
    for (const { x, y, width, height } of state.regions ? regions : []) {
      const [left, top, wide, high] = [x, y, width, height].map((pixels) => `${pixels * scale}px`);
      Object.assign(frame.appendChild(element("div", "region")).style, { left, top, width: wide, height: high });
    }
  });
  return element("figure", "", element("figcaption", "", caption), frame);
}

/** @param {Images} images */
function viewer({ base, head, diff, regions }) {
  const tools = element("div", "tools");
  const stage = element("div", state.zoom ? "stage" : "stage fit");
  if (base && head && diff) {
    tools.append(...VIEWS.map((name, view) => button(name, view === state.view, () => update({ view }))));
    tools.append(button("Regions", state.regions, () => update({ regions: !state.regions })));
  }
  tools.append(
    button("Zoom out", null, () => update({ zoom: state.zoom - 1 })),
    button("Zoom in", null, () => update({ zoom: state.zoom + 1 })),
    element("span", "context", state.zoom ? `${ZOOMS[state.zoom]}×` : "fit"),
  );
  if (!base || !head || !diff || VIEWS[state.view] === "Side by side") {
    const columns = base && head ? 2 : 1;
    if (base) stage.append(figure("Base", [base], [], columns));
    if (head) stage.append(figure("Head", [head], regions, columns));
  } else if (VIEWS[state.view] === "Diff") {
    stage.append(figure("Red changed, green was inserted, orange was removed, blue is masked", [diff], regions, 1));
  } else {
    const isSlider = VIEWS[state.view] === "Slider";
    stage.append(figure(isSlider ? "Base on the left, head on the right" : "Base and head in turn", [base, head], regions, 1));
    const upper = /** @type {HTMLElement} */ (stage.querySelector("img + img"));
    const slider = Object.assign(element("input", ""), { type: "range", ariaLabel: "Where the head starts" });
    const slide = () => (upper.style.clipPath = `inset(0 0 0 ${slider.value}%)`);
    if (isSlider) {
      tools.appendChild(slider).addEventListener("input", slide);
      slide();
    } else {
      upper.classList.add("blink");
    }
  }
  return [tools, stage];
}

function toggleTheme() {
  const theme = document.documentElement.dataset;
  const isDark = theme.theme ? theme.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  theme.theme = isDark ? "light" : "dark";
}

/** @type {Record<string, () => void>} */
const KEYS = {
  j: () => select(state.at + 1),
  k: () => select(state.at - 1),
  ArrowDown: () => select(state.at + 1),
  ArrowUp: () => select(state.at - 1),
  "/": () => search.focus(),
  Escape: () => list.focus(),
  "+": () => update({ zoom: state.zoom + 1 }),
  "-": () => update({ zoom: state.zoom - 1 }),
  r: () => update({ regions: !state.regions }),
  t: toggleTheme,
  ...Object.fromEntries(VIEWS.map((_, view) => [String(view + 1), () => update({ view })])),
};

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key];
  const isTyping = event.target === search && event.key.length === 1;
  if (action && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
});
list.addEventListener("scroll", () => {
  if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) listUpTo(list.children.length + BATCH);
});
search.addEventListener("input", applyFilters);
byId("theme").addEventListener("click", toggleTheme);
document.title = byId("title").textContent = title;
byId("headline").textContent = headline;
byId("facts").append(...facts.map((fact) => element("span", "", fact)));
applyFilters();
