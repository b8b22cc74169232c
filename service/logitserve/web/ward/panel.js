// The page's ward panel: asks for the API key, then holds the board and the patient flow.

/** @import { Client } from "../client.js" */
/** @import { ExamForm } from "./patient.js" */
/** @import { Model, SubjectSummary } from "./types.js" */
import { ServiceError } from "../client.js";
import { fill } from "../dom.js";
import { keyForm } from "../key.js";
import { getErrorStatus } from "./api.js";
import { LogitserveBoard } from "./board.js";
import { createButton, createElement, getErrorMessage } from "./elements.js";
import { PatientFlow } from "./patient.js";

const checkApiKey = (/** @type {Client} */ client) => client.json("subjects?limit=1");

export class WardPanel {
  #details;
  #form;
  #onKey;
  #body = createElement("div");
  /** @type {Model | null} */
  #model = null;
  /** @type {PatientFlow | null} */
  #flow = null;
  #requestId = 0;

  /**
   * @param {HTMLDetailsElement} details No request is sent until it is opened.
   * @param {ExamForm} form
   * @param {() => void} onKey Called when a key has been accepted.
   */
  constructor(details, form, onKey) {
    this.#details = details;
    this.#form = form;
    this.#onKey = onKey;
    details.append(this.#body);
    details.open = location.hash === "#ward";
    details.addEventListener("toggle", () => {
      history.replaceState(null, "", `${location.pathname}${location.search}${details.open ? "#ward" : ""}`);
      if (!this.#flow) this.#load();
    });
    form.addEventListener("logitserve-result", () => this.#flow?.updateComparison());
  }

  /** @param {Model | null} model Null removes all patient data from the page. */
  setModel(model) {
    const isSameModel = model?.name === this.#model?.name;
    this.#model = model;
    this.#details.hidden = !model;
    // A new version of the model must not end the exam in progress.
    if (!isSameModel || !this.#flow) this.#load();
  }

  async #load() {
    const requestId = ++this.#requestId;
    const model = this.#model;
    this.#flow?.chooser.remove();
    this.#flow?.saver.remove();
    this.#flow = null;
    fill(this.#body);
    if (!this.#details.open || !model) return;
    try {
      await checkApiKey(this.#form.client);
      if (requestId === this.#requestId) this.#showBoard(model);
    } catch (error) {
      if (requestId === this.#requestId) fill(this.#body, createElement("div", { class: "gate" }, this.#describeError(error)));
    }
  }

  /** @param {Model} model */
  #showBoard(model) {
    const board = new LogitserveBoard();
    const flow = (this.#flow = new PatientFlow(this.#form, model, board));
    board.client = this.#form.client;
    board.onNewExam = (subjectId) => flow.startExam(subjectId);
    board.setAttribute("model", model.name);
    board.toggleAttribute("editable");
    board.addEventListener("logitserve-subjects", (event) => {
      const { subjects } = /** @type {CustomEvent<{subjects: SubjectSummary[]}>} */ (event).detail;
      flow.setSuggestions(subjects.map((subject) => subject.subject_id));
    });
    board.addEventListener("logitserve-unauthorized", () => this.#load());
    fill(this.#body, board);
    this.#form.before(flow.chooser);
    this.#form.after(flow.saver);
  }

  /** @param {unknown} error */
  #describeError(error) {
    const reload = () => {
      this.#details.querySelector("summary")?.focus();
      this.#load();
    };
    if (error instanceof ServiceError && error.faults[0]?.type === "no_key_set") {
      return createElement("p", {}, "The ward board holds patient data. To use it, start the service with LOGITSERVE_API_KEY set to a secret.");
    }
    if (getErrorStatus(error) !== 401) {
      return [createElement("p", { class: "error" }, getErrorMessage(error)), createButton("Try again", reload)];
    }
    const onTaken = () => {
      this.#onKey();
      reload();
    };
    const hint = "The service’s API key. Whoever runs the service has it.";
    return keyForm({ client: this.#form.client, label: "Key for the ward", hint, check: checkApiKey, onTaken });
  }
}
