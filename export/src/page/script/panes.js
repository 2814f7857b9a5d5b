// Panes that show images at one scale, and pan together.

import { imageAddress, isSingleFile } from "./data.js";
import { element, prose } from "./dom.js";

/** @import { Picture, Region } from "./types.js" */

/** @param {Picture} picture */
function absenceOf(picture) {
  const cause = isSingleFile ? "It did not fit in this file, or does not decode" : "It is missing, or does not decode";
  const text = `This image cannot be shown. ${cause}. The bundle has it as \`${picture.path}\`, beside this page.`;
  return element("p", "notice", prose(text));
}

export class Panes {
  /** @type {{side: HTMLElement, pane: HTMLElement, canvas: HTMLElement, image: HTMLImageElement}[]} */
  #layers = [];
  /** @type {{outline: HTMLElement, region: Region}[]} */
  #outlines = [];
  /** Where this last scrolled to, which tells its own scrolling from the reviewer's. */
  #scrolled = { left: 0, top: 0 };

  /** The room that all the images need, in their pixels. */
  size = { width: 1, height: 1 };
  scale = 1;
  /** The point of the images that stays in the middle. */
  centre = { x: 0, y: 0 };

  /**
   * @param {string} role
   * @param {Picture} picture
   * @param {Region[]} regions To outline in it.
   */
  add(role, picture, regions) {
    const image = element("img", "");
    Object.assign(image, { src: imageAddress(picture.path), alt: picture.caption, draggable: false });
    const canvas = element("div", "canvas", image);
    for (const region of regions) {
      this.#outlines.push({ outline: canvas.appendChild(element("div", "region")), region });
    }
    const pane = element("div", "pane", canvas);
    Object.assign(pane, { tabIndex: 0, role: "group", ariaLabel: picture.caption });
    const side = element("div", `side ${role}`, element("p", "caption", picture.caption), pane);

    image.addEventListener("error", () => pane.replaceWith(absenceOf(picture)));
    pane.addEventListener("scroll", () => this.#follow(pane));
    pane.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1 && event.target !== pane) {
        pane.scrollBy(-event.movementX, -event.movementY);
      }
    });
    this.#layers.push({ side, pane, canvas, image });
    return side;
  }

  /** Waits until the images' sizes are known. */
  async load() {
    const images = this.#layers.map((layer) => layer.image);
    const ends = images.map((image) => new Promise((resolve) => (image.onload = image.onerror = resolve)));
    await Promise.all(ends);
    this.size = {
      width: Math.max(1, ...images.map((image) => image.naturalWidth)),
      height: Math.max(1, ...images.map((image) => image.naturalHeight)),
    };
  }

  draw() {
    /** @param {number} pixels */
    const scaled = (pixels) => `${pixels * this.scale}px`;
    for (const { canvas, image } of this.#layers) {
      Object.assign(canvas.style, { width: scaled(this.size.width), height: scaled(this.size.height) });
      image.style.width = scaled(image.naturalWidth);
      canvas.classList.toggle("magnified", this.scale > 1);
    }
    for (const { outline, region } of this.#outlines) {
      Object.assign(outline.style, {
        left: scaled(region.x),
        top: scaled(region.y),
        width: scaled(region.width),
        height: scaled(region.height),
      });
    }
    for (const { pane } of this.#layers.filter((layer) => layer.pane.clientWidth > 0)) {
      pane.scrollTo(this.centre.x * this.scale - pane.clientWidth / 2, this.centre.y * this.scale - pane.clientHeight / 2);
      this.#scrolled = { left: pane.scrollLeft, top: pane.scrollTop };
    }
  }

  /** @param {HTMLElement} leader */
  #follow(leader) {
    const { scrollLeft: left, scrollTop: top } = leader;
    const hasMovedSideways = Math.abs(left - this.#scrolled.left) >= 1;
    const hasMovedUpOrDown = Math.abs(top - this.#scrolled.top) >= 1;
    if (leader.clientWidth === 0 || !(hasMovedSideways || hasMovedUpOrDown)) {
      return;
    }
    if (hasMovedSideways) {
      this.centre.x = (left + leader.clientWidth / 2) / this.scale;
    }
    if (hasMovedUpOrDown) {
      this.centre.y = (top + leader.clientHeight / 2) / this.scale;
    }
    this.#scrolled = { left, top };
    for (const { pane } of this.#layers.filter((layer) => layer.pane !== leader)) {
      pane.scrollTo(left, top);
    }
  }
}
