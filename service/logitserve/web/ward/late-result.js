// The form that adds a finding to a stored exam, or corrects one.

/** @import { Client } from "../client.js" */
/** @import { Case, Model } from "./types.js" */
import { fill } from "../dom.js";
import { labelOf, valueText } from "../words.js";
import { isRejected, updateCase } from "./api.js";
import { createElement, createForm, createLabelledControl, getErrorMessage, showStatus } from "./elements.js";
import { formatFinding, formatTime, indexFields } from "./format.js";

export class LateResultForm {
  #client;
  #fields;
  #onChange;
  /** @type {Case[]} */
  #exams = [];
  #examSelect = createElement("select", { id: "late-exam", onchange: () => this.#showStoredValue() });
  #fieldSelect = createElement("select", { id: "late-field", onchange: () => this.#createValueControl() });
  /** @type {HTMLInputElement | HTMLSelectElement} */
  #valueControl = createElement("input");
  #valueContainer = createElement("div", { class: "control" });
  #storedValue = createElement("p", { id: "late-stored", class: "aside" });
  #status = createElement("div", { role: "status" });

  /**
   * @param {Client} client
   * @param {Model} model
   * @param {() => unknown} onChange
   */
  constructor(client, model, onChange) {
    this.#client = client;
    this.#fields = indexFields(model);
    this.#onChange = onChange;
    const fields = [...this.#fields.values()].filter((field) => !field.unused);
    fill(this.#fieldSelect, fields.map((field) => new Option(labelOf(field), field.name, false, field.name === "lactate")));
    this.#createValueControl();
    this.element = createElement(
      "section",
      {},
      createElement("h3", {}, "Add a late result"),
      createForm(
        () => this.#saveResult(),
        createLabelledControl("Exam", this.#examSelect),
        createLabelledControl("Finding", this.#fieldSelect),
        this.#valueContainer,
        createElement("button", {}, "Add the result"),
      ),
      this.#storedValue,
      this.#status,
    );
  }

  /** @param {Case[]} exams The selected exam stays selected if it still exists. */
  update(exams) {
    const selectedId = this.#examSelect.value;
    this.#exams = exams;
    const options = exams.map((exam, index) =>
      new Option(`${index + 1}. ${formatTime(exam.observed_at)}`, exam.id, false, exam.id === selectedId),
    );
    fill(this.#examSelect, options.reverse());
    this.#examSelect.selectedIndex = Math.max(0, options.findIndex((option) => option.value === selectedId));
    this.#showStoredValue();
  }

  #createValueControl() {
    const field = this.#fields.get(this.#fieldSelect.value);
    if (!field) return;
    const attributes = { id: "late-value", required: true, "aria-describedby": this.#storedValue.id };
    this.#valueControl = field.levels.length
      ? createElement("select", attributes, new Option("Choose", ""), field.levels.map((level) => new Option(labelOf(level), level.name)))
      : createElement("input", { ...attributes, type: "text", autocomplete: "off" });
    fill(this.#valueContainer, createLabelledControl(field.unit ? `Result (${field.unit})` : "Result", this.#valueControl));
    this.#showStoredValue();
  }

  #showStoredValue() {
    const name = this.#fieldSelect.value;
    const value = this.#exams.find((exam) => exam.id === this.#examSelect.value)?.features[name];
    fill(this.#storedValue, value !== undefined && `A new result replaces this exam’s ${valueText(this.#fields.get(name), value)}.`);
  }

  async #saveResult() {
    const [name, control] = [this.#fieldSelect.value, this.#valueControl];
    const value = control.value.trim();
    if (!value) return showStatus(this.#status, "Enter the result.", "error");
    showStatus(this.#status, "Saving…");
    try {
      const exam = await updateCase(this.#client, this.#examSelect.value, { [name]: value });
      if (control.value.trim() === value) control.value = "";
      const finding = formatFinding(this.#fields, name, exam.features[name] ?? null);
      showStatus(this.#status, `${finding}, saved in the exam of ${formatTime(exam.observed_at)}.`, "done");
    } catch (error) {
      showStatus(this.#status, `The result ${isRejected(error) ? "was not" : "may not have been"} saved. ${getErrorMessage(error)}`, "error");
    }
    this.#onChange();
  }
}
