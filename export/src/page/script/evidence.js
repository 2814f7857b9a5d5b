// Diffs, changed values and originals.

import { addressOf } from "./address.js";
import { page } from "./data.js";
import { element, grouped, link, table } from "./dom.js";
import { serverAddress } from "./server.js";

/** @import { Original, ValueChange } from "./types.js" */

/** @type {Record<string, string>} */
const LINE_TONES = { "+": "good", "-": "bad", "@": "plain", "…": "plain" };

/** @param {string} line */
export function diffLine(line) {
  return element("span", LINE_TONES[line.charAt(0)] ?? "", line);
}

/**
 * `text`, with the part marked that `other` does not share.
 * @param {string} text
 * @param {string} other
 */
function withDifferenceMarked(text, other) {
  const [own, others] = [[...text], [...other]];
  const shortest = Math.min(own.length, others.length);
  let start = 0;
  while (start < shortest && own[start] === others[start]) {
    start++;
  }
  let ending = 0;
  while (ending < shortest - start && own.at(-1 - ending) === others.at(-1 - ending)) {
    ending++;
  }
  const end = own.length - ending;
  const middle = own.slice(start, end).join("");
  return [own.slice(0, start).join(""), middle && element("mark", "", middle), own.slice(end).join("")];
}

/** @param {ValueChange[]} changes */
export function valuesTable(changes) {
  const made = table(["Place", "Base", "Head"], "values");
  /** @type {(tone: string, value: ?string, other: ?string) => HTMLElement} */
  const cell = (tone, value, other) => {
    if (value === null) {
      return element("td", "quiet", "absent");
    }
    return element("td", tone, ...(other === null ? [value] : withDifferenceMarked(value, other)));
  };
  for (const { place, base, head } of changes) {
    const cells = [element("td", "", place || "(root)"), cell("bad", base, head), cell("good", head, base)];
    made.tBodies[0]?.append(element("tr", "", ...cells));
  }
  return made;
}

/** @param {Original} original */
export function originalLine(original) {
  const { name, side, attempt, sourceId, blobId, contentType, isText, bytes } = original;
  const facts = [attempt && `attempt ${attempt}`, `${grouped(bytes)} bytes`].filter(Boolean).join(", ");
  const line = element("li", "", side ?? name, element("span", "small quiet", ` ${facts} `));
  if (!page.live) {
    // An id from a stranger's manifest could be anything, and this is for pasting into a shell.
    const quoted = /^[\w-]+$/.test(blobId) ? blobId : `'${blobId.replaceAll("'", "'\\''")}'`;
    line.append(element("code", "", `exhibit cat ${sourceId} ${quoted}`));
    return line;
  }
  const address = serverAddress(["runs", sourceId, "originals", blobId], { name });
  if (isText) {
    line.append(link(addressOf({ view: "text", run: sourceId, blob: blobId, name }), "", "Read"), " ");
  } else if (contentType.startsWith("image/")) {
    line.append(link(address, "", "View"), " ");
  }
  const download = link(address, "", "Download");
  download.download = "";
  line.append(download);
  if (contentType.startsWith("video/")) {
    line.append(Object.assign(element("video", ""), { src: address, controls: true, preload: "metadata", ariaLabel: name }));
  }
  return line;
}
