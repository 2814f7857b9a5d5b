// How a test did in the project's last commits.

import { element, grouped, titled } from "./dom.js";
import { ask, attempt, serverAddress } from "./server.js";

/** @import { Item } from "./types.js" */

/** @typedef {{commit: ?string, startedAt: string, passed: number, failed: number, flaky: number}} Outcomes */

/**
 * @typedef {object} TestHistory
 * @property {string} name
 * @property {?string} project
 * @property {number} runs
 * @property {number} failures
 * @property {number} flakes
 * @property {?string} failingSince
 * @property {Outcomes[]} [commits]
 */

/** @param {Outcomes} outcomes */
function tickOf({ commit, startedAt, passed, failed, flaky }) {
  let tick = element("li", "good", "✓");
  if (flaky > 0 || (passed > 0 && failed > 0)) {
    tick = element("li", "warning", "~");
  } else if (failed > 0) {
    tick = element("li", "bad", "✕");
  }
  tick.title = `${commit?.slice(0, 12) ?? startedAt}: ${passed} passed, ${failed} failed, ${flaky} flaky`;
  return tick;
}

/** @param {Item} item */
export function historyOf(item) {
  const section = titled("History");
  attempt(section, async () => {
    /** @type {{tests: TestHistory[]}} */
    const { tests } = await ask(serverAddress(["history"], { query: item.name, check: item.check ?? "" }));
    const test = tests.find(({ name, project }) => name === item.name && project === (item.project ?? null));
    if (!test) {
      section.append(element("p", "quiet", "This project has no run of it."));
      return;
    }
    const since = test.failingSince ? ` Failing since ${test.failingSince.slice(0, 12)}.` : "";
    const counts = `Runs: ${grouped(test.runs)}. Failures: ${grouped(test.failures)}. Flakes: ${grouped(test.flakes)}.`;
    const timeline = element("ul", "timeline", ...(test.commits ?? []).toReversed().map(tickOf));
    timeline.ariaLabel = "Its commits, oldest first";
    section.append(element("p", "", counts + since), timeline);
  });
  return section;
}
