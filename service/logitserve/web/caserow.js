// One logged case, with the buttons that set its outcome or delete it.

import { fill, tag } from "./dom.js";
import { createKeyRenewalForm } from "./key.js";
import { capitalised, chance, findingsText, formatClass, formatWarnings, listFields, quoted } from "./words.js";

export class CaseRow {
  #client;
  #case;
  #classes;
  #events;
  #formatOutcome;
  #keyForm = tag("div");
  #actions = tag("div", { class: "actions", role: "group" });
  #status = tag("p", { role: "status" });
  #queue = Promise.resolve(); // so that the last button pressed is the last request sent

  constructor(client, model, logged, events) {
    this.#client = client;
    this.#case = logged;
    this.#events = events;
    // The case's own classes: its model may be another, or have been replaced.
    const other = Object.keys(logged.probabilities).find((name) => name !== logged.label);
    this.#classes = logged.prediction ? [logged.label, other] : [other, logged.label];
    const [positive] = this.#classes;
    const isOurs = logged.model === model.name;
    this.#formatOutcome = (name) =>
      formatClass({ classes: this.#classes, outcome: isOurs ? model.outcome : "Outcome" }, this.#classes.indexOf(name));
    const fields = new Map(isOurs ? listFields(model).map((field) => [field.name, field]) : []);
    const time = new Date(logged.observed_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const patient = logged.subject_id !== logged.id && `${logged.subject_id} · `;
    const said = `${chance(logged.probabilities[positive])} chance of ${this.#formatOutcome(positive)}`;
    this.#actions.ariaLabel = `Outcome of ${logged.id}`;
    this.element = tag(
      "li",
      { tabindex: -1 },
      tag("p", { class: "case-head" }, tag("b", {}, logged.id), " ", tag("span", { class: "aside" }, patient, time)),
      tag(
        "details",
        {},
        tag("summary", {}, capitalised(said), !isOurs && ` (model ${logged.model})`),
        tag("p", { class: "aside" }, findingsText(Object.entries(logged.features), fields)),
        formatWarnings(logged, fields).map((text) => tag("p", { class: "aside" }, text)),
      ),
      this.#actions,
      this.#status,
      this.#keyForm,
    );
    this.#showActions();
  }

  /** Returns the buttons, by outcome and then Delete. */
  #showActions() {
    const { outcome } = this.#case;
    const choices = this.#classes.map((name) =>
      button(capitalised(this.#formatOutcome(name).slice(1, -1)), () => this.#record(name), { "aria-pressed": String(name === outcome) }),
    );
    const withdraw = outcome !== null && button("Withdraw", () => this.#record(null), { class: "quiet" });
    const remove = button("Delete", () => this.#confirm(), { class: "quiet delete" });
    fill(this.#actions, choices, withdraw, remove);
    return [...choices, remove];
  }

  #confirm() {
    const keep = button("Keep it", () => this.#showActions().at(-1).focus());
    const remove = button("Delete for good", () => this.#delete(), { class: "danger" });
    const question = tag("p", { class: "question" }, `Delete ${quoted(this.#case.id)}? This cannot be undone.`);
    fill(this.#actions, question, keep, remove);
    this.#say("");
    keep.ariaDescription = question.textContent;
    keep.focus();
  }

  #record(outcome) {
    this.#send("The outcome may not have changed.", async () => {
      this.#case = await this.#client.setOutcome(this.#case.id, outcome);
      const hadFocus = this.#actions.contains(document.activeElement);
      const buttons = this.#showActions();
      if (hadFocus) buttons[Math.max(0, this.#classes.indexOf(outcome))].focus();
      this.#say(outcome === null ? "Outcome withdrawn." : `Recorded as ${this.#formatOutcome(this.#case.outcome)}.`, "done");
      this.#events.onOutcome();
    });
  }

  #delete() {
    this.#send("It may not have been deleted.", async () => {
      await this.#client.deleteCase(this.#case.id);
      this.element.remove();
      this.#events.onDeleted(this.#case.id);
    });
  }

  #send(doubt, work) {
    this.#say("");
    fill(this.#keyForm);
    const retry = () => {
      this.element.focus();
      this.#send(doubt, work);
    };
    const fail = (error) => {
      if (error.status !== 401) return this.#say(`${doubt} ${capitalised(error.message)}`, "error");
      this.#say("Nothing was changed.", "error");
      fill(this.#keyForm, createKeyRenewalForm(this.#client, error, retry, (trial) => trial.cases({ limit: 1 })));
    };
    this.#queue = this.#queue.then(work).catch(fail);
  }

  #say(text, className = "") {
    fill(this.#status, text).className = className;
  }
}

const button = (text, onclick, more) => tag("button", { type: "button", onclick, ...more }, text);
