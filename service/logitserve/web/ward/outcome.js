// The form that records the outcome of a stay, or withdraws it.

/** @import { Client } from "../client.js" */
/** @import { Model } from "./types.js" */
import { fill } from "../dom.js";
import { capitalised } from "../words.js";
import { setOutcome } from "./api.js";
import { createElement, createForm, createLabelledControl, getErrorMessage, showStatus } from "./elements.js";
import { formatOutcome } from "./format.js";

export class OutcomeForm {
  /** @type {string | null} */
  #outcome = null;
  #select = createElement("select", { id: "outcome", required: true });
  #button = createElement("button");
  #status = createElement("div", { role: "status" });

  /**
   * @param {Client} client
   * @param {Model} model
   * @param {string} subjectId
   * @param {() => unknown} onChange
   */
  constructor(client, model, subjectId, onChange) {
    fill(this.#select, new Option("Choose", ""), model.classes.toReversed().map((name) => new Option(capitalised(formatOutcome(model, name).slice(1, -1)), name)));
    const saveOutcome = async () => {
      try {
        const { outcome } = await setOutcome(client, subjectId, this.#select.value || null);
        this.update(outcome);
        const text = outcome === null ? "Outcome withdrawn. Back on the board." : `Recorded as ${formatOutcome(model, outcome)} for the whole stay.`;
        showStatus(this.#status, text, "done");
      } catch (error) {
        showStatus(this.#status, `The outcome may not have changed. ${getErrorMessage(error)}`, "error");
      }
      onChange();
    };
    this.element = createElement(
      "section",
      {},
      createElement("h3", {}, "End the stay"),
      createForm(saveOutcome, createLabelledControl("Outcome", this.#select), this.#button),
      this.#status,
    );
    this.update(null);
  }

  /** @param {string | null} outcome The stored outcome. An unsaved selection is kept unless it changed. */
  update(outcome) {
    if (outcome !== this.#outcome) this.#select.value = outcome ?? "";
    this.#outcome = outcome;
    this.#select.required = outcome === null;
    this.#select.options[0].text = outcome === null ? "Choose" : "None yet (back on the board)";
    fill(this.#button, outcome === null ? "Record the outcome" : "Correct the outcome");
  }
}
