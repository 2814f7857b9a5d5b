// Where a finding stands and, on a live page, deciding on it.

import { isAwaiting, page } from "./data.js";
import { button, element, grouped, toast } from "./dom.js";
import { ask, messageOf, serverAddress } from "./server.js";

/** @import { Entry, Item, Ruling } from "./types.js" */

/**
 * Records a decision, and then tells the page by the event `decided`.
 * @param {Item[]} items
 * @param {Ruling} decision
 * @param {string} [comment]
 */
async function decide(items, decision, comment) {
  const keys = items.map((item) => item.key);
  try {
    /** @type {{approvals: {by: string}[], awaiting: number}} */
    const reply = await ask(serverAddress(["reviews", page.id, "decisions"]), { keys, decision, comment });
    for (const item of items) {
      Object.assign(item, { decision, decidedBy: reply.approvals[0]?.by, decisionComment: comment });
    }
    toast(`${decision === "approved" ? "Approved" : "Rejected"} ${grouped(keys.length)}. ${grouped(reply.awaiting)} left.`);
    dispatchEvent(new CustomEvent("decided", { detail: keys }));
    page.heading = (await ask(serverAddress(["reviews", page.id, "heading"]))).heading;
    dispatchEvent(new Event("reworded"));
  } catch (error) {
    toast(messageOf(error));
  }
}

/** @param {Item} item */
function askWhyRejected(item) {
  const reason = element("input", "");
  reason.ariaLabel = reason.placeholder = "Why is it rejected?";
  const reject = () => {
    if (reason.value.trim()) {
      dialog.close();
      decide([item], "rejected", reason.value.trim());
    }
  };
  reason.addEventListener("keydown", (event) => {
    if (event.key === "Enter") {
      event.preventDefault();
      reject();
    }
  });
  const controls = [reason, button("Reject", null, reject), button("Cancel", null, () => dialog.close())];
  const dialog = element("dialog", "", element("div", "actions", ...controls));
  dialog.ariaLabel = "Reject";
  dialog.addEventListener("close", () => dialog.remove());
  document.body.appendChild(dialog).showModal();
}

/** @param {Item} item */
function standingOf(item) {
  if (!item.decision) {
    return element("span", "label warning", "awaits approval");
  }
  const label = element("span", `label ${item.decision === "approved" ? "good" : "bad"}`, `${item.decision} by ${item.decidedBy}`);
  return element("span", "", label, item.decisionComment && `: ${item.decisionComment}`);
}

/**
 * @param {Entry} entry
 * @param {Item} item One that needs approval.
 */
export function decisionControls(entry, item) {
  if (!page.live) {
    const command = !item.decision && element("code", "small", `exhibit approve ${page.id.slice(0, 8)} ${item.key}`);
    return [standingOf(item), command];
  }
  const awaiting = entry.items.filter(isAwaiting);
  return [
    button("Approve", "a", () => decide([item], "approved")),
    awaiting.length > 1 && button(`Approve all ${grouped(awaiting.length)}`, "A", () => decide(awaiting, "approved")),
    button("Reject", "x", () => askWhyRejected(item)),
    standingOf(item),
  ];
}
