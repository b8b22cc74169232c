// The options for reading a table. The service's messages name them as flags and parameters,
// which are no use to someone with only the page, so each one that is named gets a box.

import { fill, tag } from "./dom.js";
import { quoted } from "./words.js";

const OPTIONS = {
  missing: { label: "Words for not recorded", hint: "One a line. Such cells count as empty, so never list a finding." },
  ignore: { label: "Columns to leave out", hint: "One a line." },
  sheet: { label: "Sheet" },
  decimal: { label: "Decimal mark", hint: "A point or a comma." },
  charset: { label: "Encoding", hint: "Or save the file as .xlsx, and choose that." },
};
const LISTS = ["missing", "ignore"];

/** The row and column that an error's `loc` names, as a prefix for its `reason`. */
function formatLocation([, ...path]) {
  const parts = path.map((part) => (typeof part === "number" ? `row ${part}` : `column ${quoted(part)}`));
  return parts.length > 0 ? `${parts.join(", ")}: ` : "";
}

export class ReadingOptions {
  #boxes = new Map();
  #rows = tag("div");

  constructor(onSubmit) {
    const onsubmit = (event) => {
      event.preventDefault();
      onSubmit();
    };
    const again = tag("button", {}, "Score it again");
    this.element = tag("form", { class: "reading-options", onsubmit }, this.#rows, again);
  }

  get isEmpty() {
    return this.#boxes.size === 0;
  }

  /** `[name, value]` pairs. */
  get query() {
    const lines = (box) => box.value.split("\n").map((line) => line.trim()).filter(Boolean);
    return [...this.#boxes].flatMap(([name, box]) => lines(box).map((line) => [name, line]));
  }

  clear() {
    this.#boxes.clear();
    fill(this.#rows);
    this.element.remove();
  }

  /** Adds the box for an error's `option`, and returns its message in the page's terms. */
  offer({ loc, msg, reason, option }) {
    const isOffered = Object.hasOwn(OPTIONS, option);
    if (isOffered && !this.#boxes.has(option)) this.#add(option);
    const message = reason ? formatLocation(loc) + reason : msg;
    // `missing` is suggested for any unknown word, which may be a misspelled finding.
    if (!isOffered || option === "missing") return message;
    return `${message}${/[.?]$/.test(message) ? "" : "."} See ${quoted(OPTIONS[option].label)} below.`;
  }

  // A box starts empty: only the reader knows whether a word is a gap or a finding.
  #add(name) {
    const { label, hint } = OPTIONS[name];
    const id = `reading-${name}`;
    const common = { id, autocapitalize: "off", spellcheck: "false", "aria-describedby": hint && `${id}-hint` };
    const box = LISTS.includes(name) ? tag("textarea", { rows: 3, ...common }) : tag("input", { type: "text", ...common });
    this.#boxes.set(name, box);
    const note = hint && tag("span", { id: `${id}-hint`, class: "aside" }, hint);
    this.#rows.append(tag("p", {}, tag("label", { for: id }, label), box, note));
  }
}
