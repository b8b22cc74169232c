// Saves the exam whose answer is now shown.

import { fill, tag, textBox } from "./dom.js";
import { createKeyRenewalForm } from "./key.js";
import { capitalised, chance, findingsText, formatClass, listFields, quoted } from "./words.js";

const TAKEN =
  "That id already has other findings. For a new exam, use a new id. " +
  "To correct the saved one, find it below, delete it, and save again.";

export class CaseSaver {
  #exam;
  #model;
  #onSaved;
  #input = textBox("case-id");
  #button = tag("button", { class: "primary" }, "Save");
  #hint = tag("p", { id: "case-id-hint" });
  #status = tag("div", { role: "status" });
  #savedId = null; // set while the note says that the findings shown are saved

  constructor(exam, model, onSaved) {
    this.#exam = exam;
    this.#model = model;
    this.#onSaved = onSaved;
    const onsubmit = (event) => {
      event.preventDefault();
      this.#save();
    };
    this.#input.setAttribute("aria-describedby", this.#hint.id);
    this.#input.addEventListener("input", () => this.#withdrawSaved());
    this.element = tag(
      "form",
      { id: "save", onsubmit },
      tag("h2", {}, "Save this case"),
      this.#hint,
      tag("label", { for: this.#input.id }, "Your id for it"),
      tag("div", { class: "row" }, this.#input, this.#button),
      this.#status,
    );
    this.answerChanged();
  }

  answerChanged() {
    const { reply } = this.#exam;
    if (this.#savedId) this.#input.value = ""; // that id belongs to the findings that are gone
    this.#withdrawSaved();
    this.#button.disabled = !reply;
    fill(this.#hint, reply ? summary(this.#model, reply) : "Saving needs an estimate: enter findings above.");
  }

  caseDeleted(id) {
    if (id === this.#savedId) this.#withdrawSaved();
  }

  // Any other note stays until the next save: a case must not be lost in silence.
  #withdrawSaved() {
    if (this.#savedId) fill(this.#status);
    this.#savedId = null;
  }

  #say(text, className) {
    this.#savedId = null;
    fill(this.#status, tag("p", { class: className }, text));
  }

  async #save() {
    const { client, reply, findings } = this.#exam;
    const id = this.#input.value.trim();
    if (!reply) return;
    this.#say("Saving…");
    try {
      await client.saveCase(id, reply.model, findings);
    } catch (error) {
      if (error.status === 401) {
        const message = `${quoted(id)} was not saved. ${error.message}`;
        const clearStatus = () => this.#say("The key was accepted. Press Save again.");
        // A form cannot be nested in this one, so it is placed after it.
        const form = createKeyRenewalForm(client, { message }, () => (form.remove(), clearStatus()), (trial) => trial.cases({ limit: 1 }));
        this.element.parentElement?.querySelector(":scope > .failure")?.remove();
        this.element.after(form);
        fill(this.#status);
        return;
      }
      const isRefused = error.status >= 400 && error.status < 500;
      const verdict = isRefused ? "was not saved" : "may not have been saved";
      this.#say(`${quoted(id)} ${verdict}. ${error.status === 409 ? TAKEN : capitalised(error.message)}`, "error");
      return;
    }
    if (reply === this.#exam.reply && id === this.#input.value.trim()) {
      this.#say(`Saved as ${quoted(id)}.`, "done");
      this.#savedId = id;
    } else {
      this.#say(`${quoted(id)} was saved as it was before your last edit.`);
    }
    this.#onSaved();
  }
}

/** The form is out of sight by now, and may still hold a finding of the case before. */
function summary(model, { probabilities, contributions, warnings }) {
  const [, positive] = model.classes;
  const findings = contributions.map(({ field, value }) => [field, value]);
  return [
    tag("b", {}, `${capitalised(chance(probabilities[positive]))} chance of ${formatClass(model)}`),
    warnings.length > 0 && ", with a warning above",
    tag("br"),
    findingsText(findings, new Map(listFields(model).map((field) => [field.name, field]))),
  ];
}
