// Shows an image, or two in four ways. Its controls are made once, so none loses the focus.

import { button, element } from "./dom.js";
import { Panes } from "./panes.js";

/** @import { Images, Region } from "./types.js" */

const MODES = { pair: "Side by side", slider: "Slider", blink: "Blink", diff: "Diff" };
const SCALES = [0.25, 0.5, 1, 2, 4, 8];
/** Below this scale a change cannot be read, so the viewer starts closer to it. */
const LEAST_LEGIBLE_SCALE = 0.5;
/** What a pane's border and scroll bar take. */
const PANE_EDGE_PIXELS = 18;
const MARGIN_PIXELS = 40;

/** The reviewer's choices, which hold from one finding to the next. */
const preferred = { mode: "pair", hasOutlines: true };

/** @param {HTMLElement} stage */
function dividerOf(stage) {
  const divider = element("div", "divider");
  Object.assign(divider, { tabIndex: 0, role: "slider", ariaLabel: "Where the second image starts" });
  /** @param {number} wanted */
  const moveTo = (wanted) => {
    const percent = Math.max(0, Math.min(100, wanted));
    divider.ariaValueNow = String(Math.round(percent));
    stage.style.setProperty("--split", `${percent}%`);
  };
  divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener("pointermove", (event) => {
    if (divider.hasPointerCapture(event.pointerId)) {
      const { left, width } = stage.getBoundingClientRect();
      moveTo((100 * (event.clientX - left)) / width);
    }
  });
  divider.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -2, ArrowDown: -2, ArrowRight: 2, ArrowUp: 2, Home: -100, End: 100 }[event.key];
    if (step) {
      event.preventDefault();
      moveTo(Number(divider.ariaValueNow) + step);
    }
  });
  moveTo(50);
  return divider;
}

export class Viewer {
  #panes = new Panes();
  #stage = element("div", "stage");
  #tools = element("div", "tools");
  #percent = element("output", "");
  #divider = dividerOf(this.#stage);
  /** @type {Map<string, HTMLElement>} */
  #sides = new Map();
  /** @type {Map<string, HTMLElement>} */
  #modeButtons = new Map();
  #mode = "single";
  /** @type {?number} The reviewer's scale. One that is too small fits the width. */
  #zoom = null;
  /** @type {Region | undefined} */
  #place;

  element = element("div", "viewer", this.#tools, this.#stage);

  /** @param {Images} images */
  constructor({ base, head, diff, regions, places }) {
    for (const [role, picture] of Object.entries({ base, head, diff })) {
      if (picture) {
        this.#sides.set(role, this.#panes.add(role, picture, role === "head" ? regions : []));
      }
    }
    this.#stage.append(...this.#sides.values(), this.#divider);
    if (base && head) {
      this.#addModes(diff ? ["pair", "slider", "blink", "diff"] : ["pair", "slider", "blink"]);
    }
    this.#addZoom();
    if (places.length > 0) {
      this.#addPlaces(places);
    }
    this.#draw();
    this.#panes.load().then(() => {
      if (places[0]) {
        this.#goTo(places[0]);
      }
      new ResizeObserver(() => this.#draw()).observe(this.#tools);
    });
  }

  /** @param {(keyof typeof MODES)[]} modes */
  #addModes(modes) {
    this.#mode = modes.find((mode) => mode === preferred.mode) ?? "pair";
    for (const [position, mode] of modes.entries()) {
      const choose = button(MODES[mode], String(position + 1), () => {
        this.#mode = preferred.mode = mode;
        this.#draw();
      });
      this.#modeButtons.set(mode, choose);
      this.#tools.append(choose);
    }
  }

  #addZoom() {
    /** @param {number | undefined} scale */
    const zoomTo = (scale) => {
      this.#zoom = scale ?? 0;
      this.#draw();
    };
    const zoomOut = button("−", "-", () => zoomTo(SCALES.findLast((scale) => scale < this.#panes.scale)));
    const zoomIn = button("+", "+", () => zoomTo(SCALES.find((scale) => scale > this.#panes.scale) ?? SCALES.at(-1)));
    zoomOut.ariaLabel = "Zoom out";
    zoomIn.ariaLabel = "Zoom in";
    this.#tools.append(zoomOut, this.#percent, zoomIn, button("Fit", "0", () => zoomTo(undefined)));
  }

  /** @param {Region[]} places */
  #addPlaces(places) {
    let position = 0;
    const caption = () => (places.length > 1 ? `Change ${position + 1} of ${places.length}` : "To the change");
    const next = button(caption(), "c", () => {
      position = (position + 1) % places.length;
      next.textContent = caption();
      this.#goTo(/** @type {Region} */ (places[position]));
    });
    const outlines = button("Outlines", "r", () => {
      preferred.hasOutlines = !preferred.hasOutlines;
      showOutlines();
    });
    const showOutlines = () => {
      outlines.ariaPressed = String(preferred.hasOutlines);
      this.#stage.classList.toggle("unmarked", !preferred.hasOutlines);
    };
    showOutlines();
    this.#tools.append(next, outlines);
  }

  /** How wide an image may be drawn and not be cut. */
  #room() {
    const isTwoAcross = this.#mode === "pair" && !matchMedia("(max-width: 600px)").matches;
    return Math.max(1, this.element.clientWidth / (isTwoAcross ? 2 : 1) - PANE_EDGE_PIXELS);
  }

  #fittingScale() {
    return Math.min(1, this.#room() / this.#panes.size.width);
  }

  #scale() {
    const fitting = this.#fittingScale();
    if (this.#zoom === null && this.#place && fitting < LEAST_LEGIBLE_SCALE) {
      const fittingPlace = this.#room() / (this.#place.width + 2 * MARGIN_PIXELS);
      return Math.max(LEAST_LEGIBLE_SCALE, Math.min(1, fittingPlace));
    }
    return Math.max(fitting, this.#zoom ?? 0);
  }

  /** @param {Region} place */
  #goTo(place) {
    this.#place = place;
    // Of a change that is larger than a pane, the start is shown.
    const seenWidth = this.#room() / this.#scale();
    this.#panes.centre = {
      x: place.x + Math.min(place.width, seenWidth - MARGIN_PIXELS) / 2,
      y: place.y + Math.min(place.height, 4 * MARGIN_PIXELS) / 2,
    };
    this.#draw();
  }

  #draw() {
    const scale = this.#scale();
    const isOverlaid = this.#mode === "slider" || this.#mode === "blink";
    this.#stage.dataset.mode = this.#mode;
    this.#stage.style.maxWidth = isOverlaid ? `${this.#panes.size.width * scale + PANE_EDGE_PIXELS}px` : "";
    for (const [role, side] of this.#sides) {
      side.hidden = this.#mode !== "single" && (role === "diff") !== (this.#mode === "diff");
    }
    for (const [mode, choose] of this.#modeButtons) {
      choose.ariaPressed = String(mode === this.#mode);
    }
    this.#divider.hidden = this.#mode !== "slider";
    this.#percent.textContent = `${Math.round(100 * scale)}%`;
    this.#panes.scale = scale;
    this.#panes.draw();
  }
}
