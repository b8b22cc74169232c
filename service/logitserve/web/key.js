// The page's key: asked for, and kept for this tab only.

import { Client } from "./client.js";
import { fill, tag } from "./dom.js";

const ITEM = `logitserve-key ${new URL("..", import.meta.url).pathname}`; // services may share a host
let renewalFormCount = 0;

// A browser that blocks storage throws. The key then lasts until a reload.
export function keptKey() {
  try {
    return sessionStorage.getItem(ITEM);
  } catch {
    return null;
  }
}

/** `null` forgets it. */
export function keepKey(client, key) {
  client.key = key;
  try {
    if (key) sessionStorage.setItem(ITEM, key);
    else {
      // The findings that the tab has stored are patient data, so they are removed with the key.
      const findingsItems = Object.keys(sessionStorage).filter((item) => item.startsWith(`logitserve-findings ${location.pathname}?`));
      for (const item of [ITEM, ...findingsItems]) sessionStorage.removeItem(item);
    }
  } catch {
    // As above.
  }
}

/** The form for a request that failed with status 401. `retry` is called once `check` accepts a key. */
export function createKeyRenewalForm(client, error, retry, check = (trial) => trial.models()) {
  const id = `current-key-${++renewalFormCount}`;
  const form = keyForm({ client, id, label: "Current key", hint: "Whoever runs the service has it.", check, onTaken: retry });
  return tag("div", { class: "failure" }, tag("p", { class: "error" }, error.message), form);
}

/** A key is taken only once `check(client)` passes with it, so a typo never replaces a good one. */
export function keyForm({ client, label, hint, check, onTaken, id = label.replaceAll(" ", "-") }) {
  const input = tag("input", {
    id,
    type: "password",
    required: true,
    autocomplete: "off",
    "aria-describedby": `${id}-hint`,
  });
  const status = tag("div", { role: "status" });
  const refuse = (message) => fill(status, tag("p", { class: "error" }, message));
  async function onsubmit(event) {
    event.preventDefault();
    const key = input.value.trim();
    fill(status);
    if (/[^ -~]/.test(key)) return refuse("A key has only unaccented letters, digits and signs.");
    try {
      await check(new Client(key));
    } catch (error) {
      return refuse(error.status === 401 ? "That key was not accepted." : error.message);
    }
    keepKey(client, key);
    onTaken();
  }
  return tag(
    "form",
    { class: "key", onsubmit },
    tag("label", { for: id }, label),
    tag("div", { class: "row" }, input, tag("button", { class: "primary" }, "Open")),
    tag("p", { id: `${id}-hint`, class: "aside" }, hint, " It is kept for this tab only."),
    status,
  );
}
