// What the page shows is all in its address, as in `#filter=images&finding=3f9a1c0e7d52b846`.

/** @typedef {Record<string, string>} Place */

/** @returns {Place} */
export function currentPlace() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/**
 * The address of `place`, under the present filter and search unless it has its own.
 * @param {Place} place
 */
export function addressOf(place) {
  const { filter = "", q = "" } = currentPlace();
  const parts = Object.entries({ filter, q, ...place }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

/**
 * Goes to `place` at once, so that a second key does not act on the place before.
 * @param {Place} place
 * @param {{replace?: boolean}} how With `replace`, Back skips the present place.
 */
export function go(place, { replace = false } = {}) {
  if (replace) {
    location.replace(addressOf(place));
  } else {
    location.assign(addressOf(place));
  }
  dispatchEvent(new Event("hashchange"));
}
