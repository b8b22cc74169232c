// The patient flow around the page's form: choose a patient, start an exam, save it.

/** @import { Client } from "../client.js" */
/** @import { LogitserveBoard } from "./board.js" */
/** @import { Case, Contribution, Model } from "./types.js" */
import { fill, textBox } from "../dom.js";
import { findingsText, quoted } from "../words.js";
import { addCase, findSubject, getErrorStatus, isRejected } from "./api.js";
import { createComparison } from "./comparison.js";
import { createButton, createElement, createForm, createLabelledControl, getErrorMessage, showStatus } from "./elements.js";
import { formatEstimate, formatTime, indexFields } from "./format.js";

/** @typedef {HTMLElement & {client: Client, findings: object, reply: {contributions: Contribution[]} | null}} ExamForm */

/** `crypto.randomUUID` is unavailable over plain HTTP. */
const createCaseId = () => `exam-${[...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join("-")}`;

export class PatientFlow {
  #form;
  #model;
  #board;
  /** @type {{id: string, subjectId: string, previous?: Case} | null} The id makes a retry idempotent. */
  #exam = null;
  #requestId = 0;
  #isSaving = false;
  /** @type {HTMLInputElement} */
  #patientInput = textBox("patient-id");
  #suggestions = createElement("datalist", { id: "patient-ids" });
  #status = createElement("div", { id: "patient-status", role: "status", tabindex: -1 });
  #saveHeading = createElement("h2");
  #comparison = createElement("div");
  #timeInput = createElement("input", { id: "exam-time", type: "datetime-local" });
  #clinicianInput = createElement("input", { id: "exam-clinician", type: "text", maxlength: 200 });
  #saveStatus = createElement("div", { role: "status" });

