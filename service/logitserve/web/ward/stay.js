// The view of one subject: its report and its actions.

/** @import { Client } from "../client.js" */
/** @import { Model, Subject } from "./types.js" */
import { fill } from "../dom.js";
import { createButton, createElement } from "./elements.js";
import { LateResultForm } from "./late-result.js";
import { OutcomeForm } from "./outcome.js";
import { createReport, printReport } from "./report.js";

export class StayView {
  #model;
  /** @type {Subject | null} */
  #subject = null;
  #report = createElement("div", {}, createElement("p", { class: "notice" }, "Loading…"));
  #editors;
  #lateResultForm;
  #outcomeForm;
  #examButton;
  #printButton;

  /**
   * @param {Client} client
   * @param {Model} model
   * @param {string} subjectId
   * @param {{isEditable: boolean, onClose: () => void, onChange: () => unknown, onExam: (() => void) | null}} options
   */
  constructor(client, model, subjectId, { isEditable, onClose, onChange, onExam }) {
    this.subjectId = subjectId;
    this.#model = model;
    this.#lateResultForm = new LateResultForm(client, model, onChange);
    this.#outcomeForm = new OutcomeForm(client, model, subjectId, onChange);
    this.#editors = createElement("div", { hidden: true }, isEditable && [this.#lateResultForm.element, this.#outcomeForm.element]);
    this.#examButton = onExam && createButton("New exam", onExam, { hidden: true });
    this.#printButton = createButton("Print the stay", () => this.#subject && printReport(model, this.#subject), { hidden: true });
    this.heading = createElement("h2", { tabindex: -1 }, subjectId);
    const buttons = [createButton("Back to the ward", onClose), this.#examButton, this.#printButton];
    this.element = createElement("div", { class: "stay" }, this.heading, createElement("div", { class: "controls" }, buttons), this.#report, this.#editors);
  }

  /** @param {Subject | null} subject Null if it does not exist. The controls are never replaced. */
  update(subject) {
    if (subject && JSON.stringify(subject) === JSON.stringify(this.#subject)) return;
    this.#subject = subject;
    this.#editors.hidden = this.#printButton.hidden = !subject;
    if (this.#examButton) this.#examButton.hidden = subject?.outcome !== null;
    fill(this.#report, subject ? createReport(this.#model, subject) : createElement("p", { class: "notice" }, "There is no record of this stay."));
    if (!subject) return;
    this.#lateResultForm.update(subject.cases);
    this.#outcomeForm.update(subject.outcome);
  }
}
