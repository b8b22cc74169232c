// The form for any model, built from its metadata.

import { Control } from "./control.js";
import { fill, tag } from "./dom.js";
import { affectsInterval, formatWarning, listFields } from "./words.js";

export class ExamForm {
  #controls;
  #fields;
  #others = []; // findings from the host page that have no control
  #othersNote = tag("p", { class: "others" });
  #clearedFindings = null; // what Undo restores, until the findings next change
  #undoButton;
  #restoredNote = tag("p", { class: "warning", hidden: true }, "These findings were entered earlier in this tab. Clear them for a new case.");

  constructor(model, onEdit) {
    const asked = listFields(model).filter((field) => !field.unused);
    this.#fields = new Map(listFields(model).map((field) => [field.name, field]));
    const handleEdit = (pause) => {
      this.#setClearedFindings(null);
      this.#showNormalRanges();
      onEdit(pause);
    };
    this.#controls = asked.map((field, index) => new Control(field, `field-${index}`, handleEdit, affectsInterval(model, field)));
    const clear = () => {
      const { findings } = this;
      if (Object.keys(findings).length === 0) return; // a second press keeps Undo
      this.findings = {};
      onEdit(0);
      this.#setClearedFindings(findings);
    };
    const clearButton = tag("button", { type: "button", onclick: clear }, "Clear");
    const undoClear = () => {
      this.findings = this.#clearedFindings;
      clearButton.focus();
      onEdit(0);
    };
    this.#undoButton = tag("button", { type: "button", hidden: true, onclick: undoClear }, "Undo");
    const prompt = asked.some((field) => field.required)
      ? "Fill in each field that is marked as required."
      : "Enter what you have. Any field may stay empty.";
    this.element = tag(
      "form",
      { "aria-label": "Findings", onsubmit: (event) => event.preventDefault() },
      tag(
        "div",
        { class: "form-head" },
        tag("p", {}, prompt),
        this.#undoButton,
        clearButton,
      ),
      this.#restoredNote,
      this.#othersNote,
      fieldsets(model.groups, this.#controls),
    );
  }

  get findings() {
    const entries = this.#controls.map((control) => control.entry).filter(Boolean);
    return Object.fromEntries([...entries, ...this.#others]);
  }

  set findings(findings) {
    this.#setClearedFindings(null);
    this.#restoredNote.hidden = true;
    for (const control of this.#controls) control.entry = null;
    this.#others = [];
    for (const [key, value] of Object.entries(findings)) {
      const control = this.#controlFor(key);
      if (control && !control.entry) control.entry = [key, value];
      else this.#others.push([key, value]);
    }
    const shown = this.#others.filter(([key]) => !this.#fields.get(key)?.unused);
    const text = shown.map(([key, value]) => `${key}: ${value}`).join(", ");
    fill(this.#othersNote, text && `Also given: ${text}`);
    this.#showNormalRanges();
  }

  showRestoredNote() {
    this.#restoredNote.hidden = false;
  }

  #setClearedFindings(findings) {
    this.#clearedFindings = findings;
    this.#undoButton.hidden = !findings;
  }

  focus(key) {
    this.#controlFor(key)?.focus();
  }

  showReadings({ contributions, warning_details: warnings = [] }) {
    const byField = new Map(contributions.map((contribution) => [contribution.field, contribution]));
    for (const control of this.#controls) {
      const { name } = control.field;
      const { value, abnormal } = byField.get(name) ?? {};
      const messages = warnings.filter(({ field }) => field === name).map((detail) => formatWarning(detail, this.#fields));
      control.showReading(value ?? undefined, messages.join(" "), abnormal);
    }
    this.#showNormalRanges();
  }

  showFaults(faults) {
    this.clearNotes();
    for (const error of faults) {
      this.#controlFor(error.field ?? String(error.loc.at(-1)))?.showError(error);
    }
  }

  clearNotes() {
    for (const control of this.#controls) control.clearNote();
  }

  #showNormalRanges() {
    const isSelected = ({ field, level, normal }) => normal && this.#controlFor(field)?.level === level;
    for (const control of this.#controls) {
      const { variants } = control.field;
      if (variants?.length > 0) control.showNormalRange(variants.findLast(isSelected));
    }
  }

  #controlFor(key) {
    return (
      this.#controls.find(({ field }) => field.name === key) ??
      this.#controls.find(({ field }) => namesOf(field).map(folded).includes(folded(key)))
    );
  }
}

const folded = (name) => name.toLowerCase().replace(/[\s_-]/g, "");

/** The `[key, value]` of `findings` that names `field`, or undefined. */
export function findEntry(findings, field) {
  const names = namesOf(field).map(folded);
  return Object.entries(findings).find(([key]) => names.includes(folded(key)));
}

function namesOf({ name, aliases, word_aliases, loose_aliases, measurement }) {
  const measured = measurement ? [measurement.name, ...measurement.aliases] : [];
  return [name, ...aliases, ...word_aliases, ...loose_aliases, ...measured];
}

function fieldsets(order, controls) {
  const groups = new Map(order.map((name) => [name, []]));
  for (const { field, element } of controls) {
    if (!groups.has(field.group)) groups.set(field.group, []);
    groups.get(field.group).push(element);
  }
  const filled = [...groups].filter(([, elements]) => elements.length > 0);
  const unnamed = filled.length > 1 ? "Other findings" : "Findings";
  return filled.map(([name, elements]) =>
    tag("fieldset", {}, tag("legend", {}, name || unnamed), tag("div", { class: "fields" }, elements)),
  );
}
