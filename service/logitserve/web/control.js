// One field of the form: its label, its box or list, and what the service made of it.

import { fill, tag } from "./dom.js";
import { formatError, labelOf, valueText } from "./words.js";

const TYPING_PAUSE_MS = 400; // so that the 1 of 110 is not refused as a pulse

const BOOLEAN_LEVELS = [{ name: "1", label: "Yes" }, { name: "0", label: "No" }];

const listLevels = (field) => (field.boolean && field.levels.length === 0 ? BOOLEAN_LEVELS : field.levels);

export class Control {
  #input;
  #note;
  #hint;
  #affectsInterval;
  #reading = tag("span");
  #flag = tag("span", { class: "abnormal" });
  #parsedValue; // from the latest response, until this field is edited
  #given = null; // the host page's [key, value], which stands until this field is edited
  #givenOption = null;

  /** `onEdit` is told how many milliseconds to wait for further typing. */
  constructor(field, id, onEdit, affectsInterval) {
    this.field = field;
    this.#affectsInterval = affectsInterval;
    const isList = listLevels(field).length > 0;
    this.#input = isList ? levelList(field) : numberBox(field);
    this.#input.id = id;
    this.#input.name = field.name;
    this.#input.setAttribute("aria-describedby", `${id}-hint ${id}-flag ${id}-reading ${id}-note`);
    if (field.required) this.#input.setAttribute("aria-required", "true");
    this.#reading.id = `${id}-reading`;
    this.#note = tag("span", { id: `${id}-note` });
    this.#input.addEventListener("input", () => {
      this.#given = null;
      this.#givenOption?.remove();
      this.#refresh();
      onEdit(isList ? 0 : TYPING_PAUSE_MS);
    });
    const unit = field.unit && tag("span", { class: "unit" }, ` (${field.unit})`);
    this.#hint = tag("span", { id: `${id}-hint` }, hintFor(field, affectsInterval));
    this.#flag.id = `${id}-flag`;
    this.element = tag(
      "div",
      { class: "field" },
      tag("label", { for: id }, labelOf(field), unit, field.required && tag("span", { class: "required" }, " (required)")),
      this.#input,
      tag("p", { class: "under" }, this.#hint, " ", this.#flag, " ", this.#reading, " ", this.#note),
    );
  }

  /** The `[key, value]` to send, or null. Text goes as typed: the service does all reading. */
  get entry() {
    const typed = this.#input.value.trim();
    return this.#given ?? (typed ? [this.field.name, typed] : null);
  }

  /** The key is kept, since it can change the meaning: `age_years: 9` is not `age_group: 9`. */
  set entry(entry) {
    this.#given = entry;
    this.#givenOption?.remove();
    const [key, value] = entry ?? [this.field.name, ""];
    const text = String(value);
    const { name } = this.field;
    const levels = listLevels(this.field);
    const isListed = key === name && levels.some((level) => level.name === text);
    if (entry && levels.length > 0 && !isListed) {
      this.#givenOption = tag("option", {}, key === name ? text : `${key}: ${text}`);
      this.#input.append(this.#givenOption);
      this.#givenOption.selected = true;
    } else {
      this.#input.value = text;
    }
    this.#refresh();
  }

  focus() {
    this.#input.focus({ preventScroll: true });
    this.#input.scrollIntoView({ block: "nearest" });
  }

  /** The selected level's name. An alias or a measurement is resolved by the response. */
  get level() {
    return this.#parsedValue ?? this.#input.value;
  }

  /** `variant` is an element of `field.variants`, or undefined for the field's own range. */
  showNormalRange(variant) {
    fill(this.#hint, hintFor(this.field, this.#affectsInterval, variant?.normal));
  }

  /** `value` is undefined when the service left this field out. */
  showReading(value, warning, abnormal) {
    this.#parsedValue = value;
    const sent = this.entry?.[1];
    if (warning) this.#say("warning", warning);
    else if (sent !== undefined && value === undefined) this.#say("warning", "Read as not recorded.");
    else this.clearNote();
    if (value !== undefined && (this.#givenOption?.parentNode || !isSame(sent, value))) {
      const text = `Read as ${valueText(this.field, value)}${describeConversion(this.field, sent, value)}`;
      fill(this.#reading, text).className = "reading";
    }
    if (abnormal && typeof value === "number") fill(this.#flag, "abnormal");
  }

  showError(error) {
    this.#say(error.type === "required_field" ? "warning" : "error", formatError(error, this.field));
  }

  clearNote() {
    this.#say("", "");
  }

  #refresh() {
    this.#parsedValue = undefined;
    this.element.classList.toggle("recorded", this.entry !== null);
    this.clearNote();
  }

  #say(kind, message) {
    fill(this.#flag);
    fill(this.#reading).className = "";
    fill(this.#note, message).className = kind;
    this.#input.setAttribute("aria-invalid", kind === "error");
  }
}

const isSame = (sent, read) => (typeof read === "number" ? Number(sent) : String(sent)) === read;

/** Names the unit that the service assumed for a bare number. */
function describeConversion(field, sent, value) {
  const number = Number(String(sent).replace(",", "."));
  const unit = field.other_units.find(({ factor, offset }) => Math.abs((number + offset) * factor - value) < 1e-6);
  return unit && number !== value ? `, from ${sent} ${unit.name}` : "";
}

function levelList(field) {
  const options = listLevels(field).map((level) => tag("option", { value: level.name }, labelOf(level)));
  return tag("select", {}, tag("option", { value: "" }, "Not recorded"), options);
}

function numberBox(field) {
  // A phone's number pad has no minus sign, and no letters to state a unit or a scale with.
  const digitsSuffice =
    field.range?.[0] >= 0 && !field.other_scale && field.other_units.every((unit) => unit.by_size);
  const inputmode = digitsSuffice ? "decimal" : "text";
  return tag("input", { type: "text", inputmode, autocomplete: "off", spellcheck: "false" });
}

function hintFor(field, affectsInterval, normal = field.normal) {
  const units = field.other_units.map((unit) => unit.name).join(", ");
  const unusedHint = field.named_only ? "Not yet used in the estimate." : "No weight in this model.";
  const hints = [
    normal && `Normal ${normal.join("–")}.`,
    units && `Takes ${units} too.`,
    !field.carries_weight && (affectsInterval ? "Effect uncertain: can only widen the interval." : unusedHint),
  ];
  return hints.filter(Boolean).join(" ");
}
