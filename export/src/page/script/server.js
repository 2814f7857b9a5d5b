// Asks the server of a live page.

import { page } from "./data.js";
import { element, prose } from "./dom.js";

/**
 * @param {string[]} path
 * @param {Record<string, string>} parameters
 */
export function serverAddress(path, parameters = {}) {
  // A part that is only dots would lead to another route.
  const parts = path.map((part) => (/^\.+$/.test(part) ? "-" : encodeURIComponent(part)));
  return `${page.live}${parts.join("/")}?${new URLSearchParams(parameters)}`;
}

/**
 * @param {string} address
 * @param {object} [body] Makes it a POST.
 * @returns {Promise<any>}
 */
export async function ask(address, body) {
  const posting = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, body && posting).catch(() => {
    throw new Error("The server does not answer. If `exhibit open` made this page, run that again.");
  });
  if (!response.ok) {
    const isJson = response.headers.get("Content-Type") === "application/json";
    throw new Error(isJson ? (await response.json()).message : await response.text());
  }
  return response.json();
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Does `work`, and says in `place` why if it fails.
 * @param {HTMLElement} place
 * @param {() => Promise<void>} work
 */
export async function attempt(place, work) {
  try {
    await work();
  } catch (error) {
    place.append(element("p", "notice", prose(messageOf(error))));
  }
}