  /**
   * @param {ExamForm} form
   * @param {Model} model
   * @param {LogitserveBoard} board
   */
  constructor(form, model, board) {
    this.#form = form;
    this.#model = model;
    this.#board = board;
    this.#patientInput.setAttribute("list", this.#suggestions.id);
    // The exam must not be saved for one patient while the input names another.
    this.#patientInput.addEventListener("input", () => {
      this.#requestId += 1;
      this.#endExam();
    });
    this.chooser = createElement(
      "section",
      { id: "patient" },
      createForm(
        () => this.startExam(this.#patientInput.value.trim()),
        createLabelledControl("Patient (choose, or type a new name)", this.#patientInput),
        createElement("button", { class: "primary" }, "Start a new exam"),
      ),
      this.#suggestions,
      this.#status,
    );
    this.saver = createElement(
      "section",
      { id: "patient-exam", hidden: true },
      this.#saveHeading,
      this.#comparison,
      createForm(
        () => this.#saveExam(),
        createLabelledControl("Examined at (empty means now)", this.#timeInput),
        createLabelledControl("Examined by (optional)", this.#clinicianInput),
        createElement("button", { class: "primary" }, "Save the exam"),
      ),
      this.#saveStatus,
    );
  }

  /** @param {string[]} subjectIds */
  setSuggestions(subjectIds) {
    const currentIds = [...this.#suggestions.options].map((option) => option.value);
    if (JSON.stringify(currentIds) !== JSON.stringify(subjectIds)) fill(this.#suggestions, subjectIds.map((id) => new Option(id, id)));
  }

  /** @param {string} subjectId */
  async startExam(subjectId) {
    const requestId = ++this.#requestId;
    this.#endExam();
    this.#patientInput.value = subjectId;
    if (!subjectId) return showStatus(this.#status, "Enter the patient’s name or number.", "error");
    let subject;
    try {
      subject = await findSubject(this.#form.client, subjectId);
    } catch (error) {
      if (requestId === this.#requestId) showStatus(this.#status, `The exam was not started. ${getErrorMessage(error)}`, "error");
      return;
    }
    if (requestId !== this.#requestId) return;
    const name = quoted(subjectId);
    const previous = subject?.cases.at(-1);
    if (subject && subject.model !== this.#model.name) {
      showStatus(this.#status, `${name} belongs to the model ${subject.model}. Use another name or number.`, "error");
    } else if (subject && subject.outcome !== null) {
      showStatus(this.#status, `The stay of ${name} has ended. For a new stay, use a new name or number.`, "error");
      this.#status.append(createButton("Open the stay", () => this.#board.openSubject(subjectId)));
    } else if (Object.keys(this.#form.findings).length > 0) {
      const discardFindings = () => {
        this.#form.findings = {};
        this.#beginExam(subjectId, previous);
      };
      showStatus(this.#status, `The form already holds findings. Are they from this exam of ${name}?`, "question");
      const buttons = [createButton("No, clear the form", discardFindings), createButton("Yes, keep them", () => this.#beginExam(subjectId, previous))];
      this.#status.append(createElement("div", { class: "controls" }, buttons));
    } else {
      this.#beginExam(subjectId, previous);
    }
    this.#status.focus();
  }

  /** Show the form's parsed values beside those of the previous exam. */
  updateComparison() {
    const previous = this.#exam?.previous;
    const entries = (this.#form.reply?.contributions ?? []).filter(({ value }) => value !== null).map(({ field, value }) => [field, value]);
    const table = this.#exam && createComparison(this.#model, previous?.features ?? {}, Object.fromEntries(entries), ["Last exam", "This exam"]);
    fill(this.#comparison, previous ? table : entries.length > 0 && createElement("p", {}, findingsText(entries, indexFields(this.#model))));
  }

  /** @type {(subjectId: string, previous?: Case) => void} */
  #beginExam(subjectId, previous) {
    this.#exam = { id: createCaseId(), subjectId, previous };
    const findings = previous && findingsText(Object.entries(previous.features), indexFields(this.#model));
    fill(
      this.#status,
      createElement("p", {}, createElement("b", {}, `${previous ? "New exam of" : "First exam of a new patient,"} ${quoted(subjectId)}.`), " Enter the findings below, then save the exam."),
      previous && createElement("p", {}, `Last exam, ${formatTime(previous.observed_at)}, for comparison only. ${findings}`),
    );
    fill(this.#saveHeading, `Exam of ${quoted(subjectId)}`);
    this.saver.hidden = false;
    this.updateComparison();
    this.#status.focus();
  }

  #endExam() {
    this.#exam = null;
    this.saver.hidden = true;
    this.#timeInput.value = "";
    fill(this.#saveStatus);
    fill(this.#status);
  }

  async #saveExam() {
    const exam = this.#exam;
    const { client, findings } = this.#form;
    if (!exam || this.#isSaving) return;
    if (Object.keys(findings).length === 0) return showStatus(this.#saveStatus, "Enter at least one finding.", "error");
    const clinician = this.#clinicianInput.value.trim();
    const body = {
      id: exam.id,
      subject_id: exam.subjectId,
      model: this.#model.name,
      features: findings,
      observed_at: this.#timeInput.value ? new Date(this.#timeInput.value).toISOString() : null,
      metadata: clinician ? { clinician } : null,
    };
    showStatus(this.#saveStatus, "Saving…");
    // An edit during the request would be lost when the form is cleared.
    this.#isSaving = this.#form.inert = this.chooser.inert = true;
    const result = await addCase(client, body).then((saved) => ({ saved }), (error) => ({ error }));
    this.#isSaving = this.#form.inert = this.chooser.inert = false;
    if ("error" in result) {
      const { error } = result;
      const advice = getErrorStatus(error) === 409 ? " An earlier attempt may have been saved: check the board." : "";
      const text = `The exam of ${quoted(exam.subjectId)} ${isRejected(error) ? "was not" : "may not have been"} saved. ${getErrorMessage(error)}${advice}`;
      showStatus(exam === this.#exam ? this.#saveStatus : this.#status, text, "error");
    } else {
      this.#form.findings = {};
      this.#patientInput.value = "";
      this.#endExam();
      showStatus(this.#status, `Saved the exam of ${quoted(exam.subjectId)}. ${formatEstimate(this.#model, result.saved)}.`, "done");
      this.#status.focus();
    }
    this.#board.refresh();
  }
}
